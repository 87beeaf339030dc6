package admin

import (
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
)

type fixedProxy struct{ ready error }

func (p fixedProxy) Ready() error               { return p.ready }
func (fixedProxy) Metrics() prometheus.Gatherer { return prometheus.DefaultGatherer }

func TestPages(t *testing.T) {
	log := slog.New(slog.DiscardHandler)
	healthy, profiled, draining := New(fixedProxy{}, false, log), New(fixedProxy{}, true, log), New(fixedProxy{}, false, log)
	backendDown := New(fixedProxy{errors.New("backend is down")}, false, log)
	draining.MarkDraining()
	for _, c := range []struct {
		server *Server
		path   string
		status int
		body   string
	}{
		{healthy, "/metrics", http.StatusOK, "go_goroutines"},
		{healthy, "/readyz", http.StatusOK, "ok"},
		{healthy, "/debug/pprof/", http.StatusNotFound, "not found"},
		{backendDown, "/healthz", http.StatusOK, "ok"},
		{backendDown, "/readyz", http.StatusServiceUnavailable, "backend is down"},
		{draining, "/healthz", http.StatusOK, "ok"},
		{draining, "/readyz", http.StatusServiceUnavailable, "draining"},
		{profiled, "/debug/pprof/goroutine?debug=1", http.StatusOK, "goroutine profile"},
		{profiled, "/debug/pprof/cmdline", http.StatusNotFound, "Unknown profile"},
	} {
		got := httptest.NewRecorder()
		c.server.Handler.ServeHTTP(got, httptest.NewRequest(http.MethodGet, c.path, nil))
		if got.Code != c.status || !strings.Contains(got.Body.String(), c.body) {
			t.Errorf("%s: got %d %.80q, want %d %q", c.path, got.Code, got.Body, c.status, c.body)
		}
	}
}

// Package admin serves metrics, health checks and profiles over HTTP.
package admin

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/pprof"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Proxy is what the pages report on.
type Proxy interface {
	Ready() error
	Metrics() prometheus.Gatherer
}

// Server answers /metrics, /healthz (the process runs) and /readyz (send it clients).
type Server struct {
	http.Server
	proxy    Proxy
	draining atomic.Bool
}

// New makes a server that, with withPprof, also answers /debug/pprof/.
func New(proxy Proxy, withPprof bool, log *slog.Logger) *Server {
	mux := http.NewServeMux()
	s := &Server{proxy: proxy, Server: http.Server{
		Handler:           mux,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}}
	mux.Handle("GET /metrics", promhttp.HandlerFor(proxy.Metrics(), promhttp.HandlerOpts{ErrorLog: s.ErrorLog}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", s.serveReadiness)
	if withPprof {
		// Not pprof.Cmdline: the flags may hold a password.
		mux.HandleFunc("/debug/pprof/", pprof.Index)
		mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
		mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	}
	return s
}

// MarkDraining fails /readyz from now on. The other pages go on answering.
func (s *Server) MarkDraining() { s.draining.Store(true) }

func (s *Server) serveReadiness(w http.ResponseWriter, _ *http.Request) {
	if s.draining.Load() {
		http.Error(w, "draining", http.StatusServiceUnavailable)
	} else if err := s.proxy.Ready(); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	} else {
		fmt.Fprintln(w, "ok")
	}
}

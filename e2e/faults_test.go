package e2e

import (
	"errors"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"bfproxy/e2e/harness"
)

// isRefusal reports whether a read ended in an error reply or a closed connection, and not in silence.
func isRefusal(reply harness.Reply, err error) bool {
	if err != nil {
		return !errors.Is(err, os.ErrDeadlineExceeded)
	}
	return reply.IsError()
}

// expectRefusals checks that each kind of command ends in an error or a closed connection.
func expectRefusals(t *testing.T, s stack) {
	t.Helper()
	var clients []*harness.Client
	requests := []string{"GET k", "BF.ADD f a", "BF.EXISTS f a", "DEL f", "WATCH k", "SUBSCRIBE a", "AUTH u p", "BLPOP l 0.1"}
	for _, request := range requests {
		c := s.Dial(t)
		c.Write(request + "\r\n")
		clients = append(clients, c)
	}
	for i, c := range clients {
		if reply, err := c.TryReceive(); !isRefusal(reply, err) {
			t.Errorf("%s: got %q, %v", requests[i], reply, err)
		}
	}
}

func awaitReadiness(t *testing.T, s stack, want int) {
	t.Helper()
	harness.Eventually(t, "/readyz to say "+http.StatusText(want), func() bool {
		status, _ := s.Get("/readyz")
		return status == want
	})
}

func TestBackendDown(t *testing.T) {
	t.Parallel()
	nodes := oneServer(t)
	nodes[0].Kill()
	s := proxyOn(t, nodes, mirrorEager)
	for range 2 { // First from the proxy's start, then after use.
		expectRefusals(t, s)
		awaitReadiness(t, s, http.StatusServiceUnavailable)
		if status, _ := s.Get("/healthz"); status != http.StatusOK {
			t.Errorf("/healthz says %d", status)
		}
		nodes[0].Start()
		s.awaitService(t)
		awaitReadiness(t, s, http.StatusOK)
		s.talk(t).play("BF.ADD f a => :1")
		s.warmMirror(t, s.Dial(t), "f")
		nodes[0].Kill()
	}
}

// A client may block for longer than the timeout, but only while the backend answers others.
func TestBackendHung(t *testing.T) {
	t.Parallel()
	s, link := linkedStack(t, "--backend-timeout=1s", mirrorEager)
	talk := s.talk(t)
	talk.play(`
		BF.ADD f a
		waiting: BLPOP slow 2 => *-1
		waiting: send BLPOP slow 0
		blocked 1`)
	s.warmMirror(t, talk.client(""), "f")
	link.Stall()
	expectRefusals(t, s)
	talk.play("waiting: receive => -ERR ...")
	link.Resume()
	s.awaitService(t)
	talk.play("ECHO mine => $4 mine") // The late replies went nowhere.
}

func TestBackendRefusesWrites(t *testing.T) {
	t.Parallel()
	onBothPaths(t, func(t *testing.T, path string) {
		s := proxyOn(t, oneServer(t), path)
		talk := s.talk(t)
		for _, tc := range []struct{ code, begin, end string }{
			{"OOM", "CONFIG SET maxmemory 1", "CONFIG SET maxmemory 0"},
			{"READONLY", "REPLICAOF 127.0.0.1 " + harness.Port(harness.FreeAddr(t)), "REPLICAOF NO ONE"},
		} {
			talk.play("DEL f g \n BF.ADD f a")
			if path == mirrorEager {
				s.warmMirror(t, talk.client(""), "f")
			}
			talk.play(strings.NewReplacer("<code>", tc.code, "<begin>", tc.begin, "<end>", tc.end).Replace(`
				direct <begin>
				BF.ADD f b            => -<code> ...
				BF.RESERVE g 0.01 100 => -<code> ...
				BF.MEXISTS f a b      => *2 :1 :0
				BF.CARD f             => :1
				TYPE f                => +MBbloom--
				EXISTS f              => :1
				COPY f g              => -<code> ...
				direct <end>
				EXISTS g              => :0
				BF.MADD f a b         => *2 :0 :1`))
		}
	})
}

// The server gets each write but the proxy never gets the reply.
func TestWriteWithUnknownOutcomeIsNotSentAgain(t *testing.T) {
	t.Parallel()
	s, link := linkedStack(t)
	key := strings.Repeat("k", 5000) // It stands out among the bytes of housekeeping.
	for name, request := range map[string][][]string{
		"command":     {{"INCR", key}},
		"script":      {{"EVAL", "redis.call('BF.ADD', 'f', 'a') return redis.call('INCR', KEYS[1])", "1", key}},
		"transaction": {{"MULTI"}, {"BF.ADD", "f", "a"}, {"INCR", key}, {"EXEC"}},
	} {
		c := s.Dial(t)
		c.Pipeline(request...)
		c.Must("SET", key, "0")
		s.nodes[0].Signal(syscall.SIGSTOP)
		before := link.Sent()
		c.Write(string(harness.Encode(request...)))
		harness.Eventually(t, "the write to leave", func() bool { return link.Sent() > before+len(key) })
		link.Cut()
		s.nodes[0].Signal(syscall.SIGCONT)

		var last harness.Reply
		var err error
		for i := 0; i < len(request) && err == nil; i++ {
			last, err = c.TryReceive()
		}
		if !isRefusal(last, err) {
			t.Errorf("%s: got %q, %v", name, last, err)
		}
		s.awaitService(t)
		if runs := s.nodes[0].Must("GET", key).Int(); runs > 1 {
			t.Errorf("%s: ran %d times", name, runs)
		}
	}
}

package main

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"bfproxy/e2e/harness"
)

func TestCommandLine(t *testing.T) {
	// Should a case start the daemon by mistake, it ends at once and reaches no real Redis.
	absent := filepath.Join(t.TempDir(), "absent", "s")
	t.Setenv("BFPROXY_LISTEN", absent)
	t.Setenv("BFPROXY_BACKEND", absent)
	for _, c := range []struct {
		args, want string
		fails      bool
	}{
		{"--version", "bfproxy version dev", false},
		{"completion bash", "bash completion", false},
		{"__complete --mirror-b", "--mirror-budget", false},
		{"inspekt", `unknown command "inspekt"`, true},
		{"--lisen :1", "unknown flag: --lisen", true},
		{"--max-clients many", `max-clients: "many"`, true},
		{"--tls-cert-file absent.pem --tls-key-file absent.key", "absent.pem", true},
	} {
		output, err := harness.Command(t, strings.Fields(c.args)...).CombinedOutput()
		if (err != nil) != c.fails || !strings.Contains(string(output), c.want) {
			t.Errorf("bfproxy %s: got %v and %.300q, want %q", c.args, err, output, c.want)
		}
	}
}

func TestJSONLogAndSocketThroughARestart(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "s")
	backend := harness.StartRedis(t, "--requirepass", "hunter2")
	daemon := harness.StartProxy(t, "redis://:hunter2@"+backend.Addr, "--listen", socket, "--lend-login", "--log-format", "json", "--log-level", "debug")
	daemon.Restart() // kill -9 leaves the socket's file behind
	daemon.Dial(t).Expect(harness.Int(1), "BF.ADD", "seen", "alice")

	daemon.Signal(syscall.SIGINT)
	if code := daemon.Wait(); code != 0 {
		t.Errorf("exit code %d", code)
	}
	if _, err := os.Stat(socket); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the socket is still there: %v", err)
	}
	for line := range strings.Lines(daemon.Logs()) {
		if !json.Valid([]byte(line)) || strings.Contains(line, "hunter2") {
			t.Errorf("want JSON with no password: %s", line)
		}
	}
}

func TestSecondSignalEndsTheDrain(t *testing.T) {
	link := harness.StartLink(t, harness.StartRedis(t).Addr)
	daemon := harness.StartProxy(t, link.URL(), "--shutdown-timeout", "1h", "--backend-timeout", "1h")
	client := daemon.Dial(t)
	client.Must("SET", "k", "v")
	link.Stall() // so the drain cannot finish
	before := link.Sent()
	client.Send("SET", "k", strings.Repeat("v", 10000))
	harness.Eventually(t, "the command to be in flight", func() bool { return link.Sent() > before+10000 })

	daemon.Signal(syscall.SIGTERM)
	harness.Eventually(t, "the drain to begin", func() bool { return strings.Contains(daemon.Logs(), "draining") })
	daemon.Signal(syscall.SIGTERM)
	if code := daemon.Wait(); code != 1 || !strings.Contains(daemon.Logs(), "second signal") {
		t.Errorf("exit code %d, want 1 for a second signal", code)
	}
}

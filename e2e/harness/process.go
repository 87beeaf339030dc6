package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
)

// Process is a child program that can be stopped and started again.
type Process struct {
	t       T
	argv    []string
	ready   *regexp.Regexp // the log line that says it accepts connections
	logFile string
	cmd     *exec.Cmd
	exited  chan struct{}
}

func startProcess(t T, ready *regexp.Regexp, argv ...string) *Process {
	t.Helper()
	p := &Process{t: t, argv: argv, ready: ready, logFile: filepath.Join(t.TempDir(), "log")}
	p.Start()
	return p
}

// Start runs the program again after it ended, and waits until it is ready.
func (p *Process) Start() {
	p.t.Helper()
	logFile, err := os.OpenFile(p.logFile, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	Check(p.t, err)
	defer func() { _ = logFile.Close() }()
	earlier := len(p.Logs())

	cmd, exited := command(p.argv...), make(chan struct{})
	cmd.Stdout, cmd.Stderr = logFile, logFile
	Check(p.t, cmd.Start())
	go func() {
		_ = cmd.Wait() // Wait reports the exit code.
		close(exited)
	}()
	if p.cmd == nil {
		p.t.Cleanup(p.Kill)
	}
	p.cmd, p.exited = cmd, exited

	Eventually(p.t, p.argv[0]+" to start", func() bool {
		if p.Exited() {
			p.t.Fatalf("%s ended at once:\n%s", strings.Join(p.argv, " "), p.Logs()[earlier:])
		}
		return p.ready.MatchString(p.Logs()[earlier:])
	})
}

// command prepares a child that dies with this process.
func command(argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.SysProcAttr = dieWithParent()
	// The race detector otherwise sleeps for a second at exit.
	cmd.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	return cmd
}

// Pid returns the process id of the latest start.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Signal sends a signal and does not wait.
func (p *Process) Signal(s syscall.Signal) {
	p.t.Helper()
	Check(p.t, p.cmd.Process.Signal(s))
}

// Kill ends the program as kill -9 does, unless it has ended already.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

// Restart is Kill, then Start.
func (p *Process) Restart() {
	p.t.Helper()
	p.Kill()
	p.Start()
}

// Exited reports whether the program has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Wait waits for the program to end and returns its exit code, -1 after a fatal signal.
func (p *Process) Wait() int {
	p.t.Helper()
	Eventually(p.t, p.argv[0]+" to end", p.Exited)
	return p.cmd.ProcessState.ExitCode()
}

// Logs returns everything that the program has printed, over all its starts.
func (p *Process) Logs() string {
	p.t.Helper()
	text, err := os.ReadFile(p.logFile)
	Check(p.t, err)
	return string(text)
}

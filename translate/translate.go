// Package translate turns BF commands, and the key commands that may meet a
// filter, into commands that plain Redis has. It owns the stored format and the
// Lua that keeps it.
package translate

import (
	"log/slog"

	"bfproxy/internal/command"
	"bfproxy/internal/metrics"
	"bfproxy/internal/resp"
	"bfproxy/passthrough"
)

// Settings are the defaults for new filters, and their limit.
type Settings struct {
	ErrorRate       float64
	InitialSize     int64
	ExpansionFactor int64
	MaxFilterSize   int64
	// Bridged makes scripts keep a journal, from which their changes can be repeated elsewhere.
	Bridged bool
}

// Translator holds what all clients of one proxy share. None of it is needed
// for a right answer to a BF command.
type Translator struct {
	Settings
	backend *passthrough.Backend
	metrics *metrics.Metrics
	log     *slog.Logger
	seen    seenKeys
	scripts scriptRegistry
}

// New returns a Translator for one backend.
func New(settings Settings, backend *passthrough.Backend) *Translator {
	return &Translator{Settings: settings, backend: backend, metrics: backend.Metrics, log: backend.Log, scripts: newScriptRegistry()}
}

// Caller translates for one client. One goroutine at a time may use it.
type Caller struct {
	*Translator
	Link *passthrough.Link
	// Topology is the backend as the current commands are routed.
	Topology *passthrough.Topology
	// Queued says that commands are being translated for a transaction.
	Queued bool
	// Watching says that the client has keys under WATCH.
	Watching bool
	// Untidy collects the keys whose segments may have to follow them.
	Untidy *Untidy

	scripting scriptingRight
}

// NewCaller returns a Caller that reaches the backend through link.
func (t *Translator) NewCaller(link *passthrough.Link) *Caller {
	return &Caller{Translator: t, Link: link}
}

// LoggedIn forgets what was learnt about the previous user's rights.
func (c *Caller) LoggedIn() { c.scripting = untested }

func (c *Caller) protocol() resp.Protocol { return c.Link.Profile().Protocol }

// Step is what one client command turns into.
type Step struct {
	// Reply, if set, is the whole answer.
	Reply resp.Value
	// Requests go to the backend in the command's place. Nil means the command itself.
	Requests []passthrough.Request
	// IfFollowed, if set, replaces Requests when a later command of the batch may change their key.
	IfFollowed []passthrough.Request
	// Finish makes the client's reply from the answered requests. It may ask the backend more.
	Finish func(c *Caller, answered []passthrough.Request) resp.Value
	// Fence says which later commands must wait until Finish has run.
	Fence Fence
	// Journal names the list in which a script records its changes to filters, if Bridged.
	Journal []byte
}

// Fence holds back later commands of a pipeline.
type Fence uint8

// Fences, from weakest to strongest.
const (
	NoFence Fence = iota
	BeforeWrites
	BeforeAll
)

// Answer returns a step that needs no backend.
func Answer(reply resp.Value) *Step { return &Step{Reply: reply} }

// Command is a client's command with what the table says about it. The bytes
// last until its reply is written, the slices only until the next command.
type Command struct {
	resp.Command
	Spec *command.Spec
	Keys [][]byte

	positions []int // of the keys
}

// Key is the key that routes the command, or nil.
func (c *Command) Key() []byte {
	if len(c.Keys) == 0 {
		return nil
	}
	return c.Keys[0]
}

// Request is the command as it came.
func (c *Command) Request() passthrough.Request {
	return passthrough.Request{Wire: c.Wire, Key: c.Key(), Write: !c.Spec.ReadOnly}
}

// Translate returns the step for a command whose arity is right, or nil if the
// command and its reply pass unchanged. Commands with items go to a Group.
func (c *Caller) Translate(cmd *Command) *Step {
	switch cmd.Spec.Handling {
	case command.Filter:
		return c.filterCommand(cmd)
	case command.Lifetime:
		return c.lifetime(cmd)
	case command.Transfer:
		return c.transfer(cmd)
	case command.Hash:
		return c.hashCommand(cmd)
	case command.Presence:
		return c.presence(cmd)
	case command.Type:
		return c.keyType(cmd)
	case command.MemoryUsage:
		return c.memoryUsage(cmd)
	case command.Dump:
		return c.dump(cmd)
	case command.Restore:
		return c.restore(cmd)
	case command.Migrate:
		return c.migrate(cmd)
	case command.ListKeys:
		return ListKeys
	case command.Scan:
		return scan(cmd)
	case command.RandomKey:
		return randomKey
	case command.Eval:
		return c.eval(cmd)
	case command.EvalSHA:
		return c.evalSHA(cmd)
	case command.Call:
		return c.opaqueScript(cmd)
	case command.ScriptLoad:
		return c.scriptLoad(cmd)
	case command.ScriptExists:
		return c.scriptExists(cmd)
	case command.FunctionLoad:
		return functionLoad(cmd)
	}
	if !cmd.Spec.ReadOnly {
		c.noteOverwrites(cmd.Keys)
	}
	return nil
}

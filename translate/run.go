package translate

import (
	"bfproxy/internal/command"
	"bfproxy/internal/resp"
	"bfproxy/passthrough"
)

// ParseCommand looks up a command that the proxy has made or stored itself.
func ParseCommand(wire []byte) *Command {
	cmd := new(Command)
	cmd.Describe(new(resp.RequestParser).Split(wire))
	return cmd
}

// Describe makes cmd stand for a parsed command, in the memory that it has.
func (c *Command) Describe(parsed resp.Command) {
	if c.Command = parsed; c.Spec == nil || c.Spec.HasSubcommands() || !resp.Is(parsed.Args[0], c.Spec.Name) {
		c.Spec = command.Lookup(parsed.Args)
	}
	c.positions, c.Keys = c.Spec.AppendKeyPositions(c.positions[:0], parsed.Args), c.Keys[:0]
	for _, i := range c.positions {
		c.Keys = append(c.Keys, parsed.Args[i])
	}
}

// Explicit returns a copy of a command's step, which may be nil, that has its
// own Requests and a Finish.
func Explicit(cmd *Command, step *Step) Step {
	full := Step{Finish: FirstReply}
	if step != nil {
		full = *step
	}
	if reply := full.Reply; reply != nil {
		return Step{Requests: []passthrough.Request{}, Finish: func(*Caller, []passthrough.Request) resp.Value { return reply }}
	}
	if full.Requests == nil {
		full.Requests = []passthrough.Request{cmd.Request()}
	}
	return full
}

// Run translates and runs one command without items, outside any client's round.
func (c *Caller) Run(args ...[]byte) resp.Value {
	var err error
	if c.Topology, err = c.backend.Topology(); err != nil {
		return passthrough.Unavailable(err)
	}
	c.Untidy = new(Untidy)
	cmd := ParseCommand(resp.Encode(args...))
	step := Explicit(cmd, c.Translate(cmd))
	answered := c.Link.Call(c.AppendProbes(step.Requests)...)
	reply := step.Finish(c, answered[:len(step.Requests)])
	c.Tidy(answered)
	return reply
}

// KeyKind is what a key holds.
type KeyKind uint8

// Kinds of key.
const (
	NoKey KeyKind = iota
	FilterKey
	OrdinaryKey
)

// Kinds finds out what some keys hold, or returns an error reply.
func (c *Caller) Kinds(keys [][]byte) ([]KeyKind, resp.Value) {
	var requests []passthrough.Request
	for _, key := range keys {
		exists := func(name []byte) passthrough.Request { return passthrough.Command(key, []byte("EXISTS"), name) }
		requests = append(requests, exists(key), filterProbe(key), exists(SegmentName(key, 0)))
	}
	kinds, answered := make([]KeyKind, len(keys)), c.Link.Call(requests...)
	for i := range kinds {
		switch exists, marked, hasBits := answered[3*i].Reply, answered[3*i+1].Reply.Int() == 1, answered[3*i+2].Reply.Int() == 1; {
		case exists.IsError():
			return nil, exists
		case marked && hasBits:
			kinds[i] = FilterKey
		case exists.Int() == 1 && !marked:
			kinds[i] = OrdinaryKey
		}
	}
	return kinds, nil
}

package translate

import (
	"bytes"
	"slices"
	"strings"

	"bfproxy/internal/resp"
	"bfproxy/passthrough"
)

// filterProbe asks whether a key is a filter's hash; the answer is 1 if so.
func filterProbe(key []byte) passthrough.Request {
	return passthrough.Command(key, []byte("HEXISTS"), key, []byte(formatField))
}

func (c *Caller) isFilter(key []byte) bool { return c.Link.Ask(filterProbe(key)).Int() == 1 }

// probed sends a command with a probe beside it, and lets forFilter answer if
// the key is a filter. In a transaction a refused probe would abort the rest,
// so there it comes afterwards for a client that may not be allowed it.
func (c *Caller) probed(cmd *Command, couldBe func(resp.Value) bool, forFilter func(*Caller, []byte, resp.Value) resp.Value) *Step {
	key := cmd.Key()
	requests := []passthrough.Request{cmd.Request()}
	if !c.Queued || c.HasSeen(key) || c.mayScript(key) {
		requests = append(requests, filterProbe(key))
	}
	return &Step{Requests: requests, Finish: func(c *Caller, answered []passthrough.Request) resp.Value {
		reply := answered[0].Reply
		if !couldBe(reply) {
			return reply
		}
		if (len(answered) == 1 && !c.isFilter(key)) || (len(answered) > 1 && answered[1].Reply.Int() != 1) {
			c.forget(key)
			return reply
		}
		c.Remember(key)
		return forFilter(c, key, reply)
	}}
}

// settledFirst reconciles known filters ahead of a step, so that one which has
// lost a segment is seen to be gone.
func (c *Caller) settledFirst(cmd *Command, step *Step) *Step {
	if c.Queued || !slices.ContainsFunc(cmd.Keys, c.HasSeen) {
		return step
	}
	if step == nil {
		step = &Step{Requests: []passthrough.Request{cmd.Request()}, Finish: FirstReply}
	}
	var seen [][]byte
	for _, key := range cmd.Keys {
		if len(seen) < unitKeys && c.HasSeen(key) {
			seen = append(seen, key)
		}
	}
	return &Step{
		Requests: append([]passthrough.Request{c.reconcileRequest(seen)}, step.Requests...),
		Finish: func(c *Caller, answered []passthrough.Request) resp.Value {
			c.reconciled(seen, &answered[0])
			return step.Finish(c, answered[1:])
		},
	}
}

// FirstReply finishes a step with the reply to its first request.
func FirstReply(_ *Caller, answered []passthrough.Request) resp.Value { return answered[0].Reply }

func (c *Caller) presence(cmd *Command) *Step { return c.settledFirst(cmd, nil) }

func (c *Caller) keyType(cmd *Command) *Step {
	isHash := func(reply resp.Value) bool { return reply.HasPrefix("+hash\r\n") }
	return c.settledFirst(cmd, c.probed(cmd, isHash, func(*Caller, []byte, resp.Value) resp.Value {
		return resp.Value("+" + TypeName + "\r\n")
	}))
}

func (c *Caller) memoryUsage(cmd *Command) *Step {
	step := c.probed(cmd, isInteger, func(c *Caller, key []byte, reply resp.Value) resp.Value {
		total := int64(0)
		for n := 0; isInteger(reply); n++ {
			total += reply.Int()
			reply = c.Link.Ask(passthrough.Command(key, []byte("MEMORY"), []byte("USAGE"), SegmentName(key, n)))
		}
		return resp.Integer(total)
	})
	step.Fence = BeforeWrites
	return step
}

func isInteger(reply resp.Value) bool { return reply.Kind() == ':' }

// hashCommand keeps a filter's hash from looking like one. A write that gets
// through adds a field that nothing reads and the next reconcile removes.
func (c *Caller) hashCommand(cmd *Command) *Step {
	step := 1
	if cmd.Spec.Name == "hset" || cmd.Spec.Name == "hmset" || cmd.Spec.Name == "hsetnx" {
		step = 2 // values are free
	}
	for i := 2; i < len(cmd.Args); i += step {
		if resp.Value(cmd.Args[i]).HasPrefix(fieldPrefix) {
			return Answer(resp.Error(wrongType))
		}
	}
	if c.HasSeen(cmd.Key()) {
		if !cmd.Spec.ReadOnly {
			c.Untidy.add(c, cmd.Keys)
		}
		ran := func(reply resp.Value) bool { return !reply.IsError() }
		return c.settledFirst(cmd, c.probed(cmd, ran, func(*Caller, []byte, resp.Value) resp.Value { return resp.Error(wrongType) }))
	}
	switch cmd.Spec.Name {
	case "hgetall", "hkeys", "hvals", "hscan", "hrandfield":
		return hashListing
	}
	return nil
}

// hashListing recognises a filter that this proxy has not met by its fields.
var hashListing = &Step{Finish: func(c *Caller, answered []passthrough.Request) resp.Value {
	r := &answered[0]
	if !bytes.Contains(r.Reply, []byte("\r\n"+fieldPrefix)) {
		return r.Reply
	}
	// By now a later command may have deleted the filter, but not its format.
	if !bytes.Contains(r.Reply, resp.Bulk(formatField)) && !c.isFilter(r.Key) {
		return r.Reply
	}
	c.Remember(r.Key)
	return resp.Error(wrongType)
}}

func (c *Caller) migrate(cmd *Command) *Step {
	probes := make([]passthrough.Request, len(cmd.Keys))
	for i, key := range cmd.Keys {
		probes[i] = filterProbe(key)
	}
	for _, probe := range c.Link.Call(probes...) {
		if probe.Reply.Int() == 1 {
			return Answer(errMigrateFilter)
		}
	}
	return nil
}

// isRefusedInScript reports whether a command's own rights failed inside a script.
func isRefusedInScript(reply resp.Value) bool {
	return reply.IsError() && (IsDenial(asCommandError(reply)) || strings.Contains(reply.Text(), "Unknown Redis command"))
}

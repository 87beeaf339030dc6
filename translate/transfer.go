package translate

import (
	"bytes"
	"slices"

	"bfproxy/internal/resp"
	"bfproxy/passthrough"
)

// scriptingRight is what is known about a client's right to run our key scripts.
type scriptingRight uint8

const (
	untested scriptingRight = iota
	allowed
	denied
)

var rightsScript = passthrough.NewScript("return redis.pcall('HEXISTS', KEYS[1], '')")

// mayScript finds out whether the client may run a script that looks at a hash.
func (c *Caller) mayScript(key []byte) bool {
	if c.scripting == untested {
		reply := c.Link.Ask(passthrough.Request{Script: rightsScript, ScriptArgs: 2, Wire: resp.AppendArgs(nil, []byte("1"), key), Key: key})
		switch aboutKey := reply.HasPrefix("-NOPERM") && !bytes.Contains(reply, []byte("to run the 'eval")); {
		case aboutKey: // which says nothing of other keys
		case isRefusedInScript(reply):
			c.scripting = denied
		case !reply.IsError() || reply.HasPrefix("-WRONGTYPE"):
			c.scripting = allowed
		}
	}
	return c.scripting != denied
}

// transfer translates RENAME, RENAMENX, COPY and MOVE. Any key may be a filter,
// so a script runs the command and moves the segments with it, if there are any.
func (c *Caller) transfer(cmd *Command) *Step {
	if slices.ContainsFunc(cmd.Keys, c.HasSeen) {
		c.Remember(cmd.Keys[len(cmd.Keys)-1])
	}
	if c.scripting == denied || (c.Queued && !c.mayScript(cmd.Key())) {
		return c.transferUnscripted(cmd)
	}
	original := *cmd
	original.Args, original.Keys = slices.Clone(cmd.Args), slices.Clone(cmd.Keys)
	step := &Step{Requests: []passthrough.Request{c.keyCommandRequest(cmd, cmd.Keys)}}
	if c.scripting == untested {
		step.Fence = BeforeAll // the command may have to be sent again as it is
	}
	queued := c.Queued
	if queued {
		// Redis refuses a script only when it runs. The same command on one key
		// twice does nothing, and is refused when queued, which aborts the rest.
		idle := passthrough.Command(cmd.Key(), cmd.Args[0], cmd.Key(), cmd.Key())
		if cmd.Spec.Name == "move" {
			idle = passthrough.Command(cmd.Key(), cmd.Args[0], cmd.Key(), []byte("-1"))
		}
		step.Requests = append(step.Requests, idle)
	}
	step.Finish = func(c *Caller, answered []passthrough.Request) resp.Value {
		o := c.open(&answered[0])
		if o.unsettled {
			c.reconcile([][][]byte{original.Keys})
		}
		switch {
		case !o.result.IsError():
			c.scripting = allowed
			return o.result
		case queued || !isRefusedInScript(o.result):
			return asCommandError(o.result)
		}
		c.scripting = untested
		c.mayScript(original.Key())
		return c.transferNow(&original)
	}
	return step
}

// transferUnscripted serves a client without scripting rights. It may move
// ordinary keys only: a filter's segments could not go along in the same step.
func (c *Caller) transferUnscripted(cmd *Command) *Step {
	if c.mayBeFilter(cmd.Key()) {
		return Answer(errNeedsScripting)
	}
	c.Untidy.addRenamed(c, cmd.Keys)
	return nil
}

func (c *Caller) transferNow(cmd *Command) resp.Value {
	if c.mayBeFilter(cmd.Key()) {
		return errNeedsScripting
	}
	reply := c.Link.Ask(cmd.Request())
	if !reply.IsError() {
		c.reconcile([][][]byte{cmd.Keys})
	}
	return reply
}

// mayBeFilter asks with whichever login is allowed to.
func (c *Caller) mayBeFilter(key []byte) bool {
	probes := c.Link.Call(filterProbe(key), passthrough.Command(key, []byte("EXISTS"), SegmentName(key, 0)))
	if probe := probes[0].Reply; !IsDenial(probe) {
		return probe.Int() == 1
	} else if segment := probes[1].Reply; !IsDenial(segment) {
		return segment.Int() == 1
	}
	proxy := c.asProxy()
	defer proxy.Link.Close()
	probe := proxy.Link.Ask(filterProbe(key))
	return probe.Int() == 1 || (IsDenial(probe) && c.HasSeen(key))
}

// lifetime sends DEL, EXPIRE and their kin unchanged. A known filter's segments
// get a new time to live at once, since the old one may end before the batch does.
func (c *Caller) lifetime(cmd *Command) *Step {
	if c.Queued || cmd.Spec.Spread.Splits() || !c.HasSeen(cmd.Key()) {
		c.Untidy.add(c, cmd.Keys)
		return nil
	}
	keys := [][]byte{cmd.Key()}
	return &Step{
		Requests: []passthrough.Request{cmd.Request(), c.reconcileRequest(keys)},
		Finish: func(c *Caller, answered []passthrough.Request) resp.Value {
			if !c.reconciled(keys, &answered[1]) {
				c.reconcileAsProxy([][][]byte{keys})
			}
			return answered[0].Reply
		},
	}
}

// BehindFilter translates a command that deletes or expires one key and follows
// a BF command on it. While their slot moves it must wait just as that one does,
// or it would overtake it, so it declares the same two keys.
func (c *Caller) BehindFilter(cmd *Command) *Step {
	return &Step{Requests: []passthrough.Request{c.keyCommandRequest(cmd, withSegments(cmd.Keys...))}, Finish: scriptResult}
}

func (c *Caller) keyCommandRequest(cmd *Command, declared [][]byte) passthrough.Request {
	args := append([][]byte{number(len(cmd.Keys))}, cmd.Args[:min(len(cmd.Args), maxFilterArgs)]...)
	return c.call(keyCommandScript, writing, c.defaults(), declared, args...)
}

// opaqueScript translates a function, or a script whose text the proxy has not
// seen, which may rename a filter among its keys. Until the segments follow,
// an add under the old name would destroy them, so for a known filter the
// reconcile shares a transaction with it.
func (c *Caller) opaqueScript(cmd *Command) *Step {
	if cmd.Spec.ReadOnly || len(cmd.Keys) < 2 {
		return c.plainScript(cmd, true)
	}
	keys := slices.Clone(cmd.Keys)
	if len(keys) > unitKeys || !slices.ContainsFunc(keys, c.HasSeen) || !c.mayScript(cmd.Key()) {
		c.Untidy.addRenamed(c, keys)
		return c.plainScript(cmd, false)
	}
	call, reconcile := scriptRequest(cmd), c.reconcileRequest(keys)
	for _, key := range keys {
		c.Remember(key)
	}
	if c.Queued || c.Watching { // our EXEC would end the client's WATCH
		return &Step{Requests: []passthrough.Request{call, reconcile}, Finish: FirstReply}
	}
	wire := reconcile.AppendTo(append(resp.Encode("MULTI"), call.Wire...), c.Topology, true)
	both := passthrough.Request{Wire: resp.AppendCommand(wire, "EXEC"), Extra: 3, Key: call.Key, Write: true}
	return &Step{Requests: []passthrough.Request{both}, Fence: BeforeAll, Finish: func(c *Caller, answered []passthrough.Request) resp.Value {
		replies := answered[0].Reply.All()
		if results := replies[3].Elements(); len(results) == 2 {
			c.reconciled(keys, &passthrough.Request{Reply: results[1], Key: call.Key})
			return results[0]
		} else if replies[0].IsError() || replies[1].IsError() {
			return replies[1] // it was refused, or MULTI was and it ran
		}
		reply := c.Link.Ask(call) // the reconcile was refused, and nothing ran
		c.reconcile([][][]byte{keys})
		return reply
	}}
}

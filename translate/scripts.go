package translate

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"bfproxy/internal/resp"
	"bfproxy/passthrough"
)

// hasKeyCount reports whether a script's key count is one that Redis accepts.
func hasKeyCount(cmd *Command) bool {
	count, ok := resp.ParseInt(cmd.Args[2])
	return ok && count == int64(len(cmd.Keys))
}

func (c *Caller) eval(cmd *Command) *Step {
	script, digest := c.scripts.learn(cmd.Args[1])
	if !script.wrapping || !hasKeyCount(cmd) || (cmd.Spec.ReadOnly && !c.Topology.Redis7) {
		return c.plainScript(cmd, script.tidying)
	}
	request, journal := c.wrappedRequest(cmd, script, nil)
	request.Script, request.ReadOnly = script.wrapped, cmd.Spec.ReadOnly
	request.Followed = bytes.Contains(cmd.Args[1], []byte("NOSCRIPT")) // it could ask to be run again
	return &Step{Requests: []passthrough.Request{request}, Journal: journal, Finish: func(c *Caller, answered []passthrough.Request) resp.Value {
		r := &answered[0]
		if !r.Lost && !script.published.Swap(true) && c.scripts.evalMarkers.Add(1) <= maxEvalMarkers {
			markers := markerRequests(digest, script)
			for i := range markers {
				markers[i].Node = r.From
			}
			c.Link.Call(markers...)
		}
		return withClientDigest(r.Reply, script, digest)
	}}
}

func (c *Caller) evalSHA(cmd *Command) *Step {
	digest := strings.ToLower(string(cmd.Args[1]))
	script := c.findScript(digest, cmd.Key())
	switch {
	case script == nil:
		step := Explicit(cmd, c.opaqueScript(cmd))
		finish := step.Finish
		step.Finish = func(c *Caller, answered []passthrough.Request) resp.Value {
			reply := finish(c, answered)
			if !reply.IsError() {
				c.scripts.known.ContainsOrAdd(digest, unreadScript)
			}
			return reply
		}
		return &step
	case script == unreadScript:
		return c.opaqueScript(cmd)
	case !script.wrapping:
		return c.plainScript(cmd, script.tidying)
	case !hasKeyCount(cmd):
		return nil
	}
	request, journal := c.wrappedRequest(cmd, script, [][]byte{cmd.Args[0], []byte(script.wrapped.Digest)})
	return &Step{Requests: []passthrough.Request{request}, Journal: journal, Finish: func(_ *Caller, answered []passthrough.Request) resp.Value {
		return withClientDigest(answered[0].Reply, script, digest)
	}}
}

// plainScript sends a script or function as it came.
func (c *Caller) plainScript(cmd *Command, tidying bool) *Step {
	if tidying && !cmd.Spec.ReadOnly {
		c.Untidy.add(c, cmd.Keys)
	} else if !cmd.Spec.ReadOnly {
		c.noteOverwrites(cmd.Keys)
	}
	if !c.Topology.Cluster {
		return nil
	}
	return &Step{Requests: []passthrough.Request{scriptRequest(cmd)}, Finish: FirstReply}
}

func scriptRequest(cmd *Command) passthrough.Request {
	request := cmd.Request()
	request.ScriptKeys = append([][]byte{}, cmd.Keys...)
	return request
}

// wrappedRequest adds what lua/shim.lua takes off again: on a cluster the keys'
// first segments, so that the script waits out a slot's move and does not fail
// halfway, then their number, the journal and the context. Head is the command's name and
// digest, or nil if the request will have a Script.
func (c *Caller) wrappedRequest(cmd *Command, script *userScript, head [][]byte) (request passthrough.Request, journal []byte) {
	request = scriptRequest(cmd)
	if c.Bridged {
		journal = TemporaryName(cmd.Key())
	}
	if script.namesFilters {
		for _, key := range cmd.Keys {
			c.Remember(key)
		}
		if c.Topology.Cluster {
			request.ScriptKeys = withSegments(cmd.Keys...)
		}
	}
	keys, values := request.ScriptKeys, cmd.Args[3+len(cmd.Keys):]
	request.ScriptArgs = 1 + len(keys) + len(values) + 3
	wire := make([]byte, 0, 256)
	if head != nil {
		wire = resp.AppendArgs(resp.AppendHead(wire, '*', len(head)+request.ScriptArgs), head...)
	}
	wire = resp.AppendArgs(resp.AppendArgs(resp.AppendArgs(wire, strconv.Itoa(len(keys))), keys...), values...)
	request.Wire = c.appendContext(resp.AppendArgs(wire, number(len(keys)-len(cmd.Keys)), journal), c.defaults())
	return request, journal
}

// withClientDigest makes an error name the script that the client knows.
func withClientDigest(reply resp.Value, script *userScript, digest string) resp.Value {
	if !reply.IsError() {
		return reply
	}
	return bytes.ReplaceAll(reply, []byte(script.wrapped.Digest), []byte(digest))
}

func (c *Caller) scriptLoad(cmd *Command) *Step {
	script, digest := c.scripts.learn(cmd.Args[2])
	if !script.wrapping {
		return nil
	}
	load := passthrough.Command(nil, "SCRIPT", "LOAD", script.wrapped.Text)
	return &Step{
		Requests: append([]passthrough.Request{load}, markerRequests(digest, script)...),
		Finish: func(_ *Caller, answered []passthrough.Request) resp.Value {
			return bytes.ReplaceAll(answered[0].Reply, []byte(script.wrapped.Digest), []byte(digest))
		},
	}
}

func (c *Caller) scriptExists(cmd *Command) *Step {
	args := slices.Clone(cmd.Args)
	for i := 2; i < len(args); i++ {
		if script := c.findScript(strings.ToLower(string(args[i])), nil); script != nil && script.wrapping {
			args[i] = []byte(script.wrapped.Digest)
		}
	}
	return &Step{Requests: []passthrough.Request{passthrough.Command(nil, args...)}, Finish: FirstReply}
}

func functionLoad(cmd *Command) *Step {
	if needs, _ := analyse(tokenize(cmd.Args[len(cmd.Args)-1])); needs.namesFilters {
		return Answer(errFunctionNamesFilter)
	}
	return nil
}

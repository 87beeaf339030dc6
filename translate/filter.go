package translate

import (
	"bfproxy/internal/bloom"
	"bfproxy/internal/resp"
	"bfproxy/passthrough"
)

const (
	// chunkPiece keeps a request under the 10 MB that some hosts allow, and its
	// copies through Lua short.
	chunkPiece = 4 << 20
	// largeCapacity is from where a new filter may need several calls to allocate.
	largeCapacity = 1 << 22
	// No command of these has more arguments; the script needs one more to say so.
	maxFilterArgs = 8
)

// filterCommand translates the BF commands that take no items. The script
// checks their arguments and words their replies, as it does for users' scripts.
func (c *Caller) filterCommand(cmd *Command) *Step {
	if len(cmd.Args) < 2 {
		return Answer(WrongArity(cmd.Spec.Name))
	}
	key, p := cmd.Args[1], c.defaults()
	c.Remember(key)
	args := append([][]byte{[]byte(cmd.Spec.Name)}, cmd.Args[1:min(len(cmd.Args), maxFilterArgs)]...)
	step := &Step{Finish: scriptResult}
	switch {
	case cmd.Spec.Name == "bf.reserve":
		if capacity, _ := resp.ParseInt(args[3]); capacity >= largeCapacity {
			step.Fence = BeforeAll
		}
		step.Requests = append(step.Requests, c.call(buildScript, writing, p, withSegments(key), args...))
	case cmd.Spec.Name == "bf.loadchunk" && len(args[3]) >= 4*bulkBytes && !c.Queued:
		step.Requests, step.Fence = []passthrough.Request{}, BeforeAll
		step.Finish = func(c *Caller, _ []passthrough.Request) resp.Value {
			if reply := c.loadInBulk(args); reply != nil {
				return reply
			}
			return lastOrFirstError(c, c.Link.Call(c.chunkRequests(args)...))
		}
	case !cmd.Spec.ReadOnly:
		if header, err := bloom.ParseHeader(args[3]); err == nil && header.Bytes() > segmentBytes {
			step.Fence = BeforeAll
		}
		step.Requests, step.Finish = c.chunkRequests(args), lastOrFirstError
	default:
		if cmd.Spec.Name == "bf.info" && c.protocol() == resp.RESP3 {
			p.flags, step.Finish = labelled, resultAsMap
		} else if cmd.Spec.Name == "bf.scandump" && !c.Queued {
			step.IfFollowed = append(step.IfFollowed, c.call(describeScript, reading, p, withSegments(key), args...))
			p.flags, step.Finish = mayDefer, scanDump(args)
		}
		step.Requests = append(step.Requests, c.call(describeScript, reading, p, withSegments(key), args...))
	}
	return step
}

// chunkRequests sends BF.LOADCHUNK or BFPROXY.MERGE in pieces. Each carries the
// whole chunk's length, so that all are accepted or refused alike.
func (t *Translator) chunkRequests(args [][]byte) (requests []passthrough.Request) {
	data := args[3]
	for at := 0; at == 0 || at < len(data); at += chunkPiece {
		piece := data[at:min(len(data), at+chunkPiece)]
		requests = append(requests, t.call(buildScript, writing, t.defaults(), withSegments(args[1]),
			args[0], args[1], args[2], piece, number(len(data)), number(at)))
	}
	return requests
}

func lastOrFirstError(c *Caller, answered []passthrough.Request) (reply resp.Value) {
	for i := range answered {
		if reply = scriptResult(c, answered[i:]); reply.IsError() {
			break
		}
	}
	return reply
}

func resultAsMap(c *Caller, answered []passthrough.Request) resp.Value {
	reply := scriptResult(c, answered)
	if reply.IsError() {
		return reply
	}
	return resp.RESP3.Map(reply.Elements()...)
}

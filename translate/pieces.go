package translate

import (
	"encoding/binary"

	"bfproxy/internal/bloom"
	"bfproxy/internal/resp"
	"bfproxy/passthrough"
)

// pieceItems bounds how long one call holds Redis. Only a single add, which
// must be atomic, may have more.
const pieceItems = 2048

// piece is the items of a group that one script call answers.
type piece struct {
	from, to int
	adds     bool
	failure  resp.Value // the reply for all its commands
	refusal  resp.Value // the reply for its adds
}

// failureOf returns the error for the command whose items stop at end, given
// the pieces from its first on.
func failureOf(pieces []piece, end int, kind byte) resp.Value {
	for i := 0; i < len(pieces) && pieces[i].from < end; i++ {
		if p := &pieces[i]; p.failure != nil {
			return p.failure
		} else if p.refusal != nil && kind == Add {
			return p.refusal
		}
	}
	return nil
}

// Fail makes an error the reply to all of the group's commands.
func (g *Group) Fail(reply resp.Value) {
	g.pieces = append(g.pieces[:0], piece{to: len(g.Kinds), failure: reply})
}

func (g *Group) cut() {
	current, start := piece{}, 0
	for _, cmd := range g.commands {
		adds := g.Kinds[start] == Add
		for cmd.end-current.from > pieceItems && (!adds || current.from < start) {
			if current.to = start; !adds {
				current.to = max(start, current.from+pieceItems)
			}
			g.pieces, current = append(g.pieces, current), piece{from: current.to}
		}
		current.adds, start = current.adds || adds, cmd.end
	}
	current.to = start
	g.pieces = append(g.pieces, current)
}

// AppendRequests appends the script calls that answer a group. With followed,
// a later command of the same batch depends on them.
func (c *Caller) AppendRequests(dst []passthrough.Request, g *Group, followed bool) []passthrough.Request {
	c.metrics.MirrorMisses.Add(float64(len(g.Kinds)))
	g.cut()
	for i, p := range g.pieces {
		create, last := g.create, !followed && (i == len(g.pieces)-1 || g.Adds == 0)
		if last && !c.Queued {
			create.flags |= mayDefer
		}
		request := c.pieceRequest(g, p, create)
		request.Followed = !last
		dst = append(dst, request)
	}
	return dst
}

// pieceRequest sends both widths of hash: only the script knows the filter's.
func (c *Caller) pieceRequest(g *Group, p piece, create parameters) passthrough.Request {
	start, count := len(g.wire), p.to-p.from
	wire := resp.AppendArgs(c.appendContext(appendFilterKeys(g.wire, g.Key), create), g.Kinds[p.from:p.to])
	wire = append(appendHashes(resp.AppendHead(wire, '$', 16*count), g.Hashes[p.from:p.to]), '\r', '\n')
	wire = resp.AppendHead(wire, '$', 8*count)
	for _, item := range g.items[p.from:p.to] {
		h := bloom.Hash32(item)
		wire = binary.LittleEndian.AppendUint64(wire, h.A|h.B<<32)
	}
	g.wire = append(wire, '\r', '\n')
	request := passthrough.Request{Wire: g.wire[start:], Key: g.Key, Script: checkScript, ScriptArgs: 7, ReadOnly: !p.adds, Write: p.adds}
	if p.adds {
		request.Script = addScript
	}
	return request
}

func appendHashes(dst []byte, hashes []bloom.Hash) []byte {
	for _, h := range hashes {
		dst = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, h.A), h.B)
	}
	return dst
}

// ReadAnswers fills in a group's answers from its answered requests.
func (c *Caller) ReadAnswers(g *Group, answered []passthrough.Request) {
	for i := range g.pieces {
		p := &g.pieces[i]
		o, allocated := c.settle(&answered[i])
		if o.result.HasPrefix("$0\r\n") { // it changed no item, and asked for space first
			create := g.create
			if !allocated {
				create.flags |= noSpace
			}
			o, _ = c.settle(&c.Link.Call(c.pieceRequest(g, *p, create))[0])
		}
		answers := o.result
		if parts := answers.Elements(); len(parts) == 2 {
			answers, p.refusal = parts[0], asCommandError(parts[1])
		}
		if o.failed {
			p.failure = o.result
		} else {
			copy(g.Answers[p.from:p.to], answers.Bytes())
		}
	}
}

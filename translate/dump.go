package translate

import (
	"errors"
	"slices"

	"bfproxy/internal/bloom"
	"bfproxy/internal/rdb"
	"bfproxy/internal/resp"
	"bfproxy/passthrough"
)

// dump gives a filter in the module's own payload format.
func (c *Caller) dump(cmd *Command) *Step {
	key := cmd.Key()
	if c.Queued && c.mayScript(key) {
		return &Step{
			Requests: []passthrough.Request{c.call(dumpScript, reading, c.defaults(), [][]byte{key})},
			Finish: func(c *Caller, answered []passthrough.Request) resp.Value {
				reply := scriptResult(c, answered)
				if parts := reply.Elements(); len(parts) == 2 {
					header, _ := bloom.ParseHeader(parts[0].Bytes()) // validated when it was stored
					return resp.Bulk(rdb.Encode(header, parts[1].Bytes()))
				}
				return reply
			},
		}
	}
	step := c.probed(cmd, func(reply resp.Value) bool { return reply.Kind() == '$' && !reply.IsNull() }, dumpFilter)
	step.Fence = BeforeWrites
	return step
}

// dumpFilter reads a filter in pieces. Adds meanwhile only set more bits, so
// the payload holds at least what the filter held at the start.
func dumpFilter(c *Caller, key []byte, _ resp.Value) resp.Value {
	var first Sync
	var bits []byte
	for bits == nil || uint64(len(bits)) < first.Header.Bytes() {
		s, failure := c.Sync(c.SyncRequest(key, Position{}, len(bits), chunkPiece))
		switch {
		case failure != nil:
			return failure
		case s.State == Gone:
			return c.protocol().Null()
		case bits == nil:
			first, bits = s, make([]byte, 0, s.Header.Bytes())
		case s.Stamp != first.Stamp || len(s.Bits) == 0:
			return errKeptChanging
		}
		bits = append(bits, s.Bits[:min(len(s.Bits), cap(bits)-len(bits))]...)
	}
	return resp.Bulk(rdb.Encode(first.Header, bits))
}

// restore takes the module's payloads. Any other, and one whose checksum is
// wrong, is Redis's to answer.
func (c *Caller) restore(cmd *Command) *Step {
	key, payload := cmd.Args[1], cmd.Args[3]
	if !rdb.IsFilter(payload) {
		c.noteOverwrites(cmd.Keys)
		return nil
	}
	header, bits, err := rdb.Decode(payload, c.MaxFilterSize)
	switch {
	case errors.Is(err, rdb.ErrChecksum):
		return nil
	case errors.Is(err, rdb.ErrTooLarge):
		return Answer(resp.Error(noRoom))
	case err != nil:
		return Answer(resp.Error(badPayload))
	}
	c.Remember(key)
	args := slices.Clone(cmd.Args[:min(len(cmd.Args), 2*maxFilterArgs)])
	args[3] = []byte("none")
	if c.Queued || len(bits) <= chunkPiece {
		request := c.call(restoreScript, writing, c.defaults(), withSegments(key), append([][]byte{header.Append(nil), bits}, args...)...)
		return &Step{Requests: []passthrough.Request{request}, Finish: scriptResult}
	}
	// The native command with a dummy payload says early whether this one would be refused.
	return &Step{
		Requests: []passthrough.Request{passthrough.Command(key, args...)},
		Fence:    BeforeAll,
		Finish: func(c *Caller, answered []passthrough.Request) resp.Value {
			if verdict := answered[0].Reply; !verdict.HasPrefix("-ERR DUMP payload version") {
				return verdict
			}
			return c.restoreStaged(key, header, bits, args)
		},
	}
}

// restoreStaged loads a large filter under a hidden name, in calls that each
// hold Redis briefly, and then renames it. The name expires if the proxy dies.
func (c *Caller) restoreStaged(key []byte, header bloom.Header, bits []byte, args [][]byte) resp.Value {
	staged := TemporaryName(key)
	load := func(cursor int, data []byte) resp.Value {
		requests := c.chunkRequests([][]byte{[]byte("bf.loadchunk"), staged, number(cursor), data})
		requests = append(requests, passthrough.Command(key, []byte("PEXPIRE"), staged, []byte("600000")), c.reconcileRequest([][]byte{staged}))
		return scriptResult(c, c.Link.Call(requests...))
	}
	reply, position := load(1, header.Append(nil)), 0
	if reply.HasPrefix("-" + badData) {
		return resp.Error(badPayload)
	}
	for _, layer := range header.Layers {
		for piece := range slices.Chunk(bits[position:position+int(layer.Bytes)], chunkPiece) {
			if position += len(piece); !reply.IsError() {
				reply = load(position+1, piece)
			}
		}
	}
	if !reply.IsError() {
		keys := append(withSegments(key), staged)
		reply = scriptResult(c, c.Link.Call(c.call(restoreScript, writing, c.defaults(), keys, append([][]byte{nil, nil}, args...)...)))
	}
	if reply.IsError() {
		c.Link.Call(passthrough.Command(key, []byte("UNLINK"), staged), c.reconcileRequest([][]byte{staged}))
	}
	return reply
}

package translate

import (
	"bytes"
	"slices"

	"bfproxy/internal/resp"
	"bfproxy/passthrough"
)

// Lua copies and hashes every string that passes through it, which costs Redis
// ten times what GETRANGE or SETRANGE does. For chunks of bulkBytes or more, a
// script only decides, and native commands move the bytes. If anything is amiss,
// the script path does the whole job.
const bulkBytes = 256 << 10

// span is one segment's share of a range of a filter's bytes.
type span struct {
	name     []byte
	offset   int // in the segment's string
	from, to int // in the range
}

func spansOf(key []byte, start, length int) (spans []span) {
	for from := 0; from < length; from = spans[len(spans)-1].to {
		n, offset := (start+from)/segmentBytes, (start+from)%segmentBytes
		spans = append(spans, span{SegmentName(key, n), stampBytes + offset, from, min(length, from+segmentBytes-offset)})
	}
	return spans
}

// scanDump finishes BF.SCANDUMP, whose script gives a large chunk's cursor and
// length, and the filter's stamp, in place of its bytes.
func scanDump(args [][]byte) func(*Caller, []passthrough.Request) resp.Value {
	return func(c *Caller, answered []passthrough.Request) resp.Value {
		reply, key := scriptResult(c, answered), args[1]
		parts := reply.Elements()
		if len(parts) != 3 {
			return reply
		}
		length := int(parts[1].Int())
		getRange := func(name []byte, offset, length int) passthrough.Request {
			return passthrough.Command(key, []byte("GETRANGE"), name, number(offset), number(offset+length-1))
		}
		var reads []passthrough.Request
		for _, s := range spansOf(key, int(parts[0].Int())-1-length, length) {
			reads = append(reads, getRange(s.name, s.offset, s.to-s.from))
		}
		reads = c.Link.Call(append(reads, getRange(SegmentName(key, 0), 0, stampBytes))...)

		out := resp.AppendHead(append(resp.AppendHead(make([]byte, 0, length+64), '*', 2), parts[0]...), '$', length)
		end := len(out) + length
		for _, read := range reads[:len(reads)-1] {
			out = append(out, read.Reply.Bytes()...)
		}
		if len(out) == end && bytes.Equal(reads[len(reads)-1].Reply.Bytes(), parts[2].Bytes()) {
			return append(out, '\r', '\n')
		}
		return scriptResult(c, c.Link.Call(c.call(describeScript, reading, c.defaults(), withSegments(key), args...)))
	}
}

// loadInBulk writes a chunk in one transaction, on condition that the filter is
// still as a script found it fit. It returns nil if it has changed nothing.
func (c *Caller) loadInBulk(args [][]byte) resp.Value {
	key, data := args[1], args[3]
	cursor, _ := resp.ParseInt(args[2])
	if cursor <= int64(len(data)) || cursor > c.MaxFilterSize+1 {
		return nil
	}
	// An empty piece makes the script check the whole chunk and, at offset 0, record a change.
	emptyPiece := func(offset int) passthrough.Request {
		return c.call(buildScript, writing, c.defaults(), withSegments(key), args[0], key, args[2], nil, number(len(data)), number(offset))
	}
	node := c.Topology.Owner(c.Topology.SlotOf(key))
	watcher := c.backend.NewLink(c.Link.Profile())
	defer watcher.Close()
	checks := watcher.CallOn(node, EmptyTransaction(), WatchRequest(key, int(cursor)-1), emptyPiece(-1))
	if !IsGuarded(checks) || c.open(&checks[2]).result.IsError() {
		return nil
	}
	watcher.SetStateful(true)

	requests := []passthrough.Request{passthrough.Command(key, "MULTI"), emptyPiece(0)}
	for _, s := range spansOf(key, int(cursor)-1-len(data), len(data)) {
		for at := s.from; at < s.to; at += chunkPiece {
			requests = append(requests, setRange(key, s.name, s.offset+at-s.from, data[at:min(s.to, at+chunkPiece)]))
		}
	}
	requests = watcher.CallOn(node, append(requests, passthrough.Command(key, "EXEC"))...)
	c.Link.NoteWrite(node, key, true)
	first, failure := transactionResult(&requests[len(requests)-1])
	if first != nil {
		return resp.OK
	}
	return failure
}

func setRange(key, name []byte, offset int, data []byte) passthrough.Request {
	wire := make([]byte, 0, len(name)+len(data)+128)
	return passthrough.Request{Wire: resp.AppendCommand(wire, []byte("SETRANGE"), name, number(offset), data), Key: key}
}

// EmptyTransaction clears any WATCH, and shows whether transactions are allowed.
// Were MULTI refused, the commands after it would run unguarded.
func EmptyTransaction() passthrough.Request {
	return passthrough.Request{Wire: resp.AppendCommand(resp.Encode("MULTI"), "EXEC"), Extra: 1}
}

// IsGuarded reports whether an EmptyTransaction and the WatchRequest behind it both succeeded.
func IsGuarded(answered []passthrough.Request) bool {
	return !slices.ContainsFunc(answered[0].Reply.All(), resp.Value.IsError) && !answered[1].Reply.IsError()
}

// transactionResult reads the EXEC of a script and then commands that answer with
// numbers. It returns the script's reply or an error reply, or neither if the
// transaction surely did not run.
func transactionResult(exec *passthrough.Request) (first, failure resp.Value) {
	if exec.Lost && !exec.Unsent {
		return nil, exec.Reply
	} else if !exec.Reply.IsList() {
		return nil, nil
	}
	first, numbers := exec.Reply[bytes.IndexByte(exec.Reply, '\n')+1:].Cut()
	if first.IsError() {
		return nil, asCommandError(first)
	} else if at := bytes.IndexByte(numbers, '-'); at >= 0 {
		return nil, numbers[at:][:bytes.IndexByte(numbers[at:], '\n')+1]
	}
	return first, nil
}

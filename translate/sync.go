package translate

import (
	"encoding/binary"
	"math/bits"
	"strconv"

	"bfproxy/internal/bloom"
	"bfproxy/internal/resp"
	"bfproxy/passthrough"
)

// Position is a point in a filter's history. The zero value is before all.
type Position struct {
	Version  string
	Sequence int64
}

// SyncState says how the filter on the backend relates to a position.
type SyncState uint8

// What a sync can find.
const (
	Gone      SyncState = iota // there is no filter
	Unchanged                  // it is at that position
	Advanced                   // it has since had the Added items and no other change
	Replaced                   // the log cannot say how it got from there to here
)

// Sync is the backend's answer to a copy of a filter that asks what has changed.
// All but State is set only if the filter has changed or bits were asked for.
type Sync struct {
	State    SyncState
	Stamp    string
	Header   bloom.Header // before the commit, if there was one
	Added    []bloom.Hash
	Bits     []byte // those asked for, or all of a small filter that was replaced
	Applied  bool   // the commit's items were added
	Items    uint64 // after the commit
	Position        // after the commit
}

// SyncRequest asks what has changed since a position, and for some of the bits.
func (t *Translator) SyncRequest(key []byte, since Position, from, length int) passthrough.Request {
	return t.call(syncScript, reading, t.defaults(), withSegments(key),
		[]byte(since.Version), number(since.Sequence), number(from), number(length))
}

// CommitRequest is SyncRequest for a writer. It then adds the items, provided
// that the copy can follow and that they fit the last layer.
func (t *Translator) CommitRequest(key []byte, since Position, items []bloom.Hash) passthrough.Request {
	return t.call(syncScript, writing, t.defaults(), withSegments(key),
		[]byte(since.Version), number(since.Sequence), number(0), number(0), appendHashes(nil, items))
}

// Sync runs a sync or commit request.
func (c *Caller) Sync(request passthrough.Request) (Sync, resp.Value) {
	return c.ReadSync(&c.Link.Call(request)[0])
}

// ReadSync reads an answered sync or commit request, or returns its error reply.
func (t *Translator) ReadSync(r *passthrough.Request) (Sync, resp.Value) {
	o := t.open(r)
	if o.failed {
		return Sync{}, o.result
	}
	parts := o.result.Elements()
	if len(parts) == 0 {
		return Sync{State: SyncState(o.result.Int())}, nil
	}
	s := Sync{
		State: Advanced, Stamp: parts[0].Text(), Position: Position{parts[1].Text(), parts[2].Int()},
		Bits: parts[5].Bytes(), Applied: parts[6].Int() == 1, Items: uint64(parts[7].Int()),
	}
	s.Header, _ = bloom.ParseHeader(parts[3].Bytes()) // validated when it was stored
	if parts[4].IsNull() {
		s.State = Replaced
	}
	for added := parts[4].Bytes(); len(added) >= 16; added = added[16:] {
		s.Added = append(s.Added, bloom.Hash{A: binary.LittleEndian.Uint64(added), B: binary.LittleEndian.Uint64(added[8:])})
	}
	return s, nil
}

// WatchRequest watches all keys of a filter of the given size.
func WatchRequest(key []byte, bytes int) passthrough.Request {
	args := [][]byte{[]byte("WATCH"), key}
	for n := 0; n*segmentBytes < bytes; n++ {
		args = append(args, SegmentName(key, n))
	}
	return passthrough.Command(key, args...)
}

// VersionRequest asks for a filter's version and nothing else.
func VersionRequest(key []byte) passthrough.Request {
	return passthrough.Command(key, []byte("HGET"), key, []byte(versionField))
}

// Change is what some new items do to a filter's last layer.
type Change struct {
	Items   []bloom.Hash
	Start   int      // where the layer starts, in bytes
	Bits    []byte   // the layer with the items in it
	Flipped []uint64 // the bits of the layer that they set
}

const (
	// denseGap is the mean distance between flipped bits, in bytes, below which
	// Redis copies the whole layer faster than it reads a BITFIELD of them.
	denseGap = 256
	// bitfieldOps is the size at which a command costs Redis least for each bit.
	bitfieldOps = 250
	// logItems is more than any filter's log holds.
	logItems = 1 << 16
)

// TransactionRequest, with EXEC behind it, writes a change with native commands, which cost Redis
// half of what a script's do. It is sound only under WatchRequest, on a filter
// that is known to be as the change found it. The request's memory is wire's.
func (c *Caller) TransactionRequest(wire, key []byte, change Change, t *passthrough.Topology) passthrough.Request {
	var logged []byte
	if len(change.Items) < logItems {
		logged = appendHashes(nil, change.Items)
	}
	record := c.call(recordScript, writing, c.defaults(), withSegments(key), number(len(change.Items)), logged)
	wire = record.AppendTo(resp.AppendCommand(wire, "MULTI"), t, true)
	commands := 1
	dense := len(change.Bits) <= denseGap*len(change.Flipped)
	if !dense {
		change.Flipped = roughlySorted(change.Flipped, uint64(len(change.Bits))*8)
	}
	for _, s := range spansOf(key, change.Start, len(change.Bits)) {
		if !dense {
			var added int
			wire, added = appendBitfields(wire, s.name, change.Flipped, uint64(s.from)*8, uint64(s.to)*8, uint64(s.offset)*8)
			commands += added
			continue
		}
		for at := s.from; at < s.to; at, commands = at+chunkPiece, commands+1 {
			wire = resp.AppendCommand(wire, []byte("SETRANGE"), s.name, number(s.offset+at-s.from), change.Bits[at:min(s.to, at+chunkPiece)])
		}
	}
	return passthrough.Request{Wire: wire, Extra: commands, Key: key}
}

// roughlySorted orders positions below limit by region, which spares Redis cache misses.
func roughlySorted(positions []uint64, limit uint64) []uint64 {
	const regionBits = 10
	var starts [1<<regionBits + 1]int32
	shift := max(bits.Len64(limit)-regionBits, 0)
	for _, position := range positions {
		starts[position>>shift+1]++
	}
	for region := 1; region < len(starts); region++ {
		starts[region] += starts[region-1]
	}
	sorted := make([]uint64, len(positions))
	for _, position := range positions {
		sorted[starts[position>>shift]] = position
		starts[position>>shift]++
	}
	return sorted
}

// appendBitfields sets those of the bits that lie between from and to, where
// from is at offset in the segment. It also returns the number of commands.
func appendBitfields(wire, name []byte, flipped []uint64, from, to, offset uint64) (_ []byte, commands int) {
	left := 0
	for _, bit := range flipped {
		if bit >= from && bit < to {
			left++
		}
	}
	room := 0
	var digits [20]byte
	for _, bit := range flipped {
		if bit < from || bit >= to {
			continue
		}
		if room == 0 {
			room, commands = min(left, bitfieldOps), commands+1
			wire = resp.AppendArgs(resp.AppendHead(wire, '*', 2+4*room), []byte("BITFIELD"), name)
		}
		room, left = room-1, left-1
		wire = append(wire, "$3\r\nSET\r\n$2\r\nu1\r\n"...)
		wire = resp.AppendArgs(wire, strconv.AppendUint(digits[:0], (offset+bit-from)^7, 10)) // Redis counts a byte's bits from the other end
		wire = append(wire, "$1\r\n1\r\n"...)
	}
	return wire, commands
}

// ReadTransaction reads the EXEC of a TransactionRequest. It returns the new
// position if the change was made, and an error reply if nobody knows whether.
func (t *Translator) ReadTransaction(r *passthrough.Request) (_ Position, committed bool, failure resp.Value) {
	first, failure := transactionResult(r)
	if first == nil {
		return Position{}, false, failure
	}
	position := t.open(&passthrough.Request{Reply: first}).result.Elements()
	return Position{position[0].Text(), position[1].Int()}, true, nil
}

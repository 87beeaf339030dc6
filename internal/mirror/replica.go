package mirror

import (
	"bfproxy/internal/bloom"
	"bfproxy/translate"
)

// replica is a filter's layers as they were at one position.
type replica struct {
	translate.Position
	layers []layer
	bytes  int
}

type layer struct {
	bloom.Layer
	start int // in the filter, in bytes
	bits  []byte
}

func (r *replica) last() *layer { return &r.layers[len(r.layers)-1] }

func (r *replica) appendLayer(l bloom.Layer) {
	r.layers = append(r.layers, layer{Layer: l, start: r.bytes, bits: make([]byte, l.Bytes)})
	r.bytes += int(l.Bytes)
}

func (r *replica) contains(h bloom.Hash) bool {
	for i := len(r.layers) - 1; i >= 0; i-- {
		if l := &r.layers[i]; l.Contains(l.bits, h) {
			return true
		}
	}
	return false
}

// room is how many more items the last layer takes.
func (r *replica) room() int { return int(r.last().Capacity - min(r.last().Items, r.last().Capacity)) }

// follow sets the items that others have added, which fill each layer in turn.
// It returns false if the counts then differ from the header's.
func (r *replica) follow(added []bloom.Hash, header bloom.Header) bool {
	var flipped []uint64
	for _, h := range added {
		if r.room() == 0 && len(r.layers) < len(header.Layers) {
			next := header.Layers[len(r.layers)]
			next.Items = 0
			r.appendLayer(next)
		}
		l := r.last()
		flipped = l.Set(l.bits, h, flipped[:0])
		l.Items++
	}
	return len(r.layers) == len(header.Layers) && r.last().Layer == header.Layers[len(r.layers)-1]
}

// fill takes bytes of the filter that start at from.
func (r *replica) fill(from int, bytes []byte) {
	for i := range r.layers {
		l := &r.layers[i]
		if start := max(from, l.start); start < min(from+len(bytes), l.start+len(l.bits)) {
			// The bytes are as new as the replica, so they hold all that follow has set there.
			copy(l.bits[start-l.start:], bytes[start-from:])
		}
	}
}

// check answers a group that adds nothing.
func (r *replica) check(g *translate.Group) {
	for i, h := range g.Hashes {
		g.Answers[i] = answer(r.contains(h))
	}
}

// apply answers a group in order, and adds its new items to the last layer and to change.
func (r *replica) apply(g *translate.Group, change *translate.Change) {
	l := r.last()
	for i, h := range g.Hashes {
		present := r.contains(h)
		if g.Answers[i] = answer(present); !present && g.Kinds[i] == translate.Add {
			change.Flipped, change.Items = l.Set(l.bits, h, change.Flipped), append(change.Items, h)
			l.Items++
		}
	}
}

// undo takes back a change that was not committed.
func (r *replica) undo(change *translate.Change) {
	l := r.last()
	for _, bit := range change.Flipped {
		l.bits[bit/8] &^= 1 << (bit % 8)
	}
	l.Items -= uint64(len(change.Items))
}

func answer(present bool) byte {
	if present {
		return translate.Present
	}
	return translate.Absent
}

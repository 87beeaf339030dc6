package bloom

import "math/bits"

// Bitmap is a layer with its bits.
type Bitmap struct {
	Layer
	Data       []byte
	modulus    uint64
	reciprocal uint64
}

// NewBitmap returns a layer with no bit set.
func NewBitmap(l Layer) Bitmap {
	return Bitmap{l, make([]byte, l.Bytes), l.Modulus(), (1<<64 - 1) / l.Modulus()}
}

// position is x modulo the number of bits, without a division.
func (b *Bitmap) position(x uint64) uint64 {
	quotient, _ := bits.Mul64(x, b.reciprocal)
	x -= quotient * b.modulus
	return min(x, x-b.modulus) // the quotient is at most one short
}

// BatchSize is the most items that Contained takes.
const BatchSize = 256

// Contained narrows a list of indexes into hashes, in place, to the items that
// have all their bits set. It takes one probe of all items at a time, and
// fetches the bits before it acts on any, so that the processor can overlap them.
func (b *Bitmap) Contained(hashes []Hash, indexes []int32) []int32 {
	var fetched [BatchSize]uint8
	for probe := uint64(0); probe < uint64(b.Hashes) && len(indexes) > 0; probe++ {
		set := fetched[:len(indexes)]
		for at, i := range indexes {
			x := b.position(hashes[i].A + probe*hashes[i].B)
			set[at] = b.Data[x/8] >> (x % 8) & 1
		}
		kept := 0
		for at, i := range indexes {
			indexes[kept] = i
			kept += int(set[at])
		}
		indexes = indexes[:kept]
	}
	return indexes
}

// Set sets an item's bits, and appends those that were clear to flipped.
func (b *Bitmap) Set(h Hash, flipped []uint64) []uint64 {
	for range b.Hashes {
		x := b.position(h.A)
		old := b.Data[x/8]
		b.Data[x/8] = old | 1<<(x%8)
		flipped = append(flipped, x)
		flipped = flipped[:len(flipped)-int(old>>(x%8)&1)]
		h.A += h.B
	}
	return flipped
}

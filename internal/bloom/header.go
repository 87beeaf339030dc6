package bloom

import (
	"encoding/binary"
	"errors"
)

// Options of a filter.
const (
	NoRounding = 1 // layers are not rounded up to a power of two
	Wide       = 4 // items are hashed to 64 bits
	NonScaling = 8 // a full filter refuses items
)

// Header is what BF.SCANDUMP gives for cursor 0: all of a filter but its bits.
type Header struct {
	Items     uint64
	Options   uint32
	Expansion uint32
	Layers    []Layer
}

// Layer describes one bitmap of a filter. The fields are in dump order.
type Layer struct {
	Bytes       uint64
	Bits        uint64
	Items       uint64
	Rate        float64
	BitsPerItem float64
	Hashes      uint32
	Capacity    uint64
	N2          uint8 // if not 0, probes wrap at 2^N2 and not at Bits
}

// ErrHeader reports bytes that are not a header.
var ErrHeader = errors.New("not a Bloom filter header")

type preamble struct {
	Items                      uint64
	Layers, Options, Expansion uint32
}

const layerSize = 53

// ParseHeader reads a header. It checks the layout, not whether the numbers
// make a sound filter: the backend's script does that before it stores one.
func ParseHeader(data []byte) (Header, error) {
	var p preamble
	n, err := binary.Decode(data, binary.LittleEndian, &p)
	if err != nil || p.Layers == 0 || uint64(len(data)-n) != uint64(p.Layers)*layerSize {
		return Header{}, ErrHeader
	}
	h := Header{Items: p.Items, Options: p.Options, Expansion: p.Expansion, Layers: make([]Layer, p.Layers)}
	_, err = binary.Decode(data[n:], binary.LittleEndian, h.Layers)
	return h, err
}

// Append appends the header's dump to dst.
func (h Header) Append(dst []byte) []byte {
	// binary.Append fails only for types without a fixed size.
	dst, _ = binary.Append(dst, binary.LittleEndian, preamble{h.Items, uint32(len(h.Layers)), h.Options, h.Expansion})
	dst, _ = binary.Append(dst, binary.LittleEndian, h.Layers)
	return dst
}

// Bytes is the size of all layers together.
func (h Header) Bytes() (total uint64) {
	for _, layer := range h.Layers {
		total += layer.Bytes
	}
	return total
}

// Modulus is the number of bits that probes can reach.
func (l *Layer) Modulus() uint64 {
	if l.N2 != 0 {
		return 1 << l.N2
	}
	return l.Bits
}

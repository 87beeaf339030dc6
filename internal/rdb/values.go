package rdb

import (
	"encoding/binary"
	"math"
	"strconv"
)

// First bytes of a length, or of a string that is stored in a special way.
// Below length14 the byte is the length itself.
const (
	length14    = 0x40
	length32    = 0x80
	length64    = 0x81
	stringInt8  = 0xc0
	stringInt16 = 0xc1
	stringInt32 = 0xc2
	stringLZF   = 0xc3
)

// reader reads tagged values. After its first failure it gives only zeros.
type reader struct {
	rest   []byte
	failed bool
}

// packed is a string that has yet to be expanded to its size.
type packed struct {
	data       []byte
	size       uint64
	compressed bool
}

func (p packed) expandInto(dst []byte) bool {
	if p.compressed {
		return decompress(dst, p.data)
	}
	copy(dst, p.data)
	return true
}

func (r *reader) require(condition bool) {
	if !condition {
		r.rest, r.failed = nil, true
	}
}

func (r *reader) take(n uint64) []byte {
	if r.require(n <= uint64(len(r.rest))); r.failed {
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

// fixed takes n bytes, and pads them to 8 with zeros.
func (r *reader) fixed(n uint64) []byte {
	var padded [8]byte
	copy(padded[:], r.take(n))
	return padded[:]
}

func (r *reader) next() byte { return r.fixed(1)[0] }

func (r *reader) expect(tag byte) { r.require(r.next() == tag) }

func (r *reader) length(first byte) uint64 {
	switch {
	case first < length14:
		return uint64(first)
	case first < length32:
		return uint64(first-length14)<<8 | uint64(r.next())
	case first == length32:
		return uint64(binary.BigEndian.Uint32(r.fixed(4)))
	default:
		r.require(first == length64)
		return binary.BigEndian.Uint64(r.fixed(8))
	}
}

func (r *reader) unsigned(limit uint64) uint64 {
	r.expect(tagUnsigned)
	n := r.length(r.next())
	r.require(n <= limit)
	return n
}

func (r *reader) double() float64 {
	r.expect(tagDouble)
	return math.Float64frombits(binary.LittleEndian.Uint64(r.fixed(8)))
}

func (r *reader) string() packed {
	r.expect(tagString)
	var data []byte
	switch first := r.next(); first {
	case stringLZF:
		compressedSize, size := r.length(r.next()), r.length(r.next())
		data = r.take(compressedSize)
		r.require(size <= uint64(len(data))*maxExpansion)
		return packed{data, size, true}
	case stringInt8, stringInt16, stringInt32:
		// Redis stores any string that spells an integer as one, a tiny bitmap too.
		width := uint64(1) << (first - stringInt8)
		unused := 64 - 8*width
		n := int64(binary.LittleEndian.Uint64(r.fixed(width))) << unused >> unused
		data = strconv.AppendInt(nil, n, 10)
	default:
		data = r.take(r.length(first))
	}
	return packed{data, uint64(len(data)), false}
}

func appendLength(dst []byte, n uint64) []byte {
	switch {
	case n < 1<<6:
		return append(dst, byte(n))
	case n < 1<<14:
		return append(dst, length14|byte(n>>8), byte(n))
	case n < 1<<32:
		return binary.BigEndian.AppendUint32(append(dst, length32), uint32(n))
	default:
		return binary.BigEndian.AppendUint64(append(dst, length64), n)
	}
}

func appendUnsigned(dst []byte, values ...uint64) []byte {
	for _, n := range values {
		dst = appendLength(append(dst, tagUnsigned), n)
	}
	return dst
}

func appendDouble(dst []byte, x float64) []byte {
	return binary.LittleEndian.AppendUint64(append(dst, tagDouble), math.Float64bits(x))
}

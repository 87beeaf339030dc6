// Package rdb reads and writes the payload that DUMP gives for a RedisBloom
// filter:
//
//	07                          a module's value
//	81 30 16 e5 a2 89 be f8 04  "MBbloom--", and the encoding in the low ten bits
//	items, layers, options, expansion
//	capacity, rate, hashes, bits per item, bits, n2, bytes, items  (each layer)
//	00                          the end of the module's values
//	09 00                       the RDB version
//	8 bytes                     CRC-64 of all the above
//
// Each value follows a tag that gives its type. Encoding 3 has no expansion.
package rdb

import (
	"encoding/binary"
	"errors"
	"hash/crc64"
	"math"

	"bfproxy/internal/bloom"
)

// Reasons why Decode refuses a payload.
var (
	ErrChecksum = errors.New("the payload's checksum is wrong")
	ErrFormat   = errors.New("the payload does not hold a Bloom filter in a known encoding")
	ErrTooLarge = errors.New("the payload's filter is too large")
)

const (
	typeModule   = 7
	moduleName   = 0x3016e5a289bef800
	encodingMask = 1<<10 - 1
	prefixSize   = 10

	encodingFixedExpansion = 3
	encodingCurrent        = 4

	tagEnd      = 0
	tagUnsigned = 2
	tagDouble   = 4
	tagString   = 5

	// version is Redis 6.2's: a server restores its own version and older ones.
	version      = 9
	versionSize  = 2
	checksumSize = 8
)

var jones = crc64.MakeTable(0x95ac9329ac4bc9b5)

// checksum is Redis's CRC-64, which lacks the two inversions of Go's.
func checksum(data []byte) uint64 {
	return ^crc64.Update(math.MaxUint64, jones, data)
}

// IsFilter reports whether payload begins like a Bloom filter's.
func IsFilter(payload []byte) bool {
	return len(payload) >= prefixSize && payload[0] == typeModule && payload[1] == length64 &&
		binary.BigEndian.Uint64(payload[2:])&^encodingMask == moduleName
}

// Decode returns a payload's header, and its layers end to end, which may take
// up to maxBytes. Like bloom.ParseHeader, it checks the layout and not whether
// the numbers make a sound filter. Any RDB version will do: only the module's
// encoding shapes the values.
func Decode(payload []byte, maxBytes int64) (bloom.Header, []byte, error) {
	end := len(payload) - checksumSize
	if end < versionSize || checksum(payload[:end]) != binary.LittleEndian.Uint64(payload[end:]) {
		return bloom.Header{}, nil, ErrChecksum
	}
	body := payload[:end-versionSize]
	if !IsFilter(body) {
		return bloom.Header{}, nil, ErrFormat
	}
	h, bitmaps, ok := parse(body)
	if !ok {
		return bloom.Header{}, nil, ErrFormat
	}
	if h.Bytes() > uint64(max(maxBytes, 0)) {
		return bloom.Header{}, nil, ErrTooLarge
	}
	bits := make([]byte, h.Bytes())
	rest := bits
	for _, bitmap := range bitmaps {
		if !bitmap.expandInto(rest[:bitmap.size]) {
			return bloom.Header{}, nil, ErrFormat
		}
		rest = rest[bitmap.size:]
	}
	return h, bits, nil
}

// parse reads every value, but leaves the bitmaps compressed.
func parse(body []byte) (h bloom.Header, bitmaps []packed, ok bool) {
	r := reader{rest: body[prefixSize:]}
	h.Items = r.unsigned(math.MaxUint64)
	layers := r.unsigned(math.MaxUint32)
	h.Options = uint32(r.unsigned(math.MaxUint32))
	switch binary.BigEndian.Uint64(body[2:]) & encodingMask {
	case encodingFixedExpansion:
		h.Expansion = 2
	case encodingCurrent:
		h.Expansion = uint32(r.unsigned(math.MaxUint32))
	default:
		return h, nil, false
	}
	for ; layers > 0 && !r.failed; layers-- {
		var layer bloom.Layer
		layer.Capacity = r.unsigned(math.MaxUint64)
		layer.Rate = r.double()
		layer.Hashes = uint32(r.unsigned(math.MaxUint32))
		layer.BitsPerItem = r.double()
		layer.Bits = r.unsigned(math.MaxUint64)
		layer.N2 = uint8(r.unsigned(math.MaxUint8))
		bitmap := r.string()
		layer.Bytes = bitmap.size
		layer.Items = r.unsigned(math.MaxUint64)
		h.Layers, bitmaps = append(h.Layers, layer), append(bitmaps, bitmap)
	}
	r.expect(tagEnd)
	return h, bitmaps, !r.failed && len(r.rest) == 0 && len(bitmaps) > 0
}

// Encode returns the payload of the filter whose layers lie end to end in bits,
// which must hold h.Bytes() bytes.
func Encode(h bloom.Header, bits []byte) []byte {
	const valuesSize = 80 // enough for a layer's numbers, or for the filter's and the frame
	out := make([]byte, 0, len(bits)+valuesSize*(len(h.Layers)+1))
	out = appendLength(append(out, typeModule), moduleName|encodingCurrent)
	out = appendUnsigned(out, h.Items, uint64(len(h.Layers)), uint64(h.Options), uint64(h.Expansion))
	for _, layer := range h.Layers {
		out = appendUnsigned(out, layer.Capacity)
		out = appendDouble(out, layer.Rate)
		out = appendUnsigned(out, uint64(layer.Hashes))
		out = appendDouble(out, layer.BitsPerItem)
		out = appendUnsigned(out, layer.Bits, uint64(layer.N2))
		out = append(appendLength(append(out, tagString), layer.Bytes), bits[:layer.Bytes]...)
		out = appendUnsigned(out, layer.Items)
		bits = bits[layer.Bytes:]
	}
	out = binary.LittleEndian.AppendUint16(append(out, tagEnd), version)
	return binary.LittleEndian.AppendUint64(out, checksum(out))
}

// Package bloom holds RedisBloom's arithmetic: how an item is hashed, which
// bits it probes, and how a filter's header is laid out.
package bloom

import "encoding/binary"

// Hash is the pair of numbers from which an item's probes follow.
type Hash struct{ A, B uint64 }

// Hash64 hashes an item for a filter with the Wide option.
func Hash64(item []byte) Hash {
	a := murmur64(item, multiplier64)
	return Hash{a, murmur64(item, a)}
}

// Hash32 hashes an item for an older filter without the Wide option.
func Hash32(item []byte) Hash {
	a := murmur32(item, 0x9747b28c)
	return Hash{uint64(a), uint64(murmur32(item, a))}
}

const (
	multiplier64 = 0xc6a4a7935bd1e995
	multiplier32 = 0x5bd1e995
)

// murmur64 is MurmurHash64A.
func murmur64(data []byte, seed uint64) uint64 {
	h := seed ^ uint64(len(data))*multiplier64
	rest := data
	for ; len(rest) >= 8; rest = rest[8:] {
		k := binary.LittleEndian.Uint64(rest) * multiplier64
		h = (h ^ (k^k>>47)*multiplier64) * multiplier64
	}
	if len(rest) > 0 {
		h = (h ^ tail(data, len(rest))) * multiplier64
	}
	h = (h ^ h>>47) * multiplier64
	return h ^ h>>47
}

// murmur32 is MurmurHash2.
func murmur32(data []byte, seed uint32) uint32 {
	h := seed ^ uint32(len(data))
	for ; len(data) >= 4; data = data[4:] {
		k := binary.LittleEndian.Uint32(data) * multiplier32
		h = h*multiplier32 ^ (k^k>>24)*multiplier32
	}
	if len(data) > 0 {
		h = (h ^ uint32(tail(data, len(data)))) * multiplier32
	}
	h = (h ^ h>>13) * multiplier32
	return h ^ h>>15
}

// tail reads the last n bytes of data, fewer than 8, as a little-endian number.
func tail(data []byte, n int) (value uint64) {
	if len(data) >= 8 {
		return binary.LittleEndian.Uint64(data[len(data)-8:]) >> (64 - 8*n)
	}
	for i := len(data) - 1; i >= 0; i-- {
		value = value<<8 | uint64(data[i])
	}
	return value
}

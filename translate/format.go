package translate

import (
	"bytes"
	"math/rand/v2"
	"strconv"

	"bfproxy/internal/slot"
)

// The stored format, version 1, which docs/stored-format.md specifies.
//
// A filter is a hash under the user's key and one or more strings, its
// segments. A default filter "f" that holds one item is:
//
//	f                    hash    \x00bfproxy:format, header, stamp, version, sequence, home
//	f:bfproxy:0:NNNNNN   string  the 16-byte stamp, then 144 bytes of bits
const (
	fieldPrefix  = "\x00bfproxy:"
	formatField  = fieldPrefix + "format"
	versionField = fieldPrefix + "version"
	formatValue  = fieldPrefix + "1" // starts like a field, so that HVALS is recognised too
	segmentLabel = "bfproxy:"
	stampBytes   = 16
	// segmentBytes leaves a string just under 32 MiB, with the 1 MiB that Redis
	// adds when it grows one, so that the allocator wastes little.
	segmentBytes = 32_500_000
	logSlots     = 128
	// SmallFilterBytes is the size up to which a filter keeps no log, since a
	// mirror can as well read it whole.
	SmallFilterBytes = 64 << 10
	expiryGraceMs    = 200

	// Segment numbers from here on name keys that exist for a moment only.
	scratchSegment = 1_000_000
)

// TypeName is what TYPE calls a filter.
const TypeName = "MBbloom--"

// SegmentName returns the key of a filter's segment n.
func SegmentName(key []byte, n int) []byte { return appendSegmentName(nil, key, n) }

func appendSegmentName(dst, key []byte, n int) []byte {
	if n == 0 {
		return slot.AppendSibling(dst, key, segmentLabel+"0")
	}
	return slot.AppendSibling(dst, key, segmentLabel+strconv.Itoa(n))
}

// TemporaryName returns a hidden, unused name in key's slot.
func TemporaryName(key []byte) []byte { return SegmentName(key, scratchSegment+2+rand.IntN(1<<50)) }

// ParseSegmentName is the inverse of SegmentName.
func ParseSegmentName(name []byte) (key []byte, n int, ok bool) {
	const digits = len(":000000")
	if len(name) < len(":"+segmentLabel+"0")+digits || name[len(name)-digits] != ':' {
		return nil, 0, false
	}
	at := bytes.LastIndex(name[:len(name)-digits], []byte(":"+segmentLabel))
	if at < 0 {
		return nil, 0, false
	}
	n, err := strconv.Atoi(string(name[at+len(":"+segmentLabel) : len(name)-digits]))
	return name[:at], n, err == nil && n >= 0 && bytes.Equal(name, SegmentName(name[:at], n))
}

// IsSegmentName reports whether a key is reserved for a filter's bits.
func IsSegmentName(name []byte) bool {
	_, _, ok := ParseSegmentName(name)
	return ok
}

// Package slot computes Redis Cluster slots, and names keys that share one.
package slot

import "bytes"

// Count is the number of slots in a cluster.
const Count = 16384

// Of returns the slot of key.
func Of(key []byte) int {
	if open := bytes.IndexByte(key, '{'); open >= 0 {
		if length := bytes.IndexByte(key[open+1:], '}'); length > 0 {
			key = key[open+1 : open+1+length]
		}
	}
	return checksum(key)
}

// Sibling returns key:label:NNNNNN, with the six octal digits that put it in
// key's slot. The label must hold no brace.
func Sibling(key []byte, label string) []byte {
	return AppendSibling(nil, key, label)
}

// AppendSibling appends Sibling(key, label) to dst.
//
// The suffix has no brace, so a hash tag in key still rules. Without one the
// whole name is hashed, and the digits steer its checksum back to the key's.
func AppendSibling(dst, key []byte, label string) []byte {
	start := len(dst)
	dst = append(append(append(append(dst, key...), ':'), label...), ":000000"...)
	digits := 0
	for bit, wrong := 0, checksum(dst[start:])^checksum(key); wrong != 0; bit, wrong = bit+1, wrong>>1 {
		digits ^= steering[bit] * (wrong & 1)
	}
	for i := len(dst) - 1; digits != 0; i, digits = i-1, digits>>3 {
		dst[i] += byte(digits & 7)
	}
	return dst
}

// steering[i] holds the digits that flip bit i of a name's checksum and no
// other. CRC is linear, so they combine by exclusive or.
var steering = [14]int{
	0o240607, 0o061230, 0o041324, 0o042553, 0o200233, 0o201162, 0o221743,
	0o041320, 0o001104, 0o041657, 0o240717, 0o061010, 0o041764, 0o240571,
}

// checksum is CRC-16/XMODEM, cut to a slot number.
func checksum(data []byte) int {
	var crc uint16
	for _, b := range data {
		x := crc>>8 ^ uint16(b)
		x ^= x >> 4
		crc = crc<<8 ^ x<<12 ^ x<<5 ^ x
	}
	return int(crc % Count)
}

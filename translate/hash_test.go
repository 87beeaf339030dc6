package translate

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"bfproxy/e2e/harness"
	"bfproxy/internal/bloom"
)

// hashInputs returns items and keys of every short length, and awkward ones.
func hashInputs() []string {
	inputs := []string{"", "a", "hello world", "k{", "k{}", "{t}k", "}k{", "\x00", "\xff\xff\xff\xff\xff\xff\xff\xff\xff"}
	random := rand.New(rand.NewPCG(3, 3))
	for length := range 200 {
		input := make([]byte, length)
		for i := range input {
			input[i] = byte(random.Uint32())
		}
		inputs = append(inputs, string(input))
	}
	return inputs
}

func TestHashesAreRedisBlooms(t *testing.T) {
	for item, want := range map[string]string{
		"":            "1ab11ea5a7b2c56e bbddcb5ab56dd547 106e08d9 456d9087",
		"a":           "4292cee227b9150a 7e9b527031f50c11 a2d0b27c 2e36e8b4",
		"hello world": "bae8fb35317acde1 a5c3078260d44436 48d0c363 76aefdba",
	} {
		wide, narrow := bloom.Hash64([]byte(item)), bloom.Hash32([]byte(item))
		if got := fmt.Sprintf("%016x %016x %08x %08x", wide.A, wide.B, narrow.A, narrow.B); got != want {
			t.Errorf("%q: got %s, want %s", item, got, want)
		}
	}
}

func TestGoAndLuaHashAlike(t *testing.T) {
	redis := harness.StartRedis(t).Dial(t)
	script := lua.link("hash_item", "segment_name") +
		"return {hash_item(ARGV[1], true), hash_item(ARGV[1], false), segment_name(ARGV[1], tonumber(ARGV[2]))}"
	for n, input := range hashInputs() {
		narrow := bloom.Hash32([]byte(input))
		want := harness.Array(
			harness.Bulk(string(appendHashes(nil, []bloom.Hash{bloom.Hash64([]byte(input))}))),
			harness.Bulk(string(binary.LittleEndian.AppendUint64(nil, narrow.A|narrow.B<<32))),
			harness.Bulk(string(SegmentName([]byte(input), n))))
		redis.Expect(want, "EVAL", script, "0", input, strconv.Itoa(n))
	}
}

func TestSegmentNamesAreTheirOwnInverse(t *testing.T) {
	for n, key := range append(hashInputs(), string(SegmentName([]byte("k"), 0))) {
		name := SegmentName([]byte(key), n)
		if gotKey, gotN, ok := ParseSegmentName(name); !ok || string(gotKey) != key || gotN != n {
			t.Errorf("%q reads as %q, %d, %v", name, gotKey, gotN, ok)
		}
		if name[len(name)-1] ^= 1; IsSegmentName(name) {
			t.Errorf("%q, with a wrong digit, is reserved", name)
		}
	}
}

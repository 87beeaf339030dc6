package translate

import (
	"hash/maphash"
	"math/rand/v2"
	"sync/atomic"
)

// seenKeys remembers which keys this proxy has met as filters, so that other
// keys pay for no guard. It is a hint: it forgets when full, and is rarely wrong.
type seenKeys struct {
	any     atomic.Bool
	buckets [1 << 16][4]atomic.Uint32
}

var keySeed = maphash.MakeSeed()

// KeyHash hashes a key in a database. It differs between processes.
func KeyHash(db int, key []byte) uint64 {
	return maphash.Bytes(keySeed, key) + uint64(db)*0x9e3779b97f4a7c15
}

// find returns the key's fingerprint, its bucket, and its entry if it has one.
func (s *seenKeys) find(db int, key []byte) (fingerprint uint32, bucket *[4]atomic.Uint32, entry *atomic.Uint32) {
	hash := KeyHash(db, key)
	fingerprint, bucket = uint32(hash>>32)|1, &s.buckets[uint16(hash)]
	for i := range bucket {
		if bucket[i].Load() == fingerprint {
			return fingerprint, bucket, &bucket[i]
		}
	}
	return fingerprint, bucket, nil
}

func (s *seenKeys) add(db int, key []byte) {
	fingerprint, bucket, entry := s.find(db, key)
	if entry != nil {
		return
	}
	s.any.Store(true)
	for i := range bucket {
		if bucket[i].CompareAndSwap(0, fingerprint) {
			return
		}
	}
	bucket[rand.IntN(len(bucket))].Store(fingerprint)
}

// Remember notes that a key is, or may be about to become, a filter.
func (c *Caller) Remember(key []byte) { c.seen.add(c.Link.Profile().DB, key) }

// HasSeen reports whether this proxy has met the key as a filter.
func (c *Caller) HasSeen(key []byte) bool {
	if !c.seen.any.Load() {
		return false
	}
	_, _, entry := c.seen.find(c.Link.Profile().DB, key)
	return entry != nil
}

func (c *Caller) forget(key []byte) {
	if _, _, entry := c.seen.find(c.Link.Profile().DB, key); entry != nil {
		entry.Store(0)
	}
}

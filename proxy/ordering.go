package proxy

import (
	"bfproxy/translate"
)

// ordering keeps a second try from falling behind later commands on its keys.
//
// Two kinds of request can be sent back while later ones run: a script that
// Redis has forgotten and, in a slot that is moving, a request on several keys.
// The first is prevented by sending the script's text, the second by ending
// the round. Requests on the same set of keys are sent back alike, so they may
// stay together.
type ordering struct {
	risks map[uint64]risk // by key hash: the last such request on that key
}

type risk struct {
	op        int
	signature uint64 // of its set of keys; 0 if that cannot get TRYAGAIN
	filter    bool
	write     bool
}

// footprint is what a command's requests touch.
type footprint struct {
	keys     [][]byte
	segments bool // they declare the keys' first segments too
	script   bool // they run a script by its digest
	items    bool // it checks or adds items
	write    bool
}

func (o *ordering) reset() {
	if len(o.risks) > 0 {
		clear(o.risks)
	}
}

func (f *footprint) signature() (sum uint64) {
	if len(f.keys) < 2 && !f.segments {
		return 0
	}
	for _, key := range f.keys {
		sum += translate.KeyHash(0, key)
	}
	if f.segments {
		sum++
	}
	return sum
}

// followsFilter reports whether a BF command on key is in the round.
func (o *ordering) followsFilter(key []byte) bool {
	return len(o.risks) > 0 && o.risks[translate.KeyHash(0, key)].filter
}

// admit marks the ops that a command depends on. It returns false if the
// command must wait for another round.
func (o *ordering) admit(ops []op, f *footprint, cluster bool) bool {
	if len(o.risks) == 0 {
		return true
	}
	var signature uint64
	if cluster {
		signature = f.signature()
	}
	for _, key := range f.keys {
		earlier, found := o.risks[translate.KeyHash(0, key)]
		if !found || (!earlier.write && !f.write) {
			continue
		}
		// A read that overtakes a BF command finds the hash, which is all it asks about.
		if earlier.signature != 0 && earlier.signature != signature && (f.write || !earlier.filter) {
			return false
		}
		markFollowed(ops, earlier.op)
	}
	return true
}

// markFollowed marks an op, and the checks of its filter before it.
func markFollowed(ops []op, i int) {
	for ; i >= 0 && !ops[i].followed; i = ops[i].previous - 1 {
		ops[i].followed = true
	}
}

// nowWrites notes that the last group on key, which only checked, has got an add.
func (o *ordering) nowWrites(ops []op, key []byte) {
	hash := translate.KeyHash(0, key)
	r := o.risks[hash]
	r.write = true
	o.risks[hash] = r
	markFollowed(ops, ops[r.op].previous-1)
}

// record notes the op that has just been added, if it is at risk.
func (o *ordering) record(ops []op, f *footprint, cluster bool) {
	if !f.script && !cluster {
		return
	}
	r := risk{op: len(ops) - 1, filter: f.segments && len(f.keys) == 1, write: f.write}
	if cluster {
		r.signature = f.signature()
	}
	if !f.script && r.signature == 0 {
		return
	}
	if o.risks == nil {
		o.risks = map[uint64]risk{}
	}
	for _, key := range f.keys {
		hash := translate.KeyHash(0, key)
		if earlier, found := o.risks[hash]; found {
			if len(f.keys) == 1 {
				ops[r.op].previous = earlier.op + 1
			} else if earlier.op != r.op {
				markFollowed(ops, earlier.op) // it could not be found again later
			}
			r.write = r.write || earlier.write
		}
		o.risks[hash] = r
	}
}

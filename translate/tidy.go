package translate

import (
	"maps"
	"slices"

	"bfproxy/internal/resp"
	"bfproxy/passthrough"
)

// unitKeys bounds the keys of one probe or reconcile.
const unitKeys = 200

// Untidy is the keys that a batch deletes, overwrites or expires. Their
// commands go to Redis unchanged, and a cheap probe for a first segment ends
// the batch. Only where it finds one does a script make the segments follow.
type Untidy struct {
	keys    [][]byte
	units   []unit
	wire    []byte          // backs the probes
	renamed map[uint64]bool // by key hash
}

// unit is keys that are reconciled together: on a cluster, those of one command.
type unit struct {
	from, to    int  // in keys
	seen        bool // one is a known filter, so the probe is skipped
	first, last int  // its requests in the batch
}

// Reset empties the list and keeps its memory.
func (u *Untidy) Reset() {
	clear(u.keys)
	u.renamed = nil
	u.keys, u.units, u.wire = u.keys[:0], u.units[:0], u.wire[:0]
}

// Merge appends another list.
func (u *Untidy) Merge(other *Untidy) {
	for _, added := range other.units {
		u.units = append(u.units, unit{from: len(u.keys) + added.from, to: len(u.keys) + added.to, seen: added.seen})
	}
	u.keys = append(u.keys, other.keys...)
	if u.renamed == nil {
		u.renamed = other.renamed
	}
	maps.Copy(u.renamed, other.renamed)
}

func (u *Untidy) add(c *Caller, keys [][]byte) {
	for chunk := range slices.Chunk(keys, unitKeys) {
		added := unit{from: len(u.keys), to: len(u.keys) + len(chunk), seen: slices.ContainsFunc(chunk, c.HasSeen)}
		u.keys = append(u.keys, chunk...)
		if last := len(u.units) - 1; last >= 0 && !c.Topology.Cluster && u.units[last].seen == added.seen && added.to-u.units[last].from <= unitKeys {
			u.units[last].to = added.to
		} else {
			u.units = append(u.units, added)
		}
	}
}

// addRenamed adds keys among which a filter may have changed its name.
func (u *Untidy) addRenamed(c *Caller, keys [][]byte) {
	if u.add(c, keys); u.renamed == nil {
		u.renamed = map[uint64]bool{}
	}
	for _, key := range keys {
		u.renamed[KeyHash(0, key)] = true
	}
}

// MayBeRenamed reports whether one of the keys may hold segments that belong to
// another name by now. No command of ours may meet it before it is reconciled.
func (u *Untidy) MayBeRenamed(keys [][]byte) bool {
	return u.renamed != nil && slices.ContainsFunc(keys, func(key []byte) bool { return u.renamed[KeyHash(0, key)] })
}

// noteOverwrites tidies after commands such as SET, for known filters only.
// The sweep reclaims the segments of others.
func (c *Caller) noteOverwrites(keys [][]byte) {
	for i, key := range keys {
		if c.HasSeen(key) {
			c.Untidy.add(c, keys[i:i+1])
		}
	}
}

// AppendProbes ends a batch with the probes for the untidy keys.
func (c *Caller) AppendProbes(batch []passthrough.Request) []passthrough.Request {
	u := c.Untidy
	for i := range u.units {
		unit := &u.units[i]
		unit.first = len(batch)
		if keys := u.keys[unit.from:unit.to]; unit.seen {
			batch = append(batch, c.reconcileRequest(keys))
		} else {
			batch = u.appendProbes(batch, keys, c.Topology.Cluster)
		}
		unit.last = len(batch)
	}
	return batch
}

// appendProbes asks about one key at a time on a cluster, because a command on
// several absent keys waits for as long as their slot moves.
func (u *Untidy) appendProbes(batch []passthrough.Request, keys [][]byte, cluster bool) []passthrough.Request {
	size := len(keys)
	if cluster {
		size = 1
	}
	var name [128]byte
	for ; len(keys) > 0; keys = keys[size:] {
		start := len(u.wire)
		u.wire = resp.AppendArgs(resp.AppendHead(u.wire, '*', 1+size), "EXISTS")
		for _, key := range keys[:size] {
			u.wire = resp.AppendArgs(u.wire, appendSegmentName(name[:0], key, 0))
		}
		batch = append(batch, passthrough.Request{Wire: u.wire[start:], Key: keys[0]})
	}
	return batch
}

// Tidy reconciles the keys whose probes found a segment, or could not look.
func (c *Caller) Tidy(batch []passthrough.Request) {
	var found, refused [][][]byte
	for _, unit := range c.Untidy.units {
		keys, answered := c.Untidy.keys[unit.from:unit.to], batch[unit.first:unit.last]
		if unit.seen {
			if !c.reconciled(keys, &answered[0]) {
				refused = append(refused, keys)
			}
			continue
		}
		for i := range answered {
			if reply := answered[i].Reply; reply.IsError() {
				refused = append(refused, keys)
				break
			} else if reply.Int() > 0 {
				found = append(found, keys)
				break
			}
		}
	}
	c.reconcile(found)
	c.reconcileAsProxy(refused)
}

// TidyDatabase reconciles all untidy keys in another database, for a
// transaction that has changed databases on its way.
func (c *Caller) TidyDatabase(db int) {
	profile := c.Link.Profile()
	profile.DB = db
	other := c.NewCaller(c.backend.NewLink(profile))
	defer other.Link.Close()
	other.reconcile(slices.Collect(slices.Chunk(c.Untidy.keys, unitKeys)))
}

func (t *Translator) reconcileRequest(keys [][]byte) passthrough.Request {
	request := t.call(reconcileScript, writing, t.defaults(), withSegments(keys...))
	request.Write = false // WAIT is about the client's own commands
	request.Idempotent = true
	return request
}

// reconciled reads a reconcile's reply, and returns false if it failed.
func (c *Caller) reconciled(keys [][]byte, r *passthrough.Request) bool {
	o := c.open(r)
	for o.unsettled {
		o = c.open(&c.Link.Call(c.reconcileRequest(keys))[0])
	}
	switch {
	case o.failed:
	case o.result.Int() == 0:
		for _, key := range keys {
			c.forget(key)
		}
	case len(keys) == 1:
		c.Remember(keys[0])
	}
	return !o.failed
}

func (c *Caller) reconcile(units [][][]byte) { c.reconcileAsProxy(c.tryReconcile(units)) }

func (c *Caller) tryReconcile(units [][][]byte) (refused [][][]byte) {
	if len(units) == 0 {
		return nil
	}
	requests := make([]passthrough.Request, len(units))
	for i, keys := range units {
		requests[i] = c.reconcileRequest(keys)
	}
	for i := range c.Link.Call(requests...) {
		if !c.reconciled(units[i], &requests[i]) {
			refused = append(refused, units[i])
		}
	}
	return refused
}

// reconcileAsProxy finishes for a user who may change a key but not its
// segments, or whose connection broke. It grants nothing: the segments only follow the hash.
func (c *Caller) reconcileAsProxy(units [][][]byte) {
	if len(units) > 0 {
		proxy := c.asProxy()
		defer proxy.Link.Close()
		proxy.tryReconcile(units)
	}
}

// asProxy returns a caller with the proxy's own login, in c's database. Close its link.
func (c *Caller) asProxy() *Caller {
	return c.NewCaller(c.backend.NewLink(passthrough.Profile{OwnLogin: true, DB: c.Link.Profile().DB}))
}

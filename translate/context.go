package translate

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"strconv"

	"bfproxy/internal/resp"
	"bfproxy/passthrough"
)

// parameters say how a filter is made if a command has to make one.
type parameters struct {
	rate                float64
	capacity, expansion int64
	flags               contextFlags
}

type contextFlags uint8

const (
	nonScaling contextFlags = 1 << iota
	noCreate
	mayDefer // nothing depends on this call, so it may leave work to the proxy
	labelled // BF.INFO names even a single field
	noSpace  // the backend has just run out of room (this one stays in Go)
)

func (t *Translator) defaults() parameters {
	return parameters{rate: t.ErrorRate, capacity: t.InitialSize, expansion: t.ExpansionFactor}
}

// appendContext appends the argument that lua/call.lua reads. Its 96 random
// bits make version tokens that, unlike a counter's, survive a lagging
// replica's promotion without repeating.
func (t *Translator) appendContext(dst []byte, p parameters) []byte {
	limit := t.MaxFilterSize
	if p.flags&noSpace != 0 {
		limit = 0
	}
	var buffer [45]byte
	context := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(buffer[:0], rand.Uint64()), rand.Uint32())
	for _, number := range [...]float64{p.rate, float64(p.capacity), float64(p.expansion), float64(limit)} {
		context = binary.LittleEndian.AppendUint64(context, math.Float64bits(number))
	}
	return resp.AppendArgs(dst, append(context, byte(p.flags)))
}

// appendFilterKeys appends a script's key count, the key and its first segment.
func appendFilterKeys(dst, key []byte) []byte {
	var buffer [128]byte
	return resp.AppendArgs(resp.AppendArgs(dst, "2"), key, appendSegmentName(buffer[:0], key, 0))
}

// access says whether a script may write.
type access bool

const (
	reading access = false
	writing access = true
)

// call returns a request for one of our scripts.
func (t *Translator) call(script *passthrough.Script, a access, p parameters, keys [][]byte, args ...[]byte) passthrough.Request {
	wire := resp.AppendArgs(resp.AppendArgs(nil, strconv.Itoa(len(keys))), keys...)
	return passthrough.Request{
		Wire: resp.AppendArgs(t.appendContext(wire, p), args...), Key: keys[0], Write: a == writing,
		Script: script, ScriptArgs: 2 + len(keys) + len(args), ReadOnly: a == reading,
	}
}

// withSegments returns the keys, then the first segment of each.
func withSegments(keys ...[]byte) [][]byte {
	all := append(make([][]byte, 0, 2*len(keys)), keys...)
	for _, key := range keys {
		all = append(all, SegmentName(key, 0))
	}
	return all
}

func number[T int | int64 | uint64](n T) []byte { return strconv.AppendInt(nil, int64(n), 10) }

// outcome is the reply of one of our scripts.
type outcome struct {
	result    resp.Value
	failed    bool   // the script did not run, or raised an error; result says which
	unsettled bool   // the filter needs a reconcile that the script could not do
	wanted    int64  // bytes that the filter should have allocated
	version   []byte // the filter's version when it asked for them
}

// open reads a script's reply, and counts the events in it.
func (t *Translator) open(r *passthrough.Request) outcome {
	const plain = "*1\r\n"
	if r.Reply.HasPrefix(plain) {
		return outcome{result: r.Reply[len(plain):]}
	}
	parts := r.Reply.Elements()
	if len(parts) != 6 {
		return outcome{result: asCommandError(r.Reply), failed: true}
	}
	if dropped := parts[2].Int(); dropped > 0 {
		t.metrics.FiltersEvicted.Add(float64(dropped))
		t.log.Warn("dropped a filter because the backend lost one of its keys", "key", string(r.Key))
	}
	t.metrics.FiltersGrown.Add(float64(parts[3].Int()))
	return outcome{result: parts[0], unsettled: parts[1].Int() > 0, wanted: parts[4].Int(), version: parts[5].Bytes()}
}

// settle reads a script's reply and does what it asks for. It also reports
// whether the space that it wanted, if any, could be had.
func (c *Caller) settle(r *passthrough.Request) (o outcome, allocated bool) {
	o = c.open(r)
	if o.unsettled {
		c.reconcile([][][]byte{{r.Key}})
	}
	for more := o.wanted > 0; more; {
		step := c.Link.Call(c.call(allocateScript, writing, c.defaults(), withSegments(r.Key), number(o.wanted), o.version))
		progress := c.open(&step[0])
		if progress.result.Int() < 0 {
			return o, false
		}
		// After any other failure the filter stands, and its next add allocates.
		more = !progress.failed && progress.result.Int() == 0
	}
	return o, true
}

// scriptResult finishes a step of one script whose result is the client's reply.
func scriptResult(c *Caller, answered []passthrough.Request) resp.Value {
	o, allocated := c.settle(&answered[0])
	if !allocated {
		return resp.Error(noRoom)
	}
	return o.result
}

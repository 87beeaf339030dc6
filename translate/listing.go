package translate

import (
	"slices"
	"strings"

	"bfproxy/internal/resp"
	"bfproxy/passthrough"
)

func withoutSegments(names []resp.Value) []resp.Value {
	return slices.DeleteFunc(names, func(name resp.Value) bool { return IsSegmentName(name.Bytes()) })
}

// ListKeys relays a command that lists keys, and hides the segments.
var ListKeys = &Step{Finish: func(_ *Caller, answered []passthrough.Request) resp.Value {
	reply := answered[0].Reply
	if !reply.IsList() {
		return reply
	}
	return resp.List(reply.Kind(), withoutSegments(reply.Elements())...)
}}

// scan hides segments. Filters and hashes are one type to Redis, so SCAN with
// either type asks about each key that it finds.
func scan(cmd *Command) *Step {
	args, wanted := slices.Clone(cmd.Args), ""
	for i := 2; i+1 < len(args); i += 2 {
		if resp.Is(args[i], "type") {
			if wanted = strings.ToLower(string(args[i+1])); wanted == strings.ToLower(TypeName) {
				args[i+1] = []byte("hash")
			}
		}
	}
	wantsFilters := wanted == strings.ToLower(TypeName)
	step := &Step{Requests: []passthrough.Request{passthrough.Command(nil, args...)}}
	if wantsFilters || wanted == "hash" {
		step.Fence = BeforeWrites
	}
	step.Finish = func(c *Caller, answered []passthrough.Request) resp.Value {
		page := answered[0].Reply.Elements()
		if len(page) != 2 {
			return answered[0].Reply
		}
		names := withoutSegments(page[1].Elements())
		if wantsFilters || wanted == "hash" {
			names = c.selectFilters(names, wantsFilters)
		}
		return resp.Array(page[0], resp.Array(names...))
	}
	return step
}

// selectFilters keeps the names that are filters, or those that are not.
func (c *Caller) selectFilters(names []resp.Value, filters bool) (kept []resp.Value) {
	probes := make([]passthrough.Request, len(names))
	for i, name := range names {
		probes[i] = filterProbe(name.Bytes())
	}
	for i, probe := range c.Link.Call(probes...) {
		if isFilter := probe.Reply.Int() == 1; isFilter == filters {
			kept = append(kept, names[i])
		}
	}
	return kept
}

// randomKey draws again when it gets a segment. If it keeps getting them, a
// few large filters are nearly all there is, and one of those will do.
var randomKey = &Step{Fence: BeforeWrites, Finish: func(c *Caller, answered []passthrough.Request) resp.Value {
	const draws = 16
	r := answered[0]
	for draw := range 4 * draws {
		owner, _, isSegment := ParseSegmentName(r.Reply.Bytes())
		if !isSegment || r.Reply.IsError() {
			return r.Reply
		}
		if draw >= draws && c.isFilter(owner) {
			return resp.Bulk(owner)
		}
		r = c.Link.Call(passthrough.Request{Wire: r.Wire, Node: r.Node})[0]
	}
	return c.protocol().Null()
}}

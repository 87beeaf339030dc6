package proxy

import (
	"slices"
	"strconv"

	"bfproxy/internal/resp"
	"bfproxy/passthrough"
	"bfproxy/translate"
)

// waitForReplicas runs WAIT or WAITAOF on each node that the client has written
// to, and gives the least of their answers.
//
// Redis waits for a connection's own writes, and the client's went over shared
// ones. A write to a key that expires at once moves the private connection past
// them. From then on the client keeps to that connection.
func (s *session) waitForReplicas(cmd *translate.Command) resp.Value {
	var batch passthrough.Batch
	var waits []int
	writes := s.link.Writes()
	for _, written := range writes {
		key := s.keyOn(written.Node, written.Key)
		if written.Shared {
			batch.Add(passthrough.Command(key, []byte("SET"), translate.TemporaryName(key), nil, []byte("PX"), []byte("1")))
		}
		waits = append(waits, batch.Add(passthrough.Request{Wire: cmd.Wire, Key: key}))
	}
	if len(waits) == 0 {
		waits = append(waits, batch.Add(passthrough.Request{Wire: cmd.Wire}))
	}
	s.send(&batch, true)
	for _, r := range batch.Requests {
		if r.Reply.IsError() {
			return r.Reply
		}
	}
	for i := range writes {
		writes[i].Shared = false
	}
	s.keepsPrivate = true
	s.updatePinning()

	least := batch.Requests[waits[0]].Reply
	for _, i := range waits[1:] {
		least = lesser(least, batch.Requests[i].Reply)
	}
	return least
}

// keyOn returns a key that node serves: the given one if it does, or if node serves none any more.
func (s *session) keyOn(node string, key []byte) []byte {
	t := s.caller.Topology
	candidate := key
	for n := 0; t.Owner(s.slotOf(candidate)) != node; n++ {
		if n > 1<<18 || !slices.Contains(t.Primaries, node) {
			return key
		}
		candidate = strconv.AppendInt(slices.Clip(key), int64(n), 10)
	}
	return candidate
}

// lesser takes the minimum of two numbers, or of each pair of their elements.
func lesser(a, b resp.Value) resp.Value {
	if !a.IsList() {
		return resp.Integer(min(a.Int(), b.Int()))
	}
	elements, others := a.Elements(), b.Elements()
	for i := range min(len(elements), len(others)) {
		elements[i] = lesser(elements[i], others[i])
	}
	return resp.Array(elements...)
}

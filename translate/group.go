package translate

import (
	"bytes"
	"slices"

	"bfproxy/internal/bloom"
	"bfproxy/internal/resp"
)

// What is asked about an item.
const (
	Check byte = 'c'
	Add   byte = 'a'
)

// Answers. An add that finds its item Absent has added it.
const (
	Absent     byte = '0'
	Present    byte = '1'
	full       byte = 'f'
	cannotGrow byte = 'g'
)

// Group is checks and adds on one filter, in order, which share backend calls.
// Reset keeps its memory.
type Group struct {
	Key     []byte
	Kinds   []byte       // Check or Add for each item
	Hashes  []bloom.Hash // 64-bit, for each item
	Answers []byte       // for each item, once known
	Adds    int          // how many of the items are to be added

	items    [][]byte
	commands []itemCommand
	create   parameters // valid if there are adds
	pieces   []piece
	wire     []byte // backs the pieces' requests
}

type itemCommand struct {
	end    int // its items stop here
	single bool
}

// Reset empties the group for another key.
func (g *Group) Reset(key []byte) {
	clear(g.items)
	*g = Group{
		Key: key, Kinds: g.Kinds[:0], Hashes: g.Hashes[:0], Answers: g.Answers[:0],
		items: g.items[:0], commands: g.commands[:0], pieces: g.pieces[:0], wire: g.wire[:0],
	}
}

// Commands is the number of commands in the group.
func (g *Group) Commands() int { return len(g.commands) }

// Items is a parsed BF.ADD, MADD, INSERT, EXISTS or MEXISTS.
type Items struct {
	key    []byte
	items  [][]byte
	kind   byte
	single bool
	create parameters
}

// Len is the number of items.
func (i *Items) Len() int { return len(i.items) }

// ParseItems reads a command with items into parsed, or returns an error reply.
func (t *Translator) ParseItems(cmd *Command, parsed *Items) (refusal resp.Value) {
	parsed.key, parsed.items, parsed.kind, parsed.single = cmd.Args[1], cmd.Args[2:], Check, cmd.Spec.Arity > 0
	if !cmd.Spec.ReadOnly {
		parsed.kind, parsed.create = Add, t.defaults()
		if cmd.Spec.Name == "bf.insert" {
			parsed.items, refusal = parseInsert(cmd.Args, &parsed.create)
		}
	}
	return refusal
}

// Append adds a command to the group, unless it is about another filter or
// would create it differently.
func (g *Group) Append(parsed *Items) bool {
	if !bytes.Equal(g.Key, parsed.key) {
		return false
	}
	if parsed.kind == Add {
		if g.Adds > 0 && g.create != parsed.create {
			return false
		}
		g.create, g.Adds = parsed.create, g.Adds+len(parsed.items)
	}
	first, n := len(g.items), len(parsed.items)
	g.items = append(g.items, parsed.items...)
	g.Kinds, g.Answers, g.Hashes = extended(g.Kinds, n), extended(g.Answers, n), extended(g.Hashes, n)
	kinds, answers, hashes := g.Kinds[first:], g.Answers[first:], g.Hashes[first:]
	for i, item := range parsed.items {
		kinds[i], answers[i], hashes[i] = parsed.kind, Absent, bloom.Hash64(item)
	}
	g.commands = append(g.commands, itemCommand{len(g.items), parsed.single})
	return true
}

func extended[T byte | bloom.Hash](s []T, n int) []T { return slices.Grow(s, n)[:len(s)+n] }

// AppendReplies appends the replies to n commands from the first on, once the answers are known.
func (c *Caller) AppendReplies(dst []byte, g *Group, first, n int) []byte {
	bools, start, pieces := c.protocol().Bools(), 0, g.pieces
	if first > 0 {
		start = g.commands[first-1].end
	}
	for _, cmd := range g.commands[first : first+n] {
		kind, answers := g.Kinds[start], g.Answers[start:cmd.end]
		for len(pieces) > 0 && pieces[0].to <= start {
			pieces = pieces[1:]
		}
		start = cmd.end
		if failure := failureOf(pieces, cmd.end, kind); failure != nil {
			dst = append(dst, failure...)
			continue
		}
		no, refusal := Absent, ""
		if kind == Add {
			no = Present
			answers, refusal = untilRefusal(answers)
		}
		if !cmd.single {
			dst = resp.AppendHead(dst, '*', len(answers)+min(len(refusal), 1))
		}
		for _, answer := range answers {
			b := &bools[(answer^no)&1] // no branch: answers are as good as random
			dst = append(dst, b[0], b[1], b[2], b[3])
		}
		if refusal != "" {
			c.metrics.FiltersFull.Inc()
			dst = append(dst, resp.Error(refusal)...)
		}
	}
	return dst
}

// untilRefusal cuts an add's answers at the first error, which ends its reply.
func untilRefusal(answers []byte) (_ []byte, refusal string) {
	for i, answer := range answers {
		switch answer {
		case full:
			return answers[:i], isFull
		case cannotGrow:
			return answers[:i], noNewLayer
		}
	}
	return answers, ""
}

package resp

import (
	"bytes"
	"strconv"
)

// Value is the raw bytes of a framed reply, or of several back to back. Its
// methods read the first, and give zero values for a reply of another type.
type Value []byte

// Kind is the reply's type byte.
func (v Value) Kind() byte {
	if len(v) == 0 {
		return 0
	}
	return v[0]
}

// IsError reports whether the reply is an error.
func (v Value) IsError() bool { return v.Kind() == '-' || v.Kind() == '!' }

// IsNull reports whether the reply is any of the three nulls.
func (v Value) IsNull() bool { return v.Kind() == '_' || v.HasPrefix("$-") || v.HasPrefix("*-") }

// IsList reports whether the reply has Elements.
func (v Value) IsList() bool {
	kind := v.Kind()
	return (kind == '*' || kind == '%' || kind == '~' || kind == '>') && !v.IsNull()
}

// HasPrefix reports whether the raw bytes start with prefix, such as "-MOVED ".
func (v Value) HasPrefix(prefix string) bool {
	return len(v) >= len(prefix) && string(v[:len(prefix)]) == prefix
}

// Bytes is the content of a scalar.
func (v Value) Bytes() []byte {
	next, _ := element(v, 0)
	switch kind := v.Kind(); {
	case next <= incomplete || v.IsNull() || v.IsList():
		return nil
	case kind == '$' || kind == '=' || kind == '!':
		return v[bytes.IndexByte(v, '\n')+1 : next-2]
	}
	return v[1 : next-2]
}

// Text is Bytes as a string.
func (v Value) Text() string { return string(v.Bytes()) }

// Int is the content of a scalar that is a whole number.
func (v Value) Int() int64 {
	n, _ := ParseInt(v.Bytes())
	return n
}

// Cut returns the first reply and those after it.
func (v Value) Cut() (first, rest Value) {
	at := 0
	for missing := 1; missing > 0; missing-- {
		next, children := element(v, at)
		if next <= incomplete {
			return v, nil
		}
		at, missing = next, missing+children
	}
	return v[:at:at], v[at:]
}

// All splits replies that stand back to back.
func (v Value) All() (replies []Value) {
	for len(v) > 0 {
		var first Value
		first, v = v.Cut()
		replies = append(replies, first)
	}
	return replies
}

// Elements lists an aggregate's elements; a map's keys and values alternate.
func (v Value) Elements() []Value {
	if !v.IsList() {
		return nil
	}
	next, children := element(v, 0)
	elements := make([]Value, children)
	for i, rest := 0, v[next:]; i < children; i++ {
		elements[i], rest = rest.Cut()
	}
	return elements
}

// ParseInt reads a number as strictly as Redis does: no plus sign, space or leading zero.
func ParseInt(text []byte) (int64, bool) {
	if len(text) == 0 || len(text) > 20 || text[0] == '+' ||
		(len(text) > 1 && (text[0] == '0' || (text[0] == '-' && text[1] == '0'))) {
		return 0, false
	}
	n, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		return 0, false
	}
	return n, true
}

// Is reports whether arg is the lower-case word, in any case. Unlike
// bytes.EqualFold it folds ASCII only, as Redis does.
func Is(arg []byte, word string) bool {
	if len(arg) != len(word) {
		return false
	}
	for i, c := range arg {
		if Lower(c) != word[i] {
			return false
		}
	}
	return true
}

// Lower folds one ASCII letter.
func Lower(c byte) byte {
	if c-'A' <= 'Z'-'A' {
		return c + 'a' - 'A'
	}
	return c
}

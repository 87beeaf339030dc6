package translate

import (
	"bytes"
	"strings"
)

// token is a word, string or sign in Lua. Comments and spaces give none.
type token struct {
	text              string // a string's content, with its escapes as written
	isString          bool
	offset, end, line int
}

func (t token) is(text string) bool { return !t.isString && t.text == text }

func isWordByte(c byte) bool { return c == '_' || c-'0' <= 9 || (c|0x20)-'a' < 26 }

// tokenize splits Lua well enough to find calls. Redis reports what is malformed.
func tokenize(source []byte) (tokens []token) {
	for at, line := 0, 1; at < len(source); {
		rest, length := source[at:], 1
		t := token{offset: at, line: line}
		switch c := rest[0]; {
		case bytes.HasPrefix(rest, []byte("--")):
			if _, length = longString(rest[2:]); length > 0 {
				length += 2
			} else if length = bytes.IndexAny(rest, "\r\n"); length < 0 {
				length = len(rest)
			}
		case c == '"' || c == '\'':
			for ; length < len(rest) && rest[length] != c; length++ {
				if rest[length] == '\\' {
					length++
				}
			}
			t.text, t.isString = string(rest[1:min(length, len(rest))]), true
			length = min(length+1, len(rest))
		case isWordByte(c):
			for length < len(rest) && (isWordByte(rest[length]) || (rest[length] == '.' && c-'0' <= 9)) {
				length++
			}
			t.text = string(rest[:length])
		case bytes.HasPrefix(rest, []byte("..")):
			length = len(rest) - len(bytes.TrimLeft(rest, "."))
			t.text = string(rest[:length])
		case c > ' ':
			t.text = string(rest[:1])
			if content, n := longString(rest); n > 0 {
				t.text, t.isString, length = content, true, n
			}
		}
		if t.end = at + length; t.text != "" || t.isString {
			tokens = append(tokens, t)
		}
		at, line = at+length, line+bytes.Count(rest[:length], []byte("\n"))
	}
	return tokens
}

// longString reads [[...]] or [=[...]=]. The length is 0 if none starts source.
func longString(source []byte) (content string, length int) {
	if len(source) == 0 || source[0] != '[' {
		return "", 0
	}
	level := len(source) - 1 - len(bytes.TrimLeft(source[1:], "="))
	body, opened := bytes.CutPrefix(source[1+level:], []byte("["))
	if !opened {
		return "", 0
	}
	inside, rest, _ := bytes.Cut(body, []byte("]"+strings.Repeat("=", level)+"]"))
	return string(inside), len(source) - len(rest)
}

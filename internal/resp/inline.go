package resp

import (
	"bytes"
	"encoding/hex"
	"strings"
)

const spaces = " \t\r\n\v\f"

// splitInline splits a typed line by Redis's rules of quoting, which redcon's
// own reader lacks (\xNN, tabs, quotes inside a word).
func splitInline(line []byte) (words [][]byte, ok bool) {
	for line = bytes.TrimLeft(line, spaces); len(line) > 0; line = bytes.TrimLeft(line, spaces) {
		end := bytes.IndexAny(line, " \t\r\"'")
		if end < 0 {
			end = len(line)
		}
		word := bytes.Clone(line[:end])
		if line = line[end:]; len(line) > 0 && (line[0] == '"' || line[0] == '\'') {
			if word, line, ok = appendQuoted(word, line); !ok {
				return nil, false
			}
		}
		words = append(words, word)
	}
	return words, true
}

// appendQuoted appends the quoted text that starts line, which must end a word.
func appendQuoted(word, line []byte) (_, rest []byte, ok bool) {
	quote := line[0]
	for i := 1; i < len(line); i++ {
		c := line[i]
		switch {
		case c == quote:
			rest = line[i+1:]
			return word, rest, len(rest) == 0 || strings.IndexByte(spaces, rest[0]) >= 0
		case c != '\\' || i+1 == len(line) || (quote == '\'' && line[i+1] != '\''):
			word = append(word, c)
		default:
			i++
			if line[i] == 'x' && i+2 < len(line) {
				if decoded, err := hex.AppendDecode(word, line[i+1:i+3]); err == nil {
					word, i = decoded, i+2
					continue
				}
			}
			c = line[i]
			if escape := strings.IndexByte("nrtba", c); escape >= 0 {
				c = "\n\r\t\b\a"[escape]
			}
			word = append(word, c)
		}
	}
	return nil, nil, false
}

package harness

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// Reply is the exact bytes of one RESP2 or RESP3 reply. Its parser shares no code
// with the proxy's, so that one mistake cannot hide in both.
type Reply string

// OK is the reply +OK.
const OK Reply = "+OK\r\n"

// Int returns an integer reply.
func Int(n int) Reply { return Reply(fmt.Sprintf(":%d\r\n", n)) }

// Bulk returns a bulk string reply.
func Bulk(s string) Reply { return Reply("$" + strconv.Itoa(len(s)) + "\r\n" + s + "\r\n") }

// Array returns an array reply.
func Array(items ...Reply) Reply {
	var b strings.Builder
	fmt.Fprintf(&b, "*%d\r\n", len(items))
	for _, item := range items {
		b.WriteString(string(item))
	}
	return Reply(b.String())
}

// IsError reports whether the reply is an error.
func (r Reply) IsError() bool { return r[0] == '-' || r[0] == '!' }

// Contains reports whether the reply's bytes hold text.
func (r Reply) Contains(text string) bool { return strings.Contains(string(r), text) }

// Text returns the content of a string, an error or a number.
func (r Reply) Text() string {
	line, rest, _ := strings.Cut(string(r[1:]), "\r\n")
	switch r[0] {
	case '$', '!':
		return strings.TrimSuffix(rest, "\r\n")
	case '=':
		return strings.TrimSuffix(rest[len("txt:"):], "\r\n")
	}
	return line
}

// Int returns the number that the reply holds, 1 and 0 for booleans, and -1 if it holds none.
func (r Reply) Int() int {
	if r[0] == '#' {
		return strings.IndexByte("ft", r[1])
	}
	n, err := strconv.Atoi(r.Text())
	if err != nil {
		return -1
	}
	return n
}

// Items returns the elements of an array, set or push, or a map's keys and values in turn.
func (r Reply) Items() (items []Reply) {
	if !strings.Contains("*~>%", string(r[:1])) {
		return nil
	}
	_, body, _ := strings.Cut(string(r), "\r\n")
	for in := bufio.NewReader(strings.NewReader(body)); ; {
		item, err := appendReply(nil, in)
		if err != nil {
			return items
		}
		items = append(items, Reply(item))
	}
}

// Strings returns the Text of each of Items.
func (r Reply) Strings() (texts []string) {
	for _, item := range r.Items() {
		texts = append(texts, item.Text())
	}
	return texts
}

// Field returns the value of a name:value line, as INFO has them, or "".
func (r Reply) Field(name string) string {
	_, rest, _ := strings.Cut("\n"+r.Text(), "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\r\n")
	return value
}

func appendReply(b []byte, in *bufio.Reader) ([]byte, error) {
	line, err := in.ReadString('\n')
	if err != nil {
		return nil, err
	}
	b = append(b, line...)
	if !strings.HasSuffix(line, "\r\n") || !strings.Contains("+-:,#_($=!*~>%|", line[:1]) {
		return nil, fmt.Errorf("not RESP: %.100q", line)
	}
	if strings.Contains("+-:,#_(", line[:1]) {
		return b, nil
	}
	n, err := strconv.Atoi(line[1 : len(line)-2])
	if err != nil || n < 0 {
		return b, err
	}
	switch line[0] {
	case '$', '=', '!':
		start := len(b)
		b = slices.Grow(b, n+2)[:start+n+2]
		_, err = io.ReadFull(in, b[start:])
		return b, err
	case '%':
		n *= 2
	case '|':
		n = 2*n + 1
	}
	for ; n > 0 && err == nil; n-- {
		b, err = appendReply(b, in)
	}
	return b, err
}

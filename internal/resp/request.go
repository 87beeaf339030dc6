// Package resp frames, reads and writes Redis's protocol without losing a byte.
package resp

import (
	"bytes"
	"fmt"
	"math"

	"github.com/tidwall/redcon"
)

// ProtocolError is input that ends its connection. The texts are Redis's.
type ProtocolError string

func (e ProtocolError) Error() string { return "Protocol error: " + string(e) }

// Limits bound one request.
type Limits struct {
	RequestSize, Arguments, InlineLength int
}

// Command is one request. Args point into Wire, which is always a RESP array.
type Command struct {
	Wire []byte
	Args [][]byte
}

// RequestParser splits a client's bytes into commands. It bounds each request, and
// resumes where incomplete input ended. redcon splits those that came in pieces.
type RequestParser struct {
	Limits  Limits
	scanned int // bytes of the current request that are known to be sound
	missing int // its arguments beyond those bytes
	args    [][]byte
}

// Next returns the first command in data and its length, which is 0 if more
// input is needed. An empty request has a length and no Args. The Args slice
// is valid until the next call.
func (p *RequestParser) Next(data []byte) (Command, int, error) {
	if len(data) == 0 {
		return Command{}, 0, nil
	}
	if data[0] != '*' {
		return p.nextInline(data)
	}
	resumed := p.scanned > 0
	n, err := p.frame(data)
	switch {
	case n == 0 || data[1] == '0' || data[1] == '-':
		return Command{}, n, err
	case resumed: // the earlier arguments may have moved since
		return p.Split(data[:n]), n, nil
	}
	return Command{Wire: data[:n], Args: p.args}, n, nil
}

// Split returns the command in wire, which must be one sound RESP array.
func (p *RequestParser) Split(wire []byte) Command {
	_, p.args, _, _, _ = redcon.ReadNextCommand(wire, p.args)
	return Command{Wire: wire, Args: p.args}
}

// Shrink forgets the last command, which would keep its buffer alive.
func (p *RequestParser) Shrink() { p.args = nil }

func (p *RequestParser) frame(data []byte) (int, error) {
	at, missing := p.scanned, p.missing
	p.args = p.args[:0]
	if at == 0 {
		count, next := lengthLine(data, 1)
		switch {
		case next == incomplete:
			return 0, nil
		case next == malformed || count > math.MaxInt32:
			return 0, ProtocolError("invalid multibulk length")
		case count > p.Limits.Arguments:
			return 0, ProtocolError(fmt.Sprintf("invalid multibulk length: the limit is %d arguments", p.Limits.Arguments))
		}
		at, missing = next, count
	}
	for ; missing > 0 && at < len(data); missing-- {
		if data[at] != '$' {
			return 0, ProtocolError("expected '$', got '" + string(data[at:at+1]) + "'")
		}
		size, next := lengthLine(data, at+1)
		if next == incomplete {
			break
		}
		if next == malformed || size < 0 {
			return 0, ProtocolError("invalid bulk length")
		}
		end := next + size + 2
		if end > p.Limits.RequestSize {
			return 0, ProtocolError(fmt.Sprintf("invalid bulk length: the limit is %d bytes for a request", p.Limits.RequestSize))
		}
		if end > len(data) {
			break
		}
		if data[end-2] != '\r' || data[end-1] != '\n' {
			return 0, ProtocolError("invalid bulk length")
		}
		p.args, at = append(p.args, data[next:end-2]), end
	}
	if missing > 0 {
		p.scanned, p.missing = at, missing
		return 0, nil
	}
	p.scanned = 0
	return at, nil
}

func (p *RequestParser) nextInline(data []byte) (Command, int, error) {
	newline := bytes.IndexByte(data[p.scanned:], '\n')
	end := len(data)
	if newline >= 0 {
		end = p.scanned + newline
	}
	if end > min(p.Limits.InlineLength, p.Limits.RequestSize) {
		return Command{}, 0, ProtocolError("too big inline request")
	}
	if newline < 0 {
		p.scanned = end
		return Command{}, 0, nil
	}
	p.scanned = 0
	words, ok := splitInline(data[:end])
	switch {
	case !ok:
		return Command{}, 0, ProtocolError("unbalanced quotes in request")
	case len(words) > p.Limits.Arguments:
		return Command{}, 0, ProtocolError(fmt.Sprintf("too big inline request: the limit is %d arguments", p.Limits.Arguments))
	case len(words) == 0:
		return Command{}, end + 1, nil
	}
	return p.Split(AppendCommand(nil, words...)), end + 1, nil
}

// What lengthLine returns in place of an offset.
const (
	incomplete = 0
	malformed  = -1
)

// lengthLine reads the canonical decimal number and CRLF at data[at:], and
// returns the number and the offset after the line.
func lengthLine(data []byte, at int) (n, next int) {
	if at+3 < len(data) { // nearly all have one or two digits
		line := data[at : at+4]
		if first := line[0] - '0'; first <= 9 && line[1] == '\r' && line[2] == '\n' {
			return int(first), at + 3
		} else if second := line[1] - '0'; first-1 < 9 && second <= 9 && line[2] == '\r' && line[3] == '\n' {
			return int(first*10 + second), at + 4
		}
	}
	const maxDigits = 18
	sign := 1
	if at < len(data) && data[at] == '-' {
		sign, at = -1, at+1
	}
	i := at
	for ; i < len(data) && i-at < maxDigits && data[i]-'0' <= 9; i++ {
		n = n*10 + int(data[i]-'0')
	}
	switch {
	case i == len(data) || (i+1 == len(data) && data[i] == '\r'):
		return 0, incomplete
	case i == at || data[i] != '\r' || data[i+1] != '\n' || (data[at] == '0' && (i > at+1 || sign < 0)):
		return 0, malformed
	}
	return sign * n, i + 2
}

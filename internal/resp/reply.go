package resp

import "bytes"

// ReplyFramer finds where a server's replies end, in RESP2 and RESP3. It
// resumes where incomplete input ended.
type ReplyFramer struct {
	MaxDepth int
	scanned  int   // bytes of the current reply that hold whole elements
	open     []int // elements missing from each aggregate that is open
}

// Next returns the length of the first reply in data, or 0 if more input is needed.
func (f *ReplyFramer) Next(data []byte) (int, error) {
	for at := f.scanned; ; {
		next, children := element(data, at)
		switch {
		case next == incomplete:
			f.scanned = at
			return 0, nil
		case next == malformed:
			return 0, ProtocolError("the backend sent something that is not RESP")
		case children > 0 && len(f.open) >= f.MaxDepth:
			return 0, ProtocolError("the backend's reply is nested too deeply")
		}
		at = next
		if children > 0 {
			f.open = append(f.open, children)
			continue
		}
		for len(f.open) > 0 && f.open[len(f.open)-1] == 1 {
			f.open = f.open[:len(f.open)-1]
		}
		if len(f.open) == 0 {
			f.scanned = 0
			return at, nil
		}
		f.open[len(f.open)-1]--
	}
}

// element reads a scalar, or the head of an aggregate, at data[at:]. It returns
// the offset after it and the number of elements that belong to it.
func element(data []byte, at int) (next, children int) {
	if at >= len(data) {
		return incomplete, 0
	}
	switch kind := data[at]; kind {
	case '+', '-', ':', '_', '#', ',', '(':
		newline := bytes.IndexByte(data[at:], '\n')
		if newline < 0 {
			return incomplete, 0
		}
		if newline < 2 {
			return malformed, 0
		}
		return at + newline + 1, 0
	case '$', '=', '!':
		size, next := lengthLine(data, at+1)
		switch {
		case size < 0 && kind != '$': // the others have no null
			return malformed, 0
		case next <= incomplete || size < 0:
			return next, 0
		case next+size+2 > len(data):
			return incomplete, 0
		}
		return next + size + 2, 0
	case '*', '~', '>', '%', '|':
		count, next := lengthLine(data, at+1)
		switch count = max(count, 0); kind {
		case '%':
			return next, 2 * count
		case '|': // attributes, then the value that they describe
			return next, 2*count + 1
		}
		return next, count
	}
	return malformed, 0
}

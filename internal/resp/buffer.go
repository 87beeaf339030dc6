package resp

import "io"

const (
	restingSize   = 4 << 10
	streamingSize = 256 << 10
)

// Buffer holds bytes read from a connection until they are consumed. It grows
// with the bytes that arrive, never with a size that they announce.
type Buffer struct {
	data       []byte
	start, end int
	saturated  bool // the last read filled all the room it had
}

// Bytes returns what has been read and not consumed.
func (b *Buffer) Bytes() []byte { return b.data[b.start:b.end] }

// Consume drops n bytes. They stay valid until Compact.
func (b *Buffer) Consume(n int) { b.start += n }

// Compact lets Fill overwrite consumed bytes.
func (b *Buffer) Compact() {
	// Moving more than was consumed would make a long backlog quadratic.
	if b.end-b.start <= b.start {
		b.start, b.end = 0, copy(b.data, b.Bytes())
	}
}

// Fill reads once from r.
func (b *Buffer) Fill(r io.Reader) error {
	switch {
	case b.saturated && len(b.data) < streamingSize:
		b.resize(min(8*len(b.data), streamingSize))
	case b.end == len(b.data):
		b.resize(max(2*(b.end-b.start), min(len(b.data), streamingSize), restingSize))
	}
	n, err := r.Read(b.data[b.end:])
	b.end += n
	b.saturated = b.end == len(b.data)
	if n > 0 {
		return nil // the error comes again
	}
	return err
}

// Oversized reports whether Shrink would free memory.
func (b *Buffer) Oversized() bool {
	return len(b.data) > max(restingSize, 4*(b.end-b.start))
}

// Shrink gives back the room that a burst needed.
func (b *Buffer) Shrink() {
	if b.Oversized() {
		b.resize(max(restingSize, 2*(b.end-b.start)))
		b.saturated = false
	}
}

func (b *Buffer) resize(size int) {
	data := make([]byte, size)
	b.start, b.end, b.data = 0, copy(data, b.Bytes()), data
}

package harness

import (
	"bufio"
	"errors"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Client is a raw RESP connection. Methods that start with Try return errors and
// suit any goroutine; the others fail the T that opened the connection.
type Client struct {
	Conn net.Conn
	// Timeout bounds each write and each reply. It starts as Patience.
	Timeout time.Duration
	t       T
	in      *bufio.Reader
}

// Dial connects to host:port, or to a Unix socket's absolute path.
func Dial(t T, addr string) *Client {
	t.Helper()
	c, err := TryDial(t, addr)
	Check(t, err)
	return c
}

// TryDial is Dial that returns its error.
func TryDial(t T, addr string) (*Client, error) {
	network := "tcp"
	if strings.HasPrefix(addr, "/") {
		network = "unix"
	}
	conn, err := net.DialTimeout(network, addr, Patience)
	if err != nil {
		return nil, err
	}
	return NewClient(t, conn), nil
}

// NewClient takes over a connection, and closes it when t ends.
func NewClient(t T, conn net.Conn) *Client {
	c := &Client{Conn: conn, Timeout: Patience, t: t, in: bufio.NewReader(conn)}
	t.Cleanup(c.Close)
	return c
}

// Close closes the connection.
func (c *Client) Close() { _ = c.Conn.Close() }

// Encode returns commands as a client sends them.
func Encode(commands ...[]string) (b []byte) {
	for _, args := range commands {
		b = append(strconv.AppendInt(append(b, '*'), int64(len(args)), 10), "\r\n"...)
		for _, arg := range args {
			b = append(strconv.AppendInt(append(b, '$'), int64(len(arg)), 10), "\r\n"...)
			b = append(append(slices.Grow(b, len(arg)+2), arg...), "\r\n"...)
		}
	}
	return b
}

// TryWrite sends raw bytes.
func (c *Client) TryWrite(raw []byte) error {
	if err := c.Conn.SetWriteDeadline(time.Now().Add(c.Timeout)); err != nil {
		return err
	}
	_, err := c.Conn.Write(raw)
	return err
}

// TryReceive reads one reply or push.
func (c *Client) TryReceive() (Reply, error) {
	if err := c.Conn.SetReadDeadline(time.Now().Add(c.Timeout)); err != nil {
		return "", err
	}
	b, err := appendReply(nil, c.in)
	return Reply(b), err
}

// TryPipeline writes all the commands before it reads a reply to each.
// With an error it returns the replies that came first.
func (c *Client) TryPipeline(commands ...[]string) (replies []Reply, err error) {
	if err := c.TryWrite(Encode(commands...)); err != nil {
		return nil, err
	}
	for range commands {
		reply, err := c.TryReceive()
		if err != nil {
			return replies, err
		}
		replies = append(replies, reply)
	}
	return replies, nil
}

// Try runs one command.
func (c *Client) Try(args ...string) (Reply, error) {
	if err := c.TryWrite(Encode(args)); err != nil {
		return "", err
	}
	return c.TryReceive()
}

// Write sends raw bytes.
func (c *Client) Write(raw string) {
	c.t.Helper()
	Check(c.t, c.TryWrite([]byte(raw)))
}

// Send sends a command and does not wait for its reply.
func (c *Client) Send(args ...string) {
	c.t.Helper()
	Check(c.t, c.TryWrite(Encode(args)))
}

// Receive reads one reply or push.
func (c *Client) Receive() Reply {
	c.t.Helper()
	reply, err := c.TryReceive()
	Check(c.t, err)
	return reply
}

// Pipeline writes all the commands before it reads a reply to each.
func (c *Client) Pipeline(commands ...[]string) []Reply {
	c.t.Helper()
	replies, err := c.TryPipeline(commands...)
	if err != nil {
		c.t.Fatalf("%s, number %d of a pipeline: %v", Show(commands[len(replies)]), len(replies)+1, err)
	}
	return replies
}

// Do runs one command. The reply may be an error.
func (c *Client) Do(args ...string) Reply {
	c.t.Helper()
	reply, err := c.Try(args...)
	if err != nil {
		c.t.Fatalf("%s: %v", Show(args), err)
	}
	return reply
}

// Must runs one command, and fails on an error reply.
func (c *Client) Must(args ...string) Reply {
	c.t.Helper()
	reply := c.Do(args...)
	if reply.IsError() {
		c.t.Fatalf("%s: %q", Show(args), reply)
	}
	return reply
}

// Expect runs one command, and fails on any reply but want.
func (c *Client) Expect(want Reply, args ...string) {
	c.t.Helper()
	if got := c.Do(args...); got != want {
		c.t.Fatalf("%s\n got %.500q\nwant %.500q", Show(args), got, want)
	}
}

// ExpectError runs one command, and fails unless the reply is an error that holds text.
func (c *Client) ExpectError(text string, args ...string) {
	c.t.Helper()
	if got := c.Do(args...); !got.IsError() || !got.Contains(text) {
		c.t.Fatalf("%s\n got %.500q\nwant an error with %q", Show(args), got, text)
	}
}

// AwaitClose waits for the other side to close, and returns the replies that came first.
func (c *Client) AwaitClose() (replies []Reply) {
	c.t.Helper()
	for {
		reply, err := c.TryReceive()
		if errors.Is(err, os.ErrDeadlineExceeded) {
			c.t.Fatalf("the connection stayed open, after the replies %.200q", replies)
		}
		if err != nil {
			return replies
		}
		replies = append(replies, reply)
	}
}

// Show returns the start of a command, quoted, for a message.
func Show(args []string) string {
	var words []string
	for _, arg := range args[:min(len(args), 12)] {
		words = append(words, strconv.Quote(arg[:min(len(arg), 120)]))
	}
	return strings.Join(words, " ")
}

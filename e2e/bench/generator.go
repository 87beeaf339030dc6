package main

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"bfproxy/e2e/harness"
)

const defaultConnections = 50

// generator drives one load. It parses no reply but the first: after that it
// only counts bytes, looks for an error's "-", and counts the digit 1.
type generator struct {
	t        harness.T
	load     load
	workers  []*worker
	backends []*harness.Client

	replySize   int
	framingOnes int    // digits 1 in a reply that are not answers
	firstByte   byte   // of a reply
	newPerWrite uint64 // new items in a request

	nextNew atomic.Uint64
	full    uint64 // the value of nextNew that calls for a reset
}

type worker struct {
	conn      net.Conn
	request   *request
	random    *rand.PCG
	in        []byte
	ones      int
	latencies []time.Duration
}

// figures describe one run.
type figures struct {
	rate     float64 // items a second
	p50, p99 float64 // seconds
	cpu      float64 // backend seconds an item
}

func newGenerator(t harness.T, s side, connections int) *generator {
	g := &generator{t: t, load: s.load}
	g.nextNew.Store(firstNew)
	for _, addr := range s.backends {
		g.backends = append(g.backends, harness.Dial(t, addr))
	}
	for i := range cmp.Or(connections, defaultConnections) {
		g.workers = append(g.workers, &worker{
			conn:    harness.Dial(t, s.addrs[i%len(s.addrs)]).Conn,
			request: newRequest(&g.load),
			random:  rand.NewPCG(1, uint64(i)),
			in:      make([]byte, 64<<10),
		})
	}
	g.newPerWrite = uint64(len(g.workers[0].request.new))
	g.makeRoom()
	g.learnReply(harness.Dial(t, s.addrs[0]))
	return g
}

func (g *generator) learnReply(c *harness.Client) {
	w := g.workers[0]
	// PING marks the end, since a rewritten request has its own number of commands.
	c.Write(string(w.request.next(w.random, g.nextNew.Add(g.newPerWrite))) + string(harness.Encode([]string{"PING"})))
	var replies strings.Builder
	for reply := c.Receive(); reply != "+PONG\r\n"; reply = c.Receive() {
		if reply.IsError() || !g.load.binary && reply.Contains("-") {
			g.t.Fatalf("the first reply is %.200q", reply)
		}
		replies.WriteString(string(reply))
	}
	text := replies.String()
	g.replySize, g.firstByte = len(text), text[0]
	g.framingOnes = strings.Count(text, "1") - strings.Count(text, ":1\r\n")
}

func (g *generator) makeRoom() {
	if g.load.reset != nil && g.nextNew.Load() >= g.full {
		g.load.reset()
		g.full = g.nextNew.Load() + g.load.room
	}
}

// run sends the load for a time, not counting resets.
func (g *generator) run(length time.Duration) figures {
	var elapsed time.Duration
	var cpu float64
	for elapsed < length {
		g.makeRoom()
		cpu -= g.backendCPU()
		start := time.Now()
		end := start.Add(length - elapsed)
		var group errgroup.Group
		for _, w := range g.workers {
			group.Go(func() error { return g.work(w, end) })
		}
		harness.Check(g.t, group.Wait())
		elapsed += time.Since(start)
		cpu += g.backendCPU()
	}
	var latencies []time.Duration
	ones := 0
	for _, w := range g.workers {
		latencies, ones = append(latencies, w.latencies...), ones+w.ones
		w.latencies, w.ones = w.latencies[:0], 0
	}
	slices.Sort(latencies)
	items := float64(len(latencies) * g.load.items)
	g.checkAnswers(float64(ones-len(latencies)*g.framingOnes), items)
	return figures{
		rate: items / elapsed.Seconds(),
		p50:  latencies[len(latencies)/2].Seconds(),
		p99:  latencies[len(latencies)*99/100].Seconds(),
		cpu:  cpu / items,
	}
}

// checkAnswers makes sure that the load was what its name says.
func (g *generator) checkAnswers(yes, items float64) {
	const enough = 5000 // fewer random items can stray outside the bounds
	if want := g.load.yes; want != (share{}) && items >= enough && (yes < want.least*items || yes > want.most*items) {
		g.t.Fatalf("%.1f%% of the answers were 1, not %g%% to %g%%", 100*yes/items, 100*want.least, 100*want.most)
	}
}

func (g *generator) work(w *worker, end time.Time) error {
	if err := w.conn.SetDeadline(end.Add(harness.Patience)); err != nil {
		return err
	}
	for {
		var first uint64
		if g.newPerWrite > 0 {
			if first = g.nextNew.Add(g.newPerWrite); first > g.full {
				return nil
			}
		}
		wire := w.request.next(w.random, first)
		sent := time.Now()
		if _, err := w.conn.Write(wire); err != nil {
			return err
		}
		if err := g.receive(w); err != nil {
			return err
		}
		now := time.Now()
		if w.latencies = append(w.latencies, now.Sub(sent)); now.After(end) {
			return nil
		}
	}
}

func (g *generator) receive(w *worker) error {
	for got := 0; got < g.replySize; {
		n, err := w.conn.Read(w.in)
		if err != nil {
			return err
		}
		data := w.in[:n]
		if !g.load.binary {
			if at := bytes.IndexByte(data, '-'); at >= 0 {
				return fmt.Errorf("error reply %.200q", data[at:])
			}
			w.ones += bytes.Count(data, []byte{'1'})
		}
		if got == 0 && data[0] != g.firstByte || got+n > g.replySize {
			return fmt.Errorf("a reply unlike the first: %.200q", data)
		}
		got += n
	}
	return nil
}

func (g *generator) backendCPU() (seconds float64) {
	for _, backend := range g.backends {
		info := backend.Must("INFO", "cpu")
		for _, field := range []string{"used_cpu_sys", "used_cpu_user"} {
			used, err := strconv.ParseFloat(info.Field(field), 64)
			harness.Check(g.t, err)
			seconds += used
		}
	}
	return seconds
}

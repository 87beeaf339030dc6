package main

import (
	"slices"
	"strconv"

	"bfproxy/e2e/harness"
)

// keyPrefix starts every key, since the -module server may hold others.
const keyPrefix = "bfproxy-bench:"

// lab holds one row's servers.
type lab struct {
	harness.T
	name        string
	connections int // 0 means defaultConnections
	redis       *harness.Redis
	keys        int
}

func newLab(t harness.T, name string) *lab {
	return &lab{T: t, name: name, redis: harness.StartRedis(t)}
}

func (l *lab) direct() server {
	return server{name: "direct", addrs: []string{l.redis.Addr}, backends: []string{l.redis.Addr}}
}

// proxyFor starts bfproxy in front of a server.
func (l *lab) proxyFor(backend server, flags ...string) server {
	p := harness.StartProxy(l, backend.addrs[0], append([]string{"--admin", harness.FreeAddr(l), "--pprof"}, flags...)...)
	return server{name: "bfproxy", addrs: []string{p.Addr}, backends: backend.backends, proxy: p}
}

func (l *lab) proxy() server { return l.proxyFor(l.direct()) }

func (l *lab) unmirrored(backend server) server {
	s := l.proxyFor(backend, "--mirror-budget", "0")
	s.name = "mirror off"
	return s
}

func (l *lab) dial(s server) *harness.Client { return harness.Dial(l, s.addrs[0]) }

// newKey names a key that no other side uses, and deletes it in the end.
func (l *lab) newKey(c *harness.Client) string {
	l.keys++
	key := keyPrefix + strconv.Itoa(l.keys)
	l.Cleanup(func() { c.Must("DEL", key) })
	return key
}

// each sends the commands for the numbers below n in pipelines, and fails on an error reply.
func (l *lab) each(s server, n int, command func(i int) []string) {
	c := l.dial(s)
	commands := make([][]string, n)
	for i := range commands {
		commands[i] = command(i)
	}
	for some := range slices.Chunk(commands, 100) {
		for i, reply := range c.Pipeline(some...) {
			if reply.IsError() {
				l.Fatalf("%s: %q", harness.Show(some[i]), reply)
			}
		}
	}
}

package main

import (
	"fmt"
	"strings"
)

var (
	single    = shape{items: 1, pipeline: 1}
	piped     = shape{items: 1, pipeline: 100}
	batch     = shape{items: 100, pipeline: 1}
	longBatch = shape{items: 1000, pipeline: 1}
)

func (s shape) String() string {
	switch {
	case s.items > 1:
		return fmt.Sprint(s.items, " items")
	case s.pipeline > 1:
		return fmt.Sprint("pipeline ", s.pipeline)
	}
	return "no pipeline"
}

func (s shape) checkName() string { return s.pick("BF.EXISTS, ", "BF.MEXISTS, ") + s.String() }
func (s shape) addName() string   { return s.pick("BF.ADD, ", "BF.MADD, ") + s.String() }

func readTargets() []row {
	againstModule := func(name string, s shape, loadFor func(string) load, target float64) row {
		return race(name, func(l *lab) []side {
			return []side{fullFilter.on(l, l.proxy(), loadFor), l.module(fullFilter, s, loadFor).aim(target)}
		})
	}
	return []row{
		againstModule(piped.checkName()+", 1M capacity, half hits", piped, piped.checks, 2),
		againstModule(longBatch.checkName(), longBatch, longBatch.checks, 2),
		againstModule(single.checkName(), single, single.checks, 0.7),
		againstModule(batch.addName()+", all present", batch, batch.repeats, 1),
	}
}

func addTargets() []row {
	var sparse, dense, unmirrored []row
	for _, s := range []shape{batch, piped} {
		sparse = append(sparse, race(s.addName()+", new, 20M capacity", func(l *lab) []side {
			f := sparseFilter
			return []side{f.on(l, l.proxy(), s.adds), l.perBitScript(f, s, "SET", s.adds).aim(3), l.setbits(f, s).aim(1.5)}
		}))
		dense = append(dense, race(s.addName()+", new, dense: 1M capacity", func(l *lab) []side {
			f := denseFilter
			return []side{f.on(l, l.proxy(), s.adds), l.module(f, s, s.adds), l.setbits(f, s)}
		}))
		unmirrored = append(unmirrored,
			race("Mirror off: "+s.checkName(), func(l *lab) []side {
				f := fullFilter
				return []side{f.on(l, l.unmirrored(l.direct()), s.checks), l.perBitScript(f, s, "GET", s.checks).aim(1.5)}
			}),
			race("Mirror off: "+s.addName()+", new, 20M capacity", func(l *lab) []side {
				f := sparseFilter
				return []side{f.on(l, l.unmirrored(l.direct()), s.adds), l.perBitScript(f, s, "SET", s.adds).aim(1.5)}
			}))
	}
	return append(append(append(sparse, dense...), unmirrored...), race("90% reads, 10% adds, pipeline 100, two proxies on one filter", twoProxies))
}

func twoProxies(l *lab) []side {
	on := func(first, second server) side {
		first.addrs = append(first.addrs, second.addrs...)
		return fullFilter.on(l, first, func(key string) load {
			load := mostlyChecks(key, newItem)
			load.span, load.yes = 2, share{0.52, 0.59} // half of the checks, and the adds
			return load
		})
	}
	return []side{on(l.proxy(), l.proxy()), on(l.unmirrored(l.direct()), l.unmirrored(l.direct())).aim(3)}
}

func relayTargets() (rows []row) {
	for _, t := range []struct {
		pipeline          int
		twemproxy, direct float64
	}{{1, 1, 0.7}, {16, 2, 0}, {100, 2, 0.9}} {
		for _, command := range []string{"GET", "SET"} {
			rows = append(rows, race(command+", "+shape{1, t.pipeline}.String(), func(l *lab) []side {
				load := l.strings(l.direct(), command, t.pipeline, smallValues)
				return []side{l.proxy().under(load), l.twemproxy().under(load).aim(t.twemproxy), l.direct().under(load).aim(t.direct)}
			}))
		}
	}
	return rows
}

type values struct{ keys, size int }

var (
	smallValues = values{keys: 10_000, size: 16}
	largeValues = values{keys: 50, size: 1 << 20}
)

// strings stores values on a server, and returns a GET or SET load on them.
func (l *lab) strings(s server, command string, pipeline int, v values) load {
	const prefix = keyPrefix + "string:"
	value := strings.Repeat("v", v.size)
	l.each(s, v.keys, func(i int) []string { return []string{"SET", numbered(prefix, i), value} })
	words := []string{command, prefix + keyMark}
	if command == "SET" {
		words = append(words, value)
	}
	load := pipelined(pipeline, 1, words)
	load.keys = uint64(v.keys)
	return load
}

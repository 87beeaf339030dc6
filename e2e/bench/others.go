package main

import (
	"time"

	"bfproxy/e2e/harness"
)

// mirrored times a load with the mirror on and off. The mirror must never be the slower.
func (l *lab) mirrored(backend server, f *filter, loadFor func(key string) load, flags ...string) []side {
	return []side{f.on(l, l.proxyFor(backend, flags...), loadFor), f.on(l, l.unmirrored(backend), loadFor).aim(1)}
}

func otherFilterLoads() []row {
	onAndOff := func(name string, connections int, f *filter, loadFor func(string) load, flags ...string) row {
		return race(name, func(l *lab) []side {
			l.connections = connections
			return l.mirrored(l.direct(), f, loadFor, flags...)
		})
	}
	return []row{
		onAndOff("One connection: "+single.checkName(), 1, fullFilter, single.checks),
		onAndOff("One connection: "+single.addName()+", new", 1, denseFilter, single.adds),
		race("100,000 small filters at random: 90% reads, 10% adds, pipeline 100", smallFilters),
		onAndOff("Default filter grown to 1M: "+batch.checkName(), 0, grownFilter, batch.checks),
		onAndOff("Default filter grown to 1M: "+batch.addName()+", new", 0, grownFilter, batch.adds),
		onAndOff("Filter over the mirror's budget: "+piped.checkName(), 0, fullFilter, piped.checks, "--mirror-budget", "1MiB"),
		race("In MULTI: 10 BF.ADD, new", func(l *lab) []side { return l.wrapped(shape{1, 10}, inTransaction) }),
		race("In a script: BF.ADD, new, pipeline 10", func(l *lab) []side { return l.wrapped(shape{1, 10}, inScripts) }),
		race("One connection: BF.SCANDUMP of 1.4 MB", scandump),
	}
}

const (
	smallFilterCount  = 100_000
	smallFilterPrefix = keyPrefix + "small:"
)

func (l *lab) addSmallFilters(s server) {
	l.each(s, smallFilterCount, func(i int) []string {
		return []string{"BF.ADD", numbered(smallFilterPrefix, i), numbered(itemPrefix, 0)}
	})
}

func smallFilters(l *lab) []side {
	off := l.unmirrored(l.direct())
	l.addSmallFilters(off)
	load := mostlyChecks(smallFilterPrefix+keyMark, oldItem)
	load.keys, load.span = smallFilterCount, 100
	return []side{l.proxy().under(load), off.under(load).aim(1)}
}

// wrapped times adds inside something against the same adds alone, on the script path.
func (l *lab) wrapped(s shape, wrap func(commands [][]string) [][]string) []side {
	inside := denseFilter.on(l, l.proxy(), s.adds)
	inside.load.commands = wrap(inside.load.commands)
	outside := denseFilter.on(l, l.unmirrored(l.direct()), s.adds)
	outside.name = "plain commands, mirror off"
	return []side{inside, outside}
}

func inTransaction(commands [][]string) [][]string {
	return append(append([][]string{{"MULTI"}}, commands...), []string{"EXEC"})
}

func inScripts(commands [][]string) (calls [][]string) {
	for _, words := range commands {
		calls = append(calls, []string{"EVAL", "return redis.call('" + words[0] + "', KEYS[1], ARGV[1])", "1", words[1], words[2]})
	}
	return calls
}

func scandump(l *lab) []side {
	l.connections = 1
	reading := func(command string, args ...string) func(string) load {
		return func(key string) load {
			load := pipelined(1, 1, append([]string{command, key}, args...))
			load.binary = true
			return load
		}
	}
	return []side{
		fullFilter.on(l, l.proxy(), reading("BF.SCANDUMP", "1")),
		l.bitmap("direct GETRANGE", fullFilter, reading("GETRANGE", "0", "-1")),
	}
}

func otherRelayLoads() []row {
	relayed := func(name string, connections int, loadFor func(*lab) load) row {
		return race(name, func(l *lab) []side {
			l.connections = connections
			load := loadFor(l)
			return []side{l.proxy().under(load), l.direct().under(load)}
		})
	}
	const key = keyPrefix + keyMark
	ordinary := func(commands ...[]string) func(*lab) load {
		return func(l *lab) load {
			load := pipelined(16/len(commands), len(commands), commands...)
			load.keys = 10_000
			l.each(l.direct(), int(load.keys), func(i int) []string { return []string{"HSET", numbered(keyPrefix, i), "field", "value"} })
			return load
		}
	}
	return []row{
		relayed("One connection: GET, no pipeline", 1, func(l *lab) load { return l.strings(l.direct(), "GET", 1, smallValues) }),
		relayed("Ordinary keys: DEL, pipeline 16", 0, ordinary([]string{"DEL", key})),
		relayed("Ordinary keys: EXPIRE, pipeline 16", 0, ordinary([]string{"EXPIRE", key, "3600"})),
		relayed("Ordinary keys: HSET and HGETALL, pipeline 16", 0, ordinary([]string{"HSET", key, "field", "value"}, []string{"HGETALL", key})),
		relayed("1 MB values: GET", 0, func(l *lab) load { return l.strings(l.direct(), "GET", 1, largeValues) }),
		relayed("1 MB values: SET", 0, func(l *lab) load { return l.strings(l.direct(), "SET", 1, largeValues) }),
	}
}

func distantLoads() []row {
	return []row{
		race("Three-node cluster: "+piped.checkName()+", 12 filters", clusterChecks),
		race("Three-node cluster: "+batch.addName()+", new", func(l *lab) []side { return l.mirrored(l.cluster(), sparseFilter, batch.adds) }),
		race("Three-node cluster: GET, pipeline 100", func(l *lab) []side {
			clustered, standalone := l.proxyFor(l.cluster()), l.proxy()
			standalone.name = "bfproxy on one node"
			return []side{
				clustered.under(l.strings(clustered, "GET", 100, smallValues)),
				standalone.under(l.strings(standalone, "GET", 100, smallValues)),
			}
		}),
		race("Backend 1 ms away: "+single.checkName(), func(l *lab) []side { return l.mirrored(l.distant(), fullFilter, single.checks) }),
		race("Backend 1 ms away: "+single.addName()+", new", func(l *lab) []side { return l.mirrored(l.distant(), denseFilter, single.adds) }),
		race("Backend 1 ms away: GET, no pipeline", func(l *lab) []side {
			backend, load := l.distant(), l.strings(l.direct(), "GET", 1, smallValues)
			return []side{l.proxyFor(backend).under(load), backend.under(load)}
		}),
	}
}

func clusterChecks(l *lab) []side {
	const filters = 12
	backend := l.cluster()
	on, off := l.proxyFor(backend), l.unmirrored(backend)
	for i := range filters {
		fullFilter.loadAs(l, l.dial(off), numbered(keyPrefix, i))
	}
	load := piped.checks(keyPrefix + keyMark)
	load.keys, load.span = filters, load.span*uint64(fullFilter.items)
	return []side{on.under(load), off.under(load).aim(1)}
}

func (l *lab) cluster() (s server) {
	for _, node := range harness.StartCluster(l).Primaries {
		s.addrs, s.backends = append(s.addrs, node.Addr), append(s.backends, node.Addr)
	}
	return s
}

func (l *lab) distant() server {
	link := harness.StartLink(l, l.redis.Addr)
	link.SetDelay(time.Millisecond)
	s := l.direct()
	s.addrs = []string{link.Addr}
	return s
}

package main

import (
	"fmt"
	"time"
)

func singleMeasurements() []row {
	return []row{
		{"Growing a default filter to 1M items, one connection, BF.MADD of 1,000", growth},
		{"Memory of an idle connection, among 5,000", idleMemory},
	}
}

func growth(l *lab) [][]string {
	grownFilter.chunks(l)
	return [][]string{{formatSeconds(grownFilter.buildTime), ""}}
}

func timed(f func()) time.Duration {
	start := time.Now()
	f()
	return time.Since(start)
}

func formatSeconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }

// idleMemory is the growth of the proxy's resident memory, for connections that have each been used.
func idleMemory(l *lab) [][]string {
	const connections, target, metric = 5000, 32, "process_resident_memory_bytes"
	s := l.proxy()
	use := func() {
		c := l.dial(s)
		c.Must("GET", keyPrefix+"string")
		c.Must("BF.ADD", keyPrefix+"filter", "item")
	}
	use()
	before := s.proxy.Metric(metric)
	for range connections {
		use()
	}
	each := (s.proxy.Metric(metric) - before) / connections / 1024
	return [][]string{{fmt.Sprintf("%.1f KiB", each), judged(fmt.Sprint(target, " KiB"), each <= target)}}
}

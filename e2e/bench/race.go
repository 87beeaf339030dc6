package main

import (
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"bfproxy/e2e/harness"
)

var raceColumns = []string{
	"Load", "Items/s", "p50", "p99", "Backend µs/item",
	"Peer", "Items/s", "p50", "p99", "Backend µs/item", "Ratio", "Target",
}

// server is somewhere to send a load.
type server struct {
	name     string
	addrs    []string // connections take turns
	backends []string // whose CPU time counts
	proxy    *harness.Proxy
}

// side is one contestant of a race.
type side struct {
	server
	load   load
	scale  float64 // turns the measured rate into the reported one
	target float64 // for the first side's rate over this one's; 0 if there is none
}

func (s server) under(l load) side { return side{server: s, load: l, scale: 1} }

func (s side) aim(target float64) side {
	s.target = target
	return s
}

// race times the first side against each of the others, in interleaved runs.
func race(name string, sides func(*lab) []side) row {
	return row{name, func(l *lab) [][]string { return l.race(sides(l)) }}
}

func (l *lab) race(sides []side) (lines [][]string) {
	generators := make([]*generator, len(sides))
	for i, s := range sides {
		generators[i] = newGenerator(l, s, l.connections)
		generators[i].run(runLength()) // lets a mirror notice the load, and fill
	}
	runs := make([][]figures, len(sides))
	for round := range *rounds {
		for turn := range sides {
			i := (round + turn) % len(sides)
			generators[i].run(runLength() / 6) // warms the caches again
			f := generators[i].run(runLength())
			f.rate *= sides[i].scale
			runs[i] = append(runs[i], f)
		}
	}
	if *profileDir != "" {
		l.profile(sides[0].proxy, generators[0])
	}
	for i := 1; i < len(sides); i++ {
		line := append(cells(runs[0]), sides[i].name)
		var ratios []float64
		for round, f := range runs[i] {
			ratios = append(ratios, runs[0][round].rate/f.rate)
		}
		ratio := median(ratios)
		verdict := ""
		if target := sides[i].target; target > 0 {
			verdict = judged(fmt.Sprintf("%g×", target), ratio >= target)
		}
		lines = append(lines, slices.Concat(line, cells(runs[i]), []string{fmt.Sprintf("%.2f×", ratio), verdict}))
	}
	return lines
}

func judged(target string, met bool) string {
	if met {
		return target
	}
	return target + " **missed**"
}

func cells(runs []figures) []string {
	var rate, p50, p99, cpu []float64
	for _, f := range runs {
		rate, p50, p99, cpu = append(rate, f.rate), append(p50, f.p50), append(p99, f.p99), append(cpu, f.cpu)
	}
	return []string{
		humanize.Comma(int64(median(rate))),
		fmt.Sprintf("%.2f ms", median(p50)*1e3),
		fmt.Sprintf("%.2f ms", median(p99)*1e3),
		fmt.Sprintf("%.2f", median(cpu)*1e6),
	}
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// profile takes the proxy's CPU profile in a further run, which counts for nothing.
func (l *lab) profile(p *harness.Proxy, g *generator) {
	length := int(math.Ceil(*seconds * float64(*rounds)))
	harness.Check(l, os.MkdirAll(*profileDir, 0o750))
	file := filepath.Join(*profileDir, regexp.MustCompile(`[^\w.]+`).ReplaceAllString(l.name, "-")+".pprof")
	var fetch errgroup.Group
	fetch.Go(func() error {
		status, profile := p.Get(fmt.Sprint("/debug/pprof/profile?seconds=", length))
		if status != http.StatusOK {
			return fmt.Errorf("profile: %s", profile)
		}
		return os.WriteFile(file, []byte(profile), 0o600)
	})
	g.run(time.Duration(length) * time.Second)
	harness.Check(l, fetch.Wait())
}

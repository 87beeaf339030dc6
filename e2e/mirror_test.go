package e2e

import (
	"fmt"
	"testing"

	"bfproxy/e2e/harness"
)

func TestHotFilterIsMirroredByDefault(t *testing.T) {
	t.Parallel()
	s := proxyOn(t, oneServer(t))
	c := s.Dial(t)
	c.Must("BF.ADD", "f", "a")
	harness.Eventually(t, "the mirror to answer", func() bool {
		c.Must(withNumbers("BF.MEXISTS f", 1, 100)...)
		return s.Metric("bfproxy_mirror_hits_total") > 0
	})
}

func TestMirrorsStayWithinTheirBudget(t *testing.T) {
	t.Parallel()
	const budget = 1 << 20
	s := proxyOn(t, oneServer(t), mirrorEager, fmt.Sprint("--mirror-budget=", budget))
	c := s.Dial(t)
	for i, capacity := range []int{200_000, 200_000, 2_000_000, 200_000, 200_000, 200_000} { // 276 KB, and one of 2.8 MB
		c.Must(withNumbers(fmt.Sprintf("BF.INSERT f%d CAPACITY %d ITEMS", i, capacity), 1, 50)...)
		if i == 0 {
			s.warmMirror(t, c, "f0")
		}
		for j := range i + 1 {
			if found := countYes(c.Must(withNumbers(fmt.Sprint("BF.MEXISTS f", j), 1, 100)...)); found != 50 {
				t.Errorf("f%d has %d of 50 items", j, found)
			}
			if held := s.Metric("bfproxy_mirror_bytes"); held > budget {
				t.Fatalf("mirrors hold %v bytes", held)
			}
		}
	}
}

package e2e

import (
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"bfproxy/e2e/harness"
)

// Clients on two proxies race to add the same items to a filter that keeps growing.
func TestConcurrentAddsOnTwoProxies(t *testing.T) {
	t.Parallel()
	const items, clients, batch = 2000, 12, 10
	nodes := oneServer(t)
	for name, tc := range map[string]struct {
		paths     [2]string
		expansion string
		layers    int
	}{
		"off":    {[2]string{mirrorOff, mirrorOff}, "2", 5},
		"eager":  {[2]string{mirrorEager, mirrorEager}, "2", 5},
		"mixed":  {[2]string{mirrorOff, mirrorEager}, "2", 5},
		"logged": {[2]string{mirrorEager, mirrorEager}, "1000", 2}, // large enough for a log of additions
	} {
		t.Run(name, func(t *testing.T) {
			var proxies [2]stack
			for i, path := range tc.paths {
				proxies[i] = proxyOn(t, nodes, path, "--bf-expansion-factor", tc.expansion)
			}
			var timesNew [items]atomic.Int32
			var group sync.WaitGroup
			for id := range clients {
				writer, reader := proxies[id%2].Dial(t), proxies[1-id%2].Dial(t)
				group.Go(func() {
					random := rand.New(rand.NewPCG(1, uint64(id)))
					for first := 0; first < items; first += batch {
						adds := [][]string{withNumbers("BF.MADD "+name, first, first+batch-1)}
						if random.IntN(2) == 0 {
							adds = nil
							for item := first; item < first+batch; item++ {
								adds = append(adds, []string{"BF.ADD", name, strconv.Itoa(item)})
							}
						}
						answers, err := writer.TryPipeline(adds...)
						if len(answers) == 1 {
							answers = answers[0].Items()
						}
						if err != nil || len(answers) != batch {
							t.Errorf("adding from %d: %q, %v", first, answers, err)
							return
						}
						for i, answer := range answers {
							timesNew[first+i].Add(int32(answer.Int()))
						}
						if found, err := reader.Try(withNumbers("BF.MEXISTS "+name, first, first+batch-1)...); countYes(found) != batch {
							t.Errorf("the other proxy lacks acknowledged items from %d: %q, %v", first, found, err)
							return
						}
					}
				})
			}
			group.Wait()

			total := 0
			for item := range timesNew {
				n := int(timesNew[item].Load())
				if n != 0 && n != 1 { // 0 is a false positive.
					t.Errorf("item %d was new %d times", item, n)
				}
				total += n
			}
			for _, p := range proxies {
				c := p.Dial(t)
				c.Expect(harness.Int(total), "BF.CARD", name)
				c.Expect(harness.Array(harness.Int(tc.layers)), "BF.INFO", name, "FILTERS")
				if found := countYes(c.Must(withNumbers("BF.MEXISTS "+name, 0, items-1)...)); found != items {
					t.Errorf("%d of %d items are left", found, items)
				}
			}
		})
	}
}

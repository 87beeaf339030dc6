package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"bfproxy/e2e/harness"
)

var chaosFilters = []string{"a", "b", "c"} // one on each node of a cluster

// chaosLoad is writers and readers on two proxies, one with the mirror and one without.
type chaosLoad struct {
	t       *testing.T
	proxies [2]stack
	// writes is held for reading by each round, so that a test can let replication catch up.
	writes  sync.RWMutex
	rounds  [4]atomic.Int64 // good rounds of each worker
	refused atomic.Int64
	failure atomic.Value // the latest refusal, as text

	mu           sync.Mutex
	acknowledged map[string][]string
	tokens       int
}

// startChaos starts the proxies, and checks at the end that nothing was lost, repeated or leaked.
func startChaos(t *testing.T, url string, faults func(*chaosLoad)) {
	l := &chaosLoad{t: t, acknowledged: map[string][]string{}}
	for i, path := range []string{mirrorEager, mirrorOff} {
		l.proxies[i] = proxyVia(t, url, nil, path, "--backend-timeout=2s", "--pprof", "--bf-initial-size=50000")
	}
	l.during(func() {})
	survivor := l.proxies[0]
	goroutines, descriptors, memory := survivor.Metric("go_goroutines"), survivor.Metric("process_open_fds"), survivor.liveBytes()

	l.during(func() { faults(l) })

	for _, p := range l.proxies {
		c := p.Dial(t)
		for filter, items := range l.acknowledged {
			if found := countYes(c.Must(append([]string{"BF.MEXISTS", filter}, items...)...)); found != len(items) {
				t.Errorf("%s has %d of %d acknowledged items", filter, found, len(items))
			}
			log := c.Must("LRANGE", "{"+filter+"}log", "0", "-1").Strings()
			if slices.Sort(log); len(slices.Compact(slices.Clone(log))) != len(log) {
				t.Errorf("a write to %s's log ran twice", filter)
			}
		}
		c.Close()
	}
	harness.Eventually(t, "goroutines, descriptors and memory to return to their level", func() bool {
		return survivor.Metric("go_goroutines") <= goroutines+8 && survivor.Metric("process_open_fds") <= descriptors+4 &&
			survivor.liveBytes() <= memory+4e6
	})
}

// during runs the workers from before f until after it.
func (l *chaosLoad) during(f func()) {
	ctx, stop := context.WithCancel(l.t.Context())
	var workers sync.WaitGroup
	defer workers.Wait()
	defer stop()
	for id := range l.rounds {
		workers.Go(func() { l.work(ctx, id) })
	}
	l.awaitProgress()
	f()
	l.awaitProgress()
}

func (l *chaosLoad) awaitProgress() {
	l.t.Helper()
	var goal [len(l.rounds)]int64
	for id := range goal {
		goal[id] = l.rounds[id].Load() + 20
	}
	for id := range goal {
		harness.Eventually(l.t, "service to resume", func() bool { return l.rounds[id].Load() >= goal[id] })
	}
}

func (l *chaosLoad) work(ctx context.Context, id int) {
	random := rand.New(rand.NewPCG(7, uint64(id)))
	for ctx.Err() == nil {
		c, err := harness.TryDial(l.t, l.proxies[id%2].Addr)
		if err == nil {
			for err == nil && ctx.Err() == nil {
				if err = l.round(c, random); err == nil {
					l.rounds[id].Add(1)
				}
			}
			c.Close()
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			l.t.Errorf("worker %d got neither a reply nor a closed connection", id)
		}
		if err != nil {
			l.refused.Add(1)
			l.failure.Store(err.Error())
			time.Sleep(10 * time.Millisecond) // A client's pause before it dials again.
		}
	}
}

// round adds a new item and looks for one that any worker has had acknowledged.
func (l *chaosLoad) round(c *harness.Client, random *rand.Rand) error {
	l.writes.RLock()
	defer l.writes.RUnlock()
	filter := chaosFilters[random.IntN(len(chaosFilters))]
	l.mu.Lock()
	l.tokens++
	token, known := fmt.Sprint("item", l.tokens), l.acknowledged[filter]
	l.mu.Unlock()

	commands := [][]string{{"BF.ADD", filter, token}, {"RPUSH", "{" + filter + "}log", token}, {"ECHO", token}}
	if random.IntN(4) == 0 {
		commands[0] = []string{"EVAL", "return redis.call('BF.ADD', KEYS[1], ARGV[1])", "1", filter, token}
	}
	if len(known) > 0 {
		commands = append(commands, []string{"BF.EXISTS", filter, known[random.IntN(len(known))]})
	}
	replies, err := tryMaybeInTransaction(c, commands, random.IntN(4) == 0)
	for i, reply := range replies {
		switch {
		case reply.IsError():
			err = errors.New(reply.Text())
		case i == 0 && (reply == harness.Int(0) || reply == harness.Int(1)):
			l.mu.Lock()
			l.acknowledged[filter] = append(l.acknowledged[filter], token)
			l.mu.Unlock()
		case i == 1 && reply.Int() > 0, i == 2 && reply == harness.Bulk(token), i == 3 && reply == harness.Int(1):
		default:
			l.t.Errorf("%q got %q", commands[i], reply)
		}
	}
	return err
}

func tryMaybeInTransaction(c *harness.Client, commands [][]string, transaction bool) ([]harness.Reply, error) {
	if !transaction {
		return c.TryPipeline(commands...)
	}
	replies, err := c.TryPipeline(slices.Concat([][]string{{"MULTI"}}, commands, [][]string{{"EXEC"}})...)
	if err != nil {
		return nil, err
	}
	results := replies[len(replies)-1].Items()
	if len(results) != len(commands) {
		return nil, fmt.Errorf("a transaction got %q", replies)
	}
	return results, nil
}

// killAfterReplication kills a primary whose replica has every write, so that Redis itself loses none.
func (l *chaosLoad) killAfterReplication(primary, replica *harness.Redis) {
	l.writes.Lock()
	defer l.writes.Unlock()
	replica.AwaitReplication(primary)
	primary.Kill()
}

func TestChaosOnOneServer(t *testing.T) {
	t.Parallel()
	redis := harness.StartRedis(t, "--appendonly", "yes", "--appendfsync", "always")
	link := harness.StartLink(t, redis.Addr)
	startChaos(t, link.URL(), func(l *chaosLoad) {
		stall := func() {
			before := l.refused.Load()
			link.Stall()
			harness.Eventually(t, "a timeout", func() bool { return l.refused.Load() > before })
			link.Resume()
		}
		faults := append(slices.Repeat([]func(){link.Cut, link.Cut, redis.Restart, l.proxies[1].Restart}, 2), stall)
		for _, i := range rand.New(rand.NewPCG(7, 7)).Perm(len(faults)) {
			faults[i]()
			l.awaitProgress()
		}
	})
}

func TestChaosOnACluster(t *testing.T) {
	t.Parallel()
	cluster := harness.StartClusterWithReplicas(t)
	startChaos(t, cluster.URL(), func(l *chaosLoad) {
		for _, filter := range slices.Repeat(chaosFilters, 3) {
			cluster.MoveSlot(cluster.Slot(filter))
			l.awaitProgress()
		}
		if n := l.refused.Load(); n > 0 {
			t.Errorf("resharding gave clients %d errors, the last %q", n, l.failure.Load())
		}
		seed := cluster.Primaries[0] // the only node that the proxies were told of
		l.killAfterReplication(seed, cluster.Replicas[0])
		cluster.Failover(seed)
	})
}

func TestChaosUnderSentinel(t *testing.T) {
	t.Parallel()
	set := harness.StartSentinels(t)
	startChaos(t, set.URL(), func(l *chaosLoad) {
		l.killAfterReplication(set.Primary, set.Replica)
		set.Failover()
	})
}

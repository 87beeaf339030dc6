package e2e

import (
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"bfproxy/e2e/harness"
	"bfproxy/internal/endpoint"
)

// redisBloomVariable gives the URL of a standalone RedisBloom for the old server's part.
const redisBloomVariable = "REDISBLOOM_URL"

// oldServer is RedisBloom, or else a bfproxy on its own Redis. Tests keep to keys that start with prefix.
type oldServer struct{ url, prefix string }

func startOldServer(t *testing.T) oldServer {
	t.Helper()
	old := oldServer{os.Getenv(redisBloomVariable), "bfproxy-test-" + rand.Text()[:8] + ":"}
	if old.url == "" {
		old.url = proxyOn(t, oneServer(t)).URL()
		return old
	}
	c := old.dial(t)
	t.Cleanup(func() {
		for _, key := range c.Must("KEYS", old.prefix+"*").Strings() {
			c.Must("DEL", key)
		}
	})
	return old
}

func (o oldServer) dial(t *testing.T) *harness.Client {
	t.Helper()
	e, err := endpoint.Parse(o.url, endpoint.Options{})
	harness.Check(t, err)
	conn, err := e.Dial(t.Context(), e.Addrs[0])
	harness.Check(t, err)
	c := harness.NewClient(t, conn)
	if login := e.Login(); login.Password != "" {
		c.Must(slices.DeleteFunc([]string{"AUTH", login.User, login.Password}, func(word string) bool { return word == "" })...)
	}
	c.Must("SELECT", strconv.Itoa(e.DB))
	return c
}

// fleet is the apps during a migration. Each adds new items all the time,
// and checks items that any app has had acknowledged.
type fleet struct {
	filters []string

	mu           sync.Mutex
	acknowledged map[string][]string
	turns        int
	failure      error
}

// app starts one app on a connection, and returns what stops it.
func (f *fleet) app(t *testing.T, c *harness.Client) (stop func()) {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for pace := time.Tick(10 * time.Millisecond); ; {
			select {
			case <-stopping:
				return
			case <-pace:
			}
			if err := f.turn(c); err != nil {
				f.mu.Lock()
				f.failure = err
				f.mu.Unlock()
				return
			}
		}
	}()
	stop = sync.OnceFunc(func() {
		close(stopping)
		<-stopped
	})
	t.Cleanup(stop)
	return stop
}

func (f *fleet) turn(c *harness.Client) error {
	f.mu.Lock()
	f.turns++
	turn := f.turns
	key, item := f.filters[turn%len(f.filters)], "item-"+strconv.Itoa(turn)
	earlier := f.acknowledged[key]
	f.mu.Unlock()

	probes := []string{item}
	if n := len(earlier); n > 0 {
		probes = append(probes, earlier[n-1], earlier[turn*7919%n])
	}
	add := [][]string{{"BF.ADD", key, item}}
	if turn%4 == 0 {
		add = [][]string{{"MULTI"}, add[0], {"EXEC"}}
	}
	replies, err := c.TryPipeline(append(add, append([]string{"BF.MEXISTS", key}, probes...))...)
	if err != nil {
		return err
	}
	if replies[len(add)-1].Contains("-") || countYes(replies[len(add)]) != len(probes) {
		return fmt.Errorf("adding %s to %s, then checking %q, gave %q", item, key, probes, replies)
	}
	f.mu.Lock()
	f.acknowledged[key] = append(f.acknowledged[key], item)
	f.mu.Unlock()
	return nil
}

// work lets the apps make headway, then looks for every acknowledged item on each connection.
func (f *fleet) work(t *testing.T, step string, readers ...*harness.Client) {
	t.Helper()
	goal, items := -1, map[string][]string{}
	harness.Eventually(t, "the apps to work", func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.failure != nil {
			t.Fatalf("%s: %v", step, f.failure)
		}
		if goal < 0 {
			goal = f.turns + 90
		}
		for key, acknowledged := range f.acknowledged {
			items[key] = acknowledged
		}
		return f.turns >= goal
	})
	for i, c := range readers {
		for key, all := range items {
			if yes := countYes(c.Must(append([]string{"BF.MEXISTS", key}, all...)...)); yes != len(all) {
				t.Fatalf("%s: reader %d finds %d of the %d items of %s", step, i, yes, len(all), key)
			}
		}
	}
}

// TestMigrationGuide takes the steps of docs/migration.md, and a step back from each.
func TestMigrationGuide(t *testing.T) {
	t.Parallel()
	old, backend := startOldServer(t), oneServer(t)
	growing, large, created, idle := old.prefix+"growing", old.prefix+"large", old.prefix+"created", old.prefix+"idle"
	direct := old.dial(t)
	direct.Must("BF.RESERVE", growing, "0.0001", "20", "EXPANSION", "3")
	direct.Must("BF.RESERVE", large, "0.01", "13000000") // more than the bridge copies by itself
	direct.Must("EXPIRE", large, "5000")
	direct.Must(withNumbers("BF.MADD "+idle, 1, 500)...)
	f := &fleet{filters: []string{growing, large, created}, acknowledged: map[string][]string{}}
	stopFirst, stopSecond := f.app(t, old.dial(t)), f.app(t, old.dial(t))
	f.work(t, "before", direct)
	// point moves an app as a restart with another address would.
	point := func(stop *func(), c *harness.Client) {
		(*stop)()
		*stop = f.app(t, c)
	}

	startSubcommand(t, "check", "--backend", backend[0].URL()).expect(0)
	migrate(t, old.url, backend[0].URL(), "--match", old.prefix+"*", "--on-conflict", "merge", "--dry-run").expect(0, "4 copied")
	oldAnswers := proxyOn(t, backend, "--bridge", old.url)
	point(&stopFirst, oldAnswers.Dial(t))
	f.work(t, "one app on the bridge", oldAnswers.Dial(t), direct)
	point(&stopFirst, old.dial(t))
	f.work(t, "that app rolled back", direct)
	point(&stopFirst, oldAnswers.Dial(t))
	point(&stopSecond, oldAnswers.Dial(t))
	f.work(t, "all apps on the bridge", oldAnswers.Dial(t), direct)
	if oldAnswers.Metric("bfproxy_bridge_disagreements_total") == 0 {
		t.Error("the backend lacks items, and no disagreement was counted")
	}

	alone := proxyOn(t, backend)
	flags := []string{"--match", old.prefix + "*", "--on-conflict", "merge"}
	migrate(t, old.url, backend[0].URL(), append(flags, "--verify-only")...).expect(1, "lacks bits")
	migrate(t, old.url, backend[0].URL(), flags...).expect(0, "1 copied", "merged")
	f.work(t, "merged", oldAnswers.Dial(t), direct, alone.Dial(t))
	migrate(t, old.url, backend[0].URL(), flags...).expect(0)

	backendAnswers := proxyOn(t, backend, "--bridge", old.url, "--bridge-answers", "backend")
	point(&stopFirst, backendAnswers.Dial(t))
	f.work(t, "both kinds of bridge at once", backendAnswers.Dial(t), oldAnswers.Dial(t))
	point(&stopSecond, backendAnswers.Dial(t))
	f.work(t, "the backend answers", backendAnswers.Dial(t), direct) // the old server is still a way back

	point(&stopFirst, alone.Dial(t))
	f.work(t, "one app off the bridge", alone.Dial(t), backendAnswers.Dial(t))
	point(&stopSecond, alone.Dial(t))
	f.work(t, "the old server is dropped", alone.Dial(t))
	expectSameFilters(t, direct, alone.Dial(t), idle)
	if ttl := alone.Dial(t).Must("TTL", large).Int(); ttl < 4000 {
		t.Errorf("the large filter's TTL is %d", ttl)
	}

	// The way back: the bridge again, a merge into the old server, and then it answers.
	point(&stopFirst, backendAnswers.Dial(t))
	point(&stopSecond, backendAnswers.Dial(t))
	if os.Getenv(redisBloomVariable) != "" { // the module takes a merge only while the filter is quiet
		stopFirst()
		stopSecond()
	}
	migrate(t, backend[0].URL(), old.url, flags...).expect(0, "merged")
	point(&stopFirst, oldAnswers.Dial(t))
	point(&stopSecond, oldAnswers.Dial(t))
	f.work(t, "back on the old server", oldAnswers.Dial(t), direct)
	if n := oldAnswers.Metric("bfproxy_bridge_failures_total") + backendAnswers.Metric("bfproxy_bridge_failures_total"); n > 0 {
		t.Errorf("%v changes reached one side only", n)
	}
}

func withEitherSideAnswering(t *testing.T, test func(t *testing.T, answers string)) {
	for _, side := range []string{"old", "backend"} {
		t.Run(side+" answers", func(t *testing.T) {
			t.Parallel()
			test(t, side)
		})
	}
}

func TestBridgeKeepsBothSidesAlike(t *testing.T) {
	t.Parallel()
	withEitherSideAnswering(t, func(t *testing.T, answers string) {
		old, backend := startOldServer(t), oneServer(t)
		bridged := proxyOn(t, backend, "--bridge", old.url, "--bridge-answers", answers)
		c, onOld, onBackend := bridged.Dial(t), old.dial(t), proxyOn(t, backend).Dial(t)
		// In a command, @ stands for the prefix, and ~ for a space within a word.
		words := func(command string) []string {
			words := strings.Fields(strings.ReplaceAll(command, "@", old.prefix))
			for i := range words {
				words[i] = strings.ReplaceAll(words[i], "~", " ")
			}
			return words
		}
		for _, key := range []string{"@a", "@b", "@c", "@d", "@e"} {
			onOld.Must(words("BF.INSERT " + key + " CAPACITY 3 ERROR 0.0001 EXPANSION 4 ITEMS early")...)
			onOld.Must(words("EXPIRE " + key + " 5000")...)
		}
		for _, step := range []struct{ commands, reply, filters, absent string }{
			{"BF.MADD @a early 1 2 3 4", "*5 :0 :1 :1 :1 :1", "@a", ""},
			{"BF.RESERVE @r 0.001 10 NONSCALING", "+OK", "@r", ""},
			{"BF.INSERT @i CAPACITY 7 ITEMS x", "*1 :1", "@i", ""},
			{"BF.ADD @n x", ":1", "@n", ""},
			{"EXPIRE @n 900", ":1", "@n", ""},
			{"PERSIST @a", ":1", "@a", ""},
			{"RENAME @n @m", "+OK", "@m", "@n"},
			{"RENAME @b @m", "+OK", "@m", "@b"},
			{"RENAMENX @i @m", ":0", "@i @m", ""},
			{"DEL @m @c @never", ":2", "", "@m @c"},
			{"MULTI; BF.ADD @d x; SET @text 1; BF.EXISTS @d early; EXPIRE @d 700; EXEC", "*4 :1 +OK :1 :1", "@d", ""},
			{"MULTI; BF.ADD @t x; RENAME @t @u; EXEC", "*2 :1 +OK", "@u", "@t"},
			{"MULTI; BF.ADD @v x; DISCARD", "+OK", "", "@v"},
			{"EVAL return~redis.call('BF.MADD',KEYS[1],'early','x') 1 @e", "*2 :0 :1", "@e", ""},
			{"EVAL redis.call('BF.ADD',KEYS[1],'x');return~redis.call('EXPIRE',KEYS[1],600) 1 @s", ":1", "@s", ""},
			{"EVAL return~redis.call('RENAME',KEYS[1],KEYS[2]) 2 @s @w", "+OK", "@w", "@s"},
			{"EVAL redis.call('BF.ADD',KEYS[1],'y');return~redis.error_reply('NO~luck') 1 @w", "-NO luck", "@w", ""},
			{"MULTI; EVAL return~redis.call('BF.ADD',KEYS[1],'z') 1 @w; EXEC", "*1 :1", "@w", ""},
			{"EVAL return~redis.call('DEL',KEYS[1]) 1 @w", ":1", "", "@w"},
			{"SET @u text; DEL @u", ":1", "", "@u"},
		} {
			var commands [][]string
			for command := range strings.SplitSeq(step.commands, "; ") {
				commands = append(commands, words(command))
			}
			replies := c.Pipeline(commands...)
			if got := strings.Join(strings.Fields(string(replies[len(replies)-1])), " "); got != step.reply {
				t.Errorf("gave %q, want %s last", replies, step.reply)
			}
			expectSameFilters(t, onOld, onBackend, words(step.filters)...)
			for _, key := range words(step.absent) {
				if a, b := onOld.Must("EXISTS", key).Int(), onBackend.Must("EXISTS", key).Int(); a+b > 0 {
					t.Errorf("EXISTS %s: %d on the old server, %d on the backend", key, a, b)
				}
			}
			if t.Failed() {
				t.Fatalf("that was after %s", step.commands)
			}
		}
		onBackend.Expect(harness.Bulk("1"), words("GET @text")...)
		onOld.Expect(harness.Int(0), words("EXISTS @text")...)
		if n := bridged.Metric("bfproxy_bridge_disagreements_total") + bridged.Metric("bfproxy_bridge_failures_total"); n > 0 {
			t.Errorf("%v disagreements and failures", n)
		}

		// An add behind the bridge's back shows which side answers.
		onOld.Must(words("BF.ADD @a outside")...)
		if found := c.Must(words("BF.EXISTS @a outside")...).Int() == 1; found != (answers == "old") {
			t.Errorf("found an item that only the old server has: %v", found)
		}
		if bridged.Metric("bfproxy_bridge_disagreements_total") != 1 {
			t.Error("the disagreement was not counted")
		}
	})
}

func TestBridgeWithOneSideDown(t *testing.T) {
	t.Parallel()
	withEitherSideAnswering(t, func(t *testing.T, answers string) {
		old, backend := proxyOn(t, oneServer(t)), oneServer(t)
		oldLink, backendLink := harness.StartLink(t, old.Addr), harness.StartLink(t, backend[0].Addr)
		bridged := proxyVia(t, backendLink.URL(), backend, "--bridge", oldLink.URL(), "--bridge-answers", answers)
		onOld, onBackend := old.Dial(t), proxyOn(t, backend).Dial(t)
		bridged.Dial(t).Must("BF.ADD", "f", "first")
		changes := [][][]string{
			{{"BF.ADD", "f", "x"}},
			{{"BF.ADD", "new", "x"}},
			{{"MULTI"}, {"BF.ADD", "f", "y"}, {"EXEC"}},
			{{"EVAL", "return redis.call('BF.ADD', KEYS[1], 'z')", "1", "f"}},
			{{"EXPIRE", "f", "5000"}},
		}
		// expectNoSuccess accepts an error or a closed connection.
		expectNoSuccess := func(why string, commands [][]string) {
			t.Helper()
			replies, err := bridged.Dial(t).TryPipeline(commands...)
			if err == nil && !strings.Contains("\n"+string(replies[len(replies)-1]), "\n-") {
				t.Errorf("%s, %q gave %q", why, commands, replies)
			}
		}

		nowhere := harness.FreeAddr(t)
		for link, addr := range map[*harness.Link]string{oldLink: old.Addr, backendLink: backend[0].Addr} {
			link.Redirect(nowhere)
			for _, commands := range append(changes, [][]string{{"RENAME", "f", "g"}}, [][]string{{"DEL", "f"}}) {
				expectNoSuccess("with a side down", commands)
			}
			if c := bridged.Dial(t); link == oldLink {
				c.Expect(harness.OK, "SET", "ordinary", "value")
				if reply := c.Do("BF.EXISTS", "f", "first"); reply.IsError() != (answers == "old") || reply == harness.Int(0) {
					t.Errorf("with the old server down, a check gave %q", reply)
				}
			}
			link.Redirect(addr)
			bridged.awaitService(t)
			expectSameFilters(t, onOld, onBackend, "f")
		}

		if harness.Redis6() {
			return // its scripts, and so the stand-in's filters, ignore the setting below
		}
		// A side that is up but refuses writes lets a change reach the other one alone.
		old.nodes[0].Must("CONFIG", "SET", "min-replicas-to-write", "1")
		for _, commands := range changes {
			expectNoSuccess("with the old server refusing writes", commands)
		}
		if n := bridged.Metric("bfproxy_bridge_failures_total"); n != float64(len(changes)) {
			t.Errorf("%v failures were counted, want %d", n, len(changes))
		}
		old.nodes[0].Must("CONFIG", "SET", "min-replicas-to-write", "0")
		for _, commands := range changes {
			bridged.Dial(t).Pipeline(commands...) // the app tries again
		}
		expectSameFilters(t, onOld, onBackend, "f", "new")
	})
}

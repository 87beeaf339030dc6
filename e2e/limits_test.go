package e2e

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"bfproxy/e2e/harness"
)

func TestMalformedRequestsAreRefusedAsInRedis(t *testing.T) {
	t.Parallel()
	var cases []twinCase
	for _, request := range []string{
		"*1\r\n$9223372036854775807\r\n", "*1\r\n$-2\r\n", "*1\r\n$x\r\n", "*9223372036854775807\r\n", "*x\r\n", "*1\r\n:1\r\n", "GET 'a\r\n",
	} {
		cases = append(cases, twinCase{request, resp2, "raw " + strconv.Quote("SET k v\r\n"+request) + "\n closed \n b: GET k"})
	}
	cases = append(cases, twinCase{"HTTP", resp2, `raw "POST / HTTP/1.1\r\nSET k v\r\n"` + "\n closed \n b: GET k"})
	compareWithTwin(t, proxyOn(t, oneServer(t)), cases)
}

func TestRequestLimits(t *testing.T) {
	t.Parallel()
	s := proxyOn(t, oneServer(t), "--max-request-size=64KiB", "--max-arguments=100", "--max-inline-length=1KiB", "--max-reply-depth=8")
	half := strings.Repeat("x", 40<<10)
	for name, request := range map[string]string{ // No request is complete: the refusal must not wait for the rest.
		"one argument":   "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$70000\r\n",
		"all arguments":  "*3\r\n$3\r\nSET\r\n" + string(harness.Bulk(half)) + "$40960\r\n",
		"argument count": "*101\r\n",
		"inline":         strings.Repeat("x", 2000),
	} {
		c := s.Dial(t)
		c.Write(request)
		if replies := c.AwaitClose(); len(replies) != 1 || !replies[0].IsError() {
			t.Errorf("%s: got %q", name, replies)
		}
	}
	c := s.Dial(t)
	c.Expect(harness.OK, "SET", "k", half)
	c.Expect(harness.Int(0), withNumbers("EXISTS", 1, 99)...)
	const nest = "local t = {} for i = 2, ARGV[1] do t = {t} end return t"
	c.Must("EVAL", nest, "0", "7")
	c.ExpectError("", "EVAL", nest, "0", "20")
	s.awaitService(t)
	if counted := s.Metric("bfproxy_errors_total"); counted < 5 {
		t.Errorf("%v errors were counted", counted)
	}
}

func TestClientLimit(t *testing.T) {
	t.Parallel()
	s := proxyOn(t, oneServer(t), "--max-clients=2")
	s.talk(t).play("a: PING \n b: PING \n c: closed => *1 -ERR max number of clients reached \n a: close")
	s.awaitService(t)
}

func TestMemoryFollowsTheBytesThatArrived(t *testing.T) {
	t.Parallel()
	s := proxyOn(t, oneServer(t), "--pprof")
	before := s.liveBytes()
	for range 10 {
		for _, announcement := range []string{"*2\r\n$4\r\nECHO\r\n$500000000\r\nx", "*2000000000\r\n$1\r\nx\r\n"} {
			c := s.Dial(t)
			c.Write("PING\r\n" + announcement)
			c.Receive()
		}
	}
	if live := s.liveBytes() - before; live > 16e6 {
		t.Errorf("the proxy holds %v more bytes", live)
	}
}

func TestClientThatDoesNotRead(t *testing.T) {
	t.Parallel()
	const valueSize, gets = 100_000, 1000
	nodes := oneServer(t)
	nodes[0].Must("SET", "large", strings.Repeat("x", valueSize))
	flood := strings.Repeat("GET large\r\n", gets)

	t.Run("slows nobody and loses nothing", func(t *testing.T) {
		s := proxyOn(t, nodes)
		slow := s.Dial(t)
		slow.Write(flood)
		slow.Receive()
		for i := range 20 {
			s.Dial(t).Expect(harness.Int(1), "BF.ADD", "f", strconv.Itoa(i))
		}
		for range gets - 1 {
			if got := len(slow.Receive().Text()); got != valueSize {
				t.Fatalf("a value of %d bytes", got)
			}
		}
	})
	t.Run("gets an error or is closed past its limit", func(t *testing.T) {
		s := proxyOn(t, nodes, "--max-pending-size=4MiB")
		slow := s.Dial(t)
		slow.Write(flood)
		harness.Eventually(t, "the limit", func() bool { return s.Metric(`bfproxy_errors_total{kind="limit"}`) > 0 })
		var reply harness.Reply
		var err error
		for range gets {
			if reply, err = slow.TryReceive(); err != nil || reply.IsError() {
				break
			}
		}
		if !isRefusal(reply, err) {
			t.Errorf("the last reply is %.20q, %v", reply, err)
		}
		s.awaitService(t)
	})
}

// Both directions far exceed the sockets' buffers, and the client reads only when it has written all.
func TestHugePipeline(t *testing.T) {
	t.Parallel()
	const rounds = 30_000
	padding := strings.Repeat("x", 1000)
	replies := proxyOn(t, oneServer(t)).Dial(t).Pipeline(slices.Repeat([][]string{{"ECHO", padding}, {"INCR", "n"}}, rounds)...)
	for i := range rounds {
		if replies[2*i] != harness.Bulk(padding) || replies[2*i+1] != harness.Int(i+1) {
			t.Fatalf("round %d got %.40q", i, replies[2*i:2*i+2])
		}
	}
}

func TestTenThousandConnections(t *testing.T) {
	t.Parallel()
	const connections = 10_000
	s := proxyOn(t, oneServer(t), "--pprof")
	s.talk(t).play("BF.ADD f a")
	before := s.liveBytes()
	clients := make([]*harness.Client, connections)
	for i := range clients {
		clients[i] = s.Dial(t)
		clients[i].Write("BF.EXISTS f a\r\nECHO " + strconv.Itoa(i) + "\r\n")
	}
	for i, c := range clients {
		if found, echo := c.Receive(), c.Receive(); found.Int() != 1 || echo.Int() != i {
			t.Fatalf("client %d got %q and %q", i, found, echo)
		}
	}
	if each := (s.liveBytes() - before) / connections; each > 32<<10 {
		t.Errorf("an idle connection costs %.0f bytes", each)
	}
	if shared := sumInfo(s.nodes, "connected_clients"); shared > 50 {
		t.Errorf("the backend has %d connections", shared)
	}
}

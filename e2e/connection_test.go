package e2e

import (
	"net"
	"strings"
	"testing"

	"bfproxy/e2e/harness"
)

func TestConnectionStateIsAsInRedis(t *testing.T) {
	t.Parallel()
	onBothTopologies(t, func(t *testing.T, nodes []*harness.Redis) {
		compareWithTwin(t, proxyOn(t, nodes), connectionCases)
	})
}

var connectionCases = []twinCase{
	{"HELLO, names, RESET and QUIT", anywhere, `
		HELLO 4
		HELLO x
		HELLO 3 NOSUCH
		kind HELLO 3 SETNAME first
		GET none
		CLIENT GETNAME
		b: CLIENT GETNAME
		b: GET none
		CLIENT SETNAME "no spaces"
		CLIENT SETNAME second
		CLIENT SETINFO LIB-NAME test
		CLIENT GETNAME
		kind CLIENT ID
		kind CLIENT INFO
		CLIENT NOSUCH
		AUTH unwanted
		MULTI
		RESET
		GET none
		CLIENT GETNAME
		raw "QUIT\r\nSET late v\r\n"
		closed
		b: GET late`},
	{"SELECT", oneNode, `
		SELECT 2
		SET k two
		b: GET k
		b: SELECT 2
		b: GET k
		RESET
		GET k
		MULTI
		SELECT 2
		GET k
		EXEC
		GET k
		BLPOP k 0`},
	{"inline", anywhere, `
		raw "SET k \"a b\\x41\\n\"\r\n\r\n   \nGET  'k'\n*0\r\n*-1\r\nPING\r\n"
		receive
		receive
		receive
		raw "GET \"unbalanced\r\n"
		closed`},
	{"channels and patterns", anywhere, `
		SUBSCRIBE a b
		receive
		PSUBSCRIBE a*
		b: kind PUBLISH a "one\r\n"
		receive
		receive
		GET k
		PING
		PING hello
		UNSUBSCRIBE a
		UNSUBSCRIBE
		UNSUBSCRIBE
		PUNSUBSCRIBE
		GET k
		SUBSCRIBE a
		RESET
		GET k
		raw "SET k v\r\nSUBSCRIBE a\r\nUNSUBSCRIBE a\r\nGET k\r\n"
		receive
		receive
		receive
		receive`},
	{"shard channels", redis7, `
		SSUBSCRIBE a
		c: SSUBSCRIBE b
		b: SPUBLISH a one
		b: SPUBLISH b two
		receive
		c: receive
		b: sorted PUBSUB SHARDCHANNELS
		SUNSUBSCRIBE
		c: SUNSUBSCRIBE b
		GET k`},
	{"blocking", anywhere, `
		raw "SET k 1\r\nBLPOP l 0\r\nINCR k\r\n"
		receive
		blocked 1
		c: send XREAD BLOCK 0 STREAMS x $
		blocked 2
		b: GET k
		b: RPUSH l one
		b: XADD x 1-1 a b
		receive
		receive
		c: receive`},
	{"a client that leaves while blocked", anywhere, `
		send BLPOP l 0
		c: raw "BLPOP l 0\r\nPING\r\n"
		blocked 2
		close
		c: close
		blocked 0
		b: RPUSH l one
		b: LLEN l`},
	{"WATCH", anywhere, `
		WATCH k
		c: WATCH {k}other
		b: SET k theirs
		MULTI
		SET k mine
		b: GET k
		EXEC
		c: MULTI
		c: GET k
		c: EXEC
		WATCH k
		b: SET k again
		UNWATCH
		MULTI
		GET k
		EXEC
		WATCH k
		MULTI
		SET k abandoned
		close
		b: SET k last
		MULTI
		GET k
		EXEC`},
	{"CLIENT REPLY", anywhere, `
		send CLIENT REPLY SKIP
		send INCR n
		INCR n
		send CLIENT REPLY OFF
		send INCR n
		send NOSUCH
		send DEL other
		b: PING
		CLIENT REPLY ON
		GET n
		CLIENT REPLY MAYBE`},
	{"tracking", resp3, `
		CLIENT TRACKING ON
		MGET a
		GET b
		b: SET a 1
		receive
		b: SET b 1
		receive
		CLIENT TRACKING OFF
		CLIENT TRACKING ON OPTIN
		GET a
		CLIENT CACHING YES
		GET c
		b: SET a 2
		b: SET c 2
		receive
		PING`},
	{"tracking by prefix", resp3 | oneNode, `
		CLIENT TRACKING ON BCAST PREFIX p:
		b: SET other 1
		b: SET p:1 1
		receive
		CLIENT TRACKINGINFO`},
}

func TestFiltersBesideConnectionState(t *testing.T) {
	t.Parallel()
	onBothTopologies(t, func(t *testing.T, nodes []*harness.Redis) {
		newConversation(t, proxyOn(t, nodes, mirrorEager).Addr, nodes, 3).play(`
			SUBSCRIBE news
			BF.ADD f a => #t
			b: PUBLISH news one
			receive => >3 $7 message $4 news $3 one
			BF.MEXISTS f a b => *2 #t #f

			b: send CLIENT REPLY OFF
			b: raw "BF.ADD f quiet\r\n"
			b: CLIENT REPLY ON => +OK
			BF.EXISTS f quiet => #t

			b: raw "BLPOP l 0\r\nBF.ADD f after\r\n"
			blocked 1
			BF.EXISTS f after => #f
			RPUSH l one
			b: receive => *2 $1 l $3 one
			b: receive => #t

			c: CLIENT TRACKING ON
			c: BF.EXISTS f tracked => #f
			BF.ADD f tracked
			c: receive => >2 $10 invalidate *1 $1 f`)
	})
}

func TestClientIdentity(t *testing.T) {
	t.Parallel()
	talk := proxyOn(t, oneServer(t)).talk(t)
	listener, reader := talk.step("CLIENT ID").Text(), talk.step("b: CLIENT ID").Text()
	if listener == reader {
		t.Fatalf("two clients have the id %s", reader)
	}
	talk.play(strings.NewReplacer("<listener>", listener, "<reader>", reader).Replace(`
		b: CLIENT SETNAME me
		b: SELECT 4
		b: CLIENT ID   => :<reader>
		b: CLIENT INFO => $... id=<reader> ... name=me ... db=4 ...
		SUBSCRIBE __redis__:invalidate
		b: CLIENT TRACKING ON REDIRECT <listener>
		b: GET k
		b: SET k v
		receive => *3 $7 message $20 __redis__:invalidate *1 $1 k`))
}

func TestMonitor(t *testing.T) {
	t.Parallel()
	talk := proxyOn(t, oneServer(t)).talk(t)
	talk.play("MONITOR => +OK \n b: SET seen v => +OK \n c: GET seen => $1 v")
	for _, command := range []string{`"SET" "seen" "v"`, `"GET" "seen"`} {
		harness.Eventually(t, "MONITOR to show "+command, func() bool { return talk.step("receive").Contains(command) })
	}
}

func TestWaitCoversTheClientsOwnWrites(t *testing.T) {
	t.Parallel()
	onBothPaths(t, func(t *testing.T, path string) {
		primary := harness.StartRedis(t)
		link := harness.StartLink(t, primary.Addr)
		replica := harness.StartRedis(t, "--replicaof", "127.0.0.1", harness.Port(link.Addr))
		s := proxyOn(t, []*harness.Redis{primary}, path)
		talk := s.talk(t)
		talk.play("BF.ADD f first")
		harness.Eventually(t, "the replica", func() bool { return replica.Must("EXISTS", "f").Int() == 1 })
		if path == mirrorEager {
			s.warmMirror(t, talk.client(""), "f")
		}
		for _, write := range []string{"a: SET k v", "b: BF.ADD f second"} {
			client := write[:3]
			link.Stall()
			talk.play(write + "\n" + client + "WAIT 1 50 => :0 \n" + client + "send WAIT 1 0 \n blocked 1 \n other: PING")
			link.Resume()
			talk.play(client + "receive => :1")
		}
	})
}

// Redis going away closes its clients. Staying open would hide that their state is gone.
func TestLostStateClosesTheClient(t *testing.T) {
	t.Parallel()
	s, link := linkedStack(t)
	talk := s.talk(t)
	talk.play(`
		subscriber: SUBSCRIBE a
		watcher: WATCH k
		monitor: MONITOR
		tracker: HELLO 3
		tracker: CLIENT TRACKING ON
		tracker: GET k
		plain: HELLO 3
		plain: SELECT 3
		plain: BF.ADD f a`)
	link.Cut()
	talk.play("subscriber: closed \n watcher: closed \n monitor: closed \n tracker: closed")
	harness.Eventually(t, "the plain client to be served", func() bool { return !talk.step("plain: PING").IsError() })
	talk.play("plain: BF.EXISTS f a => #t")
}

// This is how a shell pipes commands in.
func TestClientThatClosesItsSendingHalf(t *testing.T) {
	t.Parallel()
	talk := proxyOn(t, oneServer(t)).talk(t)
	talk.play(`raw "BF.ADD f a\r\nSELECT 1\r\nBF.ADD f a\r\nRESET\r\nBF.ADD f a\r\n"`)
	harness.Check(t, talk.client("").Conn.(*net.TCPConn).CloseWrite())
	talk.play("closed => *5 :1 +OK :1 +RESET :0")
}

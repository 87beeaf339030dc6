package e2e

import (
	"strings"
	"testing"

	"bfproxy/e2e/harness"
)

func TestCommandsThatFreeTheBackendDoNotWaitBehindIt(t *testing.T) {
	t.Parallel()
	s := proxyOn(t, oneServer(t, "--lua-time-limit", "10"))
	talk := s.talk(t)
	talk.play(`
		admin: PING
		busy: send EVAL "while true do end" 0`)
	harness.Eventually(t, "the script to be killed", func() bool { return talk.step("admin: SCRIPT KILL") == harness.OK })
	talk.play(`
		busy: receive => -ERR ...killed...
		admin: CLIENT PAUSE 100000 WRITE
		paused: send SET k v
		blocked 1
		admin: CLIENT UNPAUSE => +OK
		paused: receive => +OK`)
}

func TestRedissLimitEndsASubscriberThatDoesNotRead(t *testing.T) {
	t.Parallel()
	s := proxyOn(t, oneServer(t))
	s.nodes[0].Must("CONFIG", "SET", "client-output-buffer-limit", "pubsub 8mb 0 0")
	subscriber, publisher := s.Dial(t), s.Dial(t)
	subscriber.Must("SUBSCRIBE", "news")
	message := strings.Repeat("x", 8<<10) // Valkey 9 does not count much larger ones against the limit
	for sent := 0; publisher.Must("PUBLISH", "news", message) != harness.Int(0); sent += len(message) {
		if sent > 128<<20 {
			t.Fatal("the proxy keeps taking messages for a client that reads none")
		}
	}
	subscriber.AwaitClose()
}

func TestWaitAndMonitorCoverACluster(t *testing.T) {
	t.Parallel()
	cluster := harness.StartClusterWithReplicas(t)
	talk := proxyOn(t, cluster.Primaries).talk(t)
	talk.play(`
		SET a 1
		BF.ADD b x
		SET c 1
		WAIT 1 20000 => :1
		WAIT 2 1 => :1
		monitor: MONITOR => +OK`)
	for _, key := range []string{"a", "b", "c"} { // One lands on each node.
		talk.play("GETBIT {" + key + "}watched 0")
		for !talk.step("monitor: receive").Contains("{" + key + "}watched") {
			continue // The nodes' other traffic shows too.
		}
	}
}

package e2e

import (
	"strings"
	"testing"

	"bfproxy/e2e/harness"
)

// The old primary stays alive and writable, so only the Sentinels can tell the proxy to move.
func TestSentinelFailover(t *testing.T) {
	t.Parallel()
	set := harness.StartSentinels(t, "--requirepass", "pw")
	url := strings.Replace(set.URL(), "://", "://:pw@"+harness.FreeAddr(t)+",", 1) // The first Sentinel is down.
	s := proxyVia(t, url, nil, "--lend-login")
	talk := s.talk(t)
	talk.play("BF.ADD f before => :1 \n sub: SUBSCRIBE news")
	set.Replica.AwaitReplication(set.Primary)

	set.Failover()
	harness.Eventually(t, "the proxy to follow", func() bool {
		talk.step("SET where here")
		return set.Primary.Must("EXISTS", "where").Int() == 1 && talk.step("INFO server").Field("run_id") == set.Primary.Info("run_id")
	})
	talk.play("BF.MADD f before after => *2 :0 :1 \n sub: closed")

	set.Replica.Kill()
	for _, sentinel := range set.Sentinels {
		sentinel.Kill()
	}
	talk.play("BF.EXISTS f after => :1 \n new: BLPOP l 0.01 => *-1")
}

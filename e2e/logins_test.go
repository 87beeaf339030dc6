package e2e

import (
	"strings"
	"testing"

	"bfproxy/e2e/harness"
)

func TestLoginsAreAsInRedis(t *testing.T) {
	t.Parallel()
	onBothTopologies(t, func(t *testing.T, nodes []*harness.Redis) {
		compareWithTwin(t, proxyOn(t, nodes), loginCases)
	})
}

var loginCases = []twinCase{
	{"own user", anywhere, `
		direct ACL SETUSER ann reset on >pw ~ann:* +@all -flushall
		AUTH ann wrong
		ACL WHOAMI
		AUTH nobody pw
		AUTH a b c
		AUTH ann pw
		ACL WHOAMI
		b: ACL WHOAMI
		SET ann:k v
		GET k
		DEL k
		FLUSHALL
		AUTH ann wrong
		ACL WHOAMI
		MULTI
		GET k
		EXEC
		RESET
		ACL WHOAMI
		b: HELLO 3 AUTH ann wrong
		b: GET k
		b: kind HELLO 3 AUTH ann pw
		b: GET ann:none
		direct ACL SETUSER ann -get
		b: GET ann:k`},
	{"changed password", oneNode, `
		direct ACL SETUSER bob reset on >old ~* &* +@all
		AUTH bob old
		SET k v
		direct ACL SETUSER bob resetpass >new
		GET k
		MULTI
		GET k
		EXEC
		b: AUTH bob old
		b: ACL WHOAMI
		b: AUTH bob new
		direct ACL SETUSER bob off
		b: GET k
		c: AUTH bob new`},
	{"a token that expired before a blocking command", oneNode, `
		direct ACL SETUSER tom reset on >token ~* &* +@all
		AUTH tom token
		direct ACL SETUSER tom resetpass >next
		BLPOP l 0.01
		WATCH k
		UNWATCH
		SELECT 1
		kind HELLO 3
		GET k
		SUBSCRIBE a`},
	{"no scripting rights", anywhere, `
		direct ACL SETUSER sam reset on >pw ~* +@all -@scripting
		AUTH sam pw
		MSET {t}a 1 {t}b 2
		HSET {t}h a b
		HGETALL {t}h
		HLEN {t}h
		TYPE {t}h
		EXISTS {t}h {t}a
		EXPIRE {t}h 1000
		PERSIST {t}h
		TTL {t}h
		COPY {t}h {t}i
		RENAME {t}i {t}j
		RENAMENX {t}j {t}a
		DUMP {t}h
		kind MEMORY USAGE {t}h
		sorted KEYS *
		kind SCAN 0 TYPE hash
		MULTI
		RENAME {t}j {t}k
		EXPIRE {t}k 1000
		TYPE {t}k
		DEL {t}k
		EXEC
		DEL {t}h {t}a
		RANDOMKEY
		EVAL "return 1" 0`},
	{"one key and few commands", anywhere, `
		direct ACL SETUSER min reset on >pw ~k ~{k}2 +incr +wait +del +expire +rename +multi +exec
		AUTH min pw
		INCR k
		WAIT 0 0
		EXPIRE k 1000
		RENAME k {k}2
		MULTI
		DEL {k}2
		EXEC
		DEL k
		TYPE k
		PING`},
}

func TestDeletedUserIsShutOut(t *testing.T) {
	t.Parallel()
	s := proxyOn(t, oneServer(t), mirrorEager)
	talk := s.talk(t)
	talk.play("direct ACL SETUSER ann on >pw ~* +@all \n AUTH ann pw \n BF.ADD f a")
	s.warmMirror(t, talk.client(""), "f")
	talk.play("direct ACL DELUSER ann \n b: AUTH ann pw => -WRONGPASS ...")
	// Redis closes her connection. Above all she must not go on as the default user.
	harness.Eventually(t, "the connection to close", func() bool {
		reply, err := talk.client("").Try("BF.EXISTS", "f", "a")
		if !isRefusal(reply, err) {
			t.Fatalf("a deleted user got %q", reply)
		}
		return err != nil
	})
}

func TestPasswordSetLater(t *testing.T) {
	t.Parallel()
	s := proxyOn(t, oneServer(t), mirrorEager)
	talk := s.talk(t)
	talk.play("BF.ADD f a \n SET k v")
	s.warmMirror(t, talk.client(""), "f")
	talk.play(`
		direct CONFIG SET requirepass later
		GET k => $1 v
		b: GET k         => -NOAUTH ...
		b: BF.EXISTS f a => -NOAUTH ...
		b: AUTH later    => +OK
		b: BF.EXISTS f a => :1`)
}

func TestTheProxysLoginIsNotLentByDefault(t *testing.T) {
	t.Parallel()
	const secret, wrong = "s3cret-of-the-proxy", "s3cret-mistyped"
	nodes := oneServer(t, "--requirepass", secret)
	url := "redis://:" + secret + "@" + nodes[0].Addr
	s := proxyVia(t, url, nodes, mirrorEager, "--log-level=debug")
	talk := s.talk(t)
	talk.play("AUTH " + secret + "\n BF.ADD f a")
	s.warmMirror(t, talk.client(""), "f")
	talk.play("b: AUTH " + wrong + " => -WRONGPASS ...")
	for _, command := range []string{
		"GET k", "BF.EXISTS f a", "BF.ADD f a", "BF.RESERVE f 7 7", "PING", "MULTI", "SELECT 1", "HELLO 3", "SUBSCRIBE a", "SCAN 0",
		"INFO bfproxy", "MODULE LIST", "COMMAND INFO bf.add", "CONFIG GET bf-*", "CLUSTER SLOTS", "CLIENT ID", `SCRIPT LOAD "return 'bf.add'"`,
	} {
		talk.play("b: " + command + " => -NOAUTH ...")
	}
	talk.play("RESET \n BF.EXISTS f a => -NOAUTH ...")

	lender := proxyVia(t, url, nodes, "--lend-login", "--log-level=debug")
	lender.talk(t).play("BF.EXISTS f a => :1 \n BLPOP l 0.01 => *-1")

	mistyped := proxyVia(t, "redis://:"+wrong+"@"+nodes[0].Addr, nodes, "--lend-login", "--log-level=debug")
	shown, _ := mistyped.Dial(t).Try("GET", "k") // It may hang up instead.
	for _, p := range []stack{s, lender, mistyped} {
		_, metrics := p.Get("/metrics")
		_, readiness := p.Get("/readyz")
		if all := p.Logs() + metrics + readiness + string(shown); strings.Contains(all, "s3cret") {
			t.Errorf("a password shows in:\n%s", all)
		}
	}
}

// The mirror is warm throughout, and must not answer for a user whom Redis would refuse.
func TestTheBackendsACLDecidesForFilters(t *testing.T) {
	t.Parallel()
	s := proxyOn(t, oneServer(t), mirrorEager)
	talk := s.talk(t)
	talk.play(`
		direct ACL SETUSER writer on >pw ~app:* +@read +@write +@scripting +@transaction -@dangerous
		direct ACL SETUSER reader on >pw ~app:* +@read +@scripting -@dangerous
		direct ACL SETUSER stranger on >pw ~other:* +@all
		direct ACL SETUSER pinger on >pw ~* +ping
		w: AUTH writer pw
		r: AUTH reader pw
		s: AUTH stranger pw
		p: AUTH pinger pw
		w: BF.ADD app:f a => :1`)
	s.warmMirror(t, talk.client("w"), "app:f")
	talk.play(`
		r: BF.MEXISTS app:f a b => *2 :1 :0
		r: BF.CARD app:f        => :1
		r: BF.ADD app:f b       => -...
		r: BF.ADD app:new b     => -...
		r: DEL app:f            => -NOPERM ...
		s: BF.EXISTS app:f a    => -NOPERM ...
		s: BF.SCANDUMP app:f 1  => -NOPERM ...
		s: EVAL "return redis.call('BF.EXISTS', 'app:f', 'a')" 0 => -...
		p: BF.EXISTS app:f a    => -NOPERM ...
		w: BF.ADD elsewhere a   => -NOPERM ...
		w: BF.MEXISTS app:f a b => *2 :1 :0
		direct ACL SETUSER reader resetkeys
		r: BF.EXISTS app:f a    => -NOPERM ...
		w: RENAME app:f app:g
		w: BF.EXISTS app:g a    => :1
		w: DEL app:g            => :1`)
	s.expectNothingStored(t)
}

package main

import (
	"context"
	"time"

	"github.com/redis/rueidis"
)

// useRueidis keeps the default options, client-side caching among them, but for
// the switch that stops rueidis from choosing cluster mode by itself.
func useRueidis(cluster bool, addr, password string) {
	ctx := context.Background()
	r := must(rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{addr}, Password: password}))
	if cluster {
		expect(r.Mode(), "cluster")
	} else if r.Mode() == rueidis.ClientModeCluster {
		r.Close()
		r = must(rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{addr}, Password: password, ForceSingleClient: true}))
	}
	defer r.Close()

	expect(must(r.Do(ctx, r.B().BfReserve().Key("seen").ErrorRate(0.001).Capacity(1000).Build()).ToString()), "OK")
	replies := r.DoMulti(ctx,
		r.B().BfAdd().Key("seen").Item("alice").Build(),
		r.B().Set().Key("name").Value("old").Build(),
		r.B().BfMexists().Key("seen").Item("alice", "nobody").Build())
	expect(must(replies[0].AsBool()), "true")
	expect(must(replies[1].ToString()), "OK")
	expect(must(replies[2].AsBoolSlice()), "[true false]")
	expect(must(r.Do(ctx, r.B().BfInfo().Key("seen").Build()).AsIntMap())["Capacity"], "1000")

	script := rueidis.NewLuaScript("return redis.call('BF.CARD', KEYS[1])")
	expect(must(script.Exec(ctx, r, []string{"seen"}, nil).AsInt64()), "1")

	// Cached answers change only when an invalidation comes through the proxy.
	name := func() rueidis.RedisResult { return r.DoCache(ctx, r.B().Get().Key("name").Cache(), time.Hour) }
	expect(must(name().ToString()), "old")
	expect(name().IsCacheHit(), "true")
	must(r.Do(ctx, r.B().Set().Key("name").Value("new").Build()).ToString())
	await("GET to be invalidated", func() bool { return must(name().ToString()) == "new" })

	hasBob := func() bool {
		return must(r.DoCache(ctx, r.B().BfExists().Key("seen").Item("bob").Cache(), time.Hour).AsBool())
	}
	expect(hasBob(), "false")
	must(r.Do(ctx, r.B().BfAdd().Key("seen").Item("bob").Build()).AsBool())
	await("BF.EXISTS to be invalidated", hasBob)

	// rueidis subscribes on the connection that also carries its commands.
	messages := make(chan string, 1)
	go r.Receive(ctx, r.B().Subscribe().Channel("news").Build(), func(m rueidis.PubSubMessage) {
		select {
		case messages <- m.Message:
		default:
		}
	})
	await("a message", func() bool {
		must(r.Do(ctx, r.B().Publish().Channel("news").Message("hello").Build()).AsInt64())
		return len(messages) > 0
	})
	expect(<-messages, "hello")
	expect(must(r.Do(ctx, r.B().BfCard().Key("seen").Build()).AsInt64()), "2")
}

func await(what string, done func() bool) {
	for deadline := time.Now().Add(20 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			panic("gave up waiting for " + what)
		}
	}
}

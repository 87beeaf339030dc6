package main

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"
)

func useGoRedis(cluster bool, addr, password string) {
	ctx := context.Background()
	r := redis.NewUniversalClient(&redis.UniversalOptions{Addrs: []string{addr}, Password: password, IsClusterMode: cluster})
	defer r.Close()

	expect(must(r.BFReserve(ctx, "seen", 0.001, 1000).Result()), "OK")
	expect(r.BFReserve(ctx, "seen", 0.001, 1000).Err(), "ERR item exists")
	expect(must(r.BFAdd(ctx, "seen", "alice").Result()), "true")
	expect(must(r.BFMAdd(ctx, "seen", "alice", "bob").Result()), "[false true]")
	expect(must(r.BFInsert(ctx, "seen", &redis.BFInsertOptions{NoCreate: true}, "carol").Result()), "[true]")
	expect(must(r.BFMExists(ctx, "seen", "bob", "nobody").Result()), "[true false]")
	info := must(r.BFInfo(ctx, "seen").Result())
	expect([]int64{info.Capacity, info.Filters, info.ItemsInserted, info.ExpansionRate}, "[1000 1 3 2]")

	for chunk := must(r.BFScanDump(ctx, "seen", 0).Result()); chunk.Iter != 0; chunk = must(r.BFScanDump(ctx, "seen", chunk.Iter).Result()) {
		must(r.BFLoadChunk(ctx, "copy", chunk.Iter, chunk.Data).Result())
	}
	expect(must(r.BFExists(ctx, "copy", "carol").Result()), "true")

	expect(must(r.Pipelined(ctx, func(p redis.Pipeliner) error {
		p.Incr(ctx, "counter")
		p.BFCard(ctx, "copy")
		p.Type(ctx, "copy")
		return nil
	})), "[incr counter: 1 BF.CARD copy: 3 type copy: MBbloom--]")

	addWatched := func(rival string) error {
		return r.Watch(ctx, func(tx *redis.Tx) error {
			must(r.BFAdd(ctx, rival, "dave").Result())
			_, err := tx.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.BFAdd(ctx, "seen", "erin").Err() })
			return err
		}, "seen")
	}
	expect(addWatched("seen"), redis.TxFailedErr.Error())
	expect(addWatched("copy"), "<nil>")
	expect(must(r.BFCard(ctx, "seen").Result()), "5")

	script := redis.NewScript("return redis.call('BF.CARD', KEYS[1])")
	expect(must(script.Run(ctx, r, []string{"seen"}).Int()), "5")

	news := r.Subscribe(ctx, "news")
	must(news.Receive(ctx))
	must(r.Publish(ctx, "news", "hello").Result())
	expect(must(news.ReceiveMessage(ctx)).Payload, "hello")

	go r.LPush(ctx, "jobs", "one")
	expect(must(r.BLPop(ctx, time.Minute, "jobs").Result()), "[jobs one]")
}

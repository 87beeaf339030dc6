"""redis-py, in both protocols: redis_py.py MODE PORT PASSWORD."""

import sys

import redis

mode, port, password = sys.argv[1:]
Client = redis.RedisCluster if mode == "cluster" else redis.Redis


def expect(got, want):
    if got != want:
        raise AssertionError(f"got {got!r}, want {want!r}")


def exercise(r):
    r.flushall()
    bf = r.bf()
    expect(bf.reserve("seen", 0.001, 1000), True)
    expect(bf.add("seen", "alice"), 1)
    expect(bf.madd("seen", "alice", "bob"), [0, 1])
    expect(bf.insert("seen", ["carol"], noCreate=True), [1])
    expect(bf.mexists("seen", "bob", "nobody"), [1, 0])
    expect(bf.info("seen").capacity, 1000)

    cursor, data = bf.scandump("seen", 0)
    while cursor:
        bf.loadchunk("copy", cursor, data)
        cursor, data = bf.scandump("seen", cursor)
    expect(bf.exists("copy", "carol"), 1)

    for transaction in (True, False):
        pipeline = r.pipeline(transaction=transaction)
        pipeline.execute_command("BF.ADD", "daily", "alice")
        pipeline.expire("daily", 60).type("daily").delete("daily")
        expect(pipeline.execute(), [1, True, b"MBbloom--", 1])

    expect(r.register_script("return redis.call('BF.CARD', KEYS[1])")(keys=["seen"]), 3)
    with r.lock("lock", timeout=60):
        expect(set(r.scan_iter()), {b"seen", b"copy", b"lock"})

    with r.pubsub() as news:
        news.subscribe("news")
        expect(news.get_message(timeout=20)["type"], "subscribe")
        r.publish("news", "hello")
        expect(news.get_message(timeout=20)["data"], b"hello")
    expect(r.blpop("jobs", timeout=0.05), None)


for options in ({}, {"protocol": 2}):
    with Client(host="127.0.0.1", port=int(port), password=password, **options) as client:
        exercise(client)

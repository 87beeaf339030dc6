// node-redis: node node-redis.js MODE PORT PASSWORD
import { deepStrictEqual as expect, rejects } from 'node:assert';
import { createClient, createCluster, RESP_TYPES } from 'redis';

const [mode, port, password] = process.argv.slice(2);
const url = `redis://127.0.0.1:${port}`;
const connect = () =>
  (mode === 'cluster' ? createCluster({ rootNodes: [{ url }], defaults: { password } }) : createClient({ url, password })).connect();
const [r, other] = await Promise.all([connect(), connect()]);

expect(await r.bf.reserve('seen', 0.001, 1000), 'OK');
await rejects(r.bf.reserve('seen', 0.001, 1000), /ERR item exists/);
expect(await r.bf.add('seen', 'alice'), true);
expect(await r.bf.mAdd('seen', ['alice', 'bob']), [false, true]);
expect(await r.bf.insert('seen', ['carol'], { NOCREATE: true }), [true]);
expect(await Promise.all([r.bf.mExists('seen', ['bob', 'nobody']), r.incr('counter'), r.bf.card('seen')]), [[true, false], 1, 3]);
expect((await r.bf.info('seen')).Capacity, 1000);

const binary = r.withTypeMapping({ [RESP_TYPES.BLOB_STRING]: Buffer });
for (let part = await binary.bf.scanDump('seen', 0); part.iterator; part = await binary.bf.scanDump('seen', part.iterator)) {
  await r.bf.loadChunk('copy', part.iterator, part.chunk);
}
expect(await r.multi().bf.exists('copy', 'carol').type('copy').del('copy').exec(), [true, 'MBbloom--', 1]);
expect(await r.eval("return redis.call('BF.CARD', KEYS[1])", { keys: ['seen'] }), 3);

const [job] = await Promise.all([other.blPop('jobs', 20), r.lPush('jobs', 'one')]);
expect(job.element, 'one');

let deliver;
const message = new Promise((resolve) => (deliver = resolve));
await other.subscribe('news', deliver);
await r.publish('news', 'hello');
expect(await message, 'hello');

await Promise.all([r.close(), other.close()]);

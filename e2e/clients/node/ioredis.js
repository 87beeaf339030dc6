// ioredis: node ioredis.js MODE PORT PASSWORD
import { deepStrictEqual as expect, rejects } from 'node:assert';
import { once } from 'node:events';
import Redis from 'ioredis';

const [mode, port, password] = process.argv.slice(2);
const node = { host: '127.0.0.1', port: Number(port) };
const connect = () => (mode === 'cluster' ? new Redis.Cluster([node], { redisOptions: { password } }) : new Redis({ ...node, password }));
const [r, other] = [connect(), connect()];
const values = (results) => results.map(([error, value]) => error ?? value);

expect(await r.call('BF.RESERVE', 'seen', 0.001, 1000), 'OK');
await rejects(r.call('BF.RESERVE', 'seen', 0.001, 1000), /ERR item exists/);
expect(await r.call('BF.MADD', 'seen', 'alice', 'alice', 'bob'), [1, 0, 1]);
expect(values(await r.pipeline().call('BF.EXISTS', 'seen', 'bob').type('seen').exec()), [1, 'MBbloom--']);
expect(values(await r.multi().call('BF.ADD', 'daily', 'bob').expire('daily', 60).del('daily').exec()), [1, 1, 1]);

r.defineCommand('card', { numberOfKeys: 1, lua: "return redis.call('BF.CARD', KEYS[1])" });
expect([await r.card('seen'), await r.card('seen')], [2, 2]); // EVAL, then EVALSHA

const [job] = await Promise.all([other.blpop('jobs', 20), r.lpush('jobs', 'one')]);
expect(job, ['jobs', 'one']);

await other.subscribe('news');
const [message] = await Promise.all([once(other, 'message'), r.publish('news', 'hello')]);
expect(message, ['news', 'hello']);

await Promise.all([r.quit(), other.quit()]);

const { randomUUID } = require('node:crypto');
const { TINY } = require('../standin');
const { startQueueServers } = require('../support/n8n/queueServers');
const { useN8n } = require('../support/n8n/scene');
const { end, freePort } = require('../support/n8n/server');
const { delay, until } = require('../support/until');
const { action } = require('../support/workflows');
const { holdsInEveryMode } = require('./everyMode');
const { followEveryReport } = require('./reports/everyReport');

const LONG = { timeoutMs: 600_000, everyMs: 500 };
const AS_COMPOSE = {
	N8N_ENCRYPTION_KEY: randomUUID(),
	OFFLOAD_MANUAL_EXECUTIONS_TO_WORKERS: 'true',
};
/** n8n then notices a dead worker in under a minute. */
const SHORT_LOCKS = {
	QUEUE_WORKER_LOCK_DURATION: 20_000,
	QUEUE_WORKER_LOCK_RENEW_TIME: 4000,
	QUEUE_WORKER_STALLED_INTERVAL: 5000,
};
let servers;
let firstWorker;
let secondStarting;
// As in examples/docker: a worker comes first, on an empty database, and the editor's tests run on workers.
const scene = useN8n(async () => ({
	env: { ...(servers = await startQueueServers()).env, ...AS_COMPOSE, ...SHORT_LOCKS },
	async first(n8n) {
		const port = await freePort();
		const health = { QUEUE_HEALTH_CHECK_ACTIVE: 'true', QUEUE_HEALTH_CHECK_PORT: port };
		firstWorker = await n8n.startWorker({ ...health, N8N_WORKER_SERVER_ADDRESS: '127.0.0.1' });
		const ready = () => fetch(`http://127.0.0.1:${port}/healthz/readiness`).catch(() => ({}));
		await until(async () => (await ready()).ok, LONG);
		secondStarting = n8n.startWorker();
	},
}));
beforeAll(() => secondStarting);
afterAll(() => servers?.stop());

/** Each execution publishes the id of its match, from a worker, into another namespace. */
const listen = () =>
	scene.listen(
		{ includeContent: false },
		{
			steps: [action({ textSource: 'field', textField: 'message_id', options: TINY })],
		},
	);
const handled = () =>
	scene.standin.messages
		.filter(({ namespace }) => namespace === TINY.namespace)
		.map(({ text }) => text);
const publish = (count) => Array.from({ length: count }, () => scene.standin.publish('refund'));

test('300 matches, each sent three times, give 300 executions', async () => {
	scene.standin.settings.repeat = 3;
	const id = await listen();
	const ids = publish(300);
	await until(async () => (await scene.n8n.count(id, 'success')) >= 300, LONG);
	await delay(3000);
	expect([await scene.n8n.count(id, 'success'), await scene.n8n.count(id, 'error')]).toEqual([
		300, 0,
	]);
	expect(handled().sort()).toEqual(ids);
});

holdsInEveryMode(scene);
followEveryReport(scene);

test('a killed worker stops nothing else, and doing what the report says runs the matches that it held', async () => {
	const id = await listen();
	scene.standin.settings.latencyMs = 500;
	const ids = publish(100);
	await until(() => handled().length >= 30 && scene.standin.inFlight === 5, {
		...LONG,
		everyMs: 5,
	});
	await end(firstWorker, 'SIGKILL');

	const lost = await until(async () => {
		const failures = await scene.n8n.executions(id, 'error');
		const reported = failures.flatMap(({ error }) => error?.description?.match(/msg_\w+/g) ?? []);
		return reported.length + (await scene.n8n.count(id, 'success')) >= 100 && reported;
	}, LONG);
	expect(lost.length).toBeLessThanOrEqual(5);
	expect(ids.filter((each) => !handled().includes(each) && !lost.includes(each))).toEqual([]);
	expect(new Set(handled()).size).toBe(handled().length);
	expect(scene.standin.requests('subscribe')).toHaveLength(1);

	for (const { id: report, error } of await scene.n8n.executions(id, 'error'))
		if (/Press Retry/.test(error?.description)) await scene.n8n.retry(report);
	await scene.n8n.executions(id, 'success', 100);
	await delay(3000);
	expect(
		(await scene.items(id, 100, 'Trigger')).map(({ message_id }) => message_id).sort(),
	).toEqual(ids);
});

const { TINY } = require('../standin');
const { startQueueServers } = require('../support/n8n/queueServers');
const { useN8n } = require('../support/n8n/scene');
const { end } = require('../support/n8n/server');
const { delay, until } = require('../support/until');
const { action } = require('../support/workflows');

const LONG = { timeoutMs: 600_000, everyMs: 500 };
let servers;
let workers;
const scene = useN8n(async () => (servers = await startQueueServers()));
beforeAll(async () => (workers = [await scene.n8n.startWorker(), await scene.n8n.startWorker()]));
afterAll(() => servers?.stop());

/** Each execution publishes the id of its match, from a worker, into another namespace. */
const listen = () =>
	scene.listen(
		{},
		{ steps: [action({ textSource: 'field', textField: 'message_id', options: TINY })] },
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

test('a restart of main opens one stream, and a match from before it does not run again', async () => {
	const id = await listen();
	const [before] = publish(1);
	await scene.items(id, 1);
	await scene.n8n.restart();
	await scene.streams(1);
	scene.standin.streams[0].match(before);
	const [after] = publish(1);
	await scene.items(id, 2);
	await delay(15_000);
	expect(handled()).toEqual([before, after]);
	expect(scene.standin.requests('subscribe')).toHaveLength(2);
});

test('the way that the manual gives keeps a workflow from feeding itself, and a report of 1.1 is stored', async () => {
	const metadata = { values: [{ name: 'source', value: 'summary' }] };
	const metadataFilter = { values: [{ name: 'source', operator: 'isNot', value: 'summary' }] };
	const steps = [action({ text: 'a summary of the refund', metadata }, { name: 'Done' })];
	const id = await scene.listen({ options: { metadataFilter } }, { steps, typeVersion: 1.1 });
	publish(1);
	await scene.items(id, 1);
	await delay(4000);
	expect(scene.standin.messages).toHaveLength(2);
	scene.standin.streams[0].drop();
	expect(await scene.reports(id, 1)).toMatchObject([
		{ message: expect.stringMatching(/disconnected/) },
	]);
});

test('a killed worker stops nothing else, and the matches that it held are reported by id', async () => {
	const id = await listen();
	scene.standin.settings.latencyMs = 500;
	const ids = publish(100);
	await until(() => handled().length >= 30 && scene.standin.inFlight === 5, {
		...LONG,
		everyMs: 5,
	});
	await end(workers[0], 'SIGKILL');

	const lost = await until(async () => {
		const failures = await scene.n8n.executions(id, 'error');
		const reported = failures.flatMap(({ error }) => error?.description?.match(/msg_\w+/g) ?? []);
		return reported.length + (await scene.n8n.count(id, 'success')) >= 100 && reported;
	}, LONG);
	expect(lost.length).toBeLessThanOrEqual(5);
	expect(ids.filter((each) => !handled().includes(each) && !lost.includes(each))).toEqual([]);
	expect(new Set(handled()).size).toBe(handled().length);
	const [later] = publish(1);
	await until(() => handled().includes(later), LONG);
	expect(scene.standin.requests('subscribe')).toHaveLength(1);
});

const { once } = require('node:events');
const http = require('node:http');
const { useScene } = require('../../support/scene');
const { testRun } = require('../../support/triggers');

const scene = useScene();
const { pass, send, stream } = scene;
let monitor, calls, answer, heartbeatUrl;
beforeEach(async () => {
	[calls, answer] = [[], (response) => response.end()];
	monitor = http.createServer(({ method, url, headers }, response) => {
		calls.push([method, url, headers.authorization]);
		answer(response);
	});
	await once(monitor.listen(0, '127.0.0.1'), 'listening');
	heartbeatUrl = `http://127.0.0.1:${monitor.address().port}/push/secret?status=up`;
});
afterEach(() => monitor.close().closeAllConnections());

async function callsIn(ms) {
	const before = calls.length;
	await pass(ms, 2000);
	return calls.length - before;
}

test('it is called about once a minute while the trigger listens, not while it is stopped, and again after Retry', async () => {
	const trigger = await scene.listen({ options: { heartbeatUrl } });
	const requests = scene.standin.log.length;
	expect([await callsIn(180_000), calls[0], scene.standin.log.length]).toEqual([
		4,
		['GET', '/push/secret?status=up', undefined],
		requests,
	]);
	stream().drop();
	await pass(2000);
	expect(await callsIn(180_000)).toBe(0);
	const before = calls.length;
	await scene.skipping(trigger.retry(trigger.reports[0]));
	await pass(10_000);
	expect(calls).toHaveLength(before + 1);
});

test.each([
	['n8n takes no execution', (trigger) => (trigger.row.away = true)],
	['no text can be found', () => scene.standin.fail('search', 'unavailable', { times: Infinity })],
])('it is not called while %s', async (_, fault) => {
	const trigger = await scene.listen({ options: { heartbeatUrl } });
	await scene.clock.skipUntil(() => calls.length);
	fault(trigger);
	send(1);
	await pass(130_000, 2000);
	expect(await callsIn(120_000)).toBe(0);
});

test.each([
	['hangs', () => {}],
	['fails', (response) => response.writeHead(500).end()],
])('a monitor that %s holds up no match, and its address is in no log', async (_, fault) => {
	answer = fault;
	const trigger = await scene.listen({ options: { heartbeatUrl } });
	await scene.clock.skipUntil(() => calls.length);
	const ids = send(1);
	await pass();
	expect([trigger.ran, trigger.reports]).toEqual([ids, []]);
	expect(trigger.logged.join() + scene.process.journal).not.toMatch(/secret|127\.0/);
});

test('a value that is no address is refused, and not repeated', async () => {
	const { message } = await scene
		.listen({ options: { heartbeatUrl: 'push/secret' } })
		.catch((error) => error);
	expect([/Heartbeat URL/.test(message), /secret/.test(message)]).toEqual([true, false]);
});

test('its address is in no report', async () => {
	const trigger = await scene.listen({ options: { heartbeatUrl } });
	stream().drop();
	await scene.clock.skipUntil(() => trigger.reports.length);
	expect(trigger.reports[0].node.name).toBe('Trigger');
	expect(JSON.stringify({ ...trigger.reports[0] })).not.toContain('secret');
});

test.each([301, 404])('Execute step says that the monitor answers %d', async (status) => {
	answer = (response) => response.writeHead(status).end();
	scene.standin.seed('refund');
	const { error } = await testRun(scene.standin.credential, {
		about: 'refund',
		options: { heartbeatUrl },
	}).result;
	expect(error.message).toBe(
		`The monitor at Heartbeat URL did not take the call (status ${status})`,
	);
});

test('Execute step gives the monitor no all-clear while the published trigger is stopped', async () => {
	const trigger = await scene.listen({ options: { heartbeatUrl } });
	scene.standin.seed('refund');
	const runTest = () =>
		testRun(scene.standin.credential, trigger.parameters, {
			ids: trigger.ids,
			process: scene.process,
		}).result;
	await pass(2000);
	calls.length = 0;
	await runTest();
	expect(calls.splice(0)).toHaveLength(1);
	stream().drop();
	await scene.clock.skipUntil(() => trigger.reports.length);
	calls.length = 0;
	expect([(await runTest()).hints, calls]).toEqual([
		expect.arrayContaining([expect.stringMatching(/^Heartbeat URL was not called/)]),
		[],
	]);
});

const { once } = require('node:events');
const net = require('node:net');
const { clientFor } = require('../../dist/nodes/Semantik/api/accounts');
const { apiKeyAuth } = require('../../dist/nodes/Semantik/api/auth');
const { Transport } = require('../../dist/nodes/Semantik/api/transport');
const { version } = require('../../package.json');
const { TARGET } = require('../standin');
const { Refusal } = require('../standin/refusal');
const { START, startWorkflow } = require('../support/engine');
const { useScene } = require('../support/scene');
const { delay, until } = require('../support/until');
const { action, chain } = require('../support/workflows');

const scene = useScene();
const ports = () => scene.standin.log.map(({ port }) => port);
const start = (text) => startWorkflow(scene.standin.credential, chain(START, action({ text })));

test('executions of one account share a connection, another key has its own, and both close when idle', async () => {
	scene.standin.server.keepAliveTimeout = 3000;
	const credential = { ...scene.standin.credential, apiKey: scene.standin.access.addApiKey() };
	for (const options of [{}, {}, { credential }, {}]) {
		await scene.publish({ text: 'a' }, options);
		// undici frees a connection one turn after its reply.
		await delay(20);
	}
	const [first, , other] = ports();
	expect([ports(), first === other]).toEqual([[first, first, other, first], false]);
	await until(() => scene.standin.sockets.size === 0);
});

test('a connection is not shared across egress rules', async () => {
	const account = { baseUrl: scene.standin.url, auth: apiKeyAuth(scene.standin.apiKey) };
	const { signal } = new AbortController();
	const rules = () => ({
		validateUrl: async () => ({ ok: true }),
		createSecureLookup: () => undefined,
	});
	for (const egress of [rules(), rules()]) {
		await clientFor({ account, egress, clock: scene.clock, signal }).search({
			...TARGET,
			query: 'MATCH DISTANCE("a")',
			limit: 1,
		});
		await delay(20);
	}
	expect(new Set(ports()).size).toBe(2);
});

test("one cancelled execution does not cut another's request", async () => {
	const held = [];
	scene.standin.intercept('publish', (_, serve) => held.push(serve), 2);
	const cancelled = start('a');
	await until(() => held.length === 1);
	const other = start('b');
	await until(() => held.length === 2);
	cancelled.cancel();
	await cancelled;
	held[1]();
	expect([(await other).status, scene.standin.log.length]).toEqual(['success', 2]);
});

test('a 429 that one execution gets holds the next back too', async () => {
	scene.standin.fail('publish', 'rate_limited', { retryAfterMs: 400 });
	const first = start('a');
	await until(() => scene.standin.sockets.size && scene.standin.log.length);
	await delay(50);
	await Promise.all([first, start('b')]);
	const [refused, ...later] = scene.standin.log.map(({ at }) => at);
	expect(later.map((at) => at - refused >= 399)).toEqual([true, true]);
});

test('every request names the package, and the stream asks for no compression', async () => {
	const credential = scene.standin.clientKeyCredential();
	await scene.listen({ authentication: 'clientKey' }, { credential });
	await scene.publish({ text: 'a' });
	expect(scene.standin.log.map(({ headers }) => headers['user-agent'])).toEqual(
		Array(4).fill(`n8n-nodes-semantik/${version}`),
	);
	expect(scene.standin.requests('subscribe')[0].headers['accept-encoding']).toBe('identity');
});

describe('an attempt ends at its deadline', () => {
	const life = () => new AbortController();
	const post = (url, { signal }) =>
		new Transport({ signal, clock: scene.clock })
			.poster(signal)({ url: new URL(url), headers: {}, body: '' })
			.catch((error) => error);

	test('on a reply that drips', async () => {
		const stop = life();
		let response;
		scene.standin.intercept('health', (each) => (response = each).write(' '));
		const result = post(`${scene.standin.url}/v1/health`, stop);
		await until(() => response);
		for (let drip = 0; drip < 31; drip++)
			await scene.clock.skip(1000).then(() => response.write(' '));
		expect(await result).toMatchObject({
			message: expect.stringMatching(/did not end within 30 s/),
			facts: { uncertain: true },
		});
		await until(() => scene.standin.sockets.size === 0);
		stop.abort();
	});

	test('on a proxy that never answers CONNECT', async () => {
		const stop = life();
		const sockets = [];
		const proxy = net.createServer((socket) => sockets.push(socket.on('error', () => {})));
		await once(proxy.listen(0, '127.0.0.1'), 'listening');
		const before = { ...process.env };
		Object.assign(process.env, {
			https_proxy: `http://127.0.0.1:${proxy.address().port}`,
			no_proxy: 'none',
		});
		const result = post(`https://127.0.0.1:${scene.standin.port}/`, stop);
		await until(() => sockets.length);
		process.env = before;
		await scene.clock.skip(10_000);
		expect(await result).toMatchObject({
			message: expect.stringMatching(/was made within 10 s/),
			facts: { uncertain: false },
		});
		stop.abort();
		for (const socket of sockets) socket.destroy();
		proxy.close();
	});
});

test('under a rate limit runs take turns: a single item does not wait behind an import', async () => {
	const unanswered = [];
	scene.standin.intercept('publish', (response) => unanswered.push(response), 64);
	const parameters = { text: 'import', options: { concurrency: 64 } };
	const importing = scene.publish(parameters, { items: Array(64).fill({}) });
	await until(() => unanswered.length === 64);
	const refusal = new Refusal('rate_limited', 'too many', { retryAfterMs: 1000 });
	for (const response of unanswered) refusal.send(response);
	await delay(100);
	await Promise.all([scene.publish({ text: 'single' }), importing]);
	expect(scene.standin.messages.findIndex(({ text }) => text === 'single')).toBeLessThan(4);
});

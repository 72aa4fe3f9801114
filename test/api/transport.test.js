const { proxyFor } = require('../../dist/nodes/Semantik/api/dispatcher');
const { StandIn } = require('../standin');
const { startProxy, startSocksProxy } = require('../support/proxy');
const { useScene } = require('../support/scene');
const { until } = require('../support/until');

const scene = useScene();

describe('behind a proxy', () => {
	const environment = { ...process.env };
	let proxy;
	beforeEach(async () => {
		proxy = await startProxy();
		proxy.ports.add(scene.standin.port);
		for (const name of Object.keys(process.env))
			if (/_proxy$/i.test(name)) delete process.env[name];
		process.env.HTTP_PROXY = proxy.url;
	});
	afterEach(async () => {
		for (const name of Object.keys(process.env)) delete process.env[name];
		Object.assign(process.env, environment);
		await proxy.stop();
	});

	async function listenAndPublish() {
		const [authentication, credential] = ['clientKey', scene.standin.clientKeyCredential()];
		const trigger = await scene.listen({ authentication }, { credential });
		await scene.publish({ authentication, text: 'refund' }, { credential });
		await until(() => trigger.ran.length === 1);
		await trigger.close();
	}

	test('the token exchange, the stream and an action all go through it', async () => {
		await listenAndPublish();
		expect(proxy.seen).toEqual(
			['/oauth2/token', '/v1/search', '/v1/subscribe', '/v1/publish', '/v1/search'].map(
				(path) => `POST ${path}`,
			),
		);
	});

	test.each([
		['HTTP_PROXY', (url) => url.replace('http://', '')],
		['ALL_PROXY', (url) => url],
	])('%s is read as n8n reads it', async (name, written) => {
		delete process.env.HTTP_PROXY;
		process.env[name] = written(proxy.url);
		await listenAndPublish();
		expect(proxy.seen).toHaveLength(5);
	});

	test('a plain SOCKS5 proxy works', async () => {
		const socks = await startSocksProxy(scene.standin.port);
		process.env.HTTP_PROXY = socks.url;
		await listenAndPublish().finally(socks.stop);
		expect(socks.seen).toContain('CONNECT');
	});

	test('https falls back to HTTP_PROXY, but not for a host in NO_PROXY', () => {
		const url = new URL('https://semantik.test');
		expect(proxyFor(url)).toBe(proxy.url);
		process.env.NO_PROXY = 'semantik.test:443';
		expect(proxyFor(url)).toBe('');
	});

	test('a connection is not reused when the proxy has changed', async () => {
		await scene.publish({ text: 'a' });
		delete process.env.HTTP_PROXY;
		await scene.publish({ text: 'b' });
		expect([proxy.seen.length, scene.standin.messages.length]).toEqual([1, 2]);
	});

	test('a proxy that is no address is named, and not quoted', async () => {
		process.env.HTTP_PROXY = 'http://user:secret@';
		const { error, stored } = await scene.publish({ text: 'a' });
		expect(error.description).toMatch(/correct HTTPS_PROXY, HTTP_PROXY or ALL_PROXY/);
		expect(stored).not.toContain('secret');
	});

	test('none of them does for a host in NO_PROXY', async () => {
		process.env.NO_PROXY = 'example.com, 127.0.0.1';
		await listenAndPublish();
		expect(proxy.seen).toEqual([]);
	});
});

test.each([301, 302, 307, 308])('a %d redirect is never followed', async (status) => {
	const elsewhere = await StandIn.start();
	const redirect = (response, _serve, { endpoint }) =>
		response.writeHead(status, { location: `${elsewhere.url}/v1/${endpoint}` }).end();
	for (const path of ['publish', 'subscribe', 'token']) scene.standin.intercept(path, redirect);
	const credential = scene.standin.clientKeyCredential();
	const errors = [
		(await scene.publish({ text: 'a' })).error,
		(await scene.publish({ text: 'a', authentication: 'clientKey' }, { credential })).error,
		await scene.listen().catch((error) => error),
	];
	await elsewhere.stop();
	for (const { message } of errors) expect(message).toMatch(/redirect, which is never followed/);
	expect(elsewhere.connections).toBe(0);
});

test('a reply with no end is refused at 16 MiB', async () => {
	scene.standin.intercept('search', (response) => {
		const write = () => response.write(Buffer.alloc(2 ** 20, ' '));
		response.on('drain', write);
		write();
	});
	expect((await scene.search({ about: 'a' })).error.message).toMatch(/^The reply is over 16 MiB/);
	await until(() => scene.standin.sockets.size === 0);
});

test('a key that the server echoes reaches no error', async () => {
	const { apiKey } = scene.standin;
	const message = `bad header: Bearer ${apiKey}`;
	for (const path of ['publish', 'subscribe'])
		scene.standin.fail(path, 'unauthorized', { message });
	const { error, stored } = await scene.publish({ text: 'a' });
	const refusal = await scene.listen().catch((error) => error);
	for (const { message } of [error, refusal])
		expect(message).toMatch(/^Semantik did not accept the key: bad header: Bearer \[key\]/);
	expect(stored + JSON.stringify(refusal)).not.toContain(apiKey);
});

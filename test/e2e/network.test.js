const fs = require('node:fs');
const path = require('node:path');
const { StandIn } = require('../standin');
const { certificate } = require('../support/certificate');
const { SLOW } = require('../support/n8n/editorApi');
const { line } = require('../support/n8n/install');
const { tempDir } = require('../support/n8n/package');
const { useN8n } = require('../support/n8n/scene');
const { startProxy } = require('../support/proxy');
const { until } = require('../support/until');
const { action, chain, trigger } = require('../support/workflows');

const dir = tempDir('tls');
afterAll(() => fs.rmSync(dir, { recursive: true }));

const byName = (credential) =>
	JSON.parse(JSON.stringify(credential).replaceAll('127.0.0.1', 'localhost'));

/** Test, the token exchange, the stream, the heartbeat and an action, all with `credential`. */
async function useEveryPath(scene, credential) {
	const authentication = 'clientKey';
	expect(await scene.n8n.testCredential({ ...credential })).toMatchObject({ status: 'OK' });
	// Another key, or the token of the test would be used again.
	scene.credentials = await scene.n8n.createCredential({
		...credential,
		...scene.standin.access.addClientKey('ec'),
	});
	const id = await scene.listen({
		authentication,
		options: { heartbeatUrl: `${credential.baseUrl}/v1/health` },
	});
	await until(() => scene.standin.requests('health').length);
	const [{ message_id }] = (await scene.run(action({ authentication, text: 'refund' }))).output;
	expect(await scene.items(id, 1)).toMatchObject([{ message_id }]);
}

describe('behind a proxy, with a private authority', () => {
	let proxy;
	const scene = useN8n(async () => {
		proxy = await startProxy();
		const { file, tls } = certificate(dir, 'trusted');
		const proxies = {
			HTTPS_PROXY: proxy.url,
			https_proxy: proxy.url,
			NO_PROXY: 'localhost',
			no_proxy: 'localhost',
		};
		return {
			standin: { tls },
			env: { ...proxies, NODE_EXTRA_CA_CERTS: file, N8N_LOG_LEVEL: 'debug' },
		};
	});
	beforeEach(() => {
		proxy.ports.add(scene.standin.port);
		proxy.seen.length = 0;
	});
	afterAll(() => proxy.stop());

	test('every connection is a tunnel through HTTPS_PROXY', async () => {
		await useEveryPath(scene, scene.standin.clientKeyCredential());
		expect(scene.standin.requests('token')).toHaveLength(2);
		expect(proxy.seen).toEqual(Array(scene.standin.connections).fill('CONNECT'));
	});

	test('none is for a host in NO_PROXY', async () => {
		await useEveryPath(scene, byName(scene.standin.clientKeyCredential()));
		expect(proxy.seen).toEqual([]);
	});

	test('a certificate from another authority is refused before the key is sent', async () => {
		const other = await StandIn.start(certificate(dir, 'other'));
		proxy.ports.add(other.port);
		scene.credentials = await scene.n8n.createCredential(other.credential);
		const { error } = await scene.run(action({ text: 'a' }));
		await other.stop();
		expect(error.message).toMatch(/^The certificate of .* is not trusted/);
		expect(other.log).toEqual([]);
	});

	test("after a run of failures no secret is in n8n's database or logs", async () => {
		const { n8n, standin } = scene;
		const echo =
			(status) =>
			(response, _serve, { headers, raw }) =>
				response
					.writeHead(status)
					.end(JSON.stringify({ error: 'echo', message: `${headers.authorization ?? raw}` }));
		const clientKey = standin.clientKeyCredential();
		const errorWorkflow = await scene.errorWorkflow();
		const id = await scene.listen({ onDisconnect: 'reopen' }, { settings: { errorWorkflow } });
		standin.intercept('subscribe', echo(400));
		standin.streams[0].write(`event: match\ndata: ${standin.apiKey}\n\n`);
		standin.streams[0].drop();
		await n8n.executions(id, 'error', 3);
		for (const [authentication, data] of Object.entries({
			apiKey: standin.credential,
			clientKey,
		})) {
			scene.credentials = await n8n.createCredential(data);
			for (const status of [200, 307, 403]) {
				standin.intercept('publish', echo(status));
				expect((await scene.run(action({ authentication, text: 'a' }))).status).toBe('error');
			}
			standin.loseReply('search', 7);
			expect((await n8n.testCredential(data)).status).toBe('Error');
			expect(
				(await scene.run(action({ authentication, operation: 'search', about: 'a' }))).status,
			).toBe('error');
		}

		const files = fs
			.readdirSync(path.join(n8n.folder, '.n8n'))
			.filter((name) => /sqlite|\.log$/.test(name));
		const kept =
			n8n.output +
			files.map((name) => fs.readFileSync(path.join(n8n.folder, '.n8n', name), 'latin1'));
		const secrets = [
			standin.apiKey,
			clientKey.privateKey.split('\n')[1],
			...standin.access.tokens.keys(),
		];
		expect(kept.includes('Bearer [key]')).toBe(true);
		expect(secrets.filter((secret) => kept.includes(secret))).toEqual([]);
	});
});

// n8n 1.123 has no egress filter.
(line === '1.123' ? describe.skip : describe)("under n8n's egress filter", () => {
	const scene = useN8n(() => ({
		env: { N8N_SSRF_PROTECTION_ENABLED: 'true', N8N_SSRF_ALLOWED_HOSTNAMES: 'localhost' },
	}));

	test('nothing connects to an address that it blocks', async () => {
		const { n8n, standin } = scene;
		const blocked = /egress filter does not allow a connection to 127\.0\.0\.1/;
		const clientKey = { ...standin.clientKeyCredential(), baseUrl: byName(standin.url) };
		for (const [authentication, data] of Object.entries({
			apiKey: standin.credential,
			clientKey,
		})) {
			scene.credentials = await n8n.createCredential(data);
			expect((await n8n.testCredential(data)).message).toMatch(blocked);
			expect((await scene.run(action({ authentication, text: 'a' }))).error.message).toMatch(
				blocked,
			);
		}
		const before = n8n.output.length;
		scene.credentials = await n8n.createCredential(standin.credential);
		await scene.publish(chain(trigger({ about: 'a' })));
		await until(() => blocked.test(n8n.output.slice(before)), SLOW);
		expect(standin.connections).toBe(0);
	});

	test('nor does the heartbeat', async () => {
		const { n8n, standin } = scene;
		scene.credentials = await n8n.createCredential(byName(standin.credential));
		await scene.listen({ options: { heartbeatUrl: `${standin.url}/v1/health` } });
		await until(() => n8n.output.includes('could not call its Heartbeat URL'), SLOW);
		expect(standin.requests('health')).toEqual([]);
	});

	test('everything works with a host that it allows', async () => {
		await useEveryPath(scene, byName(scene.standin.clientKeyCredential()));
	});
});

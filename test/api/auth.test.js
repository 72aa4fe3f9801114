const { generateKeyPairSync } = require('node:crypto');
const { START, startWorkflow } = require('../support/engine');
const { useScene } = require('../support/scene');
const { delay, until } = require('../support/until');
const { action, chain } = require('../support/workflows');

const scene = useScene();
const authentication = 'clientKey';
const exchanges = () => scene.standin.requests('token').length;
const publish = (credential, items) =>
	scene.publish({ authentication, text: 'refund' }, { credential, items });

test.each([
	['ed25519', 'pkcs8'],
	['ec', 'pkcs8'],
	['ec', 'sec1'],
])('a %s key in %s works, whatever became of its line breaks', async (type, encoding) => {
	for (const lineBreak of ['\n', '\r\n', ' ', '', '\\n']) {
		const credential = scene.standin.clientKeyCredential(type, encoding);
		credential.privateKey = credential.privateKey.replaceAll('\n', lineBreak);
		expect((await publish(credential)).error).toBeUndefined();
	}
	expect(scene.standin.messages).toHaveLength(5);
});

test('concurrent requests and executions share one exchange, and later ones its token', async () => {
	const credential = scene.standin.clientKeyCredential();
	scene.standin.settings.latencyMs = 30;
	await Promise.all([1, 2].map(() => publish(credential, Array(20).fill({}))));
	await publish(credential);
	expect([exchanges(), scene.standin.messages.length]).toEqual([1, 41]);
});

test('cancelling the execution that began an exchange does not fail the others', async () => {
	const credential = scene.standin.clientKeyCredential();
	scene.standin.intercept('token', () => {});
	const first = startWorkflow(credential, chain(START, action({ authentication, text: 'a' })));
	await until(exchanges);
	const second = publish(credential);
	await delay(50);
	first.cancel();
	expect((await second).output).toHaveLength(1);
});

test('a token is renewed before it expires, so no request is refused', async () => {
	const credential = scene.standin.clientKeyCredential();
	const options = { includeContent: true };
	const trigger = await scene.listen({ authentication, options }, { credential });
	await scene.clock.skip(270_000);
	scene.standin.publish('refund');
	await scene.clock.skipUntil(() => trigger.items.length);
	expect(trigger.items[0].content).toBe('refund');
	expect(exchanges()).toBe(2);
	expect(scene.standin.log.filter(({ refused }) => refused)).toEqual([]);
});

test('a token that the service refuses is replaced, once', async () => {
	const credential = scene.standin.clientKeyCredential();
	scene.standin.fail('publish', 'unauthorized');
	expect((await publish(credential)).output).toHaveLength(1);
	scene.standin.fail('publish', 'unauthorized', { times: Infinity });
	expect((await publish(credential)).error.message).toMatch(/did not accept the key/);
	expect(exchanges()).toBe(3);
});

test('an exchange that fails for a moment is repeated with a new assertion', async () => {
	scene.standin.loseReply('token');
	expect((await publish(scene.standin.clientKeyCredential())).output).toHaveLength(1);
	expect(scene.standin.access.usedJtis.size).toBe(2);
});

const pem = (type, options, half = 'privateKey', encoding = 'pkcs8') =>
	generateKeyPairSync(type, options)[half].export({ type: encoding, format: 'pem' });

test.each([
	["someone else's key", () => pem('ed25519'), 'Noetive did not accept the client key'],
	[
		'a P-384 key',
		() => pem('ec', { namedCurve: 'P-384' }),
		'Private Key is neither Ed25519 nor P-256',
	],
	['a public key', () => pem('ed25519', {}, 'publicKey', 'spki'), 'Private Key cannot be read'],
])('%s is named as the cause, and is not in the execution', async (_, make, message) => {
	const privateKey = make();
	const { error, stored } = await publish({ ...scene.standin.clientKeyCredential(), privateKey });
	expect(error.message).toBe(message);
	expect(stored).not.toContain(privateKey.split('\n')[1]);
});

test('items that share a failed exchange each count their own tries', async () => {
	scene.standin.intercept('token', (r) => r.writeHead(502, { 'retry-after': '0.001' }).end(), 99);
	const { output } = await scene.publish(
		{ authentication, text: 'a' },
		{
			credential: scene.standin.clientKeyCredential(),
			items: Array(4).fill({}),
			onError: 'continueRegularOutput',
		},
	);
	expect(output.map(({ error }) => error.match(/Tried \d+ times/g))).toEqual(
		Array(4).fill(['Tried 6 times']),
	);
});

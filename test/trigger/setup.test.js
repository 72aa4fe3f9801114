const { frame } = require('../standin/streams');
const { IDS_ONLY, useScene } = require('../support/scene');
const { delay, until } = require('../support/until');

const scene = useScene(IDS_ONLY);
const subscribes = () => scene.standin.requests('subscribe').length;
const openOnly = (response) => response.writeHead(200, { 'content-type': 'text/event-stream' });

/** The error of an activation that fails, with its waits skipped. It leaves nothing open. */
async function refusal(parameters) {
	let error;
	scene.listen(parameters).catch((thrown) => (error = thrown));
	await scene.clock.skipUntil(() => error, 250);
	await until(() => scene.standin.streams.length === 0);
	expect(scene.clock.timers.size).toBe(0);
	return error;
}

test('activation succeeds on the subscribed frame, and not on the 200', async () => {
	let stream;
	scene.standin.intercept('subscribe', (response) =>
		(stream = openOnly(response)).write(': hi\n\n'),
	);
	let trigger;
	scene.listen().then((started) => (trigger = started));
	await until(() => stream);
	await delay(100);
	expect(trigger).toBeUndefined();
	stream.write(
		frame('subscribed', '{"subscription_id":"s"}') + frame('match', '{"message_id":"a"}'),
	);
	await until(() => trigger?.ran.length);
	expect(trigger.ran).toEqual(['a']);
});

test.each([
	['a 503', () => scene.standin.fail('subscribe', 'unavailable')],
	['a cut connection', () => scene.standin.loseReply('subscribe')],
	[
		'an end before the first frame',
		() => scene.standin.intercept('subscribe', (r) => openOnly(r).end()),
	],
])('%s during setup is retried, and is no report', async (_, fault) => {
	fault();
	const trigger = await scene.listen();
	expect([subscribes(), scene.standin.streams.length, trigger.reports]).toEqual([2, 1, []]);
});

test('a first frame that is held back fails after 3 attempts of 15 s', async () => {
	scene.standin.intercept('subscribe', (response) => openOnly(response).flushHeaders(), Infinity);
	const error = await refusal();
	expect(error.message).toMatch(
		'The subscription did not start. Semantik did not confirm it within 15 s. If n8n is behind',
	);
	expect(subscribes()).toBe(3);
});

test.each([
	[
		/answer \(200\) is not one that Semantik gives/,
		() =>
			scene.standin.intercept('subscribe', (r) =>
				r.setHeader('content-type', 'text/html').end('<html>'),
			),
	],
	[/did not accept the key/, () => scene.standin.revokeKey()],
	[/unknown namespace/, () => scene.standin.namespaces.clear()],
])('%s fails at once', async (message, fault) => {
	fault();
	expect((await refusal()).message).toMatch(message);
	expect(subscribes()).toBe(1);
});

test.each([
	['line 1, column 7', { queryMode: 'semql', query: 'MATCH NEAR("a")' }],
	['remove TOP', { queryMode: 'semql', query: 'MATCH DISTANCE("a") TOP 3' }],
	['Group "a b" is not a name', { options: { group: 'a b' } }],
	['Batch Size is 0', { options: { batchSize: 0 } }],
])('a mistake in the form is named: %s', async (message, parameters) => {
	expect((await refusal(parameters)).message).toContain(message);
});

test("behind a proxy that buffers, n8n's five tries end with our cause, and within its 85 s", async () => {
	scene.standin.intercept('subscribe', () => {}, Infinity);
	const [startedAt, ids] = [scene.clock.now(), { workflow: 'w', node: 'n' }];
	for (const waitMs of [1000, 2000, 4000, 8000, 0]) {
		const { message } = await scene.skipping(
			scene.listen({}, { ids }).catch((error) => error),
			250,
		);
		expect(message).toMatch(/did not confirm it within 15 s. If n8n is behind/);
		await scene.clock.skip(waitMs);
	}
	expect(scene.clock.now() - startedAt).toBeLessThan(85_000);
});

test("n8n's new engine is refused", async () => {
	const change = (definition) => (definition.settings = { engineType: 'v2' });
	await expect(scene.listen({}, { change })).rejects.toThrow(
		/cannot run on n8n's new engine.*Remove the setting/,
	);
	expect(scene.standin.log).toEqual([]);
});

test('a setup that takes 12 s succeeds at the first attempt', async () => {
	scene.standin.intercept('subscribe', (_, serve) => scene.clock.after(12_000, serve));
	const starting = scene.listen();
	await until(subscribes);
	await scene.clock.skip(12_000);
	await starting;
	expect(subscribes()).toBe(1);
});

test.each([
	[/^About is empty\. Say what the messages should be about/, { about: '' }],
	[/^Semantik did not accept the key.*Put a current key/, {}],
	[
		/^Look Back cannot be used with Group.*remove Group/,
		{ options: { lookBack: '1h', group: 'a' } },
	],
	[/^Look Back "soon" is not a length of time.*24h/, { options: { lookBack: 'soon' } }],
])(
	'the message alone, which is all that n8n shows, has the fix: %s',
	async (message, parameters) => {
		scene.standin.revokeKey();
		await expect(scene.listen(parameters)).rejects.toThrow(message);
	},
);

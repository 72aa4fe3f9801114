const { frame } = require('../standin/streams');
const { useScene } = require('../support/scene');
const { delay, until } = require('../support/until');

const scene = useScene();
const subscribes = () => scene.standin.requests('subscribe').length;
const openOnly = (response) => response.writeHead(200, { 'content-type': 'text/event-stream' });

/** The error of an activation that fails, with its waits skipped. It leaves nothing open. */
async function refusal(parameters) {
	let error;
	scene.listen(parameters).catch((thrown) => (error = thrown));
	await scene.clock.skipUntil(() => error, 100);
	await until(() => scene.standin.sockets.size === 0);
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

test('a first frame that is held back fails after 3 attempts of 5 s', async () => {
	scene.standin.intercept('subscribe', (response) => openOnly(response).flushHeaders(), Infinity);
	const error = await refusal();
	expect(error.message).toBe(
		'The subscription did not start. Semantik did not confirm it within 5 s',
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
	['TOP is not allowed', { queryMode: 'semql', query: 'MATCH DISTANCE("a") TOP 3' }],
	['Group "a b" is not a name', { options: { group: 'a b' } }],
	['Batch Size is 0', { options: { batchSize: 0 } }],
	[
		'Catch Up cannot be used with Group',
		{ onDisconnect: 'reopen', catchUp: true, options: { group: 'a' } },
	],
])('a mistake in the form is named: %s', async (message, parameters) => {
	expect((await refusal(parameters)).message).toContain(message);
});

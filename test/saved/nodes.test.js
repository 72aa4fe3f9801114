// A node that was saved as an earlier version keeps what it had chosen, and gets today's behaviour.
const { useScene } = require('../support/scene');
const { action } = require('../support/workflows');

const scene = useScene();
const { pass, send, stream } = scene;

test.each([
	[1, {}, true],
	[1, { options: { includeContent: false } }, false],
	[1.1, {}, true],
	[1.2, {}, true],
	[1.2, { includeContent: false }, false],
	[1.2, { includeContent: '={{ 1 > 2 }}' }, false],
	[1.3, {}, true],
	[1.3, { options: { includeContent: false } }, false],
])('a trigger saved as %d with %j gives the text: %s', async (typeVersion, parameters, hasText) => {
	const trigger = await scene.listen(parameters, { typeVersion });
	send(1);
	await scene.clock.skipUntil(() => trigger.ran.length);
	expect('content' in trigger.items[0]).toBe(hasText);
});

test.each([
	[1, {}, true],
	[1, { catchUp: false }, false],
	[1.1, {}, true],
	[1.2, {}, true],
	[1.2, { catchUp: false }, false],
	[1.3, {}, true],
	[1.3, { options: { catchUp: false } }, false],
])('one saved as %d with %j catches up: %s', async (typeVersion, parameters, catchesUp) => {
	const trigger = await scene.listen({ ...parameters, onDisconnect: 'reopen' }, { typeVersion });
	const hidden = await scene.outage(() => send(1));
	await pass(15_000);
	expect(trigger.ran).toEqual(catchesUp ? hidden : []);
});

describe.each([1, 1.1])('one saved as %d', (typeVersion) => {
	test('does not feed itself', async () => {
		const steps = [action({ text: 'a summary of the refund' }, { typeVersion })];
		const trigger = await scene.listen({}, { typeVersion, steps });
		const ids = send(1);
		await pass(15_000, 200);
		expect([trigger.ran, scene.standin.messages.length]).toEqual([ids, 2]);
	});

	test('opens with an option that is gone, runs no match without its text, and reports it', async () => {
		const trigger = await scene.listen(
			{ options: { includeContent: true, contentWait: 5 } },
			{ typeVersion },
		);
		stream().match('unknown');
		await pass(920_000, 20_000);
		expect([trigger.ran, trigger.listed]).toEqual([[], ['unknown']]);
	});

	test('is recovered by Retry', async () => {
		const trigger = await scene.listen({}, { typeVersion });
		const missed = await scene.outage(() => send(2));
		await scene.clock.skipUntil(() => trigger.reports.length);
		await scene.skipping(trigger.retry(trigger.reports[0]));
		await pass(15_000);
		expect(trigger.ran.sort()).toEqual(missed);
	});
});

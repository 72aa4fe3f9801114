const { TINY } = require('../../standin');
const { IDS_ONLY, useScene } = require('../../support/scene');
const { testRun } = require('../../support/triggers');
const { delay, until } = require('../../support/until');

const scene = useScene(IDS_ONLY);
const stream = () => scene.standin.streams[0];
beforeEach(() => (scene.standin.server.keepAliveTimeout = 1000));
const count = (endpoint) => scene.standin.requests(endpoint).length;

async function expectNothingLeft() {
	// A connection that served a search is the account's, and closes when it has been idle.
	await until(() => scene.standin.sockets.size === 0);
	// The last timer is the one after which a close counts as a pause.
	await scene.clock.skip(3_600_000);
	expect(scene.clock.timers.size).toBe(0);
}

describe('closing, twice, leaves no socket, timer or report', () => {
	const REOPEN = { onDisconnect: 'reopen', catchUp: true };
	const hold = (endpoint) => scene.standin.intercept(endpoint, () => {});

	test.each([
		['on an open stream', {}, () => {}],
		['during backoff', REOPEN, () => (stream().drop(), delay(50))],
		[
			'during the setup of a new stream',
			REOPEN,
			() => (
				hold('subscribe'),
				stream().drop(),
				scene.clock.skipUntil(() => count('subscribe') === 2)
			),
		],
		[
			'during Catch Up',
			REOPEN,
			() => (hold('search'), stream().drop(), scene.clock.skipUntil(() => count('search') === 2)),
		],
	])('%s', async (_, parameters, reach) => {
		const trigger = await scene.listen(parameters);
		await reach();
		const reports = [...trigger.reports];
		await Promise.all([trigger.close(), trigger.close()]);
		await expectNothingLeft();
		expect(trigger.reports).toEqual(reports);
	});

	test('with a batch half full, and the match runs', async () => {
		const trigger = await scene.listen({ options: { batchSize: 10, batchWait: 600 } });
		stream().match('a');
		await delay(50);
		await scene.skipping(Promise.all([trigger.close(), trigger.close()]));
		await expectNothingLeft();
		expect([trigger.ran, trigger.reports]).toEqual([['a'], []]);
	});

	test('during a content lookup, and the match is reported', async () => {
		const trigger = await scene.listen({ includeContent: true });
		hold('search');
		stream().match('a');
		await scene.clock.skipUntil(() => count('search') === 2);
		await scene.skipping(Promise.all([trigger.close(), trigger.close()]));
		await expectNothingLeft();
		await until(() => trigger.reports.length);
		expect([trigger.ran, trigger.listed]).toEqual([[], ['a']]);
	});
});

describe('with matches that cannot start in time', () => {
	const ONE = { options: { maxInFlight: 1 } };
	let first, finish;
	beforeEach(async () => {
		first = await scene.listen(ONE, { step: () => new Promise((end) => (finish = end)) });
		stream().match('a', 'b', 'c');
		await until(() => first.ran.length);
	});

	test('after an unpublish they are reported by id, and never run', async () => {
		await scene.skipping(first.close());
		await scene.clock.skip(55_000);
		expect(first.reports).toEqual([]);
		await expectNothingLeft();
		await until(() => first.reports.length);
		expect(first.reports).toMatchObject([{ description: expect.stringMatching(/IDs: b, c$/) }]);
		finish();
		const second = await scene.listen(ONE, { like: first });
		stream().match('a', 'b', 'd');
		await until(() => second.ran.length);
		expect(second.ran).toEqual(['d']);
	});

	test('after an edit they run, still one at a time, with what came while it closed', async () => {
		const closing = first.close();
		stream().match('d');
		await scene.skipping(closing);
		const second = await scene.listen(ONE, { like: first, activation: 'update' });
		await scene.clock.skip(10_000);
		expect(second.ran).toEqual([]);
		finish();
		await until(() => second.ran.length === 3);
		expect([second.ran, first.reports]).toEqual([['b', 'c', 'd'], []]);
	});

	test('after a change of the namespace they are reported', async () => {
		await scene.skipping(first.close());
		finish();
		const second = await scene.listen({ options: TINY }, { like: first, activation: 'update' });
		await scene.clock.skip(10_000);
		expect([second.ran, first.reports]).toEqual([[], []]);
		expect(second.reports).toMatchObject([{ description: expect.stringMatching(/IDs: b, c$/) }]);
	});
});

test('an unpublish while reading is paused counts each match that was read, and the next start reports the rest', async () => {
	const trigger = await scene.listen({}, { step: () => new Promise(() => {}) });
	const heard = () => scene.process.journal.split('"heard"').length - 1;
	scene.standin.settings.streamBufferBytes = Infinity;
	scene.sendDifferent(4000);
	await until(() => heard() >= 2005);
	await trigger.close();
	await scene.clock.skip(60_000);
	await until(() => trigger.reports.length);
	expect(trigger.messages).toEqual([
		`${(heard() - 5).toLocaleString('en-US')} matches had not run when the trigger was closed`,
	]);
	const again = await scene.listen({}, { like: trigger });
	await scene.clock.skipUntil(() => again.reports.length);
	expect(again.messages).toEqual([expect.stringMatching(/messages matched in that time/)]);
});

test('a start that n8n forgot to close is closed by the next start of that node', async () => {
	let trigger = await scene.listen();
	for (let edit = 1; edit <= 10; edit++)
		trigger = await scene.listen({ about: `v${edit}` }, { like: trigger });
	await until(() => scene.standin.sockets.size === 1);
	expect(stream().body.query).toBe('MATCH DISTANCE("v10")');
});

describe("the editor's test run", () => {
	const start = (parameters) =>
		testRun(scene.standin.credential, { about: 'refund', includeContent: false, ...parameters });

	test('gives the first match with its text, outside the group, and closes', async () => {
		const { result } = start({ includeContent: true, options: { group: 'team' } });
		expect((await until(stream)).body.group).toBeUndefined();
		scene.standin.publish('refund');
		expect((await result).output).toMatchObject([{ content: 'refund' }]);
		await expectNothingLeft();
	});

	test('fails when the stream drops, even with reopen', async () => {
		const { result } = start({ onDisconnect: 'reopen' });
		(await until(stream)).drop();
		expect((await result).error.message).toBe('The Semantik stream disconnected during the test');
	});

	test('leaves no connection after Stop, five times, during setup or after it', async () => {
		scene.standin.intercept('subscribe', () => {}, 2);
		for (let round = 1; round <= 5; round++) {
			const { stop } = start();
			await until(() => count('subscribe') === round);
			stop();
			await expectNothingLeft();
		}
	});

	test('also works on a host that runs it through trigger()', async () => {
		const trigger = await scene.listen({}, { mode: 'manual' });
		trigger.response.manualTriggerFunction();
		(await until(stream)).match('a');
		expect(await trigger.response.manualTriggerResponse).toMatchObject([
			[{ json: { message_id: 'a' } }],
		]);
		await expectNothingLeft();
	});
});

const { useScene } = require('../../support/scene');
const { testRun } = require('../../support/triggers');

const scene = useScene();
const { pass, send } = scene;
const LOOK = { options: { lookBack: '1h' } };

test('runs its time once, with what was not yet indexed, and not again after an edit or a restart', async () => {
	scene.standin.publish('refund too old');
	await scene.clock.skip(3_700_000);
	const old = scene.standin.publish('refund');
	scene.standin.settings.indexLagMs = 20_000;
	const unindexed = scene.standin.publish('refund');
	const first = await scene.listen(LOOK);
	const live = scene.standin.publish('refund');
	await pass();
	expect(
		Object.fromEntries(first.items.map((item) => [item.message_id, item.recovered])),
	).toStrictEqual({ [old]: true, [unindexed]: true, [live]: undefined });
	expect([first.ran.length, first.reports]).toEqual([3, []]);
	await first.close();
	await scene.listen(
		{ options: { lookBack: '60 minutes', batchSize: 2 } },
		{ like: first, activation: 'update' },
	);
	await pass(5000);
	await scene.endProcess({ folder: 'new' });
	await scene.startAgain(first);
	await pass(5000);
	expect(scene.published.flatMap(({ ran }) => ran)).toHaveLength(3);
});

test('added later, or with a new query, runs what has not run', async () => {
	const [refund, parcel] = ['refund', 'parcel'].map((text) => scene.standin.publish(text));
	const first = await scene.listen({ onDisconnect: 'reopen', catchUp: true });
	const ran = scene.standin.publish('refund parcel');
	await scene.clock.skipUntil(() => first.ran.includes(ran));
	const lives = [first];
	for (const about of ['refund', 'parcel']) {
		await lives.at(-1).close();
		lives.push(await scene.listen({ about, ...LOOK }, { like: first, activation: 'update' }));
		await pass();
	}
	expect(lives.map((life) => life.ran)).toEqual([[ran], [refund], [parcel]]);
});

test('goes on after a kill half-way', async () => {
	scene.standin.settings.indexLagMs = 20_000;
	const id = scene.standin.publish('refund');
	const first = await scene.listen(LOOK);
	await scene.endProcess({ kill: true });
	const second = await scene.startAgain(first);
	await pass();
	expect(second.ran).toEqual([id]);
});

test('runs all of a time that holds more than a page, however far back it is set', async () => {
	const ids = scene.sendDifferent(1500);
	const trigger = await scene.listen({ options: { lookBack: '999999999d', batchSize: 500 } });
	await scene.clock.skipUntil(() => trigger.ran.length === 1500);
	expect([trigger.ran.sort(), trigger.reports]).toEqual([ids, []]);
});

test('that finds only a live match has nothing to report', async () => {
	let answer;
	scene.standin.intercept('search', (_, serve) => serve());
	scene.standin.intercept('search', (_, serve) => (answer = serve));
	const trigger = await scene.listen({ includeContent: false, ...LOOK });
	scene.standin.seed('refund');
	await scene.clock.skipUntil(() => answer && trigger.ended.length);
	answer();
	await pass(5000);
	expect(trigger.reports).toEqual([]);
});

test.each([
	[
		'it is removed',
		(first) => first.close().then(() => scene.listen({}, { like: first, activation: 'update' })),
	],
	[
		'the trigger is edited',
		(first) => first.close().then(() => scene.listen(LOOK, { like: first, activation: 'update' })),
	],
	['n8n restarts', (first) => scene.endProcess().then(() => scene.startAgain(first))],
])('that has worked is not reported as having run none when %s', async (_, then) => {
	const earlier = await scene.listen();
	send(1);
	await scene.clock.skipUntil(() => earlier.ended.length);
	scene.stream().stall();
	send(1);
	Object.assign(scene.standin.messages[1], { at: scene.clock.now() - 600_000, indexedAt: 0 });
	await earlier.close();
	const first = await scene.listen(LOOK, { like: earlier, activation: 'update' });
	await pass(5000);
	const second = await then(first);
	await pass(20_000);
	expect([first.ran.length, first.reports, second.reports]).toEqual([1, [], []]);
});

test('stops when it is removed, and goes on with the rest when it is set again', async () => {
	const old = Array.from({ length: 30 }, () => scene.standin.seed('refund'));
	await scene.clock.skip(60_000);
	let open;
	const gate = new Promise((resolve) => (open = resolve));
	const first = await scene.listen(LOOK, { step: () => gate });
	await scene.clock.skipUntil(() => first.ran.length === 5);
	await scene.skipping(first.close());
	open();
	const removed = await scene.listen({}, { like: first, activation: 'update' });
	await pass();
	expect([removed.ran, removed.reports]).toEqual([[], []]);
	await removed.close();
	const again = await scene.listen(LOOK, { like: first, activation: 'update' });
	await scene.clock.skipUntil(() => again.ran.length === 25);
	expect([...first.ran, ...again.ran].sort()).toEqual(old);
});

describe('after a bad deploy', () => {
	let first, good, bad;
	beforeEach(async () => {
		const step = ([{ content }]) => {
			if (/bad/.test(content)) throw new Error('a bad deploy');
		};
		first = await scene.listen({}, { step });
		[good, bad] = [send(3), send(80, 'bad refund')];
		await scene.clock.skipUntil(() => first.ended.length === 83);
	});

	async function edit(options, more) {
		await scene.skipping(scene.published.at(-1).close());
		const life = await scene.listen(
			{ options: { lookBack: '1h', ...options }, ...more },
			{ like: first, activation: 'update' },
		);
		await pass(20_000);
		return life;
	}

	test('Not Yet Run runs none, and says which choice would', async () => {
		const { ran, reports } = await edit();
		expect([ran, reports.map(({ description }) => description)]).toEqual([
			[],
			[
				expect.stringMatching(
					/80 matches failed.*Failed Only\. The trigger has run 3 matches and heard of no failure.*Wait.* All\./,
				),
			],
		]);
	});

	test('Failed Only leaves what never ran, and works again with another time', async () => {
		scene.stream().stall();
		send(2);
		scene.standin.messages.slice(-2).forEach((message) => (message.at -= 600_000));
		scene.standin.indexAll();
		const failsAgain = () => Promise.reject(new Error('another bad deploy'));
		await scene.skipping(first.close());
		const options = { lookBack: '1h', lookBackRuns: 'failedOnly' };
		const second = await scene.listen(
			{ options },
			{ like: first, activation: 'update', step: failsAgain },
		);
		await scene.clock.skipUntil(() => second.ended.length >= 80);
		const third = await edit({ ...options, lookBack: '2h' });
		expect([second.ran.sort(), third.ran.sort(), second.reports, third.reports]).toEqual([
			bad,
			bad,
			[],
			[],
		]);
		const { ran, reports } = await edit({ ...options, lookBack: '3h' });
		expect([ran, reports[0].description]).toEqual([
			[],
			expect.stringMatching(/knows of no failed execution.*never run 2 matches/),
		]);
	});

	test.each(['failed', 'all'])(
		'%s runs its messages once, whatever restarts and edits follow',
		async (lookBackRuns) => {
			const replay = await edit({ lookBackRuns });
			expect(replay.ran.sort()).toEqual(lookBackRuns === 'all' ? [...good, ...bad] : bad);
			expect(replay.items.every(({ recovered }) => recovered)).toBe(true);
			await scene.endProcess({ kill: true });
			const restarted = await scene.startAgain(replay);
			await pass(20_000);
			const edited = await edit({ lookBackRuns, batchSize: 2 }, { about: 'refunds' });
			expect([restarted.ran, edited.ran]).toEqual([[], []]);
		},
	);

	test('Until is reported, and runs nothing, if Semantik rounds the window', async () => {
		scene.standin.settings.windowStepMs = 3_600_000;
		await pass(5_000_000, 500_000);
		const { ran, reports } = await edit({
			lookBack: '1d',
			lookBackRuns: 'all',
			lookBackUntil: '70m',
		});
		expect([ran, reports[0].description]).toEqual([
			[],
			expect.stringMatching(/^Semantik rounds the time/),
		]);
	});

	test('Until leaves out what came later, and a live message runs once', async () => {
		await pass(600_000, 20_000);
		send(2);
		await scene.clock.skipUntil(() => first.ended.length === 85);
		const editing = edit({ lookBackRuns: 'all', lookBackUntil: '5m' });
		await scene.clock.skipUntil(() => scene.stream()?.id === 'sub_2');
		const live = send(1);
		expect((await editing).ran.sort()).toEqual([...good, ...bad, ...live]);
	});
});

describe('after a bad deploy', () => {
	const iso = () => new Date(scene.clock.now()).toISOString();
	let first, deployedAt, failedSince;
	/** An old failure, four good messages, and five that wait for their turn until the deploy has come. */
	beforeEach(async () => {
		let deploy;
		const deployed = new Promise((resolve) => (deploy = resolve));
		async function step([{ content }]) {
			if (/waits/.test(content)) await deployed;
			if (!/good/.test(content)) throw new Error('a step failed');
		}
		first = await scene.listen({}, { step });
		send(1, 'refund old');
		send(4, 'refund good');
		await pass(20_000);
		failedSince = send(5, 'refund waits');
		await pass(60_000);
		deployedAt = iso();
		await pass(5000);
		deploy();
		await pass(20_000);
	});

	test('Failed Only runs the messages that were published before it and failed after it', async () => {
		await first.close();
		const options = { lookBack: deployedAt, lookBackRuns: 'failedOnly' };
		const mended = await scene.listen({ options }, { like: first, activation: 'update' });
		await pass(30_000);
		expect([mended.ran.sort(), mended.reports]).toEqual([failedSince, []]);
	});

	test('Execute step counts only those that Failed Only would run', async () => {
		const parameters = { about: 'refund', options: { lookBack: '1h', lookBackRuns: 'failedOnly' } };
		scene.standin.indexAll();
		for (const message of scene.standin.messages) message.at = Date.now();
		const { hints } = await testRun(scene.standin.credential, parameters, {
			ids: first.ids,
			process: scene.process,
		}).result;
		expect(hints[0]).toMatch(
			/^10 stored messages of Look Back's time matched\. Look Back would run 6 of them/,
		);
	});
});

test('a first Look Back whose matches Minimum Score leaves out alerts nobody', async () => {
	send(3, 'refund of a kettle');
	await pass(20_000);
	const trigger = await scene.listen({ options: { lookBack: '1h', minScore: 0.9 } });
	await pass(30_000);
	expect([trigger.ran, trigger.reports]).toEqual([[], []]);
});

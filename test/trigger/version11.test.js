const { NodeHelpers } = require('n8n-workflow');
const { TINY } = require('../standin');
const { useScene } = require('../support/scene');
const { testRun } = require('../support/triggers');
const { delay, until } = require('../support/until');
const { action } = require('../support/workflows');

const scene = useScene();
const listen = (parameters, options) => scene.listen(parameters, { typeVersion: 1.1, ...options });
const pass = (ms = 70_000) => scene.clock.skipSlowly(ms, 1000);
const filter = (...values) => ({ metadataFilter: { values } });

describe('the form', () => {
	const { description } =
		new (require('../../dist/nodes/Semantik/SemantikTrigger.node').SemantikTrigger)();
	const node = { typeVersion: 1.1 };
	function shown(saved, { properties } = description) {
		const values = NodeHelpers.getNodeParameters(properties, saved, true, false, node, description);
		return properties.filter((entry) =>
			NodeHelpers.displayParameter(values, entry, node, description),
		);
	}
	const notices = (...args) =>
		shown(...args)
			.filter(({ type }) => type === 'notice')
			.map(({ name }) => name);

	test('has Look Back in place of Time Window, and each switch of Options arrives on', () => {
		const { options } = shown({}).find(({ name }) => name === 'options');
		expect(options.filter(({ name }) => /window|lookBack|includeContent/.test(name))).toMatchObject(
			[{ name: 'lookBack' }],
		);
		expect(options.filter(({ type }) => type === 'boolean').map((each) => each.default)).toEqual(
			Array(4).fill(true),
		);
	});

	test.each([
		[[], {}],
		[['groupCatchUpNotice'], { onDisconnect: 'reopen', catchUp: true, options: { group: 'a' } }],
		[[], { onDisconnect: 'reopen', catchUp: true, options: { group: '', catchUpDelay: 5 } }],
		[['groupLookBackNotice'], { options: { group: 'a', lookBack: '1h' } }],
		[['contentWaitNotice'], { includeContent: false, options: { contentWait: 5 } }],
		[['filterNotice'], { includeContent: false, options: filter({ name: 'a' }) }],
		[['catchUpDelayNotice'], { options: { catchUpDelay: 5 } }],
		[['batchWaitNotice'], { options: { batchWait: 5 } }],
		[[], { options: { batchWait: 5, batchSize: 2, contentWait: 5 } }],
	])('shows %j for %j', (names, saved) => {
		expect(notices(saved)).toEqual(names);
	});

	test('warns in queue mode that own messages are not known', async () => {
		await scene.endProcess({ env: { EXECUTIONS_MODE: 'queue' } });
		const queued = scene.process.types['n8n-nodes-semantik.semantikTrigger'].description;
		expect(notices({}, queued)).toEqual(['queueNotice']);
	});
});

test('a match has its text unless that is switched off, and a text that never came is reported', async () => {
	const [on, off] = [await listen(), await listen({ includeContent: false })];
	scene.standin.publish('refund');
	await scene.clock.skipUntil(() => on.ran.length);
	expect([on.items[0].content, 'content' in off.items[0]]).toEqual(['refund', false]);
	scene.standin.streams[0].match('unknown');
	await pass(31_000);
	expect(on.messages).toEqual(['Semantik trigger found no text for 1 match']);
});

describe('a test', () => {
	const run = (parameters) =>
		testRun(scene.standin.credential, { about: 'refund', ...parameters }, { typeVersion: 1.1 })
			.result;

	test('gives the ten best stored matches at once, in the shape of a match', async () => {
		for (let i = 0; i < 11; i++) scene.standin.publish('refund for a late parcel');
		const best = scene.standin.publish('refund', { metadata: { by: 'a' } });
		const { output } = await run();
		expect(output).toHaveLength(10);
		expect(output[0]).toEqual({
			message_id: best,
			score: expect.closeTo(1),
			content: 'refund',
			metadata: { by: 'a' },
			content_missing: false,
		});
		expect(
			(await run({ options: filter({ name: 'by', operator: 'isNot', value: 'a' }) })).output[0]
				.content,
		).toMatch(/parcel/);
		expect((await run({ options: { minScore: 0.9 } })).output).toHaveLength(1);
		await until(() => scene.standin.streams.length === 0);
	});

	test.each([
		['none is stored', 'weather', {}, 1],
		['the user chooses so', 'refund', { testLive: true }, 0],
	])('waits for a live match if %s', async (_, stored, options, searches) => {
		scene.standin.publish(stored);
		const result = run({ options });
		await until(
			() => scene.standin.streams.length && scene.standin.requests('search').length === searches,
		);
		const message_id = scene.standin.publish('refund');
		expect((await result).output).toMatchObject([{ message_id, content: 'refund' }]);
	});

	test('fails on a query that publishing would fail on', async () => {
		scene.standin.publish('refund');
		expect(
			(await run({ queryMode: 'semql', query: 'MATCH DISTANCE("refund") TOP 3' })).error.message,
		).toMatch(/TOP is not allowed/);
	});

	test.each([1, 1.1])(
		'of version %d ends after 2 minutes, and speaks of the test',
		async (typeVersion) => {
			const trigger = await listen({}, { mode: 'manual', typeVersion });
			const failure = trigger.response.manualTriggerFunction().catch((error) => error);
			await until(() => scene.standin.streams.length);
			await scene.clock.skipSlowly(110_000, 5000);
			expect(scene.standin.streams).toHaveLength(1);
			const { message } = await scene.skipping(failure, 2000);
			expect(message).toMatch(
				/^No message matched within 2 minutes, so the test has ended\. Widen/,
			);
			await until(() => scene.standin.streams.length === 0);
		},
	);
});

describe('Look Back', () => {
	const LOOK = { options: { lookBack: '1h' } };

	test('runs its time once, with what was not yet indexed, and not again after an edit or a restart', async () => {
		scene.standin.publish('refund too old');
		await scene.clock.skip(3_700_000);
		const old = scene.standin.publish('refund');
		scene.standin.settings.indexLagMs = 20_000;
		const unindexed = scene.standin.publish('refund');
		const first = await listen(LOOK);
		const live = scene.standin.publish('refund');
		await pass();
		expect(
			Object.fromEntries(first.items.map((item) => [item.message_id, item.recovered])),
		).toStrictEqual({ [old]: true, [unindexed]: true, [live]: undefined });
		expect([first.ran.length, first.reports]).toEqual([3, []]);
		const searches = scene.standin.requests('search').length;
		await first.close();
		await listen(
			{ options: { lookBack: '60 minutes', batchSize: 2 } },
			{ like: first, activation: 'update' },
		);
		await pass(5000);
		await scene.endProcess({ folder: 'new' });
		await scene.startAgain(first);
		await pass(5000);
		expect(scene.standin.requests('search')).toHaveLength(searches);
	});

	test('added later, or with a new query, runs what has not run', async () => {
		const [refund, parcel] = ['refund', 'parcel'].map((text) => scene.standin.publish(text));
		const first = await listen({ onDisconnect: 'reopen', catchUp: true });
		const ran = scene.standin.publish('refund parcel');
		await scene.clock.skipUntil(() => first.ran.includes(ran));
		const lives = [first];
		for (const about of ['refund', 'parcel']) {
			await lives.at(-1).close();
			lives.push(await listen({ about, ...LOOK }, { like: first, activation: 'update' }));
			await pass();
		}
		expect(lives.map((life) => life.ran)).toEqual([[ran], [refund], [parcel]]);
	});

	test('goes on after a kill half-way', async () => {
		scene.standin.settings.indexLagMs = 20_000;
		const id = scene.standin.publish('refund');
		const first = await listen(LOOK);
		await scene.endProcess({ kill: true });
		const second = await scene.startAgain(first);
		await pass();
		expect(second.ran).toEqual([id]);
	});

	test('reports a full page', async () => {
		for (let i = 0; i < 1001; i++) scene.standin.publish('refund');
		const trigger = await listen({ options: { lookBack: '1h', batchSize: 500 } });
		await scene.clock.skipUntil(() => trigger.ran.length === 1000 && trigger.reports.length);
		expect(trigger.messages).toEqual(['Semantik Look Back may have left messages out']);
	});
});

describe('a workflow that publishes what it listens for', () => {
	const steps = [action({ text: 'a summary of the refund' })];
	const feed = (parameters, options) =>
		listen({ includeContent: false, ...parameters }, { steps, ...options });

	test.each([
		['the reply comes first', () => {}],
		[
			'the match comes before the reply, which is lost',
			() => scene.standin.loseReply('publish', 2),
		],
	])('runs once if %s, and the index is slow', async (_, fault) => {
		scene.standin.settings.indexLagMs = 3_600_000;
		fault();
		const trigger = await feed();
		const ids = [scene.standin.publish('refund')];
		await until(() => scene.standin.messages.length === 2);
		ids.push(scene.standin.publish('refund'));
		await until(() => trigger.ran.length === 2 && scene.standin.messages.length === 4);
		await delay(900);
		expect([trigger.ran, scene.standin.messages.length]).toEqual([ids, 4]);
	});

	test('is not fed by Catch Up after a restart, while another workflow runs on its messages', async () => {
		const first = await feed({ onDisconnect: 'reopen', catchUp: true });
		const other = await listen({ includeContent: false });
		scene.standin.intercept('publish', (_, serve) => (scene.standin.streams[0].stall(), serve()));
		scene.standin.publish('refund');
		await until(() => other.ran.length === 2);
		await scene.endProcess();
		const second = await scene.startAgain(first, { steps });
		await pass();
		expect(second.ran).toEqual([]);
	});

	test.each([
		['with Include Own Messages', { options: { includeOwnMessages: true } }, 1.1],
		['in version 1', {}, 1],
	])('still feeds itself %s', async (_, parameters, typeVersion) => {
		const trigger = await feed(parameters, { typeVersion });
		scene.standin.publish('refund');
		await until(() => trigger.ran.length >= 3);
		scene.standin.streams[0].stall();
		expect(trigger.ran.slice(1, 3)).toEqual(scene.standin.messages.slice(1, 3).map(({ id }) => id));
	});

	test('is not held up by a publish into another namespace', async () => {
		scene.standin.intercept('publish', () => {});
		const trigger = await feed({}, { steps: [action({ text: 'a', options: TINY })] });
		const ids = [scene.standin.publish('refund')];
		await until(() => scene.standin.requests('publish').length);
		ids.push(scene.standin.publish('refund'));
		await until(() => trigger.ran.length === 2);
		expect(trigger.ran).toEqual(ids);
	});
});

test('Metadata Filter runs what meets it, and reports by id what it could not judge', async () => {
	const trigger = await listen({
		options: { contentWait: 5, ...filter({ name: 'customer', value: 'a' }) },
	});
	const [wanted] = ['a', 'b'].map((customer) =>
		scene.standin.publish('refund', { metadata: { customer } }),
	);
	scene.standin.publish('refund');
	scene.standin.streams[0].match('unknown');
	await pass(10_000);
	expect(trigger.ran).toEqual([wanted]);
	expect(trigger.reports).toMatchObject([
		{
			message: expect.stringMatching(/1 match did not run/),
			description: expect.stringMatching(/IDs: unknown$/),
		},
	]);
});

test('a report that n8n will not run as an execution is stored directly', async () => {
	const onEmit = (_items, done) => !done.reject(new Error('Published version not found'));
	const trigger = await listen({}, { onEmit });
	scene.standin.streams[0].drop();
	await until(() => trigger.reports.length);
	expect(trigger.messages).toEqual([expect.stringMatching(/^Semantik stream disconnected/)]);
});

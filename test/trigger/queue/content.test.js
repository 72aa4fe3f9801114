const { useScene } = require('../../support/scene');
const { steadyTraffic } = require('../../support/traffic');
const { until } = require('../../support/until');

const scene = useScene();
/** Without the one of the start. */
const searches = () => scene.standin.requests('search').length - 1;
const listen = (parameters, options) => scene.listen({ ...parameters, options });
const ranAll = (trigger, count) => scene.clock.skipUntil(() => trigger.items.length === count, 100);

test('one search gives a whole burst its text and metadata', async () => {
	const trigger = await listen({}, { batchSize: 100 });
	const expected = Array.from({ length: 200 }, (_, n) => {
		const [content, metadata] = [`refund ${n}`, { n: `${n}` }];
		return [
			scene.standin.publish(content, { metadata }),
			{ content, metadata, content_missing: false },
		];
	});
	await until(() => trigger.items.length === 200);
	const byId = Object.fromEntries(trigger.items.map((item) => [item.message_id, item]));
	expect(byId).toMatchObject(Object.fromEntries(expected));
	expect(searches()).toBe(1);
});

test('it searches again, with backoff, through index lag and a 503', async () => {
	scene.standin.settings.indexLagMs = 20_000;
	const trigger = await listen();
	scene.standin.fail('search', 'unavailable');
	scene.standin.publish('refund');
	await ranAll(trigger, 1);
	expect(trigger.items[0].content).toBe('refund');
	expect(searches()).toBeLessThanOrEqual(10);
});

test.each([
	[/not searchable within 15 minutes/, () => (scene.standin.settings.indexLagMs = 9_000_000)],
	[/spending cap/, () => scene.standin.fail('search', 'spend_cap_reached')],
])('a match whose text never came does not run, and is reported: %s', async (reason, fault) => {
	const trigger = await listen();
	fault();
	const ids = scene.send(1);
	await scene.clock.skipUntil(() => trigger.reports.length, 10_000);
	expect([trigger.ran, trigger.listed]).toEqual([[], ids]);
	expect(trigger.reports[0].description).toMatch(reason);
});

test('with the index 45 s behind, 600 live matches all run, with no report', async () => {
	scene.standin.settings.indexLagMs = 45_000;
	const trigger = await listen({}, { batchSize: 50 });
	const traffic = steadyTraffic(scene, 30);
	await traffic.run(20_000);
	await scene.pass(120_000);
	expect([trigger.ran.sort(), trigger.reports]).toEqual([traffic.ids, []]);
});

test('with the window rounded to an hour, 1,000 better matches block no live one, and an edit of About runs no old one', async () => {
	scene.standin.settings.windowStepMs = 3_600_000;
	scene.sendDifferent(1100);
	await scene.clock.skip(600_000);
	const first = await listen();
	const live = scene.send(1, 'refund for a late parcel');
	await ranAll(first, 1);
	await first.close();
	const edited = await scene.listen({ about: 'refunds' }, { like: first, activation: 'update' });
	await scene.pass();
	expect([first.ran, edited.ran, edited.reports]).toEqual([live, [], []]);
});

test('time in which Semantik is down does not count against the wait for a text', async () => {
	const trigger = await listen({}, { stallTime: 100 });
	scene.standin.fail('search', 'unavailable', { times: Infinity });
	scene.send(1);
	scene.standin.messages[0].indexedAt += 1_000_000;
	await scene.pass(950_000, 10_000);
	scene.standin.faults.length = 0;
	await scene.pass(200_000, 5000);
	expect([trigger.items, trigger.leads]).toMatchObject([
		[{ content: 'refund' }],
		[['Nothing is lost', 'is listening']],
	]);
});

test('Metadata Filter runs what meets it, and reports by id what it could not judge', async () => {
	const trigger = await listen(
		{},
		{ metadataFilter: { values: [{ name: 'customer', value: 'a' }] } },
	);
	const [wanted] = ['a', 'b'].map((customer) =>
		scene.standin.publish('refund', { metadata: { customer } }),
	);
	scene.standin.publish('refund');
	scene.standin.streams[0].match('unknown');
	await scene.pass(920_000, 10_000);
	expect(trigger.ran).toEqual([wanted]);
	expect(trigger.reports).toMatchObject([
		{
			message: expect.stringMatching(/1 match did not run/),
			description: expect.stringMatching(/IDs: unknown$/),
		},
	]);
});

test.each([
	['an hour', 3_600_000],
	['two seconds', 2000],
])('1,200 better matches from %s before do not crowd it out', async (_, age) => {
	scene.sendDifferent(1200);
	await scene.clock.skip(age);
	const trigger = await listen();
	scene.standin.publish('refund for a late parcel');
	await until(() => trigger.items.length);
	expect(trigger.items[0].content).toBe('refund for a late parcel');
});

test("the query's own WINDOW and LIMIT do not hide it", async () => {
	scene.standin.settings.indexLagMs = 5000;
	const trigger = await listen({
		queryMode: 'semql',
		query: 'MATCH DISTANCE("refund") WINDOW 1s LIMIT 1',
	});
	for (const text of ['refund', 'late refund']) scene.standin.publish(text);
	await ranAll(trigger, 2);
	expect(trigger.items.map(({ content }) => content).sort()).toEqual(['late refund', 'refund']);
});

test('a match that arrives long after its message was published gets its text', async () => {
	const id = scene.standin.publish('refund');
	await scene.clock.skip(25_000);
	const trigger = await listen();
	scene.standin.streams[0].match(id);
	await ranAll(trigger, 1);
	expect(trigger.items[0].content).toBe('refund');
});

test('a match read just before a disconnect gets its text, and runs before the report', async () => {
	const trigger = await listen();
	scene.standin.publish('refund');
	scene.standin.streams[0].drop();
	await until(() => trigger.reports.length);
	expect([trigger.timeline, trigger.items[0].content]).toEqual([['run', 'report'], 'refund']);
});

test('a batch shares one search, and Batch Wait counts from its oldest match and not its best', async () => {
	const trigger = await listen({}, { batchSize: 100, batchWait: 30 });
	const oldest = scene.standin.publish('refund for a late parcel');
	await scene.pass(20_000);
	const best = scene.standin.publish('refund');
	await scene.pass(14_000);
	expect([trigger.batches.length, trigger.ran.sort()]).toEqual([1, [oldest, best]]);
	expect(searches()).toBe(1);
});

describe('in steady traffic, with an index lag of 500 ms', () => {
	async function run(perSecond, ms, meanwhile) {
		scene.standin.settings.indexLagMs = 500;
		const trigger = await listen({}, { batchSize: 1000, batchWait: 0.1 });
		const traffic = steadyTraffic(scene, perSecond);
		await traffic.run(2000);
		meanwhile?.(traffic);
		await traffic.run(ms - 2000);
		await scene.clock.skipUntil(() => trigger.items.length === traffic.ids.length);
		const rows = scene.standin.requests('search').reduce((sum, each) => sum + each.rows, 0);
		const missing = trigger.items.filter(({ content }) => !content).length;
		return { trigger, missing, count: traffic.ids.length, rows };
	}

	test.each([1, 5, 50, 300])(
		'%d a second all get their text, from a search a second and 5 rows a match',
		async (perSecond) => {
			const { missing, count, rows } = await run(perSecond, 12_000);
			expect(missing).toBe(0);
			expect(searches()).toBeLessThanOrEqual(13);
			expect(rows / count).toBeLessThanOrEqual(5);
		},
	);

	test('one message that is indexed a minute late holds no other up', async () => {
		let late;
		const { trigger } = await run(100, 12_000, ({ ids }) => {
			ids.push((late = scene.standin.publish('refund')));
			scene.standin.messages.at(-1).indexedAt += 60_000;
		});
		expect(trigger.batches.at(-1)).toMatchObject([{ message_id: late, content: 'refund' }]);
	});

	test('past what a page holds, every match still gets its text', async () => {
		const { trigger, missing } = await run(1000, 4000);
		expect([missing, trigger.reports]).toEqual([0, []]);
	});
});

const { useScene } = require('../support/scene');
const { steadyTraffic } = require('../support/traffic');
const { until } = require('../support/until');

const scene = useScene();
const searches = () => scene.standin.requests('search').length;
const listen = (parameters, options) =>
	scene.listen({ ...parameters, options: { includeContent: true, ...options } });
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
	scene.standin.fail('search', 'unavailable');
	const trigger = await listen();
	scene.standin.publish('refund');
	await ranAll(trigger, 1);
	expect(trigger.items[0].content).toBe('refund');
	expect(searches()).toBeLessThanOrEqual(10);
});

test.each([
	[/not searchable within 5 s/, () => (scene.standin.settings.indexLagMs = 600_000)],
	[/spending cap/, () => scene.standin.fail('search', 'spend_cap_reached')],
	[/did not answer in time/, () => scene.standin.intercept('search', () => {})],
])('a match whose text never came still runs, marked: %s', async (reason, fault) => {
	fault();
	const trigger = await listen({}, { contentWait: 5 });
	const message_id = scene.standin.publish('refund');
	await ranAll(trigger, 1);
	expect(trigger.items).toMatchObject([
		{
			message_id,
			content: null,
			content_missing: true,
			content_missing_reason: expect.stringMatching(reason),
		},
	]);
});

test.each([
	['an hour', 3_600_000],
	['two seconds', 2000],
])('1,200 better matches from %s before do not crowd it out', async (_, age) => {
	for (let i = 0; i < 1200; i++) scene.standin.publish('refund');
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
	expect(trigger.items.map(({ content }) => content)).toEqual(['refund', 'late refund']);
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

	test('one message that is indexed a minute late takes no other with it', async () => {
		const { missing } = await run(100, 35_000, ({ ids }) => {
			ids.push(scene.standin.publish('refund'));
			scene.standin.messages.at(-1).indexedAt += 60_000;
		});
		expect(missing).toBe(1);
	});

	test('past what a page holds, every match still runs, and the loss of text is reported', async () => {
		const { trigger } = await run(1000, 6000);
		await trigger.close();
		const counts = trigger.messages.map((message) =>
			/no text for ([\d,]+)/.exec(message)[1].replace(',', ''),
		);
		// On a slow machine some searches also come too late, which version 1 says on the item alone.
		const lacking = trigger.items.filter(({ content }) => !content);
		const reasons = lacking.map(({ content_missing_reason }) => content_missing_reason);
		const crowded = reasons.filter((why) => /into one page/.test(why)).length;
		expect(reasons.filter((why) => !/into one page|within 30 s|in time/.test(why))).toEqual([]);
		expect(crowded).toBeGreaterThan(0);
		expect(counts.reduce((sum, count) => sum + Number(count), 0)).toBe(crowded);
	});
});

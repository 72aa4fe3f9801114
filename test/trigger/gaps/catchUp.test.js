const { IDS_ONLY, useScene } = require('../../support/scene');
const { steadyTraffic } = require('../../support/traffic');
const { until } = require('../../support/until');

const scene = useScene(IDS_ONLY);
const CATCH_UP = { onDisconnect: 'reopen', catchUp: true };
const stream = () => scene.standin.streams[0];
const recovered = (trigger) =>
	trigger.items.filter((item) => item.recovered).map(({ message_id }) => message_id);
const bothSearches = () => scene.clock.skipSlowly(75_000);

/** Cuts the stream, and publishes `texts` while none is open. */
function gap(...texts) {
	stream().drop();
	return texts.map((text) => scene.standin.publish(text));
}

test.each([1, 3_600_000])(
	'runs what a gap hid, and nothing seen or older, if WINDOW is rounded to %d ms',
	async (windowStepMs) => {
		scene.standin.settings.windowStepMs = windowStepMs;
		scene.standin.publish('refund from before');
		await scene.clock.skip(200);
		const trigger = await scene.listen({ ...CATCH_UP, includeContent: true });
		const live = scene.standin.publish('refund seen');
		await scene.clock.skipUntil(() => trigger.ran.length);
		const [hidden] = gap('refund hidden', 'weather');
		await bothSearches();
		expect(trigger.ran).toEqual([live, hidden]);
		expect(trigger.items[1]).toMatchObject({ recovered: true, content: 'refund hidden' });
	},
);

test('does not run an older message that was not yet indexed at the first subscription', async () => {
	scene.standin.settings.indexLagMs = 20_000;
	scene.standin.publish('refund from before');
	await scene.clock.skip(5000);
	const trigger = await scene.listen(CATCH_UP);
	await scene.clock.skip(5000);
	const hidden = gap('refund hidden');
	await bothSearches();
	expect(trigger.ran).toEqual(hidden);
});

test('searches a gap six times in 15 minutes, and then no more', async () => {
	const trigger = await scene.listen(CATCH_UP);
	scene.standin.settings.indexLagMs = 40_000;
	const hidden = gap('refund');
	await scene.clock.skipUntil(() => stream()?.id === 'sub_2');
	for (let beats = 0; beats < 120; beats++)
		await scene.pass(15_000, 5000).then(() => stream().keepalive());
	expect([recovered(trigger), scene.standin.requests('search').length - 1]).toEqual([hidden, 6]);
});

test('covers the whole of a silence that was noticed late', async () => {
	const trigger = await scene.listen(CATCH_UP);
	await scene.clock.skip(5000);
	stream().stall();
	const hidden = scene.standin.publish('refund');
	await scene.clock.skip(602_000);
	await bothSearches();
	expect(recovered(trigger)).toEqual([hidden]);
});

test('finds the first message of a gap though each search takes 8 s to arrive', async () => {
	const trigger = await scene.listen(CATCH_UP);
	await scene.clock.skip(5000);
	scene.standin.intercept('search', (_, serve) => serve((scene.clock.skipped += 8000)), Infinity);
	stream().keepalive();
	await scene.pass(500, 100);
	const hidden = gap('refund');
	await bothSearches();
	expect(recovered(trigger)).toEqual(hidden);
});

test('follows missed', async () => {
	const trigger = await scene.listen(CATCH_UP);
	await scene.clock.skip(5000);
	scene.standin.settings.streamBufferBytes = -1;
	const dropped = scene.standin.publish('refund');
	stream().missed(1);
	await bothSearches();
	expect(recovered(trigger)).toEqual([dropped]);
});

test('reports a full page of one text, and a search that fails', async () => {
	const trigger = await scene.listen({ ...CATCH_UP, options: { batchSize: 1000 } });
	await scene.clock.skip(5000);
	gap(...Array(1001).fill('refund'));
	await scene.clock.skipUntil(() => trigger.reports.length === 2);
	scene.standin.fail('search', 'spend_cap_reached');
	stream().missed(1);
	await bothSearches();
	expect(trigger.messages.filter((message) => /Catch Up/.test(message))).toEqual([
		'Semantik Catch Up may have left messages out',
		'Semantik Catch Up could not search',
	]);
});

describe('when the trigger is started again', () => {
	test.each([
		['catches up after a quick re-publish', 10_000, {}, true],
		['starts afresh after a deliberate pause', 120_000, {}, false],
		['catches up with the earlier query after it is changed', 10_000, { about: 'parcel' }, true],
	])('%s', async (_, pauseMs, change, catchesUp) => {
		const first = await scene.listen(CATCH_UP);
		scene.standin.publish('refund seen');
		await until(() => first.ran.length);
		await first.close();
		await until(() => scene.standin.streams.length === 0);
		await scene.clock.skip(pauseMs);
		const between = scene.standin.publish('refund between');
		await scene.clock.skip(5000);
		const second = await scene.listen({ ...CATCH_UP, ...change }, { like: first });
		gap();
		await bothSearches();
		expect(second.ran).toEqual(catchesUp ? [between] : []);
	});
});

test.each([
	[20, 5000, 500],
	[50, 5000, 10_000],
	[200, 5000, 500],
])(
	'at %d a second, a gap of %d ms is recovered whole, with an index lag of %d ms, and no loss is reported',
	async (perSecond, outageMs, indexLagMs) => {
		scene.standin.settings.indexLagMs = indexLagMs;
		const trigger = await scene.listen({
			...CATCH_UP,
			options: { batchSize: 100 },
		});
		const traffic = steadyTraffic(scene, perSecond);
		await traffic.run(5000);
		scene.standin.fail('subscribe', 'unavailable', { times: Infinity });
		stream().drop();
		await traffic.run(outageMs);
		scene.standin.faults.length = 0;
		await traffic.run(25_000);
		await bothSearches();
		await scene.clock.skipUntil(() => trigger.ran.length >= traffic.ids.length);
		expect(trigger.ran.toSorted()).toEqual(traffic.ids);
		expect(trigger.messages).toEqual([expect.stringMatching(/disconnected/)]);
		expect(trigger.reports[0].description).toMatch(
			/Catch Up searches that time, and reports it if it cannot\.$/,
		);
	},
);

test('after Minimum Score is lowered, only the gap is searched, and what was left out stays out', async () => {
	const first = await scene.listen({ ...CATCH_UP, options: { minScore: 0.9 } });
	scene.standin.publish('refund for a late parcel');
	await scene.clock.skipSlowly(500_000, 100_000);
	scene.standin.publish('refund for a late parcel');
	await scene.clock.skipSlowly(2000);
	await first.close();
	await until(() => !stream());
	const between = scene.standin.publish('refund for a late parcel');
	const second = await scene.listen(CATCH_UP, { like: first, activation: 'update' });
	await bothSearches();
	expect(second.ran).toEqual([between]);
	expect(scene.standin.requests('search')[1].body.query).toMatch(/WINDOW 3\ds$/);
});

test.each([
	['searched if that is soon', 66_000, true],
	['reported if that is hours later', 7_200_000, false],
])(
	'the gap of an outage, in which the workflow was unpublished until later, is %s',
	async (_, pauseMs, searched) => {
		const first = await scene.listen(CATCH_UP);
		scene.standin.fail('subscribe', 'unavailable', { times: Infinity, retryAfterMs: 1 });
		const hidden = gap('refund');
		await until(() => first.reports.length);
		await first.close();
		await scene.clock.skip(pauseMs);
		scene.standin.faults.length = 0;
		const second = await scene.listen(CATCH_UP, { like: first });
		await bothSearches();
		expect([second.ran, second.messages]).toEqual(
			searched ? [hidden, []] : [[], [expect.stringMatching(/messages matched in that time/)]],
		);
	},
);

test.each([
	'MATCH DISTANCE("refund") -- a comment',
	'MATCH DISTANCE("refund") WINDOW "PT30M" -- a comment',
	'{"match": {"distance": {"anchor": "refund"}}, "window": "P7D"}',
])('the search of %s has our window', async (query) => {
	scene.standin.settings.indexLagMs = 20_000;
	scene.standin.publish('refund from before');
	await scene.clock.skip(5000);
	const trigger = await scene.listen({ ...CATCH_UP, queryMode: 'semql', query });
	const hidden = gap('refund');
	await bothSearches();
	expect(trigger.ran).toEqual(hidden);
});

describe('where the index is late', () => {
	const RECOVER = { onDisconnect: 'recover' };

	test.each([120_000, 600_000])(
		'by %d ms, and no live match follows the gap, all run',
		async (indexLagMs) => {
			const trigger = await scene.listen(RECOVER);
			scene.standin.settings.indexLagMs = indexLagMs;
			const hidden = await scene.outage(() => scene.send(20));
			await scene.pass(960_000, 10_000);
			expect([trigger.ran.sort(), trigger.reports]).toEqual([hidden, []]);
		},
	);

	test('only for the messages of the gap, they run though later ones were found at once', async () => {
		const trigger = await scene.listen(RECOVER);
		scene.standin.settings.indexLagMs = 120_000;
		const hidden = await scene.outage(() => scene.send(10));
		scene.standin.settings.indexLagMs = 0;
		await scene.clock.skipUntil(() => stream()?.id === 'sub_2');
		const live = scene.send(3);
		await scene.pass(200_000, 2000);
		expect([trigger.ran.sort(), trigger.reports]).toEqual([[...hidden, ...live], []]);
	});

	test('a gap stays open while live matches show that it is 90 s behind', async () => {
		const trigger = await scene.listen({ ...RECOVER, options: { batchSize: 100 } });
		scene.standin.settings.indexLagMs = 90_000;
		const traffic = steadyTraffic(scene, 1);
		await traffic.run(5000);
		await scene.outage(() => traffic.run(20_000));
		await traffic.run(30_000);
		await scene.pass(200_000, 2000);
		expect([trigger.ran.sort(), trigger.reports]).toEqual([traffic.ids, []]);
	});

	test.each([{ indexLagMs: 3_600_000 }, { recall: 0.95 }, { searchBar: 0.45 }])(
		'or misses some (%j), the gap is reported once live matches have shown that',
		async (settings) => {
			const trigger = await scene.listen({ ...RECOVER, options: { batchSize: 100 } });
			Object.assign(scene.standin.settings, settings);
			await scene.outage(() => scene.sendDifferent(100));
			await scene.clock.skipUntil(() => stream()?.id === 'sub_2');
			scene.sendDifferent(100);
			scene.send(1, 'refund for a late parcel');
			await scene.clock.skipUntil(() => trigger.reports.length, 10_000);
			expect(trigger.leads[0][0]).toBe('Messages may be lost');
			expect(trigger.reports[0].description).toMatch(
				/Searches have failed to find messages that the stream brought/,
			);
		},
	);
});

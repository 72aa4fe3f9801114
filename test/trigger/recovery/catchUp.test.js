const { useScene } = require('../../support/scene');
const { steadyTraffic } = require('../../support/traffic');
const { delay, until } = require('../../support/until');

const scene = useScene();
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

test('is off by default', async () => {
	const trigger = await scene.listen({ onDisconnect: 'reopen' });
	gap('refund');
	await bothSearches();
	expect([trigger.ran, scene.standin.requests('search')]).toEqual([[], []]);
});

test.each([1, 3_600_000])(
	'runs what a gap hid, and nothing seen or older, if WINDOW is rounded to %d ms',
	async (windowStepMs) => {
		scene.standin.settings.windowStepMs = windowStepMs;
		scene.standin.publish('refund from before');
		await scene.clock.skip(200);
		const trigger = await scene.listen({ ...CATCH_UP, options: { includeContent: true } });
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

test('searches again after the index lag, and then no more', async () => {
	const trigger = await scene.listen(CATCH_UP);
	scene.standin.settings.indexLagMs = 40_000;
	await scene.clock.skip(60_000);
	stream().keepalive();
	await delay(20);
	const hidden = gap('refund');
	await bothSearches();
	await scene.clock.skipSlowly(600_000, 30_000);
	expect(recovered(trigger)).toEqual(hidden);
	expect(scene.standin.requests('search')).toHaveLength(3);
});

test('covers the whole of a silence that was noticed late', async () => {
	const trigger = await scene.listen({ ...CATCH_UP, options: { silenceLimit: 600 } });
	await scene.clock.skip(5000);
	stream().stall();
	const hidden = scene.standin.publish('refund');
	await scene.clock.skip(602_000);
	await bothSearches();
	expect(recovered(trigger)).toEqual([hidden]);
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

test('reports a full page, and a search that fails', async () => {
	const trigger = await scene.listen({ ...CATCH_UP, options: { batchSize: 1000 } });
	await scene.clock.skip(5000);
	gap(...Array(1001).fill('refund'));
	await scene.clock.skipUntil(() => trigger.ran.length === 1000);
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
		['starts afresh with another query', 10_000, { about: 'refunds' }, false],
	])('%s', async (_, pauseMs, change, catchesUp) => {
		const first = await scene.listen(CATCH_UP);
		scene.standin.publish('refund seen');
		await until(() => first.ran.length);
		await first.close();
		await until(() => scene.standin.streams.length === 0);
		await scene.clock.skip(pauseMs);
		const between = scene.standin.publish('refund between');
		const second = await scene.listen({ ...CATCH_UP, ...change }, { like: first });
		gap();
		await bothSearches();
		expect(second.ran).toEqual(catchesUp ? [between] : []);
	});
});

test.each([
	[50, 3000, 500, ['Semantik Catch Up may have left messages out']],
	[50, 3000, 10_000, ['Semantik Catch Up may have left messages out']],
	[10, 45_000, 500, []],
])(
	'at %d a second, a gap of %d ms is recovered whole, with an index lag of %d ms, and reported if its last search is full',
	async (perSecond, outageMs, indexLagMs, reports) => {
		scene.standin.settings.indexLagMs = indexLagMs;
		const trigger = await scene.listen({
			...CATCH_UP,
			options: { batchSize: 100, catchUpDelay: 30 },
		});
		const traffic = steadyTraffic(scene, perSecond);
		await traffic.run(25_000);
		scene.standin.fail('subscribe', 'unavailable', { times: Infinity });
		stream().drop();
		await traffic.run(outageMs);
		scene.standin.faults.length = 0;
		await traffic.run(45_000);
		await scene.clock.skipUntil(() => trigger.ran.length >= traffic.ids.length);
		expect(trigger.ran.toSorted()).toEqual(traffic.ids);
		expect(trigger.messages).toEqual([expect.stringMatching(/disconnected/), ...reports]);
		expect(trigger.reports[0].description).toMatch(
			/Catch Up searches that time, and reports it if it cannot\.$/,
		);
	},
);

test('after Minimum Score is lowered, only the gap is searched, and what was left out stays out', async () => {
	const first = await scene.listen({ ...CATCH_UP, options: { minScore: 0.9 } });
	scene.standin.publish('refund for a late parcel');
	await scene.clock.skipSlowly(3_600_000, 600_000);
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
	['reported as given up if that is hours later', 7_200_000, false],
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
			searched ? [hidden, []] : [[], [expect.stringMatching(/gave up an earlier gap/)]],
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

const { useScene } = require('../support/scene');
const { until } = require('../support/until');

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
	await scene.clock.skip(5000);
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
	await bothSearches();
	expect(trigger.reports.slice(1).map(({ message }) => message)).toEqual([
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

// The editor's test of the trigger.
const { useScene } = require('../support/scene');
const { testRun } = require('../support/triggers');
const { until } = require('../support/until');

const scene = useScene();
const filter = (...values) => ({ metadataFilter: { values } });
const run = (parameters) =>
	testRun(scene.standin.credential, { about: 'refund', ...parameters }).result;

test('gives ten stored matches at once, in the shape of a match', async () => {
	for (let i = 0; i < 11; i++) scene.standin.seed('refund for a late parcel');
	const best = scene.standin.seed('refund', { metadata: { by: 'a' } });
	const { output } = await run();
	expect(output).toHaveLength(10);
	expect(output[0]).toEqual({
		message_id: best,
		score: expect.closeTo(1),
		would_run: 1,
		content: 'refund',
		metadata: { by: 'a' },
		content_missing: false,
		namespace: 'tickets',
	});
	expect(
		(await run({ options: filter({ name: 'by', operator: 'isNot', value: 'a' }) })).output[0]
			.content,
	).toMatch(/parcel/);
	expect((await run({ options: { minScore: 0.9 } })).output).toHaveLength(1);
	await until(() => scene.standin.streams.length === 0);
});

test('shows the weakest matches that would run beside the best, and counts all, also past a page', async () => {
	for (let i = 0; i < 1200; i++) scene.standin.seed(`refund n${i}`);
	for (const text of [
		'refund',
		'refund a1 a2 a3 a4 a5',
		'refund b1 b2 b3 b4 b5 b6 b7 b8 b9 b10 b11 b12',
	])
		scene.standin.seed(text);
	const { output, hints } = await run({ options: { minScore: 0.35 } });
	expect([output.length, output[0].content, output.at(-1).content]).toEqual([
		10,
		'refund',
		'refund a1 a2 a3 a4 a5',
	]);
	expect(hints[0]).toMatch(
		/^1,202 stored messages of the last 7 days would have run\. These go from the best to the weakest\./,
	);
});

test('spreads its ten evenly over the scores, each with the number that its score lets run', async () => {
	scene.standin.settings.scoreNoise = 0;
	const padded = (words, i) =>
		['refund', ...Array.from({ length: words }, (_, k) => `w${i}x${k}`)].join(' ');
	for (let i = 0; i < 120; i++) scene.standin.seed(padded(i % 12, i));
	const { output } = await run();
	const scores = output.map(({ score }) => score);
	expect([scores, scores.filter((score) => score > 0.45 && score < 0.9).length >= 4]).toEqual([
		scores.toSorted((a, b) => b - a),
		true,
	]);
	for (const { score, would_run } of [output[3], output[7]])
		expect((await run({ options: { minScore: score } })).hints[0]).toMatch(
			RegExp(`^${would_run} stored`),
		);
});

test('says at once, with the best score, that Minimum Score leaves out all', async () => {
	scene.standin.seed('refund kettle');
	expect((await run({ options: { minScore: 0.9 } })).error.message).toMatch(
		/^Minimum Score \(0\.9\) leaves out every stored match\. The best scores 0\.7/,
	);
});

test.each([
	['none is stored', 'weather', {}, 1],
	['the user chooses so', 'refund', { testLive: true }, 0],
])('waits for a live match if %s', async (_, stored, options, searches) => {
	scene.standin.seed(stored);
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
		(await run({ queryMode: 'semql', query: 'MATCH DISTANCE("refund") TOP 3' })).error.description,
	).toMatch(/[Rr]emove TOP/);
});

test('ends after 2 minutes, and speaks of the test', async () => {
	const trigger = await scene.listen({}, { mode: 'manual' });
	const failure = trigger.response.manualTriggerFunction().catch((error) => error);
	await until(() => scene.standin.streams.length);
	await scene.clock.skipSlowly(110_000, 5000);
	expect(scene.standin.streams).toHaveLength(1);
	const { message } = await scene.skipping(failure, 2000);
	expect(message).toMatch(/^No message matched within 2 minutes, so the test has ended\. Widen/);
	await until(() => scene.standin.streams.length === 0);
});

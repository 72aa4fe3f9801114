// Each report's advice is followed as it is written.
const { useScene } = require('../../support/scene');
const { testRun } = require('../../support/triggers');
const { until } = require('../../support/until');
const { action } = require('../../support/workflows');

const scene = useScene();
const stream = () => scene.standin.streams[0];
const publish = (count, text = 'refund', fields) =>
	Array.from({ length: count }, () => scene.standin.publish(text, fields));
const pass = (ms = 70_000) => scene.clock.skipSlowly(ms, 1000);
const listen = (parameters, options) => scene.listen(parameters, { typeVersion: 1.1, ...options });
const filter = (name) => ({ metadataFilter: { values: [{ name, value: 'Acme' }] } });
const ranBy = (...lives) => lives.flatMap(({ ran }) => ran).sort();
const lastReport = async (trigger, count = 1) => (
	await scene.clock.skipUntil(() => trigger.reports.length >= count, 1000),
	trigger.reports.at(-1)
);
const retry = (trigger, ...args) => scene.skipping(trigger.retry(...args), 50);
const hang = () => new Promise(() => {});

/** A trigger that ran one match, lost its stream an hour ago, and missed 12. */
async function stoppedAtNight(parameters, options) {
	publish(1, 'refund from before');
	await scene.clock.skip(3000);
	const trigger = await listen(parameters, options);
	const ids = publish(1);
	await scene.clock.skipUntil(() => trigger.ran.length);
	stream().drop();
	const report = await lastReport(trigger);
	ids.push(...publish(12));
	await scene.clock.skip(3_000_000);
	return { trigger, report, ids };
}

test.each([1.1, 1.2])(
	'in %d, Retry on a stopped trigger listens again and runs what it missed, once',
	async (typeVersion) => {
		const { trigger, report, ids } = await stoppedAtNight({}, { typeVersion });
		expect(report.description).toMatch(/Press Retry .* listens again and runs what it missed\.$/);
		const { output, hints } = await retry(trigger, report);
		expect([output, hints]).toMatchObject([
			[{ recovered: true, content: 'refund' }],
			[expect.stringMatching(/is listening\. 11 matches went to executions/)],
		]);
		ids.push(...publish(1));
		await pass(5000);
		expect(await retry(trigger, report)).toMatchObject({ output: [], error: undefined });
		await pass();
		expect([ranBy(trigger), trigger.reports.length, scene.standin.streams.length]).toEqual([
			ids,
			1,
			1,
		]);
		expect(trigger.batches.every(({ length }) => length === 1)).toBe(true);
	},
);

test('Retry after the trigger has recovered by itself runs nothing, also after a restart', async () => {
	const { trigger, report, ids } = await stoppedAtNight({}, { typeVersion: 1.2 });
	await scene.endProcess();
	const second = await scene.startAgain(trigger);
	await pass();
	expect((await retry(second, report, trigger)).output).toEqual([]);
	expect([ranBy(trigger, second), second.reports]).toEqual([ids, []]);
});

test.each([
	['stayed unpublished', {}, 3_700_000],
	['listened to another query', { about: 'parcel', options: { group: 'a' } }, 0],
])('Retry runs what was missed before the workflow %s', async (_, meanwhile, unpublishedMs) => {
	const options = { typeVersion: 1.2 };
	const { trigger, report, ids } = await stoppedAtNight({}, options);
	await trigger.close();
	await scene.clock.skip(unpublishedMs);
	ids.push(...publish(2));
	await (await listen(meanwhile, { ...options, like: trigger })).close();
	const again = await listen({}, { ...options, like: trigger });
	expect((await retry(again, report, trigger)).error).toBeUndefined();
	await pass();
	expect(ranBy(trigger, again)).toEqual(ids);
});

test('and what was missed before Catch Up was turned on', async () => {
	const { trigger, report, ids } = await stoppedAtNight({});
	await trigger.close();
	const again = await listen({ onDisconnect: 'reopen', catchUp: true }, { like: trigger });
	await retry(again, report, trigger);
	await pass();
	expect(ranBy(trigger, again)).toEqual(ids);
});

test('a gap from before the trigger had a Group is recovered once that is removed, as Retry says', async () => {
	const options = { typeVersion: 1.2 };
	const first = await listen({}, options);
	stream().drop();
	await lastReport(first);
	const ids = publish(2);
	await first.close();
	const member = await listen({ options: { group: 'a' } }, { ...options, like: first });
	const report = await lastReport(member);
	expect(report.description).toMatch(/change that back.*Press Retry/);
	expect((await retry(member, report)).error.description).toMatch(/remove Group, publish/);
	await member.close();
	const again = await listen({}, { ...options, like: first });
	await retry(again, report, member);
	await pass();
	expect(ranBy(first, member, again)).toEqual(ids);
});

test('a Retry that cannot listen says why, and a later one works', async () => {
	const { trigger, report, ids } = await stoppedAtNight({ options: { batchSize: 100 } });
	scene.standin.fail('subscribe', 'not_billable');
	expect((await retry(trigger, report)).error.description).toMatch(
		/payment method.*press Retry again/,
	);
	expect((await retry(trigger, report)).output).toHaveLength(12);
	expect(ranBy(trigger)).toEqual(ids);
});

test('version 1 is told of a Time Window that Search takes', async () => {
	const { report, ids } = await stoppedAtNight({}, { typeVersion: 1 });
	const [, window] =
		/unpublish the workflow and publish it again\. .*Time Window set to (\S+) /.exec(
			report.description,
		);
	const { output } = await scene.search(
		{ about: 'refund', options: { window } },
		{ types: scene.process.skippingTypes },
	);
	expect(output.map(({ message_id }) => message_id)).toEqual(ids);
});

test('in queue mode the report gives a Look Back that listens again and runs what was missed', async () => {
	await scene.endProcess({ env: { EXECUTIONS_MODE: 'queue' } });
	const { trigger, report, ids } = await stoppedAtNight();
	const [, lookBack] = /option Look Back to (\S+) and publish/.exec(report.description);
	expect((await retry(trigger, report)).error.description).toContain(lookBack);
	await trigger.close();
	jest.spyOn(Date, 'now').mockImplementation(scene.clock.now);
	const second = await listen({ options: { lookBack } }, { like: trigger, activation: 'update' });
	await pass();
	jest.restoreAllMocks();
	expect([ranBy(trigger, second), second.reports]).toEqual([ids, []]);
});

test('Retry runs listed matches with their text, and names those that it still cannot find', async () => {
	const trigger = await listen(
		{ options: { contentWait: 5, batchSize: 10 } },
		{ typeVersion: 1.2 },
	);
	scene.standin.settings.indexLagMs = 100_000;
	const ids = publish(3);
	stream().match('never');
	const reports = [await lastReport(trigger), await lastReport(trigger, 2)];
	await pass(60_000);
	expect([trigger.ran, trigger.listed]).toEqual([[], [...ids, 'never']]);
	await retry(trigger, reports[0]);
	const { hints } = await retry(trigger, reports[1]);
	expect(trigger.items).toMatchObject(
		ids.map((message_id) => ({ message_id, content: 'refund', recovered: true })),
	);
	expect(hints).toEqual([
		expect.stringMatching(/1 match could not be found\. Message IDs: never$/),
	]);
	expect((await retry(trigger, reports[1])).error.description).toMatch(/Message IDs: never$/);
});

test('in 1.1, matches that ran without their text are listed, and Retry runs them again with it', async () => {
	const trigger = await listen({ options: { contentWait: 2 } });
	scene.standin.settings.indexLagMs = 20_000;
	const [id] = publish(1);
	const report = await lastReport(trigger);
	expect(report.description).toMatch(
		`runs the matches below again, from the first step. Message IDs: ${id}`,
	);
	await pass(20_000);
	for (let times = 0; times < 2; times++) await retry(trigger, report);
	expect(trigger.items.map(({ content }) => content)).toEqual([null, 'refund']);
});

test('Retry runs executions again that a kill may have cut, as the report says, and searches the gap', async () => {
	const first = await listen({}, { step: hang });
	const cut = publish(3);
	await scene.clock.skipUntil(() => first.ran.length === 3);
	await scene.endProcess({ kill: true });
	const during = publish(2);
	const second = await scene.startAgain(first);
	const report = await lastReport(second);
	expect(report.description).toMatch(/runs what it missed and runs the matches below again/);
	for (let times = 0; times < 2; times++) await retry(second, report);
	await pass(5000);
	expect(ranBy(second)).toEqual([...cut, ...during]);
});

test('an execution that was named and then ends after all is not run again', async () => {
	let open;
	const gate = new Promise((resolve) => (open = resolve));
	const trigger = await listen(
		{ includeContent: false, options: { maxInFlight: 1, stallTime: 5 } },
		{ typeVersion: 1.2, step: () => gate },
	);
	const ids = publish(2);
	const report = await lastReport(trigger);
	open();
	await until(() => trigger.ended.length === 2);
	await retry(trigger, report);
	expect(trigger.ran).toEqual(ids);
});

describe('matches that were waiting', () => {
	async function waiting() {
		let open;
		const gate = new Promise((resolve) => (open = resolve));
		const first = await listen({ options: { maxInFlight: 1 } }, { step: () => gate });
		const [, ...ids] = publish(4);
		await scene.clock.skipUntil(() => first.ran.length);
		await scene.skipping(first.close());
		open();
		return { first, ids };
	}

	test('at an unpublish run on Retry, once the workflow is published again', async () => {
		const { first, ids } = await waiting();
		first.row.unpublished = true;
		const report = await lastReport(first);
		expect(report.description).toMatch(/Publish the workflow, and then press Retry/);
		expect((await retry(first, report)).error.message).toMatch(
			/needs the Semantik trigger to be published/,
		);
		first.row.unpublished = false;
		await scene.endProcess();
		const second = await scene.startAgain(first, { activation: 'activate' });
		for (let times = 0; times < 2; times++) await retry(second, report, first);
		await pass(5000);
		expect(ranBy(second)).toEqual(ids);
	});

	test('at a change of the query run on Retry, with the text that only the old query finds', async () => {
		const { first, ids } = await waiting();
		const second = await listen({ about: 'parcel' }, { like: first, activation: 'update' });
		await retry(second, await lastReport(second));
		await pass(5000);
		expect(second.items).toMatchObject(
			ids.map((message_id) => ({ message_id, content: 'refund' })),
		);
	});
});

test('Retry on a time that holds more than a page says that it could not recover all', async () => {
	const trigger = await listen({ includeContent: false, options: { batchSize: 1000 } });
	stream().drop();
	publish(1001);
	const { output, hints } = await retry(trigger, await lastReport(trigger));
	expect([output.length, hints[0]]).toEqual([1000, expect.stringMatching(/than one search gives/)]);
	expect((await lastReport(trigger, 2)).message).toMatch(/Retry may have left messages out/);
	expect((await retry(trigger, trigger.reports[1])).error.message).toMatch(
		/^Retry could not recover/,
	);
});

describe('what a mistyped Metadata Filter left out', () => {
	async function mended(options) {
		const first = await listen({ options: filter('client') });
		const ids = publish(20, 'refund', { metadata: { customer: 'Acme' } });
		const report = await lastReport(first);
		await first.close();
		const second = await listen(
			{ options: { ...filter('customer'), ...options } },
			{ like: first, activation: 'update' },
		);
		return { first, second, report, ids };
	}

	test('runs on Retry once the filter is mended', async () => {
		const { first, second, report, ids } = await mended();
		await retry(second, report, first);
		await pass(5000);
		expect(ranBy(second)).toEqual(ids);
	});

	test('runs with Look Back', async () => {
		const { second, ids } = await mended({ lookBack: '1h' });
		await pass();
		expect(ranBy(second)).toEqual(ids);
	});
});

describe('a point in time', () => {
	const iso = (agoMs) => new Date(Date.now() - agoMs).toISOString();
	let recent;
	beforeEach(() => {
		[, recent] = publish(2);
		scene.standin.messages[0].at -= 3_600_000;
		scene.standin.messages[1].at -= 30_000;
	});

	test.each([
		['as a report writes it', () => `${iso(60_000)}.`],
		[
			'with an offset',
			() =>
				` ${iso(60_000 - 7_200_000)
					.replace('T', ' ')
					.replace('Z', '+02:00')}`,
		],
		['from $now', () => '={{ $now.minus({ minutes: 1 }) }}'],
	])('%s works in Time Window and Look Back, which a restart does not repeat', async (_, value) => {
		const semql = { queryMode: 'semql', query: 'MATCH DISTANCE("refund")' };
		for (const [query, typeVersion] of [
			[{ about: 'refund' }, 1],
			[semql, 1.2],
		]) {
			const { output } = await scene.search(
				{ ...query, options: { window: value() } },
				{ typeVersion },
			);
			expect(output).toMatchObject([{ message_id: recent }]);
		}
		const first = await listen({ options: { lookBack: value(), catchUpDelay: 2 } });
		await pass(20_000);
		const searches = scene.standin.requests('search').length;
		await scene.endProcess();
		await scene.startAgain(first);
		await pass(3000);
		expect([first.ran, scene.standin.requests('search').length]).toEqual([[recent], searches]);
	});

	test.each([
		['2026-03-02 09:30', /does not say which time zone/],
		['2026-02-30T09:30Z', /not a time that exists/],
		['={{ $now.plus({ days: 1 }) }}', /is in the future/],
	])('%s is refused with its cause', async (window, message) => {
		expect((await scene.search({ about: 'a', options: { window } })).error.message).toMatch(
			message,
		);
	});
});

test("neither a later test nor Look Back runs what the workflow published in the editor's tests", async () => {
	const [ids, steps] = [
		{ workflow: 'w', node: 'n' },
		[action({ text: 'a summary of the refund' })],
	];
	const theirs = publish(2);
	for (let tests = 0; tests < 2; tests++) {
		const options = { typeVersion: 1.1, ids, steps, process: scene.process };
		expect(
			(await testRun(scene.standin.credential, { about: 'refund' }, options).result).output,
		).toHaveLength(2);
	}
	await scene.endProcess();
	const trigger = await listen({ options: { lookBack: '1h' } }, { ids, steps });
	await pass();
	expect(ranBy(trigger)).toEqual(theirs);
});

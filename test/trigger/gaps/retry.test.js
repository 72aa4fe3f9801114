// Each report's advice is followed as it is written.
const { TARGET } = require('../../standin');
const { useScene } = require('../../support/scene');
const { testRun } = require('../../support/triggers');
const { until } = require('../../support/until');
const { action } = require('../../support/workflows');

const scene = useScene();
const { listen, pass, send: publish, stream } = scene;
const filter = (name) => ({ metadataFilter: { values: [{ name, value: 'Acme' }] } });
const ranBy = (...lives) => lives.flatMap(({ ran }) => ran).sort();
const lastReport = async (trigger, count = 1) => (
	await scene.clock.skipUntil(() => trigger.reports.length >= count, 1000),
	trigger.reports.at(-1)
);
const retry = (trigger, ...args) => (
	scene.standin.indexAll(),
	scene.skipping(trigger.retry(...args), 50)
);
const hang = () => new Promise(() => {});

/** A trigger that ran one match, lost its stream an hour ago, and missed 12. */
async function stoppedAtNight(parameters, options) {
	publish(1, 'refund from before');
	await scene.clock.skip(5000);
	const trigger = await listen(parameters, options);
	const ids = publish(1);
	await scene.clock.skipUntil(() => trigger.ran.length);
	stream().drop();
	const report = await lastReport(trigger);
	ids.push(...publish(12));
	await scene.clock.skip(3_000_000);
	return { trigger, report, ids };
}

test('Retry on a stopped trigger listens again, runs what it missed once, and says so', async () => {
	const { trigger, report, ids } = await stoppedAtNight();
	expect(report.description).toMatch(
		/an edit of another step does not start it\. Press Retry .* listens again and runs what it missed\.$/,
	);
	expect(await retry(trigger, report)).toMatchObject({
		output: [],
		hints: ['The trigger is listening. 12 matches ran, in executions of the published workflow.'],
	});
	ids.push(...publish(1));
	await pass(5000);
	expect((await retry(trigger, report)).hints).toEqual([
		expect.stringMatching(/Nothing was left to run/),
	]);
	await pass();
	expect([ranBy(trigger), trigger.reports.length, scene.standin.streams.length]).toEqual([
		ids,
		1,
		1,
	]);
});

test('with a step disabled in the draft, all run through the published workflow', async () => {
	const { trigger, report, ids } = await stoppedAtNight();
	const nodes = trigger.definition.nodes.map((each) => ({
		...each,
		disabled: each.name === 'Step',
	}));
	await retry(trigger, report, trigger, { draft: { ...trigger.definition, nodes } });
	await pass(5000);
	expect(ranBy(trigger)).toEqual(ids);
});

test("a kill while a Retry's matches run is as any kill", async () => {
	let hangs = false;
	const { trigger, report, ids } = await stoppedAtNight(
		{ options: { batchSize: 10, maxInFlight: 1 } },
		{ step: () => hangs && hang() },
	);
	hangs = true;
	void trigger.retry(report);
	await scene.clock.skipUntil(() => trigger.ran.length === 11);
	await scene.endProcess({ kill: true });
	const second = await scene.startAgain(trigger);
	const cut = await lastReport(second);
	expect([second.leads[0][0], second.listed.sort()]).toEqual([
		'Matches may not have run to the end',
		trigger.ran.slice(1).sort(),
	]);
	await retry(second, cut);
	await pass(20_000);
	expect(ranBy(second)).toEqual(ids.slice(1));
});

test('after the namespace is changed, Retry recovers from the one that the report is of', async () => {
	scene.standin.namespaces.set('other', { ...TARGET, namespace: 'other' });
	const { trigger, report, ids } = await stoppedAtNight();
	publish(3, 'refund', { namespace: 'other' });
	await trigger.close();
	await scene.clock.skip(5000);
	const moved = await listen(
		{ options: { namespace: 'other' } },
		{ like: trigger, activation: 'update' },
	);
	await retry(moved, report, trigger);
	await pass();
	expect([ranBy(trigger, moved), moved.items[0].namespace]).toEqual([ids, 'tickets']);
});

test('after About is changed while the trigger is stopped, a report says so, and Retry uses the earlier query', async () => {
	const { trigger, ids } = await stoppedAtNight();
	await trigger.close();
	const edited = await listen({ about: 'parcel' }, { like: trigger, activation: 'update' });
	const report = await lastReport(edited);
	expect([edited.ran, edited.leads[0][0]]).toEqual([[], 'Matches did not run']);
	await retry(edited, report);
	await pass();
	expect(ranBy(trigger, edited)).toEqual(ids);
});

describe('a workflow that is unpublished', () => {
	async function paused(ms, meanwhile) {
		const first = await listen();
		await first.close();
		await until(() => !stream());
		const ids = (await meanwhile?.()) ?? [];
		await scene.clock.skip(ms);
		const second = await listen({}, { like: first });
		await pass();
		return { second, ids };
	}

	test.each([
		['for 70 s', 70_000, () => publish(5)],
		['just before n8n stops', 9_000_000, () => scene.endProcess().then(() => publish(5))],
	])(
		'%s does not run its pause, but reports it once, and Retry runs it',
		async (_, ms, meanwhile) => {
			const { second, ids } = await paused(ms, meanwhile);
			expect([second.ran, second.messages]).toEqual([
				[],
				[expect.stringMatching(/unpublished, and messages matched/)],
			]);
			await retry(second, second.reports[0]);
			expect(ranBy(second)).toEqual(ids);
		},
	);

	test('while nothing matches has no report', async () => {
		expect((await paused(70_000)).second.reports).toEqual([]);
	});
});

test('one Retry runs a weekend of 2,500', async () => {
	const trigger = await listen({ options: { batchSize: 500 } });
	stream().drop();
	const report = await lastReport(trigger);
	const ids = scene.sendDifferent(2500);
	await scene.clock.skip(2 * 86_400_000);
	expect((await retry(trigger, report)).error).toBeUndefined();
	await scene.clock.skipUntil(() => trigger.ran.length >= 2500);
	expect(ranBy(trigger)).toEqual(ids);
});

test('Retry after the trigger has recovered by itself runs nothing, also after a restart', async () => {
	const { trigger, report, ids } = await stoppedAtNight({});
	await scene.endProcess();
	const second = await scene.startAgain(trigger);
	await pass();
	await retry(second, report, trigger);
	expect([ranBy(trigger, second), second.reports]).toEqual([ids, []]);
});

test.each([
	['stayed unpublished', {}, 3_700_000],
	['listened to another query', { about: 'parcel', options: { group: 'a' } }, 0],
])('Retry runs what was missed before the workflow %s', async (_, meanwhile, unpublishedMs) => {
	const { trigger, report, ids } = await stoppedAtNight();
	await trigger.close();
	await scene.clock.skip(unpublishedMs);
	ids.push(...publish(2));
	await (await listen(meanwhile, { like: trigger })).close();
	const again = await listen({}, { like: trigger });
	expect((await retry(again, report, trigger)).error).toBeUndefined();
	await pass();
	expect(ranBy(trigger, again)).toEqual(ids);
});

test('and what was missed before Catch Up was turned on', async () => {
	const { trigger, report, ids } = await stoppedAtNight({ catchUp: false });
	await trigger.close();
	const again = await listen({ onDisconnect: 'reopen', catchUp: true }, { like: trigger });
	await retry(again, report, trigger);
	await pass();
	expect(ranBy(trigger, again)).toEqual(ids);
});

test('and what was missed before the trigger joined a Group', async () => {
	const { trigger, report, ids } = await stoppedAtNight();
	await trigger.close();
	const member = await listen({ options: { group: 'a' } }, { like: trigger });
	await retry(member, report, trigger);
	await pass();
	expect(ranBy(trigger, member)).toEqual(ids);
});

test('a Retry that cannot listen says why, and a later one works', async () => {
	const { trigger, report, ids } = await stoppedAtNight({ options: { batchSize: 100 } });
	scene.standin.fail('subscribe', 'not_billable');
	expect((await retry(trigger, report)).error.description).toMatch(
		/payment method.*press Retry again/,
	);
	await retry(trigger, report);
	expect(ranBy(trigger)).toEqual(ids);
});

describe('in queue mode', () => {
	const env = { EXECUTIONS_MODE: 'queue' };
	const workerIn = (folder) => new scene.process.constructor(scene.clock, folder, { env });
	beforeEach(() => scene.endProcess({ env }));

	test('Retry works on a worker that shares the folder', async () => {
		const { trigger, report, ids } = await stoppedAtNight();
		const worker = workerIn(scene.process.env.N8N_USER_FOLDER);
		expect((await retry(trigger, report, trigger, { worker })).hints).toEqual([
			expect.stringMatching(/12 matches ran/),
		]);
		expect(ranBy(trigger)).toEqual(ids);
	});

	test('on another it gives a Look Back that listens again and runs what was missed', async () => {
		const { trigger, report, ids } = await stoppedAtNight();
		const worker = workerIn(`${scene.process.env.N8N_USER_FOLDER}/other`);
		const { error } = await retry(trigger, report, trigger, { worker });
		const [, lookBack] = /option Look Back to (\S+) and publish/.exec(error.description);
		await trigger.close();
		jest.spyOn(Date, 'now').mockImplementation(scene.clock.now);
		const second = await listen({ options: { lookBack } }, { like: trigger, activation: 'update' });
		await pass();
		jest.restoreAllMocks();
		expect([ranBy(trigger, second), second.reports]).toEqual([ids, []]);
	});
});

test('Retry runs listed matches with their text, and names those that it still cannot find', async () => {
	const trigger = await listen({ options: { batchSize: 10 } });
	scene.standin.settings.indexLagMs = Infinity;
	const ids = publish(3);
	stream().match('never');
	await pass(1_100_000, 10_000);
	expect([trigger.ran, trigger.listed]).toEqual([[], [...ids, 'never']]);
	scene.standin.indexAll();
	const hints = [];
	for (const report of [...trigger.reports]) hints.push(...(await retry(trigger, report)).hints);
	expect([ranBy(trigger), trigger.items[0]]).toMatchObject([
		ids,
		{ content: 'refund', recovered: true },
	]);
	expect(hints.join()).toMatch(/Still to run: 1 match/);
	await pass(1_100_000, 10_000);
	expect(trigger.listed.slice(4)).toEqual(['never']);
});

test('Retry runs executions again that a kill may have cut, as the report says, and searches the gap', async () => {
	const first = await listen({}, { step: hang });
	const cut = publish(3);
	await scene.clock.skipUntil(() => first.ran.length === 3);
	await scene.endProcess({ kill: true });
	const during = publish(2);
	const second = await scene.startAgain(first);
	const report = await lastReport(second);
	expect(report.description).toMatch(/Catch Up searches that time.*runs the matches below again/);
	for (let times = 0; times < 2; times++) await retry(second, report);
	await pass(15_000);
	expect(ranBy(second)).toEqual([...cut, ...during]);
});

test('a workflow that outlasts Stall Time is reported as held up, and Retry runs nothing that is running', async () => {
	let open;
	const gate = new Promise((resolve) => (open = resolve));
	const trigger = await listen(
		{ includeContent: false, options: { stallTime: 5 } },
		{ step: () => gate },
	);
	const ids = publish(6);
	const report = await lastReport(trigger);
	expect([report.message, report.description]).toEqual([
		expect.stringMatching(/^Nothing is lost.*held up, with 1 match waiting/),
		expect.not.stringMatching(/Retry/),
	]);
	await retry(trigger, report);
	open();
	await until(() => trigger.ended.length === 6);
	expect([trigger.ran, trigger.mostRunning]).toEqual([ids, 5]);
});

test('an execution that outlasts an hour is named, and Retry does not run it again', async () => {
	const trigger = await listen({ includeContent: false }, { step: hang });
	const ids = publish(1);
	await until(() => trigger.ran.length);
	await scene.clock.skip(3_610_000);
	const report = await lastReport(trigger);
	await retry(trigger, report);
	expect([trigger.ran, trigger.listed, /Retry/.test(report.description)]).toEqual([
		ids,
		ids,
		false,
	]);
});

describe('matches that were waiting', () => {
	async function waiting() {
		let open;
		const gate = new Promise((resolve) => (open = resolve));
		const first = await listen({ options: { maxInFlight: 1 } }, { step: () => gate });
		const all = publish(4);
		await scene.clock.skipUntil(() => first.ran.length);
		const ids = all.filter((id) => id !== first.ran[0]);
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

	test('at a change of the query run, with the text that only the old query finds', async () => {
		const { first, ids } = await waiting();
		const second = await listen({ about: 'parcel' }, { like: first, activation: 'update' });
		await pass(5000);
		expect([ranBy(second), second.items[0].content]).toEqual([ids, 'refund']);
	});
});

test('Retry on a time that cannot be searched in full says how many ran, and its advice gives the rest', async () => {
	const trigger = await listen({ includeContent: false, options: { batchSize: 1000 } });
	stream().drop();
	const report = await lastReport(trigger);
	publish(1001);
	const { error } = await retry(trigger, report);
	expect(`${error.message}. ${error.description}`).toMatch(
		/^Retry could not recover all.* 1,00\d matches ran.*very same text.*Search action with Return All/,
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
		for (const query of [{ about: 'refund' }, semql]) {
			const { output } = await scene.search({ ...query, options: { window: value() } });
			expect(output).toMatchObject([{ message_id: recent }]);
		}
		const first = await listen({ options: { lookBack: value() } });
		await pass(20_000);
		await scene.endProcess();
		const second = await scene.startAgain(first);
		await pass(3000);
		expect([first.ran, second.ran]).toEqual([[recent], []]);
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
		scene.standin.indexAll();
		const options = { ids, steps, process: scene.process };
		expect(
			(await testRun(scene.standin.credential, { about: 'refund' }, options).result).output,
		).toHaveLength(2);
	}
	await scene.endProcess();
	const trigger = await listen({ options: { lookBack: '1h' } }, { ids, steps });
	await pass();
	expect(ranBy(trigger)).toEqual(theirs);
});

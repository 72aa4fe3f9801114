const fs = require('node:fs');
const { systemClock } = require('../../../dist/nodes/Semantik/api/clock');
const { IDS_ONLY, useScene } = require('../../support/scene');
const { testRun } = require('../../support/triggers');
const { until } = require('../../support/until');

const scene = useScene(IDS_ONLY);
const CATCH_UP = { onDisconnect: 'reopen', catchUp: true };
const { send: publish, stream } = scene;
const bothSearches = () => scene.clock.skipSlowly(70_000, 1000);
afterEach(() => jest.restoreAllMocks());

/** A workflow that hangs from its execution number `count + 1` on. */
function hangingAfter(count) {
	let runs = 0;
	return { step: () => (++runs > count ? new Promise(() => {}) : undefined) };
}

describe('when Semantik cannot be reached as n8n starts', () => {
	test.each(['stop', 'reopen'])(
		'that is reported once and tried again, under %s',
		async (onDisconnect) => {
			scene.standin.fail('subscribe', 'unavailable', { times: 20 });
			const trigger = await scene.skipping(scene.listen({ onDisconnect }, { activation: 'init' }));
			(await scene.clock.skipUntil(stream, 1000)).match('a');
			await until(() => trigger.ran.length);
			expect(trigger.messages).toEqual([expect.stringMatching(/could not be opened/)]);
			expect(trigger.leads).toEqual([
				['Messages may be lost', 'is not listening, but keeps trying'],
			]);
		},
	);

	test("Catch Up covers a first start's wait, though the machine's clock is ahead", async () => {
		await scene.endProcess({ skewMs: 600_000 });
		scene.standin.fail('search', 'unavailable', { times: 6, retryAfterMs: 1 });
		const trigger = await scene.listen(CATCH_UP, { activation: 'init' });
		const during = publish(1);
		await bothSearches();
		expect(trigger.ran).toEqual(during);
	});

	test('a passing refusal is no report', async () => {
		scene.standin.fail('subscribe', 'unavailable', { times: 2, retryAfterMs: 1 });
		const trigger = await scene.listen({}, { activation: 'init' });
		expect([scene.standin.streams.length, trigger.reports]).toEqual([1, []]);
	});

	test('a final cause is reported, and the next start catches up on the whole time', async () => {
		const first = await scene.listen(CATCH_UP);
		await scene.endProcess();
		const during = publish(1);
		scene.standin.fail('subscribe', 'not_billable');
		const second = await scene.startAgain(first);
		await scene.clock.skipSlowly(600_000, 60_000);
		expect(second.reports).toMatchObject([
			{
				description: expect.stringMatching(
					/cannot be billed.*Catch Up searches that time.*Press Retry/,
				),
			},
		]);
		await scene.endProcess();
		const third = await scene.startAgain(first);
		await bothSearches();
		expect([third.ran, third.reports]).toEqual([during, []]);
	});

	test('a credential that cannot be used is reported, not thrown', async () => {
		const credential = { ...scene.standin.credential, apiKey: 'keyu_1' };
		const trigger = await scene.listen({}, { credential, activation: 'init' });
		await until(() => trigger.reports.length);
		expect(trigger.reports).toMatchObject([
			{ description: expect.stringMatching(/^API Key starts with keyu_/) },
		]);
	});
});

test("other nodes' static data is kept over matches, an edit and a restart", async () => {
	const counts = [];
	const step = (_, node) => {
		const data = node.getWorkflowStaticData('global');
		counts.push((data.count = (data.count ?? 0) + 1));
	};
	async function runOne(trigger) {
		publish(1);
		const before = counts.length;
		await until(
			() => counts.length > before && trigger.row.staticData.global?.count === counts.at(-1),
		);
	}
	const first = await scene.listen(CATCH_UP, { step });
	await runOne(first);
	await runOne(first);
	await first.close();
	await runOne(await scene.listen(CATCH_UP, { step, like: first, activation: 'update' }));
	await scene.endProcess();
	await runOne(await scene.startAgain(first, { step }));
	expect(counts).toEqual([1, 2, 3, 4]);
});

describe.each([[{}], [CATCH_UP]])('with %j, a burst of 300', (parameters) => {
	test('runs once over a kill, with one report of the last id, the time and the cut ids', async () => {
		const first = await scene.listen(parameters, hangingAfter(30));
		const ids = publish(300);
		await until(() => first.ran.length === 35);
		await scene.endProcess({ kill: true });
		await scene.clock.skip(40_000);
		const second = await scene.startAgain(first);
		await until(() => second.ran.length === 265);
		await bothSearches();
		expect([...first.ran, ...second.ran]).toEqual(ids);
		expect(second.messages).toEqual([
			expect.stringMatching(
				`no stream for 4\\d s after n8n was killed or crashed. Last message ID seen: ${ids[299]}`,
			),
		]);
		expect(second.listed).toEqual(ids.slice(30, 35));
	});

	test.each(['kept', 'new', 'read-only'])(
		'runs once over a clean stop, with the folder %s',
		async (folder) => {
			const first = await scene.listen(parameters, {
				step: () => new Promise((end) => scene.clock.after(300, end)),
			});
			const ids = publish(300);
			await until(() => first.ran.length);
			await scene.endProcess({ folder });
			const second = await scene.startAgain(first);
			await until(() => first.ran.length + second.ran.length >= 300);
			await bothSearches();
			expect([[...first.ran, ...second.ran], first.listed, second.listed]).toEqual([ids, [], []]);
		},
	);
});

test('matches whose vectors a restart did not keep get them from a search, or else are reported', async () => {
	const first = await scene.listen(
		{ options: { includeVector: true, maxInFlight: 1 } },
		hangingAfter(0),
	);
	const ids = publish(3);
	scene.standin.messages[2].indexedAt = Infinity;
	await until(() => scene.process.journal.includes(ids[2]));
	await scene.endProcess({ kill: true });
	const second = await scene.startAgain(first);
	await scene.clock.skipUntil(() => second.listed.length === 2, 1000);
	expect([second.ran, second.items[0].vector.length, second.listed]).toEqual([
		[ids[1]],
		1024,
		[ids[0], ids[2]],
	]);
});

test('without Catch Up a restart is reported with its time, and an edit only if something matched in it', async () => {
	const lives = [await scene.listen()];
	for (const count of [0, 1]) {
		await lives.at(-1).close();
		await until(() => !stream());
		publish(count);
		lives.push(await scene.listen({}, { like: lives[0], activation: 'update' }));
		await bothSearches();
	}
	await scene.endProcess();
	await scene.clock.skip(30_000);
	lives.push(await scene.startAgain(lives[0]));
	await until(() => lives[3].reports.length);
	expect(lives.map(({ messages }) => messages)).toEqual([
		[],
		[],
		[expect.stringMatching(/while its workflow was published again, and messages matched/)],
		[expect.stringMatching(/for 3\d s while n8n restarted/)],
	]);
});

describe.each(['new', 'read-only'])('where the folder is %s at each start', (folder) => {
	test('Catch Up recovers each clean restart with no repeat, and the lack is reported once', async () => {
		await scene.endProcess({ folder });
		const lives = [await scene.listen(CATCH_UP)];
		const ids = [];
		await scene.clock.skip(3000);
		for (let restart = 0; restart < 3; restart++) {
			ids.push(...publish(3));
			await until(() => lives.flatMap(({ ran }) => ran).length === ids.length);
			await scene.endProcess({ folder });
			ids.push(...publish(2));
			await scene.clock.skip(10_000);
			lives.push(await scene.startAgain(lives[0]));
			await scene.clock.skipSlowly(5000);
		}
		await bothSearches();
		expect(lives.flatMap(({ ran }) => ran).sort()).toEqual(ids);
		expect(lives.flatMap(({ messages }) => messages)).toEqual([
			expect.stringMatching(/its journal/),
		]);
	});

	test('after a kill nothing runs again, and the gap is reported', async () => {
		await scene.endProcess({ folder });
		const first = await scene.listen(CATCH_UP);
		publish(3);
		await until(() => first.ran.length === 3);
		await scene.endProcess({ folder, kill: true });
		const second = await scene.startAgain(first);
		await bothSearches();
		expect([second.ran, second.messages]).toEqual([
			[],
			[expect.stringMatching(/for an unknown time/)],
		]);
	});
});

test('a journal that fails while the trigger runs is reported once, and matches go on', async () => {
	const trigger = await scene.listen();
	fs.rmSync(scene.process.journals, { recursive: true });
	fs.writeFileSync(scene.process.journals, '');
	stream().match('a');
	await scene.clock.skipSlowly(200_000, 5000);
	expect([trigger.ran, trigger.messages]).toEqual([
		['a'],
		[expect.stringMatching(/could not write its journal \(E/)],
	]);
});

test('a main that leads again does not go by its own old state', async () => {
	const [mainA, first] = [scene.process, await scene.listen(CATCH_UP)];
	await first.close();
	scene.process = new mainA.constructor(scene.clock, `${mainA.env.N8N_USER_FOLDER}/other`);
	const other = await scene.startAgain(first, { activation: 'leadershipChange' });
	publish(1);
	await until(() => other.ran.length);
	await scene.endProcess();
	const during = publish(1);
	const again = await scene.startAgain(first, { activation: 'leadershipChange', process: mainA });
	await bothSearches();
	expect(again.ran).toEqual(during);
});

test.each([-120_000, 120_000, -3_600_000])(
	"a step of %d ms in the machine's clock over a restart does not move the gap",
	async (skewMs) => {
		publish(1, 'refund from before');
		await scene.clock.skip(5000);
		const first = await scene.listen(CATCH_UP);
		await scene.endProcess({ skewMs });
		const during = publish(49);
		await scene.clock.skip(200_000);
		const second = await scene.startAgain(first);
		await bothSearches();
		expect([second.ran.sort(), second.reports]).toEqual([during, []]);
	},
);

test('nor does a step when the reply that sets the time is slow', async () => {
	const first = await scene.listen(CATCH_UP);
	const during = (scene.standin.streams[0].stall(), publish(1));
	await scene.endProcess({ skewMs: 120_000 });
	await scene.clock.skip(200_000);
	scene.standin.intercept('subscribe', (_, serve) => {
		void scene.clock.skip(2500).then(serve);
	});
	const second = await scene.startAgain(first);
	await scene.clock.skipUntil(
		() => second.logged.some((line) => line.includes('searched a gap')),
		1000,
	);
	expect([second.ran, second.reports]).toEqual([during, []]);
});

test('nor when that reply sets the time almost a second late, and the search is slow', async () => {
	const { clock, standin } = scene;
	const first = await scene.listen(CATCH_UP);
	const during = (standin.streams[0].stall(), publish(1));
	await scene.endProcess({ skewMs: 120_000 });
	await clock.skip(200_000 + 700 - (clock.now() % 1000));
	standin.intercept('search', (_, serve) => void clock.skip(1000).then(serve));
	const second = await scene.startAgain(first);
	await until(() => second.ran.length > 0);
	expect(second.ran).toEqual(during);
});

test("durations do not follow the machine's clock", () => {
	const before = systemClock.now();
	jest.spyOn(Date, 'now').mockReturnValue(0);
	expect(systemClock.now()).toBeGreaterThanOrEqual(before);
});

test('a search that left with the old key is made again, though a reopen has read the new one meanwhile', async () => {
	const { standin } = scene;
	const { credential } = standin;
	const parameters = { onDisconnect: 'recover', includeContent: true };
	const trigger = await scene.listen(parameters, { credential });
	let answer;
	standin.intercept('search', (_, serve) => (answer = serve));
	const ids = publish(1);
	await scene.clock.skipUntil(() => answer);
	credential.apiKey = standin.access.addApiKey();
	standin.revokeKey();
	await scene.clock.skipUntil(() => stream()?.id === 'sub_2');
	answer();
	await scene.clock.skipUntil(() => trigger.ran.length + trigger.reports.length);
	expect([trigger.ran, trigger.messages]).toEqual([ids, []]);
});

test('each reopen, and a search that is refused, read the credential again', async () => {
	const { standin } = scene;
	const { credential } = standin;
	const trigger = await scene.listen(
		{ onDisconnect: 'reopen', includeContent: true },
		{ credential },
	);
	credential.apiKey = standin.access.addApiKey();
	standin.revokeKey();
	await scene.clock.skipUntil(() => stream()?.id === 'sub_2');
	standin.access.apiKeys.clear();
	credential.apiKey = standin.access.addApiKey();
	publish(1);
	await scene.clock.skipUntil(() => trigger.ran.length);
	expect([trigger.items[0].content, trigger.reports.length]).toEqual(['refund', 1]);
});

test.each([
	['quota_exceeded', 3_600_000, 3],
	['model_not_provisioned', 5000, 1],
])('%s with a hint delays a reopening trigger', async (code, retryAfterMs, reports) => {
	const trigger = await scene.listen({ onDisconnect: 'reopen' });
	scene.standin.fail('subscribe', code, { retryAfterMs, times: 2 });
	stream().drop();
	await scene.clock.skipUntil(() => stream()?.id === 'sub_2', 5000);
	expect(trigger.reports).toHaveLength(reports);
});

describe('Retry', () => {
	const retry = (json, settings) =>
		testRun(scene.standin.credential, { about: 'a' }, { mode: 'retry', json, ...settings }).result;

	test('on a report that 0.2.0 stored fails again, with what to do', async () => {
		const json = { semantik_report: { cause: 'a', fix: 'b' } };
		const { error, output } = await retry(json, { onError: 'continueRegularOutput' });
		expect([output, error.description]).toEqual([
			[],
			expect.stringMatching(/holds nothing for Retry.*set Look Back/),
		]);
	});

	test('on a match runs it', async () => {
		expect((await retry({ message_id: 'a' })).output).toEqual([{ message_id: 'a' }]);
	});
});

test('whatever the settings of the node, neither a report nor a checkpoint reaches the later steps', async () => {
	const settings = { alwaysOutputData: true, onError: 'continueRegularOutput' };
	const trigger = await scene.listen(CATCH_UP, settings);
	stream().drop();
	await until(() => trigger.reports.length);
	await scene.endProcess();
	expect([trigger.batches, JSON.stringify(trigger.row)]).toEqual([
		[],
		expect.stringContaining('checkpoint'),
	]);
});

test('a report counts no repeats and knows the last id over a re-publish; each change is one line of the log', async () => {
	const first = await scene.listen({ onDisconnect: 'reopen' });
	stream().match('a', 'a', 'b', 'b');
	stream().drop();
	await scene.clock.skipUntil(() => first.logged.length === 2);
	await first.close();
	await scene.clock.skip(120_000);
	const second = await scene.listen({}, { like: first });
	scene.standin.streams.at(-1).drop();
	await until(() => second.reports.length);
	expect(first.reports[0].description).toMatch(/after 2 matches/);
	expect(second.messages).toEqual(['Semantik stream disconnected. Last message ID seen: b']);
	expect(first.logged.map((line) => /workflow \S+ (\w+)/.exec(line)[1])).toEqual([
		'subscribed',
		'reopened',
		'closed',
	]);
});

test('by default an edit, a new query, a restart and publishing after a stop lose nothing and report nothing new', async () => {
	const usual = (parameters, options) =>
		scene.listen({ includeContent: true, catchUp: true, ...parameters }, options);
	const lives = [await usual()];
	const ids = [];
	async function again(close, parameters, activation = 'update') {
		// These have no text yet, and only the first query finds it.
		ids.push(...publish(2, lives.length < 3 ? 'refund' : 'parcel'));
		if (stream() && !stream().stalled)
			await until(() => scene.process.journal.includes(ids.at(-1)));
		await scene.skipping(close());
		await until(() => !stream());
		ids.push(...publish(2, 'refund parcel'));
		await scene.clock.skip(8000);
		lives.push(await usual(parameters, { like: lives[0], activation }));
		await scene.pass(8000);
	}
	scene.standin.settings.indexLagMs = 4000;
	await again(() => lives.at(-1).close(), { options: { batchSize: 2 } });
	await again(() => lives.at(-1).close(), { about: 'parcel' });
	await again(() => scene.endProcess(), { about: 'parcel' }, 'init');
	stream().drop();
	await again(() => scene.clock.skip(1_800_000).then(() => lives.at(-1).close()), {
		about: 'parcel',
	});
	await scene.pass();
	const items = lives.flatMap((life) => life.items);
	expect(items.map(({ message_id }) => message_id).sort()).toEqual(ids);
	expect(items).toMatchObject(
		ids.map(() => ({ namespace: 'tickets', content: expect.any(String) })),
	);
	expect(lives.flatMap(({ messages }) => messages)).toEqual([
		expect.stringMatching(/disconnected/),
	]);
});

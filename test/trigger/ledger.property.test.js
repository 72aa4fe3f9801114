// Faults of the service, of n8n and of its disk, mixed, against a ledger of every message that was published.
const { seeded, seeds } = require('../support/random');
const { useScene } = require('../support/scene');
const { Story } = require('../support/story');
const { delay, until } = require('../support/until');

const scene = useScene();
const QUEUE_LIMIT = 2000;
const SEEDS = seeds(12);
afterEach(() => jest.restoreAllMocks());

async function again(story, how) {
	await scene.endProcess({ ...how, skewMs: story.random.pick([0, -120_000, 120_000]) });
	story.open?.();
	await story.whileDown();
	scene.standin.fail('subscribe', 'unavailable', {
		times: story.random.pick([0, 0, 7]),
		retryAfterMs: 200,
	});
	await story.start(story.random.pick(['init', 'update']));
}

async function edit(story, times) {
	await story.listening();
	await scene.skipping(story.life.close());
	await until(() => scene.standin.streams.length === 0);
	await story.whileDown();
	await story.start('update', times);
}

/** With Catch Up, none of these puts a message at risk. */
const HARMLESS = {
	traffic: (story) => story.publishLive(),
	async repeats(story) {
		(await story.listening()).match(...story.all('ended').slice(-5));
	},
	async outage(story) {
		const stream = await story.listening();
		scene.standin.fail('subscribe', 'unavailable', { times: story.random.below(3) });
		stream.drop();
		story.publish();
		await until(() => !scene.standin.streams.includes(stream));
	},
	async dropped(story) {
		const stream = await story.listening();
		scene.standin.settings.streamBufferBytes = -1;
		story.publish();
		scene.standin.settings.streamBufferBytes = 2 ** 20;
		stream.missed(stream.dropped);
		stream.dropped = 0;
		await story.publishLive();
	},
	async newKey(story) {
		await story.listening();
		story.credential.apiKey = scene.standin.access.addApiKey();
		scene.standin.revokeKey();
		scene.standin.apiKey = story.credential.apiKey;
		story.publish();
	},
	clockStep(story) {
		const stepMs = story.random.pick([-120_000, 3_600_000]);
		jest
			.spyOn(Date, 'now')
			.mockImplementation(() => performance.timeOrigin + performance.now() + stepMs);
	},
	edit: (story) => edit(story, 1),
	overlappingStarts: (story) => edit(story, 2),
	reloadedModules: (story) => (scene.process.loadPackage(), edit(story, 1)),
	restart: async (story) => (
		await story.idle(),
		again(story, { ctrlC: story.random.pick([true, false]) })
	),
	async databaseAway(story) {
		const stream = await story.listening();
		await story.idle();
		story.life.row.away = true;
		await story.publishLive();
		if (story.random.below(2)) stream.drop();
		await scene.clock.skipSlowly(15_000, 1000);
		story.life.row.away = false;
	},
	slowReports: (story) => (story.reportDelayMs = story.random.pick([0, 8000])),

	async lateIndex(story) {
		const { settings } = scene.standin;
		const usualMs = settings.indexLagMs;
		await story.listening();
		settings.indexLagMs = 30_000;
		await HARMLESS.outage(story);
		await story.publishLive();
		await scene.clock.skipSlowly(45_000, 1000);
		settings.indexLagMs = usualMs;
	},
};

const HARMFUL = {
	slowWorkflow(story) {
		story.shut();
		return story.publishLive(20);
	},
	stop: (story) => again(story, {}),
	kill: (story) => again(story, { kill: true }),
	async diskFails(story) {
		await story.listening();
		scene.process.disk.readOnly = true;
		story.publish();
		await scene.clock.skipSlowly(6000, 1000);
		if (story.random.below(2)) return await again(story, { kill: true });
		scene.process.disk.readOnly = false;
		await scene.clock.skipSlowly(66_000, 3000);
	},
};

/** The queue is full when a stream opens. Neither that stream nor Catch Up may add to it. */
async function fullQueue(story) {
	const stream = await story.listening();
	await story.idle();
	story.shut();
	const ids = Array.from({ length: QUEUE_LIMIT + 1000 }, (_, i) => `flood_${i}`);
	await scene.clock.skipSlowly(4000);
	stream.match(...ids);
	await until(() => story.waiting >= QUEUE_LIMIT);
	await scene.skipping(story.life.close());
	await until(() => scene.standin.streams.length === 0);
	for (const id of new Set(scene.process.journal.match(/flood_\d+/g))) {
		story.published.push({ id, at: scene.clock.now() });
		story.read.add(id);
	}
	story.publish();
	const before = story.waiting;
	await story.start('update');
	await delay(20);
	story.publish(30);
	await scene.clock.skipSlowly(12_000);
	expect(story.waiting).toBe(before);
	await story.idle();
}

async function tell(seed, parameters, settings, events, floods = false) {
	const random = seeded(seed);
	const { pick } = random;
	const options = {
		batchSize: floods ? 50 : pick([1, 4]),
		maxInFlight: pick([1, 3]),
		stallTime: 86_400,
	};
	const story = new Story(
		scene,
		random,
		{ ...parameters, includeContent: false, options },
		{ oldHost: pick([true, false]), ...settings },
	);
	Object.assign(scene.standin.settings, {
		indexLagMs: pick([100, 3000]),
		repeat: pick([1, 2]),
		scoreNoise: pick([0.001, 0.01]),
		windowStepMs: pick([1, 1, 60_000]),
		commonPart: pick([0, 1]),
		searchBar: pick([0, 0.1, -0.1]),
	});
	await story.start('activate');
	for (let step = 0; step < 9; step++)
		await (floods && step === 4 ? fullQueue : pick(Object.values(events)))(story);
	await story.publishLive();
	await story.idle();
	// Long enough for the last searches, and for what the reports' rate holds back.
	await scene.clock.skipSlowly(30_000, 1000);
	story.reportDelayMs = 0;
	await scene.clock.skipSlowly(300_000, 10_000);
	return story;
}

const twice = (ids) => ids.filter((id, index) => ids.indexOf(id) !== index);

test.each(SEEDS)(
	'each message ran once or is in a report, and Retry on every report runs the rest (seed %d)',
	async (seed) => {
		const typeVersion = [1, 1.1, 1.2, 1.3][Math.floor(seed / 3) % 4];
		const catchUp = seed % 2 === 0;
		const onDisconnect = catchUp && seed % 4 === 0 ? 'recover' : 'reopen';
		const story = await tell(
			seed,
			{ onDisconnect, catchUp },
			{ typeVersion },
			{ ...HARMLESS, ...HARMFUL },
			seed % 8 < 2,
		);
		const reports = story.lives.flatMap((life) =>
			life.reports.map((error, i) => ({ error, life, at: life.reportedAt[i] })),
		);
		const listedAs = (loss) =>
			reports
				.filter(({ error }) => error.message.startsWith(loss))
				.flatMap(({ error }) => /IDs: (.*)$/.exec(error.description)?.[1].split(', ') ?? []);
		const [ran, cut] = [story.all('ran'), listedAs('Matches may not have run')];
		expect(listedAs('Matches did not run').filter((id) => ran.includes(id))).toEqual([]);

		// A gap's report covers from the time that it names to the opening of the next stream.
		const opens = scene.standin.subscriptions.openedAt;
		const coveredBy =
			(pattern) =>
			({ at }) =>
				reports.some((report) => {
					const from = Date.parse(pattern.exec(report.error.description)?.[1]);
					return from <= at && at <= (opens.find((opened) => opened >= report.at) ?? Infinity);
				});
		const inUnknownTime = coveredBy(/among those that did.*set to (\S+Z)/);
		const inGap = coveredBy(/The time begins at (\S+Z)/);
		const known = new Set([...story.all('ended'), ...cut, ...listedAs('Matches did not run')]);
		const due = story.published.filter((each) => !inUnknownTime(each));
		// Where the journal was lost, a repeated frame or a rounded window may bring a match again.
		const repeatedIn = (ids) => twice(ids).filter((id) => due.some((each) => each.id === id));
		expect(repeatedIn(ran)).toEqual([]);
		expect(
			due.filter((each) => !known.has(each.id) && (story.read.has(each.id) || !inGap(each))),
		).toEqual([]);
		if (catchUp && due.length === story.published.length)
			expect(due.filter(({ id }) => !known.has(id))).toEqual([]);

		for (const { error, life } of [...reports, ...reports])
			await scene.skipping(story.life.retry(error, life), 500);
		await story.idle();
		const all = story.all('ran');
		expect([repeatedIn(all).filter((id) => !cut.includes(id)), twice(twice(all))]).toEqual([
			[],
			[],
		]);
		if (due.length < story.published.length) return;
		const ended = new Set(story.all('ended'));
		expect(due.filter(({ id }) => !ended.has(id))).toEqual([]);
	},
);

test.each(SEEDS.slice(0, SEEDS.length / 3))(
	'under Report Only Losses, a run in which nothing is at risk runs each message once and gives no report (seed %d)',
	async (seed) => {
		const story = await tell(seed, { onDisconnect: 'recover' }, {}, HARMLESS);
		expect([story.all('ran').sort(), story.all('messages')]).toEqual([
			story.published.map(({ id }) => id),
			[],
		]);
	},
);

/** Each has the next start begin afresh, with a gap that Catch Up is not done with. */
const AFRESH = {
	async pause(story) {
		await HARMLESS.outage(story);
		await story.listening();
		await scene.skipping(story.life.close());
		await scene.clock.skip(65_000);
		await story.start('activate');
	},
	async otherGroup(story) {
		const { options } = story.parameters;
		await HARMLESS.outage(story);
		for (const group of ['other', undefined]) {
			await scene.skipping(story.life.close());
			story.parameters = { ...story.parameters, options: { ...options, group } };
			await story.start('update');
			await story.listening();
		}
	},
};

test.each(SEEDS.slice(0, SEEDS.length / 3))(
	'after fresh starts, Retry on every report leaves each message run once (seed %d)',
	async (seed) => {
		const { traffic, lateIndex, restart } = HARMLESS;
		const events = { traffic, lateIndex, restart, slow: HARMFUL.slowWorkflow, ...AFRESH };
		const story = await tell(seed, { onDisconnect: 'recover' }, {}, events);
		for (const life of story.lives)
			for (const error of life.reports) await scene.skipping(story.life.retry(error, life), 500);
		await story.idle();
		expect(story.all('ran').sort()).toEqual(story.published.map(({ id }) => id));
	},
);

// Semantik's limit: what no search finds cannot be recovered, and only live matches show that there is such.
test.each(SEEDS.slice(0, SEEDS.length / 3))(
	'where searches miss messages, each one ran once or a report says that some may be lost (seed %d)',
	async (seed) => {
		const { pick, below } = seeded(seed);
		Object.assign(scene.standin.settings, { recall: pick([0.8, 0.95]) });
		const trigger = await scene.listen({
			onDisconnect: 'recover',
			includeContent: pick([true, false]),
			options: { batchSize: 100 },
		});
		const ids = await scene.outage(() => scene.sendDifferent(50 + below(100)));
		await scene.clock.skipUntil(() => scene.stream()?.id === 'sub_2');
		ids.push(...scene.sendDifferent(100));
		await scene.pass(1_100_000, 10_000);
		expect([twice(trigger.ran), trigger.ran.length < ids.length]).toEqual([[], true]);
		expect(trigger.leads.map(([loss]) => loss)).toContain('Messages may be lost');
	},
);

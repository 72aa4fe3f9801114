// Faults of the service and of n8n, mixed, against a ledger of every message that was published.
const { seeded } = require('../support/random');
const { useScene } = require('../support/scene');
const { delay, until } = require('../support/until');

const scene = useScene();
const QUEUE_LIMIT = 2000;
/** Longer than the moment of an edit that is not reported, and shorter than a deliberate pause. */
const DOWN_MS = [6000, 20_000];
afterEach(() => jest.restoreAllMocks());

/** One trigger over many starts. An execution waits while the gate is shut, and is cut by a kill. */
class Story {
	lives = [];
	/** `{ id, at }` of every message. */
	published = [];
	/** Ids that were written to a stream which the trigger was reading, and known to have arrived. */
	read = new Set();
	gate = Promise.resolve();
	credential = scene.standin.credential;

	constructor(random, parameters, settings) {
		Object.assign(this, { random, parameters, settings });
	}

	async start(activation) {
		const step = () => this.gate;
		const options = {
			...this.settings,
			step,
			like: this.lives[0],
			credential: this.credential,
			activation,
		};
		this.lives.push(await scene.skipping(scene.listen(this.parameters, options)));
	}

	publish(count = 1 + this.random.below(12)) {
		const ids = Array.from({ length: count }, () => scene.standin.publish('refund'));
		this.published.push(...ids.map((id) => ({ id, at: scene.clock.now() })));
		return ids;
	}

	async publishLive(count) {
		await this.listening();
		const ids = this.publish(count);
		await until(() => scene.process.journal.includes(ids.at(-1)));
		for (const id of ids) this.read.add(id);
	}

	async listening() {
		const stream = await scene.clock.skipUntil(
			() => scene.standin.streams.find((it) => !it.stalled && !it.response.writableEnded),
			500,
		);
		await until(() => this.lives.at(-1).logged.some((line) => line.includes(`as ${stream.id}`)));
		return stream;
	}

	async whileDown() {
		this.publish();
		await scene.clock.skip(this.random.pick(DOWN_MS));
	}

	shut() {
		this.open?.();
		this.gate = new Promise((open) => (this.open = open));
	}

	get reports() {
		return this.lives.flatMap(({ reports }) => reports);
	}

	get finished() {
		return this.lives.flatMap(({ ended }) => ended);
	}

	get listed() {
		return this.reports.flatMap(
			({ description }) => /IDs: (.*)$/.exec(description)?.[1].split(', ') ?? [],
		);
	}

	get waiting() {
		const started = new Set([...this.lives.flatMap(({ ran }) => ran), ...this.listed]);
		const { journal } = scene.process;
		return [...journal.matchAll(/"read":\{"id":"(\w+)"/g)].filter(([, id]) => !started.has(id))
			.length;
	}
}

const EVENTS = {
	traffic: (story) => story.publishLive(),
	async repeats(story) {
		(await story.listening()).match(...story.finished.slice(-5));
	},
	async outage(story) {
		const stream = await story.listening();
		scene.standin.fail('subscribe', 'unavailable', { times: story.random.below(4) });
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
	slowWorkflow(story) {
		story.shut();
		return story.publishLive(20);
	},
	async edit(story) {
		await story.listening();
		await scene.skipping(story.lives.at(-1).close());
		await until(() => scene.standin.streams.length === 0);
		await story.whileDown();
		await story.start('update');
	},
	restart: (story) => again(story, false),
	kill: (story) => again(story, true),

	/** The queue is full when a stream opens. Neither that stream nor Catch Up may add to it. */
	async fullQueue(story) {
		story.shut();
		const stream = await story.listening();
		const ids = Array.from({ length: QUEUE_LIMIT + 1000 }, (_, i) => `flood_${i}`);
		story.published.push(...ids.map((id) => ({ id, at: scene.clock.now() })));
		for (const id of ids) story.read.add(id);
		await scene.clock.skipSlowly(4000);
		stream.match(...ids);
		await until(() => story.waiting >= QUEUE_LIMIT);
		const arrived = new Set(scene.process.journal.match(/flood_\d+/g));
		for (const id of ids) if (!arrived.has(id)) story.read.delete(id);
		await scene.skipping(story.lives.at(-1).close());
		await until(() => scene.standin.streams.length === 0);
		story.published = story.published.filter(
			({ id }) => !id.startsWith('flood') || story.read.has(id),
		);
		story.publish();
		const before = story.waiting;
		await story.start('update');
		await delay(20);
		story.publish(30);
		await scene.clock.skipSlowly(12_000);
		expect(story.waiting).toBe(before);
		story.open();
		await scene.clock.skipUntil(() => story.waiting === 0);
	},
};

async function again(story, kill) {
	await scene.endProcess({ kill, skewMs: story.random.pick([0, -120_000, 120_000]) });
	story.open?.();
	await story.whileDown();
	scene.standin.fail('subscribe', 'unavailable', { times: story.random.pick([0, 0, 8]) });
	await story.start('init');
}

test.each(Array.from({ length: 16 }, (_, i) => i + 1))(
	'each id that was read ran once or was reported, never both, and each gap was recovered or reported (seed %d)',
	async (seed) => {
		const random = seeded(seed);
		const { pick } = random;
		const [catchUp, floods] = [seed % 2 === 0, seed % 8 < 2];
		const options = {
			batchSize: floods ? 50 : pick([1, 4]),
			maxInFlight: pick([1, 3]),
			stallTime: 86_400,
			catchUpDelay: 10,
		};
		const parameters = { onDisconnect: 'reopen', catchUp, includeContent: false, options };
		const story = new Story(random, parameters, {
			typeVersion: pick([1, 1.1]),
			oldHost: pick([true, false]),
		});
		Object.assign(scene.standin.settings, { indexLagMs: pick([0, 3000]), repeat: pick([1, 2]) });
		await story.start('activate');
		const names = Object.keys(EVENTS).filter((name) => name !== 'fullQueue');
		const events = Array.from({ length: 9 }, (_, i) =>
			floods && i === 4 ? 'fullQueue' : pick(names),
		);
		for (const name of events) await EVENTS[name](story);
		story.open?.();
		await story.publishLive();
		await scene.clock.skipSlowly(30_000);
		await scene.clock.skipUntil(() => story.waiting === 0);
		await scene.skipping(story.lives.at(-1).close());
		await delay(20);

		const accounted = [...story.finished, ...story.listed];
		expect(accounted.sort()).toEqual([...new Set(accounted)]);
		const started = story.lives.flatMap(({ ran }) => ran);
		expect(started).toEqual([...new Set(started)]);

		// A gap's report covers from the time that it names to the opening of the next stream.
		const opens = scene.standin.subscriptions.openedAt;
		const told = story.lives.flatMap((life) =>
			life.reports.map((report, i) => ({
				from: Date.parse(/the time since (\S+Z)/.exec(report.description)?.[1]),
				to: opens.find((at) => at >= life.reportedAt[i]) ?? Infinity,
			})),
		);
		const isTold = ({ id, at }) =>
			!story.read.has(id) && told.some(({ from, to }) => from <= at && at <= to);

		const known = new Set(accounted);
		expect(story.published.filter((each) => !known.has(each.id) && !isTold(each))).toEqual([]);
		if (catchUp) expect(story.published.filter(({ id }) => !known.has(id))).toEqual([]);
	},
);

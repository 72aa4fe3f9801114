const { delay, until } = require('./until');

/** Longer than the moment of an edit that is not reported, and shorter than a deliberate pause. */
const DOWN_MS = [6000, 20_000];

/** One trigger over many starts. An execution waits while the gate is shut, and is cut by a kill. */
class Story {
	lives = [];
	/** `{ id, at }` of every message. */
	published = [];
	/** Ids that were written to a stream which the trigger was reading, and known to have arrived. */
	read = new Set();
	gate = Promise.resolve();
	/** How long n8n takes to run a report. */
	reportDelayMs = 0;

	constructor(scene, random, parameters, settings) {
		Object.assign(this, {
			scene,
			random,
			parameters,
			settings,
			credential: scene.standin.credential,
		});
	}

	get life() {
		return this.lives.at(-1);
	}

	/** n8n starts the trigger `times` times at once. */
	async start(activation, times = 1) {
		const { scene, parameters, credential } = this;
		const starts = Array.from({ length: times }, () => {
			const delayed = new Set();
			const onEmit = (items, done) => {
				if (!items[0].json.semantik_report || !this.reportDelayMs || delayed.has(items))
					return false;
				delayed.add(items);
				return life.process.clock.after(this.reportDelayMs, () =>
					life.emit([items], undefined, done),
				);
			};
			const options = {
				...this.settings,
				step: () => this.gate,
				like: this.lives[0],
				credential,
				activation,
				onEmit,
			};
			const starting = scene.listen(parameters, options);
			const life = scene.published.at(-1);
			this.lives.push(life);
			return starting;
		});
		await scene.skipping(Promise.all(starts));
	}

	publish(count = 1 + this.random.below(12)) {
		const { standin, clock } = this.scene;
		const ids = Array.from({ length: count }, () => standin.publish('refund'));
		this.published.push(...ids.map((id) => ({ id, at: clock.now() })));
		return ids;
	}

	async publishLive(count) {
		await this.listening();
		const ids = this.publish(count);
		await until(() => this.scene.process.journal.includes(ids.at(-1)));
		for (const id of ids) this.read.add(id);
	}

	async listening() {
		const { standin, clock } = this.scene;
		const isOurs = ({ id }) =>
			this.life.logged.some((line) => new RegExp(`as ${id}\\b`).test(line));
		return await clock.skipUntil(
			() => standin.streams.find((it) => !it.stalled && !it.response.writableEnded && isOurs(it)),
			500,
		);
	}

	async whileDown() {
		this.publish();
		await this.scene.clock.skip(this.random.pick(DOWN_MS));
	}

	shut() {
		this.open?.();
		this.gate = new Promise((open) => (this.open = open));
	}

	/** Until no execution is in flight. */
	async idle() {
		this.open?.();
		await this.scene.clock.skipUntil(() => this.waiting === 0, 500);
		await delay(20);
	}

	all(name) {
		return this.lives.flatMap((life) => life[name]);
	}

	get waiting() {
		const { journal } = this.scene.process;
		const givenUp = (journal.match(/^\{"noted".*"debt".*/gm) ?? []).flatMap(
			(line) => JSON.parse(line).noted,
		);
		const started = new Set([...this.all('ran'), ...givenUp]);
		const read = [...journal.matchAll(/"heard":\{"id":"(\w+)"/g)];
		return read.filter(([, id]) => !started.has(id)).length;
	}
}

module.exports = { Story };

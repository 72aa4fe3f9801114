const fs = require('node:fs');
const path = require('node:path');
const { StandIn } = require('../standin');
const { SkippingClock } = require('./clock');
const { runAction } = require('./engine');
const { tempDir } = require('./n8n/package');
const { Process } = require('./process');
const { Published } = require('./triggers');
const { until } = require('./until');

/**
 * Gives each test of a file a new stand-in, clock and n8n process, and closes what it published.
 * `usual` are parameters of every trigger, unless a test gives others.
 */
function useScene(usual) {
	const published = [];
	let root;
	const newFolder = () => fs.mkdtempSync(path.join(root, 'n8n-'));
	const scene = {
		published,
		publish: (parameters, { credential = scene.standin.credential, ...options } = {}) =>
			runAction(credential, parameters, { types: scene.process.types, ...options }),
		/** Once the index has caught up. */
		search(parameters, options) {
			scene.standin.indexAll();
			return scene.publish({ operation: 'search', ...parameters }, options);
		},
		async listen(parameters, { credential = scene.standin.credential, ...options } = {}) {
			const all = { about: 'refund', ...usual, ...parameters };
			published.push(new Published(credential, all, { process: scene.process, ...options }));
			return await published.at(-1).start();
		},

		/** Stores `count` messages of one text, as another client would. Gives their IDs. */
		send: (count, text = 'refund', fields) =>
			Array.from({ length: count }, () => scene.standin.publish(text, fields)),
		/** The same, each with a text of its own. */
		sendDifferent: (count) =>
			Array.from({ length: count }, () =>
				scene.standin.publish(`refund n${scene.standin.messages.length}`),
			),
		/** Lets time pass in steps. */
		pass: (ms = 70_000, stepMs = 1000) => scene.clock.skipSlowly(ms, stepMs),
		/** The oldest that is open. */
		stream: () => scene.standin.streams[0],

		/** No stream can be opened until `meanwhile` is done. */
		async outage(meanwhile) {
			scene.standin.fail('subscribe', 'unavailable', { times: Infinity });
			scene.stream().drop();
			const result = await meanwhile();
			scene.standin.faults.length = 0;
			return result;
		},

		/** Skips time until `promise` settles. */
		async skipping(promise, stepMs = 100) {
			let settled = false;
			promise.catch(() => {}).finally(() => (settled = true));
			await scene.clock.skipUntil(() => settled, stepMs);
			return await promise;
		},

		/**
		 * Ends the process, by a clean stop unless `kill` is set, and begins another. `ctrlC` stops it by that key. The next one's `folder` is
		 * `kept`, `new` or `read-only`.
		 */
		async endProcess({ kill = false, ctrlC = false, folder = 'kept', ...options } = {}) {
			const old = scene.process;
			if (!kill) {
				if (ctrlC) old.stdin.emit('data', '\x03');
				else old.emit('SIGTERM');
				for (const each of published) await scene.skipping(each.close(), 20);
			}
			old.die();
			const next = newFolder();
			if (folder === 'kept') fs.cpSync(old.env.N8N_USER_FOLDER, next, { recursive: true });
			// Nothing can be made below a file, not even by root.
			if (folder === 'read-only') fs.writeFileSync(path.join(next, '.n8n'), '');
			for (const socket of scene.standin.sockets) socket.destroy();
			await until(() => scene.standin.streams.length === 0);
			scene.process = new Process(scene.clock, next, options);
		},

		/** What n8n does at its start for the workflow that `like` was a publication of. */
		startAgain: (like, options) =>
			scene.listen(like.parameters, {
				like,
				credential: like.credential,
				activation: 'init',
				...options,
			}),
	};
	beforeEach(async () => {
		root = tempDir('scene');
		scene.clock = new SkippingClock();
		scene.standin = await StandIn.start({ now: scene.clock.now });
		scene.process = new Process(scene.clock, newFolder());
	});
	afterEach(async () => {
		const closing = published.splice(0);
		await scene.skipping(Promise.all(closing.map((each) => each.close())), 1000);
		scene.process.die();
		await scene.standin.stop();
		fs.rmSync(root, { recursive: true });
		expect(closing.flatMap(({ emitErrors }) => emitErrors)).toEqual([]);
	});
	return scene;
}

/** For tests of the stream itself, whose made-up matches no search would find. */
const IDS_ONLY = { includeContent: false, catchUp: false };

module.exports = { IDS_ONLY, useScene };

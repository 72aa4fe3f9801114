// How the nodes share n8n's one thread and an account's rate limit, in n8n's engine and in real time.
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');
const { GROWTH_BYTES } = require('../../dist/nodes/Semantik/trigger/store/journal');
const { systemClock } = require('../../dist/nodes/Semantik/api/clock');
const { runAction } = require('../support/engine');
const { Process } = require('../support/process');
const { Published } = require('../support/triggers');
const { delay, until } = require('../support/until');
const { atLeast, atMost, inTurn, stallOf, yardsticks } = require('./measure');
const { scenes } = require('./scenes');

const ACTION = 'n8n-nodes-semantik.semantik';

const rows = (count) => Array.from({ length: count }, (_, i) => ({ text: `row ${i}` }));
const inParts = (bytes) => [{ text: 'A sentence of it, and so on. '.repeat(bytes / 29) }];

module.exports = async function sharing(bench) {
	const { service, scratch } = bench;
	const newProcess = (folder = fs.mkdtempSync(path.join(scratch, 'n8n-'))) =>
		new Process(systemClock, folder);

	/** Only the node's own step is watched, and not what the engine does with its input and output. */
	const publish =
		(items, parameters, settings = {}) =>
		async () => {
			await service.call('reset', settings);
			const { description, execute } = newProcess().types[ACTION];
			let figures;
			async function watched() {
				const from = performance.now();
				const { result, stallMs } = await stallOf(() => execute.call(this));
				figures = { ms: Math.round(performance.now() - from), stallMs };
				return result;
			}
			const types = { [ACTION]: { description, execute: watched } };
			const all = { textSource: 'field', ...parameters };
			const { output } = await runAction(service.credential, all, { items, types });
			assert.equal((await service.call('counts')).stored, output.length);
			return { ...figures, messages: output.length };
		};

	async function underCap({ standin, process }) {
		Object.assign(standin.settings, { rateLimit: 5, indexLagMs: 500 });
		const options = { types: process.types };
		const run = (items) =>
			runAction(standin.credential, { textSource: 'field' }, { items, ...options });
		const ranAt = new Map();
		const step = ([{ message_id }]) => ranAt.set(message_id, Date.now());
		const trigger = new Published(standin.credential, { about: 'refund' }, { process, step });
		await trigger.start();
		let importing = true;
		void run(rows(200)).then(() => (importing = false));
		const waits = [];
		let matches = 0;
		for (await delay(500); importing; await delay(1000)) {
			standin.publish(`refund ${++matches}`);
			const from = performance.now();
			waits.push(run(rows(1)).then(({ error }) => (error ? Infinity : performance.now() - from)));
		}
		await until(() => trigger.items.length + trigger.listed.length >= matches, {
			timeoutMs: 60_000,
		});
		await trigger.close();
		const waitOf = ({ message_id }) =>
			ranAt.get(message_id) - standin.messages.find(({ id }) => id === message_id).at;
		return {
			longestWaitS: Math.max(...(await Promise.all(waits))) / 1000,
			longestWaitOfMatchS: Math.max(...trigger.items.map(waitOf)) / 1000,
			shareWithText: trigger.items.filter(({ content }) => content).length / matches,
		};
	}

	const start = (options) =>
		new Published(service.credential, { about: 'refund', includeContent: false }, options);
	const listeners = (count) =>
		until(async () => (await service.call('counts')).listeners === count);

	async function fullJournal() {
		await service.call('reset', {});
		const process = newProcess();
		let ran = 0;
		const onEmit = (items, done) => !done.resolve(void (ran += items.length));
		const first = await start({ process, onEmit }).start();
		await service.call('burst', 140_000);
		await until(() => ran === 140_000, { timeoutMs: 120_000 });
		const { findTrigger } = process.require('./trigger/lifecycle/registry');
		const { state } = findTrigger(first.ids.workflow, first.ids.node);
		// The file is then written whole.
		fs.rmSync(state.journal.file);
		const compacting = await stallOf(() => state.save());
		// Nearly as long as a journal gets: it is written anew when it has grown by its limit.
		const full = fs.statSync(state.journal.file).size + 0.8 * GROWTH_BYTES;
		while (fs.statSync(state.journal.file).size < full) {
			const total = ran + 1000;
			await service.call('burst', 1000);
			await until(() => ran === total);
		}
		await first.close();
		process.die();
		const second = start({
			process: newProcess(process.env.N8N_USER_FOLDER),
			like: first,
			activation: 'init',
		});
		const opening = await stallOf(() => second.start());
		await second.close();
		second.process.die();
		await listeners(0);
		return { compactingMs: compacting.stallMs, openingMs: opening.stallMs };
	}

	async function manyStarts() {
		const process = newProcess();
		const triggers = Array.from({ length: 500 }, () => start({ process, activation: 'init' }));
		const { stallMs } = await stallOf(async () => {
			// n8n reads each workflow from its database, so each start has a turn of its own.
			const starting = [];
			for (const each of triggers) {
				starting.push(each.start());
				await new Promise(setImmediate);
			}
			await Promise.all(starting);
			await listeners(500);
		});
		for (const each of triggers) await each.close();
		process.die();
		await listeners(0);
		return { stallMs };
	}

	const slow = { latencyMs: 50 };
	const split = { options: { partSize: 100 } };
	const parts = await inTurn({
		'200 items': publish(rows(200), {}, slow),
		'one text of 200 parts': publish(inParts(200 * 87), split, slow),
	});
	const values = Array.from({ length: 16 }, (_, i) => ({
		name: `name${i}`,
		value: 'é'.repeat(100),
	}));
	const large = await inTurn({
		'50,000 items': publish(rows(50_000)),
		'with 16 constant metadata values': publish(rows(50_000), { metadata: { values } }),
		'10 MB in parts of 100': publish(inParts(10e6), split),
	});
	const turns = await inTurn({ import: scenes(bench)(underCap) }, 1);
	const trigger = await inTurn({ journal: fullJournal, '500 starts': manyStarts });
	const [itemsMs, partsMs] = Object.values(parts).map(({ ms }) => ms.median);
	return [
		{
			work: 'parts use Concurrency, at 50 ms latency',
			figures: parts,
			results: [atMost('parts / items', partsMs / itemsMs, 1.2)],
		},
		{
			work: "Publish's longest stall of n8n",
			figures: large,
			results: Object.entries(large).map(([name, { stallMs }]) => yardsticks(name, stallMs.median)),
		},
		{
			work: 'an import of 200 under a cap of 5 a second, beside a one-item execution and a match each second',
			figures: turns,
			results: [
				atMost('longest wait of an execution, in s', turns.import.longestWaitS.max, 3),
				atMost('of a match, less the index lag', turns.import.longestWaitOfMatchS.max - 0.5, 3),
				atLeast('share of matches with text', turns.import.shareWithText.min, 1),
			],
		},
		{
			work: "the trigger's longest stall of n8n",
			figures: trigger,
			results: [
				yardsticks('compacting a full journal', trigger.journal.compactingMs.median),
				yardsticks('opening one', trigger.journal.openingMs.median),
				yardsticks('starting 500 triggers', trigger['500 starts'].stallMs.median),
			],
		},
	];
};

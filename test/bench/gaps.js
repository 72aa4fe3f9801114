// Gaps of many pages, in n8n's engine and in real time, with the stand-in in a process of its own.
const fs = require('node:fs');
const path = require('node:path');
const { systemClock } = require('../../dist/nodes/Semantik/api/clock');
const { Process } = require('../support/process');
const { Published } = require('../support/triggers');
const { until } = require('../support/until');
const { atMost, inTurn, stallOf, yardsticks } = require('./measure');

const LONG = { timeoutMs: 300_000, everyMs: 20 };

module.exports = async function gaps({ service, scratch }) {
	const counts = () => service.call('counts');

	/** A trigger stops, misses `count` messages, and gets one Retry. */
	const missed = (count, commonPart) => async () => {
		await service.call('reset', { commonPart });
		const process = new Process(systemClock, fs.mkdtempSync(path.join(scratch, 'n8n-')));
		const ran = new Set();
		function onEmit(items, done) {
			if (!items[0].json.message_id) return false;
			for (const { json } of items) ran.add(json.message_id);
			return !done.resolve();
		}
		const parameters = { about: 'refund', options: { batchSize: 100 } };
		const trigger = await new Published(service.credential, parameters, {
			process,
			onEmit,
		}).start();
		await service.call('dropStreams');
		await until(() => trigger.reports.length);
		await service.call('store', count);
		const [before, from] = [(await counts()).searches, performance.now()];
		const { stallMs } = await stallOf(async () => {
			void trigger.retry(trigger.reports[0]);
			await until(() => ran.size === count, LONG);
		});
		const figures = {
			searches: (await counts()).searches - before,
			seconds: (performance.now() - from) / 1000,
			stallMs,
		};
		await trigger.close();
		process.die();
		await until(async () => (await counts()).listeners === 0);
		return figures;
	};

	const figures = await inTurn({
		'1,500': missed(1500, 0),
		"1,500 that clear each other's bar": missed(1500, 1),
		'10,000': missed(10_000, 0),
		"10,000 that clear each other's bar": missed(10_000, 1),
	});
	const most = await inTurn({ '60,000': missed(60_000, 1) }, 1);
	return [
		{
			work: 'one Retry runs all of a gap',
			figures: { ...figures, ...most },
			results: Object.entries(figures).flatMap(([name, { searches, stallMs }]) => [
				atMost(`${name}: searches`, searches.median, name.startsWith('1,500') ? 15 : 150),
				yardsticks('longest stall', stallMs.median),
			]),
		},
	];
};

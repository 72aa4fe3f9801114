// What Teach costs as a table grows. The stand-in has a process of its own, so the figures are the node's.
const assert = require('node:assert/strict');
const { setFlagsFromString } = require('node:v8');
const { runInNewContext } = require('node:vm');
const { ownWords } = require('../../dist/nodes/Semantik/actions/examples/mail/ownWords');
const { runAction } = require('../support/engine');
const { stepOf } = require('../support/teaching');
const { atMost, inTurn } = require('./measure');

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

const tableOf = (length) =>
	Array.from({ length }, (_, i) => ({
		text: `ticket w${i} about s${i % (length / 50)}`,
		team: `T${i % 8}`,
	}));

/** The processor time of `work`, and the most memory that it holds. */
async function costOf(work) {
	const heap = () => (collectGarbage(), process.memoryUsage().heapUsed);
	const [before, from] = [heap(), process.cpuUsage()];
	let [most, weighingMs] = [before, 0];
	const weighing = setTimeout(() => {
		const start = process.cpuUsage();
		most = Math.max(most, heap());
		weighingMs += Object.values(process.cpuUsage(start)).reduce((a, b) => a + b) / 1000;
		// The pause counts from here, or slow collections would leave the work no time.
		weighing.refresh();
	}, 400);
	await work().finally(() => clearTimeout(weighing));
	const { user, system } = process.cpuUsage(from);
	return { cpuMs: (user + system) / 1000 - weighingMs, heapMB: (most - before) / 2 ** 20 };
}

const HUGE_MAILS = {
	'deep nesting': (bytes) => `${'<div>'.repeat(bytes / 11)}parcel${'</div>'.repeat(bytes / 11)}`,
	'many words': (bytes) => `<html>${'<p>my <b>parcel</b></p>'.repeat(bytes / 23)}`,
	'a long line': (bytes) => `parcel\nOn ${'a <b> on at '.repeat(bytes / 12)}:`,
	'many headings': (bytes) =>
		`parcel\n${`On 1:11 ${'a on at '.repeat(23)}:\n`.repeat(bytes / 194)}`,
};

module.exports = async function teaching({ service }) {
	async function teach(items) {
		const before = await service.call('counts');
		const { error } = await runAction(service.credential, stepOf('teach', { wholeSet: true }), {
			items,
		});
		assert.equal(error, undefined);
		const { publishes, searches } = await service.call('counts');
		return publishes + searches - before.publishes - before.searches;
	}
	const table = (length) => async () => {
		await service.call('reset', {});
		const items = tableOf(length);
		let requests;
		const cost = await costOf(async () => (requests = await teach(items)));
		return { ...cost, requestsARow: requests / length, requestsUnchanged: await teach(items) };
	};
	const figures = await inTurn({ '1,000 rows': table(1000), '10,000 rows': table(10_000) });
	const [small, large] = Object.values(figures);
	const reading = (mail) => async () => {
		const [a, b] = [1e6, 1e7].map(mail).map((text) => {
			const from = performance.now();
			ownWords(text);
			return performance.now() - from;
		});
		return { msFor1MB: a, msFor10MB: b };
	};
	const mails = await inTurn(
		Object.fromEntries(Object.entries(HUGE_MAILS).map(([name, mail]) => [name, reading(mail)])),
	);
	return [
		{
			work: 'Teach a new table, and the same again',
			figures,
			results: [
				atMost('requests for an unchanged table of 1,000', small.requestsUnchanged.max, 20),
				atMost(
					'requests for a new row',
					Math.max(small.requestsARow.max, large.requestsARow.max),
					2.2,
				),
				atMost('ten times the rows: times the time', large.cpuMs.median / small.cpuMs.median, 12),
				atMost(
					'ten times the rows: times the memory',
					large.heapMB.median / small.heapMB.median,
					12,
				),
			],
		},
		{
			work: "Find the sender's words in a huge mail",
			figures: mails,
			results: [
				atMost(
					'the longest, in ms',
					Math.max(...Object.values(mails).map(({ msFor10MB }) => msFor10MB.median)),
					500,
				),
			],
		},
	];
};

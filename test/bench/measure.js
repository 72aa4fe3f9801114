const { monitorEventLoopDelay } = require('node:perf_hooks');
const { delay } = require('../support/until');

const RUNS = 3;

function summary(values) {
	const sorted = values.toSorted((a, b) => a - b);
	return { median: sorted[sorted.length >> 1], min: sorted[0], max: sorted.at(-1) };
}

/**
 * Runs each contender in turn, `runs` times. A run returns named figures, and the result is
 * `{ contender: { figure: { median, min, max } } }`.
 */
async function inTurn(contenders, runs = RUNS) {
	const samples = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
	for (let run = 1; run <= runs; run++) {
		for (const [name, measure] of Object.entries(contenders)) {
			samples[name].push(await measure());
			console.error(`${name}, run ${run} of ${runs}: ${JSON.stringify(samples[name].at(-1))}`);
		}
	}
	const summarise = (all) =>
		Object.fromEntries(
			Object.keys(all[0]).map((figure) => [figure, summary(all.map((one) => one[figure]))]),
		);
	return Object.fromEntries(Object.entries(samples).map(([name, all]) => [name, summarise(all)]));
}

const atLeast = (what, value, target) => ({
	what,
	value,
	target: `>= ${target}`,
	met: value >= target,
});
const atMost = (what, value, target) => ({
	what,
	value,
	target: `<= ${target}`,
	met: value <= target,
});

const perSecond = (count, ms) => Math.round((count / ms) * 10_000) / 10;

const median = (values) => summary(values).median;

/** The longest time for which `work` kept everything else in the process waiting. */
async function stallOf(work) {
	const delays = monitorEventLoopDelay({ resolution: 1 });
	delays.enable();
	await delay(5);
	const result = await work();
	await delay(5);
	delays.disable();
	return { result, stallMs: Math.round(delays.max / 1e6) };
}

function timeOfYardstick() {
	const rows = Array.from({ length: 1000 }, (_, i) => ({ id: `msg_${i}`, score: i / 7 }));
	const from = performance.now();
	for (let round = 0; round < 200; round++) JSON.parse(JSON.stringify(rows));
	return performance.now() - from;
}
let yardstickMs;

/** A bound on a time that the processor sets. A yardstick is 100 ms, or a fixed job's time on a slower machine. */
function yardsticks(what, ms, most = 1) {
	yardstickMs ??= Math.max(100, median([1, 2, 3].map(timeOfYardstick)));
	return atMost(`${what}, in yardsticks of ${Math.round(yardstickMs)} ms`, ms / yardstickMs, most);
}

module.exports = { atLeast, atMost, inTurn, median, perSecond, stallOf, yardsticks };

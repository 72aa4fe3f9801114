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

/** For a ratio to a peer, which may fall by no more than a tenth from the one that was `accepted`. */
const keeps = (what, value, accepted) => atLeast(what, value, Number((accepted * 0.9).toFixed(2)));

module.exports = { atLeast, atMost, inTurn, keeps, median, perSecond };

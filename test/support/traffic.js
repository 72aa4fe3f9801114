const { seeded } = require('./random');
const { delay } = require('./until');

const WORDS = 'late broken kettle twice order card please today'.split(' ');
const STEP_MS = 50;

/**
 * Matching messages of mixed scores at a steady rate, in the time of a `SkippingClock`. `run(ms)`
 * lets that long pass, and `ids` holds all that were published.
 */
function steadyTraffic({ standin, clock }, perSecond) {
	const { pick } = seeded(1);
	const ids = [];
	async function run(ms) {
		const [from, before] = [clock.now(), ids.length];
		while (clock.now() < from + ms) {
			await clock.skip(STEP_MS);
			const due = before + (Math.min(clock.now() - from, ms) * perSecond) / 1000;
			while (ids.length + 1 <= due)
				ids.push(standin.publish(`refund ${pick(WORDS)} n${ids.length}`));
			await delay(0);
		}
	}
	return { ids, run };
}

module.exports = { steadyTraffic };

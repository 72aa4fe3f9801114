const { setTimeout: delay } = require('node:timers/promises');

/** Polls until `check` gives something truthy, and returns that. The deadline leaves room for a slow machine. */
async function until(check, { timeoutMs = 60_000, everyMs = 5, meanwhile } = {}) {
	const deadline = performance.now() + timeoutMs;
	for (;;) {
		const result = await check();
		if (result) return result;
		if (performance.now() > deadline)
			throw new Error(`Still not true after ${timeoutMs} ms: ${check}`);
		await meanwhile?.();
		await delay(everyMs);
	}
}

module.exports = { delay, until };

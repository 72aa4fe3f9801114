const { subscribe } = require('node:diagnostics_channel');
const { delay, until } = require('./until');

// Read once, since the clock is asked millions of times.
const { performance } = globalThis;
const { timeOrigin } = performance;

/** A search that a test holds back is waited for this long, once. */
const HELD_MS = 250;

/** The searches in flight, each with the real time at which it left. */
const searches = new Map();
subscribe('undici:request:create', ({ request }) => {
	if (request.path.endsWith('/search')) searches.set(request, performance.now());
});
for (const end of ['trailers', 'error'])
	subscribe(`undici:request:${end}`, ({ request }) => searches.delete(request));

/** Time that is skipped during a search would make it a slow search, which the nodes repeat. */
async function searchesAnswered() {
	for (const [request, sentAt] of searches) {
		while (searches.has(request) && performance.now() - sentAt < HELD_MS) await delay(0);
		searches.delete(request);
	}
}

/** A clock that runs with real time, and can also skip ahead. */
class SkippingClock {
	skipped = 0;
	timers = new Set();

	now = () => Math.round(timeOrigin + performance.now() + this.skipped);

	after = (ms, callback) => {
		const timer = { at: this.now() + ms };
		const cancel = () => {
			clearTimeout(timer.handle);
			this.timers.delete(timer);
		};
		timer.fire = () => {
			cancel();
			callback();
		};
		timer.handle = setTimeout(timer.fire, ms);
		this.timers.add(timer);
		return cancel;
	};

	/** Fires what falls due in order, with a turn of the event loop after each. */
	async skip(ms) {
		const end = this.now() + ms;
		for (;;) {
			if (searches.size > 0) await searchesAnswered();
			const [next] = [...this.timers].sort((a, b) => a.at - b.at);
			const to = Math.min(next?.at ?? end, end);
			this.skipped += Math.max(0, to - this.now());
			if (!next || next.at > end) break;
			next.fire();
			await new Promise(setImmediate);
		}
		for (const timer of this.timers) {
			clearTimeout(timer.handle);
			timer.handle = setTimeout(timer.fire, Math.max(0, timer.at - this.now()));
		}
	}

	/** Skips in steps that leave time for requests, until `check` holds. */
	async skipUntil(check, stepMs = 200) {
		return await until(check, { meanwhile: () => this.skip(stepMs) });
	}

	async skipSlowly(ms, stepMs = 500) {
		for (const end = this.now() + ms; this.now() < end; await delay(3)) await this.skip(stepMs);
	}
}

module.exports = { SkippingClock };

// The pace under a rate limit, in simulated time, so that no result depends on the machine.
const { childController } = require('../../dist/nodes/Semantik/api/abort');
const { SemantikError } = require('../../dist/nodes/Semantik/api/errors');
const { Pacer } = require('../../dist/nodes/Semantik/api/pacer');
const { REQUEST_RETRY, Retrier } = require('../../dist/nodes/Semantik/api/retry');
const { RateLimit } = require('../standin/rateLimit');
const { seeded } = require('../support/random');

/**
 * Sends `count` requests, `atOnce` at a time, when others have just `spent` some of the allowance. Timers
 * fire up to 3 ms late, as they do in a busy n8n.
 */
async function send(
	count,
	settings,
	{ startAt = 0, latencyMs = 2, spent = 0, atOnce = 16, betweenMs = 0, meanwhile } = {},
) {
	const { below } = seeded(startAt + 1);
	jest.spyOn(Math, 'random').mockImplementation(() => below(1000) / 1000);
	const timers = [];
	let time = startAt;
	const clock = {
		now: () => time,
		after(ms, fire) {
			const timer = { at: time + Math.ceil(ms) + below(4), fire };
			timers.push(timer);
			return () => (timer.fire = () => {});
		},
	};
	const travel = () => new Promise((arrive) => clock.after(latencyMs / 2, arrive));
	const limit = new RateLimit(Object.assign(settings, { now: clock.now }));
	for (let i = 0; i < spent; i++) limit.check();
	const retrier = new Retrier(clock, childController().signal, new Pacer(clock));
	let [started, refused] = [0, 0];
	async function attempt() {
		await travel();
		meanwhile?.(time - startAt);
		try {
			limit.check();
		} catch ({ retryAfterMs }) {
			refused++;
			throw new SemantikError({ code: 'rate_limited', retry: 'yes', status: 429, retryAfterMs });
		} finally {
			await travel();
		}
	}
	const all = Promise.all(
		Array.from({ length: atOnce }, async () => {
			while (started++ < count) {
				await retrier.run(REQUEST_RETRY, attempt);
				if (betweenMs) await new Promise((next) => clock.after(betweenMs, next));
			}
		}),
	);
	for (await new Promise(setImmediate); timers.length > 0; await new Promise(setImmediate)) {
		const next = timers.sort((a, b) => a.at - b.at).shift();
		time = next.at;
		next.fire();
	}
	await all;
	return { seconds: (time - startAt) / 1000, refusedShare: refused / (count + refused) };
}

describe.each(['bucket', 'window'])('against a %s rate limit', (rateLimiter) => {
	test.each([
		[200, 2000, 0, 2],
		[200, 2000, 300, 2],
		[200, 2000, 600, 20],
		[200, 2000, 950, 2],
		[200, 2000, 800, 50],
		[200, 10_000, 100, 2],
		[20, 1000, 500, 2],
	])(
		'of %i a second, %i requests use 95%% of it with under 5%% refused (from %i ms, latency %i ms)',
		async (rateLimit, count, startAt, latencyMs) => {
			const sent = await send(count, { rateLimit, rateLimiter }, { startAt, latencyMs });
			// A full bucket lets a second's worth pass on top of its rate.
			const atTheCap = count / rateLimit - (rateLimiter === 'bucket' ? 1 : 0);
			expect(atTheCap / sent.seconds).toBeGreaterThan(0.95);
			expect(sent.refusedShare).toBeLessThan(0.05);
		},
	);

	test.each([
		[200, 2000, 200, 0, 2],
		[200, 2000, 200, 700, 20],
		[200, 2000, 150, 300, 2],
		[200, 2000, 150, 600, 10],
		[200, 2000, 100, 100, 50],
		[1000, 10_000, 1000, 500, 2],
		[20, 1000, 20, 500, 2],
	])(
		'of %i a second, %i requests find the pace though %i were just spent (from %i ms, latency %i ms)',
		async (rateLimit, count, spent, startAt, latencyMs) => {
			const sent = await send(count, { rateLimit, rateLimiter }, { startAt, latencyMs, spent });
			// What was spent of a window comes back only with the next one.
			const waitS = rateLimiter === 'window' ? 1 - startAt / 1000 : 0;
			expect((count / rateLimit + waitS) / sent.seconds).toBeGreaterThan(0.93);
			expect(sent.refusedShare).toBeLessThan(0.05);
		},
	);

	test.each(
		[1, 2, 5, 10].flatMap((cap) => [
			[cap, 0, 2],
			[cap, 400, 50],
			[cap, 900, 20],
		]),
	)(
		'of %i a second, 100 executions of one request use 90%% of it, at 1.25 requests each (from %i ms, latency %i ms)',
		async (rateLimit, startAt, latencyMs) => {
			const sent = await send(
				100,
				{ rateLimit, rateLimiter },
				{ startAt, latencyMs, atOnce: 5, betweenMs: 100 },
			);
			expect(100 / rateLimit / sent.seconds).toBeGreaterThan(0.9);
			expect(1 / (1 - sent.refusedShare)).toBeLessThanOrEqual(1.25);
		},
	);

	test('that is lifted, the pace recovers within seconds', async () => {
		const settings = { rateLimit: 20, rateLimiter };
		const meanwhile = (ms) => ms > 5000 && (settings.rateLimit = 0);
		expect((await send(5000, settings, { meanwhile })).seconds).toBeLessThan(20);
	});
});

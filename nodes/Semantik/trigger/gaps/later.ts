import { sleep, type Clock } from '../../api/clock';
import type { Shortfall } from '../../api/fullSearch';
import { WINDOW_OVERSHOOT_MS, WINDOW_STEP_MS } from '../../api/margins';
import { REQUEST_RETRY } from '../../api/retry';
import type { Service } from '../service';
import type { Source } from '../store/entries';
import type { ServiceTime } from '../store/serviceTime';

export interface LaterParts {
	service: Service;
	time: ServiceTime;
	clock: Clock;
	signal: AbortSignal;
}

/**
 * Whether Semantik rounds a window up. `isWithin(ms)` says whether a search of the last `ms` finds one
 * certain message, as that of `longestMs` does. This finds the shortest such window, and waits a moment.
 * If windows are exact, the message has then left that one, and is in one that is longer by the wait.
 */
async function roundsWindows(
	{ clock, signal }: LaterParts,
	isWithin: (ms: number) => Promise<boolean>,
	longestMs: number,
): Promise<boolean> {
	const startedAt = clock.now();
	let [tooShortMs, enoughMs] = [0, longestMs];
	while (enoughMs - tooShortMs > WINDOW_STEP_MS) {
		const middleMs = (tooShortMs + enoughMs) / 2;
		if (await isWithin(middleMs)) enoughMs = middleMs;
		else tooShortMs = middleMs;
	}
	await sleep(clock, 2 * WINDOW_OVERSHOOT_MS, signal);
	if (await isWithin(enoughMs)) return true;
	// A slow search would miss the message too, so only one that took no longer than was allowed for counts.
	for (let allowedMs = WINDOW_OVERSHOOT_MS; ;) {
		const askedAt = clock.now();
		if (await isWithin(enoughMs + askedAt - startedAt + allowedMs)) return false;
		const tookMs = clock.now() - askedAt;
		if (tookMs + WINDOW_STEP_MS <= allowedMs) return true;
		allowedMs = 2 * (tookMs + WINDOW_STEP_MS);
	}
}

/**
 * A search can only reach back from now, and gives no times. So a time that ends earlier is searched
 * by leaving out what a search since its end finds. Gives those IDs, or why they cannot be had.
 */
export async function idsSince(
	parts: LaterParts,
	source: Source,
	since: number,
): Promise<Set<string> | Shortfall | 'rounded'> {
	const { service, time, clock, signal } = parts;
	/** Ends early once it has found `enough`. */
	async function search(
		from: () => number,
		enough?: string,
	): Promise<{ ids: Set<string>; shortfall?: Shortfall }> {
		const ids = new Set<string>();
		const shortfall = await service.searchSince({
			source,
			// The caller leaves out what this search finds, so it must not reach before `from`. This cancels its margin.
			from: () => from() + WINDOW_OVERSHOOT_MS + time.mayLagMs,
			margin: 'usual',
			policy: REQUEST_RETRY,
			onPage(results) {
				for (const { message_id } of results) ids.add(message_id!);
				return !!enough && ids.has(enough);
			},
		});
		return { ids, shortfall };
	}
	// A window is a second at least.
	await sleep(clock, since + WINDOW_OVERSHOOT_MS - time.now(), signal);
	const { ids, shortfall } = await search(() => since);
	if (shortfall || ids.size === 0) return shortfall ?? ids;
	const [best] = ids;
	const isWithin = async (ms: number): Promise<boolean> =>
		(await search(() => time.now() - ms, best)).ids.has(best);
	service.roundsWindows ??= await roundsWindows(parts, isWithin, time.now() - since);
	return service.roundsWindows ? 'rounded' : ids;
}

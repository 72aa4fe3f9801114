import { sleep, type Clock } from '../api/clock';

/** Expressions are evaluated synchronously, so the rest of n8n gets a turn this often. */
const LONGEST_TURN_MS = 25;

export interface Loop {
	count: number;
	concurrency: number;
	clock: Clock;
	signal: AbortSignal;
}

/** Runs `work` for each index in order, `concurrency` at a time, until `signal` aborts. */
export async function forEachItem(
	{ count, concurrency, clock, signal }: Loop,
	work: (item: number) => Promise<void> | void,
): Promise<void> {
	let next = 0;
	let turnEndsAt = clock.now() + LONGEST_TURN_MS;
	let pause: Promise<void> | undefined;
	const worker = async (): Promise<void> => {
		while (next < count && !signal.aborted) {
			if (clock.now() < turnEndsAt) {
				await work(next++);
				continue;
			}
			await (pause ??= sleep(clock, 0, signal).then(() => {
				pause = undefined;
				turnEndsAt = clock.now() + LONGEST_TURN_MS;
			}));
		}
	};
	await Promise.all(Array.from({ length: Math.min(concurrency, count) }, worker));
}

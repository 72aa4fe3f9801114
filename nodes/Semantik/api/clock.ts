import { childController } from './abort';
import { processWide } from './processWide';

export type CancelTimer = () => void;

/** Everything that waits takes a clock, so that a test can run an hour in a moment. */
export interface Clock {
	/** Milliseconds since about 1970. It never jumps, whatever is done to the machine's clock. */
	now(): number;
	after(ms: number, callback: () => void): CancelTimer;
}

const { timeOrigin } = performance;

export const systemClock = processWide<Clock>('clock', () => ({
	now: () => timeOrigin + performance.now(),
	after(ms, callback) {
		const timer = setTimeout(callback, ms);
		return () => clearTimeout(timer);
	},
}));

/** Calls back after `ms`, unless the timer is cancelled or `signal` aborts first. */
export function afterUnlessAborted(
	clock: Clock,
	ms: number,
	signal: AbortSignal,
	callback: () => void,
): CancelTimer {
	if (signal.aborted) return () => {};
	const cancelTimer = clock.after(ms, () => {
		cancel();
		callback();
	});
	const cancel = (): void => {
		cancelTimer();
		signal.removeEventListener('abort', cancel);
	};
	signal.addEventListener('abort', cancel);
	return cancel;
}

/** Ends early, without an error, when `signal` aborts: the caller checks the signal. */
export async function sleep(clock: Clock, ms: number, signal: AbortSignal): Promise<void> {
	if (signal.aborted) return;
	await new Promise<void>((resolve) => {
		const wake = (): void => {
			cancelTimer();
			signal.removeEventListener('abort', wake);
			resolve();
		};
		const cancelTimer = clock.after(ms, wake);
		signal.addEventListener('abort', wake);
	});
}

/** Nothing if `work` takes longer than `ms`. */
export async function within<T>(clock: Clock, ms: number, work: Promise<T>): Promise<T | void> {
	const waiting = childController();
	return await Promise.race([work, sleep(clock, ms, waiting.signal)]).finally(() =>
		waiting.abort(),
	);
}

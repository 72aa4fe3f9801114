import { sleep, type Clock } from './clock';
import { SemantikError, stoppedError } from './errors';
import { Pacer } from './pacer';

export interface Backoff {
	firstMs: number;
	longestMs: number;
	/** A hint from the service is honoured up to this. */
	longestHintMs: number;
}

export interface RetryPolicy extends Backoff {
	attempts: number;
}

export const REQUEST_RETRY: RetryPolicy = {
	attempts: 6,
	firstMs: 250,
	longestMs: 8000,
	longestHintMs: 60_000,
};

export const NO_RETRY: RetryPolicy = { ...REQUEST_RETRY, attempts: 1 };

/** The wait after failure number `failures`: the hint, or half to all of a doubling delay. */
export function backoffMs(backoff: Backoff, failures: number, hintMs?: number): number {
	if (hintMs) return Math.min(hintMs, backoff.longestHintMs);
	const ceiling = Math.min(backoff.firstMs * 2 ** (failures - 1), backoff.longestMs);
	return ceiling * (0.5 + Math.random() / 2);
}

/** Retries the requests of one node. Once `signal` aborts, no further attempt starts. */
export class Retrier {
	private readonly pacer: Pacer;

	constructor(
		private readonly clock: Clock,
		private readonly signal: AbortSignal,
	) {
		this.pacer = new Pacer(clock);
	}

	async run<T>(policy: RetryPolicy, attempt: () => Promise<T>): Promise<T> {
		const { pacer, signal } = this;
		let last: SemantikError | undefined;
		let passedAtLastFailure = pacer.passed;
		for (let failures = 0; ;) {
			if (pacer.round > 0) await pacer.turn(signal);
			if (signal.aborted) throw last ?? stoppedError();
			const { round } = pacer;
			let failure: unknown;
			try {
				const result = await attempt();
				pacer.succeeded();
				return result;
			} catch (error) {
				failure = error;
			}
			if (!(failure instanceof SemantikError)) throw failure;
			last = last?.facts.uncertain ? failure.with({ uncertain: true }) : failure;
			const { retry, status, retryAfterMs } = last.facts;
			if (retry !== 'yes' || policy.attempts === 1) throw last;

			// While other requests get through, a 429 is the pace being found, not this one failing.
			const throttled = status === 429;
			if (!throttled || pacer.passed === passedAtLastFailure) failures++;
			passedAtLastFailure = pacer.passed;
			if (failures >= policy.attempts) throw last.with({ tries: failures });
			const waitMs = backoffMs(policy, Math.max(1, failures), retryAfterMs);
			if (throttled) pacer.refused(round, waitMs);
			else await sleep(this.clock, waitMs, signal);
		}
	}
}

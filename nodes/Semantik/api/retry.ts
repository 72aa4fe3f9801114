import { sleep, type Clock } from './clock';
import { SemantikError, stoppedError } from './errors';
import type { Pacer } from './pacer';

export interface Backoff {
	firstMs: number;
	longestMs: number;
	/** A hint from the service is honoured up to this. */
	longestHintMs: number;
}

export interface RetryPolicy extends Backoff {
	attempts: number;
	/** No attempt starts later than this after the first. */
	withinMs?: number;
}

export const REQUEST_RETRY: RetryPolicy = {
	attempts: 6,
	firstMs: 250,
	longestMs: 8000,
	longestHintMs: 60_000,
};

export const NO_RETRY: RetryPolicy = { ...REQUEST_RETRY, attempts: 1 };

/** Up to this share is added to a hint, so that all who got it do not come back together. */
const HINT_JITTER = 0.1;

/** A request is given up after this many attempts, even if each 429 came while other requests passed. */
const MOST_ATTEMPTS = 20;

/** The wait after failure number `failures`: the hint, or half to all of a doubling delay. */
export function backoffMs(backoff: Backoff, failures: number, hintMs?: number): number {
	if (hintMs) return Math.min(hintMs, backoff.longestHintMs) * (1 + Math.random() * HINT_JITTER);
	const ceiling = Math.min(backoff.firstMs * 2 ** (failures - 1), backoff.longestMs);
	return ceiling * (0.5 + Math.random() / 2);
}

/** Retries requests. Once `signal` aborts, no further attempt starts. */
export class Retrier {
	constructor(
		private readonly clock: Clock,
		private readonly signal: AbortSignal,
		private readonly pacer: Pacer,
	) {}

	/** `uncertain` says whether an earlier attempt may have been carried out. */
	async run<T>(policy: RetryPolicy, attempt: (uncertain: boolean) => Promise<T>): Promise<T> {
		const { clock, pacer, signal } = this;
		const lastStart = policy.withinMs ? clock.now() + policy.withinMs : Infinity;
		let last: SemantikError | undefined;
		let passedAtLastFailure = pacer.passed;
		for (let failures = 0, tries = 1; ; tries++) {
			if (pacer.slowed) await pacer.turn(signal);
			if (signal.aborted) throw last ?? stoppedError();
			const { phase } = pacer;
			let failure: unknown;
			try {
				const result = await attempt(last?.facts.uncertain ?? false);
				pacer.succeeded();
				return result;
			} catch (error) {
				failure = error;
			}
			if (!(failure instanceof SemantikError)) throw failure;
			last = last?.facts.uncertain ? failure.with({ uncertain: true }) : failure;
			const { retry, status, retryAfterMs, atToken } = last.facts;
			if (retry !== 'yes') throw last;

			// While other requests get through, a 429 is the pace being found, not this one failing.
			const throttled = status === 429 && !atToken;
			if (!throttled || pacer.passed === passedAtLastFailure) failures++;
			passedAtLastFailure = pacer.passed;
			const waitMs = backoffMs(policy, Math.max(1, failures), retryAfterMs);
			if (throttled) pacer.refused(phase, Math.min(retryAfterMs || waitMs, policy.longestHintMs));
			if (failures >= policy.attempts || tries >= MOST_ATTEMPTS || clock.now() + waitMs > lastStart)
				throw tries > 1 ? last.with({ tries }) : last;
			if (!throttled) await sleep(clock, waitMs, signal);
		}
	}
}

import { afterUnlessAborted, type CancelTimer, type Clock } from '../../api/clock';
import { backoffMs, type Backoff } from '../../api/retry';

const REOPEN: Backoff = { firstMs: 1000, longestMs: 60_000, longestHintMs: 300_000 };
/** A wait is at most this share of the outage so far, so the backoff adds little to the gap. */
const WAIT_SHARE = 0.2;
/** An outage is reported after these times. A trigger that has stopped skips the reminder after 2 minutes. */
const REMIND_MS = { trying: 120_000, first: 3_600_000, then: 86_400_000 };

/** A time without a stream that lasts: how long to wait between tries, and when to remind the user. */
export class Outage {
	/** Why the last try failed. */
	error?: unknown;
	private readonly since: number;
	private remindAtMs = REMIND_MS.trying;
	private cancelReminder?: CancelTimer;

	constructor(
		private readonly clock: Clock,
		private readonly signal: AbortSignal,
	) {
		this.since = clock.now();
	}

	get ms(): number {
		return this.clock.now() - this.since;
	}

	/** Before the next try. `hintMs` is the wait that Semantik asked for. */
	waitMs(hintMs?: number): number {
		const firstMs = Math.max(REOPEN.firstMs, this.ms * WAIT_SHARE);
		return backoffMs({ ...REOPEN, firstMs }, 1, hintMs);
	}

	/** Calls `remind` at each time that is due, until `stopReminding`. */
	startReminding(remind: (isFirst: boolean) => void): void {
		this.stopReminding();
		this.cancelReminder = afterUnlessAborted(
			this.clock,
			this.remindAtMs - this.ms,
			this.signal,
			() => {
				const isFirst = this.remindAtMs === REMIND_MS.trying;
				this.remindAtMs = isFirst ? REMIND_MS.first : this.remindAtMs + REMIND_MS.then;
				remind(isFirst);
				this.startReminding(remind);
			},
		);
	}

	stopReminding(): void {
		this.cancelReminder?.();
	}
}

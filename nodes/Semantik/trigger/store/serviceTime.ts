import type { Clock } from '../../api/clock';

/** A `Date` header drops the milliseconds. */
const HEADER_STEP_MS = 1000;
/** Two clocks that are this close agree. */
const AGREE_MS = 3000;

/**
 * The time as Semantik has it, since that is what a search's `WINDOW` counts in. It runs with the
 * monotonic clock and is set by the `Date` of a stream's reply. So the times that one process saved
 * are right for the next, whatever was done to the machine's clock in between.
 */
export class ServiceTime {
	isSet = false;
	/** How far this clock may be behind Semantik's since its last correction. A search reaches further back by this much. */
	mayLagMs = 0;
	private offsetMs = 0;
	/** The step that the last reply asked for, if it was not believed. */
	private doubtedMs = NaN;

	constructor(private readonly clock: Clock) {}

	now(): number {
		return this.at(this.clock.now());
	}

	/** What Semantik's clock said when the monotonic one said `time`. */
	at(time: number): number {
		return Math.round(time + this.offsetMs);
	}

	/**
	 * A reply carried `date`, and its request had left `ageMs` ago. Returns the correction. Once the time
	 * is set, a step needs a second witness: the machine's clock, as after a sleep, or the next reply.
	 */
	setBy(date: number, ageMs: number): number {
		const now = this.now();
		// The clock is set to the earliest time that the header allows, so that no gap is recorded as beginning too late.
		const stepMs = now >= date && now <= date + HEADER_STEP_MS + ageMs ? 0 : date - now;
		const agree = (a: number, b: number): boolean => Math.abs(a - b) < AGREE_MS;
		const believed =
			!this.isSet ||
			(agree(stepMs, 0) ? stepMs > 0 : agree(date, Date.now()) || agree(stepMs, this.doubtedMs));
		this.isSet = true;
		this.doubtedMs = believed ? NaN : stepMs;
		if (!believed) return 0;
		this.offsetMs += stepMs;
		if (stepMs !== 0) this.mayLagMs = HEADER_STEP_MS + ageMs;
		return stepMs;
	}
}

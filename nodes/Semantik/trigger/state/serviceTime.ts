import type { Clock } from '../../api/clock';

/** A `Date` header drops the milliseconds. */
const HEADER_STEP_MS = 1000;

/**
 * The time as Semantik has it, since that is what a search's `WINDOW` counts in. It runs with the
 * monotonic clock and is set by the `Date` of a stream's reply. So the times that one process saved
 * are right for the next, whatever was done to the machine's clock in between.
 */
export class ServiceTime {
	private offsetMs = 0;
	private set = false;

	constructor(private readonly clock: Clock) {}

	now(): number {
		return Math.round(this.clock.now() + this.offsetMs);
	}

	/** A reply carried `date`, and its request had left `ageMs` ago. Returns the correction. */
	setBy(date: number, ageMs: number): number {
		// Once it is set it can only fall behind, as it does while the machine sleeps.
		const latest = this.set ? Infinity : date + HEADER_STEP_MS + ageMs;
		const now = this.now();
		const stepMs = Math.min(Math.max(now, date), latest) - now;
		this.offsetMs += stepMs;
		this.set = true;
		return stepMs;
	}
}

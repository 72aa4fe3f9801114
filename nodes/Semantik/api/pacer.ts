import { sleep, type Clock } from './clock';

/** The first 429 may come after a single request, which says nothing of the rate. */
const FIRST_FLOOR_PER_S = 20;
const LOWEST_PER_S = 0.5;
/** The pace after a 429, as a share of what was let through: just under it, to avoid the next. */
const SHARE_OF_ALLOWED = 0.95;
/** One 429 may be caused by another client's burst, so it lowers the pace to no less than this share. */
const SHARE_KEPT = 0.9;
/** For `HOLD_S` after a 429 the pace grows by this share a second, to feel for the limit. */
const CREEP_PER_S = 0.03;
const HOLD_S = 4;
/** After the first 429, the rate doubles this often, until about a second of it has been seen. */
const CLIMB = { doublingS: 0.15, forMs: 900 };
/** A late timer may be made up for by this much, or the pace would fall short of the rate. */
const SLACK_MS = 50;

/**
 * The pace of all requests of one node. It costs nothing until the first 429. Then everyone waits
 * out the hint and goes on just under the rate that the service let through. That rate creeps up
 * for a few seconds, and doubles each second after, so a passing refusal is soon forgotten. The
 * first 429 shows only what others had left of the allowance, so after it the rate climbs at once.
 */
export class Pacer {
	/** Requests that have succeeded. */
	passed = 0;
	/** Counts the slowdowns. Refusals of requests that were sent together are one slowdown. */
	round = 0;
	private perSecond = 0;
	private climbUntil = 0;
	private roundStart: { at: number; passed: number };
	private resumeAt = 0;
	private nextSlot = 0;
	/** When requests succeeded, for the last second. */
	private readonly recent: number[] = [];
	private line: Promise<void> = Promise.resolve();

	constructor(private readonly clock: Clock) {
		this.roundStart = { at: clock.now(), passed: 0 };
	}

	/** Resolves, first come first served, when the next request may go. */
	async turn(signal: AbortSignal): Promise<void> {
		this.line = this.line.then(async () => {
			while (!signal.aborted && this.waitMs() > 0) await sleep(this.clock, this.waitMs(), signal);
			const now = this.clock.now();
			const seconds = Math.max(0, now - this.resumeAt) / 1000;
			const doublings =
				this.resumeAt < this.climbUntil ? seconds / CLIMB.doublingS : seconds - HOLD_S;
			const rate = this.perSecond * (1 + CREEP_PER_S * seconds) * 2 ** Math.max(0, doublings);
			this.nextSlot = Math.max(this.nextSlot, this.resumeAt, now - SLACK_MS) + 1000 / rate;
		});
		await this.line;
	}

	succeeded(): void {
		this.passed++;
		if (this.round === 0) return;
		const now = this.clock.now();
		this.recent.push(now);
		while (this.recent[0] < now - 1000) this.recent.shift();
	}

	/** A request that was sent in `round` got a 429 that asks for `waitMs`. */
	refused(round: number, waitMs: number): void {
		const now = this.clock.now();
		this.resumeAt = Math.max(this.resumeAt, now + waitMs);
		if (round !== this.round) return;
		// A round lasts until its wait is over: that is the time that the service asks for its requests.
		const seconds = Math.max(1, (this.resumeAt - this.roundStart.at) / 1000);
		const average = (this.passed - this.roundStart.passed) / seconds;
		// The average is too low for a round in which the rate climbed.
		const allowed = Math.max(average, this.recent.filter((at) => at > this.resumeAt - 1000).length);
		const floor = this.round === 0 ? FIRST_FLOOR_PER_S : this.perSecond * SHARE_KEPT;
		this.perSecond = Math.max(SHARE_OF_ALLOWED * allowed, floor, LOWEST_PER_S);
		if (this.round === 0) this.climbUntil = this.resumeAt + CLIMB.forMs;
		this.roundStart = { at: this.resumeAt, passed: this.passed };
		this.round++;
	}

	private waitMs(): number {
		return Math.max(this.resumeAt, this.nextSlot) - this.clock.now();
	}
}

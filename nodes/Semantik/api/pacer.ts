import type { CancelTimer, Clock } from './clock';

/** The first 429 may come after a single request, which says nothing of the rate. */
const FIRST_FLOOR_PER_S = 20;
const LOWEST_PER_S = 0.5;
/** The pace after a 429, as a share of what was let through: just under it, to avoid the next. */
const SHARE_OF_ALLOWED = 0.95;
/** One 429 may be caused by another client's burst, so it lowers the pace to no less than this share. */
const SHARE_KEPT = 0.9;
/** Unless, for at least this long, less than this share of it got through: then it was simply wrong. */
const DISPROOF = { seconds: 0.08, share: 0.5 };
/** After a 429 the pace is held for this long, and this many requests. It then doubles each second. */
const HOLD = { seconds: 4, requests: 20 };
/** While it is held it grows by this share in all, to feel for the limit. */
const CREEP = 0.12;
/** After the first 429, the rate doubles this often, until about a second of it has been seen. */
const CLIMB = { doublingS: 0.15, forMs: 900 };
/** A late timer may be made up for by this much, or the pace would fall short of the rate. */
const SLACK_MS = 50;
/** Up to this share of a hint passes before the first request, so that processes do not all resume together. */
const JITTER = 0.05;
/** This long after the last 429, the next one is a first again. */
const FORGOTTEN_AFTER_MS = 60_000;

/**
 * The pace of all requests of one account. It costs nothing until the first 429. Then everyone waits
 * out the hint and goes on just under the rate that the service let through. That rate creeps up
 * for a few seconds, and doubles each second after, so a passing refusal is soon forgotten. The
 * first 429 shows only what others had left of the allowance, so after it the rate climbs at once.
 */
export class Pacer {
	/** Requests that have succeeded. */
	passed = 0;
	/** Counts the slowdowns. Refusals of requests that were sent together are one slowdown. */
	phase = 0;
	private perSecond = 0;
	private climbUntil = -Infinity;
	private roundStart: { at: number; passed: number };
	private resumeAt = -Infinity;
	private nextSlot = -Infinity;
	/** When requests succeeded, for the last second or two. */
	private recent: number[] = [];
	/** The requests that wait, by the run or trigger that they belong to. These take turns. */
	private readonly lines = new Map<AbortSignal, Array<() => void>>();
	private cancelTimer?: CancelTimer;

	constructor(private readonly clock: Clock) {
		this.roundStart = { at: clock.now(), passed: 0 };
	}

	/** Whether a request must wait for its `turn`. */
	get slowed(): boolean {
		return this.clock.now() < this.resumeAt + FORGOTTEN_AFTER_MS;
	}

	/** Resolves when the next request may go, or `signal` aborts. Each run has a signal of its own. */
	async turn(signal: AbortSignal): Promise<void> {
		if (signal.aborted) return;
		await new Promise<void>((resolve) => {
			const go = (): void => {
				signal.removeEventListener('abort', leave);
				resolve();
			};
			const leave = (): void => {
				this.lines.delete(signal);
				if (this.lines.size === 0) this.cancelTimer?.();
				go();
			};
			signal.addEventListener('abort', leave);
			const idle = this.lines.size === 0;
			if (!this.lines.get(signal)?.push(go)) this.lines.set(signal, [go]);
			if (idle) this.letThrough();
		});
	}

	succeeded(): void {
		const now = this.clock.now();
		this.passed++;
		this.recent.push(now);
		if (this.recent[0] < now - 2000) this.recent = this.recent.filter((at) => at > now - 1000);
	}

	/** A request that was sent in `phase` got a 429 that asks for `waitMs`. */
	refused(phase: number, waitMs: number): void {
		const first = !this.slowed;
		this.resumeAt = Math.max(this.resumeAt, this.clock.now() + waitMs);
		if (phase !== this.phase) return;
		this.nextSlot = this.resumeAt + Math.random() * JITTER * waitMs;
		// A phase lasts until its wait is over: that is the time that the service asks for its requests.
		const seconds = (this.resumeAt - this.roundStart.at) / 1000;
		const passed = this.passed - this.roundStart.passed;
		// The average is too low for a phase in which the rate climbed, or that was partly idle.
		const since = this.resumeAt - 1000 - (first ? waitMs : 0);
		const lately = this.recent.filter((at) => at > since).length;
		const allowed = Math.max(passed / Math.max(1, seconds), lately);
		const wrong = seconds >= DISPROOF.seconds && passed / seconds < this.perSecond * DISPROOF.share;
		const kept = wrong ? passed / seconds : this.perSecond;
		const floor = first ? FIRST_FLOOR_PER_S : kept * SHARE_KEPT;
		// What came before the first 429 may hold an allowance that had been saved up.
		if (first) this.recent = [];
		this.perSecond = Math.max(SHARE_OF_ALLOWED * allowed, floor, LOWEST_PER_S);
		this.climbUntil = first ? this.resumeAt + CLIMB.forMs : this.climbUntil;
		this.roundStart = { at: this.resumeAt, passed: this.passed };
		this.phase++;
	}

	private letThrough(): void {
		// A line that is put back at the end comes up again in this loop.
		for (const [signal, line] of this.lines) {
			const now = this.clock.now();
			const slot = Math.max(this.resumeAt, this.nextSlot);
			if (slot > now) {
				this.cancelTimer = this.clock.after(slot - now, () => this.letThrough());
				return;
			}
			this.nextSlot = Math.max(slot, now - SLACK_MS) + 1000 / this.rateAt(now);
			line.shift()!();
			this.lines.delete(signal);
			if (line.length > 0) this.lines.set(signal, line);
		}
	}

	private rateAt(now: number): number {
		const seconds = (now - this.resumeAt) / 1000;
		const holdS = Math.max(HOLD.seconds, HOLD.requests / this.perSecond);
		const doublings = this.resumeAt < this.climbUntil ? seconds / CLIMB.doublingS : seconds - holdS;
		return this.perSecond * (1 + (CREEP * seconds) / holdS) * 2 ** Math.max(0, doublings);
	}
}

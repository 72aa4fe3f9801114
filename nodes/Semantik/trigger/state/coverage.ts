/** A message may have been on its way for a while when its stream ended. */
const MARGIN_MS = { least: 2000, most: 30_000 };
/** In a busy stream the margin holds only this many matches, which leaves a search's page to the gap. */
const MARGIN_MATCHES = 20;
/** After a pause, what is read may be as old as the pause, until this long has passed without one. */
const BEHIND_MS = 30_000;
/** TCP keepalive finds a dead connection within this time, also on a stream that is quiet. */
const DEAD_UNNOTICED_MS = 60_000;
/** Gaps that touch are one, up to this length. Without an end, the first would never be done with. */
const LONGEST_JOINED_MS = 60_000;

/** A time in which matches may have been lost, and which is not yet recovered or reported. */
export interface Gap {
	/** Where a search for it begins. */
	from: number;
	/** When the stream was last known to be open. */
	lostAt: number;
	/** Absent while there is no stream. */
	to?: number;
	/** `stop`: n8n closed the trigger, or died. `lookBack`: the time before the first stream. */
	kind: 'fault' | 'stop' | 'lookBack';
	/** It was reported before its end. */
	told?: true;
	searched?: true;
	/** Reading was paused or had just been, so the stream held more than was read. */
	unread?: true;
	/** Matches a second, just before it. */
	pace?: number;
}

export interface SavedCoverage {
	floor: number;
	gaps: Gap[];
}

/**
 * How far the trigger has listened. Every message from `floor` on was read, or lies in one of `gaps`.
 * It is told what happens and when, and reads no clock.
 */
export class Coverage {
	listening = false;
	gaps: Gap[];
	/** No gap reaches back past this: before it nobody listened, or the user was told. */
	private floor: number;
	private lastByte = 0;
	private aliveAt = 0;
	private trustedUntil = 0;
	private behind = { since: 0, until: 0 };
	/** When the last few matches were read. */
	private readonly recent: number[] = [];

	constructor({ floor, gaps }: SavedCoverage = { floor: 0, gaps: [] }) {
		this.floor = floor;
		this.gaps = gaps;
	}

	/** For a trigger that starts afresh. Until a stream opens, it is in a gap. */
	static from(now: number): Coverage {
		return new Coverage({ floor: now, gaps: [{ from: now, lostAt: now, kind: 'fault' }] });
	}

	/** The gap that has no end yet. */
	get current(): Gap | undefined {
		return this.gaps.find(({ to }) => to === undefined);
	}

	opened(now: number): void {
		const gap = this.current;
		this.listening = true;
		this.lastByte = this.aliveAt = now;
		this.behind = { since: 0, until: 0 };
		if (!gap) return;
		gap.to = now;
		if (gap.told || gap.from >= now) this.told(gap);
	}

	/** The clock was found to be wrong before any stream had opened on this coverage. */
	shift(ms: number): void {
		this.floor += ms;
		for (const gap of this.gaps)
			Object.assign(gap, { from: gap.from + ms, lostAt: gap.lostAt + ms });
	}

	heard(now: number): void {
		this.lastByte = this.aliveAt = now;
	}

	matched(now: number): void {
		if (this.recent.push(now) > MARGIN_MATCHES) this.recent.shift();
	}

	/** The stream is still open. A silence of `limitMs` would have ended it. */
	alive(now: number, limitMs: number): void {
		this.aliveAt = now;
		this.trustedUntil = now - Math.max(DEAD_UNNOTICED_MS, limitMs < Infinity ? limitMs : 0);
	}

	setPaused(paused: boolean, now: number): void {
		this.behind = { since: this.readUpTo(now), until: paused ? Infinity : now + BEHIND_MS };
	}

	/** The earliest that a message whose match comes at `time` is likely to have been published. */
	readUpTo(time: number): number {
		return time < this.behind.until ? Math.min(time, this.behind.since) : time;
	}

	/** The service dropped matches, and the stream goes on. */
	missed(now: number): Gap {
		return this.join({ ...this.gapAfter(now, 'fault'), to: now });
	}

	/** The stream broke, at some time after its last byte. */
	broke(): Gap {
		this.listening = false;
		return this.join(this.gapAfter(this.lastByte, 'fault'));
	}

	/** The trigger was closed. */
	stopped(): void {
		this.gaps = this.saved().gaps;
		this.listening = false;
	}

	lookBack(ms: number, now: number): void {
		this.gaps.push({ from: now - ms, lostAt: now, to: now, kind: 'lookBack' });
	}

	recovered(gap: Gap): void {
		this.gaps = this.gaps.filter((other) => other !== gap);
	}

	/** The user has heard of `gap`, so no later search may run its messages. */
	told(gap: Gap): void {
		if (!this.gaps.includes(gap)) return;
		gap.told = true;
		if (gap.to === undefined) return;
		this.floor = Math.max(this.floor, gap.to);
		this.recovered(gap);
	}

	/** As it stands if the process dies now. */
	saved(): SavedCoverage {
		const { floor, gaps } = this;
		if (!this.listening) return { floor, gaps };
		const heardUntil = Math.max(this.lastByte, this.trustedUntil);
		return { floor, gaps: [...gaps, this.gapAfter(heardUntil, 'stop')] };
	}

	private gapAfter(time: number, kind: Gap['kind']): Gap {
		const { recent } = this;
		const lostAt = Math.max(time, this.aliveAt);
		const heardUntil = this.readUpTo(time);
		const roomFrom = recent.length === MARGIN_MATCHES ? recent[0] : 0;
		const marginMs = Math.min(Math.max(heardUntil - roomFrom, MARGIN_MS.least), MARGIN_MS.most);
		return {
			from: Math.max(heardUntil - marginMs, this.floor),
			lostAt,
			kind,
			...(time < this.behind.until && { unread: true }),
			...(recent.length > 1 && {
				pace: ((recent.length - 1) * 1000) / Math.max(1000, lostAt - recent[0]),
			}),
		};
	}

	private join(gap: Gap): Gap {
		const last = this.gaps.at(-1);
		const touches = last?.kind === 'fault' && gap.from <= (last.to ?? Infinity);
		if (!touches || (gap.from > last.from && gap.lostAt - last.lostAt > LONGEST_JOINED_MS)) {
			this.gaps.push(gap);
			return gap;
		}
		// A new object, so that what was under way for the earlier gap does not settle the later one.
		const joined = { ...gap, from: Math.min(gap.from, last.from), lostAt: last.lostAt };
		this.gaps[this.gaps.length - 1] = joined;
		return joined;
	}
}

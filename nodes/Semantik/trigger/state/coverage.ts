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
/** A stream is busy if it brought more than one match in this time. */
const BUSY_WITHIN_MS = 300_000;

/** A time to search. */
export interface Span {
	/** Where a search for it begins. */
	from: number;
	/** When the stream was last known to be open. */
	lostAt: number;
	/** Absent while there is no stream. */
	to?: number;
	/** What lies just before `from` is not this trigger's to run, so a search may not begin earlier. */
	exact?: boolean;
}

/** A time in which matches may have been lost, and which is not yet recovered or reported. */
export interface Gap extends Span {
	/**
	 * `closed`: n8n closed the trigger. `restart` and `kill`: its process then ended, or ended without that.
	 * `lookBack` and `retry`: the user asked for this time.
	 */
	cause: 'fault' | 'closed' | 'restart' | 'kill' | 'lookBack' | 'retry';
	/** It was reported before its end. */
	reported?: boolean;
	searched?: boolean;
	/** Reading was paused or had just been, so the stream held more than was read. */
	unread?: boolean;
	/** Matches were coming just before it. */
	busy?: boolean;
}

export interface SavedCoverage {
	floor: number;
	gaps: Gap[];
}

export const isAskedFor = ({ cause }: Gap): boolean => cause === 'lookBack' || cause === 'retry';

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
		const gaps: Gap[] = [{ from: now, lostAt: now, cause: 'fault', exact: true }];
		return new Coverage({ floor: now, gaps });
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
		if (gap.reported || gap.from >= now) this.giveUp(gap);
	}

	/** The times so far were taken from a clock that was wrong by this much. */
	shift(ms: number): void {
		this.floor += ms;
		for (const gap of this.gaps) {
			gap.from += ms;
			gap.lostAt += ms;
			if (gap.to !== undefined) gap.to += ms;
		}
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

	closed(): void {
		this.gaps = this.saved().gaps;
		this.listening = false;
	}

	/** The time since n8n closed the trigger turns out to be more than that. */
	closedBy(cause: 'fault' | 'restart' | 'kill'): void {
		const gap = this.current;
		if (gap && (gap.cause === 'closed' || (gap.cause === 'restart' && cause === 'fault')))
			gap.cause = cause;
	}

	/** What was published before the old query's stream ended is not the new query's to run. */
	queryChanged(): void {
		const gap = this.current;
		if (!gap) return;
		if (!gap.unread && gap.cause !== 'fault')
			gap.from = Math.max(gap.from, gap.lostAt - MARGIN_MS.least);
		gap.exact = true;
		this.floor = Math.max(this.floor, gap.from);
	}

	askFor(span: Span, cause: 'lookBack' | 'retry', now: number): Gap {
		const gap = { ...span, to: span.to ?? now, cause };
		this.gaps.push(gap);
		return gap;
	}

	searched(gap: Gap): void {
		gap.searched = true;
	}

	remove(gap: Gap): void {
		this.gaps = this.gaps.filter((other) => other !== gap);
	}

	/** The user has heard of `gap`, so only they can have it searched now. */
	giveUp(gap: Gap): void {
		if (!this.gaps.includes(gap)) return;
		gap.reported = true;
		if (gap.to === undefined) return;
		if (!isAskedFor(gap)) this.floor = Math.max(this.floor, gap.to);
		this.remove(gap);
	}

	/** As it stands if the process dies now. */
	saved(): SavedCoverage {
		const { floor, gaps } = this;
		if (!this.listening) return { floor, gaps };
		const heardUntil = Math.max(this.lastByte, this.trustedUntil);
		return { floor, gaps: [...gaps, this.gapAfter(heardUntil, 'closed')] };
	}

	private gapAfter(time: number, cause: Gap['cause']): Gap {
		const { recent, floor } = this;
		const lostAt = Math.max(time, this.aliveAt);
		const heardUntil = this.readUpTo(time);
		const roomFrom = recent.length === MARGIN_MATCHES ? recent[0] : 0;
		const marginMs = Math.min(Math.max(heardUntil - roomFrom, MARGIN_MS.least), MARGIN_MS.most);
		const from = Math.max(heardUntil - marginMs, floor);
		return {
			from,
			lostAt,
			cause,
			...(from - floor < MARGIN_MS.least && { exact: true }),
			...(time < this.behind.until && { unread: true }),
			...(lostAt - (recent.at(-2) ?? -Infinity) < BUSY_WITHIN_MS && { busy: true }),
		};
	}

	private join(gap: Gap): Gap {
		const last = this.gaps.at(-1);
		const touches = last?.cause === 'fault' && gap.from <= (last.to ?? Infinity);
		if (!touches || (gap.from > last.from && gap.lostAt - last.lostAt > LONGEST_JOINED_MS)) {
			this.gaps.push(gap);
			return gap;
		}
		// A new object, so that what was under way for the earlier gap does not settle the later one.
		const { from, exact } = gap.from < last.from ? gap : last;
		const joined = { ...gap, from, exact, lostAt: last.lostAt };
		this.gaps[this.gaps.length - 1] = joined;
		return joined;
	}
}

import { MATCH_DELAY_MS } from '../../api/margins';
import type { Gap, GapsEntry, Span } from '../store/entries';

/** A message may have been on its way for a while when its stream ended, so a gap begins this much earlier. */
const IN_FLIGHT_MS = { least: MATCH_DELAY_MS, most: 30_000 };
/** In a busy stream the gap begins only this many matches earlier, since its search has to list them all again. */
const IN_FLIGHT_MATCHES = 20;
/** After a pause in reading, the stream still holds old matches. The trigger counts as behind for this long. */
const BEHIND_MS = 30_000;
/** Gaps that touch are joined, up to this length. Without a limit, a stream that keeps breaking would keep its first gap open for ever. */
const LONGEST_JOINED_MS = 60_000;

/** What the trigger listens to from a start on, and how it deals with a gap. */
export interface Listening {
	source: string;
	catchUp: boolean;
}

/** The same span without what only a gap has. */
export const spanOf = ({ source, from, lostAt, to }: Span): Span => ({ source, from, lostAt, to });

/**
 * The one owner of the gaps. Every message from `floor` on was heard, or lies in one of them. It is told
 * what happens and when, reads no clock, and writes down each change before it returns.
 */
export class Gaps {
	private gaps: Gap[] = [];
	private floor = 0;
	private listening: Listening = { source: '', catchUp: false };
	/** Set while a stream is open. No message from before `heardUntil` can have been missed on it. */
	private stream?: { heardUntil: number; aliveAt: number };
	private behind = { since: 0, until: 0 };
	/** When the last few matches were read. */
	private readonly recent: number[] = [];

	constructor(private readonly write: (entry: GapsEntry) => void) {}

	get all(): ReadonlyArray<Readonly<Gap>> {
		return this.gaps;
	}

	/** The gap that has no end yet. */
	get current(): Readonly<Gap> | undefined {
		return this.gaps.find(({ to }) => to === undefined);
	}

	get hasStream(): boolean {
		return !!this.stream;
	}

	// The trigger's life.

	/** A start goes on with `gaps`. If it listens to something new, that is from `freshSince` on. */
	started(listening: Listening, gaps: Gap[], freshSince?: number): void {
		[this.listening, this.gaps] = [listening, gaps];
		if (freshSince !== undefined) {
			for (const gap of gaps) gap.to ??= freshSince;
			this.floor = freshSince;
			gaps.push(this.gapFrom(freshSince, freshSince, 'fault'));
		}
		this.save();
	}

	closed(): void {
		this.gaps = this.entry().gaps;
		this.stream = undefined;
		this.save();
	}

	/** A later start has learned why n8n closed the trigger. */
	closedBy(cause: 'restart' | 'kill' | 'refused'): void {
		const gap = this.current;
		if (gap?.cause === 'closed' || (gap?.cause === 'restart' && cause === 'refused'))
			this.change(gap, { cause });
	}

	/** Corrects times that were taken from a clock that was wrong by `ms`: all of them, or only the time of the fresh start. */
	shift(ms: number, which: 'all' | 'freshStart'): void {
		for (const gap of this.gaps) {
			for (const name of ['from', 'lostAt', 'to', 'searchedTo'] as const)
				if (gap[name] !== undefined && (which === 'all' || gap[name] === this.floor))
					gap[name] += ms;
		}
		this.floor += ms;
	}

	// The stream.

	opened(now: number): void {
		const gap = this.current;
		this.stream = { heardUntil: now, aliveAt: now };
		this.behind = { since: 0, until: 0 };
		if (gap) Object.assign(gap, { to: now });
		if (gap && (gap.reported || gap.from >= now)) this.giveUp([gap]);
		else this.save();
	}

	heard(until: number): void {
		if (this.stream) this.stream.heardUntil = until;
	}

	matched(now: number): void {
		if (this.recent.push(now) > IN_FLIGHT_MATCHES) this.recent.shift();
	}

	/** Call every few seconds, since a kill leaves no other sign of how far the trigger had listened. */
	alive(now: number): void {
		if (!this.stream) return;
		this.stream.aliveAt = now;
		this.save();
	}

	setPaused(paused: boolean, now: number): void {
		this.behind = { since: this.readUpTo(now), until: paused ? Infinity : now + BEHIND_MS };
	}

	/** The earliest that a message whose match comes at `time` is likely to have been published. */
	readUpTo(time: number): number {
		return time < this.behind.until ? Math.min(time, this.behind.since) : time;
	}

	/** The service dropped matches, and the stream goes on. */
	dropped(now: number): Gap {
		return this.add({ ...this.gapAfter(now, 'fault'), to: now });
	}

	/** The stream broke, at some time after its last byte. */
	broke(): Gap {
		const gap = this.gapAfter(this.stream!.heardUntil, 'fault');
		this.stream = undefined;
		return this.add(gap);
	}

	/** A new stream replaces an open one. The time since the old stream's last byte is a gap, in case it was dead. */
	replaced(now: number): void {
		this.add({ ...this.gapAfter(this.stream!.heardUntil, 'closed'), to: now });
	}

	// Searches and reports.

	ask(span: Span, cause: 'lookBack' | 'retry', asked: Gap['asked']): Gap {
		return this.add({ ...spanOf(span), cause, action: 'run', asked });
	}

	/** The first search of a Look Back has begun to run messages, or has ended. */
	lookedBack(gap: Gap): void {
		if (gap.asked?.justSet) this.change(gap, { asked: { ...gap.asked, justSet: false } });
	}

	searched(gap: Gap, searchedTo: number): void {
		if (searchedTo > (gap.searchedTo ?? gap.from)) this.change(gap, { searchedTo });
	}

	/** Nothing more is to be found in `gaps`. */
	settle(gaps: readonly Gap[]): void {
		this.gaps = this.gaps.filter((gap) => !gaps.includes(gap));
		this.save();
	}

	/** `gaps` are in a report. From now on only that report's Retry has them searched. */
	giveUp(gaps: readonly Gap[]): void {
		for (const gap of gaps) {
			gap.reported = true;
			if (gap.to !== undefined && !gap.asked && this.gaps.includes(gap))
				this.floor = Math.max(this.floor, gap.to);
		}
		this.settle(gaps.filter(({ to }) => to !== undefined));
	}

	// The journal.

	apply({ gaps, floor }: GapsEntry): void {
		[this.gaps, this.floor] = [gaps, floor];
	}

	/** The gaps as they would be if the process died now, with a gap from the stream's last byte. */
	entry(): GapsEntry {
		const { floor, gaps, stream } = this;
		return { floor, gaps: stream ? [...gaps, this.gapAfter(stream.heardUntil, 'closed')] : gaps };
	}

	private save(): void {
		this.write(this.entry());
	}

	private change(gap: Gap, changes: Partial<Gap>): void {
		Object.assign(gap, changes);
		this.save();
	}

	private gapFrom(from: number, lostAt: number, cause: Gap['cause']): Gap {
		const { source, catchUp } = this.listening;
		return { source, from, lostAt, cause, action: actionFor(cause, catchUp) };
	}

	private gapAfter(time: number, cause: Gap['cause']): Gap {
		const { recent, floor, stream } = this;
		const readUpTo = this.readUpTo(time);
		const tookMs = readUpTo - (recent.length === IN_FLIGHT_MATCHES ? recent[0] : 0);
		const inFlightMs = Math.min(Math.max(tookMs, IN_FLIGHT_MS.least), IN_FLIGHT_MS.most);
		const lostAt = Math.max(time, stream?.aliveAt ?? 0);
		const gap = this.gapFrom(Math.max(readUpTo - inFlightMs, floor), lostAt, cause);
		return time < this.behind.until ? { ...gap, unread: true } : gap;
	}

	private add(gap: Gap): Gap {
		const last = this.gaps.at(-1);
		const joins =
			last?.cause === 'fault' &&
			gap.cause === 'fault' &&
			last.source === gap.source &&
			last.action === gap.action &&
			gap.from <= (last.to ?? Infinity) &&
			(gap.from <= last.from || gap.lostAt - last.lostAt <= LONGEST_JOINED_MS);
		// A new object, so that a search that is under way for the earlier gap does not settle the later one.
		const added = joins
			? { ...gap, from: Math.min(gap.from, last.from), lostAt: last.lostAt }
			: gap;
		this.gaps = [...(joins ? this.gaps.slice(0, -1) : this.gaps), added];
		this.save();
		return added;
	}
}

/** Without Catch Up a gap is reported. The short gap of an edit is only checked, and reported if something matched in it. */
export const actionFor = (cause: Gap['cause'], catchUp: boolean): Gap['action'] =>
	catchUp ? 'run' : cause === 'closed' ? 'check' : 'report';

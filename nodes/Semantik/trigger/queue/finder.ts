import { afterUnlessAborted, type CancelTimer } from '../../api/clock';
import { factsOf } from '../../api/errors';
import { backoffMs, type Backoff } from '../../api/retry';
import { SHORTFALLS } from '../../host/advice';
import { Problem } from '../../host/problem';
import type { Reporter } from '../reports/reporter';
import { heldUp, lengthOf, notFound, said } from '../reports/words';
import { lookUp, type LookUpParts } from './lookUp';
import type { Match } from './table';

/** Lets a burst gather, and the index take the message in, before the first billed search. */
const FIRST_WAIT_MS = 750;
/** From one search to the next, so that there is less than one a second. */
const SPACING_MS = 1050;
/** A match that was not found is looked for again after half the time that it has waited, up to this. */
const LONGEST_STEP_MS = 128_000;
/** A search for a match that is older than this may be long, so it does not hold up the younger ones. */
const OLD_MS = 8000;
const AFTER_FAILURE: Backoff = { firstMs: 1000, longestMs: 8000, longestHintMs: 60_000 };
/** Bounds the memory and the journal. Past it the oldest matches are given up. */
const MOST_WAITING = 20_000;
/** If no match has been found for this long while some wait, matches do not get through. */
const STUCK_MS = 120_000;

export interface FinderParts extends LookUpParts {
	reporter: Reporter;
	signal: AbortSignal;
}

/** A line of searches, one at a time. Young and old matches have a lane each. `at` is when its next search begins. */
interface Lane {
	at: number;
	notBefore: number;
	isBusy?: boolean;
	cancel?: CancelTimer;
}

/**
 * Decides when to search for the matches at the stage `lookup`, and when to give one up. One search
 * serves all that are waiting, and reaches back to the oldest that is due.
 */
export class Finder {
	private readonly young: Lane = { at: Infinity, notBefore: 0 };
	private readonly old: Lane = { at: Infinity, notBefore: 0 };
	private lastFoundAt = 0;
	/** Set while searches fail. */
	private fault?: { since: number; failures: number; reported?: boolean };

	constructor(
		private readonly parts: FinderParts,
		private readonly batchWaitMs: () => number,
		private readonly onFound: (match: Match) => void,
	) {}

	get flows(): boolean {
		const [oldest] = this.waiting;
		return !oldest || this.parts.clock.now() - Math.max(oldest.since, this.lastFoundAt) < STUCK_MS;
	}

	/** `onAllStreams`: it was heard while every role's stream was open. */
	add(match: Match, onAllStreams: boolean): void {
		const { settings, state } = this.parts;
		state.matches.move(match, 'lookup');
		// A match that must wait for its batch anyway is searched for later, together with the rest of the batch.
		const fills = state.matches.waitingCount >= settings.batchSize;
		const waitMs = Math.max(FIRST_WAIT_MS, fills ? 0 : this.batchWaitMs() - SPACING_MS);
		match.search = { dueAt: match.since + waitMs, misses: 0, onAllStreams };
		if (state.matches.waitingCount === settings.batchSize) this.hurry();
		this.schedule(this.laneOf(match), match.search.dueAt);
		if (this.waiting.size > MOST_WAITING) {
			const why = `Over ${MOST_WAITING.toLocaleString('en-US')} matches were waiting for their text.`;
			this.giveUp([...this.waiting].slice(0, MOST_WAITING / 10), why);
		}
	}

	/** Brings forward the search of each match that was waiting to share one with its batch. */
	hurry(): void {
		for (const match of this.waiting) {
			if (match.search?.misses !== 0) continue;
			match.search.dueAt = Math.min(match.search.dueAt, match.since + FIRST_WAIT_MS);
			this.schedule(this.laneOf(match), match.search.dueAt);
		}
	}

	private get waiting(): ReadonlySet<Match> {
		return this.parts.state.matches.at('lookup');
	}

	/** A match is old if the search for it must reach far back. Waiting for a batch does not make it old. */
	private laneOf({ heard, since, search }: Match): Lane {
		const waitedMs = search!.misses > 0 ? search!.dueAt - since : 0;
		const ageMs = this.parts.state.time.at(since) - heard.from + waitedMs;
		return ageMs > OLD_MS ? this.old : this.young;
	}

	private schedule(lane: Lane, dueAt: number): void {
		const { clock, signal } = this.parts;
		const at = Math.max(dueAt, lane.notBefore);
		if (lane.isBusy || at >= lane.at) return;
		lane.cancel?.();
		lane.at = at;
		lane.cancel = afterUnlessAborted(clock, at - clock.now(), signal, () => void this.search(lane));
	}

	private async search(lane: Lane): Promise<void> {
		const { clock, signal } = this.parts;
		const now = Math.max(lane.at, clock.now());
		const isDue = (match: Match): boolean =>
			!!match.search && match.search.dueAt <= now && this.laneOf(match) === lane;
		const due = [...this.waiting].filter(isDue);
		Object.assign(lane, { at: Infinity, isBusy: true });
		if (due.length > 0) {
			lane.notBefore = now + SPACING_MS;
			const ofOneSource = due.filter(({ heard }) => heard.source === due[0].heard.source);
			await this.searchFor(ofOneSource, now).catch((error: unknown) =>
				this.failed(lane, error, ofOneSource, now),
			);
		}
		lane.isBusy = false;
		for (const match of signal.aborted ? [] : this.waiting)
			if (match.search) this.schedule(this.laneOf(match), match.search.dueAt);
	}

	private async searchFor(due: Match[], startedAt: number): Promise<void> {
		const { settings, state, clock, signal } = this.parts;
		const { shortfall, fitNoRole } = await lookUp(this.parts, due, (match) => {
			if (signal.aborted) return;
			this.lastFoundAt = clock.now();
			// A message that was given up has been found after all, so searches were only late.
			if (match.heard.again && match.heard.at < (state.head.searchMissedAt ?? 0))
				state.update({ searchMissedAt: undefined });
			this.onFound(match);
		});
		if (signal.aborted) return;
		this.endFault(startedAt);
		this.giveUp(fitNoRole, 'It fits none of the roles as they are now.');
		const missed = due.filter((match) => this.waiting.has(match));
		for (const { search, since } of missed) {
			// Steps that are powers of two bring matches of about one age into the same search.
			const halfMs = Math.max(1000, (startedAt - since) / 2);
			const stepMs = Math.min(1000 * 2 ** Math.ceil(Math.log2(halfMs / 1000)), LONGEST_STEP_MS);
			const next = (Math.floor(startedAt / stepMs) + 1) * stepMs;
			Object.assign(search!, {
				dueAt: Math.min(next, since + settings.textWaitMs),
				misses: search!.misses + 1,
			});
		}
		const late = missed.filter(({ since }) => startedAt - since >= settings.textWaitMs);
		if (late.length > 0 && !shortfall) state.update({ searchMissedAt: state.time.now() });
		this.giveUp(
			late,
			shortfall
				? SHORTFALLS[shortfall]
				: `It was not searchable within ${lengthOf(settings.textWaitMs)}.`,
		);
	}

	private giveUp(matches: Match[], why: string): void {
		const waiting = matches.filter((match) => this.waiting.has(match));
		this.parts.reporter.giveUp('notFound', waiting, 'notRun', (debt) => notFound(debt, why));
	}

	/** The time in which searches failed does not count against a match's wait. */
	private endFault(now: number): void {
		const { fault } = this;
		this.fault = undefined;
		if (!fault) return;
		for (const match of this.waiting)
			match.since += Math.max(0, now - Math.max(fault.since, match.since));
	}

	private failed(lane: Lane, error: unknown, due: Match[], startedAt: number): void {
		const { clock, signal, settings, state, reporter } = this.parts;
		if (signal.aborted) return;
		// An error that is neither ours nor Semantik's is n8n's, from reading the credential again.
		const {
			retry = error instanceof Problem ? 'no' : 'later',
			retryAfterMs,
			status,
		} = factsOf(error);
		if (retry === 'no') return this.giveUp(due, said(error));
		const fault = (this.fault ??= { since: startedAt, failures: 0 });
		const waitMs = backoffMs(AFTER_FAILURE, ++fault.failures, retryAfterMs);
		// A search that the rate limit refused was not made, so the next need not be spaced from it.
		lane.notBefore = Math.max(status === 429 ? 0 : lane.notBefore, clock.now() + waitMs);
		// Without a stream, the outage has its own reports.
		if (clock.now() - fault.since < settings.stallMs || !state.gaps.hasStream || fault.reported)
			return;
		fault.reported = true;
		reporter.send(
			heldUp(this.waiting.size, `The search for their text keeps failing. ${said(error)}`),
		);
	}
}

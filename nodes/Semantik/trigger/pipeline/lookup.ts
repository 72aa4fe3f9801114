import type { SearchResult } from '../../api/client';
import { afterUnlessAborted, type CancelTimer, type Clock } from '../../api/clock';
import { factsOf } from '../../api/errors';
import { backoffMs, type Backoff } from '../../api/retry';
import { secondsSince } from '../../host/times';
import type { Reporter } from '../reports/reporter';
import { heldUp, said } from '../reports/words';
import { route, type Routing } from '../roles/routing';
import type { RecentPage, Service } from '../service';
import type { Settings } from '../settings';
import type { Pending, Source } from '../state/entries';
import type { TriggerState } from '../state/triggerState';

/** Lets a burst gather, and the index take the message in, before the first billed search. */
const FIRST_WAIT_MS = 700;
/** From one search to the next, so that there is less than one a second. */
const SPACING_MS = 1050;
/** A match that was not found is looked for again after this long, then twice as long. */
const AGAIN_MS = { first: 1000, longest: 8000 };
const AFTER_FAILURE: Backoff = { firstMs: 1000, longestMs: 8000, longestHintMs: 60_000 };
/** How far before a match was read its search begins. It grows each time: the frame may have come late. */
const MARGIN_MS = { least: 250, first: 1000, growth: 3, most: 600_000 };
/** The margin brings rows that nobody waits for, and may take about this many of a page. */
const MARGIN_ROWS = 100;
/** `WINDOW` counts whole seconds. */
const WINDOW_STEP_MS = 1000;
/** Bounds the memory. Past it the oldest matches are given up. */
const MOST_WAITING = 20_000;

export const CROWDED =
	'Too many messages matched at about that time to fit into one page of results.';

export interface LookupOptions {
	settings: Settings;
	service: Service;
	source: Source;
	state: TriggerState;
	reporter: Reporter;
	clock: Clock;
	signal: AbortSignal;
}

/** The message, or the reason why it was not found. */
type Answer = { result: SearchResult; role?: Routing } | string;

interface Waiting extends Pick<Pending, 'id' | 'from'> {
	needsVector: boolean;
	since: number;
	dueAt: number;
	deadline: number;
	misses: number;
	resolve(answer: Answer): void;
}

/**
 * Finds the messages of matches, which come as ids. One search serves all that are waiting, and reaches
 * back to the oldest that is due. A match that is slow to be indexed is due ever more seldom, and is
 * given up once its time holds more than a page, so it does not take the others with it.
 */
export class Lookup {
	/** In order of arrival, and so of deadline. */
	private readonly waiting = new Map<string, Waiting>();
	private searchAt = Infinity;
	private notBefore = 0;
	private cancelSearch?: CancelTimer;
	private cancelDeadline?: CancelTimer;
	private widestMarginMs = MARGIN_MS.most;
	private fullPages = 0;
	/** There while searches fail. */
	private fault?: { reason: string; since: number; failures: number; reported?: boolean };

	constructor(private readonly options: LookupOptions) {}

	async find({ id, from }: Pending, needsVector: boolean): Promise<Answer> {
		const { clock, settings } = this.options;
		return await new Promise((resolve) => {
			const since = clock.now();
			const dueAt = since + Math.min(FIRST_WAIT_MS, settings.lookupMs / 3);
			const deadline = since + settings.lookupMs;
			this.waiting.set(id, { id, from, needsVector, since, dueAt, deadline, misses: 0, resolve });
			if (this.waiting.size > MOST_WAITING)
				this.giveUpWhile(() => this.waiting.size > MOST_WAITING * 0.9, CROWDED);
			if (!this.cancelDeadline && !settings.recovers) this.watchDeadline();
			this.schedule(dueAt);
		});
	}

	private get notInTime(): string {
		const { lookupMs, roles } = this.options.settings;
		return `It was not searchable${roles ? ', or fitted none of the roles,' : ''} within ${lookupMs / 1000} s.`;
	}

	/** Before version 1.2 the limit holds whatever happens. From then on, only an answer can end the wait. */
	private watchDeadline(): void {
		const { clock, signal } = this.options;
		const [oldest] = this.waiting.values();
		this.cancelDeadline =
			oldest &&
			afterUnlessAborted(clock, oldest.deadline - clock.now(), signal, () => {
				const now = Math.max(clock.now(), oldest.deadline);
				const reason =
					oldest.misses > 0 ? this.notInTime : 'The search for it did not answer in time.';
				this.giveUpWhile(({ deadline }) => deadline <= now, this.fault?.reason ?? reason);
				this.watchDeadline();
			});
	}

	private giveUpWhile(holds: (entry: Waiting) => boolean, reason: string): void {
		for (const entry of this.waiting.values()) {
			if (!holds(entry)) return;
			this.finish(entry.id, reason);
		}
	}

	private finish(id: string, answer: Answer): void {
		this.waiting.get(id)?.resolve(answer);
		this.waiting.delete(id);
	}

	private schedule(dueAt: number): void {
		const { clock, signal } = this.options;
		const at = Math.max(dueAt, this.notBefore);
		if (at >= this.searchAt) return;
		this.cancelSearch?.();
		this.searchAt = at;
		this.cancelSearch = afterUnlessAborted(
			clock,
			at - clock.now(),
			signal,
			() => void this.search(at),
		);
	}

	private async search(at: number): Promise<void> {
		const { clock, settings } = this.options;
		// Nothing is scheduled while this one runs.
		this.searchAt = -Infinity;
		const now = Math.max(at, clock.now());
		const due = [...this.waiting.values()].filter(({ dueAt }) => dueAt <= now);
		if (due.length > 0) {
			this.notBefore = now + Math.min(SPACING_MS, settings.lookupMs / 3);
			await this.searchFor(due, now).catch((error: unknown) => this.failed(error, now));
		}
		this.searchAt = Infinity;
		this.schedule(
			[...this.waiting.values()].reduce((first, { dueAt }) => Math.min(first, dueAt), Infinity),
		);
	}

	private async searchFor(due: Waiting[], startedAt: number): Promise<void> {
		const { service, source, state, settings, clock } = this.options;
		const earliest = (start: (entry: Waiting) => number): number =>
			due.reduce((first, entry) => Math.min(first, start(entry)), Infinity);
		const since = (start: number): number => secondsSince(start, state.time.now());
		const oldest = earliest(({ from }) => from);
		const start = earliest(
			({ from, misses }) =>
				from - Math.min(MARGIN_MS.first * MARGIN_MS.growth ** misses, this.widestMarginMs),
		);
		const vectors = due.some(({ needsVector }) => needsVector);
		let [seconds, narrowest, sentAt] = [0, 0, 0];
		const page = await service.search({
			source,
			vectors,
			seconds: () => {
				sentAt = state.time.now();
				narrowest = since(oldest - MARGIN_MS.least);
				return (seconds = since(start));
			},
		});
		const found = page.results.filter(({ message_id = '' }) => {
			const entry = this.waiting.get(message_id);
			return entry && (vectors || !entry.needsVector);
		});
		const searched = { from: sentAt - seconds * 1000, sentAt, now: () => state.time.now() };
		const roles = settings.roles && (await route(service, settings.roles, found, searched));
		this.recovered(startedAt);
		for (const result of found) {
			const role = roles?.get(result.message_id!);
			if (role || !roles) this.finish(result.message_id!, { result, role });
		}
		if (page.full) return this.narrow(oldest, seconds, narrowest);
		this.fullPages = 0;
		this.fitMargin(page, seconds);
		for (const entry of due) {
			if (settings.recovers && startedAt >= entry.deadline) this.finish(entry.id, this.notInTime);
			const againAt =
				clock.now() + Math.min(AGAIN_MS.first * 2 ** entry.misses++, AGAIN_MS.longest);
			// One last try, early enough to be answered where the limit does not wait for that.
			entry.dueAt = Math.min(againAt, entry.deadline - (settings.recovers ? 0 : SPACING_MS));
		}
	}

	private fitMargin({ results }: RecentPage, seconds: number): void {
		const forRowsMs = (MARGIN_ROWS / results.length) * seconds * 1000;
		this.widestMarginMs = Math.min(Math.max(forRowsMs, MARGIN_MS.least), MARGIN_MS.most);
	}

	/** The page was full. Any later search that begins as early will be too. */
	private narrow(oldest: number, seconds: number, narrowest: number): void {
		this.widestMarginMs = MARGIN_MS.least;
		if (seconds > narrowest) return;
		const spanMs = Math.max(WINDOW_STEP_MS, this.fullPages++ > 0 ? (seconds * 1000) / 2 : 0);
		for (const { id, from } of this.waiting.values())
			if (from < oldest + spanMs) this.finish(id, CROWDED);
	}

	/** From version 1.2, the time in which searches failed does not count against a match's limit. */
	private recovered(now: number): void {
		const { fault } = this;
		this.fault = undefined;
		if (!fault || !this.options.settings.recovers) return;
		for (const entry of this.waiting.values())
			entry.deadline += Math.max(0, now - Math.max(fault.since, entry.since));
	}

	private failed(error: unknown, startedAt: number): void {
		const { clock, signal, settings, reporter } = this.options;
		if (signal.aborted) return;
		// An error that is not Semantik's is n8n's, from reading the credential again.
		const { retry = 'later', retryAfterMs, status } = factsOf(error);
		const fault = (this.fault ??= { reason: '', since: startedAt, failures: 0 });
		fault.reason = said(error);
		if (retry === 'no') this.giveUpWhile(() => true, fault.reason);
		const waitMs = backoffMs(AFTER_FAILURE, ++fault.failures, retryAfterMs);
		// A search that the rate limit refused was not made, so the next need not be spaced from it.
		this.notBefore = Math.max(status === 429 ? 0 : this.notBefore, clock.now() + waitMs);
		// Without a stream, the outage has its own reports.
		const lasts =
			clock.now() - fault.since >= settings.stallMs && this.options.state.coverage.listening;
		if (!settings.recovers || !lasts || fault.reported || this.waiting.size === 0) return;
		fault.reported = true;
		reporter.send(
			heldUp(this.waiting.size, `The search for their text keeps failing. ${fault.reason}`),
		);
	}
}

import type { IDataObject } from 'n8n-workflow';
import type { SearchResult } from '../../api/client';
import { afterUnlessAborted, type CancelTimer, type Clock } from '../../api/clock';
import { factsOf } from '../../api/errors';
import { backoffMs, type Backoff } from '../../api/retry';
import { errorText } from '../../host/problem';
import type { RecentPage, Service } from '../service';
import type { ServiceTime } from '../state/serviceTime';
import type { Pending } from '../state/triggerState';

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
/** Bounds the memory. Past it the oldest match goes on without its text. */
const MOST_WAITING = 20_000;
const CROWDED = 'Too many messages matched at about that time to fit into one page of results.';

export const contentOf = ({ content, metadata }: SearchResult): IDataObject => ({
	content: content ?? '',
	metadata: metadata ?? {},
	content_missing: false,
});

/** Whether the text is missing because the stream is too busy for a search. */
export const crowdedOut = (json: IDataObject): boolean => json.content_missing_reason === CROWDED;

export interface ContentOptions {
	service: Service;
	time: ServiceTime;
	waitMs: number;
	clock: Clock;
	signal: AbortSignal;
}

interface Waiting extends Pending {
	dueAt: number;
	deadline: number;
	misses: number;
	resolve(fields: IDataObject): void;
}

/**
 * Finds the text of matches. One search serves all that are waiting, and reaches back to the oldest
 * that is due. A match that is slow to be indexed is due ever more seldom, and is given up once its
 * time holds more than a page, so it does not take the others with it.
 */
export class ContentLookup {
	/** In order of arrival, and so of deadline. */
	private readonly waiting = new Map<string, Waiting>();
	private searchAt = Infinity;
	private notBefore = 0;
	private cancelSearch?: CancelTimer;
	private cancelDeadline?: CancelTimer;
	private widestMarginMs = MARGIN_MS.most;
	private fullPages = 0;
	private failures = 0;
	/** Of the last search, if it failed. */
	private fault?: string;

	constructor(private readonly options: ContentOptions) {}

	/** Resolves, within the limit, with the content or with the reason why it is missing. */
	async find(match: Pending): Promise<IDataObject> {
		const { clock, waitMs } = this.options;
		return await new Promise((resolve) => {
			const now = clock.now();
			const dueAt = now + Math.min(FIRST_WAIT_MS, waitMs / 3);
			this.waiting.set(match.id, { ...match, dueAt, deadline: now + waitMs, misses: 0, resolve });
			if (this.waiting.size > MOST_WAITING)
				this.giveUpWhile(() => this.waiting.size > MOST_WAITING * 0.9, CROWDED);
			if (!this.cancelDeadline) this.watchDeadline();
			this.schedule(dueAt);
		});
	}

	private watchDeadline(): void {
		const { clock, signal, waitMs } = this.options;
		const [oldest] = this.waiting.values();
		this.cancelDeadline =
			oldest &&
			afterUnlessAborted(clock, oldest.deadline - clock.now(), signal, () => {
				const now = Math.max(clock.now(), oldest.deadline);
				const reason =
					oldest.misses > 0
						? `It was not searchable within ${waitMs / 1000} s.`
						: 'The search for it did not answer in time.';
				this.giveUpWhile(({ deadline }) => deadline <= now, this.fault ?? reason);
				this.watchDeadline();
			});
	}

	private giveUpWhile(holds: (entry: Waiting) => boolean, reason: string): void {
		for (const entry of this.waiting.values()) {
			if (!holds(entry)) return;
			this.giveUp(entry, reason);
		}
	}

	private giveUp({ id }: Waiting, reason: string): void {
		this.finish(id, {
			content: null,
			metadata: {},
			content_missing: true,
			content_missing_reason: reason,
		});
	}

	private finish(id: string, fields: IDataObject): void {
		this.waiting.get(id)?.resolve(fields);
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
		const { clock, waitMs } = this.options;
		// Nothing is scheduled while this one runs.
		this.searchAt = -Infinity;
		const now = Math.max(at, clock.now());
		const due = [...this.waiting.values()].filter(({ dueAt }) => dueAt <= now);
		if (due.length > 0) {
			this.notBefore = now + Math.min(SPACING_MS, waitMs / 3);
			await this.searchFor(due).catch((error: unknown) => this.failed(error));
		}
		this.searchAt = Infinity;
		this.schedule(
			[...this.waiting.values()].reduce((first, { dueAt }) => Math.min(first, dueAt), Infinity),
		);
	}

	private async searchFor(due: Waiting[]): Promise<void> {
		const { service, time, clock } = this.options;
		const earliest = (start: (entry: Waiting) => number): number =>
			due.reduce((first, entry) => Math.min(first, start(entry)), Infinity);
		const secondsSince = (start: number): number =>
			Math.max(1, Math.ceil((time.now() - start) / WINDOW_STEP_MS));
		const oldest = earliest(({ from }) => from);
		const start = earliest(
			({ from, misses }) =>
				from - Math.min(MARGIN_MS.first * MARGIN_MS.growth ** misses, this.widestMarginMs),
		);
		let [seconds, narrowest] = [0, 0];
		const page = await service.search({
			seconds: () => {
				narrowest = secondsSince(oldest - MARGIN_MS.least);
				return (seconds = secondsSince(start));
			},
		});
		this.fault = undefined;
		this.failures = 0;
		for (const result of page.results) this.finish(result.message_id ?? '', contentOf(result));
		if (page.full) return this.narrow(oldest, seconds, narrowest);
		this.fullPages = 0;
		this.fitMargin(page, seconds);
		for (const entry of due) {
			const againAt =
				clock.now() + Math.min(AGAIN_MS.first * 2 ** entry.misses++, AGAIN_MS.longest);
			// One last try, early enough to be answered.
			entry.dueAt = Math.min(againAt, entry.deadline - SPACING_MS);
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
		for (const entry of this.waiting.values()) {
			if (entry.from < oldest + spanMs) this.giveUp(entry, CROWDED);
		}
	}

	private failed(error: unknown): void {
		const { clock, signal } = this.options;
		if (signal.aborted) return;
		const { retry = 'no', retryAfterMs } = factsOf(error);
		this.fault = errorText(error, 'trigger');
		if (retry === 'no') this.giveUpWhile(() => true, this.fault);
		const waitMs = backoffMs(AFTER_FAILURE, ++this.failures, retryAfterMs);
		this.notBefore = Math.max(this.notBefore, clock.now() + waitMs);
	}
}

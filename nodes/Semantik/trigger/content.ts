import type { Client } from '../api/client';
import { sleep, type CancelTimer, type Clock } from '../api/clock';
import { SemantikError } from '../api/errors';
import { errorText } from '../host/problem';
import { backoffMs, type Backoff } from '../api/retry';
import type { Pending } from './delivery';
import { contentOf, searchRecent } from './recentSearch';
import type { Settings } from './settings';

/** Lets a burst gather, and the index take in the first of it. */
const GATHER_MS = 250;
const BACKOFF: Backoff = { firstMs: 500, longestMs: 8000, longestHintMs: 60_000 };
/** How far before the oldest waiting match was read the search begins. */
const MARGIN_MS = { first: 4000, least: 250, most: 600_000 };
/** How long past its limit a match waits for a search that is in flight. */
const GRACE_MS = 2000;

export interface ContentOptions {
	client: Client;
	settings: Settings;
	waitMs: number;
	clock: Clock;
	signal: AbortSignal;
	/** Each match comes out once, with its content or marked as lacking it. */
	release(match: Pending): void;
}

interface Waiting {
	match: Pending;
	/** The earliest that the message is likely to have been published. */
	from: number;
	cancelDeadline: CancelTimer;
}

/** Finds the text of matches. One search serves all that are waiting. */
export class ContentLookup {
	private readonly waiting = new Map<string, Waiting>();
	private searching = false;
	private arrived = false;
	private marginMs = MARGIN_MS.first;
	private whyMissing = '';

	constructor(private readonly options: ContentOptions) {}

	get size(): number {
		return this.waiting.size;
	}

	add(match: Pending, from: number): void {
		const { clock, waitMs } = this.options;
		const cancelDeadline = clock.after(waitMs + GRACE_MS, () => this.giveUp(match));
		this.waiting.set(match.id, { match, from, cancelDeadline });
		this.arrived = true;
		if (!this.searching) void this.searchWhileWaiting();
	}

	giveUpAll(reason: string): void {
		this.whyMissing = reason;
		for (const { match } of [...this.waiting.values()]) this.giveUp(match);
	}

	private giveUp(match: Pending): void {
		const reason = this.whyMissing;
		this.finish(match.id, {
			content: null,
			metadata: {},
			content_missing: true,
			content_missing_reason: reason,
		});
	}

	private finish(id: string | undefined, fields: object): void {
		const entry = this.waiting.get(id ?? '');
		if (!entry) return;
		this.waiting.delete(entry.match.id);
		entry.cancelDeadline();
		Object.assign(entry.match.json, fields);
		this.options.release(entry.match);
	}

	private async searchWhileWaiting(): Promise<void> {
		const { clock, signal } = this.options;
		this.searching = true;
		this.marginMs = MARGIN_MS.first;
		this.whyMissing = 'The search for it did not answer in time.';
		await sleep(clock, GATHER_MS, signal);
		for (let tries = 1; this.waiting.size > 0 && !signal.aborted; tries++) {
			const hintMs = await this.search();
			// A new match cuts the backoff short, but not a failed search's.
			const until = clock.now() + backoffMs(BACKOFF, tries, hintMs);
			do await sleep(clock, GATHER_MS, signal);
			while (clock.now() < until && !signal.aborted && !(hintMs === undefined && this.isUrgent()));
			if (this.arrived && hintMs === undefined) tries = 0;
		}
		this.searching = false;
	}

	/** A match has not been searched for yet, or has its last chance now. */
	private isUrgent(): boolean {
		const [oldest] = this.waiting.values();
		const { clock, waitMs } = this.options;
		return !oldest || this.arrived || clock.now() >= oldest.match.readAt + waitMs;
	}

	/** After a failure that may pass, returns the service's hint, or 0 if it gave none. */
	private async search(): Promise<number | undefined> {
		const { client, settings, clock, waitMs } = this.options;
		const sought = [...this.waiting.values()];
		const startedAt = clock.now();
		const from = sought.reduce((earliest, entry) => Math.min(earliest, entry.from), startedAt);
		this.arrived = false;
		try {
			const seconds = Math.ceil((startedAt - from + this.marginMs) / 1000);
			const { results, full } = await searchRecent(client, settings, seconds);
			for (const result of results) this.finish(result.message_id, contentOf(result));
			this.whyMissing = full
				? 'Too many messages matched at about that time to fit into one page of results.'
				: `It was not searchable within ${waitMs / 1000} s.`;
			// A full page means that older messages crowd ours out. Otherwise ours may itself be older.
			const allFound = !sought.some(({ match }) => this.waiting.has(match.id));
			const margin = full ? this.marginMs / 4 : allFound ? MARGIN_MS.first : this.marginMs * 2;
			this.marginMs = Math.min(Math.max(margin, MARGIN_MS.least), MARGIN_MS.most);
		} catch (error) {
			this.whyMissing = errorText(error, 'trigger');
			if (error instanceof SemantikError && error.facts.retry !== 'no')
				return error.facts.retryAfterMs ?? 0;
			this.giveUpAll(this.whyMissing);
		}
		for (const { match } of sought) if (startedAt >= match.readAt + waitMs) this.giveUp(match);
		return undefined;
	}
}

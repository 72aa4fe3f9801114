import type { Client, SearchResult } from '../api/client';
import { afterUnlessAborted, sleep, type Clock } from '../api/clock';
import { REQUEST_RETRY, type RetryPolicy } from '../api/retry';
import type { Memory } from './memory';
import { searchRecent } from './recentSearch';
import type { Reporter } from './reporter';
import { catchUpFailed, catchUpFull } from './reports';
import type { Settings } from './settings';

/** A message may have been on its way for a while when its stream ended. */
const MARGIN_MS = 30_000;
/** Gaps that come faster than this share a search. */
const SPACING_MS = 5000;
const BASELINE_S = 3600;

export interface CatchUpOptions {
	client: Client;
	settings: Settings;
	delayMs: number;
	memory: Memory;
	reporter: Reporter;
	clock: Clock;
	signal: AbortSignal;
	/** Resolves when the trigger has room for another page. */
	room(): Promise<void>;
	found(result: SearchResult): void;
}

/** Searches the time of each gap, at once and again after the index lag. */
export class CatchUp {
	/** The earliest start among the gaps that are due, and among those due for the first time. */
	private from = Infinity;
	private repeatFrom = Infinity;
	private searching = false;

	constructor(private readonly options: CatchUpOptions) {}

	/**
	 * Before a first subscription, marks what is already there as seen. The search window never
	 * reaches back to those messages, but the service may round it.
	 */
	async markExisting(policy: RetryPolicy): Promise<void> {
		const { client, settings, memory } = this.options;
		const { results } = await client.retrier.run(
			policy,
			async () => await searchRecent(client, settings, BASELINE_S),
		);
		const ids = results.flatMap(({ message_id: id }) => (id && memory.seen.add(id) ? [id] : []));
		memory.ran(ids.map((id) => ({ id, readAt: 0 })));
	}

	/** Matches may have been lost since `from`. */
	gap(from: number): void {
		this.repeatFrom = Math.min(this.repeatFrom, from);
		this.due(from);
	}

	private due(from: number): void {
		this.from = Math.min(this.from, from);
		if (!this.searching) void this.searchWhileDue();
	}

	private async searchWhileDue(): Promise<void> {
		const { clock, signal, delayMs, room } = this.options;
		this.searching = true;
		while (this.from < Infinity && !signal.aborted) {
			await room();
			const { from, repeatFrom } = this;
			this.from = this.repeatFrom = Infinity;
			if (repeatFrom < Infinity) {
				afterUnlessAborted(clock, delayMs, signal, () => this.due(repeatFrom));
			}
			await this.search(from);
			await sleep(clock, Math.min(SPACING_MS, delayMs), signal);
		}
		this.searching = false;
	}

	private async search(gapStart: number): Promise<void> {
		const { client, settings, memory, reporter, clock, signal, found } = this.options;
		const from = Math.max(gapStart - MARGIN_MS, memory.floor);
		try {
			const { results, full } = await client.retrier.run(REQUEST_RETRY, async () => {
				// WINDOW counts whole seconds back from now, so wait until that lands on `from`.
				const seconds = Math.max(1, Math.ceil((clock.now() - from) / 1000));
				await sleep(clock, from + seconds * 1000 - clock.now(), signal);
				return await searchRecent(client, settings, seconds, settings.query.includeVector);
			});
			if (signal.aborted) return;
			for (const result of results) found(result);
			if (full) reporter.add('catchUpFull', () => catchUpFull(from));
		} catch (error) {
			if (!signal.aborted) reporter.add('catchUpFailed', () => catchUpFailed(from, error));
		}
	}
}

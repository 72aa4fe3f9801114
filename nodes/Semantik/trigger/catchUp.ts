import { sleep, type Clock } from '../api/clock';
import { factsOf } from '../api/errors';
import { REQUEST_RETRY, type RetryPolicy } from '../api/retry';
import type { Pipeline } from './pipeline';
import type { Reporter } from './reports/reporter';
import { searchFailed, searchFull } from './reports/words';
import type { RecentPage, Service } from './service';
import type { Settings } from './settings';
import type { Gap } from './state/coverage';
import type { TriggerState } from './state/triggerState';

/** How often it is asked whether a search is due. */
const TICK_MS = 500;
/** Gaps that come faster than this share a search. */
const SPACING_MS = 2000;
/** A search that failed for a passing cause is made again after this long. */
const AGAIN_MS = 10_000;
/** With less than this share of the page left, one more search before the last is not worth its price. */
const LEAST_ROOM = 0.1;
/** The service counts a window back from when the request arrives, which may be this much later. */
const ON_ITS_WAY_MS = 1000;
const BASELINE_S = 3600;

export interface CatchUpOptions {
	settings: Settings;
	service: Service;
	state: TriggerState;
	pipeline: Pipeline;
	reporter: Reporter;
	clock: Clock;
	signal: AbortSignal;
}

/** How the searches for one gap stand. */
interface Progress {
	/** Matches that the stream brings after this time were published after the gap. */
	since: number;
	notBefore: number;
	/** Of the last search: the count of live matches then, and what was left of its page. */
	last?: { live: number; room: number; pageSize: number };
	/** A page held a message from after the gap, so the index had passed it. */
	indexed?: boolean;
	reported?: boolean;
}

/**
 * Searches each gap at once, and a last time after the index lag. A search can only reach back from
 * now, so live matches take up ever more of its page. In a busy stream it therefore searches in
 * between, each time that half of the room has gone.
 */
export class CatchUp {
	private readonly progress = new WeakMap<Gap, Progress>();
	/** Ids that came from a search, and so say nothing of how far the index is. */
	private readonly found = new Set<string>();
	private live = 0;
	private running = false;

	constructor(private readonly options: CatchUpOptions) {}

	/** Whether this gap is searched. If not, it is for a report to give up. */
	covers({ kind }: Gap): boolean {
		return this.options.settings.catchUp || kind === 'lookBack';
	}

	/**
	 * Before a first subscription, leaves out what is already there. No search's window reaches back
	 * to those messages, but the service may round it.
	 */
	async existingIds(policy: RetryPolicy): Promise<string[]> {
		const { results } = await this.options.service.search({ seconds: () => BASELINE_S, policy });
		return results.flatMap(({ message_id }) => message_id ?? []);
	}

	/** The stream brought a new match. */
	count(): void {
		this.live++;
	}

	/** There may be a new gap. */
	wake(): void {
		if (!this.running) void this.run();
	}

	private async run(): Promise<void> {
		const { clock, signal, state, pipeline, settings } = this.options;
		this.running = true;
		while (!signal.aborted && state.coverage.listening && this.open().length > 0) {
			await pipeline.room();
			// The latest first: it has the best chance of fitting into a page.
			const gap = this.open().findLast((each) => this.isDue(each));
			if (gap && !signal.aborted) await this.search(gap);
			if (gap) this.pruneFound();
			await sleep(clock, gap ? Math.min(SPACING_MS, settings.indexLagMs) : TICK_MS, signal);
		}
		this.running = false;
	}

	private pruneFound(): void {
		const { seen } = this.options.state;
		const since = Math.min(...this.open().map((gap) => this.progressOf(gap).since));
		for (const id of this.found) if ((seen.readAt(id) ?? 0) <= since) this.found.delete(id);
	}

	private open(): Gap[] {
		return this.options.state.coverage.gaps.filter(
			(gap) => gap.to !== undefined && this.covers(gap) && !this.progressOf(gap).reported,
		);
	}

	private progressOf(gap: Gap): Progress {
		const since = this.options.state.time.now();
		if (!this.progress.has(gap)) this.progress.set(gap, { since, notBefore: 0 });
		return this.progress.get(gap)!;
	}

	private isLast(gap: Gap): boolean {
		return this.options.state.time.now() >= gap.to! + this.options.settings.indexLagMs;
	}

	private isDue(gap: Gap): boolean {
		const { last, notBefore } = this.progressOf(gap);
		if (this.options.clock.now() < notBefore) return false;
		if (!last || this.isLast(gap)) return true;
		return last.room >= last.pageSize * LEAST_ROOM && this.live - last.live >= last.room / 2;
	}

	private async search(gap: Gap): Promise<void> {
		const { service, state, settings, pipeline, reporter, clock, signal } = this.options;
		const progress = this.progressOf(gap);
		const { last, indexed } = progress;
		const isLast = this.isLast(gap);
		// The page could no longer hold the gap, and the index had passed it when it still could.
		if (isLast && indexed && last && this.live - last.live > last.room) return this.done(gap);
		// WINDOW counts whole seconds, so it may begin up to one earlier. What is forgotten would run again.
		const { forgottenUntil } = state.seen;
		const from = Math.max(gap.from - ON_ITS_WAY_MS, forgottenUntil + 1000);
		let page: RecentPage;
		try {
			page = await service.search({
				vectors: settings.query.includeVector,
				policy: REQUEST_RETRY,
				seconds: () => Math.max(1, Math.ceil((state.time.now() - from) / 1000)),
			});
		} catch (error) {
			progress.notBefore = clock.now() + AGAIN_MS;
			const mayPass = factsOf(error).retry === 'yes' && !(isLast && state.coverage.listening);
			if (signal.aborted || mayPass) return;
			progress.reported = true;
			return reporter.add('searchFailed', (all) => searchFailed(all, error), { gaps: [gap] });
		}
		if (signal.aborted || !state.coverage.gaps.includes(gap)) return;

		const { results, room, full } = page;
		const isLive = (id = ''): boolean =>
			!this.found.has(id) && (state.seen.readAt(id) ?? 0) > progress.since;
		progress.indexed ||= !full && results.some(({ message_id }) => isLive(message_id));
		for (const result of results)
			if (pipeline.fromSearch(result, from)) this.found.add(result.message_id!);
		progress.last = { live: this.live, room, pageSize: room + results.length };
		gap.searched = true;
		if (forgottenUntil > gap.from || (full && !indexed)) {
			progress.reported = true;
			reporter.add('searchFull', searchFull, { gaps: [gap] });
		} else if (isLast || full) {
			this.done(gap);
		}
	}

	private done(gap: Gap): void {
		const { state } = this.options;
		state.coverage.recovered(gap);
		state.save();
	}
}

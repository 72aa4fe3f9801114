import { sleep, type Clock } from '../../api/clock';
import { factsOf } from '../../api/errors';
import type { Match } from '../../api/frames';
import { LIMITS } from '../../api/limits';
import { REQUEST_RETRY } from '../../api/retry';
import { scoresEnough } from '../../fields/query';
import { secondsSince } from '../../host/times';
import type { Pipeline } from '../pipeline';
import type { Reporter } from '../reports/reporter';
import { searchFailed, searchIncomplete, type Incomplete } from '../reports/words';
import { SETUP_RETRY, type RecentPage, type Service } from '../service';
import type { Settings } from '../settings';
import { isAskedFor, type Gap, type Span } from '../state/coverage';
import type { TriggerState } from '../state/triggerState';
import { indexIsBehind, type Witness } from './indexLag';

/** How often it is asked whether a search is due. */
const TICK_MS = 500;
/** Gaps that come faster than this share a search. */
const SPACING_MS = 2000;
/** A search that failed for a passing cause is made again after this long. */
const AGAIN_MS = 10_000;
/** With less than this share of the page left, one more search before the last is not worth its price. */
const LEAST_ROOM = 0.1;
/** The service counts a window back from when the request arrives, which is this much later. */
const ON_ITS_WAY_MS = { usual: 1000, least: 200 };
/** How long after its end a gap stays open for an index that is behind. */
const PATIENCE_MS = 900_000;
/** In a gap longer than this, a search that still finds something new may have reached only part of it. */
const LONG_GAP_MS = 10_000;
const STORED_IDS_S = 3600;

export interface CatchUpOptions {
	settings: Settings;
	service: Service;
	state: TriggerState;
	pipeline: Pipeline;
	reporter: Reporter;
	log(line: string): void;
	clock: Clock;
	signal: AbortSignal;
}

/** How the searches for one gap stand. */
interface Progress {
	notBefore: number;
	found: number;
	/** Of the last search: the count of live matches then, and what was left of its page. */
	last?: { live: number; room: number; pageSize: number };
	reported?: boolean;
}

/**
 * Searches each gap at once, and a last time after Index Lag, or later while the index is seen to be
 * behind. A search can only reach back from now, so live matches take up ever more of its page. In a busy
 * stream it therefore searches in between, each time that half of the room has gone. A gap is done with
 * only when its last search had room to spare. Any other is reported.
 */
export class CatchUp {
	private readonly progress = new WeakMap<Gap, Progress>();
	/** The last page's worth of live matches. */
	private witnesses: Witness[] = [];
	private live = 0;
	private running = false;
	/** For a window that may not begin early. It grows with the time that searches are seen to take. */
	private onItsWayMs = ON_ITS_WAY_MS.least;

	constructor(private readonly options: CatchUpOptions) {}

	/** What is there before a first subscription. No window reaches back to it, but the service may round one. */
	async storedIds(): Promise<string[]> {
		const { results } = await this.options.service.search({
			seconds: () => STORED_IDS_S,
			policy: SETUP_RETRY,
		});
		return results.flatMap(({ message_id }) => message_id ?? []);
	}

	/** The stream brought a new match, whose message was published at about `at`. */
	witness({ message_id: id, score }: Match, at: number): void {
		this.live++;
		if (!scoresEnough(this.options.settings, score)) return;
		if (this.witnesses.push({ id, at }) >= 2 * LIMITS.results)
			this.witnesses = this.witnesses.slice(-LIMITS.results);
	}

	/** There may be a new gap. */
	wake(): void {
		if (!this.running) void this.run();
	}

	/** For Retry: searches `span` now, and goes on as for any gap. Rejects if that search fails. */
	async searchNow(span: Span): Promise<Incomplete | undefined> {
		const { coverage, time } = this.options.state;
		const gap = coverage.askFor(span, 'retry', time.now());
		// The loop is to leave it alone meanwhile.
		this.progressOf(gap).notBefore = Infinity;
		const incomplete = await this.search(gap).catch((error: unknown) => {
			coverage.remove(gap);
			throw error;
		});
		if (incomplete) coverage.remove(gap);
		this.wake();
		return incomplete;
	}

	private async run(): Promise<void> {
		const { clock, signal, state, pipeline, settings } = this.options;
		this.running = true;
		while (!signal.aborted && state.coverage.listening && this.open().length > 0) {
			await pipeline.room();
			// The latest first: it has the best chance of fitting into a page.
			const gap = this.open().findLast((each) => this.isDue(each));
			if (gap && !signal.aborted) await this.searchOrReport(gap);
			await sleep(clock, gap ? Math.min(SPACING_MS, settings.indexLagMs) : TICK_MS, signal);
		}
		this.running = false;
	}

	private open(): Gap[] {
		const { state, settings } = this.options;
		return state.coverage.gaps.filter(
			(gap) =>
				gap.to !== undefined &&
				(settings.catchUp || isAskedFor(gap)) &&
				!this.progressOf(gap).reported,
		);
	}

	private progressOf(gap: Gap): Progress {
		if (!this.progress.has(gap)) this.progress.set(gap, { notBefore: 0, found: 0 });
		return this.progress.get(gap)!;
	}

	private ageOf(gap: Gap): number {
		return this.options.state.time.now() - gap.to!;
	}

	private isDue(gap: Gap): boolean {
		const { last, notBefore } = this.progressOf(gap);
		if (this.options.clock.now() < notBefore) return false;
		if (!last || this.ageOf(gap) >= this.options.settings.indexLagMs) return true;
		return last.room >= last.pageSize * LEAST_ROOM && this.live - last.live >= last.room / 2;
	}

	private async searchOrReport(gap: Gap): Promise<void> {
		const { reporter, clock, signal } = this.options;
		const progress = this.progressOf(gap);
		try {
			const why = await this.search(gap);
			if (!why) return;
			reporter.add(`search ${why}`, (all) => searchIncomplete(all, why), { gaps: [gap] });
		} catch (error) {
			progress.notBefore = clock.now() + AGAIN_MS;
			const mayPass = factsOf(error).retry === 'yes' && this.ageOf(gap) < this.patienceMs;
			if (signal.aborted || mayPass) return;
			reporter.add('searchFailed', (all) => searchFailed(all, error), { gaps: [gap] });
		}
		progress.reported = true;
	}

	private get patienceMs(): number {
		return Math.max(PATIENCE_MS, 2 * this.options.settings.indexLagMs);
	}

	/** Runs what one search finds. Gives a reason if the gap cannot be searched in full. */
	private async search(gap: Gap): Promise<Incomplete | undefined> {
		const { state, settings, pipeline, log, clock, signal } = this.options;
		const progress = this.progressOf(gap);
		const isFirst = !progress.last;
		const isLate = this.ageOf(gap) >= settings.indexLagMs;
		// What is forgotten would run again.
		const forgotten = state.seen.forgottenUntil > gap.from;
		const span = forgotten
			? { from: state.seen.forgottenUntil + state.time.mayLagMs + 2 * ON_ITS_WAY_MS.usual }
			: gap;
		const { page, sentAt } = await this.fetch(span);
		if (signal.aborted || !state.coverage.gaps.includes(gap)) return undefined;

		const { results, room, full } = page;
		const unseen = results.filter(
			({ message_id = '' }) => state.standing(message_id) === 'new',
		).length;
		for (const result of results)
			if (pipeline.fromSearch(result, span.from, gap.cause)) progress.found++;
		progress.last = { live: this.live, room, pageSize: room + results.length };
		progress.notBefore = 0;
		state.coverage.searched(gap);
		if (full && (isFirst || isLate)) return 'full';
		if (!isLate) return undefined;

		const behind = indexIsBehind(gap, this.witnesses, results, sentAt);
		const stillComing =
			!isFirst && unseen > 0 && gap.to! - gap.lostAt > LONG_GAP_MS && gap.cause !== 'lookBack';
		if (this.ageOf(gap) < this.patienceMs && (behind || stillComing)) {
			progress.notBefore = clock.now() + this.ageOf(gap) / 2;
			return undefined;
		}
		if (behind === 'surely' || forgotten) return forgotten ? 'forgotten' : 'behind';
		log(`has searched a gap in full, and found ${progress.found} that it had not run`);
		state.coverage.remove(gap);
		state.save();
		return undefined;
	}

	private async fetch(
		span: Pick<Span, 'from' | 'exact'>,
	): Promise<{ page: RecentPage; sentAt: number }> {
		const { service, settings, state, clock, signal } = this.options;
		const { time } = state;
		const { exact } = span;
		const from = span.from - time.mayLagMs;
		const start = from - (exact ? this.onItsWayMs : ON_ITS_WAY_MS.usual);
		// WINDOW counts whole seconds, so an exact one has to leave at the right moment, and rounds to the nearest.
		if (exact) await sleep(clock, 1000 - ((time.now() - start) % 1000), signal);
		let [sentAt, seconds] = [0, 0];
		const page = await service.search({
			vectors: settings.includeVector,
			policy: REQUEST_RETRY,
			seconds: () => {
				sentAt = time.now();
				return (seconds = secondsSince(exact ? start + 500 : start, sentAt));
			},
		});
		const latestStart = time.now() - seconds * 1000;
		if (!exact || latestStart <= from) return { page, sentAt };
		// It took so long that its window may have begun too late.
		this.onItsWayMs = 1.5 * (latestStart - start);
		return await this.fetch(span);
	}
}

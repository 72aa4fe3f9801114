import { childController } from '../../api/abort';
import { sleep } from '../../api/clock';
import { factsOf } from '../../api/errors';
import type { MatchFrame } from '../../api/frames';
import { groupBy } from '../../api/groupBy';
import { INDEX_WAIT_MS } from '../../api/margins';
import { scoresEnough } from '../../fields/query';
import type { Reporter } from '../reports/reporter';
import * as words from '../reports/words';
import type { Gap } from '../store/entries';
import { Scan, type ScanParts } from './scan';
import type { ScanResult } from './scanResult';
import { Witnesses } from './witnesses';

/** A gap is searched when it has ended, and then at these ages. */
const SEARCH_AT_MS = [10_000, 60_000, 180_000, 420_000, INDEX_WAIT_MS];

/** Gaps that come faster than this share a search. */
const SPACING_MS = 2000;
/** A search that failed for a passing cause is made again after this long. */
const AGAIN_MS = 10_000;

export interface GapSearchParts extends ScanParts {
	reporter: Reporter;
	log(line: string): void;
}

/** What became of the first search of a gap. */
export type FirstSearch = { found: ScanResult } | { error: unknown };

/** How the searches of one gap stand. */
interface SearchHistory {
	/** When the last complete search began. */
	searchedAt?: number;
	notBefore?: number;
	found: number;
	isReported?: boolean;
	/** Set while a Retry waits for the first search. That Retry then tells the user, and no report is needed. */
	tell?(first: FirstSearch): void;
}

/**
 * Decides when each gap is searched, and when it is done with. A message may become searchable minutes
 * after it was published. The index keeps no order, so every gap stays open for as long as the index may take.
 */
export class GapSearch {
	private readonly histories = new WeakMap<Gap, SearchHistory>();
	private readonly witnesses = new Witnesses();
	private running = false;
	private waiting = childController();

	constructor(private readonly parts: GapSearchParts) {}

	/** The stream brought a new match, whose message was published at about `at`. */
	witness({ message_id, score }: MatchFrame, at: number): void {
		if (this.running && scoresEnough(this.parts.settings, score))
			this.witnesses.add(message_id, at);
	}

	/** There may be a new gap. */
	wake(): void {
		this.waiting.abort();
		if (!this.running) void this.run();
	}

	/** Resolves after the first search of `gap`. If the search fails or is incomplete, the caller must tell the user. */
	async firstSearch(gap: Gap): Promise<FirstSearch> {
		return await new Promise((tell) => {
			this.historyOf(gap).tell = tell;
			this.wake();
		});
	}

	/** The caller of `firstSearch` has stopped waiting. */
	stopTelling(gap: Gap): void {
		this.historyOf(gap).tell = undefined;
	}

	private async run(): Promise<void> {
		const { clock, signal, state } = this.parts;
		this.running = true;
		for (let groups; !signal.aborted && (groups = this.groups()).length > 0;) {
			const [{ gaps, dueAt }] = groups.sort((a, b) => a.dueAt - b.dueAt);
			if (dueAt <= state.time.now()) {
				await this.search(gaps);
				await sleep(clock, SPACING_MS, signal);
			} else {
				this.waiting = childController(signal);
				await sleep(clock, dueAt - state.time.now(), this.waiting.signal);
				this.waiting.abort();
			}
		}
		this.witnesses.keepFor([]);
		this.running = false;
	}

	/** The gaps that one search serves, and when that is due. */
	private groups(): Array<{ gaps: Gap[]; dueAt: number }> {
		const { gaps } = this.parts.state;
		// Look Back goes first, or it would find that Catch Up has left it nothing, and report that.
		const isLookBack = ({ cause }: Gap): number => Number(cause === 'lookBack');
		const searchable = gaps.all
			.filter(
				(gap) => gap.to !== undefined && gap.action !== 'report' && !this.historyOf(gap).isReported,
			)
			// Without a stream, Semantik is likely to be down, or the user wants nothing to run.
			.filter((gap) => gaps.hasStream || gap.asked)
			.sort((a, b) => isLookBack(b) - isLookBack(a));
		// A search lists all since its oldest gap, which may be too much. So a new gap's first is its own.
		const groups = groupBy(searchable, (gap) =>
			isLookBack(gap) ? gap : `${gap.source} ${gap.action} ${!this.historyOf(gap).searchedAt}`,
		);
		return [...groups.values()].map((all) => ({ gaps: all, dueAt: this.dueAt(all) }));
	}

	/** The latest gap sets the times, so that a stream which often ends does not multiply the searches. */
	private dueAt(gaps: Gap[]): number {
		const all = gaps.map((gap) => this.historyOf(gap));
		const notBefore = Math.max(...all.map((each) => each.notBefore ?? 0));
		const searchedAt = Math.min(...all.map((each) => each.searchedAt ?? 0));
		const end = Math.max(...gaps.map(({ to }) => to!));
		const times = SEARCH_AT_MS.map((ms) => end + ms);
		return Math.max(notBefore, searchedAt && (times.find((at) => at > searchedAt) ?? 0));
	}

	private historyOf(gap: Gap): SearchHistory {
		if (!this.histories.has(gap)) this.histories.set(gap, { found: 0 });
		return this.histories.get(gap)!;
	}

	private async search(gaps: Gap[]): Promise<void> {
		const { state, signal } = this.parts;
		const startedAt = state.time.now();
		const result: FirstSearch = await new Scan(this.parts, gaps, this.witnesses).run().then(
			(found) => ({ found }),
			(error: unknown) => ({ error }),
		);
		if (signal.aborted) return;
		const fellShort = 'error' in result || !!result.found.incomplete;
		const told = gaps.filter((gap) => this.historyOf(gap).tell);
		for (const gap of told) {
			this.historyOf(gap).tell!(result);
			this.stopTelling(gap);
		}
		if (fellShort) state.gaps.settle(told);
		// A gap may have been joined to a later one meanwhile.
		const open = gaps.filter((gap) => state.gaps.all.includes(gap));
		if (open.length === 0) return;
		if ('found' in result) return this.settleOrReport(open, result.found, startedAt);

		const { error } = result;
		const mayPass =
			factsOf(error).retry === 'yes' && open.some(({ to }) => startedAt - to! < INDEX_WAIT_MS);
		if (mayPass)
			for (const gap of open) this.historyOf(gap).notBefore = state.time.now() + AGAIN_MS;
		else this.report('searchFailed', open, (all) => words.searchFailed(all, error));
	}

	/** After a search that began at `searchedAt`: which of `gaps` are done with, and which must be reported. */
	private settleOrReport(gaps: Gap[], found: ScanResult, searchedAt: number): void {
		const { state, reporter, log } = this.parts;
		const { witnesses } = this;
		const { missed, incomplete } = found;
		if (gaps[0].action === 'check' && (missed > 0 || incomplete))
			return reporter.send(words.matchedMeanwhile(gaps, state.lastId), gaps);
		if (gaps[0].asked?.justSet && !incomplete) {
			const report = words.nothingToLookBack(found.passedOver, gaps[0].asked.runs);
			if (report) reporter.send(report);
		}
		state.gaps.lookedBack(gaps[0]);
		const oldest = Math.min(...gaps.map(({ from }) => from));
		for (const gap of gaps) {
			const history = this.historyOf(gap);
			if (incomplete) {
				// The later gaps are still due, and their search may be complete without the oldest.
				if (incomplete === 'tooMany' && gap.from > oldest) continue;
				const wholeForMs = history.searchedAt && history.searchedAt - gap.to!;
				this.report(`search ${incomplete}`, [gap], (all) =>
					words.searchIncomplete(all, incomplete, missed, wholeForMs),
				);
				continue;
			}
			const isOver = searchedAt - gap.to! >= INDEX_WAIT_MS;
			Object.assign(history, { searchedAt, found: history.found + missed });
			if (isOver && witnesses.missing(gap, searchedAt).some((id) => !this.hasText(id)))
				state.update({ searchMissedAt: state.time.now() });
			if (!isOver) {
				state.gaps.searched(gap, searchedAt - INDEX_WAIT_MS);
			} else if (state.searchMisses && gap.action === 'run' && gap.cause !== 'retry') {
				this.report('searchMisses', [gap], words.searchMisses);
			} else {
				log(`has searched a gap in full, and found ${history.found} that it had not run`);
				state.gaps.settle([gap]);
			}
		}
		witnesses.keepFor([...state.gaps.all]);
	}

	/** Whether the search for a live match's text has found it. A match at the edge of the bar is in some searches only. */
	private hasText(id: string): boolean {
		const { settings, state } = this.parts;
		const { matches } = state;
		return (
			settings.includeContent &&
			matches.get(id)?.stage !== 'lookup' &&
			matches.seen.noteOf(id)?.mark !== 'notRun'
		);
	}

	/** Ends the searching of `gaps`. The reporter may hold their report back, to join it with others of its kind. */
	private report(kind: string, gaps: Gap[], write: Parameters<Reporter['add']>[1]): void {
		for (const gap of gaps) this.historyOf(gap).isReported = true;
		this.parts.reporter.add(`${kind} ${gaps[0].source}`, write, { gaps });
	}
}

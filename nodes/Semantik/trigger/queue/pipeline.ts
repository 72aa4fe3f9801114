import type { SearchResult } from '../../api/client';
import type { MatchFrame } from '../../api/frames';
import { scoresEnough } from '../../fields/query';
import { ORIGIN } from '../../host/origin';
import type { HandBack } from '../../host/triggerHost';
import * as words from '../reports/words';
import type { Heard, Source } from '../store/entries';
import { Executions, type ExecutionsParts } from './executions';
import { Finder, type FinderParts } from './finder';
import type { Match, MatchTable } from './table';

/** With this many live matches waiting for an execution the socket is not read, until half have gone. */
const QUEUE_LIMIT = 2000;
/** A search for a gap goes on only while fewer than this wait for their text or role. */
const LOOKUP_LIMIT = 10_000;
/** If this many matches all lack a name that Metadata Filter has, it is likely to be mistyped. */
const TESTED_BEFORE_REMARK = 20;

/**
 * Moves each match through the table: not seen before → text and role → not the workflow's own →
 * Minimum Score and Metadata Filter → execution.
 */
export class Pipeline {
	/** These listeners get the ID of each match that a search or a Retry adds. */
	readonly onRecovered = new Set<(id: string) => void>();
	private readonly table: MatchTable;
	private readonly finder: Finder;
	private readonly executions: Executions;
	/** The workflow can publish, so each match needs its metadata, which shows whether the workflow published it. */
	private mayBeOwn: boolean;
	/** How many callers are waiting for matches to run. Meanwhile a batch does not wait to fill. */
	private hurried = 0;
	private firstTestedFrom = Infinity;

	constructor(private readonly parts: FinderParts & ExecutionsParts) {
		const { settings, state } = parts;
		const batchWaitMs = (): number => (this.hurried > 0 ? 0 : settings.batchWaitMs);
		this.table = state.matches;
		this.mayBeOwn = settings.skipOwn && settings.canPublish;
		this.finder = new Finder(parts, batchWaitMs, (match) => this.applyFilters(match));
		this.executions = new Executions(parts, batchWaitMs);
	}

	/** Matches that wait for their text do not count: pausing the stream would only make their searches reach further back. */
	get isFull(): boolean {
		return this.table.liveWaiting >= QUEUE_LIMIT;
	}

	/** Whether matches get through to the workflow. */
	get flows(): boolean {
		return this.finder.flows && this.executions.flows;
	}

	/** Takes up what an earlier start of the trigger has heard and not run. */
	resume(): void {
		const { signal } = this.parts;
		this.table.onHandedBack = (matches, why) => signal.aborted || this.takeBack(matches, why);
		for (const match of this.table.waiting) this.sendOn(match);
		this.executions.start();
	}

	/** Call now and then. */
	checkExecutions(): void {
		this.executions.checkOverdue();
	}

	/** A stream has brought `frame`. Returns whether the match is new. */
	hear(
		{ message_id: id, score, seq, lead, vector }: MatchFrame,
		query: string,
		from: number,
	): boolean {
		const { table } = this;
		const { settings, service, state } = this.parts;
		const isNew = !table.knows(id);
		if (isNew)
			table.add({ id, source: service.source.id, at: state.time.now(), from, score, seq, lead });
		const match = table.get(id);
		// With roles, each stream that the message fits brings it, with that role's score.
		if (settings.roles && match?.stage === 'lookup' && typeof score === 'number')
			(match.scores ??= new Map()).set(query, score);
		if (isNew) this.sendOn(Object.assign(match!, { vector }), true);
		return isNew;
	}

	/** A stream has ended or dropped matches, so the scores of those that wait for their role may lack one. */
	doubtScores(): void {
		for (const { search } of this.table.at('lookup')) if (search) search.onAllStreams = false;
	}

	/** A search of `source` since `from` has found `message`. */
	recover(message: SearchResult, source: Source, from: number, byLookBack: boolean): void {
		const { message_id, score, vector } = message;
		const note = this.table.seen.noteOf(message_id!);
		const heard: Heard = {
			id: message_id!,
			source: source.id,
			at: this.parts.state.time.now(),
			from,
			score,
		};
		if (byLookBack) heard.lookBack = { markBefore: note ? note.mark : 'before' };
		this.sendOn(Object.assign(this.addRecovered(heard), { message, vector }));
	}

	/** Runs those of `ids` that were given up. */
	runAgain(ids: string[]): void {
		const { seen } = this.table;
		for (const id of ids) {
			const { debt, at = 0 } = seen.noteOf(id) ?? {};
			if (!debt) continue;
			const { source, from } = debt;
			this.sendOn(this.addRecovered({ id, source, at, from, score: seen.scoreOf(id) }));
		}
	}

	/** Resolves when half of a full queue has gone. */
	async roomForStream(): Promise<void> {
		await this.until(() => this.table.liveWaiting <= QUEUE_LIMIT / 2);
	}

	/** Resolves when a search may add more matches. */
	async roomForSearch(): Promise<void> {
		const { table } = this;
		const waiting = (): number => table.at('ready').size + table.at('refused').size;
		await this.until(() => waiting() < QUEUE_LIMIT / 2 && table.at('lookup').size < LOOKUP_LIMIT);
	}

	/** Resolves when the matches that are in the table now have left it, or after `longestMs`. */
	async drain(longestMs: number): Promise<void> {
		const awaited = [...this.table.waiting, ...this.table.at('running')];
		await this.hurryUntil(() => {
			while (awaited.length > 0 && !this.table.holds(awaited.at(-1)!)) awaited.pop();
			return awaited.length === 0;
		}, longestMs);
	}

	/** Resolves when every match has started, or after `longestMs`. Look Back's do not count: the user may be stopping it. */
	async startAll(longestMs: number): Promise<void> {
		await this.hurryUntil(() => this.table.waiting.every(({ heard }) => heard.lookBack), longestMs);
	}

	private addRecovered(heard: Heard): Match {
		for (const tell of this.onRecovered) tell(heard.id);
		return this.table.add({
			...heard,
			recovered: true,
			again: this.table.knows(heard.id) || undefined,
		});
	}

	/** Hands a match to the finder if it lacks its text, vector or role, and else to `applyFilters`. */
	private sendOn(match: Match, onAllStreams = false): void {
		const { settings, clock } = this.parts;
		const { includeContent, includeVector, roles } = settings;
		const lacksSomething =
			((includeContent || this.mayBeOwn) && !match.message) ||
			(includeVector && !match.vector) ||
			(roles && match.routed?.by !== roles.id);
		match.since = clock.now();
		if (!roles && !scoresEnough(settings, match.heard.score)) this.table.finish([match], 'leftOut');
		else if (lacksSomething) this.finder.add(match, onAllStreams);
		else this.applyFilters(match);
	}

	/** Drops a match that is the workflow's own or fails a filter, and makes any other ready. */
	private applyFilters(match: Match): void {
		const { settings, state } = this.parts;
		const { heard, message, routed } = match;
		if (settings.skipOwn && message?.metadata?.[ORIGIN] === settings.origin)
			return this.table.finish([match], 'own');
		if (!heard.recovered && state.head.lastId !== heard.id) state.update({ lastId: heard.id });
		const score = settings.roles ? routed!.choice.score : heard.score;
		if (scoresEnough(settings, score) && this.meetsFilter(match)) this.table.move(match, 'ready');
		else this.table.finish([match], 'leftOut');
	}

	private meetsFilter({ heard: { source, from }, message }: Match): boolean {
		const { settings, reporter } = this.parts;
		const { filter } = settings;
		if (!filter) return true;
		const keeps = filter.keeps(message?.metadata);
		this.firstTestedFrom = Math.min(this.firstTestedFrom, from);
		const remark =
			filter.tested === TESTED_BEFORE_REMARK && filter.unknownName({ lossesOnly: true });
		if (remark)
			reporter.send(
				words.unknownName(remark, { source, from: this.firstTestedFrom, lostAt: from }),
			);
		return keeps;
	}

	/** n8n 2 restarts no trigger for an edit of other steps, so a first step hands its matches back when the workflow has changed. */
	private takeBack(matches: Match[], why: HandBack): void {
		if (why === 'mayPublish') this.mayBeOwn = true;
		for (const match of [...matches, ...this.table.at('ready')]) this.sendOn(match);
	}

	private async hurryUntil(holds: () => boolean, longestMs: number): Promise<void> {
		this.hurried++;
		this.finder.hurry();
		this.table.changed();
		await this.until(holds, longestMs).finally(() => this.hurried--);
	}

	/** Also ends when the trigger is closed. */
	private async until(holds: () => boolean, longestMs?: number): Promise<void> {
		const { clock, signal } = this.parts;
		const { watchers } = this.table;
		if (signal.aborted || holds()) return;
		await new Promise<void>((resolve) => {
			const end = (): void => {
				cancelTimer?.();
				watchers.delete(watcher);
				signal.removeEventListener('abort', end);
				resolve();
			};
			const watcher = (): unknown => holds() && end();
			const cancelTimer = longestMs === undefined ? undefined : clock.after(longestMs, end);
			watchers.add(watcher);
			signal.addEventListener('abort', end);
		});
	}
}

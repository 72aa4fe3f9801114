import type { IDataObject } from 'n8n-workflow';
import type { SearchResult } from '../../api/client';
import type { Match } from '../../api/frames';
import { scoresEnough } from '../../fields/query';
import { inQueueMode } from '../../host/n8nProcess';
import { ownReplies } from '../../host/ownMessages';
import * as words from '../reports/words';
import { keepsRole, withRole } from '../roles/routing';
import type { Service } from '../service';
import type { Gap } from '../state/coverage';
import type { Pending, Source } from '../state/entries';
import { Delivery, type DeliveryOptions } from './delivery';
import { itemOf, matchOf } from './items';
import { CROWDED, Lookup } from './lookup';

/** With this many matches waiting for an execution the socket is not read, until half have gone. */
const QUEUE_LIMIT = 2000;
/** If this many matches all lack a name that Metadata Filter has, it is likely to be mistyped. */
const JUDGED_BEFORE_REMARK = 20;

/** Is offered a recovered match that is ready to run. To take it, gives a promise of whether it has run it. */
export type Borrower = (match: Pending, item: IDataObject) => Promise<boolean> | undefined;

/** The way of a match: not seen before → not the workflow's own → content and role → filter → execution. */
export class Pipeline {
	readonly borrowers = new Set<Borrower>();
	private readonly delivery: Delivery;
	private readonly lookups = new WeakMap<Source, Lookup>();
	/** Taken in, and not yet at the end of its way. */
	private readonly underWay = new Set<Pending>();
	/** Waiting to learn whether the workflow published them. */
	private held = 0;
	/** Recovered, and not yet ready to run or given up. */
	private recovering = 0;
	private firstJudgedFrom = Infinity;
	/** Each is called when a match has moved on, with that match if its way has ended. */
	private readonly watchers = new Set<(ended?: Pending) => void>();

	constructor(private readonly options: DeliveryOptions & { service: Service }) {
		this.delivery = new Delivery(options, () => this.moved());
	}

	/** Matches that wait for their content do not count: a pause would only make that harder to find. */
	get full(): boolean {
		return this.delivery.queued + this.held >= QUEUE_LIMIT;
	}

	/** Returns whether the match is new. `from` is as in `Pending`. */
	fromStream(match: Match, from: number): boolean {
		const id = match.message_id;
		this.options.state.heard(id, false);
		return this.isNew(id) && this.admit({ id, from, json: match as unknown as IDataObject });
	}

	/** Returns whether it was taken in. What the user asked for may be what the trigger has left out or given up. */
	fromSearch(result: SearchResult, from: number, cause: Gap['cause']): boolean {
		const { state, settings } = this.options;
		const { message_id: id } = result;
		if (!id || state.waiting.has(id) || state.running.has(id)) return false;
		const [standing, debt] = [state.standing(id), state.owed.get(id)?.why];
		// A start that began afresh has marked as `before` also what an earlier one missed.
		const missed = standing === 'before' && state.seen.readAt(id)! > from;
		const notRun = standing === 'leftOut' || debt === 'notRun' || missed;
		// In queue mode Look Back does the work of Retry, as the reports there say.
		const lookedFor = notRun || standing === 'before' || (!!debt && inQueueMode());
		if (!(this.isNew(id) || (cause === 'retry' && notRun) || (cause === 'lookBack' && lookedFor)))
			return false;
		return this.admit({
			id,
			from,
			json: { ...matchOf(result, settings), recovered: true },
			retried: debt && true,
		});
	}

	/** Runs those of `ids` that the state still owes. */
	runAgain(ids: string[]): void {
		const { owed, waiting, running } = this.options.state;
		const matches = ids.flatMap((id) =>
			waiting.has(id) || running.has(id) ? [] : (owed.get(id)?.match ?? []),
		);
		for (const match of matches)
			this.admit({ ...match, json: { ...match.json, recovered: true }, retried: true });
	}

	/** Takes up what an earlier start of the trigger has read and not run, and what n8n may yet refuse of that. */
	resume(): void {
		const { state, signal } = this.options;
		const takeUp = (): void => {
			for (const match of [...state.waiting.values()])
				if (!signal.aborted && !this.underWay.has(match)) void this.travel(match);
		};
		takeUp();
		for (const execution of state.executions.keys()) void execution.then(takeUp);
	}

	checkExecutions(): void {
		this.delivery.checkExecutions();
	}

	/** Resolves at once unless the queue is full, and then when half of it has gone. */
	async room(): Promise<void> {
		if (this.full) await this.until(() => this.delivery.queued + this.held <= QUEUE_LIMIT / 2);
	}

	/** Resolves when each recovered match is ready to run or given up, or after `longestMs`. */
	async recovered(longestMs: number): Promise<void> {
		await this.until(() => this.recovering === 0, longestMs);
	}

	/** Resolves when the matches taken in so far have run, or after `longestMs`. */
	async drain(longestMs: number): Promise<void> {
		const awaited = new Set(this.underWay);
		await this.delivery.hurryDuring(
			async () =>
				await this.until((ended) => {
					if (ended) awaited.delete(ended);
					return awaited.size === 0;
				}, longestMs),
		);
	}

	/** Resolves at the first moment when every match has started, or after `longestMs`. */
	async startAll(longestMs: number): Promise<void> {
		const { waiting } = this.options.state;
		await this.delivery.hurryDuring(
			async () => await this.until(() => waiting.size === 0, longestMs),
		);
	}

	private isNew(id: string): boolean {
		const standing = this.options.state.standing(id);
		return standing === 'new' || (standing === 'own' && !this.options.settings.skipOwn);
	}

	private admit(match: Pending): true {
		const { settings, state, service } = this.options;
		match.source ??= service.source;
		if (scoresEnough(settings, match.json.score as number)) {
			state.read(match);
			void this.travel(match);
		} else {
			state.mark([match.id], 'leftOut');
		}
		return true;
	}

	private async travel(match: Pending): Promise<void> {
		const { settings, state, service, signal } = this.options;
		const { id, json } = match;
		const recovered = json.recovered ? 1 : 0;
		this.underWay.add(match);
		this.recovering += recovered;
		const replies = settings.skipOwn && ownReplies(state.owner);
		if (replies) {
			this.held++;
			await replies.finally(() => this.held--);
		}
		const own = settings.skipOwn && state.isOwn(id);
		if (!recovered) state.heard(id, true);
		const missing = !own && this.lacksSomething(match) ? await this.lookUp(match) : undefined;
		if (signal.aborted) return;

		const runs = !own && (!missing || this.runsWithout(match, missing)) && this.meetsFilter(match);
		const item = runs && itemOf(json, match.source ?? service.source, settings);
		let borrowed: ReturnType<Borrower>;
		if (item && recovered) for (const borrow of this.borrowers) borrowed ??= borrow(match, item);
		this.recovering -= recovered;
		this.moved();
		if (item && !(borrowed && (await borrowed))) await this.delivery.deliver(match, item);
		this.underWay.delete(match);
		this.moved(match);
	}

	private lacksSomething(match: Pending): boolean {
		const { includeContent, includeVector, roles } = this.options.settings;
		const { json } = match;
		return (
			(includeContent && !('content' in json)) ||
			(includeVector && !json.vector) ||
			!keepsRole(match, roles)
		);
	}

	/** Adds what a search finds to the match, or else gives the reason why it found nothing. */
	private async lookUp(match: Pending): Promise<string | undefined> {
		const { settings, service } = this.options;
		// After an edit, only the query that a match was heard with is sure to find it. Roles are always today's.
		const heardWith = match.source ?? service.source;
		const source =
			settings.roles || heardWith.semql === service.source.semql ? service.source : heardWith;
		if (!this.lookups.has(source))
			this.lookups.set(source, new Lookup({ ...this.options, source }));
		const found = await this.lookups
			.get(source)!
			.find(match, settings.includeVector && !match.json.vector);
		if (typeof found === 'string') return found;
		const { score = found.result.score } = found.role ? {} : match.json;
		Object.assign(match.json, matchOf(found.result, settings), { score });
		if (found.role) withRole(match, found.role, settings.roles!);
		return undefined;
	}

	/** For a match that no search found: whether it runs all the same. Either way that is reported. */
	private runsWithout(match: Pending, why: string): boolean {
		const { settings, reporter } = this.options;
		const { recovers, filter, includeVector, roles, version } = settings;
		const matches = [match];
		// It was routed before the roles were edited, and its role is still there.
		if (roles?.list.some(({ name }) => name === match.json.role)) return true;
		if (recovers || filter || match.retried || (includeVector && !match.json.vector)) {
			reporter.add('notFound', (all) => words.notFound(all, why), { matches });
			return false;
		}
		Object.assign(match.json, {
			content: null,
			metadata: {},
			content_missing: true,
			content_missing_reason: why,
		});
		if (version >= 1.1 || why === CROWDED)
			reporter.add('withoutContent', (all) => words.withoutContent(all, why), {
				matches,
				why: 'noText',
			});
		return true;
	}

	private meetsFilter({ id, from, json }: Pending): boolean {
		const { settings, state, reporter } = this.options;
		const { filter } = settings;
		if (!filter) return true;
		const keeps = filter.keeps(json.metadata);
		if (!keeps) state.mark([id], 'leftOut');
		this.firstJudgedFrom = Math.min(this.firstJudgedFrom, from);
		const remark = filter.judged === JUDGED_BEFORE_REMARK && filter.unknownName();
		if (remark)
			reporter.send(words.unknownName(remark, { from: this.firstJudgedFrom, lostAt: from }));
		return keeps;
	}

	private moved(ended?: Pending): void {
		for (const watcher of this.watchers) watcher(ended);
	}

	/** Also ends when the trigger is closed. */
	private async until(holds: (ended?: Pending) => boolean, longestMs?: number): Promise<void> {
		const { clock, signal } = this.options;
		if (signal.aborted || holds()) return;
		await new Promise<void>((resolve) => {
			const end = (): void => {
				cancelTimer?.();
				this.watchers.delete(watcher);
				signal.removeEventListener('abort', end);
				resolve();
			};
			const watcher = (ended?: Pending): unknown => holds(ended) && end();
			const cancelTimer = longestMs === undefined ? undefined : clock.after(longestMs, end);
			this.watchers.add(watcher);
			signal.addEventListener('abort', end);
		});
	}
}

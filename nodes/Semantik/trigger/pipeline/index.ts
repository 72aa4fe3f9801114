import type { IDataObject } from 'n8n-workflow';
import type { SearchResult } from '../../api/client';
import type { Match } from '../../api/frames';
import { scoresEnough } from '../../fields/query';
import { ownReplies } from '../../host/ownMessages';
import { notJudged, unknownName, withoutContent } from '../reports/words';
import type { Service } from '../service';
import type { Settings } from '../settings';
import type { Pending } from '../state/triggerState';
import { ContentLookup, contentOf, crowdedOut } from './content';
import { Delivery, type DeliveryOptions } from './delivery';

/** With this many matches waiting for an execution the socket is not read, until half have gone. */
export const QUEUE_LIMIT = 2000;
/** If this many matches in a row lack a name that Metadata Filter has, it is likely to be mistyped. */
const JUDGED_BEFORE_REMARK = 20;

/** A search's result in the shape of a match. */
export function matchOf(result: SearchResult, { contentWaitMs }: Settings): IDataObject {
	const { message_id, score, vector } = result;
	return { message_id, score, ...(vector && { vector }), ...(contentWaitMs && contentOf(result)) };
}

/** The way of a match: not seen before → not the workflow's own → content → filter → execution. */
export class Pipeline {
	private readonly delivery: Delivery;
	private readonly content?: ContentLookup;
	/** Taken in, and not yet at the end of its way. */
	private readonly underWay = new Set<Pending>();
	/** Waiting to learn whether the workflow published them. */
	private held = 0;
	/** Each is called when a match has moved on, with that match if its way has ended. */
	private readonly watchers = new Set<(ended?: Pending) => void>();

	constructor(private readonly options: DeliveryOptions & { service: Service }) {
		const { contentWaitMs: waitMs } = options.settings;
		this.delivery = new Delivery(options);
		if (waitMs) this.content = new ContentLookup({ ...options, time: options.state.time, waitMs });
	}

	/** Matches that wait for their content do not count: a pause would only make that harder to find. */
	get full(): boolean {
		return this.delivery.queued + this.held >= QUEUE_LIMIT;
	}

	/** Returns whether the match is new. `from` is as in `Pending`. */
	fromStream(match: Match, from: number): boolean {
		return this.admit({ id: match.message_id, from, json: match as unknown as IDataObject });
	}

	fromSearch(result: SearchResult, from: number): boolean {
		const json = { ...matchOf(result, this.options.settings), recovered: true };
		return !!result.message_id && this.admit({ id: result.message_id, from, json });
	}

	/** Takes up what an earlier start of the trigger had read and not run. */
	resume(): void {
		for (const match of [...this.options.state.waiting.values()]) void this.travel(match);
	}

	/** Resolves at once unless the queue is full, and then when half of it has gone. */
	async room(): Promise<void> {
		if (this.full) await this.until(() => this.delivery.queued + this.held <= QUEUE_LIMIT / 2);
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

	private admit(match: Pending): boolean {
		const { settings, state } = this.options;
		if (!state.isNew(match.id)) return false;
		if (scoresEnough(settings.query, match.json.score as number)) {
			state.read(match);
			void this.travel(match);
		} else {
			state.leaveOut(match.id);
		}
		return true;
	}

	private async travel(match: Pending): Promise<void> {
		const { settings, state, reporter, signal } = this.options;
		const { id, json } = match;
		this.underWay.add(match);
		const replies = settings.skipOwn && ownReplies(state.owner);
		if (replies) {
			this.held++;
			await replies.finally(() => this.held--);
		}
		const own = settings.skipOwn && state.isOwn(id);
		if (!own && this.content && !('content' in json))
			Object.assign(json, await this.content.find(match));
		if (signal.aborted) return;

		const why = json.content_missing_reason as string | undefined;
		if (why && settings.filter) {
			state.started([id]);
			reporter.add('notJudged', (all) => notJudged(all, why), { ids: [id] });
		} else if (own || !this.meetsFilter(json)) {
			state.ended([id]);
		} else {
			if (why && (settings.reportsMissingContent || crowdedOut(json))) {
				reporter.add('withoutContent', (all) => withoutContent(all, why));
			}
			const ended = this.delivery.deliver(match);
			for (const watcher of this.watchers) watcher();
			await ended;
		}
		this.underWay.delete(match);
		for (const watcher of this.watchers) watcher(match);
	}

	private meetsFilter({ metadata }: IDataObject): boolean {
		const {
			settings: { filter },
			reporter,
		} = this.options;
		if (!filter) return true;
		const keeps = filter.keeps(metadata);
		const remark = filter.judged === JUDGED_BEFORE_REMARK && filter.unknownName();
		if (remark) reporter.send(unknownName(remark));
		return keeps;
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

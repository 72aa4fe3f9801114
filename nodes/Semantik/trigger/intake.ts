import type { IDataObject } from 'n8n-workflow';
import type { Client, SearchResult } from '../api/client';
import type { Clock } from '../api/clock';
import type { Match } from '../api/frames';
import { scoresEnough } from '../fields/query';
import { ContentLookup } from './content';
import { Delivery, type Pending } from './delivery';
import type { Memory } from './memory';
import { contentOf } from './recentSearch';
import type { Reporter } from './reporter';
import type { Settings } from './settings';

/** With this many matches waiting the socket is not read, until half of them have gone. */
export const QUEUE_LIMIT = 2000;

export interface IntakeOptions {
	settings: Settings;
	client: Client;
	memory: Memory;
	reporter: Reporter;
	clock: Clock;
	signal: AbortSignal;
	run(items: IDataObject[]): Promise<void>;
	setFull(full: boolean): void;
}

/** The way of a match: not seen before → content → execution. */
export class Intake {
	full = false;
	private readonly delivery: Delivery;
	private readonly content?: ContentLookup;
	/** Taken in, and its execution has not ended. */
	private readonly open = new Set<Pending>();
	/** Each is called when matches leave, and removes itself when it is satisfied. */
	private readonly watchers = new Set<(ended: Pending[]) => void>();
	private draining = 0;

	constructor(private readonly options: IntakeOptions) {
		const { settings, memory } = options;
		this.delivery = new Delivery({
			...options,
			run: async (batch) => {
				memory.ran(batch);
				await options.run(batch.map(({ json }) => json));
			},
			done: (batch) => this.left(batch),
		});
		if (settings.contentWaitMs !== undefined) {
			const release = (match: Pending): void => {
				this.delivery.push(match);
				this.left([]);
			};
			this.content = new ContentLookup({ ...options, waitMs: settings.contentWaitMs, release });
		}
	}

	/** `from` is the earliest that the message is likely to have been published. */
	fromStream(match: Match, from: number): void {
		const pending = this.admit(match.message_id, match as unknown as IDataObject);
		if (!pending) return;
		if (this.content) this.content.add(pending, from);
		else this.delivery.push(pending);
		this.updateFull();
	}

	fromSearch(result: SearchResult): void {
		const { message_id, score, vector } = result;
		if (!message_id) return;
		const pending = this.admit(message_id, {
			message_id,
			score,
			...(vector && { vector }),
			...(this.content && contentOf(result)),
			recovered: true,
		});
		if (pending) this.delivery.push(pending);
		this.updateFull();
	}

	/** Resolves when the queue is not full. */
	async room(): Promise<void> {
		if (!this.full) return;
		await new Promise<void>((resolve) => {
			const watcher = (): unknown => !this.full && this.watchers.delete(watcher) && resolve();
			this.watchers.add(watcher);
		});
	}

	/** Resolves when the matches taken in so far have run, or after `longestMs`. */
	async drain(longestMs: number): Promise<void> {
		if (this.open.size === 0) return;
		const awaited = new Set(this.open);
		await new Promise<void>((resolve) => {
			const end = (): void => {
				cancelTimer();
				this.watchers.delete(watcher);
				resolve();
			};
			const watcher = (ended: Pending[]): void => {
				for (const match of ended) awaited.delete(match);
				if (awaited.size === 0) end();
			};
			const cancelTimer = this.options.clock.after(longestMs, end);
			this.watchers.add(watcher);
			this.delivery.hurry(++this.draining > 0);
		});
		this.delivery.hurry(--this.draining > 0);
	}

	/** Runs what it can within `graceMs`, and returns the ids of the rest. */
	async close(graceMs: number): Promise<string[]> {
		this.content?.giveUpAll('The trigger was closed before it was found.');
		await this.drain(graceMs);
		const ids = this.delivery.takeQueued().map(({ id }) => id);
		this.options.memory.seen.forget(ids);
		this.left([...this.open]);
		return ids;
	}

	private admit(id: string, json: IDataObject): Pending | undefined {
		const { settings, memory, clock } = this.options;
		if (!scoresEnough(settings.query, json.score as number) || !memory.seen.add(id))
			return undefined;
		if (settings.query.includeQuery) json.query = settings.query.semql;
		const pending = { id, readAt: clock.now(), json };
		this.open.add(pending);
		return pending;
	}

	private left(ended: Pending[]): void {
		for (const match of ended) this.open.delete(match);
		this.updateFull();
		for (const watcher of this.watchers) watcher(ended);
	}

	private updateFull(): void {
		const waiting = this.delivery.queued + (this.content?.size ?? 0);
		const full = waiting > (this.full ? QUEUE_LIMIT / 2 : QUEUE_LIMIT - 1);
		if (full !== this.full) this.options.setFull((this.full = full));
	}
}

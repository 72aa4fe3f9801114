import type { IDataObject } from 'n8n-workflow';
import type { PublishRequest, SearchRequest } from '../../api/client';
import { sleep } from '../../api/clock';
import { nothingIfRefused } from '../../api/errors';
import { LIMITS } from '../../api/limits';
import { backoffMs, REQUEST_RETRY } from '../../api/retry';
import { writeQuery } from '../../api/semql';
import { surelyCovering } from '../../api/window';
import { cutAtBreak } from '../../host/cutText';
import { errorText } from '../../host/problem';
import { hasWords } from '../../host/values';
import type { Run } from '../operation';

/** A message is its own best match, so a short page finds it unless it has many copies. */
export const SHORT_PAGE = 20;

export interface Published {
	request: PublishRequest;
	messageId: string;
	/** The earliest time at which the message can have been stored. */
	from: number;
	waitMs: number;
}

/** A query that finds the message of `request` by its own text or vector. */
export function queryFor({ namespace, items: [{ text = '', vector }] }: PublishRequest): string {
	const anchor = vector ?? cutAtBreak(text.trim(), LIMITS.query.textBytes - namespace.length);
	return writeQuery({ any: [{ kind: 'distance', anchor }], all: [], none: [] });
}

/** The `searchable_reason` of a text that no search can be expected to find, however long one waits. */
export const UNSEARCHABLE = 'Semantik cannot search for this text';

const unknown = (reason: string): IDataObject => ({ searchable: null, searchable_reason: reason });

interface Search {
	at: number;
	limit: number;
	/** Resolves with whether the search's page was full. */
	full: Promise<boolean>;
}

/** Messages with the same text or vector. One search finds them all. */
interface Copies {
	/** The item whose credential the search uses. */
	item: number;
	request: Omit<SearchRequest, 'limit'>;
	from: number;
	limit: number;
	searches: number;
	last?: Search;
	/** Semantik has refused their text as a query. */
	isRefused?: boolean;
}

/** Searches for the messages of one run, each by its own text or vector. */
export class Searchable {
	private readonly copies = new Map<string, Copies>();
	private readonly found = new Set<unknown>();
	private readonly waits = new Map<string, () => Promise<IDataObject>>();

	constructor(private readonly run: Run) {}

	/** Call for each message before any is waited for. */
	expect(item: number, part: number, published: Published): void {
		const { namespace, model, dimensions } = published.request;
		const request = { namespace, model, dimensions, query: queryFor(published.request) };
		const key = `${this.run.connection(item).accountId} ${namespace} ${request.query}`;
		const copies = this.copies.get(key) ?? {
			item,
			request,
			from: Infinity,
			limit: SHORT_PAGE,
			searches: 0,
		};
		this.copies.set(key, copies);
		copies.from = Math.min(copies.from, published.from);
		const until = this.run.clock.now() + published.waitMs;
		this.waits.set(`${item} ${part}`, async () => await this.find(published, until, copies));
	}

	/** Waits for a part that `expect` was called for, and gives the fields for its output. Never rejects. */
	async wait(item: number, part: number): Promise<IDataObject | undefined> {
		return await this.waits
			.get(`${item} ${part}`)?.()
			.catch((error: unknown) => unknown(errorText(error, 'action')));
	}

	private async find(
		{ messageId, waitMs, request }: Published,
		until: number,
		copies: Copies,
	): Promise<IDataObject> {
		const { clock, signal } = this.run;
		while (!this.found.has(messageId)) {
			const search = (copies.last ??= {
				at: clock.now(),
				limit: copies.limit,
				full: this.search(copies),
			});
			const full = await search.full;
			if (this.found.has(messageId)) break;
			const [{ text = '', vector }] = request.items;
			if (copies.isRefused || !(vector || hasWords(text))) return unknown(UNSEARCHABLE);
			if (full && search.limit === SHORT_PAGE) {
				copies.limit = LIMITS.results;
				if (copies.last === search) copies.last = undefined;
				continue;
			}
			if (full) {
				return unknown(
					`It cannot be known: over ${LIMITS.results} messages are as near to it, and a search gives no more`,
				);
			}
			if (search.at >= until)
				return { searchable: false, searchable_reason: `Not found within ${waitMs / 1000} s` };
			const nextAt = Math.min(until, search.at + backoffMs(REQUEST_RETRY, copies.searches + 1));
			if (copies.last === search) await sleep(clock, nextAt - clock.now(), signal);
			if (copies.last === search) copies.last = undefined;
		}
		return { searchable: true };
	}

	private async search(copies: Copies): Promise<boolean> {
		const { clock, send } = this.run;
		const { item, request, limit } = copies;
		copies.searches++;
		const current = (): SearchRequest => ({
			...request,
			query: surelyCovering(request.query, clock.now() - copies.from),
			limit,
		});
		const page = await send(item, request, (client) =>
			client.search(current).catch(nothingIfRefused),
		);
		copies.isRefused = !page;
		const { results = [], truncated = false } = page ?? {};
		for (const { message_id } of results) this.found.add(message_id);
		return truncated || results.length >= limit;
	}
}

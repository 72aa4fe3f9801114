import type { IDataObject } from 'n8n-workflow';
import type { PublishRequest, SearchRequest } from '../../api/client';
import { sleep } from '../../api/clock';
import { LIMITS } from '../../api/limits';
import { backoffMs, REQUEST_RETRY } from '../../api/retry';
import { overLast, writeQuery } from '../../api/semql';
import { cutAtBreak } from '../../host/cutText';
import { errorText } from '../../host/problem';
import type { Run } from '../operation';

/** A message is its own best match, so a short page finds it unless it has many copies. */
const SHORT_PAGE = 20;
/** The window is counted from when a search arrives. */
const MARGIN_MS = 2000;

export interface Published {
	request: PublishRequest;
	messageId: string;
	/** The earliest that it can have been stored. */
	from: number;
	/** When it is waited for no longer. */
	until: number;
	waitMs: number;
}

interface Search {
	at: number;
	limit: number;
	/** Resolves with whether its page was full. */
	full: Promise<boolean>;
}

/** Messages with the same text or vector, which one search finds together. */
interface Copies {
	from: number;
	limit: number;
	searches: number;
	last?: Search;
}

/** Searches for the messages of one run, each by its own text or vector. */
export class Searchable {
	private readonly copies = new Map<string, Copies>();
	private readonly found = new Set<unknown>();

	constructor(private readonly run: Run) {}

	/** Call for each message before any is waited for. Gives the wait, whose answer is never an error. */
	expect(published: Published): () => Promise<IDataObject> {
		const {
			namespace,
			model,
			dimensions,
			items: [{ text = '', vector }],
		} = published.request;
		const anchor = vector ?? cutAtBreak(text.trim(), LIMITS.query.textBytes - namespace.length);
		const query = writeQuery({ any: [{ kind: 'distance', anchor }], all: [], none: [] });
		const copies = this.copies.get(`${namespace} ${query}`) ?? {
			from: Infinity,
			limit: SHORT_PAGE,
			searches: 0,
		};
		this.copies.set(`${namespace} ${query}`, copies);
		copies.from = Math.min(copies.from, published.from);
		return async () =>
			await this.wait(published, copies, { namespace, model, dimensions, query }).catch(
				(error: unknown) => this.unknown(errorText(error, 'action')),
			);
	}

	private async wait(
		{ messageId, until, waitMs }: Published,
		copies: Copies,
		request: Omit<SearchRequest, 'limit'>,
	): Promise<IDataObject> {
		const { clock, signal } = this.run;
		while (!this.found.has(messageId)) {
			const search = (copies.last ??= {
				at: clock.now(),
				limit: copies.limit,
				full: this.search(copies, request),
			});
			const full = await search.full;
			if (this.found.has(messageId)) break;
			if (full && search.limit === SHORT_PAGE) {
				copies.limit = LIMITS.results;
				if (copies.last === search) copies.last = undefined;
				continue;
			}
			if (full) {
				return this.unknown(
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

	private async search(copies: Copies, request: Omit<SearchRequest, 'limit'>): Promise<boolean> {
		const { client, clock, guard } = this.run;
		const { limit } = copies;
		copies.searches++;
		const current = (): SearchRequest => {
			const seconds = Math.ceil((clock.now() - copies.from + MARGIN_MS) / 1000);
			return { ...request, query: overLast(request.query, seconds), limit };
		};
		const { results, truncated } = await guard(request, async () => await client.search(current));
		for (const { message_id } of results) this.found.add(message_id);
		return truncated || results.length >= limit;
	}

	/** Version 1 has only true and false. */
	private unknown(reason: string): IDataObject {
		return {
			searchable: this.run.parameters.version < 1.1 ? false : null,
			searchable_reason: reason,
		};
	}
}

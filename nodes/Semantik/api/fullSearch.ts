import type { Page, SearchResult, Target } from './client';
import { factsOf } from './errors';
import { largestPage } from './limits';
import { SCORES_DIFFER, WINDOW_OVERSHOOT_MS } from './margins';
import { aroundCopies, conesOf, firstHalves, halvesOf, type Ring } from './rings';
import { narrowed } from './semql';
import { Window, type Send, type Since } from './window';

// Semantik has no next page. So a query whose page is full is split in two, "and x" and "and not x",
// until every part fits a page. The service does not promise that this works, so each split is checked.

/** A search ends at whichever of these comes first, and says that it is not complete. */
export const FULL_SEARCH_LIMITS = { messages: 100_000, searches: 2000 };

/** Why a search is not complete. `alike`: a full page had one text. `split`: a split was refused, or lost messages. */
export type Shortfall = 'tooMany' | 'alike' | 'split';

export interface FullSearch {
	send: Send;
	target: Target;
	query: string;
	/** Without this, the query's own `WINDOW` holds. */
	since?: Since;
	vectors?: boolean;
	/** A full page is not split if its last score is below this. */
	minScore?: number;
	/** For a caller that knows which IDs it is looking for, and so needs no check of the splits. */
	unchecked?: boolean;
	/** Pages overlap, so a message may come more than once. Gives true if it has seen enough. */
	onPage(results: SearchResult[]): Promise<boolean | void> | boolean | void;
}

/** A page that is being split: the score of each of its messages that no part has held yet. */
type Unaccounted = Map<string | undefined, number | undefined>;

class Walk {
	shortfall?: Shortfall;
	private ended = false;
	private searches = 0;
	private messages = 0;
	private readonly beingSplit: Unaccounted[] = [];

	private readonly window: Window;

	constructor(private readonly search: FullSearch) {
		this.window = new Window(search.since);
	}

	/** Passes on all that lies inside every one of `rings`. */
	async visit(rings: Ring[]): Promise<void> {
		const { vectors, minScore = -Infinity, onPage } = this.search;
		const page = await this.fetch(rings, vectors);
		if (!page) return;
		const { results, truncated } = page;
		if (!this.account(results)) return this.end('split');
		if (await onPage(results)) return this.end();
		const isFull = truncated || results.length >= largestPage(vectors);
		// Results are ranked, so once one is below the minimum, all that were not sent are too.
		if (isFull && (results.at(-1)?.score ?? Infinity) >= minScore)
			return await this.split(rings, results);
		this.messages += results.length;
	}

	private async split(rings: Ring[], results: SearchResult[]): Promise<void> {
		const [{ content } = {}] = results;
		if (content && results.length > 1 && results.every((each) => each.content === content)) {
			// No query tells copies apart. Other messages may lie behind them.
			this.shortfall ??= 'alike';
			const [copy] = await this.sample(rings, results);
			if (copy) await this.visit([...rings, aroundCopies(copy)]);
			return;
		}
		const narrower = rings.length > 0 ? halvesOf(rings.at(-1)!) : undefined;
		const halves = narrower ?? firstHalves(await this.sample(rings, results));
		if (!halves) return void (this.shortfall ??= 'split');

		const unaccounted: Unaccounted = new Map(results.map((each) => [each.message_id, each.score]));
		this.beingSplit.push(unaccounted);
		for (const half of halves) await this.visit([...(narrower ? rings.slice(0, -1) : rings), half]);
		this.beingSplit.pop();
		if (unaccounted.size > 0 && !this.search.unchecked && !this.shortfall)
			await this.checkEdge(rings, unaccounted);
	}

	/** The halves lack some of their page. That is harmless only if those have just left the window. */
	private async checkEdge(rings: Ring[], unaccounted: Unaccounted): Promise<void> {
		const page = await this.fetch(rings, false, this.window.marginMs + WINDOW_OVERSHOOT_MS);
		if (page?.results.some(({ message_id }) => unaccounted.has(message_id)))
			this.shortfall ??= 'split';
	}

	/** Ticks `results` off the pages that they are part of. False if the split has changed their scores. */
	private account(results: SearchResult[]): boolean {
		for (const unaccounted of this.beingSplit) {
			for (const { message_id, score = NaN } of results) {
				if (Math.abs(score - (unaccounted.get(message_id) ?? NaN)) > SCORES_DIFFER) return false;
				unaccounted.delete(message_id);
			}
		}
		return true;
	}

	/** The vectors of the best few messages. */
	private async sample(rings: Ring[], results: SearchResult[]): Promise<number[][]> {
		const best = this.search.vectors ? results : (await this.fetch(rings, true))?.results;
		return (best ?? []).flatMap(({ vector }) => (vector ? [vector] : []));
	}

	/** Nothing if the walk has ended, or the query cannot be narrowed to `rings`. */
	private async fetch(rings: Ring[], vectors = false, laterMs = 0): Promise<Page | undefined> {
		const { send, target } = this.search;
		const { searches, messages } = FULL_SEARCH_LIMITS;
		if (!this.ended && (this.searches++ >= searches || this.messages > messages))
			this.end('tooMany');
		if (this.ended) return undefined;
		const query =
			rings.length > 0 ? narrowed(this.search.query, conesOf(rings)) : this.search.query;
		if (!query) return void this.end('split');
		const request = {
			...target,
			query,
			limit: largestPage(vectors),
			include_vector: vectors || undefined,
		};
		return await this.window.search(send, request, laterMs).catch((error: unknown) => {
			// A split has the query twice, and vectors too, which may pass the limits of one query.
			if (rings.length === 0 || factsOf(error).code !== 'invalid_request') throw error;
			return void (this.shortfall ??= 'split');
		});
	}

	private end(shortfall?: Shortfall): void {
		this.ended = true;
		this.shortfall = shortfall;
	}
}

/** Passes every match of a query to `onPage`, with the query's own score. Gives a reason if it could not. */
export async function fullSearch(search: FullSearch): Promise<Shortfall | undefined> {
	const walk = new Walk(search);
	await walk.visit([]);
	return walk.shortfall;
}

import type { Page, SearchResult, Target } from './client';
import { factsOf } from './errors';
import { largestPage, LIMITS } from './limits';
import { SCORES_DIFFER, WINDOW_OVERSHOOT_MS } from './margins';
import { aroundCopies, conesOf, firstHalves, halvesOf, type Ring } from './rings';
import { anyOfTexts, narrowed, textsOf } from './semql';
import { Window, type Send, type Since } from './window';

// Semantik has no next page. So a query whose page is full is split in two, "and x" and "and not x",
// until every part fits a page. The service does not promise that this works, so each split is checked.

/** A search ends at whichever of these comes first, and says that it is not complete. */
export const FULL_SEARCH_LIMITS = { messages: 100_000, searches: 2000 };

/** A split writes the query twice, beside up to 8 vectors. So it has room for a query of this many texts. */
const MOST_TEXTS_TO_SPLIT = (LIMITS.query.anchors - 8) / 2;
/** A message at the edge of a bar comes and goes by chance. It counts as lost only if this many checks all say so. */
const CHECKS_OF_A_LOSS = 8;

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
	/** For a caller that wants to spend fewer searches than the limit. */
	mostSearches?: number;
	/** For a caller that knows which IDs it is looking for, and so needs no check of the splits. */
	unchecked?: boolean;
	/** Pages overlap, so a message may come more than once. Gives true if it has seen enough. */
	onPage(results: SearchResult[]): Promise<boolean | void> | boolean | void;
}

/** A page that is being split: the score of each of its messages that no part has held yet. */
type Unaccounted = Map<string | undefined, number | undefined>;

/** An OR of texts that is too large to be split, such as a role's, as several smaller ones. Nothing for any other query. */
function partsOf(query: string): string[] | undefined {
	const { texts = [], window = '' } = textsOf(query) ?? {};
	const isTooLong =
		2 * Buffer.byteLength(texts.join('')) > LIMITS.query.textBytes - LIMITS.nameLength;
	const count = Math.max(Math.ceil(texts.length / MOST_TEXTS_TO_SPLIT), isTooLong ? 2 : 1);
	if (count < 2 || texts.length < 2) return undefined;
	return Array.from({ length: count }, (_, part) =>
		`${anyOfTexts(texts.filter((_, index) => index % count === part))} ${window}`.trimEnd(),
	);
}

class Walk {
	shortfall?: Shortfall;
	private ended = false;
	/** The IDs of the pages that needed no split. These pages overlap. */
	private readonly listed = new Set<unknown>();
	private readonly beingSplit: Unaccounted[] = [];

	private readonly window: Window;

	constructor(
		private readonly search: FullSearch,
		private readonly spent = { searches: 0 },
	) {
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
		if (!isFull || (results.at(-1)?.score ?? Infinity) < minScore) {
			for (const result of results) this.listed.add(result.message_id ?? result);
			return;
		}
		const parts = rings.length === 0 && partsOf(this.search.query);
		await (parts ? this.visitParts(parts) : this.split(rings, results));
	}

	/**
	 * A message's score under an OR is its best under any part. A part has a slightly lower bar than the
	 * whole, so this loses nothing, and may bring a few weaker matches.
	 */
	private async visitParts(parts: string[]): Promise<void> {
		const best = new Map<unknown, SearchResult>();
		function keepBest(results: SearchResult[]): void {
			for (const result of results) {
				const key = result.message_id ?? result;
				if ((result.score ?? 0) >= (best.get(key)?.score ?? -Infinity)) best.set(key, result);
			}
		}
		for (const query of parts) {
			const walk = new Walk({ ...this.search, query, onPage: keepBest }, this.spent);
			await walk.visit([]);
			this.shortfall ??= walk.shortfall;
		}
		if (await this.search.onPage([...best.values()])) this.end();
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
		if (!halves) {
			this.shortfall ??= 'split';
			return;
		}

		const unaccounted: Unaccounted = new Map(results.map((each) => [each.message_id, each.score]));
		this.beingSplit.push(unaccounted);
		const parts = halves.map((half) => [...(narrower ? rings.slice(0, -1) : rings), half]);
		for (const part of parts) await this.visit(part);
		this.beingSplit.pop();
		if (this.search.unchecked || this.shortfall) return;
		if (await this.losesAny([...unaccounted.keys()], rings, parts)) this.shortfall ??= 'split';
	}

	/** The halves lacked `ids` of their page. That is no loss if they have just left the window, or are at the edge of a bar. */
	private async losesAny(ids: unknown[], whole: Ring[], halves: Ring[][]): Promise<boolean> {
		const idsIn = async (rings: Ring[], laterMs?: number): Promise<Set<unknown>> =>
			new Set(
				(await this.fetch(rings, false, laterMs))?.results.map(({ message_id }) => message_id),
			);
		let missing = ids;
		for (let check = 0; check < CHECKS_OF_A_LOSS && missing.length > 0; check++) {
			const inWhole = await idsIn(whole, this.window.marginMs + WINDOW_OVERSHOOT_MS);
			missing = missing.filter((id) => inWhole.has(id));
			for (const half of halves) {
				if (missing.length === 0) break;
				const inHalf = await idsIn(half);
				missing = missing.filter((id) => !inHalf.has(id));
			}
		}
		return missing.length > 0;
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
		const { send, target, mostSearches = FULL_SEARCH_LIMITS.searches } = this.search;
		if (
			!this.ended &&
			(this.spent.searches++ >= mostSearches || this.listed.size > FULL_SEARCH_LIMITS.messages)
		)
			this.end('tooMany');
		if (this.ended) return undefined;
		const query =
			rings.length > 0 ? narrowed(this.search.query, conesOf(rings)) : this.search.query;
		if (!query) {
			this.end('split');
			return undefined;
		}
		const request = {
			...target,
			query,
			limit: largestPage(vectors),
			include_vector: vectors || undefined,
		};
		return await this.window.search(send, request, laterMs).catch((error: unknown) => {
			// A split has the query twice, and vectors too, which may pass the limits of one query.
			if (rings.length === 0 || factsOf(error).code !== 'invalid_request') throw error;
			this.shortfall ??= 'split';
			return undefined;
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

import type { Page, SearchRequest } from './client';
import { SEARCH_DELAY_MS, WINDOW_STEP_MS } from './margins';
import { overLast } from './semql';

/** Makes one search. It asks for the request at each attempt, since a window counts from then. */
export type Send = (request: () => SearchRequest) => Promise<Page>;

/** Where the window of a search begins. */
export interface Since {
	/** How long ago that is now. */
	ageMs(): number;
	/**
	 * Semantik may count the window from any moment up to its reply, so the window gets a margin.
	 * `fitted`, the default, is the usual delay, and a search that took longer is made again with more.
	 * `longest` covers the request's whole deadline, for a caller to whom older messages do no harm.
	 * `usual` never grows, for a caller to whom they do.
	 */
	margin?: 'fitted' | 'longest' | 'usual';
}

export const secondsOf = (ms: number): number => Math.max(1, Math.ceil(ms / WINDOW_STEP_MS));

/** `query` over a window that surely holds a message of `ageMs`, however slow the request is. */
export const surelyCovering = (query: string, ageMs: number): string =>
	overLast(query, secondsOf(ageMs + SEARCH_DELAY_MS.longest));

/** Writes the `WINDOW` of searches that begin at one point in time, so that a slow request loses no message. */
export class Window {
	marginMs: number;

	/** Without `since`, each request is sent as it is. */
	constructor(private readonly since?: Since) {
		this.marginMs = SEARCH_DELAY_MS[since?.margin === 'longest' ? 'longest' : 'usual'];
	}

	/** `laterMs` moves the start of the window towards now. */
	async search(send: Send, request: SearchRequest, laterMs = 0): Promise<Page> {
		const { since } = this;
		if (!since) return await send(() => request);
		for (;;) {
			let seconds = 0;
			const page = await send(() => {
				seconds = secondsOf(since.ageMs() + this.marginMs - laterMs);
				return { ...request, query: overLast(request.query, seconds) };
			});
			// If the window still reaches the start when the reply is here, it did when Semantik counted it.
			const shortByMs = since.ageMs() - laterMs - seconds * WINDOW_STEP_MS;
			const mayGrow = since.margin !== 'usual' && this.marginMs < SEARCH_DELAY_MS.longest;
			if (shortByMs <= 0 || !mayGrow) return page;
			this.marginMs = Math.min(2 * this.marginMs + shortByMs, SEARCH_DELAY_MS.longest);
		}
	}
}

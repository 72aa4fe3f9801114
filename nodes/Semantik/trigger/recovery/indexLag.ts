import type { SearchResult } from '../../api/client';
import type { Span } from '../state/coverage';

/** Any index takes this long, so a younger message that is missing shows nothing. */
const USUAL_LAG_MS = 2000;
/** A match that came this soon after a gap's start may be of a message from before it. */
const MATCH_DELAY_MS = 1000;

/** A match that the stream brought. Its message exists, so a search that lacks it shows how far the index is. */
export interface Witness {
	id: string;
	at: number;
}

/**
 * Judges a search for `gap` that left at `sentAt` and had room to spare. `surely`: a witness is missing
 * that is at least half as old as the gap's end. `maybe`: a younger one is, and none shows that the index has
 * passed the gap.
 */
export function indexIsBehind(
	{ from, to = Infinity }: Span,
	witnesses: Witness[],
	results: SearchResult[],
	sentAt: number,
): 'surely' | 'maybe' | undefined {
	const found = new Set(results.map(({ message_id }) => message_id));
	const due = witnesses.filter(
		({ at }) => at >= Math.min(to, from + MATCH_DELAY_MS) && at < sentAt - USUAL_LAG_MS,
	);
	const missing = due.findIndex(({ id }) => !found.has(id));
	if (missing < 0) return undefined;
	if (sentAt - due[missing].at >= (sentAt - to) / 2) return 'surely';
	return due.slice(0, missing).some(({ at }) => at >= to) ? undefined : 'maybe';
}

import type { FullSearch, Shortfall } from '../api/fullSearch';
import type { Roles } from './form';

/** A message's score under each role that it fits, by the role's query. */
export type Scores = Map<string, number>;

/** The last two are there if another role fits too. */
export type Choice = { role: string; score: number; runner_up?: string; lead?: number };

/** Searches one query in full, over the time in which the messages were published. */
export type SearchRole = (
	query: string,
	onPage: FullSearch['onPage'],
) => Promise<Shortfall | undefined>;

/** The role with the best score. In a tie, the first in the form. Nothing if no role fits. */
export function choose({ list }: Roles, scores: Scores): Choice | undefined {
	const [best, next] = list
		.flatMap(({ name, query }) => (scores.has(query) ? [{ name, score: scores.get(query)! }] : []))
		.sort((a, b) => b.score - a.score);
	if (!best) return undefined;
	const second = next && { runner_up: next.name, lead: best.score - next.score };
	return { role: best.name, score: best.score, ...second };
}

/**
 * Searches each role once for all of `messages`, and adds what it finds to their scores. A role that
 * does not find a message does not fit it, provided that the message was in the index beforehand.
 * Gives the IDs for which that is not certain, since a search that lacks them was not complete.
 */
export async function askEachRole(
	{ queries }: Roles,
	messages: Map<string, Scores>,
	search: SearchRole,
): Promise<Map<string, Shortfall>> {
	const uncertain = new Map<string, Shortfall>();
	async function ask(query: string): Promise<void> {
		const lacking = new Set([...messages.keys()].filter((id) => !messages.get(id)!.has(query)));
		if (lacking.size === 0) return;
		const shortfall = await search(query, (results) => {
			for (const { message_id = '', score } of results) {
				if (typeof score === 'number' && lacking.delete(message_id))
					messages.get(message_id)!.set(query, score);
			}
			return lacking.size === 0;
		});
		if (shortfall) for (const id of lacking) uncertain.set(id, shortfall);
	}
	await Promise.all(queries.map(ask));
	return uncertain;
}

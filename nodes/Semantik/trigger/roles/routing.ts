import type { SearchResult } from '../../api/client';
import type { RetryPolicy } from '../../api/retry';
import { anyOfTexts } from '../../api/semql';
import { secondsSince } from '../../host/times';
import type { Service } from '../service';
import type { Pending } from '../state/entries';
import type { Roles } from './form';

/** A role's search reaches back this much further than the search of all roles, and thrice what that one took. */
const FURTHER_MS = 2000;
/** Two searches that give a message the same score may round it differently. */
const SAME_SCORE = 1e-6;

/** The last two are there if another role matched too. */
export type Routing = { role: string; runner_up?: string; lead?: number };

/** The search of all roles that has just been answered. */
export interface Searched {
	/** The earliest that its window can have begun. */
	from: number;
	sentAt: number;
	now(): number;
	policy?: RetryPolicy;
}

/** What one role's search says of a message: its score, or else the most that this can be. */
type Scores = (id: string) => { score?: number; atMost: number };

async function searchRole(
	service: Service,
	texts: string[],
	{ from, sentAt, now, policy }: Searched,
): Promise<Scores> {
	const source = { target: service.source.target, semql: anyOfTexts(texts) };
	const start = from - FURTHER_MS - 3 * (now() - sentAt);
	let seconds = 0;
	const { results, room } = await service.search({
		source,
		policy,
		seconds: () => (seconds = secondsSince(start, now())),
	});
	const scores = new Map(results.map(({ message_id, score }) => [message_id, score]));
	// A search that was too slow, or whose page is full, may have left out a message that fits the role.
	const tooSlow = now() - seconds * 1000 > from;
	const unlisted = tooSlow
		? Infinity
		: room === 0
			? (results.at(-1)?.score ?? Infinity)
			: -Infinity;
	return (id) => ({ score: scores.get(id), atMost: scores.get(id) ?? unlisted });
}

/**
 * Finds the role of each of `results`, with one search a role. An OR scores its best clause, so the
 * winner must have the result's own score. If none has, that role's search has not found the message
 * yet. A message is left out here whenever its output is not certain, so it never goes to the next best.
 */
export async function route(
	service: Service,
	{ list, margin }: Roles,
	results: SearchResult[],
	searched: Searched,
): Promise<Map<string, Routing>> {
	const routed = new Map<string, Routing>();
	if (results.length === 0) return routed;
	const searches = await Promise.all(list.map(({ texts }) => searchRole(service, texts, searched)));
	for (const { message_id = '', score: whole = NaN } of results) {
		const all = list.map(({ name }, index) => ({ name, ...searches[index](message_id) }));
		const matched = all.flatMap(({ name, score }) =>
			score === undefined ? [] : [{ name, score }],
		);
		// In a tie, the first in the form's order.
		const best = matched.find(({ score }) => Math.abs(score - whole) <= SAME_SCORE);
		if (!best || all.some(({ score, atMost }) => score === undefined && atMost >= whole - margin))
			continue;
		const [next] = matched.filter((each) => each !== best).sort((a, b) => b.score - a.score);
		const lead = next && (best.score - next.score > SAME_SCORE ? best.score - next.score : 0);
		routed.set(message_id, { role: best.name, ...(next && { runner_up: next.name, lead }) });
	}
	return routed;
}

/** A match that waits over an edit holds the role that the earlier roles gave it. */
export function withRole(match: Pending, routing: Routing | undefined, roles?: Roles): void {
	for (const name of ['role', 'runner_up', 'lead']) delete match.json[name];
	Object.assign(match.json, routing);
	match.routedBy = roles?.id;
}

/** Whether the match has the role that `roles` give it, or needs none. */
export function keepsRole(match: Pending, roles: Roles | undefined): boolean {
	if (!roles && match.routedBy) withRole(match, undefined);
	return match.routedBy === roles?.id;
}

import type { Client, SearchResult } from '../api/client';
import { LIMITS } from '../api/limits';
import { NO_RETRY } from '../api/retry';
import { overLast } from '../api/semql';
import type { Settings } from './settings';

/** One attempt at the trigger's query over the last `seconds`, with the largest page there is. */
export async function searchRecent(
	client: Client,
	{ target, query }: Settings,
	seconds: number,
	withVectors = false,
): Promise<{ results: SearchResult[]; full: boolean }> {
	const limit = withVectors ? LIMITS.resultsWithVectors : LIMITS.results;
	const { results, truncated } = await client.search(
		{
			...target,
			query: overLast(query.semql, seconds),
			limit,
			include_vector: withVectors || undefined,
		},
		NO_RETRY,
	);
	return { results, full: truncated || results.length >= limit };
}

export const contentOf = ({ content, metadata }: SearchResult): object => ({
	content: content ?? '',
	metadata: metadata ?? {},
	content_missing: false,
});

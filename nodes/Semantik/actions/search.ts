import type { IDataObject } from 'n8n-workflow';
import { LIMITS } from '../api/limits';
import { limitOf } from '../api/semql';
import { CONDITIONS_WITH_TOP } from '../fields/conditions';
import { requiredField } from '../fields/field';
import { optionsPart } from '../fields/form';
import { queryFields, queryOptions, readQuery, scoresEnough, TIME_WINDOW } from '../fields/query';
import { targetOptions } from '../fields/target';
import { toNumber } from '../host/values';
import { CONCURRENCY, type Operation, type Run } from './operation';

const LIMIT = requiredField(
	{
		displayName: 'Limit',
		name: 'limit',
		type: 'number',
		typeOptions: { minValue: 1 },
		default: 50,
		description: 'Max number of results to return',
		hint: 'Semantik gives at most 1,000, and has no next page',
	},
	(value, label) => toNumber(value, label, { min: 1, max: Infinity, whole: true }),
);

const PAGE_WARNINGS = {
	truncated:
		'Semantik cut the results to stay under 8 MiB, so more messages match. Narrow the query.',
	clamped: `Semantik gives at most ${LIMITS.results} results (${LIMITS.resultsWithVectors} with vectors), fewer than Limit asks for. More may match: narrow the query.`,
	full: 'The results fill the limit, so more messages may match. Raise Limit, or narrow the query.',
};

async function searchItem(run: Run, item: number): Promise<IDataObject[]> {
	const { parameters, client } = run;
	const target = run.target(item);
	const query = readQuery(parameters, target.dimensions, item);
	// The service would let the form's limit overrule a LIMIT that the user wrote.
	const wanted = Math.min(LIMIT.read(parameters, item), limitOf(query.semql) ?? Infinity);
	const limit = Math.min(wanted, query.includeVector ? LIMITS.resultsWithVectors : LIMITS.results);
	const { results, truncated } = await client
		.search({
			...target,
			query: query.semql,
			limit,
			include_vector: query.includeVector || undefined,
		})
		.catch(async (error: unknown) => {
			throw query.handWritten ? await client.locateFault(error, query.semql) : error;
		});

	const kept = results.filter(({ score }) => scoresEnough(query, score));
	let page: keyof typeof PAGE_WARNINGS | 'complete' = 'complete';
	// Results are ranked, so once one is below Minimum Score, all that were not sent are too.
	if (kept.length === results.length) {
		if (truncated) page = 'truncated';
		else if (results.length >= limit) page = wanted > limit ? 'clamped' : 'full';
	}
	if (page !== 'complete') run.warn(PAGE_WARNINGS[page]);

	return kept.map((result) => ({
		message_id: result.message_id ?? null,
		score: result.score ?? null,
		content: result.content ?? '',
		metadata: result.metadata ?? {},
		namespace: result.namespace ?? target.namespace,
		...(result.vector && { vector: result.vector }),
		page,
		...(query.includeQuery && { query: query.semql }),
	}));
}

export const search: Operation = {
	resource: 'message',
	menu: {
		name: 'Search',
		value: 'search',
		action: 'Search messages by meaning',
		description:
			'Find stored messages that are about a topic given in plain words, best match first. An empty result means that none is about it.',
	},
	form: [
		...queryFields(CONDITIONS_WITH_TOP),
		LIMIT,
		optionsPart([...queryOptions, TIME_WINDOW, ...targetOptions, CONCURRENCY]),
	],
	start: (run) => ({ run: async (item) => await searchItem(run, item) }),
};

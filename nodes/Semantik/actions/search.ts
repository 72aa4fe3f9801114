import type { IDataObject, INodeProperties } from 'n8n-workflow';
import type { SearchRequest, SearchResult } from '../api/client';
import { largestPage, LIMITS } from '../api/limits';
import { limitOf, overLast } from '../api/semql';
import { CONDITIONS_WITH_TOP } from '../fields/conditions';
import { choiceField, numberIn, requiredField, switchOption } from '../fields/field';
import { optionsPart } from '../fields/form';
import { METADATA_FILTER, readMetadataFilter } from '../fields/metadataFilter';
import {
	queryFields,
	queryOptions,
	readQueryOptions,
	readQueryText,
	scoresEnough,
	TIME_WINDOW,
} from '../fields/query';
import { targetOptions } from '../fields/target';
import { cutAtBreak } from '../host/cutText';
import { secondsSince, startOf } from '../host/times';
import { CONCURRENCY, type Operation, type Run } from './operation';
import { INCLUDE_INPUT } from './output';

/** From version 1.1, what an agent's model is given: each result costs it tokens at every later turn. */
const FOR_A_MODEL = { results: 5, contentBytes: 2000 };

const LIMIT_ENTRY: INodeProperties = {
	displayName: 'Limit',
	name: 'limit',
	type: 'number',
	typeOptions: { minValue: 1 },
	default: 50,
	description: 'Max number of results to return',
	hint: 'Semantik gives at most 1,000, and has no next page',
};

const LIMIT = requiredField(LIMIT_ENTRY, numberIn(LIMIT_ENTRY)).from(1.1, [
	{ displayOptions: { hide: { '@tool': [true] } } },
	{ displayOptions: { show: { '@tool': [true] } }, default: FOR_A_MODEL.results },
]);

const OUTPUT = choiceField({
	displayName: 'Output',
	name: 'output',
	type: 'options',
	noDataExpression: true,
	default: 'results',
	options: [
		{
			name: 'One Item per Result',
			value: 'results',
			description: 'An input with no result gives no item',
		},
		{
			name: 'One Item per Input',
			value: 'perInput',
			description: 'With "found" true or false, and the list of "results"',
		},
	],
});

const CUT_ABOUT = switchOption({
	displayName: 'Cut Long About',
	name: 'cutAbout',
	type: 'boolean',
	default: true,
	description:
		'Whether to search with the start of a text that is over the 4 KB of a query, and not fail',
	displayOptions: { show: { '/queryMode': ['simple'] } },
});

const PAGE_WARNINGS = {
	truncated:
		'Semantik cut the results to stay under 8 MiB, so more messages match. Narrow the query.',
	clamped: `Semantik gives at most ${LIMITS.results} results (${LIMITS.resultsWithVectors} with vectors), fewer than Limit or Metadata Filter needs. More may match: narrow the query.`,
	full: 'The results fill the limit, so more messages may match. Raise Limit, or narrow the query.',
};
const INDEX_LAG = 'A message becomes searchable some seconds after it is published.';

type Page = keyof typeof PAGE_WARNINGS | 'complete';

function resultOf(
	{ parameters, asTool }: Run,
	result: SearchResult,
	namespace: string,
): IDataObject {
	const { message_id = null, score = null, vector } = result;
	const [content, metadata] = [result.content ?? '', result.metadata ?? {}];
	const rest = { metadata, namespace: result.namespace ?? namespace, ...(vector && { vector }) };
	// The order of the fields is that of the columns, in the editor and in a sheet.
	if (parameters.version < 1.1) return { message_id, score, content, ...rest };
	const shown = asTool ? cutAtBreak(content, FOR_A_MODEL.contentBytes) : content;
	return {
		content: shown,
		...(shown !== content && { content_cut: true }),
		score,
		message_id,
		...rest,
	};
}

async function searchItem(run: Run, item: number): Promise<IDataObject[]> {
	const { parameters } = run;
	const target = run.connection(item).target(item);
	const query = {
		...readQueryText(parameters, target, item, CUT_ABOUT.read(parameters, item)),
		...readQueryOptions(parameters, item),
	};
	const filter = readMetadataFilter(parameters, item);
	// The service would let the form's limit overrule a LIMIT that the user wrote.
	const wanted = Math.min(LIMIT.read(parameters, item), limitOf(query.semql) ?? Infinity);
	const largest = largestPage(query.includeVector);
	const limit = filter ? largest : Math.min(wanted, largest);
	const from = query.window && startOf(query.window, run.clock.now());
	let sent = query.semql;
	// A window that begins at a point in time is longer at each attempt.
	const request = (): SearchRequest => {
		if (from !== undefined) sent = overLast(query.semql, secondsSince(from, run.clock.now()));
		return { ...target, query: sent, limit, include_vector: query.includeVector || undefined };
	};
	const { results, truncated } = await run.send(
		item,
		target,
		async (client) =>
			await client.search(request).catch(async (error: unknown) => {
				throw query.handWritten ? await client.locateFault(error, query.semql) : error;
			}),
	);

	const strong = results.filter(({ score }) => scoresEnough(query, score));
	const kept = filter ? strong.filter(({ metadata }) => filter.keeps(metadata)) : strong;
	// Results are ranked, so once one is below Minimum Score, all that were not sent are too.
	const moreUnsent = strong.length === results.length && (truncated || results.length >= limit);
	let page: Page = 'complete';
	if (moreUnsent) page = truncated ? 'truncated' : kept.length < wanted ? 'clamped' : 'full';
	if (kept.length > wanted) page = 'full';
	// Whoever asks for the one best result knows that there may be others.
	if (page !== 'complete' && !(page === 'full' && wanted === 1)) run.warn(PAGE_WARNINGS[page]);
	const ofFilter = filter?.remark();
	if (ofFilter) run.warn(ofFilter);
	else if (kept.length === 0) run.warn(`A search found nothing. ${INDEX_LAG}`, 'info');
	if (query.warning) run.warn(query.warning);
	if (query.aboutCut) run.warn('About was cut to fit into a query: see "about_cut".');

	const found = kept.slice(0, wanted).map((result) => resultOf(run, result, target.namespace));
	const notes = {
		page,
		...(query.aboutCut && { about_cut: true }),
		...(query.includeQuery && { query: sent }),
	};
	if (OUTPUT.read(parameters) === 'perInput')
		return [{ found: found.length > 0, results: found, ...notes }];
	if (found.length === 0 && run.asTool && parameters.version >= 1.1) {
		// The model is not told what other messages hold, since the filter may keep customers apart.
		const whole = ofFilter ? 'None meets the filter on metadata.' : INDEX_LAG;
		const more =
			page === 'complete'
				? whole
				: 'Not all stored messages could be checked: use more specific words.';
		return [{ found: false, message: `No matches. ${more}` }];
	}
	return found.map((result) => ({ ...result, ...notes }));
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
		OUTPUT,
		optionsPart([
			...queryOptions,
			TIME_WINDOW,
			CUT_ABOUT,
			METADATA_FILTER,
			INCLUDE_INPUT,
			...targetOptions,
			CONCURRENCY,
		]),
	],
	start: (run) => ({ run: async (item) => await searchItem(run, item) }),
};

import type { IDataObject, INodeProperties } from 'n8n-workflow';
import type { Client, SearchRequest, SearchResult, Target } from '../api/client';
import { fullSearch, type Shortfall } from '../api/fullSearch';
import { largestPage, LIMITS } from '../api/limits';
import { limitOf } from '../api/semql';
import { Window } from '../api/window';
import { CONDITIONS_WITH_TOP } from '../fields/conditions';
import { choiceField, numberIn, requiredField, switchField, switchOption } from '../fields/field';
import { optionsPart } from '../fields/form';
import { METADATA_FILTER, readMetadataFilter } from '../fields/metadataFilter';
import {
	queryFields,
	queryOptions,
	readQueryOptions,
	readQueryText,
	scoresEnough,
	TIME_WINDOW,
	type QueryOptions,
	type QueryText,
} from '../fields/query';
import { targetOptions } from '../fields/target';
import { SHORTFALLS } from '../host/advice';
import { cutAtBreak } from '../host/cutText';
import { withoutOrigin } from '../host/origin';
import { startOf } from '../host/times';
import { CONCURRENCY, type ItemRunner, type Operation, type Run } from './operation';
import { INCLUDE_INPUT } from './output';

/** What an agent's model is given: each result costs it tokens at every later turn. */
const FOR_A_MODEL = { results: 5, contentBytes: 2000 };

export const LIMIT_ENTRY: INodeProperties = {
	displayName: 'Limit',
	name: 'limit',
	type: 'number',
	typeOptions: { minValue: 1 },
	default: 50,
	description: 'Max number of results to return',
	hint: 'For more than 1,000, turn on Return All',
};

export const RETURN_ALL = switchField({
	displayName: 'Return All',
	name: 'returnAll',
	type: 'boolean',
	default: false,
	description: 'Whether to return all results or only up to a given limit',
});

const LIMIT = requiredField(LIMIT_ENTRY, numberIn(LIMIT_ENTRY)).shownAs(
	{ displayOptions: { show: { returnAll: [false] }, hide: { '@tool': [true] } } },
	{
		displayOptions: { show: { '@tool': [true], returnAll: [false] } },
		default: FOR_A_MODEL.results,
	},
);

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
		'Semantik cut the results to stay under 8 MiB, so more messages match. Turn on Return All.',
	clamped: `Semantik gives at most ${LIMITS.results} results (${LIMITS.resultsWithVectors} with vectors), fewer than Limit or Metadata Filter needs. More may match: turn on Return All.`,
	full: 'The results fill the limit, so more messages may match. Raise Limit, or turn on Return All.',
};
const INDEX_LAG = 'A message becomes searchable some seconds after it is published.';

const ENDS_LOOP =
	'No search of this pass found anything, so Loop Over Items gets no item back, and ends early. To go on, set Output to One Item per Input.';

type PageState = keyof typeof PAGE_WARNINGS | 'complete';

interface Fetched {
	/** The best first. */
	results: SearchResult[];
	/** Why more may match. */
	cut?: 'truncated' | 'filled' | Shortfall;
	/** The SemQL of the first request. */
	sent: string;
}

function resultOf({ asTool }: Run, result: SearchResult, namespace: string): IDataObject {
	const { message_id = null, score = null, vector } = result;
	const content = result.content ?? '';
	const shown = asTool ? cutAtBreak(content, FOR_A_MODEL.contentBytes) : content;
	// The order of the fields is that of the columns, in the editor and in a sheet.
	return {
		content: shown,
		...(shown !== content && { content_cut: true }),
		score,
		message_id,
		metadata: withoutOrigin(result.metadata),
		namespace: result.namespace ?? namespace,
		...(vector && { vector }),
	};
}

/** One page of up to `limit` results, or without a limit all of them. */
async function fetchResults(
	{ send, clock }: Run,
	item: number,
	target: Target,
	query: QueryText & QueryOptions,
	limit?: number,
): Promise<Fetched> {
	const { semql, includeVector: vectors, minScore } = query;
	const from = query.window && startOf(query.window, clock.now());
	// A window that begins at a point in time is longer at each attempt.
	const since = from === undefined ? undefined : { ageMs: (): number => clock.now() - from };
	const sentQueries: string[] = [];
	const search = async (request: () => SearchRequest): ReturnType<Client['search']> =>
		await send(item, target, async (client) => {
			const recorded = (): SearchRequest => {
				const current = request();
				sentQueries[0] ??= current.query;
				return current;
			};
			const isFirst = sentQueries.length === 0;
			return await client.search(recorded).catch(async (error: unknown) => {
				if (isFirst && query.handWritten) throw await client.locateFault(error, semql);
				throw isFirst && query.unworded
					? await client.blameWording(error, target, query.unworded)
					: error;
			});
		});

	if (limit) {
		const { results, truncated } = await new Window(since).search(search, {
			...target,
			query: semql,
			limit,
			include_vector: vectors || undefined,
		});
		const cut = truncated ? 'truncated' : results.length >= limit ? 'filled' : undefined;
		// Results are ranked, so once one is below Minimum Score, all that were not sent are too.
		return {
			results,
			cut: scoresEnough(query, results.at(-1)?.score) ? cut : undefined,
			sent: sentQueries[0],
		};
	}
	const all = new Map<unknown, SearchResult>();
	const onPage = (results: SearchResult[]): void =>
		results.forEach((each) => all.set(each.message_id ?? each, each));
	const cut = await fullSearch({
		send: search,
		target,
		query: semql,
		since,
		vectors,
		minScore,
		onPage,
	});
	return {
		results: [...all.values()].sort((a, b) => (b.score ?? 0) - (a.score ?? 0)),
		cut,
		sent: sentQueries[0],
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
	const all = RETURN_ALL.read(parameters, item);
	// The service would let the form's limit overrule a LIMIT that the user wrote.
	const wanted = Math.min(
		all ? Infinity : LIMIT.read(parameters, item),
		limitOf(query.semql) ?? Infinity,
	);
	const largest = largestPage(query.includeVector);
	const limit = filter ? largest : Math.min(wanted, largest);
	const { results, cut, sent } = await fetchResults(
		run,
		item,
		target,
		query,
		all && (filter || wanted > largest) ? undefined : limit,
	);

	const strong = results.filter(({ score }) => scoresEnough(query, score));
	const kept = filter ? strong.filter(({ metadata }) => filter.keeps(metadata)) : strong;
	let page: PageState = 'complete';
	if (cut) page = cut === 'truncated' ? cut : kept.length < wanted ? 'clamped' : 'full';
	if (kept.length > wanted) page = 'full';
	if (cut && cut in SHORTFALLS)
		run.warn(`These are not all the matches. ${SHORTFALLS[cut as Shortfall]} Narrow the query.`);
	// Whoever asks for the one best result knows that there may be others.
	else if (page !== 'complete' && !(page === 'full' && wanted === 1)) run.warn(PAGE_WARNINGS[page]);
	const ofFilter = filter?.remark();
	if (ofFilter) run.warn(ofFilter);
	else if (kept.length === 0) run.warn(`A search found nothing. ${INDEX_LAG}`, 'info');
	if (query.warning) run.warn(query.warning);
	if (query.aboutCut) run.warn('About was cut to fit into a query: see "about_cut".');

	const found = kept.slice(0, wanted).map((result) => resultOf(run, result, target.namespace));
	const ofPage = {
		page,
		...(query.aboutCut && { about_cut: true }),
		...(query.includeQuery && { query: sent }),
	};
	if (OUTPUT.read(parameters) === 'perInput')
		return [{ found: found.length > 0, results: found, ...ofPage }];
	if (found.length === 0 && run.asTool) {
		// The model is not told what other messages hold, since the filter may keep customers apart.
		const whole = ofFilter ? 'None meets the filter on metadata.' : INDEX_LAG;
		const more =
			page === 'complete'
				? whole
				: 'Not all stored messages could be checked: use more specific words.';
		return [{ found: false, message: `No matches. ${more}` }];
	}
	return found.map((result) => ({ ...result, ...ofPage }));
}

function start(run: Run): ItemRunner {
	const { context, list } = run;
	return {
		work: async () => await list.map((item) => searchItem(run, item)),
		ended(complete) {
			if (!complete || list.outcomes.some(({ parts }) => parts[0].length > 0)) return;
			const { name, alwaysOutputData } = context.getNode();
			const before = context.getParentNodes(name).map((step) => step.name);
			const isLoop = (step: { name: string; type: string }): boolean =>
				step.type.endsWith('.splitInBatches') && before.includes(step.name);
			if (!alwaysOutputData && context.getChildNodes(name).some(isLoop)) run.warn(ENDS_LOOP);
		},
	};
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
		RETURN_ALL,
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
	start,
};

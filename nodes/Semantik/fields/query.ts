import type { INodeProperties } from 'n8n-workflow';
import type { Target } from '../api/client';
import { isObject } from '../api/json';
import { LIMITS } from '../api/limits';
import { writeQuery } from '../api/semql';
import { cutAtBreak } from '../host/cutText';
import type { Parameters } from '../host/parameters';
import { Problem } from '../host/problem';
import { toReach, type Reach } from '../host/times';
import { toNumber, toText } from '../host/values';
import { sentences } from '../host/words';
import { readConditions, toAnchor } from './conditions';
import {
	anyField,
	choiceField,
	optionalField,
	requiredField,
	switchOption,
	type Field,
} from './field';
import { notice, type FormPart } from './form';
import { checkLimits, textBytes } from './queryLimits';
import { worded } from './wording';

export const semqlField = (changes: Partial<INodeProperties>): Field<string> =>
	requiredField(
		{
			displayName: 'Query',
			name: 'query',
			type: 'string',
			typeOptions: { rows: 4 },
			default: '',
			required: true,
			placeholder: 'MATCH DISTANCE("refunds") OR DISTANCE("chargebacks")',
			description:
				'A SemQL query, sent as written. Use Simple mode for text from earlier nodes, which cannot change the query there, and for But Not: a plain NOT leaves out most wanted messages too.',
			...changes,
		},
		// The start is kept, so that lint's line and column are those of the form.
		(value, label) => (isObject(value) ? JSON.stringify(value) : toText(value, label).trimEnd()),
	).asCode();

const MODE = choiceField({
	displayName: 'Query Mode',
	name: 'queryMode',
	type: 'options',
	noDataExpression: true,
	default: 'simple',
	options: [
		{ name: 'Simple', value: 'simple', description: 'Say what you want in plain words' },
		{ name: 'SemQL', value: 'semql', description: "Write in Semantik's query language" },
	],
});

const ABOUT = anyField({
	displayName: 'About',
	name: 'about',
	type: 'string',
	default: '',
	placeholder: 'e.g. a customer asks for a refund',
	description:
		'What the messages should be about, in plain words. They match by meaning, not by keyword. More specific words match less.',
	displayOptions: { show: { queryMode: ['simple'] } },
});

const SEMQL = semqlField({ displayOptions: { show: { queryMode: ['semql'] } } });

const INCLUDE_QUERY = switchOption({
	displayName: 'Include Query',
	name: 'includeQuery',
	type: 'boolean',
	default: true,
	description: 'Whether to add the SemQL that was sent to each item, as "query"',
});

const INCLUDE_VECTOR = switchOption({
	displayName: 'Include Vector',
	name: 'includeVector',
	type: 'boolean',
	default: true,
	description: "Whether to add each message's embedding. A search then gives at most 50 results.",
});

export const minimumScore = (description: string): Field<number | undefined> =>
	optionalField(
		{
			displayName: 'Minimum Score',
			name: 'minScore',
			type: 'number',
			typeOptions: { numberPrecision: 3 },
			default: 0,
			description,
		},
		(value, label) => toNumber(value, label, { min: -1, max: Infinity }),
	).inOptions();

const MIN_SCORE = minimumScore('Leave out messages whose score is below this');

export const TIME_WINDOW = optionalField(
	{
		displayName: 'Time Window',
		name: 'window',
		type: 'string',
		default: '',
		placeholder: 'e.g. 24h',
		description:
			'Only messages published within this time, such as 15m, 24h or 7d, or since a point in time, such as 2026-03-02T09:30:00Z',
	},
	toReach,
).inOptions();

const SEMQL_CLAUSE = /\b(DISTANCE|DIRECTION|CONTRAST) *\( *(["[]|ATTRACT)/;
const SEMQL_IN_ABOUT =
	'About looks like SemQL, but is searched as plain words. To run it as a query, set Query Mode to SemQL.';

const SEMQL_NOTICE = notice('semqlNotice', SEMQL_IN_ABOUT, {
	show: { queryMode: ['simple'], about: [{ _cnd: { regex: SEMQL_CLAUSE.source } }] },
	hide: { about: [{ _cnd: { startsWith: '=' } }] },
});

export const queryFields = (conditions: FormPart): FormPart[] => [
	MODE,
	ABOUT,
	SEMQL_NOTICE,
	conditions,
	SEMQL,
];

export const queryOptions: FormPart[] = [INCLUDE_QUERY, INCLUDE_VECTOR, MIN_SCORE];

export interface QueryText {
	semql: string;
	/** The same conditions as plain clauses, if the node has worded some as comparisons. */
	unworded?: string;
	/** Why a But Not is a plain NOT, if one is. */
	plainNot?: string;
	/** The user wrote the SemQL, so a refusal is worth a call to lint. */
	handWritten: boolean;
	/** About was too long, and only its start is in the query. */
	aboutCut: boolean;
	/** Time Window, if that is a point in time or applies to SemQL. It is for the search to write. */
	window?: Reach;
	warning?: string;
}

export interface QueryOptions {
	includeQuery: boolean;
	includeVector: boolean;
	minScore: number;
}

/** A result that has no score is kept: there is nothing to compare. */
export const scoresEnough = (
	{ minScore }: Pick<QueryOptions, 'minScore'>,
	score: number | undefined,
): boolean => typeof score !== 'number' || score >= minScore;

function buildSemql(
	parameters: Parameters,
	{ namespace, dimensions }: Target,
	item: number,
	cuts: boolean,
): QueryText {
	const about = ABOUT.read(parameters, item);
	const conditions = readConditions(parameters, dimensions, item);
	let aboutCut = false;
	if (about !== undefined) {
		const whole = toAnchor(about, dimensions, ABOUT.label);
		// The service may count the namespace's name towards the same limit.
		const room = LIMITS.query.textBytes - textBytes(conditions) - namespace.length;
		const anchor =
			(cuts && typeof whole === 'string' && room > 0 && cutAtBreak(whole, room)) || whole;
		aboutCut = anchor !== whole;
		conditions.any.unshift({ kind: 'distance', anchor });
	}
	if (conditions.any.length + conditions.all.length === 0) {
		throw new Problem(
			'About is empty',
			'Say what the messages should be about. "But Not" conditions cannot stand alone.',
		);
	}
	checkLimits(conditions);
	const reach = TIME_WINDOW.read(parameters, item);
	const [text, window] = reach && 'text' in reach ? [reach.text] : [undefined, reach];
	const isSemql = typeof about === 'string' && SEMQL_CLAUSE.test(about.slice(0, 200).toUpperCase());
	const { conditions: sent, plainNot } = worded(conditions);
	const warning = sentences(isSemql && SEMQL_IN_ABOUT, plainNot) || undefined;
	const [semql, unworded] = [sent, conditions].map((each) => writeQuery({ ...each, window: text }));
	return {
		semql,
		unworded: unworded === semql ? undefined : unworded,
		plainNot,
		handWritten: false,
		aboutCut,
		window,
		warning,
	};
}

/** `cutsAbout`: an About that is too long is cut, and not refused. */
export function readQueryText(
	parameters: Parameters,
	target: Target,
	item: number,
	cutsAbout = false,
): QueryText {
	if (MODE.read(parameters) !== 'semql') return buildSemql(parameters, target, item, cutsAbout);
	const window = TIME_WINDOW.read(parameters, item);
	return { semql: SEMQL.read(parameters, item), handWritten: true, aboutCut: false, window };
}

export const readQueryOptions = (parameters: Parameters, item = 0): QueryOptions => ({
	includeQuery: INCLUDE_QUERY.read(parameters, item),
	includeVector: INCLUDE_VECTOR.read(parameters, item),
	minScore: MIN_SCORE.read(parameters, item) ?? -Infinity,
});

import type { INodeProperties } from 'n8n-workflow';
import { inputError } from '../api/errors';
import { isObject } from '../api/json';
import { writeQuery } from '../api/semql';
import { conditionsField, readConditions, toAnchor } from './conditions';
import type { Parameters } from './parameters';
import { readChoice, readNumber, readOptional, readSwitch, shown, toText } from './values';

export const semqlField: INodeProperties = {
	displayName: 'Query',
	name: 'query',
	type: 'string',
	typeOptions: { rows: 4 },
	default: '',
	required: true,
	placeholder: 'MATCH DISTANCE("refunds") AND NOT DISTANCE("shipping")',
	description:
		'A SemQL query, sent as written. To look for text from earlier nodes use Simple mode, where that text cannot change the query.',
};

export const queryFields = ({ withTop }: { withTop: boolean }): INodeProperties[] => [
	{
		displayName: 'Query Mode',
		name: 'queryMode',
		type: 'options',
		noDataExpression: true,
		default: 'simple',
		options: [
			{ name: 'Simple', value: 'simple', description: 'Say what you want in plain words' },
			{ name: 'SemQL', value: 'semql', description: "Write in Semantik's query language" },
		],
	},
	{
		displayName: 'About',
		name: 'about',
		type: 'string',
		default: '',
		placeholder: 'e.g. a customer asks for a refund',
		description:
			'What the messages should be about, in plain words. They match by meaning, not by keyword. More specific words match less.',
		displayOptions: { show: { queryMode: ['simple'] } },
	},
	conditionsField(withTop),
	{ ...semqlField, displayOptions: { show: { queryMode: ['semql'] } } },
];

export const queryOptions: INodeProperties[] = [
	{
		displayName: 'Include Query',
		name: 'includeQuery',
		type: 'boolean',
		default: false,
		description: 'Whether to add the SemQL that was sent to each item, as "query"',
	},
	{
		displayName: 'Include Vector',
		name: 'includeVector',
		type: 'boolean',
		default: false,
		description: "Whether to add each message's embedding. A search then gives at most 50 results.",
	},
	{
		displayName: 'Minimum Score',
		name: 'minScore',
		type: 'number',
		typeOptions: { numberPrecision: 3 },
		default: 0,
		description: 'Leave out messages whose score is below this',
	},
	{
		displayName: 'Time Window',
		name: 'window',
		type: 'string',
		default: '',
		placeholder: 'e.g. 24h',
		description: 'Only messages published within this time: 30s, 15m, 24h, 7d or 4w',
		displayOptions: { show: { '/queryMode': ['simple'] } },
	},
];

export interface Query {
	semql: string;
	/** The user wrote the SemQL, so a refusal is worth a call to lint. */
	handWritten: boolean;
	includeQuery: boolean;
	includeVector: boolean;
	minScore: number;
}

/** A result that has no score is kept: there is nothing to judge it by. */
export const scoresEnough = ({ minScore }: Query, score: number | undefined): boolean =>
	typeof score !== 'number' || score >= minScore;

export function readSemql(parameters: Parameters, item: number): string {
	const value = readOptional(parameters, { path: 'query', label: 'Query' }, item);
	// The start is kept, so that lint's line and column are those of the form.
	return isObject(value) ? JSON.stringify(value) : toText(value, 'Query').trimEnd();
}

const WINDOW =
	/^0*([1-9]\d*)\s*(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)$/i;

function readWindow(parameters: Parameters, item: number): string | undefined {
	const value = readOptional(parameters, { path: 'options.window', label: 'Time Window' }, item);
	if (value === undefined) return undefined;
	const [, amount, unit] = WINDOW.exec(String(value).trim()) ?? [];
	// A capital M is months to some and minutes to others.
	if (unit && unit !== 'M') return amount + unit[0].toLowerCase();
	throw inputError(
		`Time Window ${shown(value)} is not a length of time that Semantik knows`,
		'Give a whole number and a unit, such as 30s, 15m, 24h, 7d or 4w.',
	);
}

function buildSemql(parameters: Parameters, dimensions: number, item: number): string {
	const about = readOptional(parameters, { path: 'about', label: 'About' }, item);
	const conditions = readConditions(parameters, dimensions, item);
	if (about !== undefined) {
		conditions.any.unshift({ kind: 'distance', anchor: toAnchor(about, dimensions, 'About') });
	}
	if (conditions.any.length + conditions.all.length === 0) {
		throw inputError(
			'About is empty',
			'Say what the messages should be about. "But Not" conditions cannot stand alone.',
		);
	}
	return writeQuery({ ...conditions, window: readWindow(parameters, item) });
}

export function readQuery(parameters: Parameters, dimensions: number, item: number): Query {
	const modes = ['simple', 'semql'] as const;
	const handWritten =
		readChoice(parameters, { path: 'queryMode', label: 'Query Mode' }, modes) === 'semql';
	const option = (name: string, label: string): boolean =>
		readSwitch(parameters, { path: `options.${name}`, label }, item);
	const minScore = { path: 'options.minScore', label: 'Minimum Score', min: -1, max: Infinity };
	return {
		semql: handWritten ? readSemql(parameters, item) : buildSemql(parameters, dimensions, item),
		handWritten,
		includeQuery: option('includeQuery', 'Include Query'),
		includeVector: option('includeVector', 'Include Vector'),
		minScore: readNumber(parameters, minScore, item) ?? -Infinity,
	};
}

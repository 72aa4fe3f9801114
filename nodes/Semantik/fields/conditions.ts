import type { INodeProperties } from 'n8n-workflow';
import { inputError } from '../api/errors';
import { LIMITS } from '../api/limits';
import type { Anchor, Clause, Conditions } from '../api/semql';
import type { Parameters } from './parameters';
import { readChoice, readNumber, readOptional, toText, type Field } from './values';
import { toVector } from './vector';

const topicList = (
	kind: string,
	field: Pick<INodeProperties, 'displayName' | 'name' | 'description'>,
): INodeProperties => ({
	...field,
	type: 'string',
	typeOptions: { multipleValues: true, multipleValueButtonText: 'Add Topic' },
	default: [],
	displayOptions: { show: { kind: [kind] } },
});

const rowFields: INodeProperties[] = [
	{
		displayName: 'Rule',
		name: 'rule',
		type: 'options',
		default: 'none',
		options: [
			{ name: 'But Not', value: 'none', description: 'Leave out messages that meet this' },
			{ name: 'And Also', value: 'all', description: 'Messages must meet this as well' },
			{ name: 'Or', value: 'any', description: 'Messages may meet this in place of About' },
		],
	},
	{
		displayName: 'Kind',
		name: 'kind',
		type: 'options',
		default: 'topic',
		options: [
			{ name: 'About a Topic', value: 'topic' },
			{
				name: 'In a Direction',
				value: 'direction',
				description: 'In line with what several topics have in common',
			},
			{
				name: 'Like This, Unlike That',
				value: 'contrast',
				description: 'Near some topics and away from others',
			},
			{ name: 'Near a Vector', value: 'vector', description: 'Close to an embedding of your own' },
		],
	},
	{
		displayName: 'Topic',
		name: 'topic',
		type: 'string',
		default: '',
		placeholder: 'e.g. shipping',
		displayOptions: { show: { kind: ['topic'] } },
	},
	{
		displayName: 'Vector',
		name: 'vector',
		type: 'string',
		default: '',
		placeholder: 'e.g. [0.1, -0.2]',
		description: 'As many numbers as the namespace has dimensions',
		displayOptions: { show: { kind: ['vector'] } },
	},
	topicList('direction', {
		displayName: 'Toward',
		name: 'toward',
		description: 'Up to 8 topics. An expression may give a vector in place of a topic.',
	}),
	{
		displayName: 'Cone',
		name: 'cone',
		type: 'number',
		typeOptions: { minValue: 0, maxValue: Math.PI, numberPrecision: 2 },
		default: 1,
		description: 'How far from the direction a message may be, in radians. Smaller matches less.',
		displayOptions: { show: { kind: ['direction'] } },
	},
	topicList('contrast', {
		displayName: 'Like',
		name: 'attract',
		description: 'Up to 8 topics to be near',
	}),
	topicList('contrast', {
		displayName: 'Unlike',
		name: 'repel',
		description: 'Up to 8 topics to be away from',
	}),
];

const topField: INodeProperties = {
	displayName: 'Nearest Only',
	name: 'top',
	type: 'number',
	typeOptions: { minValue: 0, maxValue: LIMITS.query.top },
	default: 0,
	description: 'Only this many of the nearest messages meet the condition. 0 means all.',
	displayOptions: { show: { kind: ['topic', 'vector'] } },
};

/** A subscription refuses `TOP`, so only Search gets that field. */
export const conditionsField = (withTop: boolean): INodeProperties => ({
	displayName: 'Conditions',
	name: 'conditions',
	type: 'fixedCollection',
	typeOptions: { multipleValues: true },
	placeholder: 'Add Condition',
	default: {},
	description:
		'A message must meet About or an "Or", and every "And Also", and no "But Not" condition',
	displayOptions: { show: { queryMode: ['simple'] } },
	options: [
		{
			displayName: 'Condition',
			name: 'values',
			values: withTop ? [...rowFields, topField] : rowFields,
		},
	],
});

/** A list is a vector. Anything else is one piece of text, whatever it holds. */
export const toAnchor = (value: unknown, dimensions: number, label: string): Anchor =>
	Array.isArray(value) ? toVector(value, dimensions, label) : toText(value, label).trim();

/** Nothing for a row that was added and left empty. */
function readClause(
	parameters: Parameters,
	field: (name: string, label: string) => Field,
	dimensions: number,
	item: number,
): Clause | undefined {
	const readList = (name: string, label: string): Anchor[] => {
		const list = field(name, label);
		const entries = Array.from({ length: parameters.rows(list.path) }, (_, index) =>
			readOptional(parameters, { ...list, path: `${list.path}.${index}` }, item),
		).filter((value) => value !== undefined);
		if (entries.length === 0 || entries.length > LIMITS.query.list) {
			throw inputError(
				`${list.label} has ${entries.length} topics; Semantik needs 1 to ${LIMITS.query.list}`,
				'Add or remove topics, or remove the condition.',
			);
		}
		return entries.map((value) => toAnchor(value, dimensions, list.label));
	};
	const kinds = ['topic', 'vector', 'direction', 'contrast'] as const;
	const kind = readChoice(parameters, field('kind', 'Kind'), kinds, item);
	if (kind === 'direction') {
		const cone = readNumber(parameters, { ...field('cone', 'Cone'), min: 0, max: Math.PI }, item);
		return { kind, toward: readList('toward', 'Toward'), cone };
	}
	if (kind === 'contrast') {
		return { kind, attract: readList('attract', 'Like'), repel: readList('repel', 'Unlike') };
	}
	const source = field(kind, kind === 'topic' ? 'Topic' : 'Vector');
	const value = readOptional(parameters, source, item);
	if (value === undefined) return undefined;
	const topRange = { min: 0, max: LIMITS.query.top, whole: true };
	return {
		kind: 'distance',
		anchor: (kind === 'topic' ? toAnchor : toVector)(value, dimensions, source.label),
		top: readNumber(parameters, { ...field('top', 'Nearest Only'), ...topRange }, item),
	};
}

export function readConditions(
	parameters: Parameters,
	dimensions: number,
	item: number,
): Conditions {
	const conditions: Conditions = { any: [], all: [], none: [] };
	for (let row = 0; row < parameters.rows('conditions.values'); row++) {
		const field = (name: string, label: string): Field => ({
			path: `conditions.values.${row}.${name}`,
			label: `${label} of condition ${row + 1}`,
		});
		const rule = readChoice(parameters, field('rule', 'Rule'), ['none', 'all', 'any'], item);
		const clause = readClause(parameters, field, dimensions, item);
		if (clause) conditions[rule].push(clause);
	}
	return conditions;
}

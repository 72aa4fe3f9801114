import type { INodeProperties, INodePropertyOptions } from 'n8n-workflow';
import { LIMITS } from '../api/limits';
import type { Anchor, Clause, Conditions } from '../api/semql';
import type { Parameters } from '../host/parameters';
import { Problem } from '../host/problem';
import { gaveNothing, isBlank, numberOf, toTrimmed } from '../host/values';
import { toVector } from '../host/vector';
import { anyField, choiceField, optionalNumber, type Field } from './field';
import type { FormPart } from './form';
import { FormRows, type FormRow } from './rows';

const topicList = (
	kind: string,
	entry: Pick<INodeProperties, 'displayName' | 'name' | 'description'>,
): Field<unknown> =>
	anyField({
		...entry,
		type: 'string',
		typeOptions: { multipleValues: true, multipleValueButtonText: 'Add Topic' },
		default: [],
		displayOptions: { show: { kind: [kind] } },
	});

const RULES = [
	{ name: 'But Not', value: 'none', description: 'Leave out messages that meet this' },
	{ name: 'And Also', value: 'all', description: 'Messages must meet this as well' },
	{ name: 'Or', value: 'any', description: 'Messages may meet this in place of About' },
] as const;

/** Under But Not, "like this" would leave out what is like this. */
const usualRule = (kind: string): 'all' | 'none' => (kind === 'contrast' ? 'all' : 'none');

const usual = (name: string): INodePropertyOptions & { value: 'usual' } => ({
	name,
	value: 'usual',
	description: 'The usual rule for this Kind',
});

// n8n saves no value that equals the default, so only with one default does a choice outlive a change of Kind.
const RULE = choiceField<'none' | 'all' | 'any' | 'usual'>({
	displayName: 'Rule',
	name: 'rule',
	type: 'options',
	default: 'usual',
	options: [usual('But Not (Default)'), ...RULES],
}).shownAs(
	{
		displayOptions: { show: { kind: ['contrast'] } },
		options: [usual('And Also (Default)'), ...RULES],
	},
	// The editor fills a new row from the last entry of each name, so this one comes last.
	{ displayOptions: { hide: { kind: ['contrast'] } } },
);

const KIND = choiceField({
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
});

const TOPIC = anyField({
	displayName: 'Topic',
	name: 'topic',
	type: 'string',
	default: '',
	placeholder: 'e.g. shipping',
	displayOptions: { show: { kind: ['topic'] } },
});

const VECTOR = anyField({
	displayName: 'Vector',
	name: 'vector',
	type: 'string',
	default: '',
	placeholder: 'e.g. [0.1, -0.2]',
	description: 'As many numbers as the namespace has dimensions',
	displayOptions: { show: { kind: ['vector'] } },
});

const TOWARD = topicList('direction', {
	displayName: 'Toward',
	name: 'toward',
	description: 'Up to 8 topics. An expression may give a vector in place of a topic.',
});

const CONE = optionalNumber(
	{
		displayName: 'Cone',
		name: 'cone',
		type: 'number',
		typeOptions: { minValue: 0, maxValue: Math.PI, numberPrecision: 2 },
		default: 1,
		description: 'How far from the direction a message may be, in radians. Smaller matches less.',
		displayOptions: { show: { kind: ['direction'] } },
	},
	{ fractions: true },
);

const LIKE = topicList('contrast', {
	displayName: 'Like',
	name: 'attract',
	description: 'Up to 8 topics to be near',
});

const UNLIKE = topicList('contrast', {
	displayName: 'Unlike',
	name: 'repel',
	description: 'Up to 8 topics to be away from',
});

const TOP = optionalNumber({
	displayName: 'Nearest Only',
	name: 'top',
	type: 'number',
	typeOptions: { minValue: 0, maxValue: LIMITS.query.top },
	default: 0,
	description: 'Only this many of the nearest messages meet the condition. 0 means all.',
	displayOptions: { show: { kind: ['topic', 'vector'] } },
});

const conditionRows = (...more: FormPart[]): FormRows =>
	new FormRows(
		{
			displayName: 'Conditions',
			name: 'conditions',
			type: 'fixedCollection',
			typeOptions: { multipleValues: true },
			placeholder: 'Add Condition',
			default: {},
			description:
				'A message must meet About or an "Or", and every "And Also", and no "But Not" condition',
			displayOptions: { show: { queryMode: ['simple'] } },
		},
		'Condition',
		[RULE, KIND, TOPIC, VECTOR, TOWARD, CONE, LIKE, UNLIKE, ...more],
	);

export const CONDITIONS = conditionRows();
/** A subscription refuses `TOP`, so only Search shows these. They are read in the same way. */
export const CONDITIONS_WITH_TOP = conditionRows(TOP);

/** Has a word, and no fraction: one bad cell does not make a vector into tags. */
const isTags = (list: unknown[]): boolean =>
	list.some((cell) => typeof cell === 'string' && !isBlank(cell) && Number.isNaN(numberOf(cell))) &&
	!list.some((cell) => Math.abs(numberOf(cell) % 1) > 0);

/** A list of numbers is a vector. Anything else is one piece of text, whatever it holds. */
export function toAnchor(value: unknown, dimensions: number, label: string): Anchor {
	if (!Array.isArray(value)) return toTrimmed(value, label);
	if (value.length === 0) throw gaveNothing(label);
	if (!isTags(value)) return toVector(value, dimensions, label);
	return value
		.filter((tag) => !isBlank(tag))
		.map((tag) => toTrimmed(tag, `A tag in ${label}`))
		.join(', ');
}

/** Nothing for a row that was added and left empty. */
function readClause(
	parameters: Parameters,
	row: FormRow,
	dimensions: number,
	item: number,
): Clause | undefined {
	const readList = ({ path, label }: Field<unknown>): Anchor[] => {
		const entries = Array.from({ length: parameters.rows(path) }, (_, index) => {
			const value = parameters.get(`${path}.${index}`, item);
			if (parameters.gaveNothing(`${path}.${index}`, value)) throw gaveNothing(label);
			return value;
		}).filter((value) => !isBlank(value));
		if (entries.length === 0 || entries.length > LIMITS.query.list) {
			throw new Problem(
				`${label} has ${entries.length} topics; Semantik needs 1 to ${LIMITS.query.list}`,
				'Add or remove topics, or remove the condition.',
			);
		}
		return entries.map((value) => toAnchor(value, dimensions, label));
	};
	const kind = row(KIND).read(parameters, item);
	if (kind === 'direction') {
		return { kind, toward: readList(row(TOWARD)), cone: row(CONE).read(parameters, item) };
	}
	if (kind === 'contrast')
		return { kind, attract: readList(row(LIKE)), repel: readList(row(UNLIKE)) };
	const source = row(kind === 'topic' ? TOPIC : VECTOR);
	const value = source.read(parameters, item);
	if (value === undefined) return undefined;
	return {
		kind: 'distance',
		anchor: (kind === 'topic' ? toAnchor : toVector)(value, dimensions, source.label),
		top: row(TOP).read(parameters, item),
	};
}

export function readConditions(
	parameters: Parameters,
	dimensions: number,
	item: number,
): Conditions {
	const conditions: Conditions = { any: [], all: [], none: [] };
	for (const row of CONDITIONS.read(parameters)) {
		const rule = row(RULE).read(parameters, item);
		const clause = readClause(parameters, row, dimensions, item);
		if (clause) conditions[rule === 'usual' ? usualRule(clause.kind) : rule].push(clause);
	}
	return conditions;
}

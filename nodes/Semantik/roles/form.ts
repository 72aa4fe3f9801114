import { digest } from '../api/digest';
import { excerpt } from '../api/errors';
import { LIMITS } from '../api/limits';
import { anyOfTexts } from '../api/semql';
import { anyField, optionalField, optionalNumber, switchField, type Field } from '../fields/field';
import { notice, type FormPart } from '../fields/form';
import { FormRows, type FormRow } from '../fields/rows';
import type { Parameters } from '../host/parameters';
import { looseText } from '../host/looseText';
import { Problem } from '../host/problem';
import { isBlank, toTrimmed } from '../host/values';

const NAME = optionalField(
	{
		displayName: 'Name',
		name: 'name',
		type: 'string',
		noDataExpression: true,
		default: '',
		placeholder: 'e.g. Billing',
	},
	toTrimmed,
);

const DESCRIPTION = optionalField(
	{
		displayName: 'Description',
		name: 'description',
		type: 'string',
		default: '',
		placeholder: 'e.g. Handles invoices, payments and refunds',
		description: 'One sentence on what the role handles',
	},
	toTrimmed,
);

const EXAMPLES = anyField({
	displayName: 'Examples',
	name: 'examples',
	type: 'string',
	typeOptions: { rows: 3 },
	default: '',
	placeholder: 'e.g. I was charged twice',
	description: 'A few short phrases that such a message might be, one a line',
});

export const ROLES = new FormRows(
	{
		displayName: 'Roles',
		name: 'roles',
		type: 'fixedCollection',
		typeOptions: { multipleValues: true },
		placeholder: 'Add Role',
		default: {},
	},
	'Role',
	[NAME, DESCRIPTION, EXAMPLES],
);

const OUTPUT_PER_ROLE = switchField({
	displayName: 'An Output for Each Role',
	name: 'outputPerRole',
	type: 'boolean',
	noDataExpression: true,
	default: false,
	description:
		'Whether each role gets an output of its own. n8n does not move their wires, so you must mend those whenever you add, remove or move a role.',
	displayOptions: { hide: { '@tool': [true] } },
});

export const outputFields: FormPart[] = [
	OUTPUT_PER_ROLE,
	notice(
		'oneOutputNotice',
		'Each item gets the field "route". To send it on, add a Switch with a rule for each role, and a fallback.',
		{
			show: { outputPerRole: [false] },
		},
	),
];

/** `description` says where a close call goes. */
export const closeCallMargin = (description: string): Field<number | undefined> =>
	optionalNumber(
		{
			displayName: 'Close Call Margin',
			name: 'closeCall',
			type: 'number',
			noDataExpression: true,
			typeOptions: { minValue: 0, maxValue: 1, numberPrecision: 3 },
			default: 0.05,
			description,
		},
		{ fractions: true },
	).inOptions();

export interface Role {
	name: string;
	/** Its description and examples. A message fits the role as well as it fits the nearest of these. */
	texts: string[];
	query: string;
}

export interface Roles {
	list: Role[];
	/** The same for the same roles in the same order. */
	id: string;
	/** The roles' queries, each once, in an order that does not depend on the form's. */
	queries: string[];
	/**
	 * One query of all their texts, if they fit into one. It gives a message its best role's score, but
	 * Semantik sets a broad query a higher bar, so it does not find every message that fits a role.
	 */
	together?: string;
}

/** The service may count the namespace's name towards the bytes of a query. */
const MOST_BYTES = LIMITS.query.textBytes - LIMITS.nameLength;

/** What is too much about `texts` for one query, if anything. */
function excessOf(texts: string[]): string | undefined {
	const bytes = Buffer.byteLength(texts.join(''));
	if (texts.length > LIMITS.query.anchors)
		return `${texts.length} descriptions and examples; Semantik allows ${LIMITS.query.anchors}`;
	return bytes > MOST_BYTES ? `${bytes} bytes of text; Semantik allows ${MOST_BYTES}` : undefined;
}

const distinct = (texts: string[]): string[] => [...new Set(texts)].sort();

function readRole(parameters: Parameters, row: FormRow, number: number, item: number): Role {
	const name = row(NAME).read(parameters);
	if (!name)
		throw new Problem(`Role ${number} has no name`, 'Fill in its Name, or remove the role.');
	const given = row(EXAMPLES).read(parameters, item) ?? [];
	const { label } = row(EXAMPLES);
	// An entry of a list is one example, also if it is a mail of several lines.
	const examples = Array.isArray(given)
		? given.filter((each) => !isBlank(each)).map((each) => toTrimmed(each, label))
		: toTrimmed(given, label).split(/[\r\n]+/);
	const description = row(DESCRIPTION).read(parameters, item) ?? '';
	const texts = distinct([description, ...examples].map((text) => text.trim()).filter(Boolean));
	if (texts.length === 0) {
		throw new Problem(
			`The role "${excerpt(name)}" has no text`,
			'Fill in its Description or Examples. A message is matched against those, and not against the name.',
		);
	}
	const excess = excessOf(texts);
	if (!excess) return { name, texts, query: anyOfTexts(texts) };
	throw new Problem(
		`The role "${excerpt(name)}" has ${excess}`,
		'Remove or shorten some examples.',
	);
}

/** Which of two roles with the same text got a message would be chance. */
function checkNoSharedText(list: Role[]): void {
	const owners = new Map<string, string>();
	for (const { name, texts } of list) {
		for (const text of texts) {
			const owner = owners.get(looseText(text)) ?? name;
			owners.set(looseText(text), owner);
			if (owner === name) continue;
			throw new Problem(
				`The roles "${excerpt(owner)}" and "${excerpt(name)}" both have the text "${excerpt(text)}"`,
				'Remove it from one of them.',
			);
		}
	}
}

/** `otherOutput` is the name of the node's output that belongs to no role. */
export function readRoles(parameters: Parameters, otherOutput: string, item = 0): Roles {
	const list = ROLES.read(parameters).map((row, index) =>
		readRole(parameters, row, index + 1, item),
	);
	if (list.length === 0)
		throw new Problem('Roles has no role', 'Press Add Role, and give it a Name and a Description.');
	const outputs = new Set([looseText(otherOutput)]);
	for (const { name } of list) {
		if (outputs.has(looseText(name)))
			throw new Problem(
				`The name "${excerpt(name)}" is that of two outputs`,
				'Give each role a name of its own.',
			);
		outputs.add(looseText(name));
	}
	checkNoSharedText(list);
	const texts = distinct(list.flatMap((role) => role.texts));
	return {
		list,
		id: digest(list),
		queries: distinct(list.map(({ query }) => query)),
		together: excessOf(texts) ? undefined : anyOfTexts(texts),
	};
}

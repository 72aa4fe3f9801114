import type { Target } from '../../api/client';
import { digest } from '../../api/digest';
import { excerpt } from '../../api/errors';
import { LIMITS } from '../../api/limits';
import { anyOfTexts } from '../../api/semql';
import { anyField, choiceField, optionalField, optionalNumber } from '../../fields/field';
import { notice, since, type FormPart } from '../../fields/form';
import type { QueryText } from '../../fields/query';
import { Rows, type Row } from '../../fields/rows';
import type { Parameters } from '../../host/parameters';
import { looseName } from '../../host/paths';
import { Problem } from '../../host/problem';
import { isBlank, toTrimmed } from '../../host/values';

export const CLOSE_CALL_OUTPUT = 'Close Call';

export const EVENT = choiceField({
	displayName: 'Trigger On',
	name: 'event',
	type: 'options',
	noDataExpression: true,
	default: 'match',
	options: [
		{
			name: 'A Matching Message',
			value: 'match',
			action: 'On a matching message',
			description: 'Runs for each message about your topic',
		},
		{
			name: 'A Message, by Role',
			value: 'role',
			action: 'On a message by role',
			description: 'Sends each message to the output of the role that fits it best',
		},
	],
}).since(1.2);

const FOR_ROLES = { show: { '/event': ['role'] } };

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

const ROLES = new Rows(
	{
		displayName: 'Roles',
		name: 'roles',
		type: 'fixedCollection',
		typeOptions: { multipleValues: true },
		placeholder: 'Add Role',
		default: {},
		displayOptions: { show: { event: ['role'] } },
	},
	'Role',
	[NAME, DESCRIPTION, EXAMPLES],
);

export const CLOSE_CALL = optionalNumber(
	{
		displayName: 'Close Call Margin',
		name: 'closeCall',
		type: 'number',
		noDataExpression: true,
		typeOptions: { minValue: 0, maxValue: 1, numberPrecision: 3 },
		default: 0.05,
		description:
			'Adds the output Close Call, for each message whose best role leads the next by less than this score',
		displayOptions: FOR_ROLES,
	},
	{ fractions: true },
)
	.since(1.2)
	.inOptions();

export const rolesForm: FormPart[] = [
	ROLES,
	notice(
		'rolesNotice',
		'A message that fits no role triggers nothing. Wires stay with the position of an output, so check them after you remove or move a role.',
		FOR_ROLES,
	),
].map((part) => since(1.2, part));

export interface Role {
	name: string;
	/** Its description and examples. A message fits the role as well as it fits the nearest of these. */
	texts: string[];
}

export interface Roles {
	list: Role[];
	/** The same for the same roles in the same order. */
	id: string;
	/** Close Call Margin, or 0. */
	margin: number;
}

function readRole(parameters: Parameters, row: Row, number: number): Role {
	const name = row(NAME).read(parameters);
	if (!name)
		throw new Problem(`Role ${number} has no name`, 'Fill in its Name, or remove the role.');
	const given = row(EXAMPLES).read(parameters) ?? [];
	const examples = [given]
		.flat()
		.filter((each) => !isBlank(each))
		.flatMap((each) => toTrimmed(each, row(EXAMPLES).label).split(/[\r\n]+/));
	const texts = [row(DESCRIPTION).read(parameters) ?? '', ...examples]
		.map((text) => text.trim())
		.filter(Boolean);
	if (texts.length > 0) return { name, texts: [...new Set(texts)] };
	throw new Problem(
		`The role "${excerpt(name)}" has no text`,
		'Fill in its Description or Examples. A message is matched against those, and not against the name.',
	);
}

/** Nothing unless the trigger routes by role. */
export function readRoles(parameters: Parameters): Roles | undefined {
	if (parameters.version < 1.2 || EVENT.read(parameters) !== 'role') return undefined;
	const list = ROLES.read(parameters).map((row, index) => readRole(parameters, row, index + 1));
	if (list.length === 0)
		throw new Problem('Roles has no role', 'Press Add Role, and give it a Name and a Description.');
	const margin = CLOSE_CALL.read(parameters);
	const outputs = new Set(margin === undefined ? [] : [looseName(CLOSE_CALL_OUTPUT)]);
	for (const { name } of list) {
		if (outputs.has(looseName(name)))
			throw new Problem(
				`The name "${excerpt(name)}" is that of two outputs`,
				'Give each role a name of its own.',
			);
		outputs.add(looseName(name));
	}
	return { list, id: digest(list), margin: margin ?? 0 };
}

/** The query that any role's message matches. It does not depend on the order of the roles. */
export function queryOfRoles({ list }: Roles, { namespace }: Target): QueryText {
	const texts = [...new Set(list.flatMap((role) => role.texts))].sort();
	const bytesOf = (all: string[]): number => Buffer.byteLength(all.join(''));
	// The service may count the namespace's name towards the limit.
	const limits = [
		[
			'descriptions and examples',
			LIMITS.query.anchors,
			(all: string[]) => all.length,
			'Remove some examples',
		],
		['bytes of text', LIMITS.query.textBytes - namespace.length, bytesOf, 'Shorten some'],
	] as const;
	for (const [what, limit, sizeOf, fix] of limits) {
		if (sizeOf(texts) <= limit) continue;
		const largest = list.reduce((a, b) => (sizeOf(b.texts) > sizeOf(a.texts) ? b : a));
		throw new Problem(
			`The roles hold ${sizeOf(texts)} ${what}; Semantik allows ${limit}`,
			`${fix}. The role "${excerpt(largest.name)}" has the most: ${sizeOf(largest.texts)}.`,
		);
	}
	return { semql: anyOfTexts(texts), handWritten: false, aboutCut: false };
}

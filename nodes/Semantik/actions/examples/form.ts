import { LIMITS } from '../../api/limits';
import {
	choiceField,
	numberField,
	optionalField,
	requiredField,
	switchOption,
} from '../../fields/field';
import { optionsPart, type FormPart } from '../../fields/form';
import { minimumScore } from '../../fields/query';
import { targetOptions } from '../../fields/target';
import { asSeen, looseText } from '../../host/looseText';
import { Problem } from '../../host/problem';
import { toNamespace } from '../../host/target';
import { checkBytes, isBlank, scalarText, toText, toTrimmed } from '../../host/values';
import { CONCURRENCY, type Run } from '../operation';
import { TEXT, TEXT_FIELD, TEXT_SOURCE } from '../publish/form';
import type { Minimums } from './vote';

/** A label or a set's name, on one line, as metadata can hold it. */
function toShortName(value: unknown, label: string): string {
	const name = toText(value, label)
		.replace(/\p{Cc}+/gu, ' ')
		.trim();
	if (!asSeen(name)) throw new Problem(`${label} is empty`, `Fill in ${label}.`);
	checkBytes(name, LIMITS.metadata.valueBytes, label, 'Shorten it.');
	return name;
}

/** A column of choices, as in Airtable or Notion, gives a list even if only one is chosen. */
export function toLabel(value: unknown, label: string): string {
	const given = Array.isArray(value) && value.length < 2 ? value[0] : value;
	if (isBlank(given) || scalarText(given) !== undefined) return toShortName(given, label);
	throw Array.isArray(given)
		? new Problem(
				`${label} is a list of ${given.length}, and an example has one label`,
				'Keep one in the row. To take the first, add [0] to the name of the field.',
			)
		: new Problem(`${label} is an object, not text`, 'Drag the field inside it that has the name.');
}

function toExamplesNamespace(value: unknown, label: string): string {
	const namespace = toNamespace(value, label);
	if (namespace.toLowerCase() !== 'global') return namespace;
	throw new Problem(
		`${label} is "global", which other customers can read and write`,
		'Create a namespace for your examples alone in the Noetive dashboard, and give its alias.',
	);
}

export const LABEL_SOURCE = choiceField({
	displayName: 'Label Source',
	name: 'labelSource',
	type: 'options',
	noDataExpression: true,
	default: 'value',
	options: [
		{ name: 'Label Below', value: 'value', description: 'Type it, or use an expression' },
		{ name: 'Input Field', value: 'field', description: 'Name a field, such as a column' },
	],
});

export const LABEL = requiredField(
	{
		displayName: 'Label',
		name: 'label',
		type: 'string',
		default: '',
		required: true,
		placeholder: 'e.g. Billing',
		description: 'The right answer for this text, such as its team',
		displayOptions: { show: { labelSource: ['value'] } },
	},
	toLabel,
);

export const LABEL_FIELD = requiredField(
	{
		displayName: 'Label Field',
		name: 'labelField',
		type: 'string',
		requiresDataPath: 'single',
		default: 'label',
		description: 'The name of the input field that holds the right answer, such as the team',
		displayOptions: { show: { labelSource: ['field'] } },
	},
	toTrimmed,
);

export const labelFields: FormPart[] = [LABEL_SOURCE, LABEL, LABEL_FIELD];

export const EXAMPLES_NAMESPACE = requiredField(
	{
		displayName: 'Examples Namespace',
		name: 'examplesNamespace',
		type: 'string',
		default: '',
		required: true,
		placeholder: 'e.g. ticket-examples',
		description:
			'The alias of a namespace that holds only examples. Among messages they would start triggers and crowd searches.',
	},
	toExamplesNamespace,
);

export const EXAMPLE_SET = optionalField(
	{
		displayName: 'Example Set',
		name: 'exampleSet',
		type: 'string',
		default: '',
		placeholder: 'e.g. urgency',
		description:
			'A name that keeps these examples apart from those of other classifiers in the same namespace',
	},
	(value, label) => looseText(toShortName(value, label)),
).inOptions();

export const RAW_TEXT = switchOption({
	displayName: 'Use Text As It Is',
	name: 'rawText',
	type: 'boolean',
	default: true,
	description:
		"Whether to use all of a mail, with its markup, greeting, signature and quoted history, and not only its sender's new words",
});

const MIN_CONFIDENCE = numberField(
	{
		displayName: 'Minimum Confidence',
		name: 'minConfidence',
		type: 'number',
		typeOptions: { minValue: 0, maxValue: 1, numberPrecision: 2 },
		default: 0.7,
		description: 'A text is left unsure if its best label has less than this share of the votes',
	},
	{ fractions: true },
).inOptions();

const MIN_SCORE = minimumScore('A text is left unsure if its nearest example scores below this');

export const minimumOptions: FormPart[] = [MIN_CONFIDENCE, MIN_SCORE];

export const readMinimums = ({ parameters }: Run, item: number): Minimums => ({
	confidence: MIN_CONFIDENCE.read(parameters, item),
	score: MIN_SCORE.read(parameters, item) ?? -Infinity,
});

/** The options that say where a set is. */
export const setOptions: FormPart[] = [
	EXAMPLE_SET,
	...targetOptions.filter(({ path }) => path !== 'options.namespace'),
];

/** The form of an operation that takes a text for each item. */
export const exampleForm = (fields: FormPart[], options: FormPart[] = []): FormPart[] => [
	TEXT_SOURCE,
	TEXT.shownAs({
		description:
			"The text, such as a ticket. Of a mail, plain or HTML, only the sender's new words are used.",
	}),
	TEXT_FIELD,
	...fields,
	EXAMPLES_NAMESPACE,
	optionsPart([...setOptions, ...options, RAW_TEXT, CONCURRENCY]),
];

import { LIMITS } from '../../api/limits';
import { numberField, optionalField, requiredField } from '../../fields/field';
import { optionsPart, type FormPart } from '../../fields/form';
import { minimumScore } from '../../fields/query';
import { targetOptions } from '../../fields/target';
import { cutAtBreak } from '../../host/cutText';
import { asSeen, looseName } from '../../host/paths';
import { Problem } from '../../host/problem';
import { toNamespace } from '../../host/target';
import { checkBytes, toText } from '../../host/values';
import { CONCURRENCY, type Run } from '../operation';
import { TEXT, TEXT_FIELD, TEXT_SOURCE } from '../publish/form';
import { readText } from '../publish/message';
import type { Minimums } from './vote';

/** A text is used as a query, towards whose bytes the service may count the namespace's name. */
export const MOST_TEXT_BYTES = LIMITS.query.textBytes - LIMITS.nameLength;

/** A label or a set's name, on one line, as metadata can hold it. */
function toShortName(value: unknown, label: string): string {
	const name = toText(asSeen(toText(value, label).replace(/\p{Cc}/gu, ' ')), label);
	checkBytes(name, LIMITS.metadata.valueBytes, label, 'Shorten it.');
	return name;
}

function toExamplesNamespace(value: unknown, label: string): string {
	const namespace = toNamespace(value, label);
	if (namespace.toLowerCase() !== 'global') return namespace;
	throw new Problem(
		`${label} is "global", which other customers can read and write`,
		'Create a namespace for your examples alone in the Noetive dashboard, and give its alias.',
	);
}

export const LABEL = requiredField(
	{
		displayName: 'Label',
		name: 'label',
		type: 'string',
		default: '',
		required: true,
		placeholder: 'e.g. Billing',
		description: 'The right answer for this text, such as its team. Drag the column here.',
	},
	toShortName,
);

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
	(value, label) => looseName(toShortName(value, label)),
).inOptions();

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

const MIN_SCORE = minimumScore(
	'A text is left unsure if its nearest example scores below this. Check suggests a value.',
);

export const minimumOptions: FormPart[] = [MIN_CONFIDENCE, MIN_SCORE];

export const readMinimums = ({ parameters }: Run, item: number): Minimums => ({
	confidence: MIN_CONFIDENCE.read(parameters, item),
	score: MIN_SCORE.read(parameters, item) ?? -Infinity,
});

/** An item's text, or as much of its start as fits into a query. */
export function readExampleText(run: Run, item: number): { text: string; isCut: boolean } {
	const whole = readText(run, item).trim();
	const text = cutAtBreak(whole, MOST_TEXT_BYTES).trim();
	return { text, isCut: text !== whole };
}

/** The form of an operation on examples. */
export const exampleForm = (fields: FormPart[], options: FormPart[] = []): FormPart[] => [
	TEXT_SOURCE,
	TEXT.shownAs({
		description: 'The text, such as a ticket. It works best without a greeting and a signature.',
	}),
	TEXT_FIELD,
	...fields,
	EXAMPLES_NAMESPACE,
	optionsPart([
		EXAMPLE_SET,
		...options,
		...targetOptions.filter(({ path }) => path !== 'options.namespace'),
		CONCURRENCY,
	]),
];

import { LIMITS } from '../../api/limits';
import {
	anyField,
	choiceField,
	numberField,
	optionalField,
	optionalNumber,
	switchOption,
} from '../../fields/field';
import { optionsPart, type FormPart } from '../../fields/form';
import { targetOptions } from '../../fields/target';
import { toTrimmed } from '../../host/values';
import { CONCURRENCY } from '../operation';
import { INCLUDE_INPUT } from '../output';
import { metadataFields } from './metadata';

const KEY_WARNING =
	'Semantik forgets a key after 5 minutes, so a row that is imported again later is stored again. To prevent that, note its message ID in a Data Table.';

export const TEXT_SOURCE = choiceField({
	displayName: 'Text Source',
	name: 'textSource',
	type: 'options',
	noDataExpression: true,
	default: 'value',
	options: [
		{ name: 'Text Below', value: 'value', description: 'Type it, or use an expression' },
		{ name: 'Input Field', value: 'field', description: 'Name a field. Faster for many items.' },
	],
});

export const TEXT = anyField({
	displayName: 'Text',
	name: 'text',
	type: 'string',
	typeOptions: { rows: 3 },
	default: '',
	description:
		'The message to store, up to 32 KB. It is found by meaning, so it should make sense on its own.',
	displayOptions: { show: { textSource: ['value'] } },
});

export const TEXT_FIELD = optionalField(
	{
		displayName: 'Text Field',
		name: 'textField',
		type: 'string',
		requiresDataPath: 'single',
		default: 'text',
		description: 'The name of the input field that holds the message',
		displayOptions: { show: { textSource: ['field'] } },
	},
	toTrimmed,
);

export const ACK = choiceField({
	displayName: 'Acknowledge When',
	name: 'ack',
	type: 'options',
	default: 'stored',
	description: 'When Semantik confirms a message. At present both mean that it is on disk.',
	options: [
		{ name: 'Stored', value: 'stored' },
		{ name: 'Durable', value: 'durable' },
	],
}).inOptions();

export const FIT = switchOption({
	displayName: 'Fit Metadata to Limits',
	name: 'fitMetadata',
	type: 'boolean',
	default: true,
	description:
		'Whether to shorten or leave out metadata that is past a limit, and not fail. The output lists each change.',
});

export const KEY = anyField({
	displayName: 'Idempotency Key',
	name: 'idempotencyKey',
	type: 'string',
	default: '',
	description:
		'A message sent again under the same key within 5 minutes is stored once, even from another execution. Retries are safe without this.',
	hint: KEY_WARNING,
}).inOptions();

export const SPLIT = switchOption({
	displayName: 'Split Long Text',
	name: 'splitText',
	type: 'boolean',
	default: true,
	description:
		'Whether to publish text over 32 KB, or over Part Size, as several messages. Each gets "part" and "parts" in its metadata.',
});

export const VECTOR = anyField({
	displayName: 'Vector',
	name: 'vector',
	type: 'string',
	default: '',
	placeholder: 'e.g. [0.1, -0.2]',
	description: "An embedding of your own, used in place of the text's. Text may then be empty.",
}).inOptions();

export const WAIT = switchOption({
	displayName: 'Wait Until Searchable',
	name: 'waitUntilSearchable',
	type: 'boolean',
	default: true,
	description:
		'Whether to go on only when Search can find the message. This makes billed searches.',
});

export const WAIT_LIMIT = numberField(
	{
		displayName: 'Wait Until Searchable: Limit (Seconds)',
		name: 'searchableWait',
		type: 'number',
		typeOptions: { minValue: 0, maxValue: 3600 },
		default: 30,
		description: 'After this long the item goes on with "searchable" set to false',
		displayOptions: { show: { waitUntilSearchable: [true] } },
	},
	{ fractions: true },
).inOptions();

export const PART_SIZE = optionalNumber({
	displayName: 'Split Long Text: Part Size (Bytes)',
	name: 'partSize',
	type: 'number',
	typeOptions: { minValue: 100, maxValue: LIMITS.textBytes },
	default: 2000,
	description:
		'Longer text is split into parts of up to this size. Short parts match better, and are cheaper to give to a model.',
	displayOptions: { hide: { splitText: [false] } },
}).inOptions();

export const ADD_TIME = switchOption({
	displayName: 'Add Publish Time',
	name: 'addPublishTime',
	type: 'boolean',
	default: true,
	description:
		'Whether to store the time of publishing in the metadata, as "published_at". Semantik keeps no order of its own.',
	hint: 'A retry keeps the time. Another execution has another, so Semantik may refuse it under an Idempotency Key that you repeat.',
});

export const textFields: FormPart[] = [TEXT_SOURCE, TEXT, TEXT_FIELD];

export const publishForm: FormPart[] = [
	...textFields,
	...metadataFields,
	optionsPart([
		ACK,
		FIT,
		KEY,
		SPLIT,
		PART_SIZE,
		ADD_TIME,
		INCLUDE_INPUT,
		VECTOR,
		WAIT,
		WAIT_LIMIT,
		...targetOptions,
		CONCURRENCY,
	]),
];

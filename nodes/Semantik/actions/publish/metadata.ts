import type { INodeExecutionData } from 'n8n-workflow';
import { isObject, parseObject } from '../../api/json';
import { anyField, choiceField } from '../../fields/field';
import type { FormPart } from '../../fields/form';
import { Rows } from '../../fields/rows';
import type { Parameters } from '../../host/parameters';
import { Problem } from '../../host/problem';
import { checkWhole, isBlank, scalarText, shown, toText } from '../../host/values';
import { noSuchField, pickField } from './inputFields';
import { metadataLabel, type Entry } from './metadataLimits';

const SOURCE = choiceField({
	displayName: 'Metadata Source',
	name: 'metadataMode',
	type: 'options',
	noDataExpression: true,
	default: 'fields',
	options: [
		{ name: 'Names and Values Below', value: 'fields' },
		{ name: 'JSON', value: 'json' },
		{ name: 'Input Fields', value: 'inputFields' },
	],
});

const NAME = anyField({ displayName: 'Name', name: 'name', type: 'string', default: '' });
const VALUE = anyField({ displayName: 'Value', name: 'value', type: 'string', default: '' });

const ROWS = new Rows(
	{
		displayName: 'Metadata',
		name: 'metadata',
		type: 'fixedCollection',
		typeOptions: { multipleValues: true },
		placeholder: 'Add Metadata',
		default: {},
		description: 'Short labels that come back with the message. Up to 16, of 256 bytes each.',
		displayOptions: { show: { metadataMode: ['fields'] } },
	},
	'Entry',
	[NAME, VALUE],
);

const JSON_FIELD = anyField({
	displayName: 'Metadata (JSON)',
	name: 'metadataJson',
	type: 'json',
	default: '{}',
	description:
		'A JSON object of up to 16 short labels that come back with the message, such as {"source": "email"}',
	displayOptions: { show: { metadataMode: ['json'] } },
});

const NAMES_FIELD = anyField({
	displayName: 'Metadata Fields',
	name: 'metadataFields',
	type: 'string',
	requiresDataPath: 'multiple',
	default: '',
	placeholder: 'e.g. author, link',
	description: 'Names of input fields, with commas between. Each is stored under its own name.',
	displayOptions: { show: { metadataMode: ['inputFields'] } },
});

export const metadataFields: FormPart[] = [SOURCE, ROWS, JSON_FIELD, NAMES_FIELD];

type RawEntry = [name: unknown, value: unknown];

/** Far more than can be fitted into the limits, and small enough to scan with a pattern. */
const LONGEST_JSON = 1_000_000;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|[\d.eE+-]+/g;

function entriesOfJson(value: unknown): RawEntry[] {
	if (value === undefined) return [];
	let object: unknown = value;
	if (typeof value === 'string') {
		if (value.length > LONGEST_JSON) {
			throw new Problem(
				`${JSON_FIELD.label} is ${value.length} characters; the limit is ${LONGEST_JSON}`,
				'Metadata is for short labels. Move long values into Text.',
			);
		}
		// An id such as 1234567890123456789 would lose its last digits as a number.
		const keepDigits = (token: string): string =>
			/^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${token}"` : token;
		const text = value.trim();
		object = parseObject(text) && parseObject(text.replace(STRING_OR_NUMBER, keepDigits));
	}
	if (isObject(object)) return Object.entries(object);
	throw new Problem(
		`${JSON_FIELD.label} is not a JSON object: ${shown(value)}`,
		'Write it as {"name": "value"}, with double quotes, or use an expression that gives an object.',
	);
}

function cleanEntries(raw: RawEntry[]): Entry[] {
	const entries: Entry[] = [];
	for (const [rawName, value] of raw) {
		if (value === undefined || value === null || (isBlank(rawName) && isBlank(value))) continue;
		const name = toText(rawName, `The name of metadata value ${shown(value)}`).trim();
		const text = scalarText(value) ?? JSON.stringify(value);
		entries.push([name, checkWhole(text, metadataLabel(name))]);
	}
	return entries;
}

/** Reads an item's metadata as text entries. The limits are checked apart from this. */
export function metadataReader(
	parameters: Parameters,
	items: INodeExecutionData[],
): (item: number) => Entry[] {
	const source = SOURCE.read(parameters);
	if (source === 'json') {
		return (item) =>
			parameters.once(entriesOfJson, JSON_FIELD.path, () =>
				cleanEntries(entriesOfJson(JSON_FIELD.read(parameters, item))),
			);
	}
	if (source === 'fields') {
		const rows = ROWS.read(parameters);
		return (item) =>
			cleanEntries(
				rows.map((row) => [row(NAME).raw(parameters, item), row(VALUE).raw(parameters, item)]),
			);
	}
	// Rows may lack a field here and there, but a name that no row has is a typing mistake.
	const exists = new Map<string, boolean>();
	return (item) => {
		const names = String(NAMES_FIELD.read(parameters, item) ?? '').split(',');
		const raw = names
			.map((name) => name.trim())
			.filter(Boolean)
			.map((name): RawEntry => {
				if (!exists.has(name)) {
					exists.set(
						name,
						items.some(({ json }) => pickField(json, name) !== undefined),
					);
				}
				if (!exists.get(name)) throw noSuchField(NAMES_FIELD.label, name, items[item].json);
				return [name, pickField(items[item].json, name)];
			});
		return cleanEntries(raw);
	};
}

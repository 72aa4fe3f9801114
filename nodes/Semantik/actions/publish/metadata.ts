import type { IDataObject } from 'n8n-workflow';
import { anyField, choiceField } from '../../fields/field';
import type { FormPart } from '../../fields/form';
import { Rows } from '../../fields/rows';
import { namesIn, ownName } from '../../host/paths';
import { Problem } from '../../host/problem';
import { checkWhole, isBlank, scalarText, shown, toText } from '../../host/values';
import type { Run } from '../operation';
import { pickField } from './inputFields';
import { toMetadataObject } from './metadataJson';
import { hasControl, metadataLabel, type Entry } from './metadataLimits';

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
}).asCode();

const NAMES_FIELD = anyField({
	displayName: 'Metadata Fields',
	name: 'metadataFields',
	type: 'string',
	requiresDataPath: 'multiple',
	default: '',
	placeholder: 'e.g. author, link',
	description: 'Names of input fields, with commas between. Each is stored under its own name.',
	displayOptions: { show: { metadataMode: ['inputFields'] } },
}).asCode();

export const metadataFields: FormPart[] = [SOURCE, ROWS, JSON_FIELD, NAMES_FIELD];

type RawEntry = [name: unknown, value: unknown];

/** A line break at the edge of a cell is not meant. Spaces alone are kept, as they may be. */
function withoutEdgeBreaks(text: string): string {
	const trimmed = text.trim();
	if (trimmed === text) return text;
	const edges =
		text.slice(0, text.length - text.trimStart().length) + text.slice(text.trimEnd().length);
	return hasControl(edges) ? trimmed : text;
}

function cleanEntries(raw: RawEntry[], warnings: string[]): Entry[] {
	const entries: Entry[] = [];
	for (const [rawName, value] of raw) {
		if (isBlank(rawName) && isBlank(value)) continue;
		const name = toText(rawName, `The name of metadata value ${shown(value)}`).trim();
		const label = metadataLabel(name);
		if (value === undefined || value === null) {
			warnings.push(
				`${label} has no value in some items, and was left out there. Check its spelling.`,
			);
		} else if (typeof value === 'number' && !Number.isFinite(value)) {
			throw new Problem(
				`${label} is ${value}, not a number`,
				'Check the step or the expression that made it.',
			);
		} else {
			entries.push([
				name,
				checkWhole(withoutEdgeBreaks(scalarText(value) ?? JSON.stringify(value)), label),
			]);
		}
	}
	return entries;
}

function entriesOfRows({ parameters }: Run, item: number, warnings: string[]): RawEntry[] {
	return ROWS.read(parameters).map((row) => {
		const [name, value] = [row(NAME).raw(parameters, item), row(VALUE).raw(parameters, item)];
		if (!isBlank(value) && parameters.isBareTemplate(row(VALUE).path, value)) {
			warnings.push(
				`The expressions in ${metadataLabel(String(name))} gave nothing in some items. Check their spelling.`,
			);
		}
		return [name, value];
	});
}

function entriesOfFields(json: IDataObject, names: string[], warnings: string[]): RawEntry[] {
	const pick = (name: string): unknown => pickField(json, name, NAMES_FIELD.label);
	const entries: RawEntry[] = [];
	for (let index = 0; index < names.length; index++) {
		let name = names[index];
		// A column such as "City, State" that was typed and not dragged.
		const joined = `${name}, ${names[index + 1]}`;
		if (pick(name) === undefined && index + 1 < names.length && pick(joined) !== undefined)
			[name, index] = [joined, index + 1];
		const value = pick(name);
		if (value !== undefined)
			entries.push([Object.hasOwn(json, name) ? name : ownName(name), value]);
		else
			warnings.push(
				`${NAMES_FIELD.label} names "${ownName(name)}", which some items do not have, so it was left out there. Check its spelling.`,
			);
	}
	return entries;
}

/** An item's metadata as text entries. The limits are checked apart from this. */
export function readMetadata(run: Run, item: number, warnings: string[]): Entry[] {
	const { parameters, items } = run;
	const source = SOURCE.read(parameters);
	if (source === 'fields') return cleanEntries(entriesOfRows(run, item, warnings), warnings);
	if (source === 'json') {
		const object = parameters.once(toMetadataObject, JSON_FIELD.path, () =>
			toMetadataObject(
				JSON_FIELD.read(parameters, item) ?? {},
				JSON_FIELD.label,
				parameters.version >= 1.1,
			),
		);
		return cleanEntries(Object.entries(object), warnings);
	}
	const names = parameters.once(namesIn, NAMES_FIELD.path, () => {
		const given = NAMES_FIELD.read(parameters, item) ?? '';
		return Array.isArray(given) ? given.map(String) : namesIn(String(given));
	});
	return cleanEntries(entriesOfFields(items[item].json, names, warnings), warnings);
}

import type { IDataObject } from 'n8n-workflow';
import { anyField, choiceField } from '../../fields/field';
import type { FormPart } from '../../fields/form';
import { FormRows } from '../../fields/rows';
import { pickField } from '../../host/inputFields';
import { METADATA_SOURCE } from '../../host/origin';
import { namesIn, ownName } from '../../host/paths';
import { Problem } from '../../host/problem';
import { checkWhole, isBlank, scalarText, shown, toTrimmed } from '../../host/values';
import type { Run } from '../operation';
import { toMetadataObject } from './metadataJson';
import { hasControl, metadataLabel, type MetadataPair } from './metadataLimits';

const SOURCE = choiceField({
	displayName: 'Metadata Source',
	name: METADATA_SOURCE,
	type: 'options',
	noDataExpression: true,
	default: 'fields',
	options: [
		{ name: 'Names and Values Below', value: 'fields' },
		{ name: 'JSON', value: 'json' },
		{ name: 'Input Fields', value: 'inputFields' },
	],
});

// A field that is dragged here gives its name, and not its value.
const NAME = anyField({
	displayName: 'Name',
	name: 'name',
	type: 'string',
	requiresDataPath: 'single',
	default: '',
});
const VALUE = anyField({ displayName: 'Value', name: 'value', type: 'string', default: '' });

const ROWS = new FormRows(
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

export const METADATA_PATHS = [ROWS.path, JSON_FIELD.path];

export const metadataFields: FormPart[] = [SOURCE, ROWS, JSON_FIELD, NAMES_FIELD];

type RawPair = [name: unknown, value: unknown];

/** The names whose value is empty or not there, and those of them whose value is not there. */
type Lacking = { blank: string[]; missing: string[] };

/** Drops a line break at either end of a value, as a sheet's cell often has. Spaces alone are kept. */
function withoutEdgeBreaks(text: string): string {
	const trimmed = text.trim();
	if (trimmed === text) return text;
	const edges =
		text.slice(0, text.length - text.trimStart().length) + text.slice(text.trimEnd().length);
	return hasControl(edges) ? trimmed : text;
}

/** Turns names and values into text. A value that is not there is left out. Adds the names of such values to `lacking`. */
function cleanEntries(raw: RawPair[], lacking: Lacking): MetadataPair[] {
	const entries: MetadataPair[] = [];
	for (const [rawName, value] of raw) {
		if (isBlank(rawName) && isBlank(value)) continue;
		if (isBlank(rawName)) {
			throw new Problem(
				`The metadata value ${shown(value)} has no name`,
				'Fill in its Name, or remove it.',
			);
		}
		const name = toTrimmed(rawName, 'A name in Metadata');
		const label = metadataLabel(name);
		if (isBlank(value)) lacking.blank.push(name);
		if (value === undefined) lacking.missing.push(name);
		if (value === undefined || value === null) continue;
		if (typeof value === 'number' && !Number.isFinite(value)) {
			throw new Problem(
				`${label} is ${value}, not a number`,
				'Check the step or the expression that made it.',
			);
		}
		entries.push([
			name,
			checkWhole(withoutEdgeBreaks(scalarText(value) ?? JSON.stringify(value)), label),
		]);
	}
	return entries;
}

function entriesOfRows({ parameters }: Run, item: number, warnings: string[]): RawPair[] {
	return ROWS.read(parameters).map((row) => {
		const [name, value] = [row(NAME).raw(parameters, item), row(VALUE).raw(parameters, item)];
		const dragged = parameters.draggedField(row(NAME).path);
		if (dragged) {
			throw new Problem(
				`${row(NAME).label} is an expression that gives the value of "${dragged.join('.')}", not its name`,
				`Switch it to Fixed and type ${dragged.at(-1)}. For names that come from the data, set Metadata Source to JSON.`,
			);
		}
		if (!isBlank(value) && parameters.isBareTemplate(row(VALUE).path, value)) {
			warnings.push(
				`The expressions in ${metadataLabel(String(name))} gave nothing in some items. Check their spelling.`,
			);
		}
		return [typeof name === 'string' ? ownName(name) : name, value];
	});
}

/** Each of `names` with its value in `json`, which is nothing if the item lacks it. */
function pickAll(json: IDataObject, names: string[]): Array<[name: string, value: unknown]> {
	const pick = (name: string): unknown => pickField(json, name, NAMES_FIELD.label);
	const picked: Array<[string, unknown]> = [];
	for (let index = 0; index < names.length; index++) {
		const value = pick(names[index]);
		// A column such as "City, State" that was typed and not dragged.
		const joined = `${names[index]}, ${names[index + 1]}`;
		const whole = value === undefined && index + 1 < names.length ? pick(joined) : undefined;
		picked.push(whole === undefined ? [names[index], value] : [joined, whole]);
		if (whole !== undefined) index++;
	}
	return picked;
}

const entriesOfFields = (json: IDataObject, names: string[]): RawPair[] =>
	pickAll(json, names).map(([name, value]) => [
		Object.hasOwn(json, name) ? name : ownName(name),
		value,
	]);

const readNames = ({ parameters }: Run, item: number): string[] =>
	parameters.once(namesIn, NAMES_FIELD.path, () => {
		const given = NAMES_FIELD.read(parameters, item) ?? '';
		return Array.isArray(given) ? given.map(String) : namesIn(String(given));
	});

/** An item's metadata as text entries. `withinLimits` checks their sizes. */
export function readMetadata(
	run: Run,
	item: number,
): { entries: MetadataPair[]; warnings: string[] } & Lacking {
	const { parameters, items } = run;
	const source = SOURCE.read(parameters);
	const read = (): ReturnType<typeof readMetadata> => {
		const warnings: string[] = [];
		let raw: RawPair[];
		if (source === 'fields') raw = entriesOfRows(run, item, warnings);
		else if (source === 'inputFields')
			raw = entriesOfFields(items[item].json, readNames(run, item));
		else {
			const given = JSON_FIELD.read(parameters, item) ?? {};
			raw = Object.entries(toMetadataObject(given, JSON_FIELD.label));
		}
		const lacking: Lacking = { blank: [], missing: [] };
		const entries = cleanEntries(raw, lacking);
		return { entries, warnings, blank: lacking.blank, missing: lacking.missing };
	};
	if (source === 'inputFields') return read();
	return parameters.once(readMetadata, source === 'json' ? JSON_FIELD.path : ROWS.path, read);
}

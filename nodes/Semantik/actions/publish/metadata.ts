import type { IDataObject } from 'n8n-workflow';
import { anyField, choiceField } from '../../fields/field';
import type { FormPart } from '../../fields/form';
import { Rows } from '../../fields/rows';
import { namesIn, ownName } from '../../host/paths';
import { Problem } from '../../host/problem';
import { checkWhole, isBlank, scalarText, shown, toTrimmed } from '../../host/values';
import type { Run } from '../operation';
import { fieldNames, pickField } from './inputFields';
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

const NAME = anyField({ displayName: 'Name', name: 'name', type: 'string', default: '' })
	// A field that is dragged here then gives its name, and not its value.
	.from(1.2, [{ requiresDataPath: 'single' }]);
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
		if (isBlank(rawName)) {
			throw new Problem(
				`The metadata value ${shown(value)} has no name`,
				'Fill in its Name, or remove it.',
			);
		}
		const name = toTrimmed(rawName, 'A name in Metadata');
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
		const dragged = parameters.version >= 1.2 && parameters.draggedField(row(NAME).path);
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
		return [parameters.version >= 1.2 && typeof name === 'string' ? ownName(name) : name, value];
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

function entriesOfFields(json: IDataObject, names: string[], warnings: string[]): RawEntry[] {
	return pickAll(json, names).flatMap(([name, value]): RawEntry[] => {
		if (value !== undefined) return [[Object.hasOwn(json, name) ? name : ownName(name), value]];
		warnings.push(
			`${NAMES_FIELD.label} names "${ownName(name)}", which some items do not have, so it was left out there. Check its spelling.`,
		);
		return [];
	});
}

const readNames = ({ parameters }: Run, item: number): string[] =>
	parameters.once(namesIn, NAMES_FIELD.path, () => {
		const given = NAMES_FIELD.read(parameters, item) ?? '';
		return Array.isArray(given) ? given.map(String) : namesIn(String(given));
	});

/** From version 1.2, a name that no item of a list has is a slip. A single item may well lack a field. */
export async function checkMetadataFields(run: Run): Promise<void> {
	const { parameters, items, loop } = run;
	if (parameters.version < 1.2 || items.length < 2 || SOURCE.read(parameters) !== 'inputFields')
		return;
	if (parameters.isExpression(NAMES_FIELD.path)) return;
	const names = readNames(run, 0);
	let missing = names;
	await loop.each(items.length, (item) => {
		const lacking = pickAll(items[item].json, names).filter(([, value]) => value === undefined);
		missing = missing.filter((name) => lacking.some(([other]) => other === name));
		return missing.length > 0;
	});
	if (missing.length === 0) return;
	throw new Problem(
		`${NAMES_FIELD.label} names "${ownName(missing[0])}", which none of the ${items.length} items has`,
		`Correct its spelling, or remove it. The first item has: ${fieldNames(items[0].json)}.`,
	);
}

/** An item's metadata as text entries. The limits are checked apart from this. */
export function readMetadata(run: Run, item: number): { entries: Entry[]; warnings: string[] } {
	const { parameters, items } = run;
	const source = SOURCE.read(parameters);
	const read = (): ReturnType<typeof readMetadata> => {
		const warnings: string[] = [];
		let raw: RawEntry[];
		if (source === 'fields') raw = entriesOfRows(run, item, warnings);
		else if (source === 'inputFields')
			raw = entriesOfFields(items[item].json, readNames(run, item), warnings);
		else {
			const given = JSON_FIELD.read(parameters, item) ?? {};
			raw = Object.entries(toMetadataObject(given, JSON_FIELD.label, parameters.version >= 1.1));
		}
		return { entries: cleanEntries(raw, warnings), warnings };
	};
	if (source === 'inputFields') return read();
	return parameters.once(readMetadata, source === 'json' ? JSON_FIELD.path : ROWS.path, read);
}

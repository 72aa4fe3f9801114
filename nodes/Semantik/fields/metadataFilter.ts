import type { Parameters } from '../host/parameters';
import { valueAt } from '../host/paths';
import { Problem } from '../host/problem';
import { isBlank, toText } from '../host/values';
import { choiceField, requiredField } from './field';
import { Rows } from './rows';

function toFilled(value: unknown, label: string): string {
	if (!isBlank(value)) return toText(value, label).trim();
	throw new Problem(
		`${label} is empty`,
		'An empty filter is never taken as no filter. Fill it in, or remove it from Metadata Filter.',
	);
}

const NAME = requiredField(
	{ displayName: 'Name', name: 'name', type: 'string', default: '', placeholder: 'e.g. customer' },
	toFilled,
);

const OPERATOR = choiceField({
	displayName: 'Operator',
	name: 'operator',
	type: 'options',
	default: 'is',
	options: [
		{ name: 'Is', value: 'is' },
		{ name: 'Is Not', value: 'isNot', description: 'Also holds for a message without this name' },
	],
});

const VALUE = requiredField(
	{
		displayName: 'Value',
		name: 'value',
		type: 'string',
		default: '',
		description: 'Capital and small letters differ',
	},
	toFilled,
);

export const METADATA_FILTER = new Rows(
	{
		displayName: 'Metadata Filter',
		name: 'metadataFilter',
		type: 'fixedCollection',
		typeOptions: { multipleValues: true },
		placeholder: 'Add Filter',
		default: {},
		description:
			'Keeps only messages whose metadata meets every filter. Semantik cannot filter, so the node does.',
	},
	'Filter',
	[NAME, OPERATOR, VALUE],
	'options.',
);

export type MetadataFilter = (metadata: unknown) => boolean;

/** Nothing if there is no filter. */
export function readMetadataFilter(
	parameters: Parameters,
	item: number,
): MetadataFilter | undefined {
	const filters = METADATA_FILTER.read(parameters).map((row) => ({
		name: row(NAME).read(parameters, item),
		equal: row(OPERATOR).read(parameters, item) === 'is',
		value: row(VALUE).read(parameters, item),
	}));
	if (filters.length === 0) return undefined;
	return (metadata) =>
		filters.every(({ name, equal, value }) => {
			const stored = valueAt(metadata, [name]);
			return (typeof stored === 'string' && stored.trim() === value) === equal;
		});
}

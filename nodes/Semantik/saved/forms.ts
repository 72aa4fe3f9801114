import type { INodeProperties, INodePropertyCollection } from 'n8n-workflow';
import { byLabel, displayedIf, fixed } from '../fields/form';
import { TIME_WINDOW } from '../fields/query';

// n8n saves no value that equals its default, and drops any that the form lacks. So the form of an
// earlier version is today's, with the fields that it had, and the defaults that decide its wires and conditions. nodes.ts reads them.

/** Of both nodes. A new node gets the last. */
export const VERSIONS = [1, 1.1, 1.2, 1.3, 1.4];

/** Those of the trigger's options that stood at the top of its form in `version`. */
export const switchesAtTop = (version: number): string[] =>
	version >= 1.3 ? [] : version >= 1.1 ? ['includeContent', 'catchUp'] : ['catchUp'];

const inputField = (displayName: string, name: string, holds: string): INodeProperties => ({
	displayName,
	name,
	type: 'string',
	requiresDataPath: 'single',
	default: '',
	description: `The name of the input field that holds ${holds}`,
});

/** Publish had these before version 1.2. Each names an input field for the option `standsFor`. */
export const NAMED_FIELDS = [
	{
		standsFor: { name: 'idempotencyKey', label: 'Idempotency Key' },
		entry: inputField('Idempotency Key Field', 'idempotencyKeyField', 'the idempotency key'),
	},
	{
		standsFor: { name: 'vector', label: 'Vector' },
		entry: inputField('Vector Field', 'vectorField', 'an embedding of your own'),
	},
];

function withOptions(entry: INodeProperties, more: INodeProperties[]): INodeProperties {
	return { ...entry, options: [...(entry.options as INodeProperties[]), ...more].sort(byLabel) };
}

const hasOption = ({ options = [] }: INodeProperties, wanted: string): boolean =>
	options.some(({ name }) => name === wanted);

/** In version 1 every kind of condition started as But Not. */
function withButNot(conditions: INodeProperties): INodeProperties {
	const [row] = conditions.options as INodePropertyCollection[];
	const [rule, , ...others] = row.values;
	const options = rule.options!.slice(1);
	const values = [{ ...rule, options, default: 'none', displayOptions: undefined }, ...others];
	return { ...conditions, options: [{ ...row, values }] };
}

/** The trigger's Options as `version` has them, after the switches that it has at the top. */
function triggerOptions(version: number, entry: INodeProperties): INodeProperties[] {
	const all = entry.options as INodeProperties[];
	const isAtTop = ({ name }: INodeProperties): boolean => switchesAtTop(version).includes(name);
	const rest = { ...entry, options: all.filter((option) => !isAtTop(option)) };
	return [...all.filter(isAtTop), withOptions(rest, version < 1.1 ? TIME_WINDOW.entries : [])];
}

/** What stands for one of today's entries in a node of `version`. */
function inVersion(version: number, entry: INodeProperties): INodeProperties[] {
	const { name } = entry;
	if (version < 1.4 && name === 'outputPerRole') return [{ ...entry, default: true }];
	if (version < 1.3 && hasOption(entry, 'catchUp')) return triggerOptions(version, entry);
	if (version < 1.2 && name === 'options' && hasOption(entry, 'vector'))
		return [
			withOptions(
				entry,
				NAMED_FIELDS.map((field) => field.entry),
			),
		];
	if (version < 1.1 && name === 'conditions') return [withButNot(entry)];
	return [entry];
}

/** One form for all versions. An entry that differs is there once for each, shown by `@version`. */
export const forAllVersions = (today: INodeProperties[]): INodeProperties[] =>
	today.flatMap((entry) => {
		const forms = VERSIONS.map((version) => inVersion(version, entry));
		if (forms.every(([form]) => form === entry)) return [entry];
		return forms.flatMap(
			(form, index) =>
				displayedIf({ show: { '@version': [VERSIONS[index]] } }, form.map(fixed)).entries,
		);
	});

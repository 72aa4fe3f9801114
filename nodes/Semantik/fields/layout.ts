import type { INodeProperties } from 'n8n-workflow';
import type { Parameters } from './parameters';
import { readNumber, type Field, type Range } from './values';

/** The Options of a form, in the alphabetical order that n8n's forms keep. */
export const optionsField = (options: INodeProperties[]): INodeProperties => ({
	displayName: 'Options',
	name: 'options',
	type: 'collection',
	placeholder: 'Add Option',
	default: {},
	options: options.toSorted((a, b) => a.displayName.localeCompare(b.displayName)),
});

/** Shows `fields` for one operation only, on top of their own conditions. */
export const shownFor = (
	resource: string,
	operation: string,
	fields: INodeProperties[],
): INodeProperties[] =>
	fields.map((field) => ({
		...field,
		displayOptions: {
			show: { resource: [resource], operation: [operation], ...field.displayOptions?.show },
		},
	}));

/** A number in Options: what the form shows and what the reader checks, written once. */
export interface NumberOption extends Field, Range {
	initial: number;
	description: string;
}

export function numberOption(option: NumberOption): INodeProperties {
	const { path, label, min, max, initial, description } = option;
	const form = { displayName: label, name: path.replace('options.', ''), description };
	return {
		...form,
		type: 'number',
		typeOptions: { minValue: min, maxValue: max },
		default: initial,
	};
}

export const readNumberOption = (parameters: Parameters, option: NumberOption, item = 0): number =>
	readNumber(parameters, option, item) ?? option.initial;

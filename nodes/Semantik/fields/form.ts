import type { IDisplayOptions, INodeProperties } from 'n8n-workflow';
import { Problem } from '../host/problem';

/** A part of a form. */
export interface FormPart {
	/** Where its value is saved, if it is one field. */
	path?: string;
	/** Several if each has its own `displayOptions`. */
	entries: INodeProperties[];
}

export const fixed = (entry: INodeProperties): FormPart => ({ entries: [entry] });

export const entriesOf = (parts: FormPart[]): INodeProperties[] =>
	parts.flatMap(({ entries }) => entries);

/** An option that is read from the top of the form would be ignored in silence. */
function checkPlace(option: FormPart): FormPart {
	if (option.path === undefined || option.path.startsWith('options.')) return option;
	throw new Problem(
		`The option "${option.path}" is declared without .inOptions()`,
		'Add that call.',
	);
}

/** The order in which n8n's forms list their options. */
export const byLabel = (a: INodeProperties, b: INodeProperties): number =>
	a.displayName.localeCompare(b.displayName);

export const optionsPart = (options: FormPart[]): FormPart =>
	fixed({
		displayName: 'Options',
		name: 'options',
		type: 'collection',
		placeholder: 'Add Option',
		default: {},
		options: entriesOf(options.map(checkPlace)).sort(byLabel),
	});

export const hasOption = (form: FormPart[], { entries: [wanted] }: FormPart): boolean =>
	entriesOf(form).some(({ options = [] }) => options.some(({ name }) => name === wanted.name));

/**
 * Adds conditions to those that `parts` have. n8n stops checking at a condition whose field holds an
 * expression, so the new ones come first. Its own `updateDisplayOptions` would put them last.
 */
export const displayedIf = ({ show, hide }: IDisplayOptions, parts: FormPart[]): FormPart => ({
	entries: entriesOf(parts).map(({ displayOptions: own, ...entry }) => ({
		...entry,
		displayOptions: {
			...own,
			...(show && { show: { ...show, ...own?.show } }),
			...(hide && { hide: { ...hide, ...own?.hide } }),
		},
	})),
});

/** For `displayOptions`: the option was added and holds something. */
export const IS_SET = [{ _cnd: { exists: true } } as const];

/** A remark that the form shows while its `displayOptions` hold. */
export const notice = (name: string, text: string, displayOptions?: IDisplayOptions): FormPart =>
	fixed({ displayName: text, name, type: 'notice', default: '', displayOptions });

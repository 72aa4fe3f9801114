import type { IDisplayOptions, INodeProperties } from 'n8n-workflow';
import { Problem } from '../host/problem';

/** Of both nodes. A new node gets the last. */
export const VERSIONS = [1, 1.1, 1.2];

/** A part of a form, which may differ between node versions. */
export interface FormPart {
	/** Where its value is saved, if it is one field. */
	path?: string;
	/** None if the version lacks it, and several if each has its own `displayOptions`. */
	at(version: number): INodeProperties[];
}

export const fixed = (entry: INodeProperties): FormPart => ({ at: () => [entry] });

export const entriesAt = (parts: FormPart[], version: number): INodeProperties[] =>
	parts.flatMap((part) => part.at(version));

/** An option that is read from the top of the form would be ignored in silence. */
function checkPlace(option: FormPart): FormPart {
	if (option.path === undefined || option.path.startsWith('options.')) return option;
	throw new Problem(
		`The option "${option.path}" is declared without .inOptions()`,
		'Add that call.',
	);
}

/** The Options of a form, in the alphabetical order that n8n's forms keep. */
export const optionsPart = (options: FormPart[]): FormPart => ({
	at: (version) => [
		{
			displayName: 'Options',
			name: 'options',
			type: 'collection',
			placeholder: 'Add Option',
			default: {},
			options: entriesAt(options.map(checkPlace), version).sort((a, b) =>
				a.displayName.localeCompare(b.displayName),
			),
		},
	],
});

/** n8n stops checking at a condition whose field holds an expression, so `show` comes first. */
const narrowed = (entry: INodeProperties, show: IDisplayOptions['show']): INodeProperties => ({
	...entry,
	displayOptions: { ...entry.displayOptions, show: { ...show, ...entry.displayOptions?.show } },
});

/** Shows `parts` only where `show` holds, on top of their own conditions. */
export const shownFor = (show: IDisplayOptions['show'], parts: FormPart[]): FormPart[] =>
	parts.map((part) => ({ at: (version) => part.at(version).map((each) => narrowed(each, show)) }));

/** Hides `parts` where `hide` holds, on top of their own conditions. */
export const hiddenFor = (hide: IDisplayOptions['hide'], parts: FormPart[]): FormPart[] =>
	parts.map((part) => ({
		at: (version) =>
			part.at(version).map((each) => ({
				...each,
				displayOptions: { ...each.displayOptions, hide: { ...hide, ...each.displayOptions?.hide } },
			})),
	}));

/** One form for all versions. A part that differs is there once for each, shown by `@version`. */
export const buildForm = (parts: FormPart[]): INodeProperties[] =>
	parts.flatMap((part) => {
		const forms = new Set(VERSIONS.map((version) => JSON.stringify(part.at(version))));
		if (forms.size === 1) return part.at(VERSIONS[0]);
		return VERSIONS.flatMap((version) =>
			part.at(version).map((entry) => narrowed(entry, { '@version': [version] })),
		);
	});

/** Shows `part` from `version` on. */
export const since = (version: number, part: FormPart): FormPart => ({
	at: (each) => (each < version ? [] : part.at(each)),
});

/** Shows `part` in the versions before `version`. */
export const before = (version: number, part: FormPart): FormPart => ({
	at: (each) => (each < version ? part.at(each) : []),
});

/** For `displayOptions`: the option was added and holds something. */
export const IS_SET = [{ _cnd: { exists: true } } as const];

/** A remark that the form shows, from version 1.1, while its `displayOptions` hold. */
export const notice = (name: string, text: string, displayOptions: IDisplayOptions): FormPart =>
	since(1.1, fixed({ displayName: text, name, type: 'notice', default: '', displayOptions }));

import type { INodeProperties, INodePropertyOptions } from 'n8n-workflow';
import type { Parameters } from '../host/parameters';
import { Problem } from '../host/problem';
import { gaveNothing, isBlank, toChoice, toNumber } from '../host/values';
import type { FormPart } from './form';

/** `value` is never blank. */
type Parse<T> = (value: unknown, label: string) => T;

interface Declaration<T> {
	entries: INodeProperties[];
	parse: Parse<T>;
	/** What a field that is blank or not there stands for. */
	unset(label: string): T;
	path: string;
	label: string;
	code?: boolean;
}

/** A parameter, declared once: its form entry, where it is saved, its default and its reader. */
export class Field<T> implements FormPart {
	readonly path: string;
	readonly label: string;
	readonly entries: INodeProperties[];

	constructor(private readonly declared: Declaration<T>) {
		this.path = declared.path;
		this.label = declared.label;
		this.entries = declared.entries;
	}

	/** A field left blank is not set. An expression that gives nothing is a mistake, not a default. */
	read(parameters: Parameters, item = 0): T {
		const { parse, unset, path, label, code } = this.declared;
		return parameters.once(this, path, () => {
			const value = this.raw(parameters, item);
			if (parameters.gaveNothing(path, value, code)) throw gaveNothing(label);
			return isBlank(value) ? unset(label) : parse(value, label);
		});
	}

	/** The value as n8n gives it, for a field in which nothing has a meaning of its own. */
	raw(parameters: Parameters, item: number): unknown {
		const { path, label } = this;
		if (!parameters.isExpression(path) && parameters.isUnevaluated(path)) {
			throw new Problem(
				`${label} holds an expression, but is set to Fixed, so the braces would be taken as text`,
				`Switch ${label} from Fixed to Expression, or remove the braces.`,
			);
		}
		return parameters.get(path, item);
	}

	/** Whether it is in the saved node at all, as an option is once it is added. */
	isSet(parameters: Parameters): boolean {
		return parameters.isSet(this.path);
	}

	/** For SemQL or JSON, in which expressions that give nothing may well leave something whole. */
	asCode(): Field<T> {
		return new Field({ ...this.declared, code: true });
	}

	inOptions(): Field<T> {
		return this.under('options');
	}

	/** The same field inside the collection or row at `path`. `suffix` tells it from its like. */
	under(path: string, suffix = ''): Field<T> {
		const label = this.label + suffix;
		return new Field({ ...this.declared, path: `${path}.${this.path}`, label });
	}

	/** The form has one entry for each of `changes`, whose `displayOptions` must exclude each other. */
	shownAs(...changes: Array<Partial<INodeProperties>>): Field<T> {
		const entries = changes.map((change) => ({ ...this.entries[0], ...change }));
		return new Field({ ...this.declared, entries });
	}
}

const declare = <T>(
	form: INodeProperties,
	parse: Parse<T>,
	unset: Declaration<T>['unset'],
): Field<T> =>
	new Field({ parse, unset, entries: [form], path: form.name, label: form.displayName });

/** Reads as nothing unless it is filled in. The form's default is only what it starts with. */
export const optionalField = <T>(form: INodeProperties, parse: Parse<T>): Field<T | undefined> =>
	declare<T | undefined>(form, parse, () => undefined);

/** For a value that can be checked only together with others, such as a vector's length. */
export const anyField = (form: INodeProperties): Field<unknown> =>
	optionalField(form, (value) => value);

/** `parse` is given a blank value too, and refuses it. */
export const requiredField = <T>(form: INodeProperties, parse: Parse<T>): Field<T> =>
	declare(form, parse, (label) => parse(undefined, label));

const defaultedField = <T>(form: INodeProperties, parse: Parse<T>): Field<T> =>
	declare(form, parse, (label) => parse(form.default, label));

type Choices<T> = Omit<INodeProperties, 'options'> & {
	options: Array<INodePropertyOptions & { value: T }>;
};

export function choiceField<const T extends string>(form: Choices<T>): Field<T> {
	const choices = form.options.map((option): T => option.value);
	return defaultedField(form, (value, label) => toChoice(value, label, choices));
}

const toSwitch: Parse<boolean> = (value, label) =>
	toChoice(value, label, ['false', 'true']) === 'true';

export const switchField = (form: INodeProperties): Field<boolean> =>
	declare(form, toSwitch, () => form.default === true);

/** A switch in Options is off until it is added. It arrives on, since that is why it is added. */
export const switchOption = (form: INodeProperties & { default: true }): Field<boolean> =>
	declare(form, toSwitch, () => false).inOptions();

/** Checks the range that the form shows. A number is whole unless `fractions` is set. */
export function numberIn(form: INodeProperties, { fractions = false } = {}): Parse<number> {
	const { minValue: min = 0, maxValue: max = Infinity } = form.typeOptions ?? {};
	return (value, label) => toNumber(value, label, { min, max, whole: !fractions });
}

export const numberField = (form: INodeProperties, kind?: { fractions: boolean }): Field<number> =>
	defaultedField(form, numberIn(form, kind));

export const optionalNumber = (
	form: INodeProperties,
	kind?: { fractions: boolean },
): Field<number | undefined> => optionalField(form, numberIn(form, kind));

import { excerpt, inputError, type SemantikError } from '../api/errors';
import { LIMITS } from '../api/limits';
import type { Parameters } from './parameters';

/** A parameter, with the name that the form shows for it. */
export interface Field {
	path: string;
	label: string;
}

export const isBlank = (value: unknown): boolean =>
	value === undefined || value === null || (typeof value === 'string' && value.trim() === '');

export const gaveNothing = (label: string): SemantikError =>
	inputError(
		`The expression in ${label} gave nothing`,
		'Check that this item has the field that the expression names, or filter such items out first.',
	);

/** A field left blank is not set. An expression that gives nothing is a mistake, not a default. */
export function readOptional(parameters: Parameters, { path, label }: Field, item = 0): unknown {
	const value = parameters.get(path, item);
	if (!isBlank(value)) return value;
	if (parameters.isExpression(path)) throw gaveNothing(label);
	return undefined;
}

/** Text for a string, a number, a boolean or a date; nothing for a list or an object. */
export function scalarText(value: unknown): string | undefined {
	if (typeof value !== 'object' || value === null) return String(value);
	// Date and Luxon's DateTime both write themselves as ISO 8601.
	const written: unknown =
		'toJSON' in value && typeof value.toJSON === 'function' && value.toJSON();
	return typeof written === 'string' ? written : undefined;
}

export function checkWhole(text: string, label: string): string {
	if (text.isWellFormed()) return text;
	throw inputError(
		`${label} holds half of an emoji or another two-part character`,
		'Cutting text with slice() or substring() does this. Cut it elsewhere, or use Array.from(text).slice(0, n).join("").',
	);
}

export function toText(value: unknown, label: string): string {
	if (isBlank(value)) throw inputError(`${label} is empty`, `Fill in ${label}.`);
	const text = scalarText(value);
	if (text === undefined || Number.isNaN(value)) {
		const what = Array.isArray(value) ? 'a list' : text === undefined ? 'an object' : 'NaN';
		throw inputError(
			`${label} is ${what}, not text`,
			'Pick a field that holds text, or add .toJsonString() to the expression.',
		);
	}
	return checkWhole(text, label);
}

export function checkBytes(text: string, limit: number, label: string, fix: string): void {
	const bytes = Buffer.byteLength(text);
	if (bytes <= limit) return;
	throw inputError(
		`${label} is ${bytes} bytes; Semantik allows ${limit}`,
		`Accented letters and emoji take 2 to 4 bytes each. ${fix}`,
	);
}

const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

/** NaN for anything but a number or its decimal text. `Number` alone reads "" and null as 0. */
export function numberOf(value: unknown): number {
	if (typeof value === 'number') return value;
	return typeof value === 'string' && DECIMAL.test(value.trim()) ? Number(value) : NaN;
}

export interface Range {
	min: number;
	max: number;
	whole?: boolean;
}

export const shown = (value: unknown): string =>
	excerpt(typeof value === 'number' ? String(value) : String(JSON.stringify(value)));

export function toNumber(value: unknown, label: string, { min, max, whole }: Range): number {
	const number = numberOf(value);
	if (number >= min && number <= max && (!whole || Number.isInteger(number))) return number;
	const range = max === Infinity ? `of ${min} or more` : `from ${min} to ${max}`;
	throw inputError(
		`${label} is ${isBlank(value) ? 'empty' : shown(value)}`,
		`Give a ${whole ? 'whole ' : ''}number ${range}, with no thousands separator or decimal comma.`,
	);
}

export function readNumber(
	parameters: Parameters,
	field: Field & Range,
	item = 0,
): number | undefined {
	const value = readOptional(parameters, field, item);
	return value === undefined ? undefined : toNumber(value, field.label, field);
}

export function readChoice<T extends string>(
	parameters: Parameters,
	field: Field,
	choices: readonly [T, ...T[]],
	item = 0,
): T {
	const value = readOptional(parameters, field, item) ?? choices[0];
	const typed = String(value).trim().toLowerCase();
	const choice = choices.find((name) => name.toLowerCase() === typed);
	if (choice) return choice;
	throw inputError(`${field.label} is ${shown(value)}`, `Use one of: ${choices.join(', ')}.`);
}

export const readSwitch = (parameters: Parameters, field: Field, item = 0): boolean =>
	readChoice(parameters, field, ['false', 'true'], item) === 'true';

/** A namespace alias or a group name. */
export function toName(value: unknown, label: string): string {
	const name = toText(value, label).trim();
	if (/^[\w-]+$/.test(name) && name.length <= LIMITS.nameLength) return name;
	throw inputError(
		`${label} ${shown(name)} is not a name that Semantik accepts`,
		`Use 1 to ${LIMITS.nameLength} of: letters A to Z, digits, "_" and "-".`,
	);
}

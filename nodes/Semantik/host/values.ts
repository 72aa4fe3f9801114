import { excerpt } from '../api/errors';
import { LIMITS } from '../api/limits';
import { Problem } from './problem';

export const isBlank = (value: unknown): boolean =>
	value === undefined || value === null || (typeof value === 'string' && value.trim() === '');

/** A text without a letter or a digit, such as a lone emoji, may mean nothing to a model. */
export const hasWords = (text: string): boolean => /[\p{L}\p{N}]/u.test(text);

export const gaveNothing = (label: string): Problem =>
	new Problem(
		`The expression in ${label} gave nothing`,
		'Check that this item has the fields that it names, spelled in the same way, or filter such items out first.',
	);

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
	throw new Problem(
		`${label} holds half of an emoji or another two-part character`,
		'Cutting text with slice() or substring() does this. Cut it elsewhere, or use Array.from(text).slice(0, n).join("").',
	);
}

export function toText(value: unknown, label: string): string {
	if (isBlank(value)) throw new Problem(`${label} is empty`, `Fill in ${label}.`);
	const text = scalarText(value);
	if (text === undefined || Number.isNaN(value)) {
		const what = Array.isArray(value) ? 'a list' : text === undefined ? 'an object' : 'NaN';
		throw new Problem(
			`${label} is ${what}, not text`,
			'Pick a field that holds text, or add .toJsonString() to the expression.',
		);
	}
	return checkWhole(text, label);
}

export const toTrimmed = (value: unknown, label: string): string => toText(value, label).trim();

export function checkBytes(text: string, limit: number, label: string, fix: string): void {
	const bytes = Buffer.byteLength(text);
	if (bytes <= limit) return;
	throw new Problem(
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
	throw new Problem(
		`${label} is ${isBlank(value) ? 'empty' : shown(value)}`,
		`Give a ${whole ? 'whole ' : ''}number ${range}, with no thousands separator or decimal comma.`,
	);
}

export function toChoice<T extends string>(value: unknown, label: string, choices: T[]): T {
	const typed = String(value).trim().toLowerCase();
	const choice = choices.find((name) => name.toLowerCase() === typed);
	if (choice) return choice;
	throw new Problem(`${label} is ${shown(value)}`, `Use one of: ${choices.join(', ')}.`);
}

/** A namespace alias or a group name. */
export function toName(value: unknown, label: string): string {
	const name = toTrimmed(value, label);
	if (/^[\w-]+$/.test(name) && name.length <= LIMITS.nameLength) return name;
	throw new Problem(
		`${label} ${shown(name)} is not a name that Semantik accepts`,
		`Use 1 to ${LIMITS.nameLength} of: letters A to Z, digits, "_" and "-".`,
	);
}

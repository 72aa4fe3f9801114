import type { IDataObject } from 'n8n-workflow';
import { excerpt, inputError, type SemantikError } from '../api/errors';
import { isBlank } from './values';

/** A step of `a.b`, `a[0]` or `a["b c"]`, which is how the editor writes a dragged field. */
const STEP = /\[(["'])(.*?)\1\]|[^.[\]]+/g;

/** The field with exactly this name, or else the one at this path. */
export function pickField(json: IDataObject, name: string): unknown {
	if (Object.hasOwn(json, name)) return json[name];
	let value: unknown = json;
	for (const [step, , quoted] of name.matchAll(STEP)) {
		const key = quoted ?? step;
		if (typeof value !== 'object' || value === null || !Object.hasOwn(value, key)) return undefined;
		value = Reflect.get(value, key);
	}
	return value;
}

export const noSuchField = (label: string, name: string, json: IDataObject): SemantikError =>
	inputError(
		`${label} names "${excerpt(name)}", which the input does not have`,
		`Give the field's name, not its value. The item has: ${excerpt(Object.keys(json).join(', '), 200) || 'no fields'}.`,
	);

export function requireField(json: IDataObject, name: string, label: string): unknown {
	const value = pickField(json, name);
	if (value === undefined) throw noSuchField(label, name, json);
	if (!isBlank(value)) return value;
	throw inputError(
		`${label} names "${excerpt(name)}", which is empty in this item`,
		'Fill the field, or filter such items out first.',
	);
}

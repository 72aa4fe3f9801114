import type { IDataObject } from 'n8n-workflow';
import { excerpt } from '../../api/errors';
import { stepsOf, valueAt } from '../../host/paths';
import { Problem } from '../../host/problem';
import { isBlank } from '../../host/values';

/** The field with exactly this name, or else the one at this path. */
export const pickField = (json: IDataObject, name: string): unknown =>
	Object.hasOwn(json, name) ? json[name] : valueAt(json, stepsOf(name));

export const noSuchField = (label: string, name: string, json: IDataObject): Problem =>
	new Problem(
		`${label} names "${excerpt(name)}", which the input does not have`,
		`Give the field's name, not its value. The item has: ${excerpt(Object.keys(json).join(', '), 200) || 'no fields'}.`,
	);

export function requireField(json: IDataObject, name: string, label: string): unknown {
	const value = pickField(json, name);
	if (value === undefined) throw noSuchField(label, name, json);
	if (!isBlank(value)) return value;
	throw new Problem(
		`${label} names "${excerpt(name)}", which is empty in this item`,
		'Fill the field, or filter such items out first.',
	);
}

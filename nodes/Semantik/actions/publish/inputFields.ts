import type { IDataObject } from 'n8n-workflow';
import { excerpt } from '../../api/errors';
import { stepsOf, valueAt } from '../../host/paths';
import { Problem } from '../../host/problem';

/** As a person reads a column's name: without its capitals, or white space that cannot be seen. */
const loosely = (name: string): string =>
	name.normalize().trim().replace(/\s+/g, ' ').toLowerCase();

function looseStep(value: unknown, step: string, label: string): unknown {
	if (typeof value !== 'object' || value === null) return undefined;
	if (Object.hasOwn(value, step)) return valueAt(value, [step]);
	const wanted = loosely(step);
	const fitting = Object.keys(value).filter((key) => loosely(key) === wanted);
	if (fitting.length < 2) return fitting.length === 1 ? valueAt(value, fitting) : undefined;
	throw new Problem(
		`${label} names "${excerpt(step)}", which fits several fields: ${excerpt(JSON.stringify(fitting), 200)}`,
		'Drag the one that you mean into the field.',
	);
}

/** The field with exactly this name or path, or else the only one that differs in capitals or spaces. */
export function pickField(json: IDataObject, name: string, label: string): unknown {
	if (Object.hasOwn(json, name)) return json[name];
	const steps = stepsOf(name);
	const atPath =
		steps.length > 0
			? steps.reduce<unknown>((value, step) => looseStep(value, step, label), json)
			: undefined;
	return atPath === undefined && steps[0] !== name ? looseStep(json, name, label) : atPath;
}

const fieldNames = (json: IDataObject): string =>
	excerpt(Object.keys(json).join(', '), 200) || 'no fields';

/** The value may be empty, but the field must be there. */
export function requireField(json: IDataObject, name: string, label: string): unknown {
	const value = pickField(json, name, label);
	if (value !== undefined) return value;
	throw new Problem(
		`${label} names "${excerpt(name)}", which the input does not have`,
		`Give the field's name, not its value. The item has: ${fieldNames(json)}.`,
	);
}

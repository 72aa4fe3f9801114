import type { IDataObject, INodeExecutionData } from 'n8n-workflow';
import { excerpt } from '../api/errors';
import { looseText } from './looseText';
import { ownName, stepsOf, valueAt } from './paths';
import { Problem } from './problem';

function looseStep(value: unknown, step: string, label: string): unknown {
	if (typeof value !== 'object' || value === null) return undefined;
	if (Object.hasOwn(value, step)) return valueAt(value, [step]);
	const wanted = looseText(step);
	const fitting = Object.keys(value).filter((key) => looseText(key) === wanted);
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

export const fieldNames = (json: IDataObject): string =>
	excerpt(Object.keys(json).join(', '), 200) || 'no fields';

/** The names at the top of any item of a list, as a person reads them. Made only for an error. */
const columns = new WeakMap<INodeExecutionData[], Set<string>>();

/** The value may be empty, but the field must be there. */
export function requireField(
	items: INodeExecutionData[],
	item: number,
	name: string,
	label: string,
): unknown {
	const value = pickField(items[item].json, name, label);
	if (value !== undefined) return value;
	if (!columns.has(items)) {
		const names = new Set(items.flatMap(({ json }) => Object.keys(json)));
		columns.set(items, new Set([...names].map(looseText)));
	}
	// n8n leaves an empty cell of a sheet out of its item.
	if (columns.get(items)!.has(looseText(ownName(name)))) return null;
	throw new Problem(
		`${label} names "${excerpt(name)}", which the input does not have`,
		`Give the field's name, not its value. If this is a row of a sheet, its cell may be empty. The item has: ${fieldNames(items[item].json)}.`,
	);
}

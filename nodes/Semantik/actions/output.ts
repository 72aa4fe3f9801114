import type { IDataObject, INodeExecutionData } from 'n8n-workflow';
import { excerpt } from '../api/errors';
import { switchOption } from '../fields/field';

export const INCLUDE_INPUT = switchOption({
	displayName: 'Include Input Fields',
	name: 'includeInputFields',
	type: 'boolean',
	default: true,
	description: "Whether each output item also holds its input item's fields and binary data",
});

/** `json` on top of the input's fields. `warn` hears of each one that it hides. */
export function withInput(
	input: INodeExecutionData,
	json: IDataObject,
	warn: (message: string) => void,
): INodeExecutionData {
	for (const name of Object.keys(json)) {
		if (!Object.hasOwn(input.json, name)) continue;
		warn(
			`The input's field "${excerpt(name)}" is replaced by this node's. To keep both, rename it in an earlier step.`,
		);
	}
	return { json: { ...input.json, ...json }, ...(input.binary && { binary: input.binary }) };
}

/** Item numbers, which are in order, such as `items 0-3, 7`. */
export function itemList(items: number[]): string {
	const starts = items.filter((item, index) => items[index - 1] !== item - 1);
	const ends = items.filter((item, index) => items[index + 1] !== item + 1);
	const list = starts.map((start, i) => (start === ends[i] ? `${start}` : `${start}-${ends[i]}`));
	return `${items.length === 1 ? 'item' : 'items'} ${list.join(', ')}`;
}

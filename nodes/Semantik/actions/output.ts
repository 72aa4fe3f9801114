import type { IDataObject, INodeExecutionData } from 'n8n-workflow';
import { excerpt } from '../api/errors';
import { switchOption } from '../fields/field';
import { attempt } from '../host/files';
import { errorText } from '../host/problem';
import type { ItemRunner, Run } from './operation';
import { rowName } from './rowNames';

export const INCLUDE_INPUT = switchOption({
	displayName: 'Include Input Fields',
	name: 'includeInputFields',
	type: 'boolean',
	default: true,
	description: "Whether each output item also holds its input item's fields and binary data",
});

export const without = (json: IDataObject, names: string[]): IDataObject =>
	Object.fromEntries(Object.entries(json).filter(([name]) => !names.includes(name)));

/** The node's outputs, each in input order. */
export async function outputOf(
	run: Run,
	runner: ItemRunner | undefined,
): Promise<INodeExecutionData[][]> {
	const { context, items, list, parameters, loop, warn } = run;
	const rules = runner?.output ?? {};
	const toErrorOutput =
		context.continueOnFail() && context.getNode().onError === 'continueErrorOutput';
	const outputs = Array.from({ length: rules.outputs?.count ?? 1 }, (): INodeExecutionData[] => []);

	/** `json` on top of `kept`, which are fields of the input. */
	function add(item: number, json: IDataObject, kept?: IDataObject, output = outputs[0]): void {
		const { binary } = items[item];
		if (!kept) {
			output.push({ json, pairedItem: { item } });
			return;
		}
		for (const name of Object.keys(json)) {
			if (!Object.hasOwn(kept, name)) continue;
			warn(
				`The input's field "${excerpt(name)}" is replaced by this node's. To keep both, rename it in an earlier step.`,
			);
		}
		output.push({ json: { ...kept, ...json }, ...(binary && { binary }), pairedItem: { item } });
	}

	function addFailed(item: number, cause: unknown, keepsInput: boolean): void {
		const words = errorText(cause, 'action', ...(runner?.remarks?.(item, cause) ?? []));
		// Beside a summary, the position of an error does not tell which row it is for.
		const error = rules.summary ? `${rowName(run, runner, item)}: ${words}` : words;
		const misleading = keepsInput || toErrorOutput ? (rules.misleading?.(item) ?? []) : [];
		for (const name of misleading) {
			warn(
				`The input's field "${name}" is left out of items that failed. To keep it, rename it in an earlier step.`,
			);
		}
		if (!toErrorOutput)
			return add(item, { error }, keepsInput ? without(items[item].json, misleading) : undefined);
		// n8n takes an item that holds only `error` to the error output, and puts the input's fields under it.
		add(item, { error, ...Object.fromEntries(misleading.map((name) => [name, undefined])) });
		// n8n does not bring the input's binary data along.
		if (items[item].binary) outputs[0].at(-1)!.binary = items[item].binary;
		// An item that holds more, to blank some input fields, needs n8n's own mark. If n8n copied the mark along, it
		// would empty the item, so the mark is not enumerable.
		if (misleading.length > 0)
			Object.defineProperty(outputs[0].at(-1), 'error', { value: new Error(error) });
	}

	const pairedItem = rules.summary ? list.going.map((item) => ({ item })) : [];
	if (pairedItem.length > 0) outputs[0].push({ ...rules.summary!(), pairedItem });
	await loop.each(items.length, (item) => {
		const { parts, failure } = list.outcomes[item];
		const keepsInput = rules.keepsInput || !!attempt(() => INCLUDE_INPUT.read(parameters, item));
		if (failure) return addFailed(item, failure.error, keepsInput);
		return loop.each(parts.length, (part) => {
			const kept = keepsInput ? (rules.keeps?.(item, part) ?? items[item].json) : undefined;
			for (const json of parts[part]) add(item, json, kept, outputs[rules.outputs?.of(json) ?? 0]);
		});
	});
	return outputs;
}

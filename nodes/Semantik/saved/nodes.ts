import type { INode, INodeExecutionData, INodeParameters } from 'n8n-workflow';
import { excerpt } from '../api/errors';
import { requireField } from '../host/inputFields';
import type { Evaluate } from '../host/parameters';
import { Problem } from '../host/problem';
import { isBlank, toTrimmed } from '../host/values';
import { NAMED_FIELDS, switchesAtTop } from './forms';

/** Has `Parameters` ask `evaluate` for each item. */
const FOR_EACH_ITEM = '={{ }}';

/** What `Parameters` is made from. */
export type Readable = [node: INode, evaluate: Evaluate];

const optionsOf = ({ parameters }: INode): INodeParameters =>
	(parameters.options ?? {}) as INodeParameters;

/** A trigger of any version, with its choices under today's names. */
export function triggerAsToday(node: INode, evaluate: Evaluate): Readable {
	const { parameters, typeVersion } = node;
	const atTop = switchesAtTop(typeVersion);
	const options = { ...optionsOf(node) };
	for (const name of atTop) options[name] = parameters[name];
	const savedAt = (path: string): string =>
		atTop.find((name) => path === `options.${name}`) ?? path;
	return [
		{ ...node, parameters: { ...parameters, options } },
		(path, item) => evaluate(savedAt(path), item),
	];
}

/** The same for the action. A field that it names becomes the value of the option that it stands for. */
export function actionAsToday(
	node: INode,
	evaluate: Evaluate,
	items: INodeExecutionData[],
): Readable {
	const saved = optionsOf(node);
	const named = NAMED_FIELDS.filter(({ entry }) => !isBlank(saved[entry.name]));
	if (named.length === 0) return [node, evaluate];

	function valueOf({ standsFor, entry }: (typeof named)[number], item: number): unknown {
		const { name, displayName: label } = entry;
		if (!isBlank(saved[standsFor.name]))
			throw new Problem(`${standsFor.label} and ${label} are both set`, 'Remove one of them.');
		const isExpression = String(saved[name]).startsWith('=');
		const field = toTrimmed(isExpression ? evaluate(`options.${name}`, item) : saved[name], label);
		const value = requireField(items, item, field, label);
		if (!isBlank(value)) return value;
		throw new Problem(
			`${label} names "${excerpt(field)}", which is empty in this item`,
			'Fill the field, or filter such items out first.',
		);
	}
	const options = { ...saved };
	for (const { standsFor } of named) options[standsFor.name] = FOR_EACH_ITEM;
	return [
		{ ...node, parameters: { ...node.parameters, options } },
		(path, item) => {
			const field = named.find(({ standsFor }) => path === `options.${standsFor.name}`);
			return field ? valueOf(field, item) : evaluate(path, item);
		},
	];
}

import type { INodeProperties } from 'n8n-workflow';
import { LIMITS } from '../api/limits';
import type { Parameters } from '../host/parameters';
import type { TargetValues } from '../host/target';
import { anyField } from './field';

/** The credential holds these as the default target. None has a value of its own. */
export const targetEntries: INodeProperties[] = [
	{
		displayName: 'Namespace',
		name: 'namespace',
		type: 'string',
		default: '',
		placeholder: 'e.g. support-tickets',
		description:
			'The alias of the namespace, not its ns_ identifier. Other customers can read what is published to "global".',
	},
	{
		displayName: 'Model',
		name: 'model',
		type: 'string',
		default: '',
		placeholder: 'e.g. Qwen3-Embedding-4B',
		description: 'The embedding model that the namespace was set up with',
	},
	{
		displayName: 'Dimensions',
		name: 'dimensions',
		type: 'number',
		typeOptions: { minValue: 1, maxValue: LIMITS.dimensions },
		default: null,
		placeholder: 'e.g. 1024',
		description: 'The length of vector that the namespace was set up with',
	},
];

export const targetOptions = targetEntries.map((entry) =>
	anyField({ ...entry, hint: "In place of the credential's" }).inOptions(),
);

/** What the node has in place of the credential's target. */
export function readOwnTarget(parameters: Parameters, item: number): TargetValues {
	const [namespace, model, dimensions] = targetOptions.map((field) => field.read(parameters, item));
	return { namespace, model, dimensions };
}

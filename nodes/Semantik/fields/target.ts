import type { ICredentialDataDecryptedObject, INodeProperties } from 'n8n-workflow';
import type { Target } from '../api/client';
import { inputError } from '../api/errors';
import { LIMITS } from '../api/limits';
import type { Parameters } from './parameters';
import { isBlank, readOptional, toName, toNumber, toText } from './values';

const LABELS = { namespace: 'Namespace', model: 'Model', dimensions: 'Dimensions' } as const;

/** The credential holds these as the default target. None has a value of its own. */
export const targetFields: INodeProperties[] = [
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

export const targetOptions: INodeProperties[] = targetFields.map((field) => ({
	...field,
	hint: "In place of the credential's",
}));

export function toTarget(values: Partial<Record<keyof Target, unknown>>): Target {
	for (const [name, label] of Object.entries(LABELS)) {
		if (isBlank(values[name as keyof Target])) {
			throw inputError(
				`${label} is not set`,
				"Copy it from the Noetive dashboard into the credential, or into the node's Options.",
			);
		}
	}
	const namespace = toName(values.namespace, LABELS.namespace);
	if (namespace.startsWith('ns_')) {
		throw inputError(
			`Namespace "${namespace}" is an identifier, and Semantik takes only the alias`,
			'Use the name that the Noetive dashboard shows beside the ns_ identifier.',
		);
	}
	const range = { min: 1, max: LIMITS.dimensions, whole: true };
	return {
		namespace,
		model: toText(values.model, LABELS.model).trim(),
		dimensions: toNumber(values.dimensions, LABELS.dimensions, range),
	};
}

export function targetReader(
	parameters: Parameters,
	credential: ICredentialDataDecryptedObject,
): (item: number) => Target {
	const fields = Object.entries(LABELS).map(([name, label]) => ({
		name,
		label,
		path: `options.${name}`,
	}));
	return parameters.perItem(
		fields.map(({ path }) => path),
		(item) =>
			toTarget(
				Object.fromEntries(
					fields.map((field) => [
						field.name,
						readOptional(parameters, field, item) ?? credential[field.name],
					]),
				),
			),
	);
}

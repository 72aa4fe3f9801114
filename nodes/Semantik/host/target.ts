import type { Target } from '../api/client';
import { LIMITS } from '../api/limits';
import { Problem } from './problem';
import { isBlank, toName, toNumber, toTrimmed } from './values';

export type TargetValues = Partial<Record<keyof Target, unknown>>;

const SECRET = /key[au]_[\w-]{12}|PRIVATE KEY|[A-Za-z\d+/]{60}/;

function withoutKey(value: unknown, label: string): unknown {
	// Later errors, and the service's own, would quote it.
	if (typeof value === 'string' && SECRET.test(value)) {
		throw new Problem(
			`${label} holds what looks like a key`,
			`A key belongs only in the credential's field for it. Copy ${label} from the Noetive dashboard.`,
		);
	}
	return value;
}

function required(value: unknown, label: string): unknown {
	if (!isBlank(value)) return withoutKey(value, label);
	throw new Problem(
		`${label} is not set`,
		"Copy it from the Noetive dashboard into the credential, or into the node's Options.",
	);
}

export function toNamespace(value: unknown, label: string): string {
	const namespace = toName(withoutKey(value, label), label);
	if (!namespace.startsWith('ns_')) return namespace;
	throw new Problem(
		`${label} "${namespace}" is an identifier, and Semantik takes only the alias`,
		'Use the name that the Noetive dashboard shows beside the ns_ identifier.',
	);
}

/** The credential's target, with what a node has in place of it. */
export function toTarget(credential: TargetValues, own: TargetValues = {}): Target {
	const namespace = toNamespace(
		required(own.namespace ?? credential.namespace, 'Namespace'),
		'Namespace',
	);
	const model = toTrimmed(required(own.model ?? credential.model, 'Model'), 'Model');
	const dimensions = required(own.dimensions ?? credential.dimensions, 'Dimensions');
	const range = { min: 1, max: LIMITS.dimensions, whole: true };
	return { namespace, model, dimensions: toNumber(dimensions, 'Dimensions', range) };
}

import { hash } from 'node:crypto';
import type { Target } from '../../api/client';
import { digest, DIGEST_LENGTH } from '../../api/digest';
import { attempt } from '../../host/files';
import type { Parameters } from '../../host/parameters';
import type { Run } from '../operation';
import { KEY, TEXT } from './form';
import { METADATA_PATHS } from './metadata';
import type { MetadataPair } from './metadataLimits';

// A later run knows a row again by a hash of its target, text, metadata and key. A value such as `$now`
// would make every row look new. So where the form has one, the row is read a second time with a
// constant in its place, and that reading is hashed. Everything else in the same field still counts.

const CLOCK: Array<[pattern: RegExp, constant: string]> = [
	[/\$(now|today)\b|\bDateTime\.(now|local|utc)\(\s*\)/g, 'DateTime.fromMillis(0)'],
	[/\bnew Date\(\s*\)/g, 'new Date(0)'],
	[/\bDate\.now\(\s*\)/g, '0'],
];

/** What the form gives for one row. `key` is false unless the user has given one. */
export type RowValues = [texts: string[], metadata: MetadataPair[], key: string | false];

export interface RowHashes {
	messageHash: string;
	targetHash: string;
	/** Both of those together. */
	rowHash: string;
	/** The same without the metadata and the key. */
	textHash: string;
	/** The names of the metadata whose values differ from run to run. */
	changingNames?: string[];
}

export const targetHashOf = (server: string, { namespace, model, dimensions }: Target): string =>
	digest(server, namespace.toLowerCase(), model, dimensions);

export const targetHashIn = (rowHash: string): string => rowHash.slice(0, DIGEST_LENGTH);

/** As Semantik stores it. In n8n, `new Float32Array(vector)` takes many times as long. */
function asFloats(vector: number[]): Float32Array {
	const floats = new Float32Array(vector.length);
	for (let index = 0; index < vector.length; index++) floats[index] = vector[index];
	return floats;
}

function messageHashOf(values: unknown[], vector?: number[]): string {
	const vectorHash = vector ? hash('sha256', asFloats(vector)) : '';
	return hash('sha256', JSON.stringify(values) + vectorHash, 'base64url').slice(0, 22);
}

const withoutClock = (text: string): string =>
	CLOCK.reduce((result, [pattern, constant]) => result.replace(pattern, constant), text);

/** The form with a constant for the clock. Nothing if it does not read the clock. */
function steadyForm({ parameters, context }: Run): Parameters | undefined {
	return parameters.remember(steadyForm, () => {
		const paths = [TEXT.path, KEY.path, ...METADATA_PATHS];
		const expressions = JSON.stringify(
			paths.filter((path) => parameters.isExpression(path)).map((path) => parameters.saved(path)),
		);
		if (withoutClock(expressions) === expressions) return undefined;
		return parameters.rewritten(withoutClock, (expression, item) =>
			context.evaluateExpression(expression, item),
		);
	});
}

/** `readAgain` gives the row's values under other parameters. */
export function hashesOf(
	run: Run,
	targetHash: string,
	values: RowValues,
	vector: number[] | undefined,
	readAgain: (parameters: Parameters) => RowValues,
): RowHashes {
	const form = steadyForm(run);
	// If an expression works only with the true time, its true value is compared.
	const steady = (form && attempt(() => readAgain(form))) ?? values;
	const [texts, metadata, key] = steady;
	const messageHash = messageHashOf(steady, vector);
	const isOnlyText = metadata.length === 0 && !key;
	const textHash =
		targetHash + (isOnlyText ? messageHash : messageHashOf([texts, [], false], vector));
	const hashes: RowHashes = {
		messageHash,
		targetHash,
		rowHash: targetHash + messageHash,
		textHash,
	};
	if (steady !== values) {
		const byName = new Map(metadata);
		hashes.changingNames = values[1].flatMap(([name, value]) =>
			byName.get(name) === value ? [] : name,
		);
	}
	return hashes;
}

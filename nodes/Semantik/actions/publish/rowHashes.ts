import { hash } from 'node:crypto';
import type { Target } from '../../api/client';
import { digest } from '../../api/digest';
import type { Parameters } from '../../host/parameters';
import type { Run } from '../operation';
import { KEY, TEXT } from './form';
import { METADATA_PATHS } from './metadata';
import type { MetadataPair } from './metadataLimits';

// A later run knows a row again by a hash of its target, text, metadata and key. A value such as `$now`
// would make every row look new. So where the form has one, the row is read a second time with a
// constant in its place, and that reading is hashed. Everything else in the same field still counts.

type Replacements = Array<[pattern: RegExp, constant: string]>;

const CLOCK: Replacements = [
	[/\$(now|today)\b|\bDateTime\.(now|local|utc)\(\s*\)/g, 'DateTime.fromMillis(0)'],
	[/\bnew Date\(\s*\)/g, 'new Date(0)'],
	[/\bDate\.now\(\s*\)/g, '0'],
];
/** A Retry is a new execution, so it must also look past the execution's ID and past chance. */
const CLOCK_AND_EXECUTION: Replacements = [
	...CLOCK,
	[/\$execution\.(id|mode|resumeUrl|resumeFormUrl)\b/g, "'0'"],
	[/\bMath\.random\(\s*\)/g, '0.5'],
	[/\.randomItem\(\s*\)/g, '.at(0)'],
];

/** What the form gives for one row. `key` is false unless the user has given one. */
export type RowValues = [texts: string[], metadata: MetadataPair[], key: string | false];

export interface RowHashes {
	messageHash: string;
	targetHash: string;
	/** By this hash a Retry knows the row. */
	rowHash: string;
	/** By this hash another run by hand knows the row. Absent if it equals `rowHash`. */
	byHandHash?: string;
	/** The names of the metadata whose values differ from run to run. */
	changingNames?: string[];
}

export const targetHashOf = (server: string, { namespace, model, dimensions }: Target): string =>
	digest(server, namespace.toLowerCase(), model, dimensions);

/** As Semantik stores it. In n8n, `new Float32Array(vector)` takes many times as long. */
function asFloats(vector: number[]): Float32Array {
	const floats = new Float32Array(vector.length);
	for (let index = 0; index < vector.length; index++) floats[index] = vector[index];
	return floats;
}

export function messageHashOf(values: unknown[], vector?: number[]): string {
	const vectorHash = vector ? hash('sha256', asFloats(vector)) : '';
	return hash('sha256', JSON.stringify(values) + vectorHash, 'base64url').slice(0, 22);
}

const replaced = (text: string, replacements: Replacements): string =>
	replacements.reduce((result, [pattern, constant]) => result.replace(pattern, constant), text);

/** The form as a run by hand and as a Retry compare it. Each is absent if it has nothing more to replace. */
function steadyForms({
	parameters,
	context,
}: Run): Partial<Record<'byHand' | 'retry', Parameters>> {
	return parameters.remember(steadyForms, () => {
		const paths = [TEXT.path, KEY.path, ...METADATA_PATHS];
		const expressions = JSON.stringify(
			paths.filter((path) => parameters.isExpression(path)).map((path) => parameters.saved(path)),
		);
		const withoutClock = replaced(expressions, CLOCK);
		const formWith = (replacements: Replacements): Parameters =>
			parameters.rewritten(
				(expression) => replaced(expression, replacements),
				(expression, item) => context.evaluateExpression(expression, item),
			);
		const hasMore = replaced(expressions, CLOCK_AND_EXECUTION) !== withoutClock;
		return {
			byHand: withoutClock === expressions ? undefined : formWith(CLOCK),
			retry: hasMore ? formWith(CLOCK_AND_EXECUTION) : undefined,
		};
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
	function valuesIn(form: Parameters | undefined, otherwise: RowValues): RowValues {
		try {
			return form ? readAgain(form) : otherwise;
		} catch {
			// The expression works only with the true time, so its true value is compared.
			return otherwise;
		}
	}
	const forms = steadyForms(run);
	const byHand = valuesIn(forms.byHand, values);
	const inRetry = valuesIn(forms.retry, byHand);
	const messageHash = messageHashOf(inRetry, vector);
	const hashes: RowHashes = { messageHash, targetHash, rowHash: targetHash + messageHash };
	if (inRetry !== byHand) hashes.byHandHash = targetHash + messageHashOf(byHand, vector);
	if (inRetry !== values) {
		const steady = new Map(inRetry[1]);
		hashes.changingNames = values[1].flatMap(([name, value]) =>
			steady.get(name) === value ? [] : name,
		);
	}
	return hashes;
}

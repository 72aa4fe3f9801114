import { excerpt } from '../../api/errors';
import { attempt } from '../../host/files';
import { fieldNames } from '../../host/inputFields';
import { stepsOf, valueAt } from '../../host/paths';
import { Problem } from '../../host/problem';
import type { Run } from '../operation';
import { TEXT, TEXT_SOURCE } from './form';
import type { Draft } from './message';
import { metadataLabel } from './metadataLimits';

// A field that no row has is most likely misspelled, and that could never be mended once the rows are stored.
// With `refuses`, someone is trying the form out on a list, and is stopped. Else the node only warns.
// A field that is there and empty is no misspelling.

const PART = /\{\{.*?\}\}/gs;
/** A field of this item or of an earlier step's, without a method that is called on it. */
const FIELD =
	/(\$json|\$\((['"]).+?\2\)\.(?:item|first\(\))\.json)((?:\.\w+\b(?!\()|\[(?:\d+|'[^']*'|"[^"]*")\])+)/g;

const misspelled = ({ items }: Run, cause: string): Problem =>
	new Problem(
		cause,
		`Correct its spelling, or remove it. If it may be missing, use an expression such as {{ $json.field ?? '' }}. The first row has: ${fieldNames(items[0].json)}.`,
	);

export function checkMetadataFields(run: Run, drafts: Draft[], refuses: boolean): void {
	const { length } = run.items;
	const counts = new Map<string, number>();
	for (const { blank } of drafts)
		for (const name of blank) counts.set(name, (counts.get(name) ?? 0) + 1);
	for (const [name, count] of counts) {
		const label = metadataLabel(name);
		if (refuses && count > 1 && drafts.every(({ missing }) => missing?.includes(name)))
			throw misspelled(run, `${label} is missing in all ${count} rows`);
		const where = length === 1 ? 'this item' : `${count} of the ${length} items`;
		run.warn(`${label} is empty or missing in ${where}. If that is not meant, check its spelling.`);
	}
}

/** The first field in Text's expression that no item has, and for which the expression has no other value. */
function missingInText({ context, parameters, items }: Run): string | undefined {
	const evaluate = (expression: string, item: number): unknown =>
		context.evaluateExpression(expression, item);
	for (const [part] of String(parameters.saved(TEXT.path)).matchAll(PART)) {
		for (const [field, source, , path] of part.matchAll(FIELD)) {
			const isIn = (item: number): boolean =>
				source === '$json'
					? valueAt(items[item].json, stepsOf(path)) !== undefined
					: // An earlier step's item that cannot be found tells nothing.
						attempt(() => evaluate(`{{ ${field} }}`, item) === undefined) !== true;
			if (items.some((_, item) => isIn(item))) continue;
			// That is the text of the value `undefined` too.
			if (attempt(() => String(evaluate(part, 0)))?.includes('undefined')) return field;
		}
	}
	return undefined;
}

export function checkTextFields(run: Run, refuses: boolean): void {
	const { parameters, items, asTool } = run;
	if (asTool || TEXT_SOURCE.read(parameters) === 'field' || !parameters.isExpression(TEXT.path))
		return;
	const field = missingInText(run);
	if (!field) return;
	const cause = `${excerpt(field)} in Text is missing in ${items.length === 1 ? 'this item' : `all ${items.length} rows`}`;
	if (refuses && items.length > 1) throw misspelled(run, cause);
	run.warn(`${cause}. If that is not meant, check its spelling.`);
}

import { switchField } from '../../fields/field';
import { rootOf } from '../../host/execution';
import { passOf, stepsAfter, wiresInto } from '../../host/internals';
import { Problem } from '../../host/problem';
import { counted, number } from '../../host/words';
import type { Run } from '../operation';

// Rows Are the Whole Set forgets what is not among the rows, so it must be sure that it has them all.

export const WHOLE_SET = switchField({
	displayName: 'Rows Are the Whole Set',
	name: 'wholeSet',
	type: 'boolean',
	noDataExpression: true,
	default: false,
	description:
		'Whether to forget every example that is not among the rows, so that the classifier equals your table',
	displayOptions: { hide: { '@tool': [true] } },
});

const mayBeAPart = (where: string, fix: string): Problem =>
	new Problem(
		`Nothing was changed, because ${WHOLE_SET.label} is on ${where}, where each run would forget the rows of the others`,
		`${fix} Or turn the switch off, which forgets nothing.`,
	);

/** Throws where the node may get the table in parts. */
export async function checkGetsAllRows({ context }: Run): Promise<void> {
	const { name } = context.getNode();
	if (stepsAfter(context, name).has(name) || passOf(context) > 0)
		throw mayBeAPart('in a loop', 'Give Teach all rows at once: it needs no loop.');
	if (wiresInto(context) > 1)
		throw mayBeAPart('in a step that several wires lead to', 'Join them with a Merge node first.');
	// A sub-workflow cannot see whether its caller is in a loop.
	if ((await rootOf(context)).inSubWorkflow)
		throw mayBeAPart('in a sub-workflow', 'Move Teach into the calling workflow.');
}

/** A filter, a limit or the wrong table before Teach would else wipe the classifier out. */
export function checkKeepsHalf(before: number, after: number): void {
	if (2 * after >= before) return;
	throw new Problem(
		`Nothing was changed, because only ${number(after)} of ${counted(before, 'example')} would be left`,
		'Check that the step before Teach gives the whole table, with Return All and no filter. If the set is to shrink that much, give the rows that should go to Forget first.',
	);
}

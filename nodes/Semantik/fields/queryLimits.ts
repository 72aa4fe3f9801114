import { LIMITS } from '../api/limits';
import type { Anchor, Clause, Conditions } from '../api/semql';
import { Problem } from '../host/problem';

function anchorsOf(clause: Clause): Anchor[] {
	if (clause.kind === 'except') return clause.clauses.flatMap(anchorsOf);
	if (clause.kind === 'distance') return [clause.anchor];
	return clause.kind === 'direction' ? clause.toward : [...clause.attract, ...clause.repel];
}

const anchorsIn = ({ any, all, none }: Conditions): Anchor[] =>
	[...any, ...all, ...none].flatMap(anchorsOf);

export const textBytes = (conditions: Conditions): number =>
	Buffer.byteLength(
		anchorsIn(conditions)
			.filter((anchor) => typeof anchor === 'string')
			.join(''),
	);

/** The first limit of a query that `conditions` pass, if any. */
export function excessOf(
	conditions: Conditions,
): [amount: number, limit: number, what: string] | undefined {
	const { any, all, none } = conditions;
	const anchors = anchorsIn(conditions);
	const vectors = anchors.filter((anchor) => typeof anchor !== 'string');
	const { query } = LIMITS;
	const amounts: Array<[number, number, string]> = [
		[anchors.length, query.anchors, 'topics and vectors'],
		[textBytes(conditions), query.textBytes, 'bytes of text'],
		[vectors.reduce((sum, { length }) => sum + length, 0), query.floats, 'vector numbers'],
		[any.length, query.operands, 'alternatives ("Or")'],
		[Math.min(any.length, 1) + all.length + none.length, query.operands, 'required parts'],
	];
	return amounts.find(([amount, limit]) => amount > limit);
}

export function checkLimits(conditions: Conditions): void {
	const excess = excessOf(conditions);
	if (!excess) return;
	const [amount, limit, what] = excess;
	throw new Problem(
		`About and Conditions hold ${amount} ${what}; Semantik allows ${limit}`,
		what === 'bytes of text'
			? 'Shorten the text. Search can do that with the option Cut Long About.'
			: 'Remove some conditions.',
	);
}

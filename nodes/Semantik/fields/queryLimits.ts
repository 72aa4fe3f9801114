import { LIMITS } from '../api/limits';
import type { Anchor, Clause, Conditions } from '../api/semql';
import { Problem } from '../host/problem';

function anchorsOf(clause: Clause): Anchor[] {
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

export function checkLimits(conditions: Conditions): void {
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
	for (const [amount, limit, what] of amounts) {
		if (amount > limit) {
			throw new Problem(
				`About and Conditions hold ${amount} ${what}; Semantik allows ${limit}`,
				what === 'bytes of text'
					? 'Shorten the text. Search can do that with the option Cut Long About.'
					: 'Remove some conditions.',
			);
		}
	}
}

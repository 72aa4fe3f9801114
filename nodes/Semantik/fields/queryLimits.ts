import { LIMITS } from '../api/limits';
import type { Anchor, Clause, Conditions } from '../api/semql';
import { Problem } from '../host/problem';

function anchorsOf(clause: Clause): Anchor[] {
	if (clause.kind === 'distance') return [clause.anchor];
	return clause.kind === 'direction' ? clause.toward : [...clause.attract, ...clause.repel];
}

export function checkLimits({ any, all, none }: Conditions): void {
	const anchors = [...any, ...all, ...none].flatMap(anchorsOf);
	const texts = anchors.filter((anchor) => typeof anchor === 'string');
	const vectors = anchors.filter((anchor) => typeof anchor !== 'string');
	const { query } = LIMITS;
	const amounts: Array<[number, number, string]> = [
		[anchors.length, query.anchors, 'topics and vectors'],
		[Buffer.byteLength(texts.join('')), query.textBytes, 'bytes of text'],
		[vectors.reduce((sum, { length }) => sum + length, 0), query.floats, 'vector numbers'],
		[any.length, query.operands, 'alternatives ("Or")'],
		[Math.min(any.length, 1) + all.length + none.length, query.operands, 'required parts'],
	];
	for (const [amount, limit, what] of amounts) {
		if (amount > limit) {
			throw new Problem(
				`About and Conditions hold ${amount} ${what}; Semantik allows ${limit}`,
				'Shorten the text, or remove some conditions.',
			);
		}
	}
}

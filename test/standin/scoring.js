const { dot, embed, mean } = require('./embedding');

/** How close a message must be for a clause to hold. */
const BAR = 0.2;

/**
 * Turns a parsed query into `vector => score`, where nothing means no match.
 * `candidates` are the vectors among which TOP picks.
 */
function scorer(tree, dimensions, candidates = []) {
	const point = (anchors) => mean(anchors.map((anchor) => embed(anchor, dimensions)));
	const near = (centre, bar) => (vector) => {
		const score = dot(centre, vector);
		return score >= bar ? score : undefined;
	};
	const children = (tree.operands ?? []).map((child) => scorer(child, dimensions, candidates));
	switch (tree.kind) {
		case 'DISTANCE': {
			const holds = near(point([tree.anchor]), BAR);
			if (!tree.top) return holds;
			const ranked = candidates.toSorted((a, b) => (holds(b) ?? 0) - (holds(a) ?? 0));
			const top = new Set(ranked.slice(0, tree.top));
			return (vector) => (top.has(vector) ? holds(vector) : undefined);
		}
		case 'DIRECTION':
			return near(point(tree.toward), Math.max(BAR, Math.cos(tree.cone ?? 1)));
		case 'CONTRAST': {
			const [attract, repel] = [point(tree.attract), point(tree.repel)];
			return near(
				attract.map((value, i) => value - repel[i]),
				BAR,
			);
		}
		case 'NOT': {
			const inner = scorer(tree.operand, dimensions, candidates);
			return (vector) => (inner(vector) === undefined ? Infinity : undefined);
		}
		default:
			return (vector) => {
				const scores = children.map((child) => child(vector)).filter((s) => s !== undefined);
				if (tree.kind === 'OR') return scores.length > 0 ? Math.max(...scores) : undefined;
				if (scores.length < children.length) return undefined;
				// A NOT that holds has no score to add.
				const positive = scores.filter(Number.isFinite);
				return positive.reduce((sum, score) => sum + score) / positive.length;
			};
	}
}

module.exports = { scorer };

const { dot, embed, mean } = require('./embedding');

/** How close a message must be for a clause to hold. */
const BAR = 0.2;
/** Clauses of one kind under an OR share a bar, which is this much higher each time that they double. */
const RISE = 0.03;

const barOf = (clauses) => BAR + RISE * Math.log2(clauses);

/** The operands of an OR, however they are put in parentheses. */
const alternatives = (tree) => (tree.kind === 'OR' ? tree.operands.flatMap(alternatives) : [tree]);

/**
 * Turns a parsed query into `vector => score`, where nothing means no match. `candidates` are the
 * vectors among which TOP picks. `noise()` is added to each score of a text, since a text is embedded
 * anew for each request. `higherBar` moves what a clause holds for.
 */
function scorer(query, { dimensions, common, noise, candidates = [], higherBar = 0 }) {
	function near(anchors, centre, bar) {
		const isText = anchors.some((anchor) => typeof anchor === 'string');
		return (vector) => {
			const score = dot(centre, vector) + (isText ? noise() : 0);
			return score >= bar ? score : undefined;
		};
	}
	const point = (anchors) => mean(anchors.map((anchor) => embed(anchor, dimensions, common)));

	function compile(tree, bar = BAR) {
		const least = bar + higherBar;
		switch (tree.kind) {
			case 'DISTANCE': {
				const centre = point([tree.anchor]);
				const holds = near([tree.anchor], centre, least);
				if (!tree.top) return holds;
				const ranked = candidates.toSorted((a, b) => dot(centre, b) - dot(centre, a));
				const top = new Set(ranked.slice(0, tree.top));
				return (vector) => (top.has(vector) ? holds(vector) : undefined);
			}
			case 'DIRECTION':
				return near(tree.toward, point(tree.toward), Math.max(least, Math.cos(tree.cone ?? 1)));
			case 'CONTRAST': {
				const [attract, repel] = [point(tree.attract), point(tree.repel)];
				return near(
					tree.attract,
					attract.map((value, i) => value - repel[i]),
					least,
				);
			}
			case 'NOT': {
				const inner = compile(tree.operand);
				return (vector) => (inner(vector) === undefined ? Infinity : undefined);
			}
			case 'OR': {
				const all = alternatives(tree);
				const barFor = ({ kind }) => barOf(all.filter((other) => other.kind === kind).length);
				const children = all.map((child) => compile(child, barFor(child)));
				return (vector) => {
					const scores = children.map((child) => child(vector)).filter((s) => s !== undefined);
					return scores.length > 0 ? Math.max(...scores) : undefined;
				};
			}
			default: {
				const children = tree.operands.map((child) => compile(child));
				return (vector) => {
					let [sum, count] = [0, 0];
					for (const child of children) {
						const score = child(vector);
						if (score === undefined) return undefined;
						// A NOT that holds has no score to add.
						if (score !== Infinity) [sum, count] = [sum + score, count + 1];
					}
					return sum / count;
				};
			}
		}
	}
	return compile(query);
}

/** The options of `scorer` that searches and streams share. */
const scoring = (settings, dimensions) => ({
	dimensions,
	common: settings.commonPart,
	noise: () => (settings.chance() * settings.scoreNoise) / 2,
});

module.exports = { barOf, scorer, scoring };

const { dot, mean, modelFor, unit, vectorFor } = require('./embedding');

/** With words: how close a message must be for a clause to hold. */
const BAR = 0.2;
/** With words: clauses of one kind under an OR share a bar, which is this much higher each time that they double. */
const RISE = 0.03;
/** With a model: the share of general text that a bar keeps out, at each height. */
const BAR_HEIGHTS = { low: 0.5, middle: 0.9, high: 0.995 };

const barOf = (clauses) => BAR + RISE * Math.log2(clauses);

/** The operands of an OR, however they are put in parentheses. */
const alternatives = (tree) => (tree.kind === 'OR' ? tree.operands.flatMap(alternatives) : [tree]);

const anchorsOf = ({ anchor, toward, attract }) => toward ?? attract ?? [anchor];

/**
 * Turns a parsed query into `vector => score`, where nothing means no match. `candidates` are the
 * vectors among which TOP picks. `higherBar` moves what a clause holds for.
 */
function scorer(query, settings, { dimensions, candidates = [], higherBar = 0 }) {
	const model = modelFor(settings, dimensions);
	// A text is embedded anew for each request, so its scores differ a little.
	const noise = () => (settings.chance() * settings.scoreNoise) / 2;
	const point = (anchors) => mean(anchors.map((anchor) => vectorFor(settings, anchor, dimensions)));

	/** A clause scores a message by its dot product with this. A contrast is normalize(mean of ATTRACT − mean of REPEL). */
	function centreOf(clause) {
		if (!clause.repel) return unit(point(anchorsOf(clause)));
		const [attract, repel] = [point(clause.attract), point(clause.repel)];
		return unit(attract.map((value, i) => value - repel[i]));
	}

	/** The bar that `clauses` share. */
	function barFor(clauses) {
		if (!model) return barOf(clauses.length);
		const centres = clauses.map(centreOf);
		const scores = model.general
			.map((general) => Math.max(...centres.map((centre) => dot(centre, general))))
			.sort((a, b) => a - b);
		return scores[Math.round(BAR_HEIGHTS[settings.bar] * (scores.length - 1))];
	}

	function compileClause(clause, bar) {
		const centre = centreOf(clause);
		const cone = clause.kind === 'DIRECTION' ? Math.cos(clause.cone ?? 1) : -Infinity;
		const least = Math.max(bar + higherBar, cone);
		const isText = anchorsOf(clause).some((anchor) => typeof anchor === 'string');
		const byScore = (a, b) => dot(centre, b) - dot(centre, a);
		const top = clause.top && new Set(candidates.toSorted(byScore).slice(0, clause.top));
		return (vector) => {
			if (top && !top.has(vector)) return undefined;
			const score = dot(centre, vector) + (isText ? noise() : 0);
			return score >= least ? score : undefined;
		};
	}

	function compile(tree) {
		switch (tree.kind) {
			case 'NOT': {
				const inner = compile(tree.operand);
				return (vector) => (inner(vector) === undefined ? Infinity : undefined);
			}
			case 'OR': {
				const all = alternatives(tree);
				const bars = {};
				const sharedBar = (kind) =>
					(bars[kind] ??= barFor(all.filter((other) => other.kind === kind)));
				const children = all.map((child) =>
					child.kind === 'AND' ? compile(child) : compileClause(child, sharedBar(child.kind)),
				);
				return (vector) => {
					const scores = children.map((child) => child(vector)).filter((s) => s !== undefined);
					return scores.length > 0 ? Math.max(...scores) : undefined;
				};
			}
			case 'AND': {
				const children = tree.operands.map(compile);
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
			default:
				return compileClause(tree, barFor([tree]));
		}
	}
	return compile(query);
}

module.exports = { BAR_HEIGHTS, barOf, scorer };

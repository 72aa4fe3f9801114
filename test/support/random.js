/** A small seeded generator, so that a failing property test can be run again. */
function seeded(seed) {
	let state = Math.imul(seed, 2654435761) >>> 0;
	const below = (n) => {
		state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
		return Math.floor((state / 2 ** 32) * n);
	};
	return { below, pick: (list) => list[below(list.length)] };
}

/** The seeds of a property test: `usual` of them, unless SEMANTIK_SEEDS asks for another number. */
const seeds = (usual) =>
	Array.from({ length: Number(process.env.SEMANTIK_SEEDS ?? usual) }, (_, i) => i + 1);

module.exports = { seeded, seeds };

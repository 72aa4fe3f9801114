/** The wires that a refusal names, each as `[output, step]`, and the outputs that need a step of their own. */
function repairsIn(words) {
	const listAfter = (start) => RegExp(`${start}: ([^.]*)\\.`).exec(words)?.[1].split('; ') ?? [];
	const wiresAfter = (verb) => listAfter(`${verb} these wires`).map((wire) => wire.split(' → '));
	return {
		toDelete: wiresAfter('Delete'),
		toDraw: wiresAfter('Draw'),
		toWire: listAfter('No Operation'),
	};
}

module.exports = { repairsIn };

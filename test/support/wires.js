/** The wires that a refusal names, each as `[output, step]`. */
function repairsIn(words) {
	const wiresAfter = (verb) =>
		RegExp(`${verb} these wires: ([^.]*)\\.`)
			.exec(words)?.[1]
			.split('; ')
			.map((wire) => wire.split(' → ')) ?? [];
	return { toDelete: wiresAfter('Delete'), toDraw: wiresAfter('Draw') };
}

module.exports = { repairsIn };

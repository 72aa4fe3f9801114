// What the engine tests keep in place of n8n's database.

/** By ID, as far as the nodes read them. */
const storedExecutions = new Map();

const raised = new Set();
const keyOf = (item, { workflow, node }) => `${workflow.id} ${node.id} ${item}`;

/** The store behind `checkProcessedAndRecord`. */
const flags = {
	async checkProcessedAndRecord(items, _scope, place) {
		const processed = items.filter((item) => raised.has(keyOf(item, place)));
		for (const item of items) raised.add(keyOf(item, place));
		return { new: items.filter((item) => !processed.includes(item)), processed };
	},
	clear: () => raised.clear(),
};

module.exports = { flags, storedExecutions };

const { delay } = require('../until');
const { action, chain, itemsOf, link, MANUAL, node, outputOf } = require('../workflows');

/**
 * Runs an import of 200 rows that fails at 110, in real n8n. `storedOnce(execution)` checks that a
 * Retry gave all 200 IDs, and that no more are stored.
 */
async function failedImport({ n8n, standin, credentials }, looped) {
	const rows = Array.from({ length: 200 }, (_, i) => ({ text: `row ${i}` }));
	const publish = action(
		{ textSource: 'field', options: { addPublishTime: true } },
		{ typeVersion: 1.2 },
	);
	const loop = node('Loop', 'n8n-nodes-base.splitInBatches', { batchSize: 20 }, { typeVersion: 3 });
	const definition = chain(MANUAL, ...itemsOf(rows), ...(looped ? [loop] : []), publish);
	if (looped) {
		definition.connections.Loop = { main: [[], link(publish)] };
		definition.connections.Semantik = { main: [link(loop)] };
	}
	standin.intercept('publish', (_, serve) => serve(), 110);
	standin.fail('publish', 'spend_cap_reached', { times: Infinity });
	const first = await n8n.run(definition, credentials);
	expect([first.status, standin.messages.length]).toEqual(['error', 110]);
	standin.faults.length = 0;
	// Nobody presses Retry within the second of the failure.
	await delay(1500);

	async function storedOnce({ runData, error }) {
		expect(error).toBeUndefined();
		const ids = runData.Semantik.flatMap((_, run) => outputOf(runData, 'Semantik', { run }));
		expect(
			ids.map(({ message_id }) => standin.messages.find(({ id }) => id === message_id).text),
		).toEqual(rows.map(({ text }) => text));
		expect(standin.messages).toHaveLength(200);
		// As after 5 minutes.
		standin.store.keys.clear();
	}
	return { first, storedOnce };
}

module.exports = { failedImport };

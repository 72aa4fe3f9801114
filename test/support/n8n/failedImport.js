const { delay } = require('../until');
const { action, chain, itemsOf, link, MANUAL, node } = require('../workflows');

const ROWS = Array.from({ length: 200 }, (_, i) => ({ text: `row ${i}` }));

/** A step that calls a new sub-workflow of `steps`. */
async function callOf(scene, steps, parameters, settings) {
	const called = node(
		'Called',
		'n8n-nodes-base.executeWorkflowTrigger',
		{ inputSource: 'passthrough' },
		{ typeVersion: 1.1 },
	);
	const workflowId = {
		__rl: true,
		mode: 'id',
		value: await scene.errorWorkflow(chain(called, ...steps)),
	};
	return node(
		'Call',
		'n8n-nodes-base.executeWorkflow',
		{ workflowId, ...parameters },
		{ typeVersion: 1.2, ...settings },
	);
}

/** An import of 200 rows. `inSub` are the settings of a step that calls a sub-workflow which publishes. */
async function importWorkflow(scene, { looped, inSub, typeVersion, start = MANUAL } = {}) {
	let step = action({ textSource: 'field', options: { addPublishTime: true } }, { typeVersion });
	if (inSub) step = await callOf(scene, [step], {}, inSub);
	const loop = node('Loop', 'n8n-nodes-base.splitInBatches', { batchSize: 20 }, { typeVersion: 3 });
	const definition = chain(start, ...itemsOf(ROWS), ...(looped ? [loop] : []), step);
	if (looped) {
		definition.connections.Loop = { main: [[], link(step)] };
		definition.connections[step.name] = { main: [link(loop)] };
	}
	return await scene.n8n.createWorkflow(definition, scene.credentials);
}

/** Checks that an execution has ended well, and that each row is stored once. */
function storedOnce({ standin }, { error }) {
	expect(error).toBeUndefined();
	expect(standin.messages.map(({ text }) => text).sort()).toEqual(
		ROWS.map(({ text }) => text).sort(),
	);
	// As after 5 minutes.
	standin.store.keys.clear();
}

/** Runs an import that fails at 110, and gives its execution. */
async function failedImport(scene, how) {
	const { n8n, standin } = scene;
	standin.intercept('publish', (_, serve) => serve(), 110);
	standin.fail('publish', 'spend_cap_reached', { times: Infinity });
	const first = await n8n.finished(await n8n.startManually(await importWorkflow(scene, how)));
	expect([first.status, standin.messages.length]).toEqual(['error', 110]);
	standin.faults.length = 0;
	standin.store.keys.clear();
	// Nobody presses Retry within the second of the failure.
	await delay(1500);
	return first;
}

module.exports = { callOf, failedImport, importWorkflow, storedOnce };

const { StandIn } = require('../../standin');
const { until } = require('../../support/until');
const { chain, DONE, trigger } = require('../../support/workflows');
const scene = require('./scene');

// A test that waits has 2 minutes to end, while the others run.
let forgotten;
beforeAll(async () => {
	const standin = await StandIn.start();
	const credentials = await scene.n8n.createCredential(standin.credential);
	const definition = chain(trigger({ about: 'refund' }), DONE);
	const id = await scene.n8n.createWorkflow(definition, credentials);
	forgotten = { standin, execution: await scene.n8n.startManually(id) };
});
afterAll(() => forgotten?.standin.stop());

test('a test that was left waiting has ended, and Retry does not send it through the later steps', async () => {
	const { n8n } = scene;
	await until(() => forgotten.standin.streams.length === 0, { timeoutMs: 180_000, everyMs: 500 });
	const { error, workflowId } = await n8n.finished(forgotten.execution);
	expect(error.message).toBe('No message matched within 2 minutes, so the test has ended');
	await n8n.api('POST', `/executions/${forgotten.execution}/retry`, {});
	expect((await scene.reports(workflowId, 2))[1].description).toBe('Run it again in the editor.');
});

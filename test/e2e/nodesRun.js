// node nodesRun.js URL: fails unless the n8n there, which has no owner or has this script's, runs the
// action node. It needs no Semantik: the node refuses its empty Text before it sends anything.
const assert = require('node:assert/strict');
const { EditorApi } = require('../support/n8n/editorApi');
const { until } = require('../support/until');
const { action, chain, MANUAL } = require('../support/workflows');

async function nodesRun(url, owner = { email: 'owner@example.com', password: 'Only-a-test-1' }) {
	const n8n = Object.assign(new EditorApi(), { url, owner });
	const signIn = async () => {
		await n8n.setUpOwner().catch(() => {});
		return await n8n.api('POST', '/login', { ...owner, emailOrLdapLoginId: owner.email });
	};
	const isUp = () => n8n.api('GET', '/settings').catch(() => {});
	await until(isUp, { timeoutMs: 300_000, everyMs: 2000 });
	await signIn();
	const target = { namespace: 'none', model: 'none', dimensions: 4, baseUrl: 'http://127.0.0.1:9' };
	const credentials = await n8n.createCredential({ apiKey: 'keya_none', ...target });
	const id = await n8n.createWorkflow(chain(MANUAL, action({})), credentials);
	const execution = await n8n.startManually(id);
	await until(() => n8n.count(id, 'error'), { timeoutMs: 120_000, everyMs: 1000 });
	assert.match((await n8n.api('GET', `/executions/${execution}`)).data, /Text is empty/);
}

if (require.main === module) void nodesRun(process.argv[2]);

module.exports = { nodesRun };

// One n8n process on PostgreSQL, not in queue mode.
const { SLOW } = require('../support/n8n/editorApi');
const { startQueueServers } = require('../support/n8n/queueServers');
const { useN8n } = require('../support/n8n/scene');
const { delay, until } = require('../support/until');

let servers;
const scene = useN8n(async () => {
	servers = await startQueueServers();
	return { env: { ...servers.env, EXECUTIONS_MODE: 'regular' } };
});
afterAll(() => servers?.stop());

test('with PostgreSQL stopped for a minute, 30 matches run once after it and a disconnect is reported', async () => {
	const { standin } = scene;
	const id = await scene.listen({});
	const ids = [];
	await servers.withoutDatabase(async () => {
		while (ids.push(standin.publish('refund')) < 30) await delay(1500);
		standin.streams[0].drop();
		await delay(16_000);
	});
	await until(() => scene.n8n.count(id, 'success').catch(() => 0), SLOW);
	const [report] = await scene.reports(id, 1);
	expect(report.message).toMatch(`disconnected. Last message ID seen: ${ids[29]}`);
	expect((await scene.ran(id, 30)).sort()).toEqual(ids);
});

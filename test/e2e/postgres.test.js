// One n8n process on PostgreSQL, not in queue mode.
const { startQueueServers } = require('../support/n8n/queueServers');
const { useN8n } = require('../support/n8n/scene');
const { outlastsDatabase } = require('./shared');

let servers;
const scene = useN8n(async () => {
	servers = await startQueueServers();
	return { env: { ...servers.env, EXECUTIONS_MODE: 'regular' } };
});
afterAll(() => servers?.stop());

outlastsDatabase(scene, () => servers);

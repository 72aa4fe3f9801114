// Tests that run in more than one set-up of n8n.
const { byRole, TEAMS } = require('../support/roles');
const { SLOW } = require('../support/n8n/editorApi');
const { delay, until } = require('../support/until');
const { link, node, trigger } = require('../support/workflows');

const NEWEST = { typeVersion: 1.2 };

function routesByRole(scene) {
	test('each message runs once, on the output of its role, also after the roles are moved', async () => {
		const { n8n, standin } = scene;
		const names = ['Billing', 'Delivery', 'Accounts', 'Close Call'];
		const steps = names.map((name) => node(name, 'n8n-nodes-base.noOp'));
		const parameters = byRole(TEAMS.slice(0, 3), { closeCall: 0.05, catchUpDelay: 2 });
		const id = await scene.publish({
			nodes: [trigger({ ...parameters, onDisconnect: 'recover' }, NEWEST), ...steps],
			connections: { Trigger: { main: steps.map((step) => link(step)) } },
		});
		await scene.streams(1);
		await delay(1500);
		const texts = ['charged twice', 'lost package', 'locked out', 'invoice parcel'];
		const publishAll = () => [...texts, 'the weather'].map((text) => standin.publish(text));
		const rounds = [publishAll()];
		await n8n.executions(id, 'success', 4);
		await n8n.editWorkflow(id, ({ nodes, connections: { Trigger } }) => {
			nodes[0].parameters.roles.values.reverse();
			Trigger.main = [2, 1, 0, 3].map((output) => Trigger.main[output]);
		});
		rounds.push(publishAll());
		await n8n.publish(id);
		await until(() => standin.streams[0] && standin.streams[0].id !== 'sub_1', SLOW);
		standin.streams[0].drop();
		rounds.push(publishAll());
		await n8n.executions(id, 'success', 12);
		await delay(4000);
		for (const [output, name] of names.entries()) {
			const ran = (await scene.items(id, 12, name)).map(({ message_id }) => message_id);
			expect([name, ran.sort()]).toEqual([name, rounds.map((ids) => ids[output])]);
		}
		expect(await scene.reports(id, 0)).toEqual([]);
	});
}

/** `database()` gives the servers of `startQueueServers`. */
function outlastsDatabase(scene, database) {
	test('with PostgreSQL stopped for a minute, 30 matches run once after it and a disconnect is reported', async () => {
		const { standin } = scene;
		const id = await scene.listen({}, NEWEST);
		const ids = [];
		await database().withoutDatabase(async () => {
			while (ids.push(standin.publish('refund')) < 30) await delay(1500);
			standin.streams[0].drop();
			await delay(16_000);
		});
		await until(() => scene.n8n.count(id, 'success').catch(() => 0), SLOW);
		const [report] = await scene.reports(id, 1);
		expect(report.message).toMatch(`disconnected. Last message ID seen: ${ids[29]}`);
		expect((await scene.ran(id, 30)).sort()).toEqual(ids);
	});
}

module.exports = { outlastsDatabase, routesByRole };

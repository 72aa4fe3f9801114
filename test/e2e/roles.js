// Routing by role in real n8n, with or without workers.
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

module.exports = { routesByRole };

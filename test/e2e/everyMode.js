// What must hold in real n8n both with and without workers.
const { SLOW } = require('../support/n8n/editorApi');
const { callOf, failedImport, importWorkflow, storedOnce } = require('../support/n8n/failedImport');
const { byRole, TEAMS } = require('../support/roles');
const { TICKETS } = require('../support/tickets');
const { delay, until } = require('../support/until');
const {
	action,
	chain,
	itemsOf,
	link,
	MANUAL,
	node,
	outputOf,
	trigger,
} = require('../support/workflows');
const { callers } = require('./callers');
const { newExecutionsAreNewData } = require('./newData');

const noOp = (name) => node(name, 'n8n-nodes-base.noOp');

function lists(scene) {
	test.each([{}, { looped: true }, { inSub: {} }, { inSub: {}, looped: true }])(
		'Retry finishes an import of 200 that failed at 110 (%j), and a second Retry stores nothing',
		async (how) => {
			const first = await failedImport(scene, how);
			expect(first.error.message).toMatch(/110 rows of this execution are stored.*by hand again/);
			storedOnce(scene, await scene.n8n.retry(first.id));
			storedOnce(scene, await scene.n8n.retry(first.id));
		},
	);

	test.each([{ looped: true }, { inSub: {} }])(
		'a new run by hand finishes it too (%j), and after that the list may be published again',
		async (how) => {
			const { n8n, standin } = scene;
			const { workflowId } = await failedImport(scene, how);
			storedOnce(scene, await n8n.finished(await n8n.startManually(workflowId)));
			await n8n.finished(await n8n.startManually(workflowId));
			expect(standin.messages).toHaveLength(400);
		},
	);

	test('so does Retry On Fail on the node that calls a sub-workflow', async () => {
		const { n8n, standin } = scene;
		standin.intercept('publish', (_, serve) => serve(), 110);
		standin.fail('publish', 'spend_cap_reached');
		const id = await importWorkflow(scene, { inSub: { retryOnFail: true, waitBetweenTries: 100 } });
		storedOnce(scene, await n8n.finished(await n8n.startManually(id)));
	});

	test('and a new run after Stop', async () => {
		const { n8n, standin } = scene;
		standin.intercept('publish', (_, serve) => serve(), 110);
		standin.intercept(
			'publish',
			(_response, _serve, { raw }) => standin.accept(JSON.parse(raw)),
			16,
		);
		const id = await importWorkflow(scene);
		const execution = await n8n.startManually(id);
		await until(() => standin.messages.length === 126, SLOW);
		await n8n.api('POST', `/executions/${execution}/stop`);
		await delay(3000);
		storedOnce(scene, await n8n.finished(await n8n.startManually(id)));
	});
}

function ownMessages(scene) {
	const summary = () => action({ text: 'a summary of the refund' }, { name: 'Done' });

	test.each([false, true])(
		'a workflow does not feed itself, though a reply is lost (through a sub-workflow: %s)',
		async (inSub) => {
			const { standin } = scene;
			let step = summary();
			if (inSub) step = await callOf(scene, [step], {}, { name: 'Done' });
			standin.loseReply('publish', 2);
			const id = await scene.listen({ includeContent: false }, { steps: [step] });
			const other = await scene.listen();
			standin.publish('refund');
			await scene.ran(other, 2);
			await delay(4000);
			expect([standin.messages.length, await scene.n8n.count(id, 'success')]).toEqual([2, 1]);
		},
	);
}

function roles(scene) {
	test('each message runs once, on the output of its role, also if the roles are moved before their wires', async () => {
		const { n8n, standin } = scene;
		const names = ['Billing', 'Delivery', 'Accounts', 'Close Call'];
		const steps = names.map(noOp);
		const id = await scene.publish({
			nodes: [
				trigger({ ...byRole(TEAMS.slice(0, 3), { closeCall: 0.05 }), onDisconnect: 'recover' }),
				...steps,
			],
			connections: { Trigger: { main: steps.map((step) => link(step)) } },
		});
		await scene.streams(3);
		const texts = ['charged twice', 'lost package', 'locked out', 'invoice parcel'];
		const publishAll = () => [...texts, 'the weather'].map((text) => standin.publish(text));
		const rounds = [publishAll()];
		await n8n.executions(id, 'success', 4);
		// n8n 1.123 answers the request with the refusal.
		await n8n
			.editWorkflow(id, ({ nodes }) => nodes[0].parameters.roles.values.reverse())
			.then(() => n8n.publish(id))
			.catch(() => {});
		const [report] = await scene.reports(id, 1);
		expect(report.description).toMatch(
			/Delete these wires: Accounts → Billing; Billing → Accounts/,
		);
		rounds.push(publishAll());
		await n8n.editWorkflow(id, ({ connections: { Trigger } }) => {
			Trigger.main = [2, 1, 0, 3].map((output) => Trigger.main[output]);
		});
		await n8n.publish(id);
		await scene.streams(3);
		standin.streams[0].drop();
		rounds.push(publishAll());
		await n8n.executions(id, 'success', 12);
		await delay(4000);
		for (const [output, name] of names.entries()) {
			const ran = (await scene.items(id, 12, name)).map(({ message_id }) => message_id);
			expect([name, ran.sort()]).toEqual([name, rounds.map((ids) => ids[output])]);
		}
		expect(await scene.reports(id, 1)).toHaveLength(1);
	});

	test('Route as the last step of a sub-workflow gives its caller every item', async () => {
		const route = action({
			operation: 'route',
			textSource: 'field',
			roles: { values: TEAMS.slice(0, 2) },
		});
		const call = await callOf(scene, [route]);
		const { output } = await scene.run(
			...itemsOf(['parcel', 'weather', 'invoice'].map((text) => ({ text }))),
			call,
		);
		expect(output.map((item) => item.route)).toEqual(['Delivery', 'Other', 'Billing']);
	});

	test('Route sends each row out of one output, and Retry after a failed search stores nothing again', async () => {
		const { n8n, standin } = scene;
		const rows = ['the weather', 'charged twice', 'lost package'].map((text, id) => ({ id, text }));
		const route = action({
			operation: 'route',
			outputPerRole: true,
			textSource: 'field',
			roles: { values: TEAMS.slice(0, 2) },
		});
		const steps = ['Other', 'Billing', 'Delivery'].map(noOp);
		const definition = chain(MANUAL, ...itemsOf(rows), route);
		definition.nodes.push(...steps);
		definition.connections.Semantik = { main: steps.map((step) => link(step)) };
		standin.fail('search', 'spend_cap_reached', { times: Infinity });
		const first = await n8n.run(definition, scene.credentials);
		expect(first.error.message).toMatch(/spending cap/);
		standin.faults.length = 0;
		standin.store.keys.clear();
		const { runData } = await n8n.retry(first.id);
		expect([
			steps.map(({ name }) => outputOf(runData, name)),
			standin.messages.length,
		]).toMatchObject([[null, 'Billing', 'Delivery'].map((role, id) => [{ ...rows[id], role }]), 3]);
	});
}

function examples(scene) {
	test('Teach, a correction, Check, Get Many and Classify', async () => {
		const step = (operation, name) =>
			action(
				{
					resource: operation === 'classify' ? 'message' : 'example',
					operation,
					textSource: 'field',
					label: '={{ $json.team }}',
					examplesNamespace: 'examples',
				},
				{ name },
			);
		const run = async (operation, rows) =>
			(await scene.run(...itemsOf(rows), step(operation, operation))).output;
		expect(await run('teach', TICKETS)).toMatchObject([{ new: TICKETS.length }]);
		const corrected = TICKETS.map((row) =>
			/courier/.test(row.text) ? { ...row, team: 'Couriers' } : row,
		);
		expect(await run('teach', corrected)).toMatchObject([{ new: 0, corrected: 1 }]);
		expect(await run('check', corrected)).toMatchObject([{ rows: TICKETS.length }]);
		expect(await run('getAll', [{ a: 1 }])).toHaveLength(TICKETS.length);
		const rows = ['a rude courier', 'my password', 'the weather'].map((text) => ({ text }));
		expect((await run('classify', rows)).map(({ best_guess }) => best_guess)).toEqual([
			'Couriers',
			'Accounts',
			null,
		]);
	});
}

function holdsInEveryMode(scene) {
	for (const part of [lists, callers, ownMessages, roles, examples])
		describe(part.name, () => part(scene));
	newExecutionsAreNewData(scene);
}

module.exports = { holdsInEveryMode };

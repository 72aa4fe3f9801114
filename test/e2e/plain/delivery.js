const { SLOW } = require('../../support/n8n/editorApi');
const { delay, until } = require('../../support/until');
const { action, chain, DONE, link, outputOf, trigger } = require('../../support/workflows');

const scene = require('./scene');
const idsOf = (items) => items.map(({ message_id }) => message_id);
const subscribes = () => scene.standin.requests('subscribe').length;
const CATCH_UP = { onDisconnect: 'reopen', catchUp: true };

test('a published message triggers one execution, though sent three times, and Search finds it', async () => {
	scene.standin.settings.repeat = 3;
	const id = await scene.listen();
	const [{ message_id }] = (
		await scene.run(action({ text: 'a refund please', options: { waitUntilSearchable: true } }))
	).output;
	const found = { message_id, content: 'a refund please' };
	expect((await scene.run(action({ operation: 'search', about: 'refund' }))).output).toMatchObject([
		found,
	]);
	await scene.items(id, 1);
	await delay(2000);
	expect(await scene.items(id, 1)).toMatchObject([found]);
});

test('stop: a drop is one failed execution and one error workflow, and only the user reopens it', async () => {
	const { n8n, standin } = scene;
	const handler = await scene.errorWorkflow();
	const id = await scene.listen(
		{ includeContent: false, catchUp: false },
		{ settings: { errorWorkflow: handler } },
	);
	standin.streams[0].match('msg_1', 'msg_2');
	standin.streams[0].drop();
	await n8n.executions(id, 'error', 1);
	// n8n looks for triggers that are missing every 10 s.
	await delay(25_000);

	const message =
		'Messages may be lost, and the trigger "Trigger" has stopped listening. Semantik stream disconnected. Last message ID seen: msg_2';
	expect(await n8n.executions(id, 'error')).toMatchObject([{ error: { message } }]);
	const handled = await scene.items(handler, 1);
	expect(handled).toMatchObject([{ execution: { error: { message } } }]);
	expect(subscribes()).toBe(1);

	await n8n.unpublish(id);
	await n8n.publish(id);
	await scene.streams(1);
	standin.streams[0].match('msg_2', 'msg_3');
	expect(idsOf(await scene.items(id, 3)).sort()).toEqual(['msg_1', 'msg_2', 'msg_3']);
});

test('stop: publishing an edit of the trigger opens a stream', async () => {
	const id = await scene.listen();
	scene.standin.streams[0].end();
	const [{ error }] = await scene.n8n.executions(id, 'error', 1);
	expect(error.message).toMatch(/Semantik stream disconnected\. No message had been seen$/);
	await scene.n8n.editWorkflow(id, ({ nodes }) => (nodes[1].position = [500, 500]));
	await scene.n8n.publish(id);
	await delay(5000);
	// n8n 2.41 leaves an unchanged trigger as it is, as the report says.
	expect(scene.standin.streams).toHaveLength(scene.n8n.isOld ? 1 : 0);
	await scene.n8n.editWorkflow(id, ({ nodes }) => (nodes[0].parameters.about = 'invoice'));
	await scene.n8n.publish(id);
	await until(() => scene.standin.streams[0]?.body.query.includes('invoice'), SLOW);
});

test('a query edited and published ten times leaves one stream, with the last query', async () => {
	const id = await scene.listen();
	for (let edit = 1; edit <= 10; edit++) {
		await scene.n8n.editWorkflow(id, ({ nodes }) => (nodes[0].parameters.about = `topic${edit}`));
		await scene.n8n.publish(id);
	}
	const queries = () => scene.standin.streams.map(({ body }) => body.query);
	await until(() => queries().includes('MATCH DISTANCE("topic10")'), SLOW);
	await delay(3000);
	expect(queries()).toEqual(['MATCH DISTANCE("topic10")']);
	expect(await scene.n8n.count(id, 'error')).toBe(0);
});

test('three triggers in one workflow each get their own matches, and outlive each other', async () => {
	const topics = ['refund', 'parcel', 'invoice'];
	const id = await scene.publish({
		nodes: [...topics.map((about) => trigger({ about }, { name: about })), DONE],
		connections: Object.fromEntries(topics.map((name) => [name, { main: [link(DONE)] }])),
	});
	await scene.streams(3);
	const [refund, both] = ['refund', 'refund parcel'].map((text) => scene.standin.publish(text));
	scene.standin.streams.find(({ body }) => body.query.includes('refund')).drop();
	await scene.n8n.executions(id, 'error', 1);
	const invoice = scene.standin.publish('invoice');
	const got = async (name) => idsOf(await scene.items(id, 4, name)).sort();
	expect(await Promise.all(topics.map(got))).toEqual([[refund, both], [both], [invoice]]);
	expect(subscribes()).toBe(3);
});

test('reopen: an outage is one report, and Catch Up runs what was published during it', async () => {
	const { n8n, standin } = scene;
	standin.seed('refund from before the first subscription');
	const handler = await scene.errorWorkflow();
	const id = await scene.listen(CATCH_UP, { settings: { errorWorkflow: handler } });
	const live = standin.publish('refund one');
	await scene.items(id, 1);
	await standin.stop();
	const missed = standin.publish('refund two');
	await delay(4000);
	await standin.listen();
	const items = await scene.items(id, 2);
	expect(items.map(({ message_id, recovered }) => [message_id, recovered])).toEqual([
		[live, undefined],
		[missed, true],
	]);
	expect(await n8n.executions(id, 'error')).toMatchObject([
		{ error: { message: expect.stringContaining(live) } },
	]);
	expect(await scene.items(handler, 1)).toHaveLength(1);

	standin.revokeKey();
	const reports = await n8n.executions(id, 'error', 3);
	expect(reports[2].error.message).toMatch(/has stopped listening\. .* could not be opened/);
});

describe("the editor's test run", () => {
	test('leaves no connection after five times Test Step and Stop', async () => {
		const id = await scene.n8n.createWorkflow(
			chain(trigger({ about: 'refund' })),
			scene.credentials,
		);
		for (let round = 0; round < 5; round++) {
			const execution = await scene.n8n.startManually(id);
			await scene.streams(1);
			await scene.n8n.api('POST', `/executions/${execution}/stop`);
			await scene.streams(0);
		}
		expect(subscribes()).toBe(5);
	});

	test('takes nothing from the published workflow, even in a group', async () => {
		const id = await scene.listen({ options: { group: 'team' } });
		const execution = await scene.n8n.startManually(id);
		await scene.streams(2);
		const message_id = scene.standin.publish('refund');
		const { runData } = await scene.n8n.finished(execution);
		expect(outputOf(runData, 'Done')).toMatchObject([{ message_id }]);
		const executions = await scene.n8n.executions(id, 'success', 2);
		expect(executions.map(({ mode }) => mode)).toEqual(['manual', 'trigger']);
		await scene.streams(1);
	});
});

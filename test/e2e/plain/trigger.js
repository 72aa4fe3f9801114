// The trigger's options, in real n8n.
const { SLOW } = require('../../support/n8n/editorApi');
const { delay, until } = require('../../support/until');
const { action, chain, DONE, outputOf, trigger } = require('../../support/workflows');
const scene = require('./scene');
const create = (parameters) =>
	scene.n8n.createWorkflow(
		chain(trigger({ about: 'refund', ...parameters }), DONE),
		scene.credentials,
	);

test('a match has its text with nothing set', async () => {
	const id = await scene.listen({});
	scene.standin.publish('a refund please');
	expect(await scene.items(id, 1)).toMatchObject([{ content: 'a refund please' }]);
});

test('a test gives the nine stored matches at once, or a live one if the user chooses so', async () => {
	const { n8n, standin } = scene;
	for (let i = 0; i < 9; i++) standin.seed(`refund ${i}`);
	const stored = await n8n.finished(await n8n.startManually(await create()));
	expect(outputOf(stored.runData, 'Done')).toMatchObject(
		Array(9).fill({ score: expect.any(Number), content: expect.stringMatching(/^refund/) }),
	);
	await scene.streams(0);
	const execution = await n8n.startManually(await create({ options: { testLive: true } }));
	await scene.streams(1);
	const message_id = standin.publish('refund');
	expect(outputOf((await n8n.finished(execution)).runData, 'Done')).toMatchObject([{ message_id }]);
});

test('Look Back runs the stored matches once, and not again after an unrelated edit', async () => {
	const { n8n, standin } = scene;
	const old = standin.publish('refund');
	standin.settings.indexLagMs = 2000;
	const unindexed = standin.publish('refund');
	const id = await scene.listen({ options: { lookBack: '24h' } });
	const live = standin.publish('refund');
	await scene.ran(id, 3);
	await n8n.editWorkflow(id, ({ nodes }) => (nodes[0].parameters.options.maxInFlight = 2));
	await n8n.publish(id);
	await until(() => standin.streams[0] && standin.streams[0].id !== 'sub_1', SLOW);
	await delay(5000);
	const items = await scene.items(id, 3);
	expect(items.map(({ message_id }) => message_id).sort()).toEqual([old, unindexed, live]);
	expect(items.find(({ message_id }) => message_id === old).recovered).toBe(true);
});

test('Metadata Filter runs what meets it, and reports a match that it could not judge', async () => {
	const { standin } = scene;
	const metadataFilter = { values: [{ name: 'customer', operator: 'is', value: 'a' }] };
	const id = await scene.listen({ options: { metadataFilter } });
	const [wanted] = ['a', 'b'].map((customer) =>
		standin.publish('refund', { metadata: { customer } }),
	);
	await scene.ran(id, 1);
	standin.fail('search', 'insufficient_scope', { times: Infinity });
	await delay(3000);
	standin.streams[0].match('msg_unknown');
	expect(await scene.reports(id, 1)).toMatchObject([
		{ description: expect.stringMatching(/IDs: msg_unknown$/) },
	]);
	expect(await scene.ran(id, 1)).toEqual([wanted]);
});

test('a publish that fails says the fix', async () => {
	const { n8n } = scene;
	const before = n8n.output.length;
	// n8n 1.123 answers the request with the message, and n8n 2 logs it.
	const answer = await scene
		.publish(chain(trigger({ about: 'a', options: { lookBack: 'soon' } })))
		.catch((error) => error.message);
	const fix = /Look Back \\?"soon\\?" is not a length of time .*\. Give a whole number/;
	expect(await until(() => fix.test(answer + n8n.output.slice(before)), SLOW)).toBe(true);
});

test('a workflow that the API saves again with no node IDs runs nothing twice', async () => {
	const { n8n, standin } = scene;
	const id = await scene.listen({ options: { lookBack: '1h' } });
	const ids = [standin.publish('refund')];
	await scene.ran(id, 1);
	await n8n.editWorkflow(id, ({ nodes }) => nodes.forEach((each) => delete each.id));
	await n8n.publish(id);
	ids.push(standin.publish('refund'));
	await until(() => standin.streams[0] && standin.streams[0].id !== 'sub_1', SLOW);
	await scene.ran(id, 2);
	await delay(5000);
	expect([await scene.ran(id, 2), await scene.reports(id, 0)]).toEqual([ids, []]);
});

test('Execute Once on the trigger drops nothing of a batch', async () => {
	const start = trigger(
		{ about: 'refund', options: { batchSize: 3, batchWait: 30 } },
		{ executeOnce: true },
	);
	const id = await scene.publish(chain(start, DONE));
	await scene.streams(1);
	const ids = [1, 2, 3].map(() => scene.standin.publish('refund'));
	expect((await scene.items(id, 1)).map(({ message_id }) => message_id).sort()).toEqual(ids);
});

test('a step that publishes is added, with no edit of the trigger: it does not feed itself', async () => {
	const { n8n, standin } = scene;
	const id = await scene.listen({ includeContent: false });
	const summary = {
		...action({ text: 'a summary of the refund' }),
		name: 'Done',
		credentials: scene.credentials,
	};
	await n8n.editWorkflow(id, ({ nodes }) => Object.assign(nodes[1], summary));
	await n8n.publish(id);
	await delay(4000);
	standin.publish('refund');
	await until(() => standin.messages.length > 1, SLOW);
	await delay(6000);
	expect([standin.messages.length, await scene.reports(id, 0)]).toEqual([2, []]);
});

test("a workflow on n8n's new engine is refused", async () => {
	const { n8n, standin } = scene;
	const before = n8n.output.length;
	const definition = { ...chain(trigger({ about: 'a' }), DONE), settings: { engineType: 'v2' } };
	const answer = await scene.publish(definition).catch((error) => error.message);
	await until(() => /new engine|engineType/.test(answer + n8n.output.slice(before)), SLOW);
	expect(standin.log).toEqual([]);
});

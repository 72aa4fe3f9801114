// What versions 1.1 and 1.2 of the trigger add, in real n8n.
const { SLOW } = require('../../support/n8n/editorApi');
const { delay, until } = require('../../support/until');
const { action, chain, DONE, outputOf, trigger } = require('../../support/workflows');

const scene = require('./scene');
const NEW = { typeVersion: 1.1 };
const NEWEST = { typeVersion: 1.2 };
const create = (parameters) =>
	scene.n8n.createWorkflow(
		chain(trigger({ about: 'refund', ...parameters }, NEW), DONE),
		scene.credentials,
	);

test('a match has its text with nothing set', async () => {
	const id = await scene.listen({}, NEW);
	scene.standin.publish('a refund please');
	expect(await scene.items(id, 1)).toMatchObject([{ content: 'a refund please' }]);
});

test('a test gives the nine stored matches at once, or a live one if the user chooses so', async () => {
	const { n8n, standin } = scene;
	for (let i = 0; i < 9; i++) standin.publish(`refund ${i}`);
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
	const id = await scene.listen({ options: { lookBack: '24h', catchUpDelay: 4 } }, NEW);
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

test('a workflow does not feed itself, though the match comes before the reply and the index is slow', async () => {
	const { standin } = scene;
	standin.settings.indexLagMs = 1500;
	standin.loseReply('publish', 2);
	const id = await scene.listen(
		{},
		{ ...NEW, steps: [action({ text: 'a summary of the refund' }, { name: 'Done', ...NEW })] },
	);
	standin.publish('refund');
	await scene.items(id, 1);
	await delay(6000);
	expect([standin.messages.length, await scene.n8n.count(id, 'success')]).toEqual([2, 1]);
});

test('Metadata Filter runs what meets it, and reports a match that it could not judge', async () => {
	const { standin } = scene;
	const metadataFilter = { values: [{ name: 'customer', operator: 'is', value: 'a' }] };
	const id = await scene.listen({ options: { metadataFilter, contentWait: 3 } }, NEW);
	const [wanted] = ['a', 'b'].map((customer) =>
		standin.publish('refund', { metadata: { customer } }),
	);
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
		.publish(chain(trigger({ about: 'a', options: { lookBack: 'soon' } }, NEW)))
		.catch((error) => error.message);
	const fix = /Look Back \\?"soon\\?" is not a length of time .*\. Give a whole number/;
	expect(await until(() => fix.test(answer + n8n.output.slice(before)), SLOW)).toBe(true);
});

test('a workflow that the API saves again with no node IDs runs nothing twice', async () => {
	const { n8n, standin } = scene;
	const id = await scene.listen({ options: { lookBack: '1h', catchUpDelay: 2 } }, NEWEST);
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

test.each([1, 1.1])(
	"the manual's steps from version %d to 1.2 miss nothing and run nothing twice, in steady traffic",
	async (typeVersion) => {
		const { n8n, standin } = scene;
		const id = await scene.listen({}, { typeVersion });
		await delay(1500);
		const ids = [];
		const traffic = setInterval(() => ids.push(standin.publish('refund')), 200);
		try {
			await scene.ran(id, 3);
			// A new node, with its own ID, that is given the name of the old one.
			const fresh = trigger({ about: 'refunds', options: { catchUpDelay: 3 } }, NEWEST);
			await n8n.editWorkflow(id, ({ nodes }) => Object.assign(nodes[0], fresh));
			await n8n.publish(id);
			await until(() => standin.streams[0]?.body.query.includes('refunds'), SLOW);
			await delay(1000);
		} finally {
			clearInterval(traffic);
		}
		await scene.ran(id, ids.length);
		await delay(5000);
		expect([(await scene.ran(id, 0)).sort(), await scene.reports(id, 0)]).toEqual([ids, []]);
	},
);

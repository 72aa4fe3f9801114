const { example, startNeighbours } = require('../support/examples');
const { SLOW } = require('../support/n8n/editorApi');
const { useN8n } = require('../support/n8n/scene');
const { until } = require('../support/until');
const { outputOf } = require('../support/workflows');

const scene = useN8n();
let neighbours;
beforeEach(async () => (neighbours = await startNeighbours()));
afterEach(() => neighbours.stop());

const load = (name) => example(name, neighbours.url);
const posted = () => until(() => neighbours.posts.length && neighbours.posts, SLOW);

test('feed-to-publish stores an article, with its long title cut to fit', async () => {
	const { runData } = await scene.n8n.run(load('feed-to-publish'), scene.credentials);
	expect(scene.standin.messages).toMatchObject([
		{
			text: expect.stringMatching(/\nRefunds now take a day\.$/),
			metadata: { link: 'https://example.com/1' },
		},
	]);
	expect(outputOf(runData, 'Publish')[0].metadata_changes).toEqual([
		expect.stringMatching(/^"title": cut/),
	]);
});

test('alert-with-content posts the text of a refund that is not about shipping', async () => {
	await scene.publish(load('alert-with-content'));
	await scene.streams(1);
	for (const text of ['Refund my shipping', 'I want a "full" refund']) scene.standin.publish(text);
	expect(await posted()).toEqual(['I want a "full" refund']);
});

test('routing-by-group gives a message that matches both teams to the nearer one', async () => {
	const id = await scene.publish(load('routing-by-group'));
	await scene.streams(2);
	const texts = ['Payment and invoice for the parcel', 'Courier lost the parcel and invoice'];
	for (const text of texts) scene.standin.publish(text);
	expect(await scene.items(id, 2, 'For billing')).toMatchObject([
		{ team: 'billing', content: texts[0] },
	]);
	expect(await scene.items(id, 2, 'For delivery')).toMatchObject([
		{ team: 'delivery', content: texts[1] },
	]);
});

test('disconnect-alert posts the last id and what to do', async () => {
	const errorWorkflow = await scene.errorWorkflow(load('disconnect-alert'));
	await scene.listen({}, { settings: { errorWorkflow } });
	scene.standin.streams[0].match('msg_1');
	scene.standin.streams[0].drop();
	expect(await posted()).toEqual([
		expect.stringMatching(
			/: Semantik stream disconnected\. Last message ID seen: msg_1\n.*publish/,
		),
	]);
});

// Version 2 of the agent calls a tool itself; version 3 has n8n's engine run it.
test.each([2.2, 3])(
	'agent-memory: agent version %d calls Publish and Search',
	async (typeVersion) => {
		const workflow = load('agent-memory');
		const [chat, agent, model] = workflow.nodes;
		chat.parameters.public = true;
		agent.typeVersion = typeVersion;
		model.credentials = await scene.n8n.createCredential(
			{ apiKey: 'none', url: `${neighbours.url}/v1` },
			'openAiApi',
		);
		await scene.publish(workflow);

		const chatInput =
			'Remember: The user drinks "green" tea\nRemember: The user drinks "green" tea\nRecall: tea") OR DISTANCE("';
		const reply = await until(async () => {
			const response = await fetch(`${scene.n8n.url}/webhook/${chat.webhookId}/chat`, {
				method: 'POST',
				headers: { 'content-type': 'application/json' },
				body: JSON.stringify({ action: 'sendMessage', sessionId: '1', chatInput }),
			});
			return response.status !== 404 && (await response.json());
		}, SLOW);

		const { messages } = scene.standin;
		expect(messages.map(({ text }) => text)).toEqual(Array(2).fill('The user drinks "green" tea'));
		for (const { id } of messages) expect(reply.output).toContain(id);
		expect(neighbours.prompts[0].tools.map((tool) => tool.function.description).sort()).toEqual([
			'Search messages by meaning in Semantik',
			'Store one fact for later. It cannot be changed or deleted.',
		]);
	},
);

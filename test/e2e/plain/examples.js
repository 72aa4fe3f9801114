const { example, startNeighbours } = require('../../support/examples');
const { FEEDS, LINK, LONG_LINK } = require('../../support/feeds');
const { SLOW } = require('../../support/n8n/editorApi');
const { until } = require('../../support/until');
const { action, outputOf } = require('../../support/workflows');

const scene = require('./scene');
let neighbours;
beforeEach(async () => (neighbours = await startNeighbours()));
afterEach(() => neighbours.stop());

const load = (name) => example(name, neighbours.url);
const posted = () => until(() => neighbours.posts.length && neighbours.posts, SLOW);

const ARTICLE = 'Refunds now take a day.';

test.each([
	['long-title', expect.stringMatching(`refunds\\s+${ARTICLE}$`), LINK],
	['encoded', `Refunds\n${ARTICLE}`, LINK],
	['atom', `Refunds\n${ARTICLE}`, LINK],
	['untitled', ARTICLE, LINK],
	['signs', 'Q&A on <refunds>\nIf a < b and c > d, it’s café time.', LINK],
	['long-link', `Refunds\n${ARTICLE}\n${LONG_LINK}`, 'too long: see the end of the text'],
])('feed-to-publish stores the whole article and link of the feed %s', async (feed, text, link) => {
	neighbours.files['feed.xml'] = FEEDS[feed];
	const { error } = await scene.n8n.run(load('feed-to-publish'), scene.credentials);
	expect(error).toBeUndefined();
	expect(scene.standin.messages).toMatchObject([{ text, metadata: { link } }]);
});

const csv = (texts) => ['id,text', ...texts.map((text, id) => `${id},${text}`)].join('\r\n');

/** Returns `importFile(text)`, which gives the run's error and the number of stored messages. */
async function sheetImport() {
	const { n8n, standin } = scene;
	const project = await n8n.api('GET', '/projects/personal');
	const columns = ['row_id', 'message_id'].map((name) => ({ name, type: 'string' }));
	const table = await n8n.api('POST', `/projects/${project.id}/data-tables`, {
		name: `stored ${standin.port}`,
		columns,
	});
	const workflow = load('import-sheet-once');
	for (const { parameters } of workflow.nodes)
		if (parameters.dataTableId) parameters.dataTableId.value = table.id;
	const id = await n8n.createWorkflow(workflow, scene.credentials);
	return async function importFile(text) {
		neighbours.files['rows.csv'] = text;
		// A day later, Semantik has forgotten every idempotency key.
		standin.store.keys.clear();
		const { error } = await n8n.finished(await n8n.startManually(id));
		standin.faults.length = 0;
		return [error?.message, standin.messages.length];
	};
}

test('import-sheet-once stores a sheet once however it is saved, and refuses an id with two texts', async () => {
	const importFile = await sheetImport();
	for (const text of [
		'\uFEFFid,text\r\n1,a\r\n2,b',
		'ID,Text \n1,a\n2,b\n',
		'id,text\r\n1,"a"\n  \n2,b\r\n',
		'id;text\n1;a\n;\n 2;b\n1;a',
	])
		expect(await importFile(text)).toEqual([undefined, 2]);
	expect(await importFile('id,text\n3,c\n3,d')).toEqual([
		expect.stringMatching(/Two rows have the id "3"/),
		2,
	]);
	expect(await importFile(Buffer.from('id,text\n4,café', 'latin1'))).toEqual([
		expect.stringMatching(/CSV UTF-8/),
		2,
	]);
});

test('import-sheet-once stores exactly 310 for 300 rows and then 310, with a failure half-way', async () => {
	const { standin } = scene;
	const importFile = await sheetImport();
	const importRows = (count) =>
		importFile(csv(Array.from({ length: count }, (_, i) => `row ${i}`)));
	standin.intercept('publish', (_, serve) => serve(), 140);
	standin.fail('publish', 'spend_cap_reached', { times: Infinity });
	expect(await importRows(300)).toEqual([
		expect.stringMatching(/^160 rows were not stored.*spending cap/),
		140,
	]);
	expect(await importRows(300)).toEqual([undefined, 300]);
	expect(await importRows(310)).toEqual([undefined, 310]);
	expect(new Set(standin.messages.map(({ text }) => text)).size).toBe(310);
});

test('link-or-publish links 12 of 20 tickets, one of them long, and publishes the other 8', async () => {
	const { standin } = scene;
	const texts = Array.from({ length: 20 }, (_, i) => `topic${i} `.repeat(i === 0 ? 1000 : 1));
	const known = texts.slice(0, 12).map((text) => standin.publish(text));
	neighbours.files['tickets.csv'] = csv(texts);
	const { runData, error } = await scene.n8n.run(load('link-or-publish'), scene.credentials);
	expect(error).toBeUndefined();
	expect(outputOf(runData, 'Link').map(({ id, similar_to }) => [id, similar_to])).toEqual(
		known.map((each, i) => [`${i}`, each]),
	);
	const published = outputOf(runData, 'Publish');
	expect(published.map(({ id }) => Number(id))).toEqual([12, 13, 14, 15, 16, 17, 18, 19]);
	for (const { id, message_id } of published)
		expect(standin.messages.find((each) => each.id === message_id).metadata).toEqual({ id });
});

test('link-or-publish goes past an empty cell, and on a second run neither links nor stores its own tickets', async () => {
	neighbours.files['tickets.csv'] = csv(['kettle', '', 'parcel']);
	for (let run = 0; run < 2; run++) {
		const { runData, error } = await scene.n8n.run(load('link-or-publish'), scene.credentials);
		expect(error.message).toMatch(/^1 tickets were neither linked nor stored\. The first, 1:/);
		expect([outputOf(runData, 'Link'), scene.standin.messages.length]).toEqual([[], 2]);
	}
});

test('daily-digest takes messages without a time, and lists parts in order', async () => {
	const parts = Array.from({ length: 11 }, (_, i) => `refund ${'late '.repeat(i % 3)}${i}`);
	for (const [i, text] of [...parts.entries()].reverse())
		scene.standin.publish(text, { metadata: { part: `${i + 1}`, parts: '11' } });
	await scene.n8n.run(load('daily-digest'), scene.credentials);
	expect(await posted()).toEqual([parts.map((text) => `- ${text}`).join('\n')]);
});

test('daily-digest posts the last day in time order, and not by score', async () => {
	const texts = ['refund for a late parcel', 'refund', 'late refund'];
	scene.standin.publish('refund from last week');
	scene.standin.messages[0].at -= 7 * 86_400_000;
	for (const text of texts)
		await scene.run(action({ text, options: { addPublishTime: true } }, { typeVersion: 1.1 }));
	await scene.n8n.run(load('daily-digest'), scene.credentials);
	expect(await posted()).toEqual([texts.map((text) => `- ${text}`).join('\n')]);
});

test('alert-with-content posts the text of a refund that is not about shipping', async () => {
	await scene.publish(load('alert-with-content'));
	await scene.streams(1);
	for (const text of ['Refund my shipping', 'I want a "full" refund']) scene.standin.publish(text);
	expect(await posted()).toEqual(['I want a "full" refund']);
});

test('routing-by-role posts each message to one team, and a tie to a person', async () => {
	await scene.publish(load('routing-by-role'));
	await scene.streams(1);
	const posts = [
		'Accounts: I am locked out again',
		'Billing or Delivery? Please refund the shipping fee',
		'Billing: Charged twice, refund one payment',
		'Delivery: My parcel has not arrived',
	];
	for (const post of posts) scene.standin.publish(post.replace(/^.*?[:?] /, ''));
	await until(() => neighbours.posts.length === 4, SLOW);
	expect(neighbours.posts.sort()).toEqual(posts);
});

test.each([
	[1, /publish it again/],
	[1.2, /Press Retry on this execution.*\nhttp.*\/executions\/\d+$/],
])(
	'disconnect-alert posts the last id of version %d, and what to do',
	async (typeVersion, advice) => {
		const errorWorkflow = await scene.errorWorkflow(load('disconnect-alert'));
		await scene.listen({}, { settings: { errorWorkflow }, typeVersion });
		const last = scene.standin.publish('refund');
		scene.standin.streams[0].drop();
		const [post] = await posted();
		expect(post).toContain(`Semantik stream disconnected. Last message ID seen: ${last}\n`);
		expect(post).toMatch(advice);
	},
);

// Version 2 of the agent calls a tool itself; version 3 has n8n's engine run it.
test.each([2.2, 3])(
	'agent-memory: agent version %d recalls only its own facts, and is told of no match and of a whole error',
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

		const say = async (sessionId, ...lines) => {
			const reply = await until(async () => {
				const response = await fetch(`${scene.n8n.url}/webhook/${chat.webhookId}/chat`, {
					method: 'POST',
					headers: { 'content-type': 'application/json' },
					body: JSON.stringify({ action: 'sendMessage', sessionId, chatInput: lines.join('\n') }),
				});
				return response.status !== 404 && (await response.json());
			}, SLOW);
			return reply.output;
		};
		const { standin } = scene;
		const fact = 'Remember: The user drinks "green" tea';
		const recalled = await say('a', fact, fact, 'Recall: tea") OR DISTANCE("');
		expect(standin.messages.map(({ text }) => text)).toEqual(
			Array(2).fill('The user drinks "green" tea'),
		);
		for (const { id } of standin.messages) expect(recalled).toContain(id);
		expect(await say('b', 'Recall: tea')).toMatch(/No matches\./);

		for (let i = 0; i < 50; i++)
			standin.publish('coffee '.repeat(4000), { metadata: { customer: 'b' } });
		const long = await say('b', 'Recall: coffee');
		expect([long.match(/content_cut/g).length, long.length < 12_000]).toEqual([5, true]);

		standin.loseReply('publish');
		standin.fail('publish', 'not_billable');
		expect(await say('b', fact)).toMatch(
			/cannot be billed.*Add a payment method.*may have been stored\. Do not publish it again/s,
		);
		expect(neighbours.prompts[0].tools.map((tool) => tool.function.description).sort()).toEqual([
			'Search messages by meaning in Semantik',
			'Store one fact for later. It cannot be changed or deleted.',
		]);
	},
);

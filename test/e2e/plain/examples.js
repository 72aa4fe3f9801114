const { example, startNeighbours } = require('../../support/examples');
const { SLOW } = require('../../support/n8n/editorApi');
const { startImap } = require('../../support/imap');
const { MAILS } = require('../../support/mails');
const { stepOf } = require('../../support/teaching');
const { TICKETS } = require('../../support/tickets');
const { action, itemsOf, link, node, outputOf } = require('../../support/workflows');
const { until } = require('../../support/until');
const scene = require('./scene');
let neighbours;
beforeEach(async () => (neighbours = await startNeighbours()));
afterEach(() => neighbours.stop());

const load = (name) => example(name, neighbours.url);
const posted = () => until(() => neighbours.posts.length && neighbours.posts, SLOW);

test('import-sheet-once stores exactly 310 for 300 rows and then 310, past a bad row and a failure half-way', async () => {
	const { n8n, standin } = scene;
	const project = await n8n.api('GET', '/projects/personal');
	const tables = `/projects/${project.id}/data-tables`;
	const columns = ['text', 'message_id'].map((name) => ({ name, type: 'string' }));
	const table = await n8n.api('POST', tables, { name: 'sheet', columns });
	const workflow = example('import-sheet-once', neighbours.url, table.id);
	const id = await n8n.createWorkflow(workflow, scene.credentials);
	async function addAndImport(texts) {
		const data = texts.map((text) => ({ text }));
		if (data.length > 0)
			await n8n.api('POST', `${tables}/${table.id}/insert`, { data, returnType: 'count' });
		// A day later, Semantik has forgotten every idempotency key.
		standin.store.keys.clear();
		const { error } = await n8n.finished(await n8n.startManually(id));
		standin.faults.length = 0;
		return [error?.message, standin.messages.length];
	}
	const texts = Array.from({ length: 310 }, (_, i) => `List<String> café ${i % 305}`);
	standin.intercept('publish', (_, serve) => serve(), 140);
	standin.fail('publish', 'spend_cap_reached', { times: Infinity });
	expect(await addAndImport(texts.slice(0, 300))).toEqual([
		expect.stringMatching(/not stored: 160\..*spending cap/),
		140,
	]);
	expect(await addAndImport([])).toEqual([undefined, 300]);
	expect(await addAndImport(['', ...texts.slice(300)])).toEqual([
		expect.stringMatching(/not stored: 1\..*row with id 301: .*is empty/),
		310,
	]);
	expect(standin.messages.map(({ text }) => text).sort()).toEqual(texts.sort());
});

/** Presses Execute step on each of these steps in turn, minutes apart. */
async function tryEachStep(id, ...names) {
	for (const name of names) {
		scene.standin.store.keys.clear();
		await scene.n8n.executeStep(id, name);
	}
}

test('import-sheet-once stores no row twice after each step was tried, and its error names every cause', async () => {
	const { n8n, standin } = scene;
	const texts = ['one', 'two', '', 'a'.repeat(40_000)];
	const table = await n8n.createTable(
		'tried',
		texts.map((text) => ({ text, message_id: '' })),
	);
	const id = await n8n.createWorkflow(
		example('import-sheet-once', neighbours.url, table),
		scene.credentials,
	);
	await tryEachStep(
		id,
		'The sheet',
		'Not stored yet',
		'Publish',
		'Publish',
		'Fail the run',
		'Note as stored',
	);
	standin.store.keys.clear();
	const { error } = await n8n.finished(await n8n.startManually(id));
	expect(error.message).toMatch(/not stored: 2\..*id 3: .*is empty.*id 4: .*40000 bytes/);
	const noted = (await (await n8n.table(table)).rows()).flatMap(
		({ message_id }) => message_id || [],
	);
	expect([standin.messages.length, noted.sort()]).toEqual([
		2,
		standin.messages.map((each) => each.id),
	]);
});

test('daily-digest posts each message once, also one at the edge of its day, and after its steps were tried', async () => {
	const { n8n, standin } = scene;
	const workflow = load('daily-digest');
	// A webhook stands for the next midnight.
	workflow.nodes.push(
		node(
			'Hook',
			'n8n-nodes-base.webhook',
			{ httpMethod: 'POST', path: 'midnight' },
			{ typeVersion: 2, webhookId: 'midnight' },
		),
	);
	workflow.connections.Hook = workflow.connections['At midnight'];
	const aged = (text, hours) => (
		standin.seed(text),
		(standin.messages.at(-1).at -= hours * 3_600_000)
	);
	aged('refund from last week', 7 * 24);
	aged('refund', 1);
	const id = await n8n.createWorkflow(load('daily-digest'), scene.credentials);
	await tryEachStep(id, 'The last day', 'Not posted yet', 'One list');
	await n8n.editWorkflow(id, ({ nodes, connections }) => {
		nodes.push(workflow.nodes.at(-1));
		connections.Hook = workflow.connections.Hook;
	});
	await n8n.publish(id);
	await n8n.webhook('midnight', {});
	await posted();
	// It was not searchable at the last run, which came a little over a day ago.
	aged('late refund <!channel>', 24.1);
	await n8n.webhook('midnight', {});
	await until(() => neighbours.posts.length === 2, SLOW);
	await n8n.unpublish(id);
	expect(neighbours.posts).toEqual(['- refund', '- late refund &lt;!channel&gt;']);
});

test('teach-and-check checks each row once and shows the refused ones, also after each step was tried', async () => {
	const { n8n } = scene;
	const rows = [
		...TICKETS,
		{ text: '', team: '' },
		{ text: 'no team yet', team: '' },
		{ text: 'nor here', team: '' },
	];
	const id = await n8n.createWorkflow(
		example('teach-and-check', neighbours.url, await n8n.createTable('teach', rows)),
		scene.credentials,
	);
	await tryEachStep(id, 'Labelled tickets', 'Teach', 'The same tickets', 'Check');
	const { runData, error } = await n8n.finished(await n8n.startManually(id));
	expect([outputOf(runData, 'Teach'), outputOf(runData, 'Check'), error.message]).toMatchObject([
		[{ new: 0, already_known: TICKETS.length, forgotten: 0 }],
		[{ rows: TICKETS.length }],
		expect.stringMatching(
			/: 2\. Row 38 \(id 38, "no team yet"\): The field "team" is empty.*Row 39 /,
		),
	]);
});

test("a mail from an IMAP server reaches its team through n8n's own trigger and classify-tickets", async () => {
	scene.standin.settings.commonPart = 1;
	await scene.run(...itemsOf(TICKETS), action(stepOf('teach')));
	const html = MAILS['Outlook, HTML with a long style'](
		'My parcel has still not arrived',
		'I was charged twice for one order',
	);
	const imap = await startImap({ subject: 'Parcel', html });
	const workflow = load('classify-tickets');
	const fields = workflow.nodes.find(({ name }) => name === 'Subject and body');
	// The fields that the manual names.
	const values = [
		'={{ $json.attributes.uid }}',
		'={{ $json.subject }}',
		'={{ $json.textPlain || $json.textHtml }}',
	];
	fields.parameters.assignments.assignments.forEach((each, i) => (each.value = values[i]));
	const credentials = await scene.n8n.createCredential(imap.credential, 'imap');
	const ofTicket = ({ position }) => position[1] < 400;
	workflow.nodes = [
		node('Mail', 'n8n-nodes-base.emailReadImap', { options: {} }, { typeVersion: 2, credentials }),
		...workflow.nodes.slice(1).filter(ofTicket),
	];
	const { Classify, 'Which team?': teams, 'Subject and body': toClassify } = workflow.connections;
	workflow.connections = {
		Mail: { main: [link(fields)] },
		'Subject and body': toClassify,
		Classify,
		'Which team?': teams,
	};
	const id = await scene.publish(workflow);
	// n8n 1.123 cannot unpublish its trigger once the server has gone.
	const stop = () => scene.n8n.unpublish(id).finally(imap.stop);
	expect(await posted().finally(stop)).toEqual([
		'Delivery, ticket 1: Parcel\n\nMy parcel has still not arrived',
	]);
});

test('route-tickets takes each ticket to its team, and the others to a person', async () => {
	await scene.publish(load('route-tickets'));
	const texts = [
		'I was charged twice',
		'My parcel is late',
		'Reset my password',
		'Delete all my data',
		'',
	];
	for (const [id, text] of texts.entries()) await scene.n8n.webhook('tickets', { id, text });
	await until(() => neighbours.posts.length === 5, SLOW);
	expect(neighbours.posts.sort()).toEqual([
		'Accounts, ticket 2: Reset my password',
		'Billing, ticket 0: I was charged twice',
		'Delivery, ticket 1: My parcel is late',
		'Who takes this? ticket 3: Delete all my data',
		'Who takes this? ticket 4: ',
	]);
});

test('alert-with-content posts the text of a refund that is not about shipping, and pages nobody', async () => {
	await scene.publish(load('alert-with-content'));
	await scene.streams(1);
	for (const text of ['Refund my shipping', 'A "full" refund <!here> @all'])
		scene.standin.publish(text);
	expect(await posted()).toEqual(['A "full" refund &lt;!here&gt; @\u200ball']);
});

test('routing-by-role posts each message to one team, and a tie to a person', async () => {
	await scene.publish(load('routing-by-role'));
	await scene.streams(3);
	const posts = [
		'Accounts: I am locked out again',
		'Billing or Delivery? Please refund the shipping fee',
		'Billing: Charged twice, refund one payment',
		'Delivery: My parcel has not arrived',
	];
	for (const post of posts) scene.standin.publish(post.replace(/^.*?[:?] /, ''));
	await until(() => neighbours.posts.length === 4, SLOW);
	const inEitherOrder = (post) => post.replace('Delivery or Billing', 'Billing or Delivery');
	expect(neighbours.posts.map(inEitherOrder).sort()).toEqual(posts);
});

test('disconnect-alert posts the last id, and what to do', async () => {
	const errorWorkflow = await scene.errorWorkflow(load('disconnect-alert'));
	await scene.listen({}, { settings: { errorWorkflow } });
	const last = scene.standin.publish('refund');
	scene.standin.streams[0].drop();
	const [post] = await posted();
	expect(post).toContain(`Semantik stream disconnected. Last message ID seen: ${last}\n`);
	expect(post).toMatch(/Press Retry on this execution.*\nhttp.*\/executions\/\d+$/);
});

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
			const body = { action: 'sendMessage', sessionId, chatInput: lines.join('\n') };
			return (await scene.n8n.webhook(`${chat.webhookId}/chat`, body)).output;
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
			standin.seed('coffee '.repeat(4000), { metadata: { customer: 'b' } });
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

// npm run demo: the package in a real n8n, against the stand-in or the account in the environment.
const { once } = require('node:events');
const { StandIn } = require('../standin');
const { meaningFromEnv } = require('../standin/model');
const { credentialFromEnv } = require('../support/environment');
const { example, EXAMPLES, startNeighbours } = require('../support/examples');
const { SLOW } = require('../support/n8n/editorApi');
const { N8n } = require('../support/n8n/server');
const { TICKETS } = require('../support/tickets');
const { delay, until } = require('../support/until');
const { action, chain, itemsOf, MANUAL, outputOf } = require('../support/workflows');

const ALERT = 'alert-with-content';
const REFUNDS = 'Refunds, not shipping';
const BY_ROLE = 'routing-by-role';
const ROUTE = 'route-tickets';
const TEACH = 'teach-and-check';
const CLASSIFY = 'classify-tickets';
const MESSAGES = [
	'I want a refund for the broken kettle',
	'Please refund the shipping fee',
	'My parcel has not arrived',
	'Kindly reimburse me for this purchase',
	'I am locked out again',
];
/** What is stored before the trigger is set up. The first three are the refunds that it is meant for. */
const STORED = [
	'I want my money back for these shoes',
	'When will I get my refund?',
	'Please reimburse me for the lamp',
	'I forgot my username',
	'Someone else has used my account',
	'The courier never came',
	'Do you have this in blue?',
];
/** The second and the third share no word with a role's texts. */
const NEW_TICKETS = [
	'A copy of my invoice, please',
	'When will this package be delivered?',
	'Cannot sign in to your site',
	'What do penguins eat?',
];

const print = (title, lines) =>
	console.log(`\n${title}\n${lines.map((line) => `  ${line}`).join('\n')}`);
const publishing = (texts) => [
	...itemsOf(texts.map((text) => ({ text }))),
	action({ textSource: 'field', options: { waitUntilSearchable: true } }),
];

/** As the README says: one test of the trigger, and Minimum Score at the last match that belongs. */
async function chooseMinimumScore(n8n, credentials, id) {
	await n8n.run(
		{ name: 'Publish some earlier messages', ...chain(MANUAL, ...publishing(STORED)) },
		credentials,
	);
	const { runData, error } = await n8n.finished(await n8n.startManually(id));
	if (error) throw new Error(`${error.message}. ${error.description}`);
	const matches = outputOf(runData, REFUNDS);
	const last = matches.findLast(({ content }) => STORED.slice(0, 3).includes(content));
	const minScore = Math.floor(100 * last.score) / 100;
	print(
		`A test of the trigger "refunds, but not shipping" showed these, so its Minimum Score is now ${minScore}:`,
		matches.map(resultLine),
	);
	await n8n.editWorkflow(id, ({ nodes }) => (nodes[0].parameters.options = { minScore }));
}

const resultLine = ({ score, content }) => `${score.toFixed(2)}  ${content}`;

/** `matchesMeaning` is false for a stand-in that matches words. `classifies`: the namespace "examples" exists. */
async function show(n8n, credentials, ids, { matchesMeaning, classifies }) {
	async function finished(executionId, name) {
		const { runData, error } = await n8n.finished(executionId);
		if (error) throw new Error(`${error.message}. ${error.description}`);
		return outputOf(runData, name);
	}
	const run = async (name, ...steps) =>
		await finished(
			await n8n.startManually(
				await n8n.createWorkflow({ name, ...chain(MANUAL, ...steps) }, credentials),
			),
			'Semantik',
		);
	const gave = async (name, step) =>
		(await n8n.executions(ids[name], 'success')).flatMap(({ mode, runData }) =>
			mode === 'manual' ? [] : outputOf(runData, step),
		);
	async function sendTickets(name, path, step) {
		await n8n.publish(ids[name]);
		for (const [id, text] of NEW_TICKETS.entries()) await n8n.webhook(path, { id, text });
		await n8n.executions(ids[name], 'success', NEW_TICKETS.length);
		return await gave(name, step);
	}

	const receipts = await run('Publish five messages', ...publishing(MESSAGES));
	print(
		'Publish stored:',
		receipts.map(({ message_id }, i) => `${message_id}  ${MESSAGES[i]}`),
	);

	await until(async () => (await gave(ALERT, REFUNDS)).length, SLOW);
	await n8n.executions(ids[BY_ROLE], 'success', 1);
	await delay(3000);
	const byScore = (a, b) => b.score - a.score;
	print(
		'The published trigger ran for:',
		(await gave(ALERT, REFUNDS)).sort(byScore).map(resultLine),
	);
	print(
		'The trigger with roles sent:',
		(await gave(BY_ROLE, 'Support messages')).map(({ route, content }) => `${route}: ${content}`),
	);

	const about = matchesMeaning ? 'money back' : 'a lost parcel';
	const results = await run('Search', action({ operation: 'search', about, limit: 2 }));
	if (results.length === 0) throw new Error('Search found nothing');
	print(`Search for "${about}" found:`, results.map(resultLine));

	print(
		'Route sent:',
		(await sendTickets(ROUTE, 'tickets', 'Route')).map(
			({ route, body }) => `${route}: ${body.text}`,
		),
	);
	if (!classifies) return;
	const [{ rows, right, wrong, unsure }] = await finished(
		await n8n.startManually(ids[TEACH]),
		'Check',
	);
	print(
		`Teach stored ${rows} tickets of a Data Table, and Check classified each without its own example:`,
		[`${right} right, ${wrong} wrong, ${unsure} unsure`],
	);
	print(
		'Classify then gave:',
		(await sendTickets(CLASSIFY, 'classify', 'Classify')).map(
			({ label, body }) => `${label ?? 'unsure'}: ${body}`,
		),
	);
}

module.exports = async (args) => {
	const real = process.env.SEMANTIK_API_KEY && credentialFromEnv();
	const meaning = real ? {} : await meaningFromEnv();
	const standin = real
		? undefined
		: await StandIn.start({ keepaliveMs: 15_000, indexLagMs: 300, ...meaning });
	const credential = real || standin.credential;
	const neighbours = await startNeighbours();
	let n8n;
	try {
		const matches = meaning.model ? `meaning with the small model ${meaning.model.name}` : 'words';
		console.log(
			`Semantik: ${credential.baseUrl}${real ? '' : ` (a stand-in, which matches ${matches})`}`,
		);
		console.log('Starting n8n with the package installed');
		n8n = await N8n.start();
		const { status, message } = await n8n.testCredential(credential);
		if (status !== 'OK') throw new Error(message);
		const credentials = await n8n.createCredential(credential);
		const formLogin = await n8n.createCredential(
			{ user: n8n.owner.email, password: n8n.owner.password },
			'httpBasicAuth',
			'Correction form',
		);
		const ids = {};
		const table = await n8n.createTable('tickets', TICKETS);
		for (const name of EXAMPLES)
			ids[name] = await n8n.createWorkflow(
				example(name, neighbours.url, [TEACH, CLASSIFY].includes(name) ? table : ''),
				credentials,
			);
		await n8n.editWorkflow(ids[CLASSIFY], ({ nodes }) => {
			nodes.find(({ type }) => type.endsWith('.formTrigger')).credentials = formLogin;
		});
		await chooseMinimumScore(n8n, credentials, ids[ALERT]);
		for (const id of [ids[ALERT], ids[BY_ROLE]]) {
			await n8n.publish(id);
			// n8n starts a trigger after it has answered, and the trigger logs a line once it listens.
			await until(() => n8n.output.includes(`${id} subscribed`), SLOW);
		}
		await show(n8n, credentials, ids, {
			matchesMeaning: !!(real || meaning.model),
			classifies: !real,
		});
		if (args.includes('--once')) return;

		print(
			`The editor of n8n ${n8n.release.version} is open. Ctrl+C stops it and deletes its data.`,
			[n8n.url, `Email: ${n8n.owner.email}`, `Password: ${n8n.owner.password}`],
		);
		await Promise.race(['SIGINT', 'SIGTERM'].map((signal) => once(process, signal)));
	} finally {
		await n8n?.stop();
		neighbours.stop();
		await standin?.stop();
		meaning.model?.stop();
	}
};

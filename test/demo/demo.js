// npm run demo: the package in a real n8n, against the stand-in or the account in the environment.
const { once } = require('node:events');
const { StandIn } = require('../standin');
const { credentialFromEnv } = require('../support/environment');
const { example, EXAMPLES, startNeighbours } = require('../support/examples');
const { SLOW } = require('../support/n8n/editorApi');
const { N8n } = require('../support/n8n/server');
const { delay, until } = require('../support/until');
const { action, chain, itemsOf, MANUAL, outputOf } = require('../support/workflows');

const ALERT = 'alert-with-content';
const ROUTING = 'routing-by-role';
const TICKETS = 'route-tickets';
const MESSAGES = [
	'I want a refund for the broken kettle',
	'Please refund the shipping fee',
	'My parcel has not arrived',
	'Charged twice, refund one payment',
	'I am locked out again',
];

const print = (title, lines) =>
	console.log(`\n${title}\n${lines.map((line) => `  ${line}`).join('\n')}`);
const resultLine = ({ message_id, score, content }) =>
	`${message_id}  ${score.toFixed(2)}  ${content}`;

async function show(n8n, credentials, ids) {
	async function run(name, ...steps) {
		const { runData, error } = await n8n.run({ name, ...chain(MANUAL, ...steps) }, credentials);
		if (error) throw new Error(`${name}: ${error.message}. ${error.description}`);
		return outputOf(runData, 'Semantik');
	}
	const receipts = await run(
		'Publish five messages',
		...itemsOf(MESSAGES.map((text) => ({ text }))),
		action({ textSource: 'field', options: { waitUntilSearchable: true } }),
	);
	print(
		'Publish stored:',
		receipts.map(({ message_id }, i) => `${message_id}  ${MESSAGES[i]}`),
	);

	for (const name of [ALERT, ROUTING]) await n8n.executions(ids[name], 'success', 1);
	await delay(3000);
	const gave = async (name, trigger, output) =>
		(await n8n.executions(ids[name], 'success')).flatMap(({ runData }) =>
			outputOf(runData, trigger, { output }),
		);
	const matches = await gave(ALERT, 'Refunds, not shipping', 0);
	print('The trigger "refunds, but not shipping" ran for:', matches.map(resultLine));
	for (const [output, name] of ['Billing', 'Delivery', 'Accounts', 'Close Call'].entries()) {
		const routed = await gave(ROUTING, 'Support messages', output);
		if (routed.length > 0) print(`The trigger with roles sent to ${name}:`, routed.map(resultLine));
	}

	const results = await run(
		'Search for a parcel',
		action({ operation: 'search', about: 'a lost parcel', limit: 5 }),
	);
	if (results.length === 0) throw new Error('Search found nothing');
	print('Search for "a lost parcel" found:', results.map(resultLine));

	const tickets = ['A copy of my invoice, please', 'The courier never came', 'Delete all my data'];
	for (const [id, text] of tickets.entries()) await n8n.webhook('tickets', { id, text });
	await n8n.executions(ids[TICKETS], 'success', tickets.length);
	for (const [output, name] of ['a person', 'Billing', 'Delivery', 'Accounts'].entries()) {
		const routed = await gave(TICKETS, 'Route', output);
		if (routed.length > 0)
			print(
				`Route sent these tickets to ${name}:`,
				routed.map(({ body }) => `${body.id}  ${body.text}`),
			);
	}
}

module.exports = async (args) => {
	const real = process.env.SEMANTIK_API_KEY && credentialFromEnv();
	const standin = real ? undefined : await StandIn.start({ keepaliveMs: 15_000, indexLagMs: 300 });
	const credential = real || standin.credential;
	const neighbours = await startNeighbours();
	let n8n;
	try {
		console.log(
			`Semantik: ${credential.baseUrl}${real ? '' : ' (a stand-in, which matches words and not meaning)'}`,
		);
		console.log('Starting n8n with the package installed');
		n8n = await N8n.start();
		const { status, message } = await n8n.testCredential(credential);
		if (status !== 'OK') throw new Error(message);
		const credentials = await n8n.createCredential(credential);
		const ids = {};
		for (const name of EXAMPLES)
			ids[name] = await n8n.createWorkflow(example(name, neighbours.url), credentials);
		for (const id of [ids[ALERT], ids[ROUTING]]) {
			await n8n.publish(id);
			// n8n starts a trigger after it has answered, and the trigger logs a line once it listens.
			await until(() => n8n.output.includes(`${id} subscribed`), SLOW);
		}
		await n8n.publish(ids[TICKETS]);
		await show(n8n, credentials, ids);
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
	}
};

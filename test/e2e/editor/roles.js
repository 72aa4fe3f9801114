// Roles are edited in the editor. Each ticket must reach its own team, or the execution must be refused.
const { example, startNeighbours } = require('../../support/examples');
const { SLOW } = require('../../support/n8n/editorApi');
const { releasedExample } = require('../../support/n8n/released');
const { delay, until } = require('../../support/until');
const { repairsIn } = require('../../support/wires');
const { action, chain, itemsOf, MANUAL, node } = require('../../support/workflows');
const {
	addRoles,
	byId,
	canvasNode,
	currentPage,
	deleteWire,
	drawWire,
	fill,
	output,
	outputShows,
	scene,
} = require('./page');

const VERSION_040 = 'a4e1572';
const TICKETS = {
	billing: 'I was charged twice',
	delivery: 'My parcel is late',
	accounts: 'Reset my password',
};

/** A step that is on the canvas for a new role. */
const SPARE = node('Nothing', 'n8n-nodes-base.noOp', {}, { position: [1000, 500] });
const withSpare = (workflow) => ({ ...workflow, nodes: [...workflow.nodes, SPARE] });

let page, chat;
beforeEach(async () => {
	[page, chat] = [currentPage(), await startNeighbours()];
	await page.setViewportSize({ width: 1500, height: 2000 });
});
afterEach(() => chat.stop());

async function removeFirstRole() {
	await page
		.locator('[data-test-id*="fixed-collection"][data-test-id*="delete"]')
		.first()
		.click({ force: true });
	await page.waitForTimeout(700);
}
const addLegal = () => addRoles(['Legal', 'a lawsuit']);

async function edit(id, name, changes) {
	await page.goto(`/workflow/${id}`);
	await canvasNode(name).dblclick();
	for (const change of changes) await change();
	await byId('ndv-close-button').click();
}

/** Publishes what the editor has saved by itself. */
async function publish(id) {
	await page.waitForTimeout(3000);
	await scene.n8n.publish(id);
	await delay(1500);
}

/** Each ticket with the team whose chat got it, once there are `count` posts. */
async function postsOf(count) {
	await until(() => chat.posts.length >= count, SLOW);
	await delay(1000);
	const ticketOf = (post) =>
		Object.keys(TICKETS).find((team) => post.endsWith(TICKETS[team])) ?? 'empty';
	return chat.posts
		.map((post, i) => `${ticketOf(post)}: ${chat.paths[i].split('/').at(-1)}`)
		.sort();
}

async function sendTickets() {
	for (const [id, text] of [...Object.values(TICKETS), ''].entries())
		await scene.n8n.webhook('tickets', { id, text });
}

async function follow(words, name, outputs, { deletes = true } = {}) {
	const { toDelete, toDraw, toWire } = repairsIn(words);
	for (const [from, step] of deletes ? toDelete : [])
		await deleteWire(name, outputs.indexOf(from), step);
	for (const [from, step] of toDraw) await drawWire(name, outputs.indexOf(from), step);
	for (const from of deletes ? toWire : []) await drawWire(name, outputs.indexOf(from), SPARE.name);
}

const ALL_RIGHT = ['accounts: accounts', 'billing: billing', 'delivery: delivery', 'empty: triage'];
const WITHOUT_BILLING = ALL_RIGHT.with(1, 'billing: triage');

test('the example is imported, and a role is removed and another added before it has run', async () => {
	const id = await scene.publish(example('route-tickets', chat.url));
	await edit(id, 'Route', [removeFirstRole, addLegal]);
	await publish(id);
	await sendTickets();
	expect(await postsOf(4)).toEqual(WITHOUT_BILLING);
});

test.each([
	[
		'the first role is removed',
		[removeFirstRole],
		['Delivery', 'Accounts'],
		WITHOUT_BILLING,
		false,
	],
	[
		'a role is added, and at first only the new wires are drawn',
		[addLegal],
		['Billing', 'Delivery', 'Accounts', 'Legal'],
		ALL_RIGHT,
		true,
	],
	[
		'Legal is added and Billing removed',
		[addLegal, removeFirstRole],
		['Delivery', 'Accounts', 'Legal'],
		WITHOUT_BILLING,
		false,
	],
])(
	'in route-tickets as 0.4.0 saved it, %s: a refusal, whose words and Retry bring each ticket to its team',
	async (_, changes, roles, expected, drawsOnly) => {
		const { n8n } = scene;
		const id = await scene.publish(
			withSpare(await releasedExample(VERSION_040, 'route-tickets', chat.url)),
		);
		await sendTickets();
		expect(await postsOf(4)).toEqual(ALL_RIGHT);
		chat.clear();
		await edit(id, 'Route', changes);
		await publish(id);
		await sendTickets();
		const refused = await n8n.executions(id, 'error', 4);
		const outputs = ['Other', ...roles, 'Error'];
		let { error } = refused[0];
		if (drawsOnly) {
			await follow(error.description, 'Route', outputs, { deletes: false });
			await publish(id);
			({ error } = await n8n.retry(refused[0].id, { loadWorkflow: true }));
		}
		expect(chat.posts).toEqual([]);
		await follow(error.description, 'Route', outputs);
		await publish(id);
		for (const execution of refused) await n8n.retry(execution.id, { loadWorkflow: true });
		expect(await postsOf(4)).toEqual(expected);
	},
);

test('in routing-by-role as 0.4.0 saved it, Billing is removed, Legal added and the trigger renamed: the test and Publish are refused until their words are followed', async () => {
	const id = await scene.publish(
		withSpare(await releasedExample(VERSION_040, 'routing-by-role', chat.url)),
	);
	await scene.streams(3);
	async function rename() {
		await byId('node-title-container').click();
		await page.keyboard.press('ControlOrMeta+a');
		await page.keyboard.type('Teams\n');
	}
	async function seeTestRefused() {
		await byId('node-execute-button').first().click();
		await outputShows(/Delete these wires: Delivery → Tell billing/);
	}
	await edit(id, 'Support messages', [removeFirstRole, addLegal, rename, seeTestRefused]);
	await publish(id);
	const report = await until(
		async () => (await scene.reports(id, 1)).find(({ message }) => /could not start/.test(message)),
		SLOW,
	);
	scene.standin.publish(TICKETS.delivery);
	await follow(report.description, 'Teams', ['Delivery', 'Accounts', 'Legal', 'Close Call']);
	await publish(id);
	await scene.streams(3);
	scene.standin.publish(TICKETS.accounts);
	expect(await postsOf(2)).toEqual(['accounts: accounts', 'delivery: delivery']);
});

test('Execute step comes before the wires, and a role is then added, wired and renamed: no right wire is named', async () => {
	const values = Object.entries(TICKETS)
		.slice(0, 2)
		.map(([name, examples]) => ({ name, examples: `${examples}\nmy ${name}` }));
	const route = action({
		operation: 'route',
		outputPerRole: true,
		textSource: 'field',
		roles: { values },
	});
	const steps = ['person', 'billing', 'delivery', 'legal'].map((name, i) =>
		node(name, 'n8n-nodes-base.noOp', {}, { position: [1100, 160 * i - 240] }),
	);
	const definition = chain(MANUAL, ...itemsOf([{ text: 'weather' }]), route);
	const id = await scene.n8n.createWorkflow(
		{ ...definition, nodes: [...definition.nodes, ...steps] },
		scene.credentials,
	);
	async function inRoute(change, wanted) {
		await canvasNode('Semantik').dblclick();
		await change?.();
		await byId('node-execute-button').first().click();
		await outputShows(wanted);
		expect(await output()).not.toMatch(/Delete these wires/);
		await byId('ndv-close-button').click();
	}
	await page.goto(`/workflow/${id}`);
	await inRoute(undefined, /Other: 1, billing: 0, delivery: 0/);
	for (const [place, { name }] of steps.slice(0, 3).entries())
		await drawWire('Semantik', place, name);
	await inRoute(addLegal, /step of its own.*: Legal/);
	await drawWire('Semantik', 3, 'legal');
	await inRoute(undefined, /Legal: 0/);
	async function rename() {
		await fill('name', 'Law');
		await fill('examples', 'a lawsuit\na court');
		await page.waitForTimeout(500);
	}
	await inRoute(rename, /Law: 0/);
});

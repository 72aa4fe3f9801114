// A classifier from a table to the right team, by the words of docs/routing.md, with a real sentence model.
const { example, startNeighbours } = require('../../support/examples');
const { SLOW } = require('../../support/n8n/editorApi');
const { stepOf } = require('../../support/teaching');
const { TICKETS } = require('../../support/tickets');
const { until } = require('../../support/until');
const { action } = require('../../support/workflows');
const {
	addNode,
	byId,
	canvasNode,
	currentPage,
	field,
	outputShows,
	pick,
	scene,
	screenshot,
	shows,
	useModel,
} = require('./page');

/** Other teams than those that the example's Switch has. */
const TEAMS = { Billing: 'Money', Delivery: 'Parcels', Accounts: '⚠️ Logins' };
const ROWS = TICKETS.map(({ text, team }) => ({ text, team: TEAMS[team] }));
const LOGIN = { user: 'triage', password: 'only-for-this-test' };

let page, chat;
beforeEach(async () => {
	[page, chat] = [currentPage(), await startNeighbours()];
	await useModel('low');
});
afterEach(() => chat.stop());

/** `follower` takes the table from `step`, and must show no issue. */
async function chooseTable(table, step, follower) {
	await canvasNode(step).dblclick();
	await byId('resource-locator-dataTableId').locator('input').last().click();
	await pick(table);
	await page.waitForTimeout(500);
	await byId('ndv-close-button').click();
	await canvasNode(follower).dblclick();
	await page.waitForTimeout(1500);
	expect(await page.locator('[data-test-id="parameter-issues"]:visible').count()).toBe(0);
	await byId('ndv-close-button').click();
	// The editor saves by itself.
	const saved = () => scene.n8n.api('GET', `/workflows/${page.url().split('/')[4]}`);
	await until(async () => JSON.stringify((await saved()).nodes).includes(table), SLOW);
}

async function open(workflow) {
	const id = await scene.n8n.createWorkflow(workflow, scene.credentials);
	await page.goto(`/workflow/${id}`);
	return id;
}

test('a user checks a table, corrects a ticket by the link in a post, changes the table, and the classifier equals it', async () => {
	const { n8n } = scene;
	await page.setViewportSize({ width: 1366, height: 900 });
	const table = await n8n.table(await n8n.createTable('past tickets', ROWS));
	const teaching = await open(example('teach-and-check', chat.url));
	await chooseTable('past tickets', 'Labelled tickets', 'The same tickets');
	await canvasNode('Check').dblclick();
	await byId('node-execute-button').first().click();
	await outputShows(/1 item/);
	await byId('output-panel').getByText('Binary', { exact: true }).click();
	await byId('ndv-view-binary-data').click();
	const picture = page
		.frameLocator('.binary-data-window iframe')
		.getByText(/█+░*x* +\d+% {2}Money/);
	await picture.waitFor();
	// The widest line that the picture can have fits.
	const frame = await page.locator('.binary-data-window iframe').boundingBox();
	const letterWidth = await picture.evaluate((text) => {
		const context = text.ownerDocument.createElement('canvas').getContext('2d');
		context.font = text.ownerDocument.defaultView.getComputedStyle(text).font;
		return context.measureText('x').width;
	});
	expect(frame.height).toBeGreaterThan(400);
	expect(frame.width / letterWidth).toBeGreaterThan(49);
	await screenshot('check');

	const workflow = example('classify-tickets', chat.url);
	const stepNamed = (name) => workflow.nodes.find((each) => each.name === name);
	stepNamed('A person corrects').credentials = await n8n.createCredential(LOGIN, 'httpBasicAuth');
	for (const { conditions } of stepNamed('Which team?').parameters.rules.values)
		for (const rule of conditions.conditions) rule.rightValue = TEAMS[rule.rightValue];
	const id = await open(workflow);
	await chooseTable('past tickets', 'Labelled tickets', 'Put it into the table');
	await n8n.publish(id);
	async function teamOf(body) {
		chat.clear();
		await n8n.webhook('classify', { id: 1, body });
		return (await until(() => chat.paths[0], SLOW)).split('/').at(-1);
	}
	const [known, stray] = [
		'Hello,\n\nI cannot log in any more\n\nRegards\nSam',
		'Do you sponsor our choir & band?',
	];
	expect([await teamOf(known), await teamOf(stray)]).toEqual(['accounts', 'triage']);

	const link = new URL(chat.posts[0].split(' ').at(-1));
	const address = `${n8n.url}${link.pathname}${link.search}`;
	expect((await fetch(address)).status).toBe(401);
	const visitor = await page
		.context()
		.browser()
		.newContext({ httpCredentials: { username: LOGIN.user, password: LOGIN.password } });
	const form = await visitor.newPage();
	async function correct(team) {
		await form.goto(address);
		expect(await form.locator('textarea').inputValue()).toBe(stray);
		await form.getByRole('button', { name: 'Next' }).click();
		await form.locator('select').selectOption(team);
		expect(await form.locator('option:not([disabled])').allInnerTexts()).toEqual(
			Object.values(TEAMS).sort(),
		);
		await form.getByRole('button', { name: 'Submit' }).click();
		await form.getByText('Form Submitted').waitFor();
	}
	await correct('Parcels');
	await correct('Money');
	await visitor.close();
	expect(await teamOf('Would you sponsor our choir?')).toBe('billing');

	// "Change the table, and run teach-and-check": a deleted row, an edited text, and a renamed team.
	await table.remove('text', ROWS[0].text);
	await table.update('text', ROWS[1].text, { text: 'I need last month’s invoice' });
	await table.update('team', 'Money', { team: 'MONEY' });
	expect((await n8n.finished(await n8n.startManually(teaching))).error).toBeUndefined();
	const asMap = (rows, name) => Object.fromEntries(rows.map((row) => [row.text, row[name]]));
	const rows = await table.rows();
	const { output } = await scene.run(action(stepOf('getAll', { returnAll: true })));
	expect([rows.length, asMap(output, 'label'), await teamOf(stray)]).toEqual([
		ROWS.length,
		asMap(rows, 'team'),
		'billing',
	]);

	await page.setViewportSize({ width: 1400, height: 1050 });
	await page.goto(`/workflow/${id}`);
	await canvasNode('Classify').waitFor();
	await screenshot('classify');
	await n8n.unpublish(id);
});

test('import-sheet-once is set up by choosing its table, and Execute step on Publish doubles no row', async () => {
	const { n8n, standin } = scene;
	const table = await n8n.table(
		await n8n.createTable(
			'my sheet',
			ROWS.slice(0, 3).map(({ text }) => ({ text, message_id: '' })),
		),
	);
	await open(example('import-sheet-once', chat.url));
	await chooseTable('my sheet', 'The sheet', 'Note as stored');
	await canvasNode('Publish').dblclick();
	await byId('node-execute-button').first().click();
	await outputShows(/msg_/);
	await byId('ndv-close-button').click();
	standin.store.keys.clear();
	await byId('execute-workflow-button').click();
	await until(async () => (await table.rows()).every(({ message_id }) => message_id), SLOW);
	expect(standin.messages).toHaveLength(3);
});

test('the node panel finds the node by what it is for, and a new Teach has Rows Are the Whole Set off', async () => {
	await page.goto('/workflow/new');
	await byId('canvas-plus-button').click();
	for (const word of ['classify', 'ticket', 'teach', 'route']) {
		await byId('node-creator-search-bar').fill(word);
		await page.waitForTimeout(700);
		expect(await byId('node-creator-item-name').allInnerTexts()).toContain('Semantik');
	}
	await addNode('triage', 'Semantik');
	await pick('Actions (9)');
	await pick('Teach an example');
	await shows('Rows Are the Whole Set');
	expect(await field('wholeSet').locator('input').isChecked()).toBe(false);
});

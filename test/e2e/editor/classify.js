const { example, startNeighbours } = require('../../support/examples');
const { SLOW } = require('../../support/n8n/editorApi');
const { TICKETS } = require('../../support/tickets');
const { until } = require('../../support/until');
const { byId, canvasNode, currentPage, outputShows, pick, scene, screenshot } = require('./page');

test('a user goes from a Data Table to a checked classifier, corrects a ticket, and sees the next like it go right', async () => {
	const [page, chat, { n8n }] = [currentPage(), await startNeighbours(), scene];
	await n8n.createTable('past tickets', TICKETS);
	await page.goto(
		`/workflow/${await n8n.createWorkflow(example('teach-and-check', chat.url), scene.credentials)}`,
	);
	for (const name of ['Labelled tickets', 'The same tickets']) {
		await canvasNode(name).dblclick();
		await byId('resource-locator-dataTableId').locator('input').last().click();
		await pick('past tickets');
		await byId('ndv-close-button').click();
	}
	await canvasNode('Check').dblclick();
	await byId('node-execute-button').first().click();
	await outputShows(/1 item/);
	await byId('output-panel').getByText('Binary', { exact: true }).click();
	await byId('ndv-view-binary-data').click();
	await page
		.frameLocator('.binary-data-window iframe')
		.getByText(/█+░*x* {2}Billing/)
		.waitFor();
	expect((await page.locator('.binary-data-window iframe').boundingBox()).height).toBeGreaterThan(
		400,
	);
	await screenshot('check');

	const workflow = example('classify-tickets', chat.url);
	const id = await scene.publish(workflow);
	async function teamOf(text) {
		chat.clear();
		await n8n.webhook('classify', { id: 1, text });
		return (await until(() => chat.paths[0], SLOW)).split('/').at(-1);
	}
	expect([await teamOf('The courier is rude'), await teamOf('A gift voucher vanished')]).toEqual([
		'delivery',
		'triage',
	]);
	await page.goto(
		`/form/${workflow.nodes.find(({ name }) => name === 'A person corrects').webhookId}`,
	);
	await page.locator('textarea').fill('A gift voucher vanished');
	await page.locator('select').selectOption('Billing');
	await page.getByRole('button', { name: 'Submit' }).click();
	await page.getByText('Form Submitted').waitFor();
	expect(await teamOf('My gift voucher')).toBe('billing');
	chat.stop();

	await page.setViewportSize({ width: 1150, height: 900 });
	await page.goto(`/workflow/${id}`);
	await canvasNode('Classify').waitFor();
	await screenshot('classify');
});

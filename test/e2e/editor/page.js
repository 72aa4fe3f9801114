// One n8n and one browser for all tests of the editor, and the gestures of a user in it.
const path = require('node:path');
const { Model } = require('../../standin/model');
const { openEditor } = require('../../support/n8n/browser');
const { SLOW } = require('../../support/n8n/editorApi');
const { useN8n } = require('../../support/n8n/scene');
const { until } = require('../../support/until');

const scene = useN8n();
let browser;
let page;
let model;
beforeAll(async () => ({ browser, page } = await openEditor(scene.n8n)));
afterAll(() => browser?.close());
afterAll(() => model?.stop());
beforeEach(() => page.setViewportSize({ width: 1360, height: 900 }));

const byId = (id, within = page) => within.locator(`[data-test-id="${id}"]`);
const field = (name, within) => byId(`parameter-input-${name}`, within).last();
const fill = (name, value, within) => field(name, within).locator('input, textarea').fill(value);
const pick = (name) => page.getByText(name, { exact: true }).locator('visible=true').last().click();

const canvasNode = (name) => page.locator(`[data-test-id="canvas-node"][data-node-name="${name}"]`);

/** Begins the scene anew with a real sentence model, which learns the `texts` that the test stores by itself. */
async function useModel(bar, texts = []) {
	model ??= await Model.load();
	await model.learn(texts);
	await scene.end();
	await scene.begin({ model, bar });
}

async function screenshot(name) {
	const folder = process.env.SEMANTIK_SCREENSHOTS;
	if (!folder) return;
	await page.mouse.move(0, 0);
	for (const colorScheme of ['dark', 'light']) {
		await page.emulateMedia({ colorScheme });
		await page.waitForTimeout(700);
		await page.screenshot({
			path: path.join(folder, `${name}-${colorScheme}.png`),
			style:
				'.el-notification, [role=tooltip], [data-reka-popper-content-wrapper], [class*=_component_]:has([data-test-id=execute-workflow-button]) { display: none !important }',
		});
	}
}

async function openNode(definition, name) {
	await page.goto(`/workflow/${await scene.n8n.createWorkflow(definition, scene.credentials)}`);
	await canvasNode(name).dblclick();
}

const shows = (text, within = page) => within.getByText(text).first().waitFor();
const output = () => byId('output-panel').innerText();
const outputShows = (pattern) => until(async () => pattern.test(await output()), SLOW);

async function addOption(name) {
	await byId('collection-parameter-add').last().click();
	await byId('collection-parameter-option').getByText(name, { exact: true }).click();
}

async function addNode(search, name) {
	await byId('node-creator-search-bar').fill(search);
	await byId('node-creator-item-name').getByText(name, { exact: true }).first().click();
}

const labels = () => page.locator('[data-test-id="canvas-node-output-handle"]').allInnerTexts();
const hasOutputs = (...names) =>
	until(
		async () => (await labels()).map((text) => text.trim().split('\n')[0]).join() === names.join(),
	);

async function addRoles(...roles) {
	for (const [name, examples] of roles) {
		await page.getByRole('button', { name: 'Add Role' }).last().click();
		await page.waitForTimeout(500);
		await fill('name', name);
		await fill('examples', examples);
		await page.waitForTimeout(500);
	}
}

async function publishWorkflow() {
	await byId('workflow-open-publish-modal-button').click();
	await byId('workflow-publish-button').click();
	await shows(/^Published$/);
}

const handle = (side, name) =>
	page.locator(`[data-test-id="canvas-node-${side}-handle"][data-node-name="${name}"]`);

async function drawWire(from, output, to) {
	await handle('output', from).nth(output).locator('[class*=dot]').last().hover({ force: true });
	await page.mouse.down();
	const { x, y, width, height } = await handle('input', to).boundingBox();
	await page.mouse.move(x + width / 2, y + height / 2, { steps: 8 });
	await page.mouse.up();
	await page.waitForTimeout(300);
}

/** Wires cross, so the pointer is put on this one by an event, and not by its position. */
async function deleteWire(from, output, to) {
	const wire = page.locator(`.vue-flow__edge[data-id*="outputs/main/${output}]"]`).filter({
		has: page.locator(`[data-source-node-name="${from}"][data-target-node-name="${to}"]`),
	});
	await wire.dispatchEvent('mouseenter');
	await page
		.locator(
			`[data-test-id="edge-label"][data-target-node-name="${to}"] [data-test-id="delete-connection-button"]`,
		)
		.first()
		.dispatchEvent('click');
	await wire.waitFor({ state: 'detached' });
}

module.exports = {
	currentPage: () => page,
	scene,
	deleteWire,
	drawWire,
	byId,
	field,
	fill,
	pick,
	canvasNode,
	screenshot,
	useModel,
	openNode,
	shows,
	output,
	outputShows,
	addOption,
	addNode,
	hasOutputs,
	addRoles,
	publishWorkflow,
};

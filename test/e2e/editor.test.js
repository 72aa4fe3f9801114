// The editor of n8n 2.41 in Chromium. With SEMANTIK_SCREENSHOTS set to a folder, it saves each form
// there in light and dark.
const path = require('node:path');
const { openEditor } = require('../support/n8n/browser');
const { SLOW } = require('../support/n8n/editorApi');
const { useN8n } = require('../support/n8n/scene');
const { until } = require('../support/until');
const { action, chain, MANUAL, trigger } = require('../support/workflows');

const scene = useN8n();
let browser;
let page;
beforeAll(async () => ({ browser, page } = await openEditor(scene.n8n)));
afterAll(() => browser?.close());
beforeEach(() => page.setViewportSize({ width: 1360, height: 900 }));

const byId = (id, within = page) => within.locator(`[data-test-id="${id}"]`);
const field = (name, within) => byId(`parameter-input-${name}`, within).last();
const fill = (name, value, within) => field(name, within).locator('input, textarea').fill(value);
const pick = (name) => page.getByText(name, { exact: true }).locator('visible=true').last().click();

async function screenshot(name) {
	const folder = process.env.SEMANTIK_SCREENSHOTS;
	if (!folder) return;
	await page.mouse.move(0, 0);
	for (const colorScheme of ['dark', 'light']) {
		await page.emulateMedia({ colorScheme });
		await page.waitForTimeout(700);
		await page.screenshot({ path: path.join(folder, `${name}-${colorScheme}.png`) });
	}
}

async function openNode(definition, name) {
	await page.goto(`/workflow/${await scene.n8n.createWorkflow(definition, scene.credentials)}`);
	await page.locator(`[data-test-id="canvas-node"][data-node-name="${name}"]`).dblclick();
}

const shows = (text, within = page) => within.getByText(text).first().waitFor();
const output = () => byId('output-panel').innerText();
const outputShows = (pattern) => until(async () => pattern.test(await output()), SLOW);

async function addOption(name) {
	await byId('collection-parameter-add').last().click();
	await byId('collection-parameter-option').getByText(name, { exact: true }).click();
}

test('a new user finds the trigger, makes a credential, builds a query and sees the text of a match', async () => {
	const { standin } = scene;
	await scene.n8n.api('DELETE', `/credentials/${scene.credentials.semantikApi.id}`);
	await page.goto('/workflow/new');
	await byId('canvas-plus-button').click();
	await byId('node-creator-search-bar').fill('semantik');
	await byId('node-creator-item-name').getByText('Semantik', { exact: true }).click();
	await shows('Actions (3)');
	await screenshot('panel');
	await pick('On new Semantik event');

	await page.getByRole('button', { name: 'Connect to Semantik' }).click();
	const modal = byId('editCredential-modal');
	for (const [name, value] of Object.entries({ ...standin.credential, model: 'another-model' })) {
		await fill(name, String(value), modal);
	}
	await byId('credential-save-button').click();
	await modal.getByText('More details').click();
	await shows('Model or Dimensions is not what the namespace was set up with', modal);
	await screenshot('credential-refused');
	await fill('model', standin.credential.model, modal);
	await byId('credential-save-button').click();
	// n8n closes the form when the test passes, and tests again when it is opened.
	await modal.waitFor({ state: 'hidden' });
	await byId('credential-edit-button').click();
	await byId('credentials-config-container-test-success').waitFor();
	expect(await field('apiKey', modal).locator('input').getAttribute('type')).toBe('password');
	await screenshot('credential');
	await modal.getByRole('button', { name: 'Close this dialog' }).click();

	await fill('about', 'refunds');
	await page.getByRole('button', { name: 'Add Condition' }).click();
	await fill('topic', 'shipping');
	await shows('add the option Include Content');
	await addOption('Include Content');
	await field('includeContent').locator('.el-switch').click();
	await shows('Makes billed searches');
	await byId('node-execute-button').first().click();
	await scene.streams(1);
	expect(standin.requests('subscribe')[0].body.query).toBe(
		'MATCH DISTANCE("refunds") AND NOT DISTANCE("shipping")',
	);
	standin.publish('Please refund the shipping fee');
	standin.publish('I want a refund for the broken kettle', { metadata: { from: 'email' } });
	await outputShows(/I want a refund for the broken kettle/);
	expect(await output()).not.toContain('shipping fee');
	await pick('Schema');
	await screenshot('trigger');
});

test('Publish shows its receipt, and an error that names the field', async () => {
	const metadata = { values: [{ name: 'from', value: 'email' }] };
	await openNode(chain(MANUAL, action({ metadata })), 'Semantik');
	await byId('node-execute-button').first().click();
	await outputShows(/Text is empty/);
	await screenshot('publish-refused');
	await fill('text', 'I want a refund for the broken kettle');
	await byId('node-execute-button').first().click();
	await outputShows(/msg_/);
	expect(scene.standin.messages).toMatchObject([{ metadata: { from: 'email' } }]);
	await screenshot('publish');
});

test('Search warns of a full page', async () => {
	for (const text of ['Refund my kettle', 'A refund, please', 'No refund came']) {
		scene.standin.publish(text);
	}
	await openNode(chain(MANUAL, action({ operation: 'search', limit: 2 })), 'Semantik');
	await fill('about', 'refunds');
	await byId('node-execute-button').first().click();
	await outputShows(/Refund my kettle/);
	expect(await output()).toContain('The results fill the limit');
	await screenshot('search');
});

test('Validate shows where a query is wrong', async () => {
	await openNode(chain(MANUAL, action({ resource: 'query', operation: 'validate' })), 'Semantik');
	await fill('query', 'MATCH DISTANCE("refunds") AND');
	await byId('node-execute-button').first().click();
	await outputShows(/diagnostics/);
	expect(await output()).toMatch(/\bcol\W+30\b/);
	await screenshot('validate');
});

test('the builder takes lists of topics', async () => {
	const values = [
		{ rule: 'any', kind: 'direction', toward: ['refunds'], cone: 0.8 },
		{ rule: 'all', kind: 'contrast', attract: ['angry'], repel: ['polite'] },
	];
	await page.setViewportSize({ width: 1360, height: 1600 });
	await openNode(chain(trigger({ conditions: { values }, onDisconnect: 'reopen' })), 'Trigger');
	await page.getByRole('button', { name: 'Add Topic' }).first().click();
	await byId('parameter-input-toward').last().locator('input').fill('returns');
	await screenshot('builder');
	await byId('node-execute-button').first().click();
	await scene.streams(1);
	expect(scene.standin.requests('subscribe')[0].body.query).toBe(
		'MATCH DIRECTION(["refunds", "returns"]) CONE 0.8 AND CONTRAST(ATTRACT ["angry"], REPEL ["polite"])',
	);
	await page.getByRole('button', { name: 'Stop Listening' }).first().click();
	await scene.streams(0);
});

test('a client key passes its test, pasted into one line', async () => {
	await page.goto('/home/credentials/create');
	await byId('new-credential-type-select').locator('input').fill('Semantik Client');
	await pick('Semantik Client Key API');
	await byId('new-credential-type-button').click();
	const modal = byId('editCredential-modal');
	for (const [name, value] of Object.entries(scene.standin.clientKeyCredential())) {
		await fill(name, String(value), modal);
	}
	await byId('credential-save-button').click();
	await byId('credentials-config-container-test-success').waitFor();
	expect(scene.standin.requests('token')).toHaveLength(1);
	await screenshot('client-key');
});

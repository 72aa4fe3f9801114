// The editor of n8n 2.41 in Chromium. With SEMANTIK_SCREENSHOTS set to a folder, it saves each form
// there in light and dark.
const path = require('node:path');
const { startNeighbours } = require('../support/examples');
const { openEditor } = require('../support/n8n/browser');
const { SLOW } = require('../support/n8n/editorApi');
const { useN8n } = require('../support/n8n/scene');
const { until } = require('../support/until');
const { action, chain, MANUAL, trigger } = require('../support/workflows');

const scene = useN8n();
const NEW = { typeVersion: 1.1 };
let browser;
let page;
beforeAll(async () => ({ browser, page } = await openEditor(scene.n8n)));
afterAll(() => browser?.close());
beforeEach(() => page.setViewportSize({ width: 1360, height: 900 }));

const byId = (id, within = page) => within.locator(`[data-test-id="${id}"]`);
const field = (name, within) => byId(`parameter-input-${name}`, within).last();
const fill = (name, value, within) => field(name, within).locator('input, textarea').fill(value);
const pick = (name) => page.getByText(name, { exact: true }).locator('visible=true').last().click();

const canvasNode = (name) => page.locator(`[data-test-id="canvas-node"][data-node-name="${name}"]`);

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
				'.el-notification, [role=tooltip], [data-reka-popper-content-wrapper] { display: none !important }',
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

async function publishWorkflow() {
	await byId('workflow-open-publish-modal-button').click();
	await byId('workflow-publish-button').click();
	await shows(/^Published$/);
}

test("the README's steps and nothing else: the text is posted, and the team hears of a drop", async () => {
	const { n8n, standin } = scene;
	const chat = await startNeighbours();
	await n8n.api('DELETE', `/credentials/${scene.credentials.semantikApi.id}`);
	standin.publish('I want a refund for the broken kettle', { metadata: { from: 'email' } });
	standin.publish('Charged twice, refund one payment', { metadata: { from: 'chat' } });
	standin.publish('Please refund the shipping fee');

	// 1
	await page.goto('/workflow/new');
	await byId('workflow-menu').click();
	await pick('Import');
	const chooser = page.waitForEvent('filechooser');
	await pick('From file');
	await (await chooser).setFiles(path.resolve(__dirname, '../../examples/disconnect-alert.json'));
	await canvasNode('Post to the team').dblclick();
	await fill('url', chat.url);
	await byId('ndv-close-button').click();
	await publishWorkflow();
	const alert = await byId('inline-edit-preview').first().innerText();

	// 2
	await page.goto('/workflow/new');
	await byId('canvas-plus-button').click();
	await addNode('Semantik', 'Semantik');
	await shows('Actions (3)');
	await screenshot('panel');
	await pick('On new Semantik event');

	// 3. Base URL is changed too, since this Semantik is the stand-in.
	await page.getByRole('button', { name: 'Connect to Semantik' }).click();
	const modal = byId('editCredential-modal');
	for (const [name, value] of Object.entries(standin.credential))
		await fill(name, String(value), modal);
	await byId('credential-save-button').click();
	await modal.waitFor({ state: 'hidden' });

	// 4
	await fill('about', 'refunds');
	await page.getByRole('button', { name: 'Add Condition' }).click();
	await fill('topic', 'shipping');
	await byId('node-execute-button').first().click();
	await outputShows(/I want a refund for the broken kettle/);
	expect(await output()).not.toContain('shipping fee');
	const lastControl = await byId('collection-parameter-add').last().boundingBox();
	expect(lastControl.y + lastControl.height).toBeLessThan(page.viewportSize().height);
	await screenshot('trigger');
	await byId('ndv-close-button').click();

	// 5
	await byId('canvas-handle-plus').click();
	await addNode('HTTP Request', 'HTTP Request');
	await field('method').click();
	await pick('POST');
	await fill('url', chat.url);
	await field('sendBody').locator('.el-switch').click();
	await fill('name', 'text');
	await field('value').locator('input').pressSequentially('=');
	await field('value').locator('.cm-content').fill('{{ $json.content }}');
	await shows(/^Result$/);
	await page.waitForTimeout(500);
	await byId('ndv-close-button').click();

	// 6
	await byId('workflow-menu').click();
	await pick('Settings');
	await byId('workflow-settings-error-workflow').click();
	await page.getByRole('option', { name: alert }).click();
	await byId('workflow-settings-save-button').getByRole('button').click();
	await byId('workflow-settings-dialog').waitFor({ state: 'hidden' });

	// 7
	await publishWorkflow();
	await scene.streams(1);
	for (const text of ['Refund my shipping', 'A refund, please']) standin.publish(text);
	await until(() => chat.posts.length === 1, SLOW);
	standin.streams[0].drop();
	await until(() => chat.posts.length === 2, SLOW);
	chat.stop();
	expect(chat.posts).toEqual([
		'A refund, please',
		expect.stringMatching(
			`Semantik stream disconnected. Last message ID seen: ${standin.messages[4].id}`,
		),
	]);
});

test('an option arrives on, a clash shows in the form, and Like This, Unlike That is not reversed', async () => {
	await page.setViewportSize({ width: 1360, height: 1800 });
	const parameters = { about: 'a', onDisconnect: 'reopen', catchUp: true };
	await openNode(chain(trigger(parameters, NEW)), 'Trigger');
	await addOption('Include Query');
	expect(await field('includeQuery').locator('input').isChecked()).toBe(true);
	await addOption('Group');
	await fill('group', 'team');
	await shows('Catch Up cannot be used with Group');
	await addOption('Metadata Filter');
	await page.getByRole('button', { name: 'Add Filter' }).click();
	await field('includeContent').locator('.el-switch').click();
	await shows('Metadata Filter needs Include Content');
	await page.getByRole('button', { name: 'Add Condition' }).click();
	const rule = () => field('rule').locator('input').inputValue();
	expect(await rule()).toBe('But Not');
	await field('kind').click();
	await pick('Like This, Unlike That');
	await shows(/^\s*Unlike\s*$/);
	expect(await rule()).toBe('And Also');
	await screenshot('notices');
});

test('a credential says which field is wrong, and hides its key', async () => {
	await page.goto('/home/credentials/create');
	await byId('new-credential-type-select').locator('input').fill('Semantik API');
	await pick('Semantik API');
	await byId('new-credential-type-button').click();
	const modal = byId('editCredential-modal');
	for (const [name, value] of Object.entries({ ...scene.standin.credential, model: 'another' })) {
		await fill(name, String(value), modal);
	}
	await byId('credential-save-button').click();
	await modal.getByText('More details').click();
	await shows('Model or Dimensions is not what the namespace was set up with', modal);
	expect(await field('apiKey', modal).locator('input').getAttribute('type')).toBe('password');
	await screenshot('credential-refused');
});

test('Publish shows its receipt, and an error that names the field', async () => {
	const metadata = { values: [{ name: 'from', value: 'email' }] };
	await openNode(chain(MANUAL, action({ metadata }, NEW)), 'Semantik');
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
	await openNode(chain(MANUAL, action({ operation: 'search', limit: 2 }, NEW)), 'Semantik');
	await fill('about', 'refunds');
	await byId('node-execute-button').first().click();
	await outputShows(/Refund my kettle/);
	expect(await output()).toContain('The results fill the limit');
	expect(await output()).toMatch(/content\s+score\s+message_id/);
	await screenshot('search');
});

test('Validate shows where a query is wrong', async () => {
	await openNode(
		chain(MANUAL, action({ resource: 'query', operation: 'validate' }, NEW)),
		'Semantik',
	);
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
	await openNode(
		chain(trigger({ conditions: { values }, onDisconnect: 'reopen' }, NEW)),
		'Trigger',
	);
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

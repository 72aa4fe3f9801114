// The forms, filled in as a user would.
const path = require('node:path');
const { startNeighbours } = require('../../support/examples');
const { SLOW } = require('../../support/n8n/editorApi');
const { until } = require('../../support/until');
const { action, chain, itemsOf, MANUAL, trigger } = require('../../support/workflows');
const {
	currentPage,
	scene,
	byId,
	field,
	fill,
	pick,
	canvasNode,
	screenshot,
	openNode,
	shows,
	output,
	outputShows,
	addOption,
	addNode,
	hasOutputs,
	addRoles,
	publishWorkflow,
	useModel,
} = require('./page');

let page;
beforeAll(() => (page = currentPage()));

test("the README's steps and nothing else: the text is posted, the team hears of a drop, and Retry runs what was missed", async () => {
	const refunds = ['Charged twice, refund one payment', 'I want a refund for the broken kettle'];
	const others = [
		'Please refund the shipping fee',
		'Please close my account',
		'I am locked out again',
	];
	const live = ['Refund my shipping', 'Please close my account now', 'A refund, please <!here>'];
	const missed = 'I would like a refund';
	await useModel('middle', [...refunds, ...others, ...live, missed]);
	const { n8n, standin } = scene;
	const chat = await startNeighbours();
	for (const { id } of await n8n.api('GET', '/credentials'))
		await n8n.api('DELETE', `/credentials/${id}`);
	for (const text of [...refunds, ...others]) standin.seed(text, { metadata: { from: 'chat' } });

	// 1
	await page.goto('/workflow/new');
	await byId('workflow-menu').click();
	await pick('Import');
	const chooser = page.waitForEvent('filechooser');
	await pick('From file');
	await (
		await chooser
	).setFiles(path.resolve(__dirname, '../../../examples/disconnect-alert.json'));
	await canvasNode('Post to the team').dblclick();
	await fill('url', chat.url);
	await byId('ndv-close-button').click();
	await publishWorkflow();
	const alert = await byId('inline-edit-preview').first().innerText();

	// 2
	await page.goto('/workflow/new');
	await byId('canvas-plus-button').click();
	await addNode('Semantik', 'Semantik');
	await shows('Actions (9)');
	await shows('On a message by role');
	await screenshot('panel');
	await pick('On a matching message');

	// 3. Base URL is changed too, since this Semantik is the stand-in.
	await page.getByRole('button', { name: 'Connect to Semantik' }).click();
	const modal = byId('editCredential-modal');
	for (const [name, value] of Object.entries(standin.credential))
		await fill(name, String(value), modal);
	await byId('credential-save-button').click();
	await modal.waitFor({ state: 'hidden' });

	// 4
	await fill('about', 'refunds');
	const lastControl = await byId('collection-parameter-add').last().boundingBox();
	expect(lastControl.y + lastControl.height).toBeLessThan(700);
	await page.getByRole('button', { name: 'Add Condition' }).click();
	await fill('topic', 'shipping');
	await byId('node-execute-button').first().click();
	await outputShows(/I want a refund for the broken kettle/);
	expect(await output()).not.toContain('shipping fee');
	await screenshot('trigger');
	// The last row that belongs is the second, and unrelated ones follow.
	expect(await output()).toMatch(/\s3\s+Please close my account/);
	const [, score] = /(0\.\d+)\s+2\s+Charged twice/.exec(await output());
	await addOption('Minimum Score');
	await fill('minScore', (Math.floor(score * 100) / 100).toString());
	await page.waitForTimeout(500);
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
	await field('value')
		.locator('.cm-content')
		.fill("{{ $json.content.replaceAll('<', '< ').replaceAll('@', '@ ') }}");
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
	for (const text of live) standin.publish(text);
	await until(() => chat.posts.length === 1, SLOW);
	standin.streams[0].drop();
	await until(() => chat.posts.length === 2, SLOW);
	expect(chat.posts).toEqual([
		'A refund, please < !here>',
		expect.stringMatching(`Last message ID seen: ${standin.messages.at(-1).id}\n.*Press Retry`),
	]);

	// What the post says. Its link has the name by which n8n knows itself.
	standin.publish(missed);
	await page.goto(new URL(chat.posts[1].split('\n').at(-1)).pathname);
	await byId('execution-preview-retry-button').or(byId('retry-execution-button')).last().click();
	await page.getByText('Retry with currently saved workflow').locator('visible=true').click();
	await until(() => chat.posts.length === 3, SLOW);
	chat.stop();
	expect([chat.posts[2], standin.streams.length]).toEqual([missed, 1]);
	standin.streams[0].drop();
});

test('outputs appear and are renamed as roles are typed, and the test fills them', async () => {
	await page.setViewportSize({ width: 1360, height: 1500 });
	for (const text of ['I was charged twice', 'Where is my parcel', 'Parcel invoice'])
		scene.standin.publish(text);
	await openNode(chain(trigger({})), 'Trigger');
	await field('event').click();
	await pick('A Message, by Role');
	await shows(/add a Switch with a rule for each role/);
	await field('outputPerRole').locator('.el-switch').click();
	await addRoles(['Billing', 'charged twice\ninvoice'], ['Post', 'parcel']);
	await hasOutputs('Billing', 'Post', 'Close Call');
	await fill('name', 'Delivery');
	await hasOutputs('Billing', 'Delivery', 'Close Call');
	await byId('node-execute-button').first().click();
	await outputShows(/I was charged twice/);
	await byId('output-panel')
		.getByText(/^Delivery.*item/)
		.click();
	await outputShows(/Where is my parcel/);
	await screenshot('roles-form');
});

test("a saved Route's outputs appear as roles are typed, and a run fills them", async () => {
	await page.setViewportSize({ width: 1360, height: 1500 });
	const rows = ['I was charged twice', 'Where is my parcel', 'Delete my data'].map((text) => ({
		text,
	}));
	const route = action({ operation: 'route', textSource: 'field' }, { typeVersion: 1.3 });
	await openNode(chain(MANUAL, ...itemsOf(rows), route), 'Semantik');
	await addRoles(['Billing', 'charged twice\ninvoice'], ['Delivery', 'parcel']);
	await hasOutputs('', '', '', 'Other', 'Billing', 'Delivery');
	await byId('node-execute-button').first().click();
	await outputShows(/Delete my data/);
	expect(await output()).toContain('Other: 1, Billing: 1, Delivery: 1');
	await screenshot('route');
});

test('an option arrives on, what would clash is hidden, and a Rule that was set outlives its Kind', async () => {
	await page.setViewportSize({ width: 1360, height: 1800 });
	await openNode(chain(trigger({ about: 'a' })), 'Trigger');
	await addOption('Include Query');
	expect(await field('includeQuery').locator('input').isChecked()).toBe(true);
	await addOption('Batch Size');
	await fill('batchSize', '10');
	await page.keyboard.press('Tab');
	await addOption('Batch Wait (Seconds)');
	await field('batchWait').waitFor();
	await addOption('Catch Up');
	await addOption('Include Content');
	await field('includeContent').waitFor();
	await addOption('Group');
	await fill('group', 'team');
	await field('catchUp').waitFor({ state: 'hidden' });
	await addOption('Metadata Filter');
	await page.getByRole('button', { name: 'Add Filter' }).click();
	await field('includeContent').waitFor({ state: 'hidden' });

	await page.getByRole('button', { name: 'Add Condition' }).click();
	const rule = () => field('rule').locator('input').inputValue();
	const choose = async (name, choice) => {
		await field(name).click();
		await pick(choice);
		await page.waitForTimeout(500);
	};
	expect(await rule()).toBe('But Not (Default)');
	await choose('kind', 'Like This, Unlike That');
	expect(await rule()).toBe('And Also (Default)');
	await choose('rule', 'And Also');
	for (const kind of ['About a Topic', 'Like This, Unlike That', 'About a Topic'])
		await choose('kind', kind);
	expect(await rule()).toBe('And Also');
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
	const texts = ['I want a refund', 'When will I get my refund?', 'Please return my payment'];
	await useModel('middle', texts);
	for (const text of texts) scene.standin.seed(text, { metadata: { from: 'chat' } });
	await openNode(chain(MANUAL, action({ operation: 'search', limit: 2 })), 'Semantik');
	await fill('about', 'money back');
	await byId('node-execute-button').first().click();
	await outputShows(/I want a refund/);
	expect(await output()).toContain('The results fill the limit');
	expect(await output()).toMatch(/content\s+score\s+message_id/);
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
		'MATCH DIRECTION(["refunds", "returns"]) CONE 0.8 AND NOT CONTRAST(ATTRACT ["polite"], REPEL ["angry"])',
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

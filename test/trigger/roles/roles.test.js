const { NodeHelpers } = require('n8n-workflow');
const { buildWorkflow } = require('../../support/engine');
const { bestRole, byRole, TEAMS } = require('../../support/roles');
const { useScene } = require('../../support/scene');
const { testRun } = require('../../support/triggers');
const { until } = require('../../support/until');
const { chain, trigger: triggerNode } = require('../../support/workflows');

const scene = useScene();
const [BILLING, DELIVERY] = TEAMS;
const listen = (parameters, options) => scene.listen(parameters, { typeVersion: 1.2, ...options });
const runTest = (parameters) =>
	testRun(scene.standin.credential, parameters, { typeVersion: 1.2 }).result;
const publish = (...texts) => texts.map((text) => scene.standin.publish(text));
const ranAll = (trigger, count) => scene.clock.skipUntil(() => trigger.ran.length === count);
const pass = (ms) => scene.clock.skipSlowly(ms, 1000);

test.each([
	[{}, ['main']],
	[byRole([]), ['main']],
	[byRole([BILLING, { name: '' }]), ['Billing', 'Role 2']],
	[
		byRole([BILLING, { name: '{{ 1 }} "x"' }], { closeCall: 0 }),
		['Billing', '{{ 1 }} "x"', 'Close Call'],
	],
])('the outputs of %j are %j', (parameters, names) => {
	const workflow = buildWorkflow(
		chain(triggerNode(parameters, { typeVersion: 1.2 })),
		scene.standin.credential,
	);
	const { description } = scene.process.types['n8n-nodes-semantik.semantikTrigger'];
	const outputs = NodeHelpers.getNodeOutputs(workflow, workflow.getNode('Trigger'), description);
	expect(outputs.map((output) => output.displayName ?? output)).toEqual(names);
});

test('a message goes to the output of its role alone, with the runner-up and the lead, over one stream', async () => {
	const trigger = await listen(byRole(TEAMS.slice(0, 3), { closeCall: 0.05 }), {
		alwaysOutputData: true,
	});
	const texts = ['parcel', 'invoice payment for a parcel', 'weather', 'invoice parcel'];
	const [parcel, invoice, , close] = publish(...texts);
	await ranAll(trigger, 3);
	expect(Object.fromEntries(trigger.outputs)).toEqual({ [parcel]: 1, [invoice]: 0, [close]: 3 });
	const itemOf = (id) => trigger.items.find(({ message_id }) => message_id === id);
	expect(itemOf(invoice)).toMatchObject({
		content: texts[1],
		role: 'Billing',
		runner_up: 'Delivery',
		lead: expect.closeTo(bestRole(TEAMS, texts[1]).lead),
	});
	expect(Object.keys(itemOf(parcel))).not.toEqual(expect.arrayContaining(['runner_up']));
	expect(scene.standin.requests('subscribe').map(({ body }) => body.group)).toEqual([undefined]);
});

test.each([
	[undefined, 0],
	[0, 2],
])('with Close Call Margin %s an exact tie goes to output %d', async (closeCall, output) => {
	const trigger = await listen(byRole([{ ...BILLING, name: 'Zed' }, BILLING], { closeCall }));
	const [id] = publish('invoice');
	await ranAll(trigger, 1);
	expect([trigger.outputs, trigger.items]).toMatchObject([
		[[id, output]],
		[{ role: 'Zed', runner_up: 'Billing', lead: 0 }],
	]);
});

describe("when the best role's search does not find the message", () => {
	const hideBilling = (times) =>
		scene.standin.intercept(
			'search',
			(response, serve, { raw }) =>
				/invoice/.test(raw) && !/parcel/.test(raw) ? response.end('{}') : serve(),
			times,
		);

	test('it waits, and does not go to the next best', async () => {
		const trigger = await listen(byRole([BILLING, DELIVERY]));
		hideBilling(6);
		const [id] = publish('invoice payment for a parcel');
		await ranAll(trigger, 1);
		expect(trigger.outputs).toEqual([[id, 0]]);
	});

	test('at the limit it is reported, and Retry routes it', async () => {
		const trigger = await listen(byRole([DELIVERY, BILLING], { contentWait: 5 }));
		hideBilling(Infinity);
		const [id] = publish('invoice payment for a parcel');
		await scene.clock.skipUntil(() => trigger.reports.length);
		expect([trigger.ran, trigger.listed]).toEqual([[], [id]]);
		scene.standin.faults.length = 0;
		const { output } = await scene.skipping(trigger.retry(trigger.reports[0]));
		expect([output, trigger.outputs]).toMatchObject([
			[{ role: 'Billing', recovered: true }],
			[[id, 1]],
		]);
	});
});

test('Look Back, batches, Minimum Score and Metadata Filter work', async () => {
	const [old] = publish('parcel');
	const metadataFilter = { values: [{ name: 'by', operator: 'isNot', value: 'bot' }] };
	const options = { lookBack: '1h', batchSize: 10, batchWait: 3, minScore: 0.6, metadataFilter };
	const trigger = await listen(byRole([BILLING, DELIVERY], options));
	const [live] = publish('invoice', 'invoice one two three four five');
	scene.standin.publish('invoice', { metadata: { by: 'bot' } });
	await pass(10_000);
	expect(Object.fromEntries(trigger.outputs)).toEqual({ [old]: 1, [live]: 0 });
	expect(trigger.ended).toHaveLength(2);
});

test('an execution that starts as the roles are moved goes by the wires that it has', async () => {
	const first = await listen(byRole([BILLING, DELIVERY]));
	first.definition.nodes[0].parameters = byRole([DELIVERY, BILLING]);
	const [id] = publish('invoice');
	await ranAll(first, 1);
	expect(first.outputs).toEqual([[id, 1]]);
});

test('32 texts in six roles make a query that the service takes, in which text stays text', async () => {
	const roles = TEAMS.map((role, i) => ({
		...role,
		examples: Array.from(
			{ length: i < 2 ? 5 : 4 },
			(_, j) => `w${i}x${j}") OR NOT DISTANCE("\\`,
		).join('\r\n\r\n'),
	}));
	const trigger = await listen(byRole(roles));
	const [id] = publish('w5x3 distance');
	await ranAll(trigger, 1);
	expect(trigger.outputs).toEqual([[id, 5]]);
});

test.each([
	[[], /^Roles has no role.*Add Role/],
	[[BILLING, { description: 'a' }], /^Role 2 has no name/],
	[[BILLING, { ...DELIVERY, name: ' billing' }], /^The name "billing" is that of two outputs/],
	[[{ ...BILLING, name: 'Close Call' }], /^The name "Close Call" is that of two outputs/],
	[[{ name: 'Sales', examples: ' \n ' }], /^The role "Sales" has no text.*Description or Examples/],
	[
		[BILLING, { name: 'Sales', description: 'é'.repeat(2100) }],
		/bytes of text; Semantik allows 4089.*"Sales" has the most/,
	],
	[
		[BILLING, { name: 'Sales', examples: Array.from({ length: 31 }, (_, i) => i).join('\n') }],
		/Semantik allows 32.*"Sales" has the most: 31/,
	],
])('the roles %#  are refused at Publish and in the test', async (roles, message) => {
	const parameters = byRole(roles, { closeCall: 0.1 });
	await expect(listen(parameters)).rejects.toThrow(message);
	const { error } = await runTest(parameters);
	expect(`${error.message}. ${error.description}`).toMatch(message);
	expect(scene.standin.log).toEqual([]);
});

test('Close Call Margin takes no expression, since the outputs depend on it', async () => {
	publish('invoice parcel');
	const { error } = await runTest(byRole([BILLING, DELIVERY], { closeCall: '={{ 0.05 }}' }));
	expect(error).toMatchObject({
		message: 'Close Call Margin is "{{ 0.05 }}"',
		description: expect.stringMatching(/number/),
	});
});

test('a test gives some stored messages to each output, and takes nothing from the published workflow', async () => {
	const parameters = byRole([BILLING, DELIVERY], { closeCall: 0.05 });
	const trigger = await listen(parameters);
	publish(...Array(12).fill('invoice'), 'a late parcel', 'invoice parcel');
	const { outputs } = await runTest(parameters);
	expect(outputs.map((items) => items.map(({ content }) => content))).toEqual([
		Array(5).fill('invoice'),
		['a late parcel'],
		['invoice parcel'],
	]);
	await ranAll(trigger, 14);
});

test('with nothing stored, a test routes the first live message', async () => {
	const result = runTest(byRole([BILLING, DELIVERY]));
	await until(() => scene.standin.requests('search').length);
	publish('parcel');
	expect((await result).outputs).toMatchObject([[], [{ role: 'Delivery' }]]);
});

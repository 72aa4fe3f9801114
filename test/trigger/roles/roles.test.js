const { NodeHelpers } = require('n8n-workflow');
const { buildWorkflow } = require('../../support/engine');
const { bestRole, byRole, TEAMS } = require('../../support/roles');
const { useScene } = require('../../support/scene');
const { testRun } = require('../../support/triggers');
const { until } = require('../../support/until');
const { chain, trigger: triggerNode } = require('../../support/workflows');

const scene = useScene();
const [BILLING, DELIVERY] = TEAMS;
const { listen, pass } = scene;
const runTest = (parameters) => (
	scene.standin.indexAll(),
	testRun(scene.standin.credential, parameters).result
);
const publish = (...texts) => texts.map((text) => scene.standin.publish(text));
const ranAll = (trigger, count) => scene.clock.skipUntil(() => trigger.ran.length === count);

test.each([
	[{}, ['main']],
	[byRole([]), ['main']],
	[{ event: 'role', roles: { values: TEAMS } }, ['main']],
	[byRole([BILLING, { name: '' }]), ['Billing', 'Role 2', 'Close Call']],
	[
		byRole([BILLING, { name: '{{ 1 }} "x"' }], { closeCall: 0 }),
		['Billing', '{{ 1 }} "x"', 'Close Call'],
	],
])('the outputs of %j are %j', (parameters, names) => {
	const workflow = buildWorkflow(chain(triggerNode(parameters)), scene.standin.credential);
	const { description } = scene.process.types['n8n-nodes-semantik.semantikTrigger'];
	const outputs = NodeHelpers.getNodeOutputs(workflow, workflow.getNode('Trigger'), description);
	expect(outputs.map((output) => output.displayName ?? output)).toEqual(names);
});

test('a message goes to the output of its role alone, with the runner-up and the lead', async () => {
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
		close_call: false,
		lead: expect.closeTo(bestRole(TEAMS, texts[1]).lead),
	});
	expect(Object.keys(itemOf(parcel))).not.toEqual(expect.arrayContaining(['runner_up']));
	expect(scene.standin.requests('subscribe').map(({ body }) => body.group)).toEqual(
		Array(3).fill(undefined),
	);
});

test.each([
	[undefined, 2],
	[0, 2],
])('with Close Call Margin %s an exact tie goes to output %d', async (closeCall, output) => {
	scene.standin.settings.scoreNoise = 0;
	const trigger = await listen(
		byRole([{ name: 'Zed', examples: 'the invoice' }, BILLING], { closeCall }),
	);
	const [id] = publish('invoice');
	await ranAll(trigger, 1);
	expect([trigger.outputs, trigger.items]).toMatchObject([
		[[id, output]],
		[{ role: 'Zed', runner_up: 'Billing', lead: 0 }],
	]);
});

/** Billing leads by about 0.15, at a score of about 0.5. */
const NARROW = 'invoice payment parcel red green blue black white';

test.each([
	['no option', {}, 'Close Call', 2],
	['a Close Call Margin of its own', { closeCall: 0.01 }, 'Billing', 0],
])('with %s a narrow lead goes its way', async (_, options, route, output) => {
	const trigger = await listen(byRole([BILLING, DELIVERY], options));
	const [id] = publish(NARROW);
	await ranAll(trigger, 1);
	expect([trigger.outputs, trigger.items]).toMatchObject([
		[[id, output]],
		[{ route, role: 'Billing' }],
	]);
});

test('while Close Call has no wire, a close call goes to its best role, marked', async () => {
	const change = ({ connections }) => connections.Trigger.main.splice(2);
	const trigger = await listen(byRole([BILLING, DELIVERY]), { change });
	const [id] = publish(NARROW);
	await ranAll(trigger, 1);
	expect([trigger.outputs, trigger.items]).toMatchObject([
		[[id, 0]],
		[{ route: 'Billing', close_call: true }],
	]);
});

test.each([0.0001, 0.01])(
	'with scores that differ by %d, all run on the right output, for about a search each',
	async (scoreNoise) => {
		scene.standin.settings.scoreNoise = scoreNoise;
		const trigger = await listen(byRole(TEAMS));
		const expected = [];
		for (let i = 0; i < 18; i++) {
			expected.push([publish(`${TEAMS[i % 6].description} today`)[0], i % 6]);
			await pass(2000, 250);
		}
		expect([trigger.outputs, trigger.reports]).toEqual([expected, []]);
		expect(scene.standin.requests('search').length - 6).toBeLessThanOrEqual(18 * 1.5);
	},
);

test("a message that clears its role's bar, and not that of all roles together, runs", async () => {
	const trigger = await listen(byRole(TEAMS));
	const [id] = publish('invoice a1 a2 a3 a4 a5 a6 a7 a8 a9 a10 a11');
	await ranAll(trigger, 1);
	expect(trigger.outputs).toEqual([[id, 0]]);
});

test('a new trigger gives every message by one output, with its route', async () => {
	const trigger = await listen({
		event: 'role',
		roles: { values: TEAMS },
		options: { closeCall: 0.05 },
	});
	publish('parcel', 'invoice parcel', 'password');
	await ranAll(trigger, 3);
	expect([
		trigger.outputs.map(([, output]) => output),
		trigger.items.map(({ route }) => route).sort(),
	]).toEqual([
		[0, 0, 0],
		['Accounts', 'Close Call', 'Delivery'],
	]);
});

test('if the query of all roles together is refused, each role is asked', async () => {
	const trigger = await listen(byRole([BILLING, DELIVERY]));
	const refuseTogether = (response, serve, { raw }) =>
		/invoice/.test(raw) && /parcel/.test(raw)
			? response.writeHead(400).end('{"error":"invalid_request"}')
			: serve();
	scene.standin.intercept('search', refuseTogether, Infinity);
	const [id] = publish('invoice payment for a parcel');
	await pass(10_000);
	expect([trigger.outputs, trigger.reports]).toEqual([[[id, 0]], []]);
});

test("when the best role's stream is dead, its message does not go to the next best", async () => {
	const trigger = await listen(byRole([DELIVERY, BILLING]));
	scene.standin.streams.find(({ body }) => /invoice/.test(body.query)).stall();
	const [id] = publish('invoice payment for a parcel');
	await ranAll(trigger, 1);
	expect(trigger.outputs).toEqual([[id, 1]]);
});

test("a frame that comes late is not judged by a role's search whose window has just left its message", async () => {
	const trigger = await listen(byRole([DELIVERY, BILLING]));
	const streams = [...scene.standin.streams];
	for (const stream of streams) stream.stall();
	const [id] = publish('invoice payment for a parcel');
	scene.standin.intercept(
		'search',
		(_, serve, { raw }) => {
			// Each role's own search is slow to arrive.
			if (!(/invoice/.test(raw) && /parcel/.test(raw))) scene.clock.skipped += 2500;
			serve();
		},
		Infinity,
	);
	Object.assign(
		streams.find(({ body }) => /parcel/.test(body.query)),
		{ stalled: false },
	).deliver(scene.standin.messages[0], 0.5);
	await ranAll(trigger, 1);
	expect(trigger.outputs).toEqual([[id, 1]]);
});

test('the streams close as one, and Retry routes what they missed', async () => {
	const trigger = await listen(byRole([DELIVERY, BILLING]));
	scene.stream().drop();
	await until(() => trigger.reports.length && !scene.stream());
	const [id] = publish('invoice payment for a parcel');
	await scene.skipping(trigger.retry(trigger.reports[0]));
	await ranAll(trigger, 1);
	expect([trigger.items, trigger.outputs]).toMatchObject([
		[{ role: 'Billing', recovered: true }],
		[[id, 1]],
	]);
});

test('a cap on subscriptions is refused with how many the roles need, and leaves none open', async () => {
	scene.standin.settings.mostSubscriptions = 4;
	await expect(scene.skipping(listen(byRole(TEAMS)))).rejects.toThrow(
		/need 6 subscriptions, one each, and Semantik allowed 4/,
	);
	await until(() => !scene.stream());
});

test('Look Back, batches, Minimum Score and Metadata Filter work', async () => {
	const old = scene.standin.seed('parcel');
	const metadataFilter = { values: [{ name: 'by', operator: 'isNot', value: 'bot' }] };
	const options = { lookBack: '1h', batchSize: 10, batchWait: 3, minScore: 0.6, metadataFilter };
	const trigger = await listen(byRole([BILLING, DELIVERY], options));
	const [live] = publish('invoice', 'invoice one two three four five');
	scene.standin.publish('invoice', { metadata: { by: 'bot' } });
	await pass(10_000);
	expect(Object.fromEntries(trigger.outputs)).toEqual({ [old]: 1, [live]: 0 });
	expect(trigger.ended).toHaveLength(2);
});

test('each of six roles may have 32 texts, in which text stays text', async () => {
	const roles = TEAMS.map((role, i) => ({
		...role,
		examples: Array.from({ length: 31 }, (_, j) => `w${i}x${j}") OR NOT DISTANCE("\\`).join(
			'\r\n\r\n',
		),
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
		/"Sales" has 4200 bytes of text; Semantik allows 4032/,
	],
	[
		[BILLING, { name: 'Sales', examples: Array.from({ length: 33 }, (_, i) => i).join('\n') }],
		/"Sales" has 33 descriptions and examples; Semantik allows 32/,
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
		expect.arrayContaining(['a late parcel']),
		[],
	]);
	await ranAll(trigger, 14);
});

test('with nothing stored, a test routes the first live message', async () => {
	const result = runTest(byRole([BILLING, DELIVERY]));
	await until(() => scene.standin.requests('search').length);
	publish('parcel');
	expect((await result).outputs).toMatchObject([[], [{ role: 'Delivery' }], []]);
});

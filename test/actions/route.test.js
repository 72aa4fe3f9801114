const { randomUUID } = require('node:crypto');
const { NodeHelpers } = require('n8n-workflow');
const { TARGET } = require('../standin');
const {
	BASE_TYPES,
	buildWorkflow,
	execute,
	plainType,
	retry,
	START,
} = require('../support/engine');
const { seeded, seeds } = require('../support/random');
const { bestRole, isClearCut, TEAMS } = require('../support/roles');
const { useScene } = require('../support/scene');
const { action, chain, link, node } = require('../support/workflows');

const scene = useScene();
const [BILLING, DELIVERY] = TEAMS;
const routeBy = (values, options = {}) => ({
	operation: 'route',
	outputPerRole: true,
	textSource: 'field',
	roles: { values },
	options,
});
const route = (texts, { roles = [BILLING, DELIVERY], options, ...settings } = {}) => {
	const items = texts.map((text, id) => ({ id, text }));
	return scene.skipping(
		scene.publish(routeBy(roles, options), {
			items,
			types: scene.process.skippingTypes,
			isWired: true,
			...settings,
		}),
		50,
	);
};
const idsBy = ({ outputs }) => outputs.map((items) => items.map(({ id }) => id));

test('its outputs are Other and then the roles', () => {
	const workflow = buildWorkflow(
		chain(action(routeBy([BILLING, { name: '' }]))),
		scene.standin.credential,
	);
	const { description } = BASE_TYPES['n8n-nodes-semantik.semantik'];
	const outputs = NodeHelpers.getNodeOutputs(workflow, workflow.getNode('Semantik'), description);
	expect(outputs.map(({ displayName }) => displayName)).toEqual(['Other', 'Billing', 'Role 2']);
});

test('each item is stored, and leaves by one output with its fields, its verdict and a count', async () => {
	const texts = ['invoice payment for a parcel', 'nice weather', 'parcel', 'invoice parcel'];
	const result = await route(texts, { options: { closeCall: 0.05 }, alwaysOutputData: true });
	const [[none, close], [billing]] = result.outputs;
	expect([idsBy(result), result.warnings]).toEqual([
		[[1, 3], [0], [2]],
		['Other: 2, Billing: 1, Delivery: 1'],
	]);
	expect(billing).toEqual({
		id: 0,
		text: texts[0],
		message_id: scene.standin.messages.find(({ text }) => text === texts[0]).id,
		route: 'Billing',
		role: 'Billing',
		score: expect.any(Number),
		runner_up: 'Delivery',
		lead: expect.closeTo(bestRole(TEAMS, texts[0]).lead),
		close_call: false,
	});
	expect([none, close]).toMatchObject([{ role: null, close_call: false }, { close_call: true }]);
});

test.each([
	['no option', {}, true, [[0], [], []], true],
	['a Close Call Margin of its own', { closeCall: 0.01 }, true, [[], [0], []], false],
	['no wire on Other', {}, false, [[], [0], []], true],
])('a narrow lead with %s', async (_, options, isWired, ids, close_call) => {
	const result = await route(['invoice payment parcel red green blue black white'], {
		options,
		isWired,
	});
	expect([idsBy(result), result.outputs.flat()]).toMatchObject([
		ids,
		[{ role: 'Billing', close_call }],
	]);
});

test('an item keeps its binary data', async () => {
	const binary = { file: { data: 'YQ==', mimeType: 'text/plain' } };
	const workflow = buildWorkflow(
		chain(START, action(routeBy([BILLING]))),
		scene.standin.credential,
	);
	const run = await execute(
		workflow,
		START,
		[{ json: { text: 'invoice' }, binary }],
		scene.standin.credential,
	);
	expect(run.data.resultData.runData.Semantik[0].data.main[1]).toMatchObject([{ binary }]);
});

test('with the index a minute behind, nothing goes to Other for that', async () => {
	scene.standin.settings.indexLagMs = 60_000;
	expect(idsBy(await route(['invoice', 'weather', 'parcel', 'parcel']))).toEqual([
		[1],
		[0],
		[2, 3],
	]);
});

test('one that is not searchable in time, or too long, goes to the error output', async () => {
	scene.standin.intercept(
		'publish',
		(_, serve) => (serve(), (scene.standin.messages[0].indexedAt = Infinity)),
	);
	const options = { routeWait: 5, concurrency: 1 };
	const result = await route(['invoice', 'parcel', 'a'.repeat(40_000)], {
		options,
		onError: 'continueErrorOutput',
	});
	expect(idsBy(result)).toEqual([[], [], [1], [0, 2]]);
	expect(result.outputs[3].map(({ error }) => error)).toEqual([
		expect.stringMatching(
			/not become searchable within 5 s.*This item is stored. Give it to a person/,
		),
		expect.stringMatching(/40000 bytes/),
	]);
});

test.each([
	["one role's search", /invoice/, 3000],
	['every search', /./, 2500],
	['every search', /./, 25_000],
])('with %s (%s) %d ms slow, the result is the same', async (_, slow, ms) => {
	const late = (_response, serve, { raw }) => serve(slow.test(raw) && (scene.clock.skipped += ms));
	scene.standin.intercept('search', late, Infinity);
	expect(idsBy(await route(['invoice payment for a parcel']))).toEqual([[], [0], []]);
});

test('each item may have its own credential', async () => {
	scene.standin.namespaces.set('n1', { ...TARGET, namespace: 'n1' });
	const credential = {
		...scene.standin.credential,
		namespace: '={{ $json.id ? "n1" : "tickets" }}',
	};
	expect(idsBy(await route(['invoice', 'parcel', 'weather'], { credential }))).toEqual([
		[2],
		[0],
		[1],
	]);
	expect(scene.standin.messages.map(({ namespace }) => namespace).sort()).toEqual([
		'n1',
		'n1',
		'tickets',
	]);
});

test('a new node gives every item by one output, in order, with its route', async () => {
	const items = ['parcel', 'nice weather', 'invoice', 'invoice parcel'].map((text) => ({ text }));
	const parameters = {
		...routeBy([BILLING, DELIVERY], { closeCall: 0.05 }),
		outputPerRole: undefined,
	};
	const { outputs } = await scene.publish(parameters, { items });
	expect(outputs.map((all) => all.map((item) => item.route))).toEqual([
		['Delivery', 'Other', 'Billing', 'Other'],
	]);
	const saved = await scene.publish(parameters, { items, typeVersion: 1.3, isWired: true });
	expect(saved.outputs.map(({ length }) => length)).toEqual([2, 1, 1]);
});

test('one entry of a list of examples stays one example, and typed lines are one each', async () => {
	const mail = 'Hello team,\\nI cannot pass the selfie check.\\nThanks';
	const roles = [BILLING, { name: 'Identity', examples: `={{ ["${mail}"] }}` }];
	await route(['invoice'], { roles });
	const queries = scene.standin
		.requests('search')
		.map(({ body }) => body.query.split(' WINDOW')[0]);
	expect(queries).toEqual(
		expect.arrayContaining([
			'MATCH DISTANCE("Hello team, I cannot pass the selfie check. Thanks")',
			'MATCH DISTANCE("charged twice") OR DISTANCE("invoice") OR DISTANCE("invoice payment")',
		]),
	);
});

test('the same example under two roles is refused, naming both', async () => {
	const { error } = await route(['invoice'], {
		roles: [BILLING, { name: 'Sales', examples: ' Charged  twice' }],
	});
	expect([error.message, scene.standin.log]).toEqual([
		expect.stringMatching(/^The roles "Billing" and "Sales" both have the text/),
		[],
	]);
});

test.each([
	['is refused as a query', ['invoice', 'parcel', 'invoice', 'ok thanks'], [[3], [0, 2], [1]]],
	['is never found', ['invoice', '👍'], [[1], [0], []]],
	['is alone', ['ok thanks'], [[0], [], []]],
])(
	'a text that %s goes to Other with the reason, and holds up no other',
	async (_, texts, expected) => {
		scene.standin.settings.refusedAnchor = /ok thanks/;
		const result = await route(texts);
		expect([idsBy(result), result.outputs[0][0].reason]).toEqual([
			expected,
			expect.stringMatching(/cannot search for this text/),
		]);
		expect(scene.standin.requests('search').length).toBeLessThan(15);
	},
);

test('a text that is still not searchable after 15 minutes goes to Other on Retry', async () => {
	scene.standin.settings.indexLagMs = Infinity;
	const { credential } = scene.standin;
	const workflow = buildWorkflow(
		chain(START, action(routeBy([BILLING], { routeWait: 2 }))),
		credential,
		scene.process.skippingTypes,
	);
	const first = await scene.skipping(
		execute(workflow, START, [{ json: { text: 'invoice' } }], credential),
	);
	await scene.clock.skip(900_000);
	const { runData } = (await scene.skipping(retry(workflow, first, credential))).data.resultData;
	expect([first.status, runData.Semantik[0].data.main[0][0].json.reason]).toEqual([
		'error',
		expect.stringMatching(/within 15 minutes/),
	]);
});

test('an item whose best role is below Minimum Score goes to Other, with that score', async () => {
	const result = await route(['invoice', 'invoice one two three four five'], {
		options: { minScore: 0.6 },
	});
	expect([idsBy(result), result.outputs[0]]).toMatchObject([
		[[1], [0], []],
		[{ route: 'Other', role: null, score: expect.closeTo(0.4, 1) }],
	]);
});

test('the trigger gives a message the same role', async () => {
	const trigger = await scene.listen({ event: 'role', roles: { values: TEAMS } });
	const { outputs } = await route(
		['invoice payment for a parcel', 'password', 'my broken kettle, a late parcel'],
		{ roles: TEAMS },
	);
	await scene.clock.skipUntil(() => trigger.ran.length === 3);
	const rolesOf = (items) =>
		Object.fromEntries(items.map(({ message_id, role }) => [message_id, role]));
	expect(rolesOf(outputs.flat())).toEqual(rolesOf(trigger.items));
});

const WORDS = 'invoice payment parcel courier password kettle price weather late sunny'.split(' ');
const MARGIN = 0.05;

test.each(seeds(12))(
	'under faults and Retry each item is stored once, and leaves once by the output of the plain reference (seed %d)',
	async (seed) => {
		const { below, pick } = seeded(seed);
		const { standin } = scene;
		const { credential } = standin;
		const [roles, scoreNoise] = [TEAMS.slice(0, 2 + below(5)), pick([0.0001, 0.01])];
		Object.assign(standin.settings, {
			scoreNoise,
			indexLagMs: pick([100, 3000, 25_000]),
			windowStepMs: pick([1, 60_000]),
		});
		const texts = Array.from(
			{ length: pick([1, 5, 40]) },
			() => `${pick(WORDS)} ${pick(WORDS)} ${pick(WORDS)}`,
		);
		const items = [...texts, ...texts.slice(0, below(4))].map((text, id) => ({
			json: { id, text },
		}));
		const FAULTS = [
			() => standin.loseReply('publish', 2),
			() => standin.fail('publish', 'not_billable'),
			() => standin.fail('search', 'not_billable'),
			() => standin.fail('search', 'unavailable', { times: 3 }),
		];
		const left = [];
		const size = pick([7, 100]);
		const types = () => ({
			...scene.process.skippingTypes,
			loop: plainType(async function () {
				return [(this.getContext('node').items ??= [...this.getInputData()]).splice(0, size)];
			}),
			sink: plainType(async function () {
				const output = this.getInputSourceData().previousNodeOutput ?? 0;
				left.push(...this.getInputData().map(({ json }) => ({ ...json, output })));
				return [this.getInputData()];
			}),
		});
		const [loop, sink] = [node('Loop', 'loop'), node('Sink', 'sink')];
		const definition = {
			...chain(START, loop, action(routeBy(roles, { closeCall: MARGIN, routeWait: 20 })), sink),
			id: randomUUID(),
		};
		definition.connections.Semantik.main = Array(roles.length + 1).fill(link(sink));
		definition.connections.Sink = { main: [link(loop)] };

		let run;
		for (let attempt = 0; run?.status !== 'success'; attempt++) {
			standin.faults.length = 0;
			if (attempt < 3) {
				for (const endpoint of ['publish', 'search'])
					standin.intercept(endpoint, (_, serve) => serve(), below(items.length));
				pick(FAULTS)();
			}
			expect(attempt).toBeLessThan(15);
			const workflow = buildWorkflow(definition, credential, types());
			run = await scene.skipping(
				run ? retry(workflow, run, credential) : execute(workflow, START, items, credential),
				200,
			);
			await scene.endProcess();
			await scene.clock.skip(pick([20_000, 600_000]));
		}

		const textOf = (id) => standin.messages.find((message) => message.id === id).text;
		expect([
			standin.messages.length,
			new Set(left.map(({ message_id }) => message_id)).size,
		]).toEqual([items.length, items.length]);
		expect(
			left.map(({ id, message_id }) => [id, textOf(message_id)]).sort(([a], [b]) => a - b),
		).toEqual(items.map(({ json }) => [json.id, json.text]));
		for (const { text, output } of left.filter((item) =>
			isClearCut(roles, item.text, scoreNoise, MARGIN),
		)) {
			const best = bestRole(roles, text);
			expect([text, output]).toEqual([
				text,
				!best || best.lead < MARGIN ? 0 : 1 + roles.findIndex(({ name }) => name === best.role),
			]);
		}
	},
);

// Route with an output for each role, edited as the editor does it: a wire stays at its position.
const { randomUUID } = require('node:crypto');
const { buildWorkflow, execute, retry, START } = require('../support/engine');
const { TEAMS } = require('../support/roles');
const { useScene } = require('../support/scene');
const { repairsIn } = require('../support/wires');
const { action, link, node, outputOf } = require('../support/workflows');

const scene = useScene();
const [BILLING, DELIVERY, ACCOUNTS] = TEAMS;
const LEGAL = { name: 'Legal', examples: 'lawsuit' };
const STEPS = ['person', 'billing', 'delivery', 'accounts', 'legal', 'switch'].map((name) =>
	node(name, 'pass'),
);
const TICKETS = ['weather', 'invoice', 'parcel', 'locked out', ''];
const FIRST = {
	roles: [BILLING, DELIVERY, ACCOUNTS],
	wires: [['person'], ['billing'], ['delivery'], ['accounts'], ['person']],
};

/** Gives a call that runs one workflow as it is after an edit, and tells which step got which tickets. */
function editable(mode) {
	const id = randomUUID();
	let staticData = {};
	let last;
	return async ({
		roles,
		wires,
		isRetry,
		name = 'Route',
		outputPerRole = true,
		onError = 'continueErrorOutput',
	}) => {
		const parameters = {
			operation: 'route',
			outputPerRole,
			textSource: 'field',
			roles: { values: roles },
		};
		const route = action(parameters, { id, name, onError });
		const main = wires.map((steps) => steps.flatMap((step) => link({ name: step })));
		const connections = { Start: { main: [link(route)] }, [name]: { main } };
		const { credential } = scene.standin;
		const workflow = buildWorkflow(
			{ id, nodes: [START, route, ...STEPS], connections, staticData },
			credential,
			scene.process.skippingTypes,
		);
		const items = TICKETS.map((text) => ({ json: { text } }));
		last = await scene.skipping(
			isRetry
				? retry(workflow, last, credential)
				: execute(workflow, START, items, credential, mode),
		);
		const { error, runData } = last.data.resultData;
		staticData = JSON.parse(JSON.stringify(workflow.staticData));
		const gotBy = (step) =>
			runData[step]
				.flatMap((_, run) => outputOf(runData, step, { run }))
				.map(({ text }) => text)
				.sort();
		return {
			error,
			got: Object.fromEntries(
				STEPS.filter((step) => runData[step.name]).map((step) => [step.name, gotBy(step.name)]),
			),
		};
	};
}

const ALL_RIGHT = {
	person: ['', 'weather'],
	billing: ['invoice'],
	delivery: ['parcel'],
	accounts: ['locked out'],
};
const WITHOUT_BILLING = {
	person: ['', 'invoice', 'weather'],
	delivery: ['parcel'],
	accounts: ['locked out'],
};

describe.each(['trigger', 'manual'])('in the mode %s', (mode) => {
	test.each([
		[
			'the first role is removed',
			{ roles: [DELIVERY, ACCOUNTS], wires: FIRST.wires.slice(0, 4) },
			WITHOUT_BILLING,
		],
		['a role is inserted', { roles: [BILLING, LEGAL, DELIVERY, ACCOUNTS] }, ALL_RIGHT],
		['a role is added', { roles: [...FIRST.roles, LEGAL] }, ALL_RIGHT],
		['Legal is added and Billing removed', { roles: [DELIVERY, ACCOUNTS, LEGAL] }, WITHOUT_BILLING],
		[
			'Billing is removed and then Legal added',
			{ roles: [DELIVERY, ACCOUNTS, LEGAL], wires: [...FIRST.wires.slice(0, 4), []] },
			WITHOUT_BILLING,
		],
		[
			'the new wires are drawn beside the old',
			{
				roles: [DELIVERY, BILLING, ACCOUNTS],
				wires: FIRST.wires.with(1, ['billing', 'delivery']).with(2, ['delivery', 'billing']),
			},
			ALL_RIGHT,
		],
		[
			'the node is renamed in the same edit',
			{ roles: [DELIVERY, BILLING, ACCOUNTS], name: 'Teams' },
			ALL_RIGHT,
		],
	])(
		"when %s, nothing runs, and the refusal's words and Retry bring each ticket to its team",
		async (_, edit, expected) => {
			const run = editable(mode);
			await run(FIRST);
			const stored = scene.standin.messages.length;
			const edited = { ...FIRST, ...edit };
			const { error, got } = await run(edited);
			expect([got, scene.standin.messages.length, error.description]).toEqual([
				{},
				stored,
				expect.stringMatching(/needs Retry/),
			]);

			const { toDelete, toDraw, toWire } = repairsIn(error.description);
			const wires = ['Other', ...edited.roles.map(({ name }) => name), 'Error'].map(
				(output, place) => [
					...(edited.wires[place] ?? []).filter(
						(step) => !toDelete.some((wire) => `${wire}` === `${output},${step}`),
					),
					...toDraw.flatMap(([from, step]) => (from === output ? step : [])),
					...(toWire.includes(output) ? [output.toLowerCase()] : []),
				],
			);
			expect(await run({ ...edited, wires, isRetry: true })).toEqual({ got: expected });
		},
	);
});

test.each([
	['a role is renamed', { roles: [{ ...BILLING, name: 'Money' }, DELIVERY, ACCOUNTS] }],
	['its texts are changed', { roles: [{ ...BILLING, examples: 'invoice' }, DELIVERY, ACCOUNTS] }],
	[
		'a role is renamed and one of its examples changed',
		{ roles: [{ ...BILLING, name: 'Money', examples: 'invoice\nbill' }, DELIVERY, ACCOUNTS] },
	],
	['only a wire is changed', { wires: FIRST.wires.with(1, ['legal']) }],
	['one output leads to a Switch', { outputPerRole: false, wires: [['switch'], ['person']] }],
])('it runs when %s', async (_, edit) => {
	const run = editable('trigger');
	await run(FIRST);
	expect((await run({ ...FIRST, ...edit })).error).toBeUndefined();
});

test('turning the outputs off is refused while the error output has the wire of a team', async () => {
	const run = editable('trigger');
	await run(FIRST);
	const { error } = await run({ ...FIRST, outputPerRole: false, wires: FIRST.wires.slice(0, 2) });
	expect(error.description).toMatch(
		/Delete these wires: the main output → person; Error → billing\. Draw these wires: Error → person/,
	);
});

test('a node that had one output and still has is not checked', async () => {
	const run = editable('trigger');
	await run({
		...FIRST,
		outputPerRole: false,
		onError: 'continueRegularOutput',
		wires: [['person']],
	});
	expect(
		(await run({ ...FIRST, outputPerRole: false, wires: [['switch'], ['person']] })).error,
	).toBeUndefined();
});

test('outputs that had no wire at the last run have nothing to keep', async () => {
	const run = editable('manual');
	await run({ ...FIRST, wires: [] });
	const wires = [...FIRST.wires.slice(0, 4), ['legal'], ['person']];
	expect(await run({ roles: [...FIRST.roles, LEGAL], wires })).toEqual({ got: ALL_RIGHT });
});

test('a new role without a wire is refused', async () => {
	const run = editable('trigger');
	const simple = { onError: 'continueRegularOutput', wires: FIRST.wires.slice(0, 4) };
	await run({ ...FIRST, ...simple });
	const { error } = await run({ roles: [...FIRST.roles, LEGAL], ...simple });
	expect(repairsIn(error.description)).toEqual({ toDelete: [], toDraw: [], toWire: ['Legal'] });
});

test('with one output, roles may be edited freely', async () => {
	const run = editable('trigger');
	const one = { outputPerRole: false, wires: [['switch'], ['person']] };
	await run({ ...FIRST, ...one });
	expect((await run({ roles: [LEGAL, DELIVERY], ...one })).got).toEqual({
		person: [''],
		switch: TICKETS.slice(0, 4).sort(),
	});
});

test.each([
	[true, /cannot be used on n8n's new engine.*add a Switch/],
	[false, /^$/],
])("on n8n's new engine, with an output for each role: %s", async (outputPerRole, words) => {
	const { description, execute: step } = scene.process.skippingTypes['n8n-nodes-semantik.semantik'];
	// That engine gives a step no execution context.
	function withoutContext() {
		delete this.runExecutionData.executionData.runtimeData;
		return step.call(this);
	}
	const { error } = await scene.skipping(
		scene.publish(
			{ operation: 'route', outputPerRole, text: 'invoice', roles: { values: FIRST.roles } },
			{ types: { 'n8n-nodes-semantik.semantik': { description, execute: withoutContext } } },
		),
	);
	expect(error ? `${error.message} ${error.description}` : '').toMatch(words);
});

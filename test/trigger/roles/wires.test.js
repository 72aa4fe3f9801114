// n8n keeps a wire on its output's place, whatever becomes of the roles.
const { byRole, TEAMS } = require('../../support/roles');
const { useScene } = require('../../support/scene');
const { testRun } = require('../../support/triggers');
const { link, node } = require('../../support/workflows');

const scene = useScene();
const [BILLING, DELIVERY, ACCOUNTS] = TEAMS;

/** Wires each output to the step "Tell …" of that name, or to nothing, and those to the scene's step. */
const wiredTo =
	(...names) =>
	(definition) => {
		const tell = (name) => node(`Tell ${name}`, 'pass', {}, { id: name });
		definition.nodes = [...definition.nodes.slice(0, 2), ...names.filter(Boolean).map(tell)];
		definition.connections = {
			Trigger: { main: names.map((name) => (name ? [link(tell(name))] : [[]])[0]) },
		};
		for (const name of names.filter(Boolean))
			definition.connections[`Tell ${name}`] = { main: [link({ name: 'Step' })] };
	};

let first, told;
const step = (items, context) =>
	told.push([items[0].content, context.getInputSourceData().previousNode]);
beforeEach(async () => {
	told = [];
	first = await scene.listen(byRole([BILLING, DELIVERY], { closeCall: 0.05 }), {
		step,
		change: wiredTo('billing', 'delivery', 'a person'),
	});
});

async function edit(roles, ...wires) {
	await scene.published.at(-1).close();
	const options = { like: first, activation: 'update', step, change: wiredTo(...wires) };
	return await scene.listen(byRole(roles, { closeCall: 0.05 }), options);
}

test.each([
	[
		'the first is deleted',
		[DELIVERY],
		/Delete these wires: Delivery → Tell billing; Close Call → Tell delivery\. Draw these wires: Delivery → Tell delivery; Close Call → Tell a person/,
		['delivery', 'a person'],
	],
	[
		'one is added',
		[BILLING, DELIVERY, ACCOUNTS],
		/Delete these wires: Accounts → Tell a person\. Draw these wires: Close Call → Tell a person\. Wire each of these outputs to a step of its own.*: Accounts/,
		['billing', 'delivery', 'accounts', 'a person'],
	],
	[
		'two are swapped',
		[DELIVERY, BILLING],
		/Delete these wires: Delivery → Tell billing; Billing → Tell delivery/,
		['delivery', 'billing', 'a person'],
	],
])(
	'when %s, publishing is refused until the wires are mended, and nothing is lost',
	async (_, roles, slip, mended) => {
		await expect(edit(roles, 'billing', 'delivery', 'a person')).rejects.toThrow(slip);
		scene.send(1, 'parcel');
		await scene.clock.skip(300_000);
		await edit(roles, ...mended);
		await scene.pass(15_000);
		expect(told).toEqual([['parcel', 'Tell delivery']]);
	},
);

test.each([
	[
		'a renamed role',
		[{ ...BILLING, name: 'Money' }, DELIVERY],
		['billing', 'delivery', 'a person'],
		'Tell delivery',
	],
	[
		'a rewiring on purpose',
		[BILLING, DELIVERY],
		['delivery', 'billing', 'a person'],
		'Tell billing',
	],
	[
		'a Close Call that is left unwired',
		[BILLING, DELIVERY],
		['billing', 'delivery'],
		'Tell delivery',
	],
])('%s passes', async (_, roles, wires, expected) => {
	await edit(roles, ...wires);
	scene.send(1, 'parcel');
	await scene.pass(5000);
	expect(told).toEqual([['parcel', expected]]);
});

test('a role that is added and not wired is refused', async () => {
	await expect(
		edit([BILLING, DELIVERY, ACCOUNTS], 'billing', 'delivery', undefined, 'a person'),
	).rejects.toThrow(/step of its own.*: Accounts/);
});

test('a trigger that is renamed in the same edit is refused too', async () => {
	await first.close();
	function change(definition) {
		wiredTo('billing', 'delivery', 'a person')(definition);
		definition.connections.Teams = definition.connections.Trigger;
		delete definition.connections.Trigger;
	}
	const options = { like: first, activation: 'update', name: 'Teams', change };
	await expect(
		scene.listen(byRole([DELIVERY, BILLING], { closeCall: 0.05 }), options),
	).rejects.toThrow(/Delete these wires/);
});

test('an execution that starts as the roles are moved runs nothing by the old wires', async () => {
	first.definition.nodes[0].parameters = byRole([DELIVERY, BILLING], { closeCall: 0.05 });
	scene.send(1, 'parcel');
	await scene.pass(5000);
	expect(told).toEqual([]);
	await edit([DELIVERY, BILLING], 'delivery', 'billing', 'a person');
	await scene.pass(15_000);
	expect(told).toEqual([['parcel', 'Tell delivery']]);
});

test("the editor's test is refused too, also for a workflow that was never published", async () => {
	scene.standin.seed('parcel');
	const options = {
		ids: { workflow: 'w', node: 'n' },
		process: scene.process,
		change: wiredTo('billing', 'delivery'),
	};
	const run = (roles) => testRun(scene.standin.credential, byRole(roles), options).result;
	expect((await run([BILLING, DELIVERY])).error).toBeUndefined();
	expect((await run([DELIVERY])).error.description).toMatch(
		/Delete these wires: Delivery → Tell billing/,
	);
});

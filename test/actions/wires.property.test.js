// Edits of the roles, as the editor makes them: a wire stays at its position, and one past the last output is dropped.
const { roleDestinations } = require('../../dist/nodes/Semantik/roles/outputs');
const { repairsOf } = require('../../dist/nodes/Semantik/roles/repairs');
const { wiresAsToday } = require('../../dist/nodes/Semantik/saved/wires');
const { seeded, seeds } = require('../support/random');
const { repairsIn } = require('../support/wires');

const stepOf = (name) => ({ id: name, name });

/** A canvas of Route or of the trigger. Each role knows the steps that are its own. */
function randomCanvas({ below, pick }) {
	let made = 0;
	const common = pick([[], ['log']]);
	const newRole = () => {
		const id = ++made;
		return { name: `R${id}`, examples: `a${id}\nb${id}`, own: [`step${id}`, ...common] };
	};
	const [isRoute, roles] = [below(2) === 0, Array.from({ length: 2 + below(3) }, newRole)];
	const person = (name) => ({ name, own: ['person'] });
	let hasErrorOutput = isRoute && below(2) === 0;
	const edits = [
		() => roles.splice(below(roles.length + 1), 0, newRole()),
		() => roles.length > 1 && roles.splice(below(roles.length), 1),
		() => roles.splice(below(roles.length), 0, ...roles.splice(below(roles.length), 1)),
		() => {
			const role = pick(roles);
			Object.assign(role, {
				name: `${role.name}x`,
				examples: `${role.examples.split('\n')[0]}\nc${++made}`,
			});
		},
		() => (hasErrorOutput = isRoute && !hasErrorOutput),
	];
	const outputs = () => [
		...(isRoute ? [person('Other')] : []),
		...roleDestinations({ roles: { values: roles } }).map((each, i) => ({
			...each,
			own: roles[i].own,
		})),
		...(isRoute ? [] : [person('Close Call')]),
		...(hasErrorOutput ? [person('Error')] : []),
	];
	return { outputs, edit: () => pick(edits)() };
}

const wired = (outputs, wires) =>
	outputs.map((output, place) => ({ ...output, steps: (wires[place] ?? []).map(stepOf) }));
const rightWires = (outputs) => outputs.map(({ own }) => own);

function refusalOf(before, outputs, wires) {
	const steps = [...before, ...outputs].flatMap(({ own }) => own);
	return repairsOf(before, wired(outputs, wires), {
		steps: [...new Set(steps)].map(stepOf),
		after: () => new Set(),
	});
}

test.each(seeds(4))('right wires are never refused (seed %d)', (seed) => {
	const random = seeded(seed);
	for (let trial = 0; trial < 500; trial++) {
		const canvas = randomCanvas(random);
		// The last run may have come before some or all of the wires.
		const first = canvas.outputs();
		const before = wired(
			first,
			rightWires(first).map((own) =>
				trial % 3 && random.below(trial % 3 === 1 ? 2 : 1) === 0 ? [] : own,
			),
		);
		for (let edits = 1 + random.below(4); edits > 0; edits--) canvas.edit();
		const outputs = canvas.outputs();
		expect([before, outputs, refusalOf(before, outputs, rightWires(outputs))]).toEqual([
			before,
			outputs,
			undefined,
		]);
	}
});

test.each(seeds(4))(
	'following a refusal word for word ends with each role wired to its own steps (seed %d)',
	(seed) => {
		const random = seeded(seed);
		let refusals = 0;
		for (let trial = 0; trial < 500; trial++) {
			const canvas = randomCanvas(random);
			let wires = rightWires(canvas.outputs());
			const before = wired(canvas.outputs(), wires);
			for (let edits = 1 + random.below(4); edits > 0; edits--) {
				canvas.edit();
				wires = wires.slice(0, canvas.outputs().length);
			}
			const outputs = canvas.outputs();
			const words = refusalOf(before, outputs, wires);
			if (words) refusals++;
			const { toDelete, toDraw, toWire } = repairsIn(words ?? '');
			wires = outputs.map(({ name, own }, place) => [
				...(wires[place] ?? []).filter(
					(step) => !toDelete.some((wire) => `${wire}` === `${name},${step}`),
				),
				...toDraw.flatMap(([from, step]) => (from === name ? step : [])),
				...(toWire.includes(name) ? [own[0]] : []),
			]);
			// Only the user can know whether a new role is to feed the step that all others feed.
			const ofRoles = (all) =>
				all
					.filter((_, place) => outputs[place].texts)
					.map((steps) => steps.filter((step) => step !== 'log'));
			expect([words, ofRoles(wires), refusalOf(before, outputs, wires)]).toEqual([
				words,
				ofRoles(rightWires(outputs)),
				undefined,
			]);
		}
		expect(refusals).toBeGreaterThan(200);
	},
);

test('the memory of 0.5.0 knows a renamed role, and lets Close Call appear', () => {
	const [role] = roleDestinations({ roles: { values: [{ name: 'Money', examples: 'invoice' }] } });
	const before = wiresAsToday([{ name: 'Billing', texts: role.texts[0], steps: [] }]);
	const now = [role, { name: 'Close Call' }].map((output) => ({ ...output, steps: [] }));
	expect(repairsOf(before, now, { steps: [], after: () => new Set() })).toBeUndefined();
});

const { NodeHelpers } = require('n8n-workflow');
const { numberField } = require('../../dist/nodes/Semantik/fields/field');
const { buildForm, optionsPart, shownFor } = require('../../dist/nodes/Semantik/fields/form');
const { Parameters } = require('../../dist/nodes/Semantik/host/parameters');

const number = (name, more) =>
	numberField({ displayName: name, name, type: 'number', default: 1, ...more });

/** The parameters as n8n fills them in from the form. */
const filled = (parts, typeVersion, saved = {}) =>
	NodeHelpers.getNodeParameters(buildForm(parts), saved, true, false, { typeVersion }, null);

test("a field's default and presence may depend on the version", () => {
	const parts = [
		number('changed').from(1.1, [{ default: 2 }]),
		number('added').since(1.1),
		number('removed').from(1.1, []),
	];
	expect(filled(parts, 1)).toEqual({ changed: 1, removed: 1 });
	expect(filled(parts, 1.1)).toEqual({ changed: 2, added: 1 });
});

test("an option that was not added reads as its version's default", () => {
	const option = number('size')
		.from(1.1, [{ default: 2 }])
		.inOptions();
	const read = (typeVersion) =>
		option.read(
			new Parameters({ typeVersion, parameters: filled([optionsPart([option])], typeVersion) }),
		);
	expect([read(1), read(1.1)]).toEqual([1, 2]);
});

test('a field of one operation keeps its own rule for hiding', () => {
	const hidden = number('b', { displayOptions: { hide: { c: [5] } } });
	const parts = [number('a'), number('c'), ...shownFor({ a: [1] }, [hidden])];
	const shown = (saved) => 'b' in filled(parts, 1, saved);
	expect([{}, { a: 2 }, { c: 5 }].map(shown)).toEqual([true, false, false]);
});

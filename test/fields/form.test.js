const { NodeHelpers } = require('n8n-workflow');
const { Semantik } = require('../../dist/nodes/Semantik/Semantik.node');
const { SemantikTrigger } = require('../../dist/nodes/Semantik/SemantikTrigger.node');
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

test('an option that is declared without .inOptions() is refused, and not ignored', () => {
	expect(() => buildForm([optionsPart([number('size')])])).toThrow(/"size" .* without \.inOptions/);
});

test.each(
	[
		[Semantik, { partSize: 500 }, { partSize: 500 }],
		[Semantik, { partSize: 500, splitText: false }, { splitText: false }],
		[Semantik, { searchableWait: 5, vectorField: 'v', idempotencyKeyField: 'id' }, {}],
		[Semantik, { searchableWait: 5, waitUntilSearchable: true }],
		[SemantikTrigger, { batchWait: 5, closeCall: 0.1 }, {}],
		[SemantikTrigger, { batchWait: 5, batchSize: 2 }],
		[SemantikTrigger, { catchUpDelay: 5, group: 'a' }, { group: 'a' }],
	].map(([Node, options, kept = options]) => [options, kept, Node]),
)('of the options %j, version 1.2 shows and keeps %j', (options, kept, Node) => {
	const { properties } = new Node().description;
	const node = { typeVersion: 1.2 };
	const filledIn = NodeHelpers.getNodeParameters(properties, { options }, true, false, node, null);
	expect(filledIn.options).toEqual(kept);
});

const { NodeHelpers } = require('n8n-workflow');
const { Semantik } = require('../../dist/nodes/Semantik/Semantik.node');
const { SemantikTrigger } = require('../../dist/nodes/Semantik/SemantikTrigger.node');
const { numberField } = require('../../dist/nodes/Semantik/fields/field');
const { displayedIf, entriesOf, optionsPart } = require('../../dist/nodes/Semantik/fields/form');
const { useScene } = require('../support/scene');

const scene = useScene();
const number = (name, more) =>
	numberField({ displayName: name, name, type: 'number', default: 1, ...more });

/** The parameters as n8n fills them in from the form. */
const filled = (parts, saved) =>
	NodeHelpers.getNodeParameters(entriesOf(parts), saved, true, false, { typeVersion: 1.3 }, null);

test('a field of one operation keeps its own rule for hiding', () => {
	const hidden = number('b', { displayOptions: { hide: { c: [5] } } });
	const parts = [number('a'), number('c'), displayedIf({ show: { a: [1] } }, [hidden])];
	const shown = (saved) => 'b' in filled(parts, saved);
	expect([{}, { a: 2 }, { c: 5 }].map(shown)).toEqual([true, false, false]);
});

test('an option that is declared without .inOptions() is refused, and not ignored', () => {
	expect(() => optionsPart([number('size')])).toThrow(/"size" .* without \.inOptions/);
});

test.each(
	[
		[Semantik, { partSize: 500 }, { partSize: 500 }],
		[Semantik, { partSize: 500, splitText: false }, { splitText: false }],
		[Semantik, { searchableWait: 5, vectorField: 'v', idempotencyKeyField: 'id' }, {}],
		[Semantik, { searchableWait: 5, waitUntilSearchable: true }],
		[SemantikTrigger, { batchWait: 5, closeCall: 0.1 }, {}],
		[SemantikTrigger, { batchWait: 5, batchSize: 2 }],
		[SemantikTrigger, { catchUpDelay: 5, contentWait: 5, silenceLimit: 5 }, {}],
	].map(([Node, options, kept = options]) => [options, kept, Node]),
)('of the options %j, the form shows and keeps %j', (options, kept, Node) => {
	const { properties } = new Node().description;
	const node = { typeVersion: 1.3 };
	const filledIn = NodeHelpers.getNodeParameters(properties, { options }, true, false, node, null);
	expect(filledIn.options).toEqual(kept);
});

describe("a condition's Rule", () => {
	const { description } = new Semantik();
	/** As the editor does after each change: it drops what equals its default, and fills that in again. */
	function withKind(condition, kind) {
		const pass = (values, defaults) =>
			NodeHelpers.getNodeParameters(
				description.properties,
				values,
				defaults,
				false,
				{ typeVersion: 1.3 },
				description,
			);
		const saved = pass(
			{ operation: 'search', conditions: { values: [{ ...condition, kind }] } },
			false,
		);
		return pass(saved, true).conditions.values[0];
	}

	test.each(['all', 'none', 'any'])('stays %s when Kind is changed twice', (rule) => {
		const saved = NodeHelpers.getNodeParameters(
			description.properties,
			{
				resource: 'message',
				operation: 'search',
				queryMode: 'simple',
				conditions: { values: [withKind({ rule }, 'contrast')] },
			},
			false,
			false,
			{ typeVersion: 1.3 },
			description,
		);
		expect(withKind(saved.conditions.values[0], 'topic').rule).toBe(rule);
	});

	test('is And Also for Like This, Unlike That and else But Not, unless it is set', async () => {
		const values = [{ topic: 'b' }, { kind: 'contrast', attract: ['c'], repel: ['d'] }];
		await scene.search({ about: 'a', conditions: { values } });
		expect(scene.standin.log[0].body.query).toMatch(
			/"a"\) AND NOT \(CONTRAST\(ATTRACT \["a b"\].*\) AND NOT CONTRAST[^(]*\([^(]*$/,
		);
	});
});

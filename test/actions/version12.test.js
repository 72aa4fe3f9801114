// What version 1.2 of Publish and Search refuses or leaves out, and what all versions now explain.
const { NodeHelpers } = require('n8n-workflow');
const { BASE_TYPES } = require('../support/engine');
const { useScene } = require('../support/scene');

const scene = useScene();
const FIELD = { textSource: 'field' };
const publish = (parameters, items, settings) =>
	scene.publish(parameters, { items, typeVersion: 1.2, ...settings });
const row = (name, value) => ({ text: 'a', metadata: { values: [{ name, value }] } });

describe.each([
	[
		'a Metadata Field that no item of a list has',
		{ text: 'a', metadataMode: 'inputFields', metadataFields: 'id, custmer' },
		/names "custmer", which none of the 2 items has\. .*has: id, customer/,
	],
	[
		'a fixed Text with an expression',
		{ text: 'From {{ $json.customer }}' },
		/^Text holds an expression, but is set to Fixed/,
	],
	[
		'a fixed metadata value with one',
		row('by', "{{ $('Start').item.json.id }}"),
		/^Value of entry 1 holds an expression/,
	],
	[
		'a field that was dragged into Name',
		row('={{ $json.customer }}', '={{ $json.customer }}'),
		/Switch it to Fixed and type customer/,
	],
])('%s', (_, parameters, message) => {
	const items = [1, 2].map((id) => ({ id, customer: 'Acme' }));

	test('is refused before anything is stored, also with Continue On Fail', async () => {
		const { error } = await publish(parameters, items);
		expect(`${error.message}. ${error.description}`).toMatch(message);
		const { output } = await publish(parameters, items, { onError: 'continueRegularOutput' });
		expect(output).toEqual(Array(2).fill({ error: expect.stringMatching(message) }));
		expect(scene.standin.log).toEqual([]);
	});

	test('is stored by version 1.1, as before', async () => {
		expect((await publish(parameters, items, { typeVersion: 1.1 })).output).toHaveLength(2);
	});
});

test('a Metadata Field that one item has, or that a single item lacks, is no slip', async () => {
	const parameters = { text: 'a', metadataMode: 'inputFields', metadataFields: 'tag' };
	for (const items of [[{}], [{}, { Tag: 'x' }]])
		expect((await publish(parameters, items)).error).toBeUndefined();
});

test('a name that the editor writes for a dragged column is stored as that name', async () => {
	await publish(row("['Customer Name']", 'Acme'));
	expect(scene.standin.messages[0].metadata).toEqual({ 'Customer Name': 'Acme' });
});

test('no part is only white space, and the parts are numbered without it', async () => {
	await publish({
		text: `first${' '.repeat(400)}last`,
		options: { partSize: 100, concurrency: 1 },
	});
	expect(scene.standin.messages.map(({ text, metadata }) => [text.trim(), metadata])).toEqual([
		['first', { part: '1', parts: '2' }],
		['last', { part: '2', parts: '2' }],
	]);
});

test('the parts of one text use Concurrency', async () => {
	scene.standin.settings.latencyMs = 20;
	const { output } = await publish({
		text: 'word '.repeat(400),
		options: { partSize: 100, concurrency: 5 },
	});
	expect(scene.standin.mostInFlight).toBe(5);
	expect(output.map(({ part }) => part)).toEqual(Array.from({ length: 20 }, (_, i) => i + 1));
});

describe('with Include Input Fields', () => {
	const options = { includeInputFields: true, partSize: 100 };

	test('a field that is larger than a part stays on the first part only', async () => {
		const item = { id: 7, text: 'word '.repeat(50), raw: { html: 'x'.repeat(200) } };
		const fields = async (typeVersion) =>
			(await publish({ ...FIELD, options }, [item], { typeVersion })).output.map((each) =>
				Object.keys(item).filter((name) => name in each),
			);
		expect(await fields(1.2)).toEqual([['id', 'text', 'raw'], ['id'], ['id']]);
		expect(await fields(1.1)).toEqual(Array(3).fill(['id', 'text', 'raw']));
	});

	test.each(['continueRegularOutput', 'continueErrorOutput'])(
		'no item looks both stored and failed, under %s',
		async (onError) => {
			const items = [
				{ id: 1, text: 'a', error: 'old' },
				{ id: 2, text: '', message_id: 'old', seq: '1' },
			];
			const { output, errorOutput, warnings } = await publish({ ...FIELD, options }, items, {
				onError,
			});
			expect([...output, ...errorOutput]).toEqual([
				{
					id: 1,
					text: 'a',
					message_id: scene.standin.messages[0].id,
					epoch: expect.any(String),
					seq: expect.any(String),
				},
				{ id: 2, text: '', error: expect.stringMatching(/is empty/) },
			]);
			expect([errorOutput.length, warnings.length]).toEqual([
				onError === 'continueErrorOutput' ? 1 : 0,
				3,
			]);
		},
	);
});

test('an empty cell is called empty, and its row is named', async () => {
	const { error } = await publish(FIELD, [{ id: 1, text: 'a' }, { id: 2, text: 'b' }, { id: 3 }], {
		typeVersion: 1,
	});
	expect(error.message).toBe('Text Field names "text", which is empty in this item');
	expect(error.description).toMatch(/item 2 is row 3 of the input/);
});

test('a metadata value without a name says so plainly', async () => {
	expect((await publish(row('', 'Acme'))).error.message).toBe(
		'The metadata value "Acme" has no name',
	);
});

test('SemQL in About is warned of', async () => {
	const warnings = async (about) => (await scene.search({ about })).warnings.join();
	expect(await warnings('match distance("refund")')).toMatch(/About looks like SemQL/);
	expect(await warnings('a long distance (by train)')).not.toMatch(/SemQL/);
});

describe("a condition's Rule", () => {
	const { description } = BASE_TYPES['n8n-nodes-semantik.semantik'];
	/** As the editor does after each change: it drops what equals its default, and fills that in again. */
	function withKind(condition, kind) {
		const pass = (values, defaults) =>
			NodeHelpers.getNodeParameters(
				description.properties,
				values,
				defaults,
				false,
				{ typeVersion: 1.2 },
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
			{ typeVersion: 1.2 },
			description,
		);
		expect(withKind(saved.conditions.values[0], 'topic').rule).toBe(rule);
	});

	test('is And Also for Like This, Unlike That and else But Not, unless it is set', async () => {
		const values = [{ topic: 'b' }, { kind: 'contrast', attract: ['c'], repel: ['d'] }];
		await scene.search({ about: 'a', conditions: { values } }, { typeVersion: 1.2 });
		expect(scene.standin.log[0].body.query).toMatch(
			/"a"\) AND CONTRAST.* AND NOT DISTANCE\("b"\)$/,
		);
	});
});

// What people really type into Publish, and what it makes of that.
const { useScene } = require('../support/scene');

const scene = useScene();
const FIELD = { textSource: 'field' };
const publish = (parameters, items, settings) => scene.publish(parameters, { items, ...settings });
const row = (name, value) => ({ text: 'a', metadata: { values: [{ name, value }] } });

describe.each([
	[
		'a Metadata Field that no item of a list has',
		{ text: 'a', metadataMode: 'inputFields', metadataFields: 'id, custmer' },
		/"custmer" is missing in all 2 rows.*Correct its spelling/,
	],
	[
		'a metadata value that every row lacks',
		row('by', '={{ $json.auther }}'),
		/"by" is missing in all 2 rows/,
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

	test.each([1, 1.1, 1.2, 1.3])(
		'is refused in a run by hand before anything is stored, in a node saved as %d and with Continue On Fail',
		async (typeVersion) => {
			const { error } = await publish(parameters, items, { typeVersion, mode: 'manual' });
			expect(`${error.message}. ${error.description}`).toMatch(message);
			const { output } = await publish(parameters, items, {
				onError: 'continueRegularOutput',
				mode: 'manual',
			});
			expect(output).toEqual(Array(2).fill({ error: expect.stringMatching(message) }));
			expect(scene.standin.log).toEqual([]);
		},
	);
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
		const { output } = await publish({ ...FIELD, options }, [item]);
		const fields = output.map((each) => Object.keys(item).filter((name) => name in each));
		expect(fields).toEqual([['id', 'text', 'raw'], ['id'], ['id']]);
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
	const { error } = await publish(FIELD, [{ id: 1, text: 'a' }, { id: 2, text: 'b' }, { id: 3 }]);
	expect(error.message).toBe(
		'Text Field names "text", which is empty in this item. Nothing was stored',
	);
	expect(error.description).toMatch(/This is row 3 \(id 3\)/);
});

test('a metadata value without a name says so plainly', async () => {
	expect((await publish(row('', 'Acme'))).error.message).toBe(
		'The metadata value "Acme" has no name',
	);
});

test.each([
	['Chinese', '我的订单已经晚了三天还没有送到。'],
	['Japanese', '注文した商品がまだ届いていません。'],
])('a long text in %s is split between its sentences', async (_, sentence) => {
	await publish({ text: sentence.repeat(20), options: { partSize: 200, concurrency: 1 } });
	const parts = scene.standin.messages.map(({ text }) => text);
	expect([parts.join(''), parts.filter((part) => !part.endsWith('。'))]).toEqual([
		sentence.repeat(20),
		[],
	]);
});

test('one Idempotency Key with two sets of metadata is refused before the first request', async () => {
	const parameters = { ...row('by', '={{ $json.by }}'), options: { idempotencyKey: 'k' } };
	const { error } = await publish(parameters, [{ by: 'a' }, { by: 'b' }]);
	expect([error.message, scene.standin.log]).toEqual([expect.stringMatching(/other metadata/), []]);
});

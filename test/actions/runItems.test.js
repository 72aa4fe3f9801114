const { ExecuteContext } = require('n8n-core');
const { START, startWorkflow } = require('../support/engine');
const { useScene } = require('../support/scene');
const { delay, until } = require('../support/until');
const { action, chain } = require('../support/workflows');

const scene = useScene();
const rows = (count) => Array.from({ length: count }, (_, i) => ({ text: `row ${i}` }));
const publishRows = (items, options, settings) =>
	scene.publish({ textSource: 'field', options }, { items, ...settings });
const textOf = ({ message_id }) => scene.standin.messages.find(({ id }) => id === message_id)?.text;

test('requests overlap up to Concurrency, on kept connections, and the output keeps its order', async () => {
	let turn = 0;
	scene.standin.intercept('publish', (_, serve) => delay((turn++ % 3) * 8).then(serve), Infinity);
	scene.standin.settings.latencyMs = 20;
	const { output } = await publishRows(rows(40), { concurrency: 4 });
	expect(output.map(textOf)).toEqual(rows(40).map(({ text }) => text));
	expect(scene.standin.mostInFlight).toBe(4);
	expect(scene.standin.connections).toBeLessThanOrEqual(8);
});

/** The parameters that n8n is asked to evaluate during `work`. */
async function evaluatedIn(work) {
	const evaluate = jest.spyOn(ExecuteContext.prototype, 'getCredentials');
	const paths = [];
	evaluate.mockImplementationOnce(function (type) {
		const { getNodeParameter } = this;
		this.getNodeParameter = (path, item) => (paths.push(path), getNodeParameter(path, item));
		return this.getCredentials(type);
	});
	await work();
	evaluate.mockRestore();
	return paths;
}

test.each([
	['={{ $json.text.trim() }}', 10],
	['={{ $json.text }}', 0],
	['=plain', 1],
])('for 10 items n8n evaluates %s %d times, and no plain value', async (text, times) => {
	const metadata = { values: [{ name: 'by', value: 'us' }] };
	const paths = await evaluatedIn(() => scene.publish({ text, metadata }, { items: rows(10) }));
	expect(paths).toEqual(Array(times).fill('text'));
});

test('a dragged vector and a dragged number are not evaluated either', async () => {
	const vectorOf = (id) => Array(scene.standin.credential.dimensions).fill(id + 0.5);
	const items = [0, 1].map((id) => ({ id, text: 'row', vector: vectorOf(id) }));
	const options = { vector: '={{ $json.vector }}', idempotencyKey: '={{ $json.id }}' };
	expect(await evaluatedIn(() => publishRows(items, options))).toEqual([]);
	const sent = scene.standin.requests('publish').map(({ body }) => body);
	expect(
		Object.fromEntries(sent.map((each) => [each.idempotency_key, each.items[0].vector])),
	).toEqual({
		0: vectorOf(0),
		1: vectorOf(1),
	});
});

test.each(['$json.a.b', "$json['a.b']", '$json["a"].b', '$json.a[0]', '$json.a.length'])(
	'a dragged %s gives what n8n would have evaluated',
	async (field) => {
		const values = ['x', ' é\n', '={{ 1 }}', '', true, null, undefined, ['x'], new Date(0)];
		values.push(5, 0, -0.5, NaN, [], [1, 0], [1, null]);
		const items = values.flatMap((b) => [{ a: { b }, 'a.b': 'flat' }, { a: [b] }, { a: b }]);
		const outcome = async (text) => {
			const { output } = await scene.publish({ text }, { items, onError: 'continueRegularOutput' });
			expect(output).toHaveLength(items.length);
			return output.map((item) => item.error ?? textOf(item));
		};
		expect(await outcome(`={{ ${field} }}`)).toEqual(await outcome(`={{ (${field}) }}`));
	},
);

describe('when an item fails', () => {
	const oneBad = [{ text: 'a' }, { text: '' }, { text: 'c' }];

	test('no new request starts, and the error says which items were stored', async () => {
		scene.standin.intercept('publish', (_, serve) => serve(), 6);
		scene.standin.fail('publish', 'not_billable');
		const { error } = await publishRows(rows(50), { concurrency: 1 });
		expect(error.description).toMatch(/This is row 7 \("row 6"\)\. Stored: rows 1-6\. No others/);
		expect(scene.standin.log).toHaveLength(7);
	});

	test('a message whose fate is unknown is listed as such', async () => {
		scene.standin.intercept('publish', (_, serve) => serve());
		scene.standin.loseReply('publish');
		scene.standin.fail('publish', 'not_billable');
		const { error } = await publishRows(rows(3), { concurrency: 1 });
		expect(error.description).toMatch(/Stored: row 1\. May have been stored: row 2\./);
	});

	test('Continue On Fail puts the error in its place', async () => {
		const { output, paired } = await publishRows(oneBad, {}, { onError: 'continueRegularOutput' });
		expect(output.map(textOf)).toEqual(['a', undefined, 'c']);
		expect(output[1]).toEqual({
			error: expect.stringMatching(/^Text Field names "text", which is empty/),
		});
		expect(paired).toEqual([0, 1, 2]);
	});

	test('the error output gets that item alone', async () => {
		const { output, errorOutput } = await publishRows(
			oneBad,
			{},
			{ onError: 'continueErrorOutput' },
		);
		expect(output.map(textOf)).toEqual(['a', 'c']);
		expect(errorOutput).toMatchObject([{ error: expect.stringMatching(/is empty/) }]);
	});

	test('a bad credential sends every item to the error output, not on as a success', async () => {
		const credential = { ...scene.standin.credential, apiKey: 'keyu_1' };
		const result = await publishRows(rows(2), {}, { credential, onError: 'continueErrorOutput' });
		expect(result.output).toEqual([]);
		expect(result.errorOutput).toHaveLength(2);
	});
});

test.each([
	['waits for a reply', () => scene.standin.intercept('publish', () => {})],
	['waits to retry', () => scene.standin.fail('publish', 'unavailable', { retryAfterMs: 300 })],
])('cancelling while it %s closes the connection and sends no more', async (_, fault) => {
	fault();
	const definition = chain(START, action({ textSource: 'field', options: { concurrency: 1 } }));
	const execution = startWorkflow(scene.standin.credential, definition, { items: rows(5) });
	await until(() => scene.standin.log.length === 1);
	execution.cancel();
	await execution;
	await until(() => scene.standin.sockets.size === 0);
	await delay(400);
	expect(scene.standin.log).toHaveLength(1);
});

test.each(['bucket', 'window'])(
	'against a %s rate limit the whole node slows down, and nothing fails',
	async (rateLimiter) => {
		Object.assign(scene.standin.settings, { rateLimit: 200, rateLimiter });
		const { output, error } = await publishRows(rows(600), { concurrency: 16 });
		expect(error).toBeUndefined();
		expect(new Set(output.map(textOf)).size).toBe(600);
		expect(scene.standin.messages).toHaveLength(600);
		expect(scene.standin.log.filter(({ refused }) => refused).length).toBeLessThan(90);
	},
);

test.each([{ operation: '__CUSTOM_API_CALL__' }, { resource: '__CUSTOM_API_CALL__' }])(
	'%j, which n8n adds to the menus, says what to use in its place',
	async (parameters) => {
		expect((await scene.publish(parameters)).error).toMatchObject({
			message: 'This node has no operation "Custom API Call"',
			description: expect.stringMatching(
				/Publish, Classify, Route, Search, .*Validate.*HTTP Request node/,
			),
		});
	},
);

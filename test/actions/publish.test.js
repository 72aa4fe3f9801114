const { TINY } = require('../standin');
const { BASE_TYPES, plainType, START, startWorkflow } = require('../support/engine');
const { useScene } = require('../support/scene');
const { action, chain, link, node } = require('../support/workflows');

const scene = useScene();
const texts = () => scene.standin.messages.map(({ text }) => text);
const keys = () =>
	scene.standin.requests('publish').map(({ raw }) => JSON.parse(raw).idempotency_key);
const RETRY_ON_FAIL = { retryOnFail: true, maxTries: 2, waitBetweenTries: 1 };

/** The message is stored, and the node hears a final error. */
const storeThenRefuse = () =>
	scene.standin.intercept('publish', (response, _serve, { raw }) => {
		scene.standin.accept(JSON.parse(raw));
		response.writeHead(200).end('<html>');
	});

/** An agent before version 3 calls Publish `times` times with one text. Returns what its model is told. */
async function callAsTool(times, settings, parameters) {
	const real = BASE_TYPES['n8n-nodes-semantik.semantik'];
	const answers = [];
	async function execute() {
		const [tool] = await this.getInputConnectionData('ai_tool', 0);
		while (answers.length < times)
			answers.push(await tool.invoke({ text: 'same' }).catch(() => ''));
		return [[]];
	}
	const types = {
		semantikTool: {
			execute: real.execute,
			description: { ...real.description, inputs: [], outputs: ['ai_tool'] },
		},
		agent: plainType(execute, { inputs: ['main', { type: 'ai_tool' }] }),
	};
	const agent = node('Agent', 'agent');
	const definition = chain(START, agent);
	definition.nodes.push(
		action(
			{ text: "={{ $fromAI('text') }}", ...parameters },
			{ type: 'semantikTool', ...settings },
		),
	);
	definition.connections.Semantik = { ai_tool: [link(agent, 'ai_tool')] };
	await startWorkflow(scene.standin.credential, definition, { types });
	return answers;
}

test('a tool tells the model its whole error, after the tries of Retry On Fail', async () => {
	scene.standin.fail('publish', 'not_billable', { times: Infinity });
	const [answer] = await callAsTool(1, RETRY_ON_FAIL);
	expect([answer, keys().length]).toEqual([
		expect.stringMatching(/cannot be billed.*Add a payment method/),
		2,
	]);
});

test('Route as a tool tells the model the role', async () => {
	const roles = {
		values: [
			{ name: 'Others', description: 'other' },
			{ name: 'Copies', description: 'same' },
		],
	};
	const [answer] = await callAsTool(1, {}, { operation: 'route', roles });
	expect(JSON.parse(answer)).toMatchObject([
		{ role: 'Copies', message_id: scene.standin.messages[0].id },
	]);
});

test('each item is stored with its own text and metadata, and paired with its input', async () => {
	const metadata = { values: [{ name: 'by', value: '={{ $json.by }}' }] };
	const items = [
		{ say: 'one', by: 'a' },
		{ say: 'two', by: 'b' },
	];
	const { output, paired } = await scene.publish(
		{ text: '={{ $json.say }}', metadata, options: { ack: 'durable' } },
		{ items },
	);
	const stored = output.map(({ message_id }) =>
		scene.standin.messages.find(({ id }) => id === message_id),
	);
	expect(stored).toMatchObject([
		{ text: 'one', metadata: { by: 'a' } },
		{ text: 'two', metadata: { by: 'b' } },
	]);
	expect(paired).toEqual([0, 1]);
	expect(scene.standin.log[0].body.ack).toBe('durable');
});

test('epoch and seq come out exact, up to 2^64 - 1', async () => {
	Object.assign(scene.standin.store, { epoch: 7n, seq: 2n ** 64n - 2n });
	const { output } = await scene.publish({ text: 'a' });
	expect(output).toEqual([
		{ message_id: scene.standin.messages[0].id, epoch: '7', seq: '18446744073709551615' },
	]);
});

test('in a node saved as 1.1, text, vector, metadata and key can each be picked from input fields', async () => {
	const items = [
		{ body: { 'the text': 'a' }, v: [1, 0, 0, 0], id: 7, tag: 'x' },
		{ body: { 'the text': 'b' }, v: [0, 1, 0, 0], id: 8 },
	];
	const options = { ...TINY, vectorField: 'v', idempotencyKeyField: 'id', concurrency: 1 };
	await scene.publish(
		{
			textSource: 'field',
			textField: 'body["the text"]',
			metadataMode: 'inputFields',
			metadataFields: 'tag, id',
			options,
		},
		{ items, typeVersion: 1.1 },
	);
	expect(
		scene.standin.log.map(({ body }) => [body.items[0], body.metadata, body.idempotency_key]),
	).toEqual([
		[{ text: 'a', vector: [1, 0, 0, 0] }, { tag: 'x', id: '7' }, '7'],
		[{ text: 'b', vector: [0, 1, 0, 0] }, { id: '8' }, '8'],
	]);
});

test('a vector needs no text', async () => {
	await scene.publish({ options: { ...TINY, vector: '[1, 2, 3, 4]' } });
	expect(scene.standin.log[0].body.items).toEqual([{ vector: [1, 2, 3, 4] }]);
});

describe('stored once', () => {
	test('a publish whose reply was lost is stored once, from an identical body', async () => {
		scene.standin.loseReply('publish');
		const { output } = await scene.publish({ text: '={{ Math.random() }}' });
		const [first, second] = scene.standin.log;
		expect(second.raw).toBe(first.raw);
		expect(scene.standin.messages.map(({ id }) => id)).toEqual([output[0].message_id]);
	});

	test('Retry On Fail resends the same body, even if the expression now gives another', async () => {
		storeThenRefuse();
		const { error } = await scene.publish({ text: '={{ Math.random() }}' }, RETRY_ON_FAIL);
		expect(error).toBeUndefined();
		expect(scene.standin.log.map(({ raw }) => raw)).toEqual(
			Array(2).fill(scene.standin.log[0].raw),
		);
		expect(texts()).toHaveLength(1);
	});

	test("Retry On Fail does not send stored items again, so the service's window does not matter", async () => {
		scene.standin.intercept('publish', (_, serve) => serve(), 2);
		scene.standin.fail('publish', 'not_billable');
		const parameters = { textSource: 'field', options: { concurrency: 1 } };
		const { output } = await scene.publish(parameters, {
			items: [{ text: 'a' }, { text: 'b' }, { text: 'c' }],
			...RETRY_ON_FAIL,
		});
		expect(scene.standin.log.map(({ raw }) => JSON.parse(raw).items[0].text)).toEqual([
			'a',
			'b',
			'c',
			'c',
		]);
		expect(output.map(({ message_id }) => message_id)).toEqual(
			scene.standin.messages.map(({ id }) => id),
		);
	});

	test("a user's key holds across executions, and a clash names the field", async () => {
		const options = { idempotencyKey: 'order-1' };
		const first = await scene.publish({ text: 'a', options });
		expect((await scene.publish({ text: 'a', options })).output).toEqual(first.output);
		expect((await scene.publish({ text: 'b', options })).error.message).toMatch(
			/^Idempotency Key was used/,
		);
		expect(texts()).toEqual(['a']);
	});
});

describe('equal text is still stored each time', () => {
	test('for two items, and for two executions', async () => {
		const items = Array(2).fill({});
		await scene.publish({ text: 'same' }, { items });
		await scene.publish({ text: 'same' }, { items });
		expect(texts()).toHaveLength(4);
	});

	test('for two loop passes over the very same item, also after a failed one', async () => {
		const item = { json: {} };
		let passes = 0;
		const loop = node('Loop', 'loop');
		const definition = chain(
			START,
			loop,
			action({ text: 'same' }, { onError: 'continueRegularOutput' }),
		);
		definition.connections.Semantik = { main: [link(loop)] };
		storeThenRefuse();
		const types = { loop: plainType(async () => [passes++ < 3 ? [item] : []]) };
		await startWorkflow(scene.standin.credential, definition, { types });
		expect(new Set(keys()).size).toBe(3);
		expect(texts()).toHaveLength(3);
	});

	test('for two tool calls, while the retry of one call is not', async () => {
		storeThenRefuse();
		await callAsTool(2, RETRY_ON_FAIL);
		const [first, retry, second] = keys();
		expect(retry).toBe(first);
		expect(second).not.toBe(first);
		expect(texts()).toEqual(['same', 'same']);
	});
});

describe('Wait Until Searchable', () => {
	const options = { waitUntilSearchable: true };

	test('goes on when Search finds the message', async () => {
		scene.standin.settings.indexLagMs = 300;
		const { output } = await scene.publish({ text: 'a "quoted" refund', options });
		expect(output[0].searchable).toBe(true);
		expect((await scene.search({ about: 'refund' })).output).toHaveLength(1);
	});

	test('finds one among many copies', async () => {
		for (let i = 0; i < 30; i++) scene.standin.publish('refund');
		expect((await scene.publish({ text: 'refund', options })).output[0].searchable).toBe(true);
	});

	test('past its limit says so, and still gives the id', async () => {
		scene.standin.settings.indexLagMs = 60_000;
		const { output, warnings } = await scene.publish({
			text: 'refund',
			options: { ...options, searchableWait: 0.1 },
		});
		expect(output).toMatchObject([
			{
				message_id: scene.standin.messages[0].id,
				searchable: false,
				searchable_reason: 'Not found within 0.1 s',
			},
		]);
		expect(warnings).toEqual([expect.stringMatching(/stored but not known to be searchable/)]);
	});
});

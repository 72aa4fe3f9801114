const { TARGET } = require('../../standin');
const { delay, until } = require('../../support/until');
const { action, chain, DONE, itemsOf, MANUAL, node, outputOf } = require('../../support/workflows');

const scene = require('./scene');

test('a publish whose first reply was lost is stored once', async () => {
	scene.standin.loseReply('publish');
	const { output } = await scene.run(action({ text: '={{ $now.toISO() }}' }));
	expect(scene.standin.log).toHaveLength(2);
	expect(output).toEqual([
		{
			message_id: scene.standin.messages[0].id,
			epoch: '18446744073709551615',
			seq: '9007199254740993',
		},
	]);
	expect(scene.standin.messages).toHaveLength(1);
});

test("n8n's Retry On Fail stores once", async () => {
	scene.standin.loseReply('publish');
	scene.standin.fail('publish', 'not_billable');
	const retry = { retryOnFail: true, waitBetweenTries: 10 };
	const { status } = await scene.run(action({ text: '={{ $now.toISO() }}' }, retry));
	expect([status, scene.standin.log.length, scene.standin.messages.length]).toEqual([
		'success',
		3,
		1,
	]);
});

test('values from expressions arrive as in the engine tests', async () => {
	const metadataJson =
		'={{ { at: DateTime.fromMillis(0).toUTC(), date: new Date(0), deep: { a: [1] }, no: null } }}';
	await scene.run(action({ text: '={{ 42 }}', metadataMode: 'json', metadataJson }));
	const at = '1970-01-01T00:00:00.000Z';
	expect(scene.standin.messages.map(({ text, metadata }) => [text, metadata])).toEqual([
		['42', { at, date: at, deep: '{"a":[1]}' }],
	]);
	const { error } = await scene.run(action({ text: '={{ "a🙂".slice(0, 2) }}' }));
	expect(error.message).toMatch(/^Text holds half of an emoji/);
});

test('a failed item takes the error output', async () => {
	scene.standin.fail('search', 'spend_cap_reached');
	const { runData } = await scene.run(
		action({ operation: 'search', about: 'a' }, { onError: 'continueErrorOutput' }),
	);
	expect(outputOf(runData, 'Semantik', { output: 1 })).toMatchObject([
		{ error: expect.stringMatching(/spending cap.*Request ID: req_1/) },
	]);
});

test('Stop ends the retries at once', async () => {
	scene.standin.fail('publish', 'unavailable', { retryAfterMs: 3000, times: Infinity });
	const id = await scene.n8n.createWorkflow(
		chain(MANUAL, action({ text: 'a' }), DONE),
		scene.credentials,
	);
	const execution = await scene.n8n.startManually(id);
	await until(() => scene.standin.log.length);
	await scene.n8n.api('POST', `/executions/${execution}/stop`);
	await delay(4000);
	expect([scene.standin.log.length, scene.standin.sockets.size]).toEqual([1, 0]);
});

describe.each([
	['an API key', (standin) => standin.credential],
	['a client key', (standin) => standin.clientKeyCredential()],
])('with %s', (_, credentialOf) => {
	test('Test makes one search, and says which field is wrong', async () => {
		const good = credentialOf(scene.standin);
		const testWith = (change) => scene.n8n.testCredential({ ...good, ...change });
		expect(await testWith()).toMatchObject({ status: 'OK' });
		expect(scene.standin.requests('search')).toHaveLength(1);
		for (const [change, message] of [
			[
				good.apiKey ? { apiKey: 'keya_wrong' } : { kid: 'wrong' },
				/did not accept the (client )?key/,
			],
			[{ namespace: 'nope' }, /^Namespace was not accepted/],
			[{ dimensions: 512 }, /^Model or Dimensions/],
		]) {
			expect(await testWith(change)).toEqual({
				status: 'Error',
				message: expect.stringMatching(message),
			});
		}
	});

	test('the HTTP Request node can use the credential', async () => {
		const data = credentialOf(scene.standin);
		const credentials = await scene.n8n.createCredential(data);
		const { namespace, model, dimensions } = data;
		const parameters = {
			method: 'POST',
			url: `${scene.standin.url}/v1/publish`,
			authentication: 'predefinedCredentialType',
			nodeCredentialType: Object.keys(credentials)[0],
			sendBody: true,
			specifyBody: 'json',
			jsonBody: JSON.stringify({ namespace, model, dimensions, items: [{ text: 'a' }] }),
		};
		const { output, error } = await scene.run(
			node('HTTP', 'n8n-nodes-base.httpRequest', parameters, { typeVersion: 4.2, credentials }),
		);
		expect(error).toBeUndefined();
		expect(output).toMatchObject([{ message_id: scene.standin.messages[0].id }]);
	});
});

test('a long document is stored in parts of Part Size, each id beside its row and its file', async () => {
	const rows = [
		{ row: 1, text: 'A sentence of the manual. '.repeat(200) },
		{ row: 2, text: 'short' },
	];
	const options = { includeInputFields: true, splitText: true, partSize: 2000 };
	const { runData, output } = await scene.run(
		...itemsOf(rows),
		node('File', 'n8n-nodes-base.moveBinaryData', {
			mode: 'jsonToBinary',
			options: { keepSource: true },
		}),
		action({ textSource: 'field', options }),
	);
	const textOf = ({ message_id }) =>
		scene.standin.messages.find(({ id }) => id === message_id).text;
	expect(output.map(({ row }) => row)).toEqual([1, 1, 1, 2]);
	for (const { row, text } of rows)
		expect(
			output
				.filter((each) => each.row === row)
				.map(textOf)
				.join(''),
		).toBe(text);
	expect(runData.Semantik[0].data.main[0].map(({ binary }) => Object.keys(binary))).toEqual(
		Array(4).fill(['data']),
	);
});

test('a timeout with requests in flight says that those may have been stored', async () => {
	scene.standin.intercept('publish', () => {});
	const definition = { ...chain(MANUAL, action({ text: 'a' })), settings: { executionTimeout: 2 } };
	await scene.n8n.run(definition, scene.credentials);
	await until(() =>
		/was stopped in execution \d+\. May have been stored: row 1\./.test(scene.n8n.output),
	);
	expect(scene.standin.log).toHaveLength(1);
});

test('Test fails on a server that answers 200 to everything, and names Base URL', async () => {
	scene.standin.intercept('search', (response) => response.end('{"status":"ok"}'));
	expect(await scene.n8n.testCredential(scene.standin.credential)).toEqual({
		status: 'Error',
		message: expect.stringMatching(/Check Base URL/),
	});
});

test('Test fails on a server that answers {} to everything', async () => {
	for (const endpoint of ['search', 'lint'])
		scene.standin.intercept(endpoint, (response) => response.end('{}'));
	expect((await scene.n8n.testCredential(scene.standin.credential)).message).toMatch(
		/Check Base URL/,
	);
});

test("with a credential of expressions, 20 customers' rows are stored and searched apart", async () => {
	const { n8n, standin } = scene;
	const rows = Array.from({ length: 20 }, (_, i) => {
		standin.namespaces.set(`c${i}`, { ...TARGET, namespace: `c${i}` });
		return { ns: `c${i}`, text: `refund of c${i}`, key: standin.access.addApiKey() };
	});
	const data = {
		...standin.credential,
		namespace: "={{ $input.item?.json?.ns ?? 'c0' }}",
		apiKey: '={{ $json.key }}',
	};
	scene.credentials = await n8n.createCredential(data);
	const { output } = await scene.run(
		...itemsOf(rows),
		action({
			textSource: 'field',
			options: { includeInputFields: true, waitUntilSearchable: true },
		}),
		action({ operation: 'search', about: 'refund' }, { name: 'Search' }),
	);
	expect(output.map(({ content, namespace }) => [content, namespace])).toEqual(
		rows.map(({ text, ns }) => [text, ns]),
	);
	for (const { body, headers } of standin.log)
		expect(headers.authorization).toBe(
			`Bearer ${rows.find(({ ns }) => ns === body.namespace).key}`,
		);
});

test('an item on the error output has its row, and no ID from an earlier step', async () => {
	const { runData } = await scene.run(
		...itemsOf([{ id: 1, text: '', message_id: 'old' }]),
		action({ textSource: 'field' }, { onError: 'continueErrorOutput' }),
	);
	expect([0, 1].map((output) => outputOf(runData, 'Semantik', { output }))).toEqual([
		[],
		[{ id: 1, text: '', error: expect.stringMatching(/is empty/) }],
	]);
});

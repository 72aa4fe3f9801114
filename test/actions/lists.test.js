// Whole lists: nothing wrong is stored, and what was stored is told truly.
const fs = require('node:fs');
const path = require('node:path');
const { ExecuteContext } = require('n8n-core');
const { stepsOf } = require('../../dist/nodes/Semantik/host/paths');
const { TARGET, TINY } = require('../standin');
const { buildWorkflow, execute, START, startWorkflow } = require('../support/engine');
const { useScene } = require('../support/scene');
const { until } = require('../support/until');
const { action, chain } = require('../support/workflows');

const scene = useScene();
const rows = (count) => Array.from({ length: count }, (_, i) => ({ text: `row ${i}` }));
const FIELD = { textSource: 'field' };
const CONTINUE = { onError: 'continueRegularOutput' };
const stored = () => scene.standin.messages.map(({ text, metadata }) => [text, metadata]);
const metadataRows = (...entries) => ({
	metadata: { values: entries.map(([name, value]) => ({ name, value })) },
});
const fromFields = (metadataFields) => ({ text: 'a', metadataMode: 'inputFields', metadataFields });
afterEach(() => jest.restoreAllMocks());

describe('all rows are checked before the first request', () => {
	test('and the error lists the bad ones', async () => {
		const items = rows(5)
			.with(1, { text: '' })
			.with(3, { text: 'a', note: 'x'.repeat(300) });
		const { error } = await scene.publish({ ...fromFields('note'), ...FIELD }, { items });
		expect(error).toMatchObject({
			message: expect.stringMatching(/is empty/),
		});
		expect(error.description).toMatch(
			/Refused: rows 2, 4\.\nRow 2: .*\nRow 4 \(".+"\): Metadata "note" is 300 bytes.*\n No row was stored\. .*would bring the old row again\.$/,
		);
		expect(scene.standin.log).toEqual([]);
	});

	test('also for one key on two different messages, while the same message twice is stored once', async () => {
		const publish = (...texts) =>
			scene.publish(
				{ ...FIELD, options: { idempotencyKey: 'k' } },
				{ items: texts.map((text) => ({ text })) },
			);
		expect((await publish('a', 'b')).error.message).toMatch(/"k" is also that of row 1/);
		expect([(await publish('a', 'a')).output.length, stored().length]).toEqual([2, 1]);
	});
});

describe("a list's record", () => {
	const recorded = () =>
		fs
			.readdirSync(scene.process.journals, { recursive: true, withFileTypes: true })
			.filter((entry) => entry.isFile())
			.map((file) => fs.readFileSync(path.join(file.parentPath, file.name), 'utf8'))
			.join('');

	test('has each row before its request arrives, which is what outlives a kill', async () => {
		const isRecorded = [];
		scene.standin.intercept(
			'publish',
			(_, serve, { raw }) => {
				isRecorded.push(recorded().includes(`"${JSON.parse(raw).idempotency_key}"`));
				serve();
			},
			Infinity,
		);
		await scene.publish(FIELD, { items: rows(50) });
		expect(isRecorded).toEqual(Array(50).fill(true));
	});

	test.each([
		['finished', (_, serve) => serve()],
		['failed', (response) => response.writeHead(402).end('{"error":"not_billable"}')],
	])('is closed once the list has %s', async (_, answer) => {
		const { open } = scene.process.disk;
		let meanwhile;
		scene.standin.intercept('publish', (...args) => ((meanwhile = open.size), answer(...args)));
		await scene.publish(FIELD, { items: rows(50) });
		expect([meanwhile, open.size]).toEqual([1, 0]);
	});
});

test('after Stop, the log lists what was stored and the 16 in flight that may have been', async () => {
	const warn = jest.fn();
	const { getCredentials } = ExecuteContext.prototype;
	jest.spyOn(ExecuteContext.prototype, 'getCredentials').mockImplementation(function (type) {
		Object.defineProperty(this, 'logger', { value: { warn }, configurable: true });
		return getCredentials.call(this, type);
	});
	scene.standin.intercept(
		'publish',
		(_, serve, { raw }) => /"row \d"/.test(raw) && serve(),
		Infinity,
	);
	const execution = startWorkflow(scene.standin.credential, chain(START, action(FIELD)), {
		items: rows(99),
	});
	await until(() => scene.standin.log.length === 26);
	execution.cancel();
	await until(() => warn.mock.calls.length);
	expect(warn.mock.calls[0][0]).toMatch(
		/Stored: rows 1-10\. May have been stored: rows 11-26\. No others/,
	);
});

test.each([
	['a 502', (response) => response.writeHead(502, { 'retry-after': '0.001' }).end()],
	['a web page', (response) => response.end('<html>')],
	['a 404', (response) => response.writeHead(404).end('{"error":"not_found"}')],
	[
		"OAuth's invalid_request",
		(response) => response.writeHead(400).end('{"error":"invalid_request"}'),
	],
])('%s from the token endpoint names Token URL, and nothing was stored', async (_, answer) => {
	scene.standin.intercept('token', answer, Infinity);
	const { error } = await scene.publish(
		{ authentication: 'clientKey', text: 'a' },
		{ credential: scene.standin.clientKeyCredential() },
	);
	expect(error.description).toMatch(/Token URL.*No row was stored/);
	expect(error.description).not.toMatch(/Base URL|Namespace|may have been/i);
});

describe('what is read from a row', () => {
	const publish = (parameters, ...items) =>
		scene.publish(parameters, { items: items.length ? items : [{}] });

	test.each([
		["['Customer Name'], ['E-mail'], ['City, State'], ['it\\'s'], a['b c']"],
		['["Customer Name"],["E-mail"],["City, State"],["it\'s"],a["b c"]'],
		["Customer Name, E-mail, City, State, it's, a.b c"],
	])('the columns %s are stored under their own names', async (names) => {
		const columns = { 'Customer Name': '1', 'E-mail': '2', 'City, State': '3', "it's": '4' };
		await publish(fromFields(names), { ...columns, a: { 'b c': '5' } });
		expect(stored()).toEqual([['a', { ...columns, 'a.b c': '5' }]]);
	});

	test.each(['Text', 'text ', '\uFEFFtext', 'TEXT\r'])(
		'Text Field "text" finds the column %j',
		async (column) => {
			await publish(FIELD, { [column]: 'a' });
			expect(stored()).toEqual([['a', undefined]]);
		},
	);

	test('a name that fits two columns is refused, unless one is exact', async () => {
		expect((await publish(FIELD, { Text: 'a', 'text ': 'b' })).error.message).toMatch(
			/fits several fields: \["Text","text "\]/,
		);
		await publish(FIELD, { Text: 'a', text: 'b' });
		expect(stored()).toEqual([['b', undefined]]);
	});

	test('a line break at the edge of a metadata value is dropped', async () => {
		await publish({
			text: 'a',
			...metadataRows(['a', 'title\n'], ['b', '\ttitle \r\n'], ['c', ' title']),
		});
		expect(stored()).toEqual([['a', { a: 'title', b: 'title', c: ' title' }]]);
	});

	test.each([
		metadataRows(['author', '={{ $json.auther }}']),
		metadataRows(['author', '=by {{ $json.auther }}']),
		{ metadataMode: 'json', metadataJson: '={{ { author: $json.auther ?? null } }}' },
	])('a metadata value that gave nothing is warned of by name: %j', async (parameters) => {
		expect((await publish({ text: 'a', ...parameters })).warnings).toEqual([
			expect.stringMatching(/Metadata "author"/),
		]);
	});

	test('a row that lacks a Metadata Field is stored with a warning, alone or in a batch', async () => {
		const [alone, batch] = [
			await publish(fromFields('tag'), {}),
			await publish(fromFields('tag'), {}, { tag: 'x' }),
		];
		expect([alone.output.length, batch.output.length]).toEqual([1, 2]);
		expect([alone.warnings, batch.warnings]).toEqual(
			Array(2).fill([
				expect.stringMatching(/"tag" is empty or missing in (this item|1 of the 2 items)/),
			]),
		);
	});

	test.each([FIELD, { text: '={{ $json.text }}' }])(
		'a vector is stored with an empty text, but not with a missing field: %j',
		async (source) => {
			const parameters = { ...source, options: { ...TINY, vector: '1, 0, 0, 0' } };
			expect(
				(await publish(parameters, { text: '' }, { text: null }, { text: ' ' })).output,
			).toHaveLength(3);
			expect((await publish(parameters, { body: 'a' })).error.message).toMatch(
				/does not have|gave nothing/,
			);
		},
	);

	test("a name of the node's own is fitted, or else refused with the option that writes it", async () => {
		const parameters = (fitMetadata) => ({
			text: 'a '.repeat(60),
			...metadataRows(['part', 'gear']),
			options: { partSize: 100, fitMetadata },
		});
		expect((await publish(parameters(false))).error.message).toBe(
			'Metadata "part" is also written by Split Long Text',
		);
		const { output } = await publish(parameters(true));
		expect(stored()[1][1]).toEqual({ part_2: 'gear', part: '2', parts: '2' });
		expect(output[0].metadata_changes).toEqual(['"part": renamed to "part_2"']);
	});

	test('numbers in Metadata JSON keep their digits', async () => {
		const metadataJson =
			'{"a": 1e400, "b": 0.12345678901234567890123, "c": 1e-400, "d": 1.50, "e": [7, true], "f": "1.50"}';
		await publish({ text: 'a', metadataMode: 'json', metadataJson });
		expect(stored()[0][1]).toEqual({
			a: '1e400',
			b: '0.12345678901234567890123',
			c: '1e-400',
			d: '1.50',
			e: '[7,true]',
			f: '1.50',
		});
	});
});

test('Metadata JSON that does not parse says where, and NaN is no value', async () => {
	const publish = async (metadataJson) =>
		(await scene.publish({ text: 'a', metadataMode: 'json', metadataJson })).error.message;
	expect(await publish('{\n  "a": 1\n  "b": 2\n}')).toMatch(/at line 3, column 3$/);
	expect(await publish('={{ { a: 0 / 0 } }}')).toBe('Metadata "a" is NaN, not a number');
});

test.each([
	['Text', { text: '=Subject: {{ $json.Subjet }}\n{{ $json.Bdy }}' }],
	['Idempotency Key', { text: 'a', options: { idempotencyKey: '=row-{{ $json.idd }}' } }],
	['About', { operation: 'search', about: '=a ticket on {{ $json.Subjet }}' }],
])('%s is refused if every expression in it gave nothing', async (label, parameters) => {
	const run = async (item) => (await scene.publish(parameters, { items: [item] })).error?.message;
	expect(await run({ Subject: 'a' })).toBe(`The expression in ${label} gave nothing`);
	expect(await run({ Subjet: 'a', idd: 1 })).toBeUndefined();
});

test('a path of half a million openings is scanned to its end', () => {
	expect(stepsOf(`${'["'.repeat(500_000)}a"]`).at(-1)).toBe('a');
});

test.each([
	['{"status":"ok"}', false],
	['{"results":["a"]}', false],
	['{}', true],
	['{"truncated":false}', true],
	['{"results":[],"took_ms":3}', true],
])('a search that is answered 200 %s is valid: %s', async (body, valid) => {
	scene.standin.intercept('search', (response) => response.end(body));
	const { error } = await scene.search({ about: 'a' });
	expect(error?.description).toEqual(valid ? undefined : expect.stringMatching(/^Check Base URL/));
});

test('Add Publish Time stays the same on a retry and over the parts of a text', async () => {
	scene.standin.loseReply('publish');
	scene.standin.fail('publish', 'not_billable');
	const options = { addPublishTime: true, partSize: 100 };
	const before = new Date().toISOString();
	const { output } = await scene.publish(
		{ text: 'a '.repeat(60), options },
		{ retryOnFail: true, waitBetweenTries: 20 },
	);
	const times = scene.standin.log.map(({ raw }) => JSON.parse(raw).metadata.published_at);
	expect([times, stored().length]).toEqual([Array(4).fill(output[0].published_at), 2]);
	expect(times[0] >= before && times[0] <= new Date().toISOString()).toBe(true);
});

test("beside a key of the user's own, a refusal for another publish time says so", async () => {
	const publish = () =>
		scene.publish({ text: 'a', options: { addPublishTime: true, idempotencyKey: 'k' } });
	scene.standin.settings.latencyMs = 5;
	await publish();
	expect((await publish()).error.description).toMatch(/has another time.*stored already/);
});

test('an item on the error output keeps its binary data', async () => {
	const binary = { file: { data: 'YQ==', mimeType: 'text/plain' } };
	const { credential } = scene.standin;
	const workflow = buildWorkflow(
		chain(START, action(FIELD, { onError: 'continueErrorOutput' })),
		credential,
	);
	const run = await execute(workflow, START, [{ json: { text: '' }, binary }], credential);
	expect(run.data.resultData.runData.Semantik[0].data.main[1]).toMatchObject([{ binary }]);
});

test('a request that always gets 429 ends, though others pass between its tries', async () => {
	let tries = 0;
	const refuseFirstRow = (response, serve, { raw }) =>
		raw.includes('"row 0"') && ++tries
			? response.writeHead(429).end('{"error":"rate_limited","retry_after_ms":1}')
			: serve();
	scene.standin.intercept('publish', refuseFirstRow, Infinity);
	const { output } = await scene.skipping(
		scene.publish(
			{ ...FIELD, options: { concurrency: 2 } },
			{ items: rows(150), types: scene.process.skippingTypes, ...CONTINUE },
		),
	);
	expect([output[0].error, tries <= 20]).toEqual([expect.stringMatching(/rate limit/), true]);
});

test('Include Input Fields keeps each row beside its id, also when it fails, and warns of a clash', async () => {
	const items = [
		{ id: 1, text: 'a '.repeat(60), seq: 'mine' },
		{ id: 2, text: '' },
	];
	const options = { includeInputFields: true, partSize: 100 };
	const { output, warnings } = await scene.publish({ ...FIELD, options }, { items, ...CONTINUE });
	expect(output.map(({ id, message_id }) => [id, message_id])).toEqual([
		...scene.standin.messages.map(({ id }) => [1, id]),
		[2, undefined],
	]);
	expect(warnings).toContainEqual(expect.stringMatching(/field "seq" is replaced/));
	const routed = await scene.publish(
		{ ...FIELD, options },
		{ items, onError: 'continueErrorOutput' },
	);
	expect(routed.errorOutput).toMatchObject([{ id: 2 }]);
});

describe('with Continue On Fail, a list of 5,000', () => {
	test.each([
		[
			'a lasting 503',
			() => scene.standin.fail('publish', 'unavailable', { retryAfterMs: 1, times: Infinity }),
		],
		['a wrong key', () => scene.standin.revokeKey()],
	])('makes under 200 requests on %s, and each item says whether it was sent', async (_, fault) => {
		fault();
		const { output } = await scene.publish(FIELD, { items: rows(5000), ...CONTINUE });
		const sent = new Set(scene.standin.log.map(({ raw }) => JSON.parse(raw).items[0].text));
		expect(scene.standin.log.length).toBeLessThan(200);
		expect(output.map(({ error }) => /^This item was not sent/.test(error))).toEqual(
			rows(5000).map(({ text }) => !sent.has(text)),
		);
		expect(output[4999].error).toMatch(/Semantik (is unavailable|did not accept the key)/);
	});

	test('goes on when the fault passes', async () => {
		scene.standin.fail('publish', 'unavailable', { retryAfterMs: 1, times: 16 * 6 + 18 });
		const { output } = await scene.publish(FIELD, { items: rows(500), ...CONTINUE });
		expect(output.filter(({ error }) => /not sent/.test(error))).toEqual([]);
		expect(stored().length).toBeGreaterThanOrEqual(500 - 19);
	});

	test('is not given up for one failed row, however long another namespace then takes', async () => {
		scene.standin.namespaces.set('other', { ...TARGET, namespace: 'other' });
		scene.standin.fail('publish', 'not_billable');
		scene.standin.intercept('publish', (_, serve) => ((scene.clock.skipped += 46_000), serve()));
		const items = ['tickets', 'other', 'tickets'].map((namespace) => ({ text: 'a', namespace }));
		const options = { namespace: '={{ $json.namespace }}', concurrency: 1 };
		const { output } = await scene.publish(
			{ ...FIELD, options },
			{ items, types: scene.process.skippingTypes, ...CONTINUE },
		);
		expect(output.map(({ error }) => !!error)).toEqual([true, false, false]);
	});

	test('is not stopped for one namespace by the fault of another', async () => {
		const items = rows(200).map((row, i) => ({ ...row, namespace: i < 100 ? 'gone' : 'tickets' }));
		await scene.publish(
			{ ...FIELD, options: { namespace: '={{ $json.namespace }}' } },
			{ items, ...CONTINUE },
		);
		expect(stored()).toHaveLength(100);
	});
});

test('Wait Until Searchable on 1,500 equal texts makes two searches, and says what cannot be known', async () => {
	const parameters = { text: 'refund', options: { waitUntilSearchable: true } };
	Object.assign(scene.standin.settings, { indexLagMs: 0, scoreNoise: 0 });
	const { output } = await scene.publish(parameters, { items: Array(1500).fill({}) });
	const unknown = output.filter(({ searchable }) => searchable !== true);
	expect(scene.standin.requests('search')).toHaveLength(2);
	expect(unknown).toMatchObject(
		Array(500).fill({
			searchable: null,
			searchable_reason: expect.stringMatching(/cannot be known/),
		}),
	);
});

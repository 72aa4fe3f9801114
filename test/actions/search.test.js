const { TINY } = require('../standin');
const { plainType, START, startWorkflow } = require('../support/engine');
const { useScene } = require('../support/scene');
const { action, chain, link, node } = require('../support/workflows');

const scene = useScene();
const sent = () => scene.standin.requests('search').map(({ body }) => body);
const store = (count, text = 'refund') => {
	for (let i = 0; i < count; i++) scene.standin.publish(text);
};
const semql = (query, rest) => scene.search({ queryMode: 'semql', query, ...rest });

test('each result is an item, best first, paired with the input that asked', async () => {
	const late = scene.standin.publish('refund is late', { metadata: { by: 'a' } });
	const exact = scene.standin.publish('refund');
	const parcel = scene.standin.publish('parcel');
	const items = [{ topic: 'refund' }, { topic: 'weather' }, { topic: 'parcel' }];
	const { output, paired, warnings } = await scene.search(
		{ about: '={{ $json.topic }}' },
		{ items },
	);
	expect(output.map(({ message_id }) => message_id)).toEqual([exact, late, parcel]);
	expect(output[1]).toEqual({
		message_id: late,
		score: expect.closeTo(0.7, 1),
		content: 'refund is late',
		metadata: { by: 'a' },
		namespace: 'tickets',
		page: 'complete',
	});
	expect(paired).toEqual([0, 0, 2]);
	expect(warnings).toEqual([
		expect.stringMatching(/found nothing.*some seconds after it is published/),
	]);
});

test('no results is no items, and no error', async () => {
	expect(await scene.search({ about: 'refund' })).toMatchObject({ output: [], error: undefined });
});

test('a result with no fields at all still has the shape that later nodes expect', async () => {
	scene.standin.intercept('search', (response) => response.end('{"results":[{}]}'));
	const { output } = await scene.search({ about: 'refund' });
	expect(output).toMatchObject([{ message_id: null, score: null, content: '', metadata: {} }]);
});

test("Options replace the credential's target, item by item", async () => {
	const options = { namespace: '={{ $json.namespace }}', dimensions: '={{ $json.dimensions }}' };
	const items = [TINY, { namespace: 'tickets', dimensions: 1024 }];
	await scene.search({ about: 'a', options: { ...options, concurrency: 1 } }, { items });
	expect(sent()).toMatchObject(items);
});

describe('a page that may hide more says so', () => {
	test.each([
		['full', 3, { limit: 3 }, 3, /fill the limit/],
		['clamped', 1001, { limit: 5000 }, 1000, /at most 1000/],
		['clamped', 51, { limit: 60, options: { includeVector: true } }, 50, /50 with vectors/],
	])('%s, with %d stored', async (page, stored, parameters, count, warning) => {
		store(stored);
		const { output, warnings } = await scene.search({ about: 'refund', ...parameters });
		expect(output.map((item) => item.page)).toEqual(Array(count).fill(page));
		expect(warnings).toEqual([expect.stringMatching(warning)]);
	});

	test('truncated', async () => {
		store(5);
		scene.standin.settings.pageBytes = 300;
		const { output, warnings } = await scene.search({ about: 'refund' });
		expect(output[0].page).toBe('truncated');
		expect(warnings).toEqual([expect.stringMatching(/cut the results/)]);
	});
});

test("the smaller of Limit and the query's own LIMIT holds", async () => {
	store(5);
	expect((await semql('MATCH DISTANCE("refund") LIMIT 2')).output).toHaveLength(2);
	expect((await semql('MATCH DISTANCE("refund") LIMIT 4', { limit: 3 })).output).toHaveLength(3);
});

test('Minimum Score leaves out weak results, and the page is then complete', async () => {
	scene.standin.publish('refund');
	scene.standin.publish('refund for a late parcel');
	const { output } = await scene.search({ about: 'refund', limit: 2, options: { minScore: 0.9 } });
	expect(output).toMatchObject([{ content: 'refund', page: 'complete' }]);
});

test('the output can hold the vector and the SemQL that was sent', async () => {
	scene.standin.publish('', { ...TINY, items: [{ vector: [0, 2, 0, 0] }] });
	const options = { ...TINY, includeVector: true, includeQuery: true };
	const { output } = await scene.search({ about: '={{ [0, 1, 0, 0] }}', options });
	expect(output).toMatchObject([{ vector: [0, 1, 0, 0], query: 'MATCH DISTANCE([0, 1, 0, 0])' }]);
});

test('the text is the first column', async () => {
	store(1);
	expect(Object.keys((await scene.search({ about: 'refund' })).output[0])[0]).toBe('content');
});

test('Limit 1 is not told to raise its limit', async () => {
	store(2);
	expect(await scene.search({ about: 'refund', limit: 1 })).toMatchObject({
		output: [{ page: 'full' }],
		warnings: [],
	});
});

test('One Item per Input keeps an input with no result, and Cut Long About takes a long text', async () => {
	store(1);
	const items = [{ topic: 'refund '.repeat(1000) }, { topic: 'weather' }];
	const parameters = { about: '={{ $json.topic }}', output: 'perInput' };
	expect((await scene.search(parameters, { items })).error.description).toMatch(/Cut Long About/);
	const conditions = { values: [{ topic: 'shipping '.repeat(100) }] };
	const { output, warnings } = await scene.search(
		{ ...parameters, conditions, options: { cutAbout: true, includeInputFields: true } },
		{ items },
	);
	expect(output).toEqual([
		{
			...items[0],
			found: true,
			results: [expect.objectContaining({ content: 'refund' })],
			page: 'complete',
			about_cut: true,
		},
		{ ...items[1], found: false, results: [], page: 'complete' },
	]);
	expect(warnings).toContainEqual(expect.stringMatching(/About was cut/));
});

describe('Metadata Filter', () => {
	const search = (values, limit = 2) =>
		scene.search({
			about: 'refund',
			limit,
			output: 'perInput',
			options: { metadataFilter: { values } },
		});
	const storeFor = (customer, count, text = 'refund') => {
		for (let i = 0; i < count; i++) scene.standin.publish(text, { metadata: { customer } });
	};

	test.each([
		[100, 2, 2, 'complete'],
		[100, 3, 2, 'full'],
		[999, 3, 1, 'clamped'],
		[1000, 3, 0, 'clamped'],
	])(
		'behind %d better results of others, of %d it gives %d and says %s',
		async (others, own, count, page) => {
			storeFor('8', others);
			storeFor('7', own, 'refund for a parcel');
			const [item] = (await search([{ name: 'customer ', value: '={{ 7 }}' }])).output;
			expect(item).toMatchObject({
				page,
				results: Array(count).fill({ metadata: { customer: '7' } }),
			});
		},
	);

	test('Is Not holds for a message without the name, and every row must hold', async () => {
		storeFor('a', 1);
		storeFor('b', 1);
		const bare = scene.standin.publish('refund');
		const { output } = await search(
			['a', 'b'].map((value) => ({ name: 'customer', operator: 'isNot', value })),
		);
		expect(output[0].results).toMatchObject([{ message_id: bare }]);
	});

	test.each(['', ' ', '={{ $json.nobody }}', '=c-{{ $json.nobody }}'])(
		'the value %j is refused, and never means no filter',
		async (value) => {
			expect((await search([{ name: 'customer', value }])).error.message).toMatch(
				/Value of filter 1 (is empty|gave nothing)/,
			);
			expect(scene.standin.log).toEqual([]);
		},
	);
});

describe("a user's own SemQL", () => {
	const MISTAKE = 'MATCH DISTANCE("a")\n  AND DISTANCE("b") WITHIN 0.3';

	test('is sent as written', async () => {
		const query = ' match distance("a \\"b\\"")\n\twindow 7d';
		await semql(query);
		expect(sent()[0].query).toBe(query);
	});

	test("is refused with lint's line and column", async () => {
		const { error } = await semql(MISTAKE);
		expect(error.message).toBe(
			'Query has an error at line 2, column 21: WITHIN is no longer supported',
		);
		expect(error.description).toMatch(/Request ID: req_1/);
	});

	test("is refused in the service's words if lint is down", async () => {
		scene.standin.fail('lint', 'unavailable');
		expect((await semql(MISTAKE)).error.message).toMatch(/refused the request: .*WITHIN/);
	});

	test('can be checked by Validate, which sends no key', async () => {
		const { output } = await scene.publish(
			{ resource: 'query', operation: 'validate', query: '={{ $json.q }}', options: { cursor: 6 } },
			{ items: [{ q: 'match distance("a")' }, { q: MISTAKE }] },
		);
		expect(output).toMatchObject([
			{ valid: true, normalized: 'MATCH DISTANCE ( "a" )', diagnostics: [] },
			{ valid: false, diagnostics: [{ line: 2, col: 21 }] },
		]);
		expect(output[0].completions[0].label).toBe('DISTANCE');
		expect(scene.standin.log.map(({ headers }) => headers.authorization)).toEqual([
			undefined,
			undefined,
		]);
	});

	test('is refused unsent when it is past the size of a request', async () => {
		const { error } = await semql(`MATCH DISTANCE("${'a'.repeat(1e6)}")`);
		expect(error.message).toMatch(/^Query makes a request of \d+ bytes; Semantik allows 1000000/);
		expect(scene.standin.log).toEqual([]);
	});
});

test('SemQL in About is warned of', async () => {
	const warnings = async (about) => (await scene.search({ about })).warnings.join();
	expect(await warnings('match distance("refund")')).toMatch(/About looks like SemQL/);
	expect(await warnings('a long distance (by train)')).not.toMatch(/SemQL/);
});

test('Return All gives every result past the page, best first, with its own score and over Minimum Score', async () => {
	for (let i = 0; i < 2500; i++)
		scene.standin.publish(i % 5 ? `refund n${i}` : `refund n${i} m${i} late parcel`);
	const all = await scene.search({ about: 'refund', returnAll: true });
	const scores = all.output.map(({ score }) => score);
	expect([new Set(all.output.map(({ message_id }) => message_id)).size, all.warnings]).toEqual([
		2500,
		[],
	]);
	expect([scores, all.output[0].page]).toEqual([scores.toSorted((a, b) => b - a), 'complete']);
	const strong = await scene.search({
		about: 'refund',
		returnAll: true,
		options: { minScore: 0.57 },
	});
	expect(strong.output).toHaveLength(scores.filter((score) => score >= 0.57).length);
});

test('Return All says so if it cannot give all', async () => {
	store(1100);
	const { output, warnings } = await scene.search({ about: 'refund', returnAll: true });
	expect([output.at(-1).page, warnings]).toEqual(['clamped', [expect.stringMatching(/same text/)]]);
});

test('with no result inside Loop Over Items, it names the choice that goes on', async () => {
	const loop = node('Loop', 'n8n-nodes-base.splitInBatches');
	const definition = chain(START, loop, action({ operation: 'search', about: 'refund' }));
	definition.connections.Semantik = { main: [link(loop)] };
	const types = { [loop.type]: plainType(async () => [[{ json: {} }]]) };
	const { data } = await startWorkflow(scene.standin.credential, definition, { types });
	expect(data.resultData.runData.Semantik[0].hints.at(-1).message).toMatch(
		/ends early.*One Item per Input/,
	);
});

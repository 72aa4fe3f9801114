// What the nodes rely on, and the service's documentation states.
const { randomUUID } = require('node:crypto');
const { useService } = require('./service');

const service = useService();
const QUERY = 'MATCH DISTANCE("a customer asks for a refund")';
const items = [{ text: 'A customer asks for a refund' }];
const publish = (fields) => service.call('publish', { items, ...fields });
const refusal = (status, error) => ({ status, body: { error } });

test('a message matches an open stream, and is found by a search with a short WINDOW', async () => {
	const stream = await service.subscribe(QUERY);
	const metadata = { run: randomUUID() };
	const { body } = await publish({ metadata });
	expect(body).toEqual({
		message_id: expect.any(String),
		epoch: expect.any(Number),
		seq: expect.any(Number),
	});
	const ours = ({ message_id }) => message_id === body.message_id;
	expect(await service.until(() => stream.events.find(ours))).toMatchObject({
		event: 'match',
		score: expect.any(Number),
	});
	expect(stream.type).toMatch(/^text\/event-stream/);
	expect(stream.events[0]).toEqual({ event: 'subscribed', subscription_id: expect.any(String) });
	const search = () => service.call('search', { query: `${QUERY} WINDOW 247s`, limit: 1000 });
	const result = await service.until(async () => (await search()).body.results?.find(ours));
	expect(result).toMatchObject({ content: items[0].text, metadata });
});

test('an idempotency key gives the first id again, and refuses another message', async () => {
	const idempotency_key = randomUUID();
	const first = await publish({ idempotency_key });
	expect((await publish({ idempotency_key })).body.message_id).toBe(first.body.message_id);
	expect(await publish({ idempotency_key, items: [{ text: 'other' }] })).toMatchObject(
		refusal(409, 'idempotency_key_conflict'),
	);
	expect((await publish()).body.message_id).not.toBe(first.body.message_id);
});

test('a wrong key is refused with a request id, but passes health and lint', async () => {
	const refused = await service.post('search', { ...service.target, query: QUERY }, 'keya_wrong');
	expect(refused).toMatchObject(refusal(401, 'unauthorized'));
	expect(refused.body.request_id).toBe(refused.requestId);
	expect((await service.post('health', '', 'keya_wrong')).status).toBe(200);
	expect((await service.post('lint', { query: QUERY }, 'keya_wrong')).body.valid).toBe(true);
});

test('another model is model_not_provisioned', async () => {
	expect(await publish({ model: 'no-such-model' })).toMatchObject(
		refusal(400, 'model_not_provisioned'),
	);
});

test.each([
	['an unknown field', 'publish', { colour: 'red' }],
	['an ns_ identifier', 'publish', { namespace: 'ns_0123456789' }],
	['two items', 'publish', { items: [...items, ...items] }],
	['32,770 bytes of text', 'publish', { items: [{ text: 'é'.repeat(16_385) }] }],
	['258 bytes in a metadata value', 'publish', { metadata: { a: 'é'.repeat(129) } }],
	['a newline in metadata', 'publish', { metadata: { a: 'b\nc' } }],
	['a number in metadata', 'publish', { metadata: { a: 1 } }],
	['WITHIN', 'search', { query: `${QUERY} WITHIN 0.3` }],
	['a NOT alone', 'search', { query: 'MATCH NOT DISTANCE("a")' }],
	['TOP in a subscription', 'subscribe', { query: `${QUERY} TOP 3` }],
])('%s is invalid_request', async (_, endpoint, fields) => {
	const reply = await (endpoint === 'publish' ? publish(fields) : service.call(endpoint, fields));
	expect(reply).toMatchObject(refusal(400, 'invalid_request'));
});

test.each([
	'MATCH (DISTANCE("a refund") OR DISTANCE("an invoice")) AND NOT DISTANCE("shipping") WINDOW 24h',
	'MATCH DISTANCE("a refund") TOP 5',
	'MATCH DIRECTION(["a refund", "an invoice"]) CONE 0.4',
	'MATCH CONTRAST(ATTRACT ["a refund"], REPEL ["shipping"])',
])("the builder's %s is accepted", async (query) => {
	expect((await service.call('search', { query, limit: 1 })).status).toBe(200);
});

test('one anchor needs no brackets', async () => {
	const query = 'MATCH CONTRAST(ATTRACT "a refund", REPEL "shipping")';
	expect((await service.call('search', { query, limit: 1 })).status).toBe(200);
});

/** Publishes a message, and returns a call that gives its score under a query. */
async function scored() {
	const { body } = await publish();
	return (query) =>
		service.until(async () => {
			const page = await service.call('search', { query: `${query} WINDOW 247s`, limit: 1000 });
			return page.body.results?.find(({ message_id }) => message_id === body.message_id)?.score;
		});
}

test('an AND scores the mean of its clauses', async () => {
	const scoreOf = await scored();
	const other = 'DISTANCE("a refund")';
	const mean = ((await scoreOf(QUERY)) + (await scoreOf(`MATCH ${other}`))) / 2;
	expect(await scoreOf(`${QUERY} AND ${other}`)).toBeCloseTo(mean);
});

test('lint completes after a clause', async () => {
	const { body } = await service.post('lint', { query: `${QUERY} `, cursor: QUERY.length + 1 });
	expect(body.completions.map(({ label }) => label)).toContain('AND');
});

test('lint gives the line and column of a mistake', async () => {
	expect(await service.post('lint', { query: 'MATCH\n  NEAR("a")' })).toMatchObject({
		status: 200,
		body: {
			valid: false,
			diagnostics: expect.arrayContaining([
				expect.objectContaining({ severity: 'error', line: 2, col: 3 }),
			]),
		},
	});
});

// Points on which the service's documentation is silent. Each test fails on an answer that the
// nodes are not built for, and `npm run test:live` prints the answer that it got.
const { randomUUID } = require('node:crypto');
const { exchange } = require('../../dist/nodes/Semantik/api/auth');
const { systemClock } = require('../../dist/nodes/Semantik/api/clock');
const { Transport } = require('../../dist/nodes/Semantik/api/transport');
const { toClientKey } = require('../../dist/nodes/Semantik/host/account');
const { GENERAL_TEXTS } = require('../standin/model/generalTexts');
const { live, useService } = require('./service');

const service = useService();
const QUIET_QUERY = 'MATCH DISTANCE("the mating call of the kakapo")';
const answer = (text) =>
	live && process.stderr.write(`ANSWER ${expect.getState().currentTestName} ${text}\n`);

test('Is metadata part of "the same message"?', async () => {
	const request = { items: [{ text: 'A contract test' }], idempotency_key: randomUUID() };
	const first = await service.call('publish', { ...request, metadata: { try: '1' } });
	const { body } = await service.call('publish', { ...request, metadata: { try: '2' } });
	expect([first.body.message_id, 'idempotency_key_conflict']).toContain(
		body.message_id ?? body.error,
	);
	answer(body.error ? 'Yes.' : 'No.');
});

test('How high is the bar?', async () => {
	const batch = randomUUID();
	const matchesOf = async (anchor) => {
		const { body } = await service.call('search', {
			query: `MATCH DISTANCE("${anchor}") WINDOW 900s`,
			limit: 1000,
		});
		return (body.results ?? []).filter(({ metadata }) => metadata?.batch === batch);
	};
	const texts = GENERAL_TEXTS.slice(0, 100);
	for (const text of texts)
		await service.call('publish', { items: [{ text }], metadata: { batch } });
	await service.pass(30_000);
	await service.until(async () => (await matchesOf(texts.at(-1))).length);
	const topics = ['refunds', 'a parcel is late', 'I cannot log in', 'bank transfers'];
	const matches = (await Promise.all(topics.map(matchesOf))).flat();
	const keptOut = 1 - matches.length / (texts.length * topics.length);
	expect(keptOut).toBeGreaterThan(0.25);
	const weakest =
		matches.length > 0
			? ` The weakest match scored ${Math.min(...matches.map(({ score }) => score)).toFixed(3)}.`
			: '';
	answer(
		`It keeps out ${(100 * keptOut).toFixed(1)}% of general text (low is 50, middle 90, high 99.5).${weakest}`,
	);
});

test('Does a string know backslash escapes?', async () => {
	const isValid = async (anchor) =>
		(await service.post('lint', { query: `MATCH DISTANCE(${anchor})` })).body.valid;
	expect(await isValid(`"a 'b' / c"`)).toBe(true);
	answer((await isValid('"a \\"b\\" c"')) ? 'Yes.' : 'No.');
});

// The nodes are built for either answer to these, so they are printed and are no tests.
afterAll(async () => {
	if (!live) return;
	const say = (question, text) => process.stderr.write(`ANSWER ${question} ${text}\n`);
	const queries = {
		'Is the JSON form of a query accepted?': JSON.stringify({
			match: { distance: { anchor: 'a refund' } },
			window: 'PT90S',
		}),
		'Are -- comments accepted?': 'MATCH DISTANCE("a refund") -- why\nWINDOW 90s -- and when',
		'Is a quoted ISO 8601 WINDOW accepted?': 'MATCH DISTANCE("a refund") WINDOW "PT30M"',
		'Is a bare ISO 8601 WINDOW accepted?': 'MATCH DISTANCE("a refund") WINDOW PT30M',
		'May CONTRAST go without REPEL?': 'MATCH CONTRAST(ATTRACT ["a refund"])',
	};
	for (const [question, query] of Object.entries(queries)) {
		const { status } = await service.call('search', { query, limit: 1 });
		say(question, status === 200 ? 'Yes.' : `No (${status}).`);
	}
	const { date } = await service.post('health', '');
	say(
		'Does a reply carry a Date, and how far is it from this machine?',
		date ? `Yes, ${Math.round((Date.parse(date) - Date.now()) / 1000)} s ahead.` : 'No.',
	);
});

test('Does a quiet stream send keepalives?', async () => {
	const stream = await service.subscribe(QUIET_QUERY);
	await service.pass(90_000);
	expect(stream.open).toBe(true);
	const gaps = stream.keepalives
		.slice(1)
		.map((at, i) => Math.round((at - stream.keepalives[i]) / 1000));
	answer(
		`${stream.keepalives.length} in 90 s. Seconds between them: ${gaps.join(', ') || 'none'}.`,
	);
});

const withClientKey = !live || process.env.SEMANTIK_AGENT_ID ? test : test.skip;

withClientKey('Does a stream outlive its access token?', async () => {
	const stop = new AbortController();
	const token = await exchange(
		toClientKey(service.clientKey()),
		new Transport({ signal: stop.signal }).poster(stop.signal),
		systemClock,
	);
	stop.abort();
	const stream = await service.subscribe(QUIET_QUERY, token.value);
	await service.pass(330_000);
	const search = await service.post(
		'search',
		{ ...service.target, query: QUIET_QUERY },
		token.value,
	);
	expect(search.status).toBe(401);
	answer(stream.open ? 'Yes.' : 'No: with a client key, set On Disconnect to Report and Reopen.');
});

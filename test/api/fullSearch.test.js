const { clientFor } = require('../../dist/nodes/Semantik/api/accounts');
const { apiKeyAuth } = require('../../dist/nodes/Semantik/api/auth');
const { FULL_SEARCH_LIMITS, fullSearch } = require('../../dist/nodes/Semantik/api/fullSearch');
const { anyOfTexts } = require('../../dist/nodes/Semantik/api/semql');
const { TARGET } = require('../standin');
const { dot, embed } = require('../standin/embedding');
const { useScene } = require('../support/scene');

const scene = useScene();
const QUERY = 'MATCH DISTANCE("refund")';

/** Gives each ID's score, why the search is not complete, and how many requests it made. */
async function searchAll(query = QUERY, more) {
	const { standin, clock } = scene;
	const account = { baseUrl: standin.url, auth: apiKeyAuth(standin.apiKey) };
	const client = clientFor({ account, clock, signal: new AbortController().signal });
	const scores = new Map();
	standin.indexAll();
	const shortfall = await fullSearch({
		send: (request) => client.search(request),
		target: TARGET,
		query,
		onPage: (results) => results.forEach(({ message_id, score }) => scores.set(message_id, score)),
		...more,
	});
	return { scores, shortfall, searches: standin.log.length };
}

test('a page that is not full is not split', async () => {
	scene.sendDifferent(999);
	expect(await searchAll()).toMatchObject({
		scores: { size: 999 },
		shortfall: undefined,
		searches: 1,
	});
});

test.each([0, 1])(
	"1,500 are found within 15 searches, each with the query's own score (common part: %d)",
	async (commonPart) => {
		scene.standin.settings.commonPart = commonPart;
		const ids = scene.sendDifferent(1500);
		const { scores, shortfall, searches } = await searchAll();
		expect([[...scores.keys()].sort(), shortfall, searches <= 15]).toEqual([ids, undefined, true]);
		const own = ({ id, embedding }) =>
			Math.abs(scores.get(id) - dot(embed('refund', 1024, commonPart), embedding)) < 0.001;
		expect(scene.standin.messages.every(own)).toBe(true);
	},
);

test("NOT in the user's own query still holds", async () => {
	const wanted = scene.sendDifferent(1300);
	scene.send(50, 'refund shipping');
	const { scores, shortfall } = await searchAll(
		`${QUERY} AND NOT DIRECTION("shipping") CONE 0.9 LIMIT 5`,
	);
	expect([[...scores.keys()].sort(), shortfall]).toEqual([wanted, undefined]);
});

test('a page whose last score is under the minimum is not split', async () => {
	scene.sendDifferent(1500);
	expect(await searchAll(QUERY, { minScore: 0.9 })).toMatchObject({
		shortfall: undefined,
		searches: 1,
	});
});

test('it finds what lies behind a page of one text, and says that it is not complete', async () => {
	scene.send(1100);
	const others = scene.sendDifferent(5);
	const { scores, shortfall } = await searchAll();
	expect([others.every((id) => scores.has(id)), shortfall]).toEqual([true, 'alike']);
});

test.each([
	[
		'the halves lose messages of their page',
		() =>
			scene.standin.intercept(
				'search',
				(_, serve, { raw }) => serve((scene.standin.settings.recall = /CONE/.test(raw) ? 0.99 : 1)),
				Infinity,
			),
	],
	[
		'the split is refused',
		() =>
			scene.standin.intercept(
				'search',
				(response, serve, { raw }) =>
					/CONE/.test(raw) ? response.writeHead(400).end('{"error":"invalid_request"}') : serve(),
				Infinity,
			),
	],
])('if %s, it says that it is not complete', async (_, fault) => {
	scene.sendDifferent(1500);
	fault();
	expect((await searchAll()).shortfall).toBe('split');
});

test.each([15, 32])(
	'an OR of %d texts is searched in full, and each message has its best score',
	async (count) => {
		const ids = scene.sendDifferent(1500);
		const texts = [
			'refund late',
			...Array.from({ length: count - 2 }, (_, i) => `topic${i}`),
			'refund',
		];
		const { scores, shortfall } = await searchAll(anyOfTexts(texts));
		expect([[...scores.keys()].sort(), shortfall, Math.min(...scores.values()) > 0.6]).toEqual([
			ids,
			undefined,
			true,
		]);
	},
);

test('a message that comes and goes at the edge of the bar is no loss', async () => {
	Object.assign(scene.standin.settings, { scoreNoise: 0.01, searchBar: 0.3 });
	scene.sendDifferent(950);
	// Each of these scores 0.5, which is the bar.
	for (let i = 0; i < 300; i++) scene.standin.publish(`refund a${i} b${i} c${i}`);
	for (let time = 0; time < 5; time++) expect((await searchAll()).shortfall).toBeUndefined();
});

test('a message that two pages hold counts once towards the limit', async () => {
	const ids = scene.sendDifferent(2500);
	const { messages } = FULL_SEARCH_LIMITS;
	// Every page that is not full brings the same 200 messages too.
	const overlap = ids.slice(0, 200).map((message_id) => ({ message_id }));
	const account = { baseUrl: scene.standin.url, auth: apiKeyAuth(scene.standin.apiKey) };
	const client = clientFor({ account, clock: scene.clock, signal: new AbortController().signal });
	async function send(request) {
		const page = await client.search(request);
		const hasRoom = !request().include_vector && page.results.length < 800;
		return hasRoom ? { ...page, results: [...page.results, ...overlap] } : page;
	}
	FULL_SEARCH_LIMITS.messages = 2500;
	const { shortfall } = await searchAll(QUERY, { send }).finally(
		() => (FULL_SEARCH_LIMITS.messages = messages),
	);
	expect(shortfall).toBeUndefined();
});

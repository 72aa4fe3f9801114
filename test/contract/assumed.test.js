// What the promise rests on, and the service's documentation does not promise. Each test says what
// would not work if it fails, and `npm run test:live` prints that as its verdict.
const { randomUUID } = require('node:crypto');
const { fullSearch } = require('../../dist/nodes/Semantik/api/fullSearch');
const { conesOf, firstHalves } = require('../../dist/nodes/Semantik/api/rings');
const { anyOfTexts, narrowed, writeQuery } = require('../../dist/nodes/Semantik/api/semql');
const { anchorOf } = require('../../dist/nodes/Semantik/actions/examples/catalogue/format');
const { worded } = require('../../dist/nodes/Semantik/fields/wording');
const { live, useService } = require('./service');

const service = useService();
const TOPIC = 'a customer asks for a refund';
const QUERY = anyOfTexts([TOPIC]);
const ENDINGS =
	'today,again,by mail,of a kettle,in anger,for a late parcel,of order 12,at once'.split(',');

function butNot(topic) {
	const [any, none] = [TOPIC, topic].map((anchor) => [{ kind: 'distance', anchor }]);
	return writeQuery(worded({ any, all: [], none }).conditions);
}

async function search(query, more) {
	const { status, body } = await service.call('search', {
		query: `${query} WINDOW 900s`,
		limit: 1000,
		...more,
	});
	expect(status).toBe(200);
	return body.results ?? [];
}

const publish = async (text, more) =>
	(await service.call('publish', { items: [{ text }], ...more })).body.message_id;
const resultFor = async (id, ...query) =>
	(await search(...query)).find(({ message_id }) => message_id === id);
const idsOf = (results) => results.map(({ message_id }) => message_id);

function assumed(what, otherwise, check) {
	test(what, async () => {
		const say = (verdict) => live && process.stderr.write(`VERDICT ${what}: ${verdict}\n`);
		await check().catch((error) => {
			say(`NO. ${otherwise}`);
			throw error;
		});
		say('yes.');
	});
}

/** Eight messages, with the frames that a stream gave them. */
let ids, frames;
beforeAll(async () => {
	const stream = await service.subscribe(QUERY);
	ids = await Promise.all(
		ENDINGS.map((ending) =>
			publish(`${TOPIC} ${ending}`, { metadata: { n8n_origin: randomUUID() } }),
		),
	);
	await service.pass(30_000);
	frames = stream.events.filter(({ message_id }) => ids.includes(message_id));
});

assumed(
	'a search finds each message that a stream brought, within 3 minutes',
	'Matches would wait for their text, and some gaps would be reported and not recovered.',
	async () => {
		expect(frames).not.toEqual([]);
		await service.until(async () => {
			const found = idsOf(await search(QUERY));
			return frames.every(({ message_id }) => found.includes(message_id));
		});
	},
);

assumed(
	'a stream brings each message that a search finds',
	'Catch Up would run weak matches that the stream leaves out, unless Minimum Score is set.',
	async () => {
		const found = idsOf(await search(QUERY)).filter((id) => ids.includes(id));
		expect(idsOf(frames)).toEqual(expect.arrayContaining(found));
	},
);

assumed(
	'a stream and a search give a message scores within 0.01',
	'Roles would cost a search for each role, and some matches would be reported and not routed.',
	async () => {
		for (const { message_id, score } of frames)
			expect(Math.abs((await resultFor(message_id, QUERY)).score - score)).toBeLessThanOrEqual(
				0.01,
			);
	},
);

assumed(
	'an OR scores as its best clause, within 0.01',
	'A role with many examples would be misjudged, and a dead stream of one role could go unnoticed.',
	async () => {
		const others = Array.from({ length: 31 }, (_, i) => `the call of kakapo ${i}`);
		const [alone, together] = [
			await resultFor(ids[0], QUERY),
			await resultFor(ids[0], anyOfTexts([...others, TOPIC])),
		];
		expect(Math.abs(alone.score - together.score)).toBeLessThanOrEqual(0.01);
	},
);

assumed(
	'six subscriptions may be open at once',
	'A trigger could not have six roles. Route still could.',
	async () => {
		const streams = await Promise.all(
			ENDINGS.slice(0, 6).map((ending) => service.subscribe(anyOfTexts([ending]))),
		);
		expect(streams.map(({ events }) => events[0].event)).toEqual(Array(6).fill('subscribed'));
	},
);

assumed(
	'two cones split a page into halves that hold all of it, with the scores unchanged',
	'Return All, Catch Up, Retry and Route would stop at 1,000 messages, and say so.',
	async () => {
		const page = await search(QUERY);
		const sample = (await search(QUERY, { include_vector: true, limit: 50 })).map(
			({ vector }) => vector,
		);
		const halves = await Promise.all(
			firstHalves(sample).map((ring) => search(narrowed(QUERY, conesOf([ring])))),
		);
		const scores = new Map(halves.flat().map(({ message_id, score }) => [message_id, score]));
		expect(
			page.filter(({ message_id, score }) => !(Math.abs(scores.get(message_id) - score) <= 0.03)),
		).toEqual([]);
		expect(Math.min(...halves.map(({ length }) => length))).toBeLessThan(page.length);
	},
);

assumed(
	'a NOT adds nothing to the score, also before a group',
	'But Not would change scores, and a full page could not be split.',
	async () => {
		const [alone, worded] = [
			await resultFor(ids[0], QUERY),
			await resultFor(ids[0], butNot('the call of the kakapo')),
		];
		expect(Math.abs(alone.score - worded.score)).toBeLessThanOrEqual(0.01);
	},
);

assumed(
	"But Not's contrasts leave out a kind of the topic, and keep the rest",
	'But Not would keep or leave out the wrong messages. Use Minimum Score or an If node in its place.',
	async () => {
		const kept = idsOf(await search(butNot('a late parcel')));
		const isKept = (ending) => kept.includes(ids[ENDINGS.indexOf(ending)]);
		expect([isKept('today'), isKept('for a late parcel')]).toEqual([true, false]);
	},
);

assumed(
	'a part of an OR matches all that the whole does through it',
	'A role with over 12 texts would lose messages where over 1,000 fit it.',
	async () => {
		const whole = await search(
			anyOfTexts([TOPIC, 'the call of the kakapo', 'a glacier in spring']),
		);
		const part = idsOf(await search(QUERY));
		expect(part).toEqual(expect.arrayContaining(idsOf(whole).filter((id) => ids.includes(id))));
	},
);

assumed(
	'a message without text is found by its own vector',
	'Teach would not end, and Classify would say that a namespace has no examples.',
	async () => {
		const vector = Array.from({ length: service.target.dimensions }, (_, i) => (i % 3 ? 1 : -1));
		const { body } = await service.call('publish', { items: [{ vector }] });
		const found = await service.until(() =>
			resultFor(body.message_id, `MATCH DISTANCE([${vector}])`),
		);
		expect(found.score).toBeGreaterThan(0.9);
	},
);

assumed(
	'a window is not rounded up',
	'Look Back: Until would be refused, and each search for a text would list more.',
	async () => {
		const found = [];
		await fullSearch({
			send: async (request) => ({ results: [], ...(await service.post('search', request())).body }),
			target: service.target,
			query: QUERY,
			since: { ageMs: () => 10_000 },
			onPage: (results) => void found.push(...idsOf(results)),
		});
		expect(found.filter((id) => ids.includes(id))).toEqual([]);
	},
);

assumed(
	'a message is found by its own text, whatever that is',
	'Route could not be certain of Other for such a text, and would fail its item.',
	async () => {
		for (const text of ['ok', `${'word '.repeat(600)}${randomUUID()}`]) {
			const id = await publish(text);
			expect(await service.until(() => resultFor(id, anyOfTexts([text])))).toMatchObject({
				content: text,
			});
		}
	},
);

assumed(
	'a search gives the metadata n8n_origin back',
	'A workflow could feed itself.',
	async () => {
		expect((await resultFor(ids[0], QUERY)).metadata).toHaveProperty('n8n_origin');
	},
);

assumed(
	'a subscription takes the wording of But Not, and obeys it',
	'A trigger with But Not could not be published, or would run for what it should leave out.',
	async () => {
		const stream = await service.subscribe(butNot('parcel shipping'));
		const [wanted] = await Promise.all(
			[TOPIC, `${TOPIC} for parcel shipping`].map((text) => publish(text)),
		);
		await service.pass(15_000);
		expect(stream.events.flatMap(({ message_id }) => message_id ?? [])).toEqual([wanted]);
	},
);

assumed(
	'a search for a text gives all of its versions, and a search near it gives all or none',
	'Classify could miss a correction, and give the old label.',
	async () => {
		const text = `the courier lost my kettle ${randomUUID().slice(0, 8)}`;
		const versions = await Promise.all(Array.from({ length: 5 }, () => publish(text)));
		const foundBy = async (anchor) =>
			idsOf(await search(anyOfTexts([anchor]), { limit: 100 })).filter((id) =>
				versions.includes(id),
			).length;
		await service.until(async () => (await foundBy(text)) === versions.length);
		for (const near of ['the courier lost my kettle', 'a lost kettle', 'the courier'])
			expect([0, versions.length]).toContain(await foundBy(near));
	},
);

assumed(
	"messages with an anchor's vector are that anchor's nearest, and a search gives them all",
	'Teach, Forget and Get Many would fail, since a set could not be listed.',
	async () => {
		const anchor = anchorOf(randomUUID(), 0);
		const first = await publish(anchor);
		const { vector } = await service.until(() =>
			resultFor(first, anyOfTexts([anchor]), { limit: 3, include_vector: true }),
		);
		const entries = [first];
		for (let i = 0; i < 20; i++)
			entries.push(
				(await service.call('publish', { items: [{ text: `entry ${i}`, vector }] })).body
					.message_id,
			);
		const nearest = async () => idsOf(await search(anyOfTexts([anchor]))).slice(0, entries.length);
		await service.until(
			async () => (await nearest()).filter((id) => entries.includes(id)).length === entries.length,
		);
	},
);

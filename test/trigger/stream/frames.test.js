const { TINY } = require('../../standin');
const { frame } = require('../../standin/streams');
const { IDS_ONLY, useScene } = require('../../support/scene');
const { until } = require('../../support/until');

const scene = useScene(IDS_ONLY);
const stream = () => scene.standin.streams[0];

test('a match runs once, with exact fields; keepalives and unknown events never surface', async () => {
	scene.standin.settings.repeat = 3;
	const trigger = await scene.listen({ options: { includeQuery: true } });
	stream().keepalive();
	stream().write(`${frame('later', '{"message_id":"x"}')}data: {"message_id":"y"}\n\nretry: x\n\n`);
	const message_id = scene.standin.publish('refund');
	stream().match('last');
	await until(() => trigger.ran.includes('last'));
	expect(trigger.batches).toEqual([
		[
			{
				message_id,
				score: expect.closeTo(1),
				seq: '9007199254740993',
				namespace: 'tickets',
				query: 'MATCH DISTANCE("refund")',
			},
		],
		[expect.anything()],
	]);
	expect(trigger.reports).toEqual([]);
});

test('Minimum Score and Include Vector apply to matches', async () => {
	const options = { ...TINY, minScore: 0.9, includeVector: true };
	const trigger = await scene.listen({ about: '={{ [1, 0, 0, 0] }}', options });
	for (const vector of [
		[1, 1, 0, 0],
		[3, 0, 0, 0],
	])
		scene.standin.publish('', { ...TINY, items: [{ vector }] });
	await until(() => trigger.ran.length);
	expect(trigger.items).toMatchObject([{ score: 1, vector: [1, 0, 0, 0] }]);
});

test('in a group only the best member runs, and has its lead', async () => {
	const options = { group: 'team' };
	const refunds = await scene.listen({ about: 'refund', options });
	const late = await scene.listen({ about: 'late refund', options });
	const ids = ['refund', 'late refund'].map((text) => scene.standin.publish(text));
	await until(() => refunds.ran.length && late.ran.length);
	expect([refunds.items, late.items]).toMatchObject(
		ids.map((message_id) => [{ message_id, lead: expect.closeTo(0.25) }]),
	);
	scene.standin.publish('late');
	await until(() => late.ran.length === 2);
	expect(late.items[1]).not.toHaveProperty('lead');
});

test('missed is reported at a bounded rate with its whole count, and the stream goes on', async () => {
	const trigger = await scene.listen();
	stream().match('a');
	for (let i = 0; i < 500; i++) stream().missed(3);
	stream().match('b');
	await until(() => trigger.ran.length === 2);
	expect(trigger.messages).toEqual([
		'Semantik dropped 3 matches that n8n was too slow to read. Last message ID seen: a',
	]);
	await scene.clock.skip(60_000);
	expect(trigger.messages.slice(1)).toEqual([
		expect.stringMatching(/^Semantik dropped 1,497 matches/),
	]);
});

test.each(['not json', '{"score":1}', '{"message_id":7}', '{"message_id":""}', 'null'])(
	'a match of %s is reported, and the stream goes on',
	async (data) => {
		const trigger = await scene.listen();
		stream().write(frame('match', data));
		stream().match('a');
		await until(() => trigger.ran.length);
		expect(trigger.messages).toEqual(['Semantik sent 1 match that could not be read']);
		expect(trigger.reports[0].description).toContain(data);
	},
);

test.each([
	['line', 'x'],
	['event', 'data: x\n'],
])('an endless %s ends the stream at the cap', async (_, piece) => {
	const trigger = await scene.listen();
	stream().write(`event: match\ndata: ${piece.repeat(1_200_000)}`);
	await until(() => trigger.reports.length && scene.standin.sockets.size === 0);
	expect(trigger.reports[0].description).toMatch(/^A frame passed the limit of 1048576 characters/);
});

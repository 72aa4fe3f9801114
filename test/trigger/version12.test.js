const { NodeHelpers } = require('n8n-workflow');
const { useScene } = require('../support/scene');
const { steadyTraffic } = require('../support/traffic');
const { testRun } = require('../support/triggers');
const { until } = require('../support/until');
const { action } = require('../support/workflows');

const scene = useScene();
const RECOVER = { onDisconnect: 'recover' };
const stream = () => scene.standin.streams[0];
const publish = (count, text = 'refund') =>
	Array.from({ length: count }, () => scene.standin.publish(text));
const pass = (ms = 70_000, stepMs = 1000) => scene.clock.skipSlowly(ms, stepMs);
const listen = (parameters, options) => scene.listen(parameters, { typeVersion: 1.2, ...options });

async function outage(meanwhile) {
	scene.standin.fail('subscribe', 'unavailable', { times: Infinity });
	stream().drop();
	await meanwhile();
	scene.standin.faults.length = 0;
}

test.each([
	[
		{},
		['includeContent', 'catchUp', 'catchUpDelay', 'contentWait', 'group'],
		['batchWait', 'roles', 'closeCall'],
	],
	[RECOVER, [], ['catchUp']],
	[{ options: { group: 'a' } }, [], ['catchUp', 'catchUpDelay', 'groupCatchUpNotice']],
	[{ includeContent: false, options: { batchSize: 2 } }, ['batchWait'], ['contentWait']],
	[
		{ options: { metadataFilter: { values: [{ name: 'a' }] } } },
		[],
		['includeContent', 'filterNotice'],
	],
	[
		{ event: 'role' },
		['roles', 'rolesNotice', 'closeCall', 'contentWait'],
		['queryMode', 'about', 'conditions', 'group', 'includeContent'],
	],
])('for %j the form offers %j, and not %j', (saved, offered, hidden) => {
	const { description } = scene.process.types['n8n-nodes-semantik.semantikTrigger'];
	const node = { typeVersion: 1.2 };
	const values = NodeHelpers.getNodeParameters(
		description.properties,
		saved,
		true,
		false,
		node,
		description,
	);
	const shown = (entries, path) =>
		entries.filter((entry) =>
			NodeHelpers.displayParameterPath(values, entry, path, node, description),
		);
	const top = shown(description.properties, '');
	const names = [
		...top,
		...shown(top.find(({ name }) => name === 'options').options, 'options'),
	].map(({ name }) => name);
	expect([...offered, ...hidden].filter((name) => names.includes(name))).toEqual(offered);
});

test('by default an edit, a new query, a restart and publishing after a stop lose nothing and report nothing new', async () => {
	const lives = [await listen()];
	const ids = [];
	async function again(close, parameters, activation = 'update') {
		// These have no text yet, and only the first query finds it.
		ids.push(...publish(2, lives.length < 3 ? 'refund' : 'parcel'));
		if (stream() && !stream().stalled)
			await until(() => scene.process.journal.includes(ids.at(-1)));
		await scene.skipping(close());
		await until(() => !stream());
		ids.push(...publish(2, 'refund parcel'));
		await scene.clock.skip(8000);
		lives.push(await listen(parameters, { like: lives[0], activation }));
		await pass(8000);
	}
	scene.standin.settings.indexLagMs = 4000;
	await again(() => lives.at(-1).close(), { options: { batchSize: 2 } });
	await again(() => lives.at(-1).close(), { about: 'parcel' });
	await again(() => scene.endProcess(), { about: 'parcel' }, 'init');
	stream().drop();
	await again(() => scene.clock.skip(1_800_000).then(() => lives.at(-1).close()), {
		about: 'parcel',
	});
	await pass();
	const items = lives.flatMap((life) => life.items);
	expect(items.map(({ message_id }) => message_id).sort()).toEqual(ids);
	expect(items).toMatchObject(
		ids.map(() => ({ namespace: 'tickets', content: expect.any(String) })),
	);
	expect(lives.flatMap(({ messages }) => messages)).toEqual([
		expect.stringMatching(/disconnected/),
	]);
});

describe('in a group', () => {
	const options = { group: 'team' };

	test.each(['stop', 'recover'])(
		'under %s publishing works, and a report says where its messages go',
		async (onDisconnect) => {
			const trigger = await listen({ onDisconnect, options });
			stream().drop();
			await until(() => trigger.reports.length);
			expect(trigger.reports[0].description).toMatch(/go to other members of its group/);
			expect(trigger.reports[0].description).not.toMatch(/Catch Up|Search|missed/);
			expect(scene.standin.requests('search')).toEqual([]);
		},
	);

	test('a refusal of its kinds of condition does not blame Namespace', async () => {
		await listen({ options });
		const conditions = { values: [{ rule: 'any', kind: 'direction', toward: ['a'] }] };
		const { message } = await listen({ conditions, options }).catch((error) => error);
		expect([/same kinds of condition/.test(message), /Namespace/.test(message)]).toEqual([
			true,
			false,
		]);
		await expect(listen({ options: { ...options, namespace: 'gone' } })).rejects.toThrow(
			/Namespace/,
		);
	});
});

test('time in which Semantik is down does not count against the wait for a text', async () => {
	const trigger = await listen({ options: { contentWait: 10, stallTime: 100 } });
	scene.standin.fail('search', 'unavailable', { times: Infinity });
	publish(1);
	scene.standin.messages[0].indexedAt += 200_000;
	await pass(195_000, 2000);
	scene.standin.faults.length = 0;
	await pass(20_000);
	expect([trigger.items, trigger.leads]).toMatchObject([
		[{ content: 'refund' }],
		[['Nothing is lost', 'is listening']],
	]);
});

describe('Reopen and Report Only Losses', () => {
	test('a stream that ends every 5 minutes costs 3 requests and a line in the log, and no report', async () => {
		const trigger = await listen({ ...RECOVER, includeContent: false });
		const ids = [];
		await pass(300_000, 20_000);
		stream().keepalive();
		await pass(1000);
		const before = scene.standin.log.length;
		for (let ends = 0; ends < 4; ends++) {
			stream().end();
			ids.push(...publish(1));
			await pass(300_000, 5000);
		}
		expect([trigger.ran, trigger.reports, scene.standin.log.length - before]).toEqual([
			ids,
			[],
			12,
		]);
		expect(trigger.logged.filter((line) => /searched a gap in full/.test(line))).toHaveLength(4);
	});

	test.each([
		[100_000, []],
		[300_000, [expect.stringMatching(/has had no stream for 2 minutes/)]],
	])('an outage of %d ms is recovered, and reported %j', async (ms, messages) => {
		const trigger = await listen(RECOVER);
		let ids;
		await outage(async () => ((ids = publish(3)), await pass(ms - 20_000, 2000)));
		await pass(140_000, 2000);
		expect([trigger.ran, trigger.messages]).toEqual([ids, messages]);
	});

	test('a stop is reported', async () => {
		const trigger = await listen(RECOVER);
		scene.standin.revokeKey();
		await pass(5000);
		expect(trigger.leads).toEqual([['Nothing is lost so far', 'has stopped listening']]);
	});
});

test("a stopped trigger reminds after an hour and then daily, and the editor's test says how it stands", async () => {
	const trigger = await listen({ options: { silenceLimit: 0 } });
	const standing = async () => {
		const options = { typeVersion: 1.2, ids: trigger.ids, process: scene.process };
		return (await testRun(scene.standin.credential, { about: 'refund' }, options).result).hints.at(
			-1,
		);
	};
	const [id] = publish(1);
	expect(await standing()).toBe('The published trigger is listening.');
	await scene.clock.skipUntil(() => trigger.ran.length);
	stream().drop();
	await until(() => trigger.reports.length);
	expect(await standing()).toBe('The published trigger has stopped listening.');
	await scene.clock.skip(26 * 3_600_000);
	await until(() => trigger.reports.length === 3);
	expect(trigger.messages.slice(1)).toEqual(
		['60 minutes', '25 hours'].map(
			(time) => `Semantik trigger has had no stream for ${time}. Last message ID seen: ${id}`,
		),
	);
	await scene.skipping(trigger.retry(trigger.reports[2]));
	await scene.clock.skip(3_600_000);
	expect([trigger.reports.length, scene.standin.streams.length]).toEqual([3, 1]);
});

test('no report says that the trigger keeps trying after one has said that it has stopped', async () => {
	const trigger = await listen({ onDisconnect: 'reopen', catchUp: false });
	stream().drop();
	await scene.clock.skipUntil(() => stream()?.id === 'sub_2');
	scene.standin.revokeKey();
	await pass(200_000, 5000);
	expect(
		trigger.messages.map((message) => /disconnected|could not be opened/.exec(message)[0]),
	).toEqual(['disconnected', 'disconnected', 'could not be opened']);
	expect(trigger.leads.slice(1).map(([, status]) => status)).toEqual(
		Array(2).fill('has stopped listening'),
	);
});

test.each([0, 2])(
	"the last ID is not one of the workflow's own, with %d replies lost",
	async (lost) => {
		scene.standin.loseReply('publish', lost);
		const trigger = await listen(
			{ includeContent: false },
			{ steps: [action({ text: 'a summary of the refund' })] },
		);
		const [id] = publish(1);
		await until(() => trigger.ended.length);
		stream().drop();
		await until(() => trigger.reports.length);
		expect(trigger.messages).toEqual([`Semantik stream disconnected. Last message ID seen: ${id}`]);
	},
);

describe('Catch Up', () => {
	const BARE = { ...RECOVER, includeContent: false, options: { batchSize: 100 } };

	test('keeps a gap open while live matches show that the index is 90 s behind', async () => {
		const trigger = await listen(BARE);
		scene.standin.settings.indexLagMs = 90_000;
		const traffic = steadyTraffic(scene, 1);
		await traffic.run(5000);
		await outage(() => traffic.run(20_000));
		await traffic.run(30_000);
		await pass(200_000, 2000);
		expect([trigger.ran.sort(), trigger.reports]).toEqual([traffic.ids, []]);
	});

	test('reports a gap that the index has not reached after 15 minutes', async () => {
		const trigger = await listen(BARE);
		scene.standin.settings.indexLagMs = 3_600_000;
		await outage(() => publish(2));
		await scene.clock.skipUntil(() => stream()?.id === 'sub_2');
		publish(1);
		await scene.clock.skipUntil(() => trigger.reports.length, 10_000);
		expect(trigger.reports[0].description).toMatch(
			/has still not made all messages of that time searchable/,
		);
	});

	test('does not reach back past the first subscription', async () => {
		scene.standin.settings.indexLagMs = 20_000;
		publish(1, 'refund from just before');
		await scene.clock.skip(600);
		const trigger = await listen({ ...BARE, options: { catchUpDelay: 21 } });
		stream().drop();
		const hidden = publish(1);
		await pass(25_000, 50);
		expect(trigger.ran).toEqual(hidden);
	});
});

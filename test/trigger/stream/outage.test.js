const { useScene } = require('../../support/scene');
const { testRun } = require('../../support/triggers');
const { until } = require('../../support/until');

const scene = useScene();
const { pass, send, stream } = scene;
const RECOVER = { onDisconnect: 'recover' };

describe('Reopen and Report Only Losses', () => {
	test('a stream that ends every 5 minutes costs at most 5 requests, and no report', async () => {
		const trigger = await scene.listen({ ...RECOVER, includeContent: false });
		const ids = [];
		await pass(300_000, 20_000);
		stream().keepalive();
		await pass(1000);
		const before = scene.standin.log.length;
		for (let ends = 0; ends < 4; ends++) {
			stream().end();
			ids.push(...send(1));
			await pass(300_000, 5000);
		}
		expect([trigger.ran, trigger.reports]).toEqual([ids, []]);
		expect(scene.standin.log.length - before).toBeLessThanOrEqual(4 * 5);
	});

	test.each([
		[100_000, []],
		[300_000, [expect.stringMatching(/has had no stream for 2 minutes/)]],
	])('an outage of %d ms is recovered, and reported %j', async (ms, messages) => {
		const trigger = await scene.listen(RECOVER);
		let ids;
		await scene.outage(async () => ((ids = send(3)), await pass(ms - 20_000, 2000)));
		await pass(140_000, 2000);
		expect([trigger.ran.sort(), trigger.messages]).toEqual([ids, messages]);
	});

	test('a stop is reported', async () => {
		const trigger = await scene.listen(RECOVER);
		scene.standin.revokeKey();
		await pass(5000);
		expect(trigger.leads).toEqual([['Nothing is lost so far', 'has stopped listening']]);
	});
});

test("a stopped trigger reminds after an hour and then daily, and the editor's test says how it stands", async () => {
	const trigger = await scene.listen();
	const standing = async () => {
		scene.standin.indexAll();
		const options = { ids: trigger.ids, process: scene.process };
		return (await testRun(scene.standin.credential, { about: 'refund' }, options).result).hints.at(
			-1,
		);
	};
	const [id] = send(1);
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
	const trigger = await scene.listen({ onDisconnect: 'reopen', catchUp: false });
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

const undiciTimers = require('undici/lib/util/timers');
const { IDS_ONLY, useScene } = require('../../support/scene');
const { delay, until } = require('../../support/until');

const scene = useScene(IDS_ONLY);
const stream = () => scene.standin.streams[0];
const subscribes = () => scene.standin.requests('subscribe');
const REOPEN = { onDisconnect: 'reopen' };

describe.each([
	['2.41', false],
	['1.123', true],
])('with the means of n8n %s, stop', (_, oldHost) => {
	test.each([
		['the connection is cut', () => stream().drop()],
		['the connection is reset', () => stream().response.socket.resetAndDestroy()],
		['the server restarts', () => scene.standin.stop().then(() => scene.standin.listen())],
		[
			'a proxy ends the response after 60 s',
			() => scene.clock.skip(60_000).then(() => stream().end()),
		],
	])('reports once with the last id, and stays closed, when %s', async (_, fault) => {
		const trigger = await scene.listen({}, { oldHost });
		stream().match('a', 'b');
		await until(() => trigger.ran.length === 2);
		await fault();
		await until(() => trigger.reports.length);
		await scene.clock.skipSlowly(3_000_000, 120_000);
		expect(trigger.messages).toEqual(['Semantik stream disconnected. Last message ID seen: b']);
		expect(trigger.reports[0].description).toMatch(/after 2 matches on sub_1\./);
		expect([trigger.ran, subscribes().length, scene.standin.streams.length]).toEqual([
			['a', 'b'],
			1,
			0,
		]);
	});
});

test('matches that were read before a disconnect run before its report', async () => {
	const trigger = await scene.listen(
		{ options: { maxInFlight: 1, batchSize: 2, batchWait: 600 } },
		{ step: () => delay(10) },
	);
	stream().match('a', 'b', 'c', 'd', 'e');
	stream().drop();
	await until(() => trigger.reports.length);
	expect(trigger.timeline).toEqual(['run', 'run', 'run', 'report']);
});

test('a workflow that hangs delays the report by a minute at most', async () => {
	const trigger = await scene.listen({}, { step: () => new Promise(() => {}) });
	stream().match('a');
	stream().drop();
	await until(() => !stream());
	await scene.clock.skipSlowly(65_000, 5000);
	expect(trigger.timeline).toEqual(['run', 'report']);
});

describe('reopen', () => {
	test('reports an outage once and reminds, backs off up to a minute, and keeps its seen ids', async () => {
		const trigger = await scene.listen(REOPEN);
		stream().match('a');
		scene.standin.fail('subscribe', 'unavailable', { times: 50 });
		stream().drop();
		await scene.clock.skipUntil(() => stream()?.id === 'sub_2', 2000);
		stream().match('a', 'b');
		await until(() => trigger.ran.includes('b'));
		expect(trigger.ran).toEqual(['a', 'b']);
		expect(trigger.messages).toEqual([
			'Semantik stream disconnected. Last message ID seen: a',
			expect.stringMatching(/no stream for 2 minutes/),
		]);
		const gaps = subscribes()
			.slice(1)
			.map(({ at }, i) => at - subscribes()[i].at);
		expect(Math.min(...gaps.slice(-3))).toBeGreaterThanOrEqual(30_000);
		expect(Math.max(...gaps)).toBeLessThan(90_000);
	});

	test('is not made to flood by a server that accepts and drops, and counts every drop', async () => {
		const trigger = await scene.listen(REOPEN);
		scene.standin.intercept('subscribe', (response, serve) => (serve(), response.end()), 40);
		stream().drop();
		await scene.clock.skipUntil(() => stream()?.id === 'sub_42', 2500);
		await trigger.close();
		const counts = trigger.messages
			.filter((message) => /disconnected/.test(message))
			.map((message) => Number(/(\d+) times/.exec(message)?.[1] ?? 1));
		expect(counts.reduce((sum, count) => sum + count)).toBe(41);
		expect(counts.length).toBeLessThanOrEqual(8);
	});

	test.each([
		['the key is revoked', () => scene.standin.revokeKey(), /did not accept the key/],
		[
			'the namespace is gone',
			() => (scene.standin.namespaces.clear(), stream().end()),
			/unknown namespace/,
		],
	])('reports and stops when %s', async (_, fault, cause) => {
		const trigger = await scene.listen(REOPEN);
		fault();
		await scene.clock.skipUntil(() => trigger.reports.length === 2);
		await scene.clock.skipSlowly(3_000_000, 120_000);
		expect(trigger.messages.slice(1)).toEqual([expect.stringMatching(/could not be opened/)]);
		expect(trigger.leads[1][1]).toBe('has stopped listening');
		expect(trigger.reports[1].description).toMatch(cause);
		expect(subscribes()).toHaveLength(2);
	});
});

describe('a path that goes silent, with no FIN,', () => {
	async function beat(times) {
		for (let i = 0; i < times; i++) {
			await scene.clock.skip(15_000);
			stream().keepalive();
			await delay(20);
		}
	}

	test('is a disconnect after three missed keepalives, and not after two', async () => {
		const trigger = await scene.listen();
		await beat(3);
		await scene.clock.skip(30_000);
		await beat(1);
		expect(trigger.reports).toEqual([]);
		await scene.clock.skip(56_000);
		await until(() => trigger.reports.length && !stream());
		expect(trigger.reports[0].description).toMatch(/^Nothing arrived for 53 s/);
	});

	describe('under Report Only Losses', () => {
		const RECOVER = { onDisconnect: 'recover' };

		test.each([
			['after its first keepalive', () => {}],
			[
				'at once after a reopen',
				() => (stream().drop(), scene.clock.skipUntil(() => stream()?.id === 'sub_2')),
			],
			[
				'at once after a restart',
				(first) => scene.endProcess().then(() => scene.startAgain(first)),
			],
		])('is noticed and recovered within 2 minutes %s', async (_, then) => {
			const first = await scene.listen(RECOVER);
			await beat(1);
			await then(first);
			stream().stall();
			const hidden = scene.send(20);
			await scene.pass(120_000);
			expect(scene.published.at(-1).ran.sort()).toEqual(hidden);
		});

		test('with no keepalives at all, is found by a search, and recovered', async () => {
			const trigger = await scene.listen(RECOVER);
			stream().stall();
			const hidden = scene.send(20);
			await scene.pass(700_000, 5000);
			expect([trigger.ran.sort(), stream().id]).toEqual([hidden, 'sub_2']);
		});

		test.each([20, 200_000])(
			'with no keepalives at all, is checked 10 minutes after a last match that came %d ms into the stream',
			async (lastMatchMs) => {
				const trigger = await scene.listen(RECOVER);
				await scene.clock.skip(lastMatchMs);
				const heard = scene.send(1);
				await scene.clock.skipUntil(() => trigger.ran.length, 10);
				stream().stall();
				const hidden = scene.send(1);
				await scene.pass(560_000, 5000);
				expect(trigger.ran).toEqual(heard);
				await scene.pass(140_000, 5000);
				expect(trigger.ran).toEqual([...heard, ...hidden]);
			},
		);

		test('and a restart does not count the silence as heard', async () => {
			const first = await scene.listen(RECOVER);
			stream().stall();
			const hidden = scene.send(20);
			await scene.pass(300_000, 5000);
			await scene.endProcess();
			const second = await scene.startAgain(first);
			await scene.pass(10_000);
			expect(second.ran.sort()).toEqual(hidden);
		});
	});

	/** A match every 2 s for `ms`. With `beatMs`, keepalives come at fixed times among them. */
	async function busy(ms, beatMs) {
		for (let passed = 2000; passed <= ms; passed += 2000) {
			await scene.clock.skip(1000);
			stream().match(`m${scene.clock.now()}`);
			await delay(2);
			await scene.clock.skip(1000);
			if (passed % beatMs === 0) stream().keepalive();
			await delay(2);
		}
	}

	test('is noticed within 2 minutes after a busy time in which no keepalive came', async () => {
		const trigger = await scene.listen({ options: { batchSize: 1000, batchWait: 3600 } });
		await beat(1);
		await busy(300_000);
		await beat(1);
		await scene.pass(120_000, 5000);
		expect(trigger.reports[0].description).toMatch(/^Nothing arrived for/);
	});

	test('is not taken for dead after a busy time in which keepalives came at fixed times', async () => {
		const trigger = await scene.listen({ options: { batchSize: 1000, batchWait: 3600 } });
		await busy(120_000, 30_000);
		await scene.pass(80_000, 5000);
		expect([trigger.reports, stream().id]).toEqual([[], 'sub_1']);
	});

	test.each([16, 1])(
		'is renewed and not ended for a message from before its start that is indexed late, with room for %d streams',
		async (mostSubscriptions) => {
			Object.assign(scene.standin.settings, { mostSubscriptions, indexLagMs: 30_000 });
			scene.send(1);
			const trigger = await scene.listen({ catchUp: true });
			await scene.pass(700_000, 5000);
			expect([trigger.reports, stream()?.id]).toEqual([[], 'sub_2']);
		},
	);

	test("has no deadline, ours or undici's, if it never sent a keepalive, and costs few searches", async () => {
		const trigger = await scene.listen();
		await scene.pass(36_000_000, 600_000);
		expect(scene.standin.requests('search').length).toBeLessThan(15);
		for (let i = 0; i < 3; i++) undiciTimers.tick(400_000);
		await delay(20);
		stream().match('a');
		await until(() => trigger.ran.length);
		expect(trigger.reports).toEqual([]);
	});
});

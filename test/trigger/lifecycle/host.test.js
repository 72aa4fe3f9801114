// What n8n, its database and its disk do to a trigger.
const fs = require('node:fs');
const { useScene } = require('../../support/scene');
const { delay, until } = require('../../support/until');
const { action } = require('../../support/workflows');

const scene = useScene();
const CATCH_UP = { onDisconnect: 'reopen', catchUp: true };
const ONE = { options: { maxInFlight: 1 } };
const { pass, send: publish, stream } = scene;
const hang = () => new Promise(() => {});
const listen = (parameters, options) =>
	scene.listen({ includeContent: false, ...parameters }, options);

/** A trigger that has one match in an execution that hangs, and ten waiting. It has no key to save it. */
async function withWaiting(parameters, options) {
	const first = await listen({ ...ONE, ...parameters }, { step: hang, oldHost: true, ...options });
	const [running, ...waiting] = publish(11);
	await until(() => scene.process.journal.includes(waiting[9]));
	return { first, running, waiting };
}

describe.each([false, true])("while n8n's database is away (n8n 1.123: %s)", (oldHost) => {
	test('30 matches and a disconnect wait, and come when it is back', async () => {
		const trigger = await listen({}, { oldHost });
		trigger.row.away = true;
		const ids = publish(30);
		stream().drop();
		await pass(90_000);
		expect([trigger.ran, trigger.reports]).toEqual([[], []]);
		trigger.row.away = false;
		await pass(20_000);
		expect([trigger.ran.sort(), trigger.messages]).toEqual([
			ids,
			[expect.stringMatching(/disconnected/)],
		]);
	});

	test('a report is kept over a restart', async () => {
		const first = await listen({}, { oldHost });
		first.row.away = true;
		stream().drop();
		await pass(3000);
		await scene.endProcess({ kill: true });
		first.row.away = false;
		const second = await scene.startAgain(first, { oldHost });
		await until(() => second.reports.length);
		expect([second.messages[0], second.leads[0][1]]).toEqual([
			expect.stringMatching(/disconnected/),
			'is listening',
		]);
	});
});

test('what n8n refuses while the trigger is edited runs after the edit', async () => {
	let refuse;
	const onEmit = (_, done) => (refuse = () => done.reject(new Error('away')));
	const first = await listen({}, { onEmit });
	const ids = publish(1);
	await until(() => refuse);
	await first.close();
	const second = await listen({}, { like: first, activation: 'update' });
	refuse();
	await until(() => second.ran.length);
	expect(second.ran).toEqual(ids);
});

test('an execution that n8n stored and then refused does not run twice, and is named', async () => {
	let offers = 0;
	const onEmit = ([{ json }], done) =>
		json.message_id && !(offers++ ? done.resolve() : done.reject(new Error('away')));
	const trigger = await listen({}, { onEmit });
	const ids = publish(1);
	await pass(5000);
	expect([offers, trigger.listed]).toEqual([2, ids]);
});

test('n8n that takes no execution for Stall Time is reported, and the matches still run', async () => {
	let refuses = true;
	const onEmit = ([{ json }], done) =>
		refuses && json.message_id && !done.reject(new Error('over the quota'));
	const trigger = await listen({ options: { stallTime: 30 } }, { onEmit });
	const ids = publish(2);
	await pass(50_000);
	refuses = false;
	await pass(20_000);
	expect([trigger.ran, trigger.leads]).toEqual([ids, [['Nothing is lost', 'is listening']]]);
});

test.each([
	['with nothing waiting, after an hour', {}, 1, 3_610_000, 1],
	['with Executions at Once 1, after an hour', ONE, 2, 3_610_000, 1],
	['with every turn taken, after an hour', { options: { maxInFlight: 2 } }, 3, 3_610_000, 2],
])(
	'an execution whose end n8n never tells is named, and gives up its turn %s',
	async (_, parameters, count, ms, hung) => {
		let emits = 0;
		const trigger = await listen(parameters, { onEmit: () => emits++ < hung });
		const ids = publish(count);
		const [lost, others] = [ids.slice(0, hung), ids.slice(hung)];
		await until(() => scene.process.journal.includes(ids.at(-1)));
		await scene.clock.skip(ms);
		await until(() => trigger.listed.length && trigger.ran.length === others.length);
		expect([trigger.listed, trigger.ran]).toEqual([lost, others]);
	},
);

test('after a stall with a full queue the socket is read again', async () => {
	let hangs = true;
	const trigger = await listen(
		{ options: { batchSize: 1000, maxInFlight: 2 } },
		{ onEmit: ([{ json }]) => hangs && json.message_id },
	);
	stream().match(...Array.from({ length: 4000 }, (_, i) => `m${i}`));
	await until(() => scene.process.journal.includes('"m3999"'));
	await scene.clock.skip(3_610_000);
	const [late] = publish(1);
	await until(() => scene.process.journal.includes(late));
	hangs = false;
	await scene.clock.skipUntil(() => trigger.ran.includes(late), 100_000);
});

describe('when publishing fails', () => {
	test('a refused edit is reported once, and its gap is searched with the mended query', async () => {
		const first = await listen();
		await first.close();
		const bad = { queryMode: 'semql', query: 'MATCH NEAR("a")' };
		for (let tries = 0; tries < 5; tries++)
			await expect(listen(bad, { like: first, activation: 'update' })).rejects.toThrow(
				/line 1, column 7/,
			);
		await scene.clock.skip(600_000);
		const between = publish(2, 'refund parcel');
		await scene.clock.skip(600_000);
		const mended = await listen({ about: 'parcel' }, { like: first, activation: 'update' });
		await pass();
		expect([mended.ran.sort(), scene.published.flatMap(({ messages }) => messages)]).toEqual([
			between,
			[expect.stringMatching(/could not start/)],
		]);
	});

	test('a workflow that was listening and is published in an outage reports that, and keeps trying', async () => {
		const first = await listen(CATCH_UP);
		await first.close();
		scene.standin.fail('subscribe', 'unavailable', { times: 9, retryAfterMs: 1 });
		const second = await listen(CATCH_UP, { like: first, activation: 'update' });
		const during = publish(1);
		await pass(20_000);
		expect([second.ran, second.leads]).toEqual([
			during,
			[['Nothing is lost so far', 'is not listening, but keeps trying']],
		]);
	});

	test("a credential that cannot be read at n8n's start is read again", async () => {
		const first = await listen({ ...CATCH_UP, about: '={{ "refund" }}' });
		await scene.endProcess();
		const during = publish(1);
		first.row.away = true;
		const second = await scene.startAgain(first);
		await pass(5000);
		first.row.away = false;
		await pass(30_000);
		expect([second.ran, second.messages]).toEqual([
			during,
			[expect.stringMatching(/could not be opened/)],
		]);
	});

	test('triggers that a cap on subscriptions refuses share their tries', async () => {
		scene.standin.settings.mostSubscriptions = 60;
		scene.standin.fail('subscribe', 'too_many_requests', { times: Infinity, retryAfterMs: 500 });
		await scene.skipping(
			Promise.all(Array.from({ length: 60 }, () => listen({}, { activation: 'init' }))),
		);
		await pass(30_000);
		expect(scene.standin.requests('subscribe').length).toBeLessThan(60 + 30 * 12);
		scene.standin.faults.length = 0;
		await scene.clock.skipUntil(() => scene.standin.streams.length === 60, 1000);
	});
});

describe("at n8n's stop", () => {
	test.each(['kept', 'new'])(
		'by Ctrl+C, the waiting matches run after it, with the folder %s',
		async (folder) => {
			const { first, waiting } = await withWaiting();
			await scene.endProcess({ ctrlC: true, folder });
			const second = await scene.startAgain(first);
			await until(() => second.ran.length === 10);
			expect([second.ran, first.reports]).toEqual([waiting, []]);
		},
	);

	test('no execution starts once the signal has come', async () => {
		const first = await listen();
		scene.process.emit('SIGTERM');
		const ids = publish(3);
		await until(() => scene.process.journal.includes(ids[2]));
		await scene.endProcess();
		const second = await scene.startAgain(first);
		await until(() => second.ran.length === 3);
		expect(first.ran).toEqual([]);
	});

	test("a start by n8n's reconciler 90 s later is a restart like any other", async () => {
		const lives = [await listen(CATCH_UP), await listen({ catchUp: false })];
		await scene.endProcess();
		const during = publish(1);
		await scene.clock.skip(90_000);
		const [searching, plain] = await Promise.all(
			lives.map((each) => scene.startAgain(each, { activation: 'update' })),
		);
		await pass(10_000);
		expect([searching.ran, plain.messages]).toEqual([
			during,
			[expect.stringMatching(/while n8n restarted/)],
		]);
	});

	test('a pause stays a pause over a restart', async () => {
		const first = await listen(CATCH_UP);
		await first.close();
		await pass(61_000);
		publish(1);
		await scene.endProcess();
		await scene.clock.skip(5000);
		const second = await scene.startAgain(first, { activation: 'activate' });
		await pass(5000);
		expect([second.ran, second.messages]).toEqual([[], [expect.stringMatching(/was unpublished/)]]);
	});

	test('matches that an unpublish left just before it are named', async () => {
		const { first, waiting } = await withWaiting({}, { oldHost: false });
		await scene.skipping(first.close());
		await scene.endProcess();
		expect(first.listed).toEqual(waiting);
	});

	test('a folder that has been seen to last gets no checkpoint', async () => {
		let checkpoints = 0;
		const onEmit = ([{ json }]) => void (json.semantik_checkpoint && checkpoints++);
		const first = await listen(CATCH_UP, { onEmit });
		for (let restarts = 0; restarts < 3; restarts++) {
			await scene.endProcess();
			await scene.startAgain(first, { onEmit });
		}
		expect(checkpoints).toBe(1);
	});

	test.each([
		['is refused', (done) => done.reject(new Error('closing'))],
		['finds no worker', () => {}],
		['is answered with no execution', (done) => done.resolve()],
	])(
		'a checkpoint that %s does not count, and the waiting matches are named',
		async (_, answer) => {
			const onEmit = ([{ json }], done) => json.semantik_checkpoint && !answer(done);
			const { first, waiting } = await withWaiting({}, { onEmit, oldHost: false });
			await scene.endProcess({ folder: 'new' });
			expect(first.listed).toEqual(waiting);
		},
	);

	test('a checkpoint that runs late writes nothing', async () => {
		let late;
		const onEmit = (items) => !late && items[0].json.semantik_checkpoint && (late = items);
		const { first } = await withWaiting({}, { onEmit, oldHost: false });
		await scene.endProcess({ folder: 'new' });
		const now = jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 60_000);
		first.process.dead = false;
		await new Promise((resolve) => first.emit([late], undefined, { resolve }));
		now.mockRestore();
		expect(first.row.staticData['node:Trigger'].marker.checkpoint).toBeUndefined();
	});

	test('the checkpoint wins over an older journal that was restored', async () => {
		let open;
		const gate = new Promise((resolve) => (open = resolve));
		const { first } = await withWaiting(CATCH_UP, { step: () => gate });
		const [name] = fs.readdirSync(scene.process.journals);
		const backup = scene.process.journal;
		open();
		await until(() => first.ended.length === 11);
		await scene.endProcess();
		fs.writeFileSync(`${scene.process.journals}/${name}`, backup);
		const second = await scene.startAgain(first, { oldHost: true });
		await pass();
		expect([second.ran, second.listed]).toEqual([[], []]);
	});

	test("with no checkpoint, n8n 2's keys keep a restored journal from running matches again", async () => {
		let open;
		const gate = new Promise((resolve) => (open = resolve));
		const { first } = await withWaiting({}, { step: () => gate, oldHost: false });
		const [[name], backup] = [fs.readdirSync(scene.process.journals), scene.process.journal];
		open();
		await until(() => first.ended.length === 11);
		await scene.endProcess({ kill: true });
		fs.writeFileSync(`${scene.process.journals}/${name}`, backup);
		const second = await scene.startAgain(first);
		await pass(5000);
		expect(second.ran).toEqual([]);
	});
});

describe('the disk', () => {
	test('a journal that cannot be read once is read again', async () => {
		const { first, waiting } = await withWaiting();
		await scene.endProcess({ kill: true });
		scene.process.disk.failedReads = 1;
		const second = await scene.startAgain(first);
		await until(() => second.ran.length === 10);
		expect(second.ran).toEqual(waiting);
	});

	test('one that cannot be read at all is not overwritten, and is not trusted later', async () => {
		const { first } = await withWaiting(CATCH_UP);
		await scene.endProcess({ kill: true });
		const before = scene.process.journal;
		scene.process.disk.failedReads = Infinity;
		const second = await scene.startAgain(first, { oldHost: true });
		const ids = publish(10);
		await pass();
		expect([second.ran, second.messages, scene.process.journal]).toEqual([
			ids,
			[expect.stringMatching(/unknown time/)],
			before,
		]);
		await scene.endProcess({ kill: true });
		const third = await scene.startAgain(first, { oldHost: true });
		await pass();
		expect(third.ran).toEqual([]);
	});

	test.each([true, false])(
		'if it turns read-only before a kill, nothing runs twice (still so after: %s)',
		async (readOnly) => {
			const first = await listen(CATCH_UP, { oldHost: true });
			scene.process.disk.readOnly = true;
			// With its database away too, only the disk itself can tell.
			const { staticData } = first.row;
			publish(10);
			await until(() => first.ended.length === 10 && first.reports.length);
			await scene.endProcess({ kill: true });
			if (readOnly) first.row.staticData = staticData;
			scene.process.disk.readOnly = readOnly;
			const second = await scene.startAgain(first, { oldHost: true });
			await pass();
			expect([second.ran, second.messages]).toEqual([[], [expect.stringMatching(/unknown time/)]]);
		},
	);

	test('a journal that can be written again is trusted again', async () => {
		const first = await listen(CATCH_UP);
		scene.process.disk.readOnly = true;
		await pass(10_000);
		scene.process.disk.readOnly = false;
		await pass();
		await scene.endProcess({ kill: true });
		const during = publish(1);
		const second = await scene.startAgain(first);
		await pass(10_000);
		expect(second.ran).toEqual(during);
	});
});

describe('whose state it is', () => {
	test('a workflow does not feed itself after the package is updated in the editor', async () => {
		const trigger = await listen({}, { steps: [action({ text: 'a summary of the refund' })] });
		scene.process.loadPackage();
		const type = 'n8n-nodes-semantik.semantik';
		trigger.types[type] = scene.process.types[type];
		publish(1);
		await until(() => trigger.ended.length);
		await delay(300);
		expect(scene.standin.messages).toHaveLength(2);
	});

	test('the new modules close a trigger that the old ones started, and go on from it', async () => {
		const { first, waiting } = await withWaiting();
		scene.process.loadPackage();
		const second = await scene.skipping(listen({}, { like: first, activation: 'update' }));
		await until(() => second.ran.length === 10 && scene.standin.streams.length === 1);
		expect(second.ran).toEqual(waiting);
	});

	test('an import into another n8n does not run what was waiting in the first', async () => {
		const { first } = await withWaiting(CATCH_UP, { instance: 'one' });
		await scene.endProcess({ folder: 'new' });
		const imported = await scene.startAgain(first, { instance: 'two' });
		await pass();
		expect([imported.ran, imported.reports]).toEqual([[], []]);
	});

	test.each([false, true])(
		'it follows a trigger whose ID alone has changed (over a restart: %s)',
		async (restart) => {
			const parameters = { ...CATCH_UP, options: { lookBack: '1h' } };
			const first = await listen(parameters, { oldHost: true });
			publish(3);
			await until(() => first.ended.length === 3);
			await (restart ? scene.endProcess() : first.close());
			const during = publish(1);
			const second = await listen(parameters, { like: first, ids: { node: 'new' }, oldHost: true });
			await pass();
			expect([second.ran, second.reports]).toEqual([during, []]);
		},
	);

	test('a namespace in other capitals is the same one', async () => {
		const options = { namespace: 'Tickets' };
		const first = await listen(CATCH_UP, {
			steps: [action({ text: 'a summary of the refund', options })],
		});
		publish(1);
		await until(() => first.ended.length);
		await first.close();
		await until(() => !stream());
		const during = publish(1);
		const second = await listen({ ...CATCH_UP, options }, { like: first });
		await pass(10_000);
		expect([first.ran.length, second.ran]).toEqual([1, during]);
	});

	test('of two starts that overlap, the later runs the queue', async () => {
		const { first, waiting } = await withWaiting();
		await scene.endProcess({ kill: true });
		scene.standin.settings.latencyMs = 50;
		const again = () => scene.startAgain(first, { oldHost: true });
		const lives = await scene.skipping(Promise.all([again(), again()]), 20);
		await lives[0].close();
		const live = publish(1);
		await until(() => lives.flatMap(({ ran }) => ran).length === 11);
		expect([lives.flatMap(({ ran }) => ran), scene.standin.streams.length]).toEqual([
			[...waiting, ...live],
			1,
		]);
	});
});

test('one wrong Date header does not widen a later search', async () => {
	scene.standin.settings.indexLagMs = 20_000;
	publish(1, 'refund from before');
	await scene.clock.skip(15_000);
	const trigger = await listen(CATCH_UP);
	scene.standin.intercept('subscribe', (response, serve) =>
		serve(response.setHeader('date', new Date(scene.clock.now() + 864e5).toUTCString())),
	);
	stream().drop();
	const hidden = publish(1);
	await pass();
	expect(trigger.ran).toEqual(hidden);
});

test("executions that wait in n8n's own queue over a restart run once, and are not called cut", async () => {
	const env = { N8N_CONCURRENCY_PRODUCTION_LIMIT: '1' };
	await scene.endProcess({ env });
	const queued = [];
	const first = await listen(
		{},
		{ onEmit: (items) => items[0].json.message_id && queued.push(items) },
	);
	const ids = publish(3);
	await until(() => queued.length === 3);
	await scene.endProcess({ env });
	const second = await scene.startAgain(first);
	first.row.keys = {};
	for (const items of queued) second.emit([JSON.parse(JSON.stringify(items))]);
	await pass(400_000, 5000);
	expect([second.ran, second.reports]).toEqual([ids, []]);
});

test('a setting of n8n may be in a file', async () => {
	const file = `${scene.process.env.N8N_USER_FOLDER}/mode`;
	fs.writeFileSync(file, 'queue\n');
	await scene.endProcess({ env: { EXECUTIONS_MODE_FILE: file } });
	expect(scene.process.require('./host/n8nProcess').inQueueMode()).toBe(true);
});

test('a report that n8n will not run as an execution is stored directly', async () => {
	const onEmit = (_items, done) => !done.reject(new Error('Published version not found'));
	const trigger = await listen({}, { onEmit });
	scene.standin.streams[0].drop();
	await until(() => trigger.reports.length);
	expect(trigger.messages).toEqual([expect.stringMatching(/^Semantik stream disconnected/)]);
});

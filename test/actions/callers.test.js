// Publish in a sub-workflow or a loop: doing what the error says stores each row once.
const { randomUUID } = require('node:crypto');
const { createRunExecutionData } = require('n8n-workflow');
const {
	buildWorkflow,
	plainType,
	retry,
	runExecution,
	START,
	startWorkflow,
} = require('../support/engine');
const { seeded, seeds } = require('../support/random');
const { useScene } = require('../support/scene');
const { delay, until } = require('../support/until');
const { action, chain, link, node } = require('../support/workflows');

const scene = useScene();
const texts = () => scene.standin.messages.map(({ text }) => text).sort();
const rows = (count) => Array.from({ length: count }, (_, i) => `row ${i}`);
const PUBLISH = action({
	textSource: 'field',
	metadata: { values: [{ name: 'at', value: '={{ $json.at }}' }] },
	options: { concurrency: 1 },
});

/** Semantik takes `count` messages, and refuses the next. */
function failAfter(count) {
	scene.standin.intercept('publish', (_, serve) => serve(), count);
	scene.standin.fail('publish', 'spend_cap_reached');
}

/**
 * A workflow that publishes `list`. `batch`: in a loop of that size. `call`: in a sub-workflow that gets `all`
 * items of its step, or `each` by itself. `stamps`: a step before Publish adds the time. `laterFails()` may fail a later step.
 */
function importOf(list, { batch, call, stamps, laterFails = () => false, waits = true, settings }) {
	const publishing = [node('Stamp', 'stamp'), PUBLISH];
	const sub = { ...chain(START, ...publishing), id: randomUUID() };
	const middle = call ? [node('Call', 'call', {}, settings)] : publishing;
	const loop = batch ? [node('Loop', 'loop')] : [];
	const definition = {
		...chain(START, ...loop, ...middle, node('Later', 'later')),
		id: randomUUID(),
	};
	if (batch) definition.connections.Later = { main: [link(loop[0])] };
	const { credential } = scene.standin;
	const notAwaited = [];
	const types = () => ({
		...scene.process.types,
		loop: plainType(async function () {
			return [(this.getContext('node').items ??= [...this.getInputData()]).splice(0, batch)];
		}),
		stamp: plainType(async function () {
			const at = stamps ? String(performance.now()) : 'never';
			return [this.getInputData().map(({ json }) => ({ json: { ...json, at } }))];
		}),
		call: plainType(async function () {
			const parentExecution = {
				executionId: this.getExecutionId(),
				workflowId: definition.id,
				shouldResume: waits,
			};
			const input = this.getInputData();
			for (const items of call === 'each' ? input.map((item) => [item]) : [input]) {
				const code = buildWorkflow(sub, credential, types());
				const { running } = await this.executeWorkflow({ code }, items, undefined, {
					parentExecution,
					doNotWaitToFinish: !waits,
				});
				notAwaited.push(running);
			}
			return [input];
		}),
		later: plainType(async function () {
			if (laterFails()) throw new Error('a later step failed');
			return [this.getInputData()];
		}),
	});
	const pressOn = (workflow) => (run) => {
		// As after 5 minutes.
		scene.standin.store.keys.clear();
		return retry(buildWorkflow(workflow, credential, types()), run, credential);
	};
	return {
		notAwaited,
		start: () =>
			startWorkflow(credential, definition, {
				items: list.map((text) => ({ text })),
				types: types(),
			}),
		press: pressOn(definition),
		pressOnSub: pressOn(sub),
	};
}

function once() {
	let calls = 0;
	return () => ++calls === 1;
}

test.each([
	[
		'a loop calls it for each row, and the third, equal to the first, fails',
		['server down', 'disk full', 'server down', 'cpu high'],
		2,
		{ batch: 1, call: 'all' },
	],
	[
		'a later step fails after the first batch',
		[...'abcdae'],
		Infinity,
		{ batch: 3, call: 'all', laterFails: once() },
	],
	[
		'it runs once for each of six equal rows, and the fourth fails',
		Array(6).fill('same'),
		3,
		{ call: 'each' },
	],
	['a step before Publish adds the time', rows(20), 12, { call: 'all', stamps: true }],
])(
	'Retry on the caller of a sub-workflow stores each row once when %s',
	async (_, list, count, how) => {
		const { start, press } = importOf(list, how);
		failAfter(count);
		const first = await start();
		expect(first.status).toBe('error');
		for (let times = 0; times < 2; times++)
			expect([(await press(first)).status, texts()]).toEqual(['success', list.toSorted()]);
	},
);

test('Retry On Fail on the calling step stores a row that equals an earlier one', async () => {
	const list = ['server down', 'disk full', 'server down', 'cpu high'];
	failAfter(2);
	const settings = { retryOnFail: true, waitBetweenTries: 1 };
	expect([
		(await importOf(list, { batch: 1, call: 'all', settings }).start()).status,
		texts(),
	]).toEqual(['success', list.toSorted()]);
});

test('a Retry after a kill in a loop starts at the first pass, though n8n has made up a run for the node', async () => {
	const { start, press } = importOf(rows(9), { batch: 3 });
	failAfter(7);
	const running = start();
	const data = JSON.parse(JSON.stringify(running.data));
	data.executionData.runtimeData = (await running).data.executionData.runtimeData;
	const madeUp = {
		startTime: 1,
		executionTime: 1,
		source: [null],
		data: { main: [[{ json: { isArtificialRecoveredEventItem: true } }]] },
	};
	data.resultData.runData = { Semantik: [madeUp] };
	expect([(await press({ data })).status, texts()]).toEqual(['success', rows(9)]);
});

test.each([undefined, 'all'])(
	'a second Retry is refused while the first runs (sub-workflow: %s)',
	async (call) => {
		const { start, press } = importOf(rows(100), { call });
		failAfter(20);
		const first = await start();
		let goOn;
		scene.standin.intercept('publish', (_, serve) => (goOn = serve));
		const running = press(first);
		await until(() => goOn);
		const second = await press(first);
		expect(second.data.resultData.error.message).toMatch(
			/^Nothing was sent, because another Retry .* still running \(execution \d+\)$/,
		);
		goOn();
		expect([(await running).status, (await press(second)).status, texts()]).toEqual([
			'success',
			'success',
			rows(100).sort(),
		]);
	},
);

test('a call that does not wait has its own Retry, and its error names that one', async () => {
	const { start, notAwaited, pressOnSub } = importOf(rows(4), { call: 'all', waits: false });
	failAfter(2);
	await start();
	const sub = await notAwaited[0];
	expect(sub.data.resultData.error.message).toMatch(/press Retry on this execution/);
	expect([(await pressOnSub(sub)).status, texts()]).toEqual(['success', rows(4)]);
});

test("in queue mode, the caller's Retry is refused on a worker without the record", async () => {
	const queueMode = { env: { EXECUTIONS_MODE: 'queue' } };
	await scene.endProcess(queueMode);
	const { start, press } = importOf(rows(4), { call: 'all' });
	failAfter(2);
	const first = await start();
	await scene.endProcess({ folder: 'new', ...queueMode });
	expect([(await press(first)).data.resultData.error.message, texts()]).toEqual([
		expect.stringMatching(/no record/),
		rows(2),
	]);
});

test('an error workflow stores the same text for a failure and for its Retry', async () => {
	const { start, press } = importOf(['row'], { laterFails: () => true });
	const first = await start();
	const { credential } = scene.standin;
	const alert = { ...chain(START, action({ text: 'the import failed' })), id: randomUUID() };
	const running = press(first);
	for (const [executionId, run] of [
		[String(running.id - 1), first],
		[running.id, await running],
	]) {
		await delay(2);
		const data = createRunExecutionData({
			executionData: {
				nodeExecutionStack: [
					{ node: alert.nodes[0], data: { main: [[{ json: {} }]] }, source: null },
				],
			},
			parentExecution: { executionId, executionContext: run.data.executionData.runtimeData },
		});
		await runExecution(
			buildWorkflow(alert, credential, scene.process.types),
			data,
			credential,
			'error',
		);
	}
	expect(texts()).toEqual(['row', 'the import failed', 'the import failed']);
});

test.each(seeds(20))(
	'loops, calls, equal rows, failures and Retries store each row once (seed %d)',
	async (seed) => {
		const { below, pick } = seeded(seed);
		const list = Array.from({ length: 3 + below(10) }, () => pick(['a', 'a', 'b', 'c']));
		let faults = 1 + below(4);
		const { start, press } = importOf(list, {
			batch: pick([undefined, 1, 2, 3]),
			call: pick([undefined, 'all', 'all', 'each', 'each']),
			stamps: below(2) === 0,
			laterFails: () => faults > 0 && below(4) === 0 && faults-- > 0,
		});
		const failed = [];
		for (let run; run?.status !== 'success';) {
			scene.standin.faults.length = 0;
			if (faults-- > 0) failAfter(below(4));
			if (failed.length > 0 && below(3) === 0) await scene.endProcess();
			// Any execution that has failed may be the one on which Retry is pressed.
			run = await (failed.length > 0 ? press(pick(failed)) : start());
			if (run.status !== 'success') failed.push(run);
			expect(failed.length).toBeLessThan(10);
		}
		scene.standin.faults.length = faults = 0;
		for (const run of failed) expect((await press(run)).status).toBe('success');
		expect(texts()).toEqual(list.toSorted());
	},
);

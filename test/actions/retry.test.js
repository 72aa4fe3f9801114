// A list that failed is run again, by each route, and retries that outlast Semantik's keys.
const { randomUUID } = require('node:crypto');
const fs = require('node:fs');
const { TARGET } = require('../standin');
const { storedExecutions } = require('../support/database');
const { buildWorkflow, plainType, retry, START, startWorkflow } = require('../support/engine');
const { Process } = require('../support/process');
const { useScene } = require('../support/scene');
const { delay, until } = require('../support/until');
const { action, chain, link, node, outputOf } = require('../support/workflows');

const scene = useScene();
const rows = (count) => Array.from({ length: count }, (_, i) => ({ text: `row ${i}` }));
const texts = () => scene.standin.messages.map(({ text }) => text).sort();
const searches = () => scene.standin.requests('search').length;
const idsOf = ({ data: { resultData } }) =>
	resultData.runData.Semantik.flatMap((_, run) =>
		outputOf(resultData.runData, 'Semantik', { run }),
	).map(({ message_id }) => message_id);
const storedIds = () => scene.standin.messages.map(({ id }) => id);

function failAfter(count) {
	scene.standin.faults.length = 0;
	scene.standin.intercept('publish', (_, serve) => serve(), count);
	scene.standin.fail('publish', 'spend_cap_reached', { times: Infinity });
}

/** Gives its input 20 items at a time, as Loop Over Items does. */
const loop = plainType(async function () {
	const context = this.getContext('node');
	return [(context.items ??= [...this.getInputData()]).splice(0, 20)];
});

/**
 * An import that fails after `stored` messages. `press(run)` is Retry and `runAnew()` a new run, each in
 * a new process. `inSub` puts Publish into a sub-workflow, and `laterStep` comes after it.
 */
async function failedImport(
	items,
	stored,
	{ options, looped, inSub, laterStep, killed, typeVersion, mode, metadata, ...caller } = {},
) {
	const publish = action({ textSource: 'field', options, metadata }, { typeVersion });
	const sub = { ...chain(START, publish), id: randomUUID() };
	const step = inSub ? node('Call', 'call', {}, caller) : publish;
	const steps = [
		START,
		looped && node('Loop', 'loop'),
		step,
		laterStep && node('Later', 'later'),
	].filter(Boolean);
	const definition = { ...chain(...steps), id: randomUUID() };
	if (looped) definition.connections[steps.at(-1).name] = { main: [link({ name: 'Loop' })] };
	const { credential } = scene.standin;
	const types = () => ({ ...scene.process.skippingTypes, loop, call, later: plainType(laterStep) });
	const call = plainType(async function () {
		const parentExecution = { executionId: this.getExecutionId(), workflowId: definition.id };
		const code = buildWorkflow(sub, credential, types());
		return (
			await this.executeWorkflow({ code }, this.getInputData(), undefined, { parentExecution })
		).data;
	});
	async function later(run, laterMs = 600_000, how) {
		await scene.endProcess(how);
		await scene.clock.skip(laterMs);
		const again = await run();
		scene.standin.faults.length = 0;
		return again;
	}
	const start = (input = items) =>
		startWorkflow(credential, definition, { items: input, types: types(), mode });
	failAfter(stored);
	const first = await (killed ? killedRun(start, stored) : start());
	scene.standin.faults.length = 0;
	return {
		first,
		credential,
		press: (run, ...when) =>
			later(() => retry(buildWorkflow(definition, credential, types()), run, credential), ...when),
		runAnew: (input, ...when) => later(() => start(input), ...when),
	};
}

/** The process dies with requests in flight. n8n has the execution as it began, and marks it crashed. */
async function killedRun(start, stored) {
	const { standin } = scene;
	standin.faults.length = 0;
	standin.intercept('publish', (_, serve) => serve(), stored);
	standin.intercept(
		'publish',
		(_response, _serve, { raw }) => standin.accept(JSON.parse(raw)),
		Infinity,
	);
	const execution = start();
	const data = JSON.parse(JSON.stringify(execution.data));
	await until(() => standin.messages.length === stored + 16);
	data.executionData.runtimeData = execution.data.executionData.runtimeData;
	const folder = fs.mkdtempSync(`${scene.process.env.N8N_USER_FOLDER}-`);
	fs.cpSync(scene.process.env.N8N_USER_FOLDER, folder, { recursive: true });
	const stillRunning = storedExecutions.get(execution.id);
	execution.cancel();
	await execution;
	await delay(50);
	storedExecutions.set(execution.id, stillRunning);
	scene.process = new Process(scene.clock, folder);
	return { data };
}

describe.each([
	['in a node saved as version 1', { typeVersion: 1 }],
	["with a key of one's own", { options: { idempotencyKey: '={{ $json.text }}' } }],
	[
		'with that and Add Publish Time',
		{ options: { idempotencyKey: '={{ $json.text }}', addPublishTime: true } },
	],
	['with Add Publish Time', { options: { addPublishTime: true } }],
	['inside a loop', { looped: true }],
])('an import of 200 that fails at 110, %s,', (_, how) => {
	test.each([3000, 600_000])(
		'is finished by Retry %d ms later, with all 200 IDs',
		async (laterMs) => {
			const { first, press } = await failedImport(rows(200), 110, how);
			expect(first.data.resultData.error.message).toMatch(
				/\. 110 rows of this execution are stored\. Mend the cause and press Retry on this execution: that sends only the rest$/,
			);
			const second = await press(first, laterMs);
			expect(texts()).toEqual(
				rows(200)
					.map(({ text }) => text)
					.sort(),
			);
			expect(idsOf(second).sort()).toEqual(storedIds());
			expect(searches()).toBe(0);
		},
	);

	test.each([3000, 600_000])(
		'is stored once if Retry fails too, and the first execution is retried twice more %d ms later',
		async (laterMs) => {
			const { first, press } = await failedImport(rows(200), 110, how);
			failAfter(45);
			expect((await press(first, laterMs)).status).toBe('error');
			for (const again of [await press(first, laterMs), await press(first, laterMs)])
				expect([scene.standin.messages.length, idsOf(again).sort()]).toEqual([200, storedIds()]);
		},
	);
});

test('a Retry of a Retry goes on from both', async () => {
	const { first, press } = await failedImport(rows(200), 50, { looped: true });
	failAfter(70);
	expect(idsOf(await press(await press(first))).sort()).toEqual(storedIds());
	expect(storedIds()).toHaveLength(200);
});

test('equal rows are each stored, however often Retry is pressed', async () => {
	const { first, press } = await failedImport(Array(60).fill({ text: 'same' }), 30, {
		looped: true,
	});
	await press(first);
	expect(idsOf(await press(first)).sort()).toEqual(storedIds());
	expect(storedIds()).toHaveLength(60);
});

test('Retry sends the missing parts of a split text', async () => {
	const text = Array.from({ length: 50 }, (_, i) => `part${i}`.padEnd(100, '.')).join('');
	const { first, press } = await failedImport([{ text }], 20, { options: { partSize: 100 } });
	expect(first.data.resultData.error.description).toMatch(/Stored of this text: parts 1-/);
	const ids = idsOf(await press(first));
	expect(ids.map((id) => scene.standin.messages.find((m) => m.id === id).text).join('')).toBe(text);
	expect(storedIds()).toHaveLength(50);
});

test('a message whose reply was lost before the failure is found by Retry', async () => {
	const failing = failedImport(rows(3), 1, { options: { concurrency: 1 } });
	scene.standin.loseReply('publish');
	scene.standin.faults.splice(1, 0, scene.standin.faults.pop());
	const { first, press } = await failing;
	expect(first.data.resultData.error.description).toMatch(/May have been stored: row 2/);
	expect([idsOf(await press(first)), texts().length]).toEqual([storedIds(), 3]);
});

describe('each row is stored once', () => {
	const ALL = rows(200)
		.map(({ text }) => text)
		.sort();
	const hintsOf = ({ data }) =>
		data.resultData.runData.Semantik.flatMap(({ hints = [] }) =>
			hints.map(({ message }) => message),
		);

	test.each([false, true])(
		'by Retry on the caller of a sub-workflow, in a loop: %s',
		async (looped) => {
			const { first, press } = await failedImport(rows(200), 110, { inSub: true, looped });
			expect(first.data.resultData.error.message).toMatch(
				/110 rows .* Retry on the calling execution/,
			);
			expect([(await press(first)).status, texts()]).toEqual(['success', ALL]);
		},
	);

	test('by Retry On Fail on the calling node', async () => {
		const running = failedImport(rows(200), 110, {
			inSub: true,
			retryOnFail: true,
			waitBetweenTries: 1,
		});
		scene.standin.faults[1].times = 1;
		expect([(await running).first.status, texts()]).toEqual(['success', ALL]);
	});

	test.each([3000, 600_000])('by Retry %d ms after a kill', async (laterMs) => {
		const { first, press } = await failedImport(rows(200), 110, { killed: true });
		expect([(await press(first, laterMs)).status, texts()]).toEqual(['success', ALL]);
	});

	test.each([{}, { looped: true }, { killed: true }, { inSub: true }])(
		'by a new run by hand (%j), after which the list may be published again',
		async (how) => {
			const { runAnew } = await failedImport(rows(200), 110, { ...how, mode: 'manual' });
			expect([(await runAnew()).status, texts()]).toEqual(['success', ALL]);
			await runAnew();
			expect(texts()).toHaveLength(400);
		},
	);

	test('by a new run by hand of a list that was mended, which says how many it skipped', async () => {
		const { runAnew } = await failedImport(rows(200), 110, {
			options: { concurrency: 1 },
			mode: 'manual',
		});
		const again = await runAnew([{ text: 'new' }, ...rows(200).reverse()]);
		expect([texts(), hintsOf(again)]).toEqual([
			['new', ...ALL],
			[expect.stringMatching(/^Skipped 110 rows/)],
		]);
	});

	test('by Retry on a run by hand that a later run by hand has finished', async () => {
		const { first, press, runAnew } = await failedImport(rows(200), 110, { mode: 'manual' });
		await runAnew();
		await runAnew([{ text: 'another list' }]);
		expect([(await press(first)).status, texts()]).toEqual(['success', ['another list', ...ALL]]);
	});

	test.each(['$now', '$execution.id', 'Math.random()'])(
		'by Retry after a kill, though a value is %s',
		async (value) => {
			const metadata = { values: [{ name: 'at', value: `={{ ${value} }}` }] };
			const { first, press } = await failedImport(rows(200), 110, { killed: true, metadata });
			expect([(await press(first)).status, texts()]).toEqual(['success', ALL]);
		},
	);

	test('when a later step of the loop failed, and the first execution is retried twice', async () => {
		let passes = 0;
		async function laterStep() {
			if (++passes === 6) throw new Error('later');
			return [this.getInputData()];
		}
		const { first, press } = await failedImport(rows(200), Infinity, { looped: true, laterStep });
		await press(first);
		expect([(await press(first)).status, texts()]).toEqual(['success', ALL]);
	});

	test('in the namespace as it was corrected, and a loop that cannot go back says so', async () => {
		scene.standin.namespaces.set('right', { ...TARGET, namespace: 'right' });
		const inRight = () =>
			scene.standin.messages.filter(({ namespace }) => namespace === 'right').length;
		const plain = await failedImport(rows(200), 110);
		plain.credential.namespace = 'right';
		expect([(await plain.press(plain.first)).status, inRight()]).toEqual(['success', 200]);

		const looped = await failedImport(rows(200), 110, { looped: true });
		looped.credential.namespace = 'right';
		expect((await looped.press(looped.first)).data.resultData.error.description).toMatch(
			/Run the workflow anew/,
		);
		expect([(await looped.runAnew()).status, inRight()]).toEqual(['success', 400]);
	});

	test('of 100 equal rows in a loop that is cut from row 40', async () => {
		const { first, press } = await failedImport(Array(100).fill({ text: 'same' }), 40, {
			looped: true,
		});
		expect([(await press(first)).status, texts().length]).toEqual(['success', 100]);
	});

	test('by a second Retry of 1,000 rows, though a search finds 95%', async () => {
		scene.standin.settings.recall = 0.95;
		const { first, press } = await failedImport(rows(1000), 110);
		await press(first);
		expect([(await press(first)).status, texts().length]).toEqual(['success', 1000]);
	});

	test('on a worker without the record: the first Retry goes on, and a second refuses', async () => {
		const { first, press } = await failedImport(rows(200), 110);
		const elsewhere = [0, { folder: 'new' }];
		const refusal = expect.stringMatching(/^Nothing was sent, because .* no record/);

		expect((await press(first, ...elsewhere)).status).toBe('success');
		expect([(await press(first, ...elsewhere)).data.resultData.error.message, texts()]).toEqual([
			refusal,
			ALL,
		]);
	});
});

test("in a loop, the error counts the whole execution's rows", async () => {
	const { first } = await failedImport(rows(40), 25, { looped: true, options: { concurrency: 1 } });
	const { message, description } = first.data.resultData.error;
	expect(`${message} ${description}`).toMatch(
		/25 rows of this execution are stored.* row 26 of the whole list/,
	);
});

describe("when a reply is lost, and the retries go on past Semantik's 5 minutes", () => {
	async function publish() {
		scene.standin.fail('publish', 'unavailable', { retryAfterMs: 60_000, times: 4 });
		const options = { types: scene.process.skippingTypes, retryOnFail: true, waitBetweenTries: 1 };
		scene.standin.fail('publish', 'unavailable', { retryAfterMs: 60_000, times: 3 });
		return await scene.skipping(scene.publish({ text: 'a refund' }, options), 1000);
	}

	test('the message is searched for, and stored once', async () => {
		scene.standin.publish('a refund', { metadata: { by: 'another' } });
		scene.standin.loseReply('publish');
		const { output, warnings } = await publish();
		expect([output, storedIds().length]).toEqual([[{ message_id: storedIds()[1] }], 2]);
		expect(warnings).toEqual([expect.stringMatching(/found to be stored already/)]);
	});

	test('a text that is refused as an anchor does not stop it', async () => {
		scene.standin.settings.refusedAnchor = /refund/;
		scene.standin.intercept('publish', (response) => response.socket.destroy());
		const { output, warnings } = await publish();
		expect([output.length, warnings]).toEqual([1, [expect.stringMatching(/refused to search/)]]);
	});

	test('one that is not found is sent again, with a warning', async () => {
		scene.standin.intercept('publish', (response) => response.socket.destroy());
		const { output, warnings } = await publish();
		expect([output, storedIds().length]).toMatchObject([[{ message_id: storedIds()[0] }], 1]);
		expect(warnings).toEqual([expect.stringMatching(/did not find them, so they were sent again/)]);
	});

	test('one that was only ever refused is not searched for', async () => {
		expect([(await publish()).warnings, searches()]).toEqual([[], 0]);
	});
});

// The Retry button on an execution in which Publish failed, and retries that outlast Semantik's keys.
const { buildWorkflow, plainType, retry, START, startWorkflow } = require('../support/engine');
const { useScene } = require('../support/scene');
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

/** An import that fails after `stored` messages. `press(run)` is Retry, in a new process, `laterMs` later. */
async function failedImport(items, stored, { options, looped, typeVersion = 1.2 } = {}) {
	const publish = action({ textSource: 'field', options }, { typeVersion });
	const definition = looped ? chain(START, node('Loop', 'loop'), publish) : chain(START, publish);
	if (looped) definition.connections.Semantik = { main: [link({ name: 'Loop' })] };
	const { credential } = scene.standin;
	const types = () => ({ ...scene.process.skippingTypes, loop });
	failAfter(stored);
	const first = await startWorkflow(credential, definition, { items, types: types() });
	scene.standin.faults.length = 0;
	async function press(run, laterMs = 600_000) {
		await scene.endProcess();
		await scene.clock.skip(laterMs);
		const again = await retry(buildWorkflow(definition, credential, types()), run, credential);
		scene.standin.faults.length = 0;
		return again;
	}
	return { first, press };
}

describe.each([
	['in version 1', { typeVersion: 1 }],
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
			expect(first.data.resultData.error.description).toMatch(
				/press Retry .* sends only the rest\. A new run would store these again\.$/,
			);
			const second = await press(first, laterMs);
			expect(texts()).toEqual(
				rows(200)
					.map(({ text }) => text)
					.sort(),
			);
			expect(idsOf(second).sort()).toEqual(storedIds());
			expect(searches()).toBeLessThan(40);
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
	expect(first.data.resultData.error.description).toMatch(/May have been stored: item 1/);
	expect([idsOf(await press(first)), texts().length]).toEqual([storedIds(), 3]);
});

test('a key that may not search can still finish an import, with a warning', async () => {
	const { first, press } = await failedImport(rows(20), 10);
	scene.standin.fail('search', 'insufficient_scope', { times: Infinity });
	const { runData } = (await press(first)).data.resultData;
	expect([texts().length, runData.Semantik[0].hints]).toMatchObject([
		20,
		[{ message: expect.stringMatching(/may not search/) }],
	]);
});

describe("when a reply is lost, and the retries go on past Semantik's 5 minutes", () => {
	async function publish() {
		scene.standin.fail('publish', 'unavailable', { retryAfterMs: 60_000, times: 4 });
		const options = { types: scene.process.skippingTypes, retryOnFail: true, waitBetweenTries: 1 };
		scene.standin.fail('publish', 'unavailable', { retryAfterMs: 60_000, times: 3 });
		return await scene.skipping(scene.publish({ text: 'a refund' }, options), 5000);
	}

	test('the message is searched for, and stored once', async () => {
		scene.standin.publish('a refund', { metadata: { by: 'another' } });
		scene.standin.loseReply('publish');
		const { output, warnings } = await publish();
		expect([output, storedIds().length]).toEqual([[{ message_id: storedIds()[1] }], 2]);
		expect(warnings).toEqual([expect.stringMatching(/found to be stored already/)]);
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

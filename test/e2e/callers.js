// Doing what an error says stores each row once, with n8n's own loop, calls and error workflow.
const { SLOW } = require('../support/n8n/editorApi');
const { callOf } = require('../support/n8n/failedImport');
const { until } = require('../support/until');
const { action, chain, itemsOf, link, MANUAL, node } = require('../support/workflows');

const rows = (count) => Array.from({ length: count }, (_, i) => `row ${i}`);
const stamp = (value) =>
	node(
		'Stamp',
		'n8n-nodes-base.set',
		{
			assignments: { assignments: [{ id: '1', name: 'at', type: 'string', value }] },
			includeOtherFields: true,
		},
		{ typeVersion: 3.4 },
	);
const PUBLISH = action({
	textSource: 'field',
	metadata: { values: [{ name: 'at', value: "={{ $json.at ?? 'never' }}" }] },
	options: { concurrency: 1 },
});

function callers(scene) {
	const texts = () => scene.standin.messages.map(({ text }) => text).sort();
	const afterMinutes = () => scene.standin.store.keys.clear();
	const retry = async (id) => (afterMinutes(), await scene.n8n.retry(id));

	/** Runs `steps` by hand on `list`, with `batch` in a loop. Semantik refuses the message after the first `count`. */
	async function failedRun(list, count, steps, batch) {
		const loop = batch
			? [node('Loop', 'n8n-nodes-base.splitInBatches', { batchSize: batch }, { typeVersion: 3 })]
			: [];
		const definition = chain(MANUAL, ...itemsOf(list.map((text) => ({ text }))), ...loop, ...steps);
		if (batch) {
			definition.connections.Loop = { main: [[], link(steps[0])] };
			definition.connections[steps.at(-1).name] = { main: [link(loop[0])] };
		}
		scene.standin.intercept('publish', (_, serve) => serve(), count);
		scene.standin.fail('publish', 'spend_cap_reached');
		return await scene.n8n.run(definition, scene.credentials);
	}

	test.each([
		[
			'a loop calls it for four rows, and the third, equal to the first, fails',
			['server down', 'disk full', 'server down', 'cpu high'],
			2,
			{ batch: 1 },
		],
		[
			'a later step fails after the first batch',
			[...'abcdae'],
			Infinity,
			{ batch: 3, laterFails: true },
		],
		[
			'it runs once for each of six equal rows, and the fourth fails',
			Array(6).fill('same'),
			3,
			{ mode: 'each' },
		],
		['a step before Publish adds the time', rows(20), 12, { stamps: true }],
	])(
		'Retry on the caller of a sub-workflow stores each row once when %s',
		async (_, list, count, { batch, mode, stamps, laterFails }) => {
			const call = await callOf(scene, [...(stamps ? [stamp('={{ $now }}')] : []), PUBLISH], {
				mode,
			});
			// A search stands for any later step.
			const later = action(
				{ operation: 'search', about: 'a', output: 'perInput' },
				{ name: 'Later', executeOnce: true },
			);
			if (laterFails) scene.standin.fail('search', 'spend_cap_reached');
			const first = await failedRun(list, count, laterFails ? [call, later] : [call], batch);
			expect(first.status).toBe('error');
			expect([(await retry(first.id)).error, texts()]).toEqual([undefined, list.toSorted()]);
		},
	);

	test('a second run by hand with another time asks, and the Retry that it names sends only the rest', async () => {
		const first = await failedRun(rows(20), 12, [stamp('={{ $now }}'), PUBLISH]);
		afterMinutes();
		const { error } = await scene.n8n.finished(await scene.n8n.startManually(first.workflowId));
		expect([error.message, texts().length]).toEqual([
			expect.stringMatching(/^Nothing was sent.*Metadata "at"/),
			12,
		]);
		await retry(/press Retry on execution (\d+)/.exec(error.description)[1]);
		expect(texts()).toEqual(rows(20).sort());
	});

	test('a second Retry is refused while the first runs', async () => {
		const first = await failedRun(rows(100), 20, [PUBLISH]);
		let goOn;
		scene.standin.intercept('publish', (_, serve) => (goOn = serve));
		const running = retry(first.id);
		await until(() => goOn, SLOW);
		const { error } = await retry(first.id);
		goOn();
		expect([error?.message, (await running).error, texts()]).toEqual([
			expect.stringMatching(/another Retry .* still running/),
			undefined,
			rows(100).sort(),
		]);
	});

	test('a call that does not wait names its own Retry, which sends only the rest', async () => {
		const call = await callOf(scene, [PUBLISH], { options: { waitForSubWorkflow: false } });
		await failedRun(rows(4), 2, [call]);
		const [sub] = await scene.n8n.executions(call.parameters.workflowId.value, 'error', 1);
		expect((await scene.n8n.finished(sub.id)).error.message).toMatch(
			/press Retry on this execution/,
		);
		expect([(await retry(sub.id)).error, texts()]).toEqual([undefined, rows(4)]);
	});

	test('an error workflow stores the same text for a failure and for its Retry', async () => {
		const errorWorkflow = await scene.errorWorkflow(
			chain(node('Error', 'n8n-nodes-base.errorTrigger'), action({ text: 'the import failed' })),
		);
		const hook = node(
			'Hook',
			'n8n-nodes-base.webhook',
			{ httpMethod: 'POST', path: 'fails' },
			{ typeVersion: 2, webhookId: 'fails' },
		);
		const failure = node('Fail', 'n8n-nodes-base.stopAndError', { errorMessage: 'a step' });
		const id = await scene.publish({ ...chain(hook, failure), settings: { errorWorkflow } });
		await scene.n8n.webhook('fails', {});
		await scene.n8n.executions(errorWorkflow, 'success', 1);
		await retry((await scene.n8n.executionIds(id, 'error'))[0]);
		await scene.n8n.executions(errorWorkflow, 'success', 2);
		expect(texts()).toHaveLength(2);
	});
}

module.exports = { callers };

// A new execution is new data. Only a run by hand skips rows, and only those of a run by hand that failed.
const { randomUUID } = require('node:crypto');
const { buildWorkflow, execute, plainType, retry, START } = require('../support/engine');
const { useScene } = require('../support/scene');
const { delay } = require('../support/until');
const { action, chain, node, outputOf } = require('../support/workflows');

const scene = useScene();
const rows = (count) => Array.from({ length: count }, (_, i) => `row ${i}`);
const stored = () => scene.standin.messages.length;
const withMetadata = (values) => ({
	metadata: { values: Object.entries(values).map(([name, value]) => ({ name, value })) },
});

/** A workflow of our node and a later step. Each of its calls runs it on texts or items, 5 minutes after the last. */
function workflowOf(parameters, settings) {
	const step = action(
		{ textSource: 'field', options: { concurrency: 1 }, ...parameters },
		settings,
	);
	const definition = { ...chain(START, step, node('Later', 'later')), id: randomUUID() };
	const { credential } = scene.standin;
	function build(laterFails) {
		const later = plainType(async function () {
			if (laterFails) throw new Error('a later step failed');
			return [this.getInputData()];
		});
		return buildWorkflow(definition, credential, { ...scene.process.types, later });
	}
	const runAs =
		(mode) =>
		async (list, { laterFails, failsAt, endsAt } = {}) => {
			const { standin } = scene;
			standin.store.keys.clear();
			if (failsAt !== undefined) {
				standin.intercept('publish', (_, serve) => serve(), failsAt);
				standin.fail('publish', 'spend_cap_reached', { times: Infinity });
			}
			await delay(2);
			const items = list.map((each) => ({
				json: typeof each === 'string' ? { text: each } : each,
			}));
			const run = await execute(build(laterFails), START, items, credential, mode, endsAt);
			standin.faults.length = 0;
			const { error, runData } = run.data.resultData;
			const hints = runData.Semantik[0].hints?.map(({ message }) => message) ?? [];
			return { data: run.data, error, hints, output: outputOf(runData, 'Semantik') };
		};
	return {
		webhook: runAs('webhook'),
		byHand: runAs('manual'),
		press: (run) => retry(build(), run, credential),
	};
}

describe('an execution that a trigger started sends every row', () => {
	test.each([
		['Publish', {}],
		['Route', { operation: 'route', roles: { values: [{ name: 'A', examples: 'apple' }] } }],
	])(
		'of %s, after a list that shares two rows and failed in a later step',
		async (_, parameters) => {
			const { webhook } = workflowOf(parameters);
			await webhook(['apple', 'pear', 'plum'], { laterFails: true });
			await webhook(['apple', 'pear', 'fig']);
			expect(stored()).toBe(6);
		},
	);

	test('each day, with Continue and one bad row', async () => {
		const { webhook } = workflowOf({}, { onError: 'continueRegularOutput' });
		for (let day = 0; day < 3; day++) await webhook(['', ...rows(3)]);
		expect(stored()).toBe(9);
	});

	test('and leaves the record of a failed execution to its Retry', async () => {
		const { webhook, byHand, press } = workflowOf();
		const first = await webhook(rows(20), { failsAt: 12 });
		await webhook(rows(20));
		await byHand(rows(20));
		await press(first);
		await press(first);
		expect(stored()).toBe(60);
	});

	test('and leaves the record of a run by hand to the next run by hand', async () => {
		const { webhook, byHand } = workflowOf();
		await byHand(rows(20), { failsAt: 12 });
		await webhook(rows(20));
		await byHand(rows(20));
		expect(stored()).toBe(40);
	});

	test('also in its Retry, beside an execution that began in the same millisecond', async () => {
		const { webhook, press } = workflowOf();
		const now = jest.spyOn(Date, 'now').mockReturnValue(Date.now());
		const twins = [await webhook(rows(4), { failsAt: 1 }), await webhook(rows(4), { failsAt: 3 })];
		now.mockRestore();
		for (const run of twins) await press(run);
		expect(stored()).toBe(8);
	});
});

describe.each([
	['a value of its own', withMetadata({ at: '={{ $now }}', by: '={{ $json.customer }}' })],
	['a part of a value', withMetadata({ by: '={{ $json.customer + "@" + $now.toMillis() }}' })],
	[
		'a part of the JSON',
		{ metadataMode: 'json', metadataJson: '={{ { at: new Date(), by: $json.customer } }}' },
	],
])('with the time as %s', (_, parameters) => {
	const listOf = (...customers) => customers.map((customer) => ({ text: 'a refund', customer }));

	test.each(['webhook', 'byHand'])(
		"other customers' rows with the same text are stored (%s)",
		async (how) => {
			const run = workflowOf(parameters)[how];
			await run(listOf('a', 'b'), { laterFails: true });
			if (how === 'byHand')
				expect((await run(listOf('c', 'd'))).error.message).toMatch(/^Nothing was sent/);
			const { output } = await run(listOf('c', 'd'));
			expect(output.map(({ message_id }) => message_id)).toEqual(
				scene.standin.messages.slice(2).map(({ id }) => id),
			);
		},
	);

	test('a run by hand skips the rows of the same customers', async () => {
		const { byHand } = workflowOf(parameters);
		await byHand(listOf('a', 'b', 'c'), { failsAt: 2 });
		const { hints } = await byHand(listOf('c', 'b', 'a'));
		expect([stored(), hints]).toEqual([3, [expect.stringMatching(/^Skipped 2 rows/)]]);
	});
});

describe('a run by hand', () => {
	test('keeps the record of a failed run until one complete run has met all of its rows', async () => {
		const { byHand } = workflowOf();
		await byHand(rows(20), { failsAt: 12 });
		await byHand(rows(3));
		await byHand(rows(21));
		expect(stored()).toBe(21);
		await byHand(rows(21));
		expect(stored()).toBe(42);
	});

	test('skips nothing for a run that succeeded, or that Retry has finished', async () => {
		const { byHand, press } = workflowOf();
		await press(await byHand(rows(4), { failsAt: 2 }));
		await byHand(rows(4));
		await byHand(rows(4));
		expect(stored()).toBe(12);
	});

	describe.each([
		["the execution's ID", '={{ $execution.id }}'],
		["an earlier step's time", '={{ $json.at }}'],
	])('that has the texts of a failed run, with %s as a value,', (_, at) => {
		const stamped = () => rows(20).map((text) => ({ text, at: String(performance.now()) }));
		let workflow, first, second;
		beforeEach(async () => {
			workflow = workflowOf(withMetadata({ by: 'a', at }));
			first = await workflow.byHand(stamped(), { failsAt: 12 });
			second = await workflow.byHand(stamped());
		});

		test('sends nothing, and names the value and both ways on', () => {
			expect([stored(), second.error.message, second.error.description]).toEqual([
				12,
				expect.stringMatching(
					/^Nothing was sent, because execution \d+ .* value of Metadata "at"$/,
				),
				expect.stringMatching(/press Retry on execution \d+.*by hand once more\.$/),
			]);
		});

		test('is finished by Retry on the failed run, and not by one on the run that asked', async () => {
			expect([(await workflow.press(second)).status, stored()]).toEqual(['error', 12]);
			expect([(await workflow.press(first)).status, stored()]).toEqual(['success', 20]);
		});

		test('stores all as new when it is run once more', async () => {
			expect([(await workflow.byHand(stamped())).error, stored()]).toEqual([undefined, 32]);
		});
	});

	test('goes on from a run that Execute step has ended at this node, until a run has reached the later steps', async () => {
		const { byHand } = workflowOf();
		await byHand(rows(4), { endsAt: 'Semantik' });
		await byHand(rows(4), { endsAt: 'Semantik' });
		expect([(await byHand(rows(4))).output.length, stored()]).toEqual([4, 4]);
		await byHand(rows(4), { endsAt: 'Later' });
		await byHand(rows(4));
		expect(stored()).toBe(12);
	});

	const ticket = (i) => ({ customer: `C${i}`, text: `row ${i}`, note: '', cc: null });
	const withText = (text) => workflowOf({ textSource: 'value', text });

	test.each([
		['={{ $json.customer }}: {{ $json.txet }}', '$json.txet'],
		["={{ $json.subject + ': ' + $json.text }}", '$json.subject'],
		["={{ $json.customer }}: {{ $json['a b'].trim() }}", "$json['a b']"],
		["={{ $json.customer }}: {{ $('Start').first().json.txet }}", "$('Start').first().json.txet"],
	])('is refused for the Text %s, of which a webhook warns', async (text, field) => {
		const [{ byHand, webhook }, list] = [withText(text), [0, 1].map(ticket)];
		const words = expect.stringContaining(`${field} in Text is missing in all 2 rows`);
		expect([(await byHand(list)).error.message, stored()]).toEqual([words, 0]);
		expect((await webhook(list)).hints).toEqual([words]);
	});

	test.each([
		'={{ $json.text }} {{ $json.note }} {{ $json.cc }}',
		"={{ $json.text }} {{ $json.subject ?? '' }}",
		'={{ $json.text }} {{ $json.text.length }}',
		'={{ $json.text }} {{ $json.rare }}',
	])('takes the Text %s', async (text) => {
		const { error, hints } = await withText(text).byHand([ticket(0), { ...ticket(1), rare: 'a' }]);
		expect([error, hints, stored()]).toEqual([undefined, [], 2]);
	});

	test('takes metadata from a column that is there, and empty in every row', async () => {
		const { byHand } = workflowOf(
			withMetadata({ note: '={{ $json.note }}', cc: '={{ $json.cc }}' }),
		);
		expect([(await byHand([0, 1].map(ticket))).error, stored()]).toEqual([undefined, 2]);
	});

	test('is refused for a metadata value that every row lacks, of which a webhook only warns', async () => {
		const { byHand, webhook } = workflowOf(withMetadata({ tag: '={{ $json.tag }}' }));
		expect((await byHand(rows(2))).error.message).toMatch(/"tag" is missing in all 2/);
		expect([(await webhook(rows(2))).hints, stored()]).toEqual([
			[expect.stringMatching(/"tag" is empty/)],
			2,
		]);
	});
});

describe('the error', () => {
	const wordsOf = ({ error }) => `${error.message}. ${error.description}`;

	test.each([
		[
			'webhook',
			/press Retry on this execution.*Executions tab.*new execution would store every row again/,
		],
		[
			'byHand',
			/run the workflow by hand again: that skips each stored row whose text and metadata are the same.*Executions tab/,
		],
	])('says which rule applies, and where Retry is (%s)', async (how, words) => {
		expect(wordsOf(await workflowOf()[how](rows(4), { failsAt: 2 }))).toMatch(words);
	});

	test.each(['webhook', 'byHand'])(
		'says first that the record could not be written, and its advice works (%s)',
		async (how) => {
			const workflow = workflowOf();
			scene.standin.intercept('publish', (_, serve) => serve(), 5);
			scene.standin.intercept('publish', (_, serve) => serve((scene.process.disk.readOnly = true)));
			const first = await workflow[how](rows(20), { failsAt: 6 });
			expect(wordsOf(first)).toMatch(
				/12 rows .* stored\. The record of them could not be written \(EROFS\)\. Mend the cause and press Retry on this execution, once/,
			);
			await workflow.press(first);
			const second = await workflow.press(first);
			expect([stored(), second.data.resultData.error.message]).toEqual([
				20,
				expect.stringMatching(/^Nothing was sent/),
			]);
		},
	);
});

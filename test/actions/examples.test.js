// Teach, Forget, Classify and Check. The stand-in matches words here, and e2e/meaning.test.js has a model.
const { vote } = require('../../dist/nodes/Semantik/actions/examples/vote');
const { BASE_TYPES, buildWorkflow, execute, START } = require('../support/engine');
const { seeded } = require('../support/random');
const { useScene } = require('../support/scene');
const { action, chain } = require('../support/workflows');

const scene = useScene();
const CONTINUE = { onError: 'continueRegularOutput' };
const TABLE = [
	['invoice is wrong', 'Billing'],
	['invoice copy please', 'Billing'],
	['parcel is late', 'Delivery'],
	['parcel was lost', 'Delivery'],
];

const stepOf = (operation, more) => ({
	resource: operation === 'classify' ? 'message' : 'example',
	operation,
	textSource: 'field',
	label: '={{ $json.team }}',
	examplesNamespace: 'examples',
	...more,
});
/** A row is a text, or a text and its team. */
const run = (operation) => (rows, parameters, settings) => {
	const items = rows.map((row) =>
		typeof row === 'string' ? { text: row } : { text: row[0], team: row[1] },
	);
	return scene.skipping(
		scene.publish(stepOf(operation, parameters), {
			items,
			types: scene.process.skippingTypes,
			...settings,
		}),
	);
};
const [teach, forget, classify, check] = ['teach', 'forget', 'classify', 'check'].map(run);
const labelsOf = async (...args) => (await classify(...args)).output.map(({ label }) => label);
const storedTexts = () => scene.standin.messages.flatMap(({ text }) => text ?? []);
const wordsOf = ({ error }) => `${error.message}. ${error.description}`;
const counts = (added, corrected, already_known) => [
	{ new: added, corrected, already_known, skipped: [] },
];
/** Stores an example as an earlier Teach has. */
const seedExample = (text, label, { set = 'default', at = 1 } = {}) =>
	scene.standin.seed(text, {
		namespace: 'examples',
		metadata: { n8n_example_set: set, label, taught_at: new Date(at).toISOString() },
	});

describe('Teach', () => {
	test('ends when the examples can be found, and stores nothing when it is run again', async () => {
		scene.standin.settings.indexLagMs = 20_000;
		expect((await teach(TABLE)).output).toEqual(counts(4, 0, 0));
		expect(await labelsOf(['my invoice', 'my parcel'])).toEqual(['Billing', 'Delivery']);
		await scene.clock.skip(600_000);
		const stored = scene.standin.messages.length;
		expect([(await teach(TABLE)).output, scene.standin.messages.length]).toEqual([
			counts(0, 0, 4),
			stored,
		]);
	});

	test('corrects a label, from A to B and back, and after Forget teaches it anew', async () => {
		await teach(TABLE);
		for (const label of ['Delivery', 'Billing', 'Delivery']) {
			expect((await teach([['Invoice  is wrong ', label]])).output).toEqual(counts(0, 1, 0));
			expect(await labelsOf(['invoice is wrong'])).toEqual([label]);
		}
		expect((await forget(['invoice is wrong', 'never taught'])).output).toEqual([
			{ forgotten: 1, not_known: 1 },
		]);
		expect((await classify(['invoice is wrong'])).output).toMatchObject([
			{ nearest_example: 'invoice copy please' },
		]);
		expect((await teach([['invoice is wrong', 'Delivery']])).output).toEqual(counts(1, 0, 0));
	});

	test('supersedes a version from a machine whose clock is ahead', async () => {
		seedExample('invoice', 'Delivery', { at: Date.now() + 86_400_000 });
		await teach([['invoice', 'Billing']]);
		expect(await labelsOf(['invoice'])).toEqual(['Billing']);
	});

	test('keeps line breaks, and spells a label as it was first taught', async () => {
		await teach([
			['Hello,\nmy invoice\nThanks', 'Billing'],
			['invoice copy', ' BILLING '],
		]);
		await teach([['kettle broke', 'billing']]);
		expect([storedTexts()[0], await labelsOf(['invoice copy', 'kettle'])]).toEqual([
			'Hello,\nmy invoice\nThanks',
			['Billing', 'Billing'],
		]);
	});

	test.each([
		[
			'an empty label',
			[
				['a1', 'A'],
				['a2', ' '],
				['a3', ''],
			],
			/Label.*Refused: items 1-2.*item 1 is row 2/,
		],
		[
			'an empty text',
			[
				['a1', 'A'],
				['', 'A'],
			],
			/is empty.*row 2/,
		],
		[
			'one text with two labels',
			[
				['a1', 'A'],
				['a2', 'A'],
				['A1 ', 'B'],
			],
			/^Rows 1 and 3 have the same text, with the labels "A" and "B"/,
		],
	])('refuses %s before anything is stored, naming the rows', async (_, rows, words) => {
		expect([wordsOf(await teach(rows)), scene.standin.log]).toEqual([
			expect.stringMatching(words),
			[],
		]);
	});

	test('under Continue teaches neither label of a text that has two, and the other rows', async () => {
		const { output } = await teach(
			[
				['a1', 'A'],
				['a2', 'A'],
				['a1', 'B'],
				['a2', 'a'],
				['a1', 'A'],
			],
			{},
			CONTINUE,
		);
		expect([output, storedTexts()]).toEqual([
			[...counts(1, 0, 1), ...Array(3).fill({ error: expect.stringMatching(/^Rows 1 and 3/) })],
			['a2'],
		]);
	});

	test.each([
		['', /Examples Namespace/],
		['Global', /"global", which other customers can read/],
		['tickets', /"tickets" holds ordinary messages/],
		['exampels', /does not know the Examples Namespace "exampels"/],
	])('refuses the namespace "%s"', async (examplesNamespace, words) => {
		scene.standin.seed('where is my parcel');
		const { error } = await teach(TABLE, { examplesNamespace: `={{ " ${examplesNamespace}" }}` });
		expect([error.message, scene.standin.messages.length]).toEqual([
			expect.stringMatching(words),
			1,
		]);
	});

	test('skips and names a text that Semantik cannot search for', async () => {
		scene.standin.settings.refusedAnchor = /ok thanks/;
		const { output } = await teach([...TABLE, ['ok thanks', 'Billing'], ['👍', 'Billing']]);
		expect(output).toMatchObject([{ new: 4, skipped: [{ row: 5 }, { row: 6 }] }]);
	});

	test('that failed half way stores only the rest when it is run again, also before the index has the first', async () => {
		scene.standin.settings.indexLagMs = 30_000;
		scene.standin.intercept('publish', (_, serve) => serve(), 3);
		scene.standin.fail('publish', 'spend_cap_reached');
		const options = { concurrency: 1 };
		expect(wordsOf(await teach(TABLE, { options }))).toMatch(
			/spending cap.*stores only what is missing/,
		);
		expect([(await teach(TABLE)).error, storedTexts().sort()]).toEqual([
			undefined,
			TABLE.map(([text]) => text).sort(),
		]);
	});

	test('fails if the examples do not become searchable', async () => {
		scene.standin.settings.indexLagMs = Infinity;
		expect(wordsOf(await teach(TABLE))).toMatch(
			/are stored, but Semantik has not made them searchable/,
		);
	});

	test.each([1, 2, 3])(
		'and Forget, in any order, leave each text with its latest label (seed %d)',
		async (seed) => {
			const { pick, below } = seeded(seed);
			const [texts, latest] = [['apple', 'pear', 'plum'], new Map()];
			await teach([['fig', 'A']]);
			for (let step = 0; step < 12; step++) {
				const [text, label] = [pick(texts), pick(['A', 'B', null])];
				if (below(3) === 0) scene.standin.loseReply('publish');
				await (label ? teach([[text, label]]) : forget([text]));
				latest.set(text, label);
				expect(await labelsOf(texts)).toEqual(texts.map((each) => latest.get(each) ?? null));
			}
		},
	);
});

describe('Classify', () => {
	beforeEach(() => teach(TABLE));

	test('gives each item in order with its fields and binary data, for one search, and stores nothing', async () => {
		const binary = { file: { data: 'YQ==', mimeType: 'text/plain' } };
		scene.standin.settings.scoreNoise = 0.0005;
		seedExample('voucher for shipping', 'Billing');
		seedExample('shipping for voucher', 'Delivery');
		const items = ['late parcel today', 'shipping voucher'].map((text, id) => ({
			json: { id, text },
			binary,
		}));
		const { credential, log } = scene.standin;
		log.length = 0;
		const workflow = buildWorkflow(chain(START, action(stepOf('classify'))), credential);
		const [output] = (await execute(workflow, START, items, credential)).data.resultData.runData
			.Semantik[0].data.main;
		expect(output).toMatchObject([
			{
				binary,
				json: {
					id: 0,
					label: 'Delivery',
					best_guess: 'Delivery',
					confidence: 1,
					nearest_example: 'parcel is late',
					score: expect.closeTo(0.82, 1),
				},
			},
			{ binary, json: { id: 1, label: null, best_guess: expect.any(String) } },
		]);
		expect(log.map(({ endpoint }) => endpoint)).toEqual(['search', 'search']);
	});

	test('gives a taught text its label among many that are nearly the same, whatever the minimums', async () => {
		for (let i = 0; i < 30; i++) seedExample(`${'the '.repeat(i + 1)}parcel is late`, 'Billing');
		expect(
			await labelsOf(['Parcel is late'], { options: { minScore: 2, minConfidence: 1 } }),
		).toEqual(['Delivery']);
	});

	test('obeys Minimum Confidence and Minimum Score', async () => {
		expect(await labelsOf(['wrong late'], { options: { minConfidence: 0.4 } })).toEqual([
			expect.any(String),
		]);
		expect(
			await labelsOf(['my parcel', 'the parcel is late'], { options: { minScore: 0.9 } }),
		).toEqual([null, 'Delivery']);
	});

	test('judges a long text by its start, and is unsure of one that is refused or near nothing', async () => {
		scene.standin.settings.refusedAnchor = /ok thanks/;
		const { output } = await classify(
			[
				`${'parcel '.repeat(700)}${'invoice '.repeat(9000)}`,
				...Array(20).fill('ok thanks'),
				'weather',
			],
			{},
			CONTINUE,
		);
		expect(output).toMatchObject([
			{ label: 'Delivery', text_cut: true },
			...Array(20).fill({ label: null, reason: expect.stringMatching(/cannot search/) }),
			{ label: null, reason: expect.stringMatching(/No example is near/) },
		]);
	});

	test.each([
		{ examplesNamespace: 'exampels' },
		{ examplesNamespace: 'tickets' },
		{ options: { exampleSet: 'urgency' } },
	])('with %j is an error that says to run Teach', async (parameters) => {
		scene.standin.seed('parcel');
		expect(wordsOf(await classify(['parcel'], parameters))).toMatch(/run Teach/i);
	});

	test('keeps sets apart, and looks past superseded versions and other sets', async () => {
		for (let i = 0; i < 150; i++) {
			seedExample(`parcel today ${'the '.repeat(i)}`, 'Urgent', { set: 'urgency' });
			seedExample('parcel today', i === 149 ? undefined : 'Billing', { at: i + 1 });
		}
		expect(await labelsOf(['a parcel today'])).toEqual(['Delivery']);
		expect(await labelsOf(['a parcel today'], { options: { exampleSet: ' Urgency' } })).toEqual([
			'Urgent',
		]);
	});

	test('says so if they fill even the largest page', async () => {
		for (let i = 0; i < 1000; i++) seedExample('parcel today', 'Urgent', { set: 'urgency' });
		const { output, warnings } = await classify(['a parcel today']);
		expect([output[0].label, output[0].reason, warnings[0]]).toEqual([
			null,
			...Array(2).fill(expect.stringMatching(/other sets filled the search/)),
		]);
	});

	test("as an agent's tool gives only the verdict", async () => {
		const type = 'n8n-nodes-semantik.semantikTool';
		const { output } = await classify(
			['my parcel'],
			{},
			{ type, types: { [type]: BASE_TYPES['n8n-nodes-semantik.semantik'] } },
		);
		expect(Object.keys(output[0])).toEqual([
			'label',
			'best_guess',
			'confidence',
			'nearest_example',
			'score',
		]);
	});
});

describe('the vote', () => {
	const near = (label, count, best) =>
		Array.from({ length: count }, (_, i) => ({
			text: `${label}${i}`,
			label,
			score: best - i * 0.001,
		}));

	test('gives a label with three examples the text that is nearer to them than to 300 others', () => {
		expect(vote([...near('rare', 3, 0.8), ...near('common', 300, 0.77)])).toMatchObject({
			label: 'rare',
			confidence: expect.closeTo(0.9, 0.5),
		});
	});

	test('is the same under a model that squeezes all scores towards 1', () => {
		const neighbours = [...near('a', 2, 0.6), ...near('b', 4, 0.57), ...near('c', 30, 0.4)];
		const squeezed = neighbours.map((each) => ({ ...each, score: 0.75 + each.score / 4 }));
		expect(vote(squeezed).confidence).toBeCloseTo(vote(neighbours).confidence, 6);
	});
});

test('Check judges each row without its own example, stores nothing, and draws labels as text', async () => {
	const tricky = '<script>alert(1)</script>';
	const rows = [
		...TABLE,
		['parcel tracking', 'delivery'],
		['invoice copy again please', tricky],
		['weather', 'Billing'],
	];
	await teach(rows);
	const stored = scene.standin.messages.length;
	const result = await check(rows);
	expect([result.output.length, scene.standin.messages.length]).toEqual([1, stored]);
	expect(result.output[0]).toMatchObject({
		rows: 7,
		right: 4,
		wrong: 2,
		unsure: 1,
		by_label: [
			{ label: 'Billing', rows: 3 },
			{ label: 'Delivery', right: 3 },
			{ label: tricky, wrong: 1 },
		],
		confused_most: expect.arrayContaining([
			expect.objectContaining({ label: tricky, taken_for: 'Billing', rows: 1 }),
		]),
		look_mislabelled: expect.arrayContaining([
			expect.objectContaining({ row: 6, looks_like: 'Billing' }),
		]),
		by_minimum_confidence: expect.arrayContaining([
			expect.objectContaining({ minimum_confidence: 0, unsure: 1 }),
		]),
		suggested_minimum_score: expect.any(Number),
	});
	const [[{ binary }]] = JSON.parse(result.stored).data.resultData.runData.Semantik[0].data.main;
	const picture = Buffer.from(binary.confusions.data, 'base64').toString();
	expect([binary.confusions.mimeType, picture.split('\n').slice(-5, -1)]).toEqual([
		'text/plain',
		[
			'      1      2      3 unsure',
			`      ·    1 █      ·      ·   1  ${tricky}`,
			'    1 ▒    1 ▒      ·    1 ▒   2  Billing',
			'      ·      ·    3 █      ·   3  Delivery',
		],
	]);
});

const { vote } = require('../../../dist/nodes/Semantik/actions/examples/vote');
const { BASE_TYPES, buildWorkflow, execute, START } = require('../../support/engine');
const { useScene } = require('../../support/scene');
const { CONTINUE, stepOf, TABLE, teaching, wordsOf } = require('../../support/teaching');
const { action, chain } = require('../../support/workflows');

const scene = useScene();
const { teach, forget, classify, labelsOf, seedUnlisted } = teaching(scene);

describe('Classify', () => {
	beforeEach(() => {
		// As with a real model, unrelated examples are found too, with lower scores.
		scene.standin.settings.commonPart = 1;
		return teach(TABLE);
	});

	test('gives each item in order with its fields and binary data, for one search, and stores nothing', async () => {
		const binary = { file: { data: 'YQ==', mimeType: 'text/plain' } };
		await teach([
			['voucher for shipping', 'Billing'],
			['shipping for voucher', 'Delivery'],
		]);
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
					confidence: expect.closeTo(1, 1),
					nearest_example: 'parcel is late',
					score: expect.closeTo(0.9, 1),
				},
			},
			{ binary, json: { id: 1, label: null, best_guess: expect.any(String) } },
		]);
		expect(log.map(({ endpoint }) => endpoint)).toEqual(['search', 'search']);
	});

	test('is unsure of a text with one weak neighbour', async () => {
		await teach(
			[
				['kettle broke', 'Returns'],
				['toaster', 'Sales'],
			],
			{ options: { exampleSet: 'b' } },
		);
		scene.standin.settings.searchBar = 0.4;
		const { output } = await classify(['kettle music festival'], { options: { exampleSet: 'b' } });
		expect(output).toMatchObject([
			{ label: null, best_guess: 'Returns', confidence: expect.closeTo(0, 1) },
		]);
	});

	test('gives a taught text its label among many that are nearly the same, whatever the minimums', async () => {
		await teach(
			Array.from({ length: 30 }, (_, i) => [`${'the '.repeat(i + 1)}parcel is late`, 'Billing']),
		);
		expect(
			await labelsOf(['Parcel is late'], { options: { minScore: 2, minConfidence: 1 } }),
		).toEqual(['Delivery']);
	});

	test('obeys Minimum Confidence and Minimum Score', async () => {
		expect(await labelsOf(['wrong late'], { options: { minConfidence: 0.2 } })).toEqual([
			expect.any(String),
		]);
		expect(
			await labelsOf(['my parcel', 'the parcel is late'], { options: { minScore: 0.95 } }),
		).toEqual([null, 'Delivery']);
	});

	test('judges a long text by its start, and is unsure of one that is refused or near nothing', async () => {
		Object.assign(scene.standin.settings, { refusedAnchor: /ok thanks/, searchBar: 0.5 });
		const long = `${'parcel '.repeat(700)}${'invoice '.repeat(9000)}`;
		const { output } = await classify(
			[long, ...Array(20).fill('ok thanks'), 'weather'],
			{},
			CONTINUE,
		);
		expect(output).toMatchObject([
			{ best_guess: 'Delivery', text_cut: true },
			...Array(20).fill({ label: null, reason: expect.stringMatching(/cannot search/) }),
			{ label: null, reason: expect.stringMatching(/No example is near/) },
		]);
	});

	test('fails if Semantik refuses every text of a list', async () => {
		scene.standin.settings.refusedAnchor = /ok thanks/;
		const texts = ['ok thanks', 'ok thanks again'];
		expect(wordsOf(await classify(texts))).toMatch(/refused to search for each of the 2 texts/);
		expect((await classify(texts, {}, CONTINUE)).output).toEqual(
			texts.map((text) => ({ text, error: expect.any(String) })),
		);
	});

	test.each([
		{ examplesNamespace: 'exampels' },
		{ examplesNamespace: 'tickets' },
		{ options: { exampleSet: 'urgency' } },
	])('with %j is an error that says to run Teach', async (parameters) => {
		scene.standin.seed('parcel');
		expect(wordsOf(await classify(['parcel'], parameters))).toMatch(/run Teach/i);
	});

	test('with one label is an error that says to teach another, until that is done', async () => {
		const taught = await forget(['parcel is late', 'parcel was lost']);
		expect([taught.warnings, wordsOf(await classify(['my invoice']))]).toEqual([
			[expect.stringMatching(/only one label/)],
			expect.stringMatching(/only the label "Billing".*Teach texts that are not "Billing" too/),
		]);
		await teach([['weather', 'other']]);
		scene.standin.settings.searchBar = 0.5;
		expect((await classify(['my invoice'])).output).toMatchObject([{ best_guess: 'Billing' }]);
	});

	test('keeps sets apart, and looks past superseded versions and other sets', async () => {
		for (let i = 0; i < 150; i++) {
			seedUnlisted(`parcel today ${'the '.repeat(i)}`, i ? 'Urgent' : 'Calm', { set: 'urgency' });
			seedUnlisted('parcel today', i === 149 ? undefined : 'Billing', { at: i + 1 });
		}
		expect(await labelsOf(['a parcel today'])).toEqual(['Delivery']);
		expect(
			(await classify(['a parcel today'], { options: { exampleSet: ' Urgency' } })).output,
		).toMatchObject([{ best_guess: 'Urgent' }]);
	});

	test('says so if they fill even the largest page', async () => {
		for (let i = 0; i < 1000; i++) seedUnlisted('parcel today', 'Urgent', { set: 'urgency' });
		const { output, warnings } = await classify(['a parcel today']);
		expect([output[0].label, output[0].reason, warnings[0]]).toEqual([
			null,
			...Array(2).fill(expect.stringMatching(/other sets filled the search/)),
		]);
	});

	const FIRST = {
		text: 'my parcel',
		label: 'x',
		best_guess: 'x',
		reason: 'of the first',
		text_cut: true,
	};
	test("with Put Result in Field leaves an earlier Classify's fields as they are", async () => {
		const { output, warnings } = await classify([FIRST], { options: { resultField: 'team' } });
		expect([output, warnings]).toEqual([
			[{ ...FIRST, team: expect.objectContaining({ label: 'Delivery' }) }],
			[],
		]);
	});

	test("without it keeps no reason of an earlier Classify, but a table's own", async () => {
		const { output } = await classify([FIRST, { text: 'my parcel', reason: 'own' }]);
		expect(output.map(({ reason, text_cut }) => [reason, text_cut])).toEqual([
			[undefined, undefined],
			['own', undefined],
		]);
	});

	test("as an agent's tool gives only the verdict, and no other customer's text", async () => {
		const type = 'n8n-nodes-semantik.semantikTool';
		const { output } = await classify(
			['my parcel'],
			{},
			{ type, types: { [type]: BASE_TYPES['n8n-nodes-semantik.semantik'] } },
		);
		expect(Object.keys(output[0])).toEqual(['label', 'best_guess', 'confidence', 'score']);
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
		expect(vote([...near('rare', 3, 0.8), ...near('common', 300, 0.77)]).label).toBe('rare');
	});

	test('goes to nobody if no example stands out, though all have one label', () => {
		expect(vote(near('a', 40, 0.3)).confidence).toBeLessThan(0.1);
	});

	test('is the same under a model that squeezes all scores towards 1', () => {
		const neighbours = [...near('a', 2, 0.6), ...near('b', 4, 0.57), ...near('c', 30, 0.48)];
		const squeezed = neighbours.map((each) => ({ ...each, score: 0.75 + each.score / 4 }));
		expect(vote(squeezed).confidence).toBeCloseTo(vote(neighbours).confidence, 6);
	});
});

// Teach, Forget and Get Many. The stand-in matches words here, and e2e/meaning.test.js has a model.
const { useScene } = require('../../support/scene');
const { CONTINUE, TABLE, teaching, wordsOf } = require('../../support/teaching');

const scene = useScene();
const { begin, teach, forget, getAll, labelsOf, listed, storedTexts } = teaching(scene);
const counts = (added, corrected, already_known) => ({ new: added, corrected, already_known });
const TEXTS = TABLE.map(([text]) => text);

describe('Teach', () => {
	test('ends when the examples can be found, and stores nothing when it is run again', async () => {
		scene.standin.settings.indexLagMs = 20_000;
		expect((await teach(TABLE)).output).toMatchObject([counts(4, 0, 0)]);
		expect(await labelsOf(TEXTS)).toEqual(TABLE.map(([, label]) => label));
		await scene.clock.skip(600_000);
		const stored = scene.standin.messages.length;
		expect((await teach(TABLE)).output).toMatchObject([counts(0, 0, 4)]);
		expect(scene.standin.messages).toHaveLength(stored);
	});

	test('takes at most 2.2 requests for a new row, and 20 for an unchanged table of 1,000', async () => {
		const rows = Array.from({ length: 1000 }, (_, i) => [`ticket w${i} v${i % 7}`, `T${i % 8}`]);
		await teach(rows);
		expect(scene.standin.log.splice(0).length).toBeLessThanOrEqual(2200);
		expect((await teach(rows)).output).toMatchObject([counts(0, 0, 1000)]);
		expect(scene.standin.log.length).toBeLessThanOrEqual(20);
	});

	test('corrects a label, from A to B and back, and after Forget teaches it anew', async () => {
		await teach(TABLE);
		for (const [from, to] of [
			['Billing', 'Delivery'],
			['Delivery', 'Billing'],
			['Billing', 'Delivery'],
		]) {
			expect((await teach([['Invoice  is wrong ', to]])).output).toMatchObject([
				{ ...counts(0, 1, 0), corrected_examples: [{ from, to }] },
			]);
			expect(await labelsOf(['invoice is wrong'])).toEqual([to]);
		}
		expect((await forget(['invoice is wrong', 'never taught'])).output).toEqual([
			{
				forgotten: 1,
				not_known: 1,
				forgotten_examples: [{ text: 'invoice is wrong', label: 'Delivery' }],
			},
		]);
		expect([await labelsOf(['invoice is wrong']), storedTexts()]).toEqual([
			[null],
			expect.not.arrayContaining(['never taught']),
		]);
		expect((await teach([['invoice is wrong', 'Delivery']])).output).toMatchObject([
			counts(1, 0, 0),
		]);
	});

	test('names each new label, and the first 50 corrections', async () => {
		const rows = (label) => Array.from({ length: 60 }, (_, i) => [`w${i}`, label]);
		await teach([...TABLE, ...rows('Billing')]);
		const [item] = (await teach(rows('Billing.'))).output;
		expect([item.new_labels, item.corrected, item.corrected_examples.length]).toEqual([
			['Billing.'],
			60,
			50,
		]);
	});

	test.each(['⚠️ Urgent', 'می\u200cخواهم', 'Two  Spaces'])(
		'gives %s back exactly',
		async (label) => {
			await teach([...TABLE, ['kettle broke', ` ${label}\n`]]);
			expect([await labelsOf(['kettle broke']), (await listed())['kettle broke']]).toEqual([
				[label],
				label,
			]);
		},
	);

	test('spells a label as it was last taught, in all its examples', async () => {
		await teach(TABLE);
		const { output, warnings } = await teach([
			['a1', 'BILLING'],
			['a2', 'BILLING'],
			['a3', 'billing'],
		]);
		expect([output[0].new_labels, warnings]).toEqual([
			['BILLING'],
			[expect.stringMatching(/now "BILLING"/)],
		]);
		expect(await labelsOf(['invoice is wrong', 'a3'])).toEqual(['BILLING', 'BILLING']);
	});

	test('takes the label from a field that is named with other capitals, spaces or a byte order mark', async () => {
		const rows = TABLE.map(([text, team]) => ({ text, '\uFEFFTeam ': team }));
		await teach(rows, { labelSource: 'field', labelField: 'team' });
		expect(await listed()).toEqual(Object.fromEntries(TABLE));
	});

	test('takes a list of one as its label, and passes over empty rows', async () => {
		const { output } = await teach([
			{},
			...TABLE,
			{ id: 9, text: '', team: null },
			['a1', ['Legal']],
		]);
		expect([output, (await listed()).a1]).toMatchObject([[counts(5, 0, 0)], 'Legal']);
	});

	test.each(
		[
			[
				'an empty label',
				[['a1', 'A'], { id: 194, text: 'a2 <b>', team: ' ' }, ['a3', '']],
				/Label.*Refused: rows 2-3\.\nRow 2 \(id 194, "a2 ‹b>"\): .*\nRow 3 \("a3"\): /s,
			],
			[
				'an empty text',
				[
					['a1', 'A'],
					['', 'A'],
				],
				/is empty.*This is row 2\./,
			],
			['only empty rows', [{}, {}], /Refused: rows 1-2/],
			[
				'one text with two labels',
				[
					['a1', 'A'],
					['a2', 'A'],
					['A1 ', 'B'],
				],
				/^Rows 1 and 3 have the same text, with the labels "A" and "B"/,
			],
			[
				'a text that lost a letter',
				[['Geb\uFFFDhren', 'A']],
				/text has lost a letter.*not saved as UTF-8/,
			],
			['a label that lost a letter', [['fees', 'Geb\uFFFDhren']], /label has lost a letter.*UTF-8/],
			[
				'a list of labels',
				[['a1', ['Billing', 'Legal']]],
				/list of 2.*Keep one in the row(?!.*toJson)/,
			],
			[
				'the name of a field as a fixed label',
				TABLE,
				/name of an input field.*Label Source/,
				{ label: 'Team' },
			],
		].map(([name, rows, words, parameters]) => ({ name, rows, words, parameters })),
	)('refuses $name before any request', async ({ rows, words, parameters }) => {
		const result = await teach(rows, parameters);
		expect([wordsOf(result), scene.standin.log]).toEqual([expect.stringMatching(words), []]);
		expect([wordsOf(result), result.error.context.itemIndex]).toEqual([
			expect.not.stringMatching(/items? \d/i),
			undefined,
		]);
	});

	test.each([
		['labels', 1001, (i) => `L${i}`, /1,001 labels, and may have 1,000/],
		['examples', 100_001, (i) => `L${i % 2}`, /100,001 examples, and may have 100,000/],
	])('refuses too many %s before anything is stored', async (_, length, labelOf, words) => {
		const result = await teach(Array.from({ length }, (_, i) => [`w${i}`, labelOf(i)]));
		expect([wordsOf(result), scene.standin.messages]).toEqual([expect.stringMatching(words), []]);
	});

	test('under Continue teaches neither label of a text that has two, and the other rows', async () => {
		const rows = [
			['a1', 'A'],
			['a2', 'A'],
			['a1', 'B'],
			['a2', 'A'],
			['a1', 'A'],
		];
		const { output } = await teach(rows, {}, CONTINUE);
		expect([output, storedTexts()]).toMatchObject([
			[
				counts(1, 0, 1),
				...[1, 3, 5].map((row) => ({
					error: expect.stringMatching(`^Row ${row} \\("a1"\\): Rows 1 and 3`),
				})),
			],
			['a2'],
		]);
	});

	test('under Continue counts no row that was not stored', async () => {
		scene.standin.intercept('publish', (_, serve) => serve(), 3);
		scene.standin.fail('publish', 'request_too_large');
		const { output } = await teach(TABLE, { options: { concurrency: 1 } }, CONTINUE);
		expect(output).toMatchObject([counts(3, 0, 0), { error: expect.stringMatching(/^Row 2 /) }]);
		expect((await teach(TABLE)).output[0].new).toBeGreaterThan(0);
		expect(storedTexts().sort()).toEqual(TEXTS.toSorted());
	});

	test.each([
		['', /Examples Namespace/],
		['Global', /"global", which other customers can read/],
		['tickets', /"tickets" holds ordinary messages/],
		['exampels', /does not know the Examples Namespace "exampels"/],
	])('refuses to begin a set in the namespace "%s"', async (examplesNamespace, words) => {
		scene.standin.seed('where is my parcel');
		const { error } = await teach(TABLE, { examplesNamespace: `={{ " ${examplesNamespace}" }}` });
		expect([error.message, scene.standin.messages.length]).toEqual([
			expect.stringMatching(words),
			1,
		]);
	});

	test("warns of the credential's own namespace, where a message then blocks neither a correction nor Forget", async () => {
		const own = { examplesNamespace: 'tickets' };
		expect((await teach(TABLE, own)).warnings).toEqual([expect.stringMatching(/credential's own/)]);
		for (const text of TEXTS) scene.standin.seed(text);
		await teach([[TEXTS[0], 'Legal']], own);
		await forget([TEXTS[1]], own);
		expect(await listed(own)).toEqual(Object.fromEntries([[TEXTS[0], 'Legal'], ...TABLE.slice(2)]));
	});

	test('skips and names a text without words, and does not wait for one that Semantik refuses as a query', async () => {
		scene.standin.settings.refusedAnchor = /ok thanks/;
		const { output } = await teach([...TABLE, ['ok thanks', 'Billing'], ['👍', 'Billing']]);
		expect(output).toMatchObject([{ new: 5, skipped: [{ row: 6 }] }]);
	});

	test('that failed half way stores only the rest when it is run again, also before the index has the first', async () => {
		scene.standin.settings.indexLagMs = 30_000;
		scene.standin.intercept('publish', (_, serve) => serve(), 4);
		scene.standin.fail('publish', 'spend_cap_reached');
		expect(wordsOf(await teach(TABLE, { options: { concurrency: 1 } }))).toMatch(
			/spending cap.*stores only what is missing/,
		);
		expect((await getAll([{}])).warnings).toEqual([expect.stringMatching(/has not finished/)]);
		expect([(await teach(TABLE)).error, storedTexts().sort()]).toEqual([
			undefined,
			TEXTS.toSorted(),
		]);
		expect((await getAll([{}])).warnings).toEqual([]);
	});

	test('fails if the changes do not become searchable', async () => {
		await teach(TABLE);
		scene.standin.settings.indexLagMs = Infinity;
		expect(wordsOf(await teach([['a1', 'A']]))).toMatch(
			/are stored, but Semantik has not made them searchable/,
		);
	});
});

describe.each([false, true])(
	'under an index lag of 8 s, with a read-only folder: %s',
	(readOnly) => {
		const TO_DELIVERY = ['teach', [['invoice is wrong', 'Delivery']]];
		const TO_BILLING = ['teach', [TABLE[0]]];
		test.each([
			['a correction that is corrected back', TO_DELIVERY, TO_BILLING, 'Billing'],
			[
				'Teach and then Forget',
				['teach', [['kettle', 'Legal']]],
				['forget', ['kettle']],
				undefined,
			],
			['Forget and then Teach', ['forget', ['invoice is wrong']], TO_BILLING, 'Billing'],
			['a correction and then the whole table', TO_DELIVERY, ['teach', TABLE], 'Billing'],
		])('%s 2 s later ends with the latter', async (_, first, second, label) => {
			await teach(TABLE);
			scene.process.disk.readOnly = readOnly;
			scene.standin.settings.indexLagMs = 8000;
			const runs = [begin(...first)];
			await scene.pass(2000, 100);
			runs.push(begin(...second));
			const results = await scene.skipping(Promise.all(runs));
			const text = [first[1][0]].flat()[0];
			expect([
				results.map(({ error }) => error),
				await labelsOf([text]),
				(await listed())[text],
			]).toEqual([[undefined, undefined], [label ?? null], label]);
		});
	},
);

test('a Forget that finds nothing warns, and stores nothing', async () => {
	const { warnings } = await forget(['never taught']);
	expect([warnings, scene.standin.messages]).toEqual([
		[expect.stringMatching(/^Nothing was forgotten/)],
		[],
	]);
});

describe('Get Many', () => {
	test('gives each living example once, with the latest first, and says if Limit leaves some out', async () => {
		await teach(TABLE);
		await forget([TEXTS[0]]);
		await teach([['kettle', 'Legal']]);
		expect((await getAll([{}, {}])).output).toHaveLength(4);
		expect(await getAll([{}], { limit: 1 })).toMatchObject({
			output: [{ text: 'kettle', label: 'Legal', taught_at: expect.stringMatching(/^\d{4}-.*Z$/) }],
			warnings: [expect.stringMatching(/has 4 examples/)],
		});
	});

	test('feeds a Teach into another set', async () => {
		await teach(TABLE);
		const other = { options: { exampleSet: 'copy' } };
		await teach((await getAll([{}])).output, { labelSource: 'field', ...other });
		expect(await listed(other)).toEqual(Object.fromEntries(TABLE));
	});

	test('fails for a set that was never taught, and if a search leaves a part of the list out', async () => {
		expect(wordsOf(await getAll([{}]))).toMatch(/Run Teach first/);
		await teach(TABLE);
		const entries = scene.standin.messages.filter(({ vector }) => vector);
		await teach([['kettle', 'Legal']]);
		for (const entry of entries) entry.indexedAt = Infinity;
		expect(wordsOf(await getAll([{}]))).toMatch(/left out a part of the list/);
	});
});

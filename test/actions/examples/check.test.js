const { useScene } = require('../../support/scene');
const { TABLE, teaching } = require('../../support/teaching');

const scene = useScene();
const { teach, check } = teaching(scene);
beforeEach(() => (scene.standin.settings.commonPart = 1));

async function checked(rows, parameters) {
	await teach(rows);
	const stored = scene.standin.messages.length;
	const result = await check(rows, parameters);
	expect([result.error, result.output.length, scene.standin.messages.length]).toEqual([
		undefined,
		1,
		stored,
	]);
	const [[{ json, binary }]] = JSON.parse(result.stored).data.resultData.runData.Semantik[0].data
		.main;
	expect(binary.confusions.mimeType).toBe('text/plain');
	return { ...json, picture: Buffer.from(binary.confusions.data, 'base64').toString() };
}

const TRICKY = '<script>a</script>';
const ROWS = [
	...TABLE,
	['parcel tracking', 'Delivery'],
	['parcel damaged', 'Delivery'],
	{ id: 77, text: 'parcel stolen', team: TRICKY },
	['weather', 'Billing'],
];

test('Check judges each row without its own example, and its item and picture agree', async () => {
	const result = await checked(ROWS);
	expect(result).toMatchObject({
		rows: 8,
		right: 6,
		wrong: 1,
		unsure: 1,
		rows_with_near_copies: 0,
		by_label: [
			{ label: 'Billing', rows: 3 },
			{ label: 'Delivery', right: 4 },
			{ label: TRICKY, wrong: 1 },
		],
		confused_most: [{ label: TRICKY, taken_for: 'Delivery', rows: 1 }],
		look_mislabelled_total: 1,
		look_mislabelled: [{ id: 77, looks_like: 'Delivery' }],
	});
	expect(result).not.toHaveProperty('suggested_minimum_score');
	expect(result.picture).toContain(`xxxxxxxxxxxxxxxxxxxx   0%  ${TRICKY}\n`);
	expect(result.picture.split('\n').slice(-2)).toEqual([`   1  ${TRICKY} → Delivery`, '']);
});

test.each([
	[
		'the pair that is confused',
		ROWS,
		{},
		/75% right, 12.5% wrong.*is taken for "Delivery" most often/,
	],
	[
		'a Minimum Confidence',
		[...TABLE, ['wrong late', 'Legal']],
		{ minConfidence: 0 },
		/set Minimum Confidence to 0\.\d/,
	],
	[
		'the label that needs examples',
		[...TABLE, ['weather', 'Legal']],
		{},
		/Add examples of "Legal" next/,
	],
	['nothing', TABLE, {}, /100% right.*Nothing needs/],
])(
	'its item opens with how good it is, and names %s as the next step',
	async (_, rows, options, words) => {
		expect(Object.entries(await checked(rows, { options }))[0]).toEqual([
			'summary',
			expect.stringMatching(words),
		]);
	},
);

test.each([
	['as a reply', (text) => [text, `Re: ${text}`]],
	['with other order numbers', (text) => [1, 2, 3].map((i) => `${text}. Order number A-${i}07`)],
	['with and without an order number', (text) => [text, `${text}, my order is 4711`]],
])('a table that has each ticket again %s is not flattered', async (_, copiesOf) => {
	const tickets = ['red green blue', 'one two three', 'cat dog bird', 'sun moon star'];
	const rows = tickets.flatMap((text, i) => copiesOf(text).map((copy) => [copy, `T${i}`]));
	expect(await checked(rows)).toMatchObject({ right: 0, rows_with_near_copies: rows.length });
});

test('with 20 long labels no line of the picture is wider than a narrow panel', async () => {
	const rows = Array.from({ length: 60 }, (_, i) => [
		`w${i} topic${i % 21}`,
		`${i % 20} ${'long '.repeat(12)}`,
	]);
	const lines = (await checked(rows)).picture.split('\n');
	expect([
		lines.filter((line) => /%/.test(line)).length,
		lines.filter(({ length }) => length > 56),
	]).toEqual([20, []]);
});

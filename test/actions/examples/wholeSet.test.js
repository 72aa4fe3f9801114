// Rows Are the Whole Set: the classifier equals the table.
const { START, startWorkflow } = require('../../support/engine');
const { useScene } = require('../../support/scene');
const { CONTINUE, stepOf, TABLE, teaching, wordsOf } = require('../../support/teaching');
const { action, chain, link, node } = require('../../support/workflows');

const scene = useScene();
const { teach, labelsOf, listed } = teaching(scene);
const WHOLE = { wholeSet: true };
beforeEach(() => teach(TABLE));

test('a row that is deleted or edited no longer votes, and the item names it', async () => {
	const rows = [['bill is wrong', 'Billing'], ...TABLE.slice(2)];
	expect((await teach(rows, WHOLE)).output).toMatchObject([
		{
			new: 1,
			already_known: 2,
			forgotten: 2,
			forgotten_examples: TABLE.slice(0, 2).map(([text, label]) => ({ text, label })),
		},
	]);
	expect([await listed(), await labelsOf(['invoice copy please'])]).toEqual([
		Object.fromEntries(rows),
		[null],
	]);
});

test('without the switch nothing is forgotten', async () => {
	await teach(TABLE.slice(1));
	expect(await listed()).toEqual(Object.fromEntries(TABLE));
});

test('a run that would leave under half is refused, with the way on', async () => {
	const stored = scene.standin.messages.length;
	expect([wordsOf(await teach([['a1', 'A']], WHOLE)), scene.standin.messages.length]).toEqual([
		expect.stringMatching(/only 1 of 4 examples would be left.*to Forget first/),
		stored,
	]);
});

test.each([
	['its label', [TABLE[0][0], ''], 1],
	['its text', ['inv\uFFFDice is wrong', 'Billing'], 0],
])('a row that is refused for %s keeps its example', async (_, bad, forgotten) => {
	const { output } = await teach([bad, ...TABLE.slice(2)], WHOLE, CONTINUE);
	expect([output[0].forgotten, (await listed())[TABLE[0][0]]]).toEqual([forgotten, 'Billing']);
});

const [step, other] = [action(stepOf('teach', WHOLE)), node('Other', 'pass')];
test.each([
	[
		'in a loop, at its first pass',
		{ Semantik: { main: [link(other)] }, Other: { main: [link(step)] } },
		/in a loop.*all rows at once/,
	],
	['where two wires lead to it', { Other: { main: [link(step)] } }, /several wires.*Merge/],
])('it is refused %s', async (_, more, words) => {
	const { nodes, connections } = chain(START, step);
	const definition = { nodes: [...nodes, other], connections: { ...connections, ...more } };
	const items = TABLE.slice(1).map(([text, team]) => ({ text, team }));
	const run = await startWorkflow(scene.standin.credential, definition, { items });
	expect([wordsOf(run.data.resultData), await listed()]).toEqual([
		expect.stringMatching(words),
		Object.fromEntries(TABLE),
	]);
});

// The nodes in n8n's engine, against the stand-in with a real sentence model.
const { StandIn } = require('../standin');
const { Model } = require('../standin/model');
const { GENERAL_TEXTS } = require('../standin/model/generalTexts');
const { runAction } = require('../support/engine');
const { stepOf } = require('../support/teaching');
const { TICKETS } = require('../support/tickets');
const { testRun } = require('../support/triggers');

let model, standin;
beforeAll(async () => (model = await Model.load()));
afterAll(() => model?.stop());
beforeEach(async () => (standin = await StandIn.start({ model, indexLagMs: 10 })));
afterEach(() => standin.stop());

async function seed(texts) {
	await model.learn(texts);
	return texts.map((text) => standin.seed(text));
}
async function run(parameters, items) {
	const result = await runAction(standin.credential, parameters, { items });
	expect(result.error).toBeUndefined();
	return result;
}
const search = async (parameters) =>
	(await run({ operation: 'search', ...parameters })).output.map(({ content }) => content);
const butNot = (about, topic) => ({ about, conditions: { values: [{ topic }] } });
const textsOf = (team) => TICKETS.filter((ticket) => ticket.team === team).map(({ text }) => text);
/** Many different tickets on the same few subjects. */
const variedTickets = (count) =>
	Array.from(
		{ length: count },
		(_, i) =>
			`${TICKETS[i % TICKETS.length].text}. ${GENERAL_TEXTS[Math.floor(i / TICKETS.length)]}`,
	);

test('"money back" finds the refund, with which it shares no word', async () => {
	await seed([
		'My parcel has not arrived',
		'I want a refund for the broken kettle',
		'I cannot log in',
	]);
	expect((await search({ about: 'money back' }))[0]).toMatch(/refund/);
});

test.each([
	['low', 0.5],
	['middle', 0.9],
	['high', 0.995],
])('the %s bar keeps out %d of general text', async (bar, share) => {
	standin.settings.bar = bar;
	await seed(GENERAL_TEXTS);
	const matches = await search({ about: 'refunds', limit: 1000 });
	expect(1 - matches.length / GENERAL_TEXTS.length).toBeCloseTo(share, 1);
});

describe.each(['low', 'middle', 'high'])('with the %s bar, But Not', (bar) => {
	beforeEach(() => (standin.settings.bar = bar));

	test('keeps transfers, and leaves out their fees', async () => {
		const wanted = [
			'My bank transfer has not arrived',
			'How do I cancel a bank transfer?',
			'I sent money to the wrong bank account',
		];
		await seed([
			...wanted,
			'Why was I charged a fee for my transfer?',
			'What are the fees on a transfer?',
		]);
		const parameters = butNot('bank transfers', 'transfer fees');
		const inTest = (await testRun(standin.credential, parameters).result).output.map(
			({ content }) => content,
		);
		expect([(await search(parameters)).sort(), inTest.sort()]).toEqual(
			Array(2).fill(wanted.toSorted()),
		);
	});

	test('leaves out the refund of a shipping fee, and changes no score', async () => {
		await seed(['Please refund the shipping fee', 'I want a refund for the broken kettle']);
		const { output } = await run({ operation: 'search', ...butNot('refunds', 'shipping') });
		const alone = (await run({ operation: 'search', about: 'refunds' })).output.find(
			({ content }) => /kettle/.test(content),
		);
		expect(output).toMatchObject([{ content: alone.content, score: expect.closeTo(alone.score) }]);
	});
});

test('Like This, Unlike That keeps what is like neither', async () => {
	const wanted = ['Where is my parcel?', 'My delivery is late', 'Can you deliver on Saturday?'];
	await seed([...wanted, 'The parcel arrived crushed and broken']);
	const likeness = {
		kind: 'contrast',
		attract: ['my delivery is late'],
		repel: ['my delivery was damaged'],
	};
	expect(
		(await search({ about: 'a parcel delivery', conditions: { values: [likeness] } })).sort(),
	).toEqual(wanted.toSorted());
});

test.each(['low', 'middle', 'high'])(
	'with the %s bar, Route takes 3,080 tickets to roles of 31 examples',
	async (bar) => {
		standin.settings.bar = bar;
		const teams = ['Billing', 'Delivery', 'Accounts'];
		const examplesOf = (team) =>
			['', 'Hello. ', 'Help! ']
				.flatMap((start) => textsOf(team).map((text) => start + text))
				.slice(0, 31);
		const values = teams.map((name) => ({ name, examples: examplesOf(name).join('\n') }));
		const items = variedTickets(3080).map((text, i) => ({
			text,
			team: TICKETS[i % TICKETS.length].team,
		}));
		await model.learn(items.map(({ text }) => text));
		const { output } = await run(
			{ operation: 'route', textSource: 'field', roles: { values } },
			items,
		);
		expect(output.filter(({ role, team }) => role === team).length).toBeGreaterThan(
			0.9 * items.length,
		);
	},
);

test.each([
	['a topic', { about: 'a problem with my order' }],
	['a topic with But Not', butNot('a problem with my order', 'shipping')],
])('with scores that differ by 0.01, Return All of %s is complete each time', async (_, query) => {
	Object.assign(standin.settings, { scoreNoise: 0.01, bar: 'low' });
	await seed(variedTickets(3080));
	for (let time = 0; time < 5; time++) {
		const { output, warnings } = await run({ operation: 'search', returnAll: true, ...query });
		expect([output.length > 1000, warnings]).toEqual([true, []]);
	}
});

test('Classify labels tickets that share no word with an example, and is unsure of a stray', async () => {
	await run(stepOf('teach'), TICKETS);
	const items = ['Kindly reimburse me', 'Unable to sign in', 'What do penguins eat?'].map(
		(text) => ({ text }),
	);
	const { output } = await run(stepOf('classify'), items);
	expect(output).toMatchObject([{ best_guess: 'Billing' }, { label: 'Accounts' }, { label: null }]);
});

test.each(['low', 'middle', 'high'])(
	'with the %s bar and two teams, few strays get one',
	async (bar) => {
		standin.settings.bar = bar;
		await run(
			stepOf('teach'),
			TICKETS.filter(({ team }) => team !== 'Accounts'),
		);
		const { output } = await run(
			stepOf('classify'),
			GENERAL_TEXTS.slice(0, 100).map((text) => ({ text })),
		);
		expect(output.filter(({ label }) => label).length).toBeLessThanOrEqual(20);
	},
);

test('a Classify with the labels yes and no keeps the refunds among what a trigger would get', async () => {
	const refunds = [
		'I want my money back',
		'Please refund my order',
		'When will I get my refund?',
		'Can I be reimbursed?',
	];
	const others = TICKETS.filter(({ text }) => !/refund/.test(text));
	await run(stepOf('teach'), [
		...refunds.map((text) => ({ text, team: 'yes' })),
		...others.map(({ text }) => ({ text, team: 'no' })),
	]);
	const texts = [
		'Refund me for the kettle, please',
		'I am locked out of my account',
		'Where is my parcel?',
	];
	const { output } = await run(
		stepOf('classify'),
		texts.map((text) => ({ text })),
	);
	expect(output.map(({ label }) => label === 'yes')).toEqual([true, false, false]);
});

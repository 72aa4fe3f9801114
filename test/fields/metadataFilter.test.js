const { useScene } = require('../support/scene');
const { testRun } = require('../support/triggers');

const scene = useScene();
const filter = (name, operator, value) => ({
	metadataFilter: { values: [{ name, operator, value }] },
});
const store = (...customers) =>
	customers.map((customer) => scene.standin.publish('refund', { metadata: { customer } }));
const search = (...rule) =>
	scene.search({ about: 'refund', options: filter(...rule) }, { typeVersion: 1.1 });
const idsOf = ({ output }) => output.map(({ message_id }) => message_id);

test.each([
	'Customer',
	' customer\u00a0',
	'metadata.customer',
	"metadata['customer']",
	'={{ $json.metadata.customer }}',
])('the name %j is "customer", in Search and in the trigger', async (name) => {
	const trigger = await scene.listen(
		{ options: filter(name, 'isNot', 'Acme') },
		{ typeVersion: 1.1 },
	);
	const [acme, other] = store('Acme', 'Other');
	expect([
		idsOf(await search(name, 'is', 'Acme')),
		idsOf(await search(name, 'isNot', 'Acme')),
	]).toEqual([[acme], [other]]);
	await scene.clock.skipUntil(() => trigger.ran.length);
	await scene.clock.skipSlowly(2000);
	expect(trigger.ran).toEqual([other]);
});

test('values that look the same are the same, and capitals still differ', async () => {
	const [, , , capitals] = store('Cafe\u0301 Sol', 'Café\u00a0Sol', '\u200bCafé  Sol ', 'CAFÉ SOL');
	expect(idsOf(await search('customer', 'isNot', 'Café Sol'))).toEqual([capitals]);
});

test.each([
	[
		['client', 'is', 'Acme'],
		/names "client", which no matching message has, so it leaves out all of them\. The names are "customer"/,
	],
	[['client', 'isNot', 'Acme'], /names "client", .*so it leaves out nothing/],
	[
		['customer', 'is', 'acme'],
		/left out every matching message\. In them, "customer" is ("(Acme|Other)"(, )?){2}/,
	],
])(
	'Search and the test of the trigger say what %j does, and do not blame the index',
	async (rule, remark) => {
		store('Acme', 'Other');
		expect((await search(...rule)).warnings).toEqual([expect.stringMatching(remark)]);
		const { result } = testRun(
			scene.standin.credential,
			{ about: 'refund', options: filter(...rule) },
			{ typeVersion: 1.3 },
		);
		const { error, hints } = await result;
		expect([error?.message, ...hints].join()).toMatch(remark);
	},
);

test.each([
	['client', 1],
	['customer', 0],
])(
	'after 50 matches that its filter on %s left out, a published trigger has made %d reports',
	async (name, reports) => {
		const trigger = await scene.listen(
			{ options: filter(name, 'is', 'Nobody') },
			{ typeVersion: 1.1 },
		);
		store(...Array(50).fill('Acme'));
		await scene.clock.skipSlowly(200_000, 2000);
		expect(trigger.reports).toMatchObject(
			Array(reports).fill({
				description: expect.stringMatching(/names "client".*The names are "customer"/),
			}),
		);
	},
);

test('Is Not on messages that lack the name runs them all, and reports no loss', async () => {
	const trigger = await scene.listen({ options: filter('client', 'isNot', 'Acme') });
	store(...Array(25).fill('Acme'));
	await scene.clock.skipUntil(() => trigger.ran.length === 25);
	await scene.clock.skipSlowly(5000);
	expect(trigger.messages).toEqual([]);
});

// But Not says so when it cannot be what its name promises.
const { TINY } = require('../standin');
const { useScene } = require('../support/scene');

const scene = useScene();
const butNot = (about, condition, options) => ({
	about,
	conditions: { values: [{ rule: 'none', ...condition }] },
	options,
});
const SHIPPING = { topic: 'shipping' };

describe.each([
	[
		'a direction',
		butNot('refund', { kind: 'direction', toward: ['shipping'] }),
		/direction.*Make it a plain topic/,
	],
	[
		'a vector',
		butNot('refund', { kind: 'vector', vector: '1,0,0,0' }, TINY),
		/a vector.*Make it a plain topic/,
	],
	['About as a vector', butNot('={{ [1, 0, 0, 0] }}', SHIPPING, TINY), /Write About in words/],
	['no room', butNot('refund '.repeat(400), SHIPPING), /no room.*Shorten/],
])('a plain NOT, with %s,', (_, parameters, words) => {
	test('is a warning in Search', async () => {
		expect((await scene.search(parameters)).warnings).toContainEqual(expect.stringMatching(words));
	});

	test('is reported when the trigger is published, and not again after a restart', async () => {
		const trigger = await scene.listen(parameters);
		await scene.pass(3000);
		await scene.endProcess();
		const again = await scene.startAgain(trigger);
		await scene.pass(3000);
		expect([trigger.reports, again.reports]).toEqual([
			[expect.objectContaining({ description: expect.stringMatching(words) })],
			[],
		]);
	});
});

test('if Semantik refuses the comparison, the error names that, and not the namespace', async () => {
	scene.standin.settings.refusedAnchor = /refund shipping/;
	const { error } = await scene.search(butNot('refund', SHIPPING));
	const words =
		/does not take the way in which this node compares.*Nothing is wrong with Namespace/;
	expect(`${error.message} ${error.description}`).toMatch(words);
	await expect(scene.listen(butNot('refund', SHIPPING))).rejects.toThrow(words);
	expect(
		(await scene.search(butNot('refund', SHIPPING, { namespace: 'gone' }))).error.description,
	).toMatch(/^Check that Namespace/);
});

test("the SemQL field's placeholder teaches no plain NOT", () => {
	const { properties } = scene.process.types['n8n-nodes-semantik.semantikTrigger'].description;
	expect(properties.find(({ name }) => name === 'query').placeholder).toMatch(/^MATCH (?!.*NOT)/);
});

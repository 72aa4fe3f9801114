const { useScene } = require('../../support/scene');

const scene = useScene();
const options = { group: 'team' };

test.each(['stop', 'recover'])(
	'under %s publishing works, and a report does not say that another member got its messages',
	async (onDisconnect) => {
		const trigger = await scene.listen({ onDisconnect, options });
		scene.stream().drop();
		await scene.clock.skipUntil(() => trigger.reports.length);
		expect(trigger.reports[0].description).toMatch(/may have gone to another member, or to nobody/);
		expect(trigger.reports[0].description).not.toMatch(/Catch Up|missed/);
		expect(scene.standin.requests('search')).toEqual([]);
	},
);

test('a refusal of its kinds of condition does not blame Namespace', async () => {
	await scene.listen({ options });
	const conditions = { values: [{ rule: 'any', kind: 'direction', toward: ['a'] }] };
	const { message } = await scene.listen({ conditions, options }).catch((error) => error);
	expect([/same kinds of condition/.test(message), /Namespace/.test(message)]).toEqual([
		true,
		false,
	]);
	await expect(scene.listen({ options: { ...options, namespace: 'gone' } })).rejects.toThrow(
		/Namespace/,
	);
});

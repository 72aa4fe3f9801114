// A credential is saved while the trigger listens.
const { TARGET } = require('../../standin');
const { useScene } = require('../../support/scene');
const { steadyTraffic } = require('../../support/traffic');

const scene = useScene();
const { pass, send, stream } = scene;
let trigger;
beforeEach(async () => (trigger = await scene.listen()));
const saveKey = () => (trigger.credential.apiKey = scene.standin.access.addApiKey());

test('a new key is in use within a minute, with no gap and no report, and the old may be revoked', async () => {
	const [old, key] = [stream(), saveKey()];
	let openAtRenewal;
	scene.standin.intercept(
		'subscribe',
		(_, serve) => ((openAtRenewal = [...scene.standin.streams]), serve()),
	);
	const traffic = steadyTraffic(scene, 2);
	await traffic.run(60_000);
	scene.standin.access.apiKeys.delete(scene.standin.apiKey);
	await traffic.run(3000);
	await pass(5000);
	expect(scene.standin.requests('subscribe')[1].headers.authorization).toBe(`Bearer ${key}`);
	expect([openAtRenewal[0] === old, scene.standin.streams.map(({ id }) => id)]).toEqual([
		true,
		['sub_2'],
	]);
	expect([trigger.ran.sort(), trigger.reports]).toEqual([traffic.ids, []]);
});

test('the old key may be revoked at once', async () => {
	saveKey();
	scene.standin.revokeKey();
	const ids = send(2);
	await pass(20_000);
	expect([trigger.ran.sort(), trigger.reports]).toEqual([ids, []]);
});

test.each(['keya_wrong', 'keyu_1'])(
	'the key %s is reported once, and the old stream is kept',
	async (apiKey) => {
		trigger.credential.apiKey = apiKey;
		await pass(130_000, 2000);
		const ids = send(1);
		await pass(5000);
		expect([trigger.ran, trigger.leads, stream().id]).toEqual([
			ids,
			[['Nothing is lost', 'is listening']],
			'sub_1',
		]);
	},
);

test('a new namespace is an edit', async () => {
	scene.standin.namespaces.set('other', { ...TARGET, namespace: 'other' });
	trigger.credential.namespace = 'other';
	await pass(60_000);
	const ids = send(1, 'refund', { namespace: 'other' });
	await pass(5000);
	expect([trigger.ran, scene.standin.streams.map(({ body }) => body.namespace)]).toEqual([
		ids,
		['other'],
	]);
});

test('with 9 roles under a cap of 16, a new key is taken up with no report and no loss', async () => {
	const values = Array.from({ length: 9 }, (_, i) => ({ name: `r${i}`, examples: `topic${i}` }));
	const byRole = await scene.listen({ event: 'role', roles: { values } });
	const key = (byRole.credential.apiKey = scene.standin.access.addApiKey());
	const ids = [];
	for (let i = 0; i < 20; i++) await pass(4000, 500).then(() => ids.push(...send(1, 'topic3')));
	await pass(20_000);
	const keys = scene.standin
		.requests('subscribe')
		.filter(({ refused }) => !refused)
		.slice(-9)
		.map(({ headers }) => headers.authorization);
	expect([keys, byRole.ran.sort(), byRole.reports]).toEqual([
		Array(9).fill(`Bearer ${key}`),
		ids,
		[],
	]);
});

// A credential whose fields are expressions of the item.
const { StandIn, TARGET } = require('../standin');
const { useScene } = require('../support/scene');

const scene = useScene();
const CONTINUE = { onError: 'continueRegularOutput' };
const publish = (credential, items, settings) =>
	scene.publish({ textSource: 'field' }, { credential, items, ...settings });

function customers(count) {
	return Array.from({ length: count }, (_, i) => {
		scene.standin.namespaces.set(`c${i}`, { ...TARGET, namespace: `c${i}` });
		return { ns: `c${i}`, text: `refund of c${i}`, key: scene.standin.access.addApiKey() };
	});
}

test.each([1, 1.1, 1.2, 1.3])(
	'in version %d each row is stored and searched with its own',
	async (typeVersion) => {
		const items = customers(20);
		const credential = {
			...scene.standin.credential,
			namespace: '={{ $json.ns }}',
			apiKey: '={{ $json.key }}',
		};
		await publish(credential, items, { typeVersion });
		const { output } = await scene.search({ about: 'refund' }, { credential, items, typeVersion });
		expect(output.map(({ content, namespace }) => [content, namespace])).toEqual(
			items.map(({ text, ns }) => [text, ns]),
		);
		for (const { body, headers } of scene.standin.log)
			expect(headers.authorization).toBe(
				`Bearer ${items.find(({ ns }) => ns === body.namespace).key}`,
			);
	},
);

test.each([
	['={{ $json.ns ?? "c0" }}', [{}, { ns: 'c1' }]],
	['={{ $input.item?.json?.ns ?? "c0" }}', [{}, { ns: 'c1' }]],
	['=c{{ $itemIndex % 2 }}', [{}, {}]],
])('also if Namespace is %s', async (namespace, items) => {
	customers(2);
	await scene.publish(
		{ text: 'a' },
		{ credential: { ...scene.standin.credential, namespace }, items },
	);
	expect(scene.standin.messages.map((each) => each.namespace).sort()).toEqual(['c0', 'c1']);
});

test('every field of a client key may differ, the addresses too', async () => {
	const other = await StandIn.start();
	const items = [scene.standin, other].map((each) => each.clientKeyCredential());
	const credential = Object.fromEntries(
		Object.keys(items[0]).map((name) => [name, `={{ $json.${name} }}`]),
	);
	await scene.publish({ authentication: 'clientKey', text: 'a' }, { credential, items });
	await other.stop();
	expect([scene.standin.messages.length, other.messages.length]).toEqual([1, 1]);
});

test("one row's empty Namespace stores nothing, and with Continue On Fail fails that row alone", async () => {
	const items = customers(3).with(1, { text: 'a' });
	const credential = { ...scene.standin.credential, namespace: '={{ $json.ns }}' };
	expect((await publish(credential, items)).error).toMatchObject({
		message: 'Namespace is not set. Nothing was stored',
		description: expect.stringMatching(/This is row 2/),
	});
	expect(scene.standin.messages).toEqual([]);
	expect((await publish(credential, items, CONTINUE)).output.map(({ error }) => !!error)).toEqual([
		false,
		true,
		false,
	]);
});

test("one customer's revoked key does not stop the rows of another", async () => {
	const items = Array.from({ length: 200 }, (_, i) => ({
		text: 'a',
		key: i < 100 ? 'keya_old' : scene.standin.apiKey,
	}));
	await publish({ ...scene.standin.credential, apiKey: '={{ $json.key }}' }, items, CONTINUE);
	expect(scene.standin.messages).toHaveLength(100);
});

test.each([
	[1, 1],
	[50, 2],
])('for %d rows a plain credential is read %d times', async (count, reads) => {
	const onRead = jest.fn();
	const credential = Object.defineProperty(scene.standin.credential, 'onRead', { value: onRead });
	await publish(credential, Array(count).fill({ text: 'a' }));
	expect(onRead).toHaveBeenCalledTimes(reads);
});

test.each(['namespace', 'model', 'dimensions'])(
	'a key in %s is refused, and is in no stored error',
	async (name) => {
		const { apiKey } = scene.standin;
		const { error, stored } = await publish({ ...scene.standin.credential, [name]: apiKey }, [
			{ text: 'a' },
		]);
		expect(error.message).toMatch(/holds what looks like a key/);
		expect(stored).not.toContain(apiKey.slice(0, 20));
	},
);

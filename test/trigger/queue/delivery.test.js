const { frame } = require('../../standin/streams');
const { IDS_ONLY, useScene } = require('../../support/scene');
const { delay, until } = require('../../support/until');

const scene = useScene(IDS_ONLY);
const stream = () => scene.standin.streams[0];
const ids = (count) => Array.from({ length: count }, (_, i) => `msg_${i}`);
const hang = () => new Promise(() => {});

/** A workflow that waits until `open` is called. */
function gate() {
	let open;
	const opened = new Promise((resolve) => (open = resolve));
	return { step: () => opened, open };
}

test.each([
	[undefined, 5],
	[1, 1],
])('with Executions at Once %s, a burst runs %d at a time, in order', async (maxInFlight, most) => {
	const trigger = await scene.listen({ options: { maxInFlight } }, { step: () => delay(10) });
	stream().match(...ids(25));
	await until(() => trigger.ran.length === 25);
	expect([trigger.mostRunning, trigger.ran]).toEqual([most, ids(25)]);
});

test('a batch goes when it is full, or after Batch Wait', async () => {
	const trigger = await scene.listen({ options: { batchSize: 10, batchWait: 30 } });
	stream().match(...ids(23));
	await until(() => trigger.batches.length === 2);
	await scene.clock.skip(25_000);
	expect(trigger.batches).toHaveLength(2);
	await scene.clock.skip(5000);
	await until(() => trigger.batches.length === 3);
	expect(trigger.batches.map(({ length }) => length)).toEqual([10, 10, 3]);
});

describe('with the queue full', () => {
	const options = { batchSize: 1000, maxInFlight: 1 };
	const padded = (id) => frame('match', `{"message_id":"${id}","pad":"${'x'.repeat(1000)}"}`);

	test('the socket is not read, the pause is no silence, and nothing is lost', async () => {
		const { step, open } = gate();
		const trigger = await scene.listen({ options }, { step });
		for (let beats = 0; beats < 2; beats++) {
			await scene.clock.skip(3000);
			stream().keepalive();
			await delay(20);
		}
		stream().write(ids(30_000).map(padded).join(''));
		await delay(500);
		await scene.clock.skip(60_000);
		expect(stream().response.writableLength).toBeGreaterThan(0);
		open();
		await until(() => trigger.ran.length === 30_000);
		expect(trigger.reports).toEqual([]);
	});

	test.each(['end', 'drop'])('what the server wrote before its %s still runs', async (ending) => {
		const { step, open } = gate();
		const trigger = await scene.listen({ options }, { step });
		stream().match(...ids(8000));
		stream()[ending]();
		await delay(200);
		open();
		await until(() => trigger.reports.length);
		expect(trigger.ran).toHaveLength(8000);
		expect(trigger.messages).toEqual([expect.stringMatching(/seen: msg_7999$/)]);
	});

	test('so does the end of a reply that has no length and no chunks', async () => {
		scene.standin.intercept('subscribe', (response, serve) => {
			response.useChunkedEncodingByDefault = false;
			serve();
		});
		const { step, open } = gate();
		const trigger = await scene.listen({ options }, { step });
		stream().match(...ids(3100));
		stream().end();
		await delay(200);
		open();
		await until(() => trigger.reports.length);
		expect(trigger.ran).toHaveLength(3100);
	});
});

test('a workflow that fails does not hold up the next match', async () => {
	const step = () => Promise.reject(new Error('a step failed'));
	const trigger = await scene.listen({ options: { maxInFlight: 1 } }, { step });
	stream().match(...ids(3));
	await until(() => trigger.ran.length === 3);
	expect(trigger.reports).toEqual([]);
});

test.each([1, 2])(
	'%d executions that hang are reported after Stall Time, and no other starts',
	async (maxInFlight) => {
		const trigger = await scene.listen({ options: { maxInFlight } }, { step: hang });
		stream().match(...ids(5));
		await until(() => trigger.ran.length === maxInFlight);
		await scene.clock.skip(301_000);
		await until(() => trigger.reports.length);
		expect([trigger.reports[0].description, trigger.ran.length]).toEqual([
			expect.stringMatching(/keep waiting/),
			maxInFlight,
		]);
	},
);

test('an execution that n8n lost is reported with its id', async () => {
	const resultData = { error: { message: 'disk full' }, runData: {} };
	const onEmit = ([{ json }], done) =>
		json.message_id === 'a' && !done.resolve({ data: { resultData } });
	const trigger = await scene.listen({}, { onEmit });
	stream().match('a', 'b');
	await until(() => trigger.ran.length && trigger.reports.length);
	expect(trigger.reports[0].description).toMatch(/disk full.*Message IDs: a$/);
});

test('Execute Once on the trigger drops nothing of a batch', async () => {
	const trigger = await scene.listen({ options: { batchSize: 5 } }, { executeOnce: true });
	stream().match(...ids(5));
	await until(() => trigger.ran.length);
	expect(trigger.ran).toEqual(ids(5));
});

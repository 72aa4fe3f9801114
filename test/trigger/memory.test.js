const { SeenIds } = require('../../dist/nodes/Semantik/trigger/seenIds');
const { seeded } = require('../support/random');
const { useScene } = require('../support/scene');
const { afterRestart, testRun } = require('../support/triggers');
const { until } = require('../support/until');

const scene = useScene();
const ids = (count) => Array.from({ length: count }, (_, i) => `msg_${i}`);
const stateOf = (trigger) => trigger.saved['node:Trigger'].state;

/** Sends `matches` to the newest stream, and returns those of them that `trigger` ran. */
async function send(trigger, ...matches) {
	const [before, end] = [trigger.ran.length, `end_${Math.random()}`];
	scene.standin.streams.at(-1).match(...matches, end);
	await until(() => trigger.ran.includes(end));
	return trigger.ran.slice(before, -1);
}
const BATCHES = { options: { batchSize: 1000, batchWait: 0.01, maxInFlight: 1 } };

test.each([
	['from its start', undefined],
	['when its count wraps', 2 ** 32 - 200_000],
])('the window agrees with a plain list of the last 131,072 ids, %s', (_, serial) => {
	const { below } = seeded(7);
	const seen = Object.assign(new SeenIds(), serial && { serial });
	const addedAt = new Map();
	const wrong = [];
	for (let added = 0; added < 400_000;) {
		const id = `msg_${below(300_000)}`;
		if (below(100) === 0) {
			seen.forget([id]);
			addedAt.delete(id);
		}
		const isNew = !(added - addedAt.get(id) <= 131_072);
		if (seen.add(id) !== isNew) wrong.push(id);
		if (isNew) addedAt.set(id, added++);
	}
	expect(wrong).toEqual([]);
});

test('two ids with one hash are told apart', () => {
	const seen = new SeenIds();
	expect(['costarring', 'liquid', 'liquid'].map((id) => seen.add(id))).toEqual([true, true, false]);
	expect(new Set(seen.hashes).size).toBe(2);
});

test('the large window survives a re-publish', async () => {
	const first = await scene.listen(BATCHES);
	await send(first, ...ids(5000));
	await first.close();
	const second = await scene.listen(BATCHES, { like: first });
	expect(await send(second, 'msg_0', 'new')).toEqual(['new']);
});

test('the last 200 ids survive a restart, in static data with a version', async () => {
	const first = await scene.listen(BATCHES);
	await send(first, ...ids(999));
	await first.close();
	expect(stateOf(first)).toMatchObject({ version: 1, ids: first.ran.slice(-200) });
	const second = await scene.listen(BATCHES, afterRestart(first));
	expect(await send(second, 'msg_799', 'msg_800', 'msg_998')).toEqual(['msg_799']);
});

test('after a restart, Catch Up runs the downtime, and none of the ids that it could not keep', async () => {
	const parameters = { ...BATCHES, onDisconnect: 'reopen', catchUp: true };
	const first = await scene.listen(parameters);
	for (let round = 1; round <= 6; round++) {
		await scene.clock.skip(2000);
		for (let i = 0; i < 50; i++) scene.standin.publish('refund');
		await until(() => first.ran.length === round * 50);
	}
	await first.close();
	await scene.clock.skip(5000);
	const during = scene.standin.publish('refund');
	await scene.clock.skip(7_200_000);
	const second = await scene.listen(parameters, afterRestart(first));
	await scene.clock.skipSlowly(75_000);
	expect(second.items).toMatchObject([{ message_id: during, recovered: true }]);
});

test('a main that leads again does not catch up on what another main ran', async () => {
	const parameters = { onDisconnect: 'reopen', catchUp: true };
	const first = await scene.listen(parameters);
	await first.close();
	const other = await scene.listen(parameters, afterRestart(first));
	await scene.clock.skip(120_000);
	scene.standin.publish('refund');
	await until(() => other.ran.length);
	await other.close();
	const during = scene.standin.publish('refund');
	stateOf(other).owner = stateOf(first).owner;
	const takeOver = { like: first, staticData: other.saved, activation: 'leadershipChange' };
	const again = await scene.listen(parameters, takeOver);
	await scene.clock.skipSlowly(75_000);
	expect(again.ran).toEqual([during]);
});

test.each([
	['another trigger of the workflow', (first) => ({ like: first, ids: { node: 'other' } })],
	['a copy of the workflow', (first) => ({ like: first, ids: { workflow: 'copy' } })],
])('%s shares none', async (_, options) => {
	const first = await scene.listen();
	await send(first, 'a');
	expect(await send(await scene.listen({}, options(first)), 'a')).toEqual(['a']);
});

test('state from a later release is refused, not overwritten', async () => {
	const first = await scene.listen();
	await first.close();
	stateOf(first).version = 2;
	await expect(scene.listen({}, afterRestart(first))).rejects.toThrow(/has format 2, from a later/);
});

test('a test run neither reads nor writes them', async () => {
	const trigger = await scene.listen();
	const [production] = scene.standin.streams;
	await send(trigger, 'a');
	for (const id of ['a', 'b']) {
		const { result, workflow } = testRun(
			scene.standin.credential,
			{ about: 'refund' },
			trigger.ids,
		);
		(await until(() => scene.standin.streams[1])).match(id);
		expect((await result).output).toMatchObject([{ message_id: id }]);
		expect(Object.keys(workflow.staticData)).toEqual([]);
		await until(() => scene.standin.streams.at(-1) === production);
	}
	expect(await send(trigger, 'b')).toEqual(['b']);
});

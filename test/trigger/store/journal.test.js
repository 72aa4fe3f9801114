const fs = require('node:fs');
const path = require('node:path');
const { IDS_ONLY, useScene } = require('../../support/scene');
const { testRun } = require('../../support/triggers');
const { until } = require('../../support/until');

const scene = useScene(IDS_ONLY);
const ids = (count, prefix = 'msg') => Array.from({ length: count }, (_, i) => `${prefix}_${i}`);
const BATCHES = { options: { batchSize: 1000, batchWait: 0.01, maxInFlight: 1 } };
const files = () => scene.process.journalFiles;

/** Sends `matches` to the newest stream, and returns those of them that `trigger` ran. */
async function send(trigger, matches) {
	const [before, end] = [trigger.ran.length, `end_${Math.random()}`];
	scene.standin.streams.at(-1).match(...matches, end);
	await until(() => trigger.batches.at(-1)?.at(-1).message_id === end && trigger.running === 0);
	return trigger.ran.slice(before, -1);
}

test.each([
	['a re-publish', (first) => first.close().then(() => scene.listen(BATCHES, { like: first }))],
	['a restart', (first) => scene.endProcess().then(() => scene.startAgain(first))],
	['a kill', (first) => scene.endProcess({ kill: true }).then(() => scene.startAgain(first))],
])('the whole window of seen ids survives %s', async (_, again) => {
	const first = await scene.listen(BATCHES);
	await send(first, ids(5000));
	expect(await send(await again(first), ['msg_0', 'msg_4999', 'new'])).toEqual(['new']);
});

test('it stays under 10 MB, and then still holds the window', async () => {
	const first = await scene.listen(BATCHES, {
		onEmit: (items, done) => !done.resolve(void (last = items.at(-1))),
	});
	let [last, largest] = [undefined, 0];
	for (let round = 0; round < 30; round++) {
		scene.standin.streams[0].match(...ids(10_000, `msg_01je9c4f0a7b3d${round}`));
		await until(() => last?.json.message_id === `msg_01je9c4f0a7b3d${round}_9999`);
		largest = Math.max(largest, fs.statSync(files()[0]).size);
	}
	expect(largest).toBeLessThan(10 * 2 ** 20);
	await scene.endProcess({ kill: true });
	const probes = ['msg_01je9c4f0a7b3d17_0', 'msg_01je9c4f0a7b3d16_0'];
	expect(await send(await scene.startAgain(first), probes)).toEqual([probes[1]]);
});

test('150,000 matches that are given up fit it too, and their report fits a chat', async () => {
	const trigger = await scene.listen({ includeContent: true });
	scene.standin.fail('search', 'spend_cap_reached', { times: Infinity });
	let largest = 0;
	for (let round = 0; round < 15; round++) {
		const before = scene.standin.log.length;
		scene.standin.streams[0].match(...ids(10_000, `msg_01je9c4f0a7b3d${round}`));
		await scene.clock.skipUntil(() => scene.standin.log.length > before);
		largest = Math.max(largest, fs.statSync(files()[0]).size);
	}
	await scene.clock.skipUntil(() => trigger.reports.length === 2, 5000);
	expect(largest).toBeLessThan(10 * 2 ** 20);
	expect(trigger.reports[1].description.length).toBeLessThan(3000);
});

test('a last write that is torn anywhere costs no earlier line', async () => {
	const first = await scene.listen();
	await send(first, ['a']);
	const line = `${JSON.stringify({ heard: { id: 'é', from: 1, at: 1, source: 'a' } })}`;
	for (const length of [1, 17, 30, line.length]) {
		await scene.endProcess({ kill: true });
		fs.appendFileSync(files()[0], Buffer.from(line).subarray(0, length));
		expect(await send(await scene.startAgain(first), ['a', `b${length}`])).toEqual([`b${length}`]);
	}
});

test('neither it nor a checkpoint holds a text, metadata or key', async () => {
	const options = { maxInFlight: 1 };
	const trigger = await scene.listen(
		{ includeContent: true, options },
		{ step: () => new Promise(() => {}) },
	);
	const both = [1, 2].map(() =>
		scene.standin.publish('refund kettle', { metadata: { by: 'private' } }),
	);
	await scene.clock.skipUntil(() => trigger.ran.length);
	await scene.endProcess();
	for (const kept of [scene.process.journal, JSON.stringify(trigger.row)]) {
		expect(kept).toContain(both.find((id) => id !== trigger.ran[0]));
		expect(kept).not.toMatch(/kettle|private|keya_/);
	}
});

test('a file that is deleted while the trigger runs is written whole again', async () => {
	const first = await scene.listen();
	await send(first, ['a']);
	fs.rmSync(scene.process.journals, { recursive: true });
	await send(first, ['b']);
	await scene.endProcess({ kill: true });
	expect(await send(await scene.startAgain(first), ['a', 'b', 'c'])).toEqual(['c']);
});

test('it is removed 30 days after its trigger is gone, and never while that is published', async () => {
	const stays = await scene.listen();
	const names = [path.basename(files()[0])];
	for (let gone = 0; gone < 2; gone++) await (await scene.listen()).close();
	await scene.endProcess({ kill: true });
	await scene.startAgain(stays);
	names.push(
		...files()
			.map((file) => path.basename(file))
			.filter((name) => name !== names[0]),
	);
	[40, 29, 31].forEach((days, i) => {
		const at = Date.now() / 1000 - days * 86_400;
		fs.utimesSync(path.join(scene.process.journals, names[i]), at, at);
	});
	await scene.process.require('./host/files').sweep();
	expect(fs.readdirSync(scene.process.journals).sort()).toEqual(names.slice(0, 2).sort());
});

test.each([
	[
		'another trigger of the workflow',
		(first) => ({ like: first, ids: { node: 'other' }, name: 'Other' }),
	],
	['a copy of the workflow', (first) => ({ like: first, ids: { workflow: 'copy' } })],
])('%s shares no seen ids', async (_, options) => {
	const first = await scene.listen();
	await send(first, ['a']);
	expect(await send(await scene.listen({}, options(first)), ['a'])).toEqual(['a']);
});

test.each([
	['journal', () => fs.writeFileSync(files()[0], '{"format":7}\n')],
	['marker', (first) => (first.row.staticData['node:Trigger'].marker.format = 7)],
])('a %s from a later release is refused, not overwritten', async (_, change) => {
	const first = await scene.listen();
	await scene.endProcess();
	change(first);
	const before = [scene.process.journal, JSON.stringify(first.row)];
	await expect(scene.listen({}, { like: first })).rejects.toThrow(/has format 7, from a later/);
	expect([scene.process.journal, JSON.stringify(first.row)]).toEqual(before);
});

test('a test run neither reads nor writes the seen ids', async () => {
	const trigger = await scene.listen();
	const [production] = scene.standin.streams;
	await send(trigger, ['a']);
	for (const id of ['a', 'b']) {
		const { result, workflow } = testRun(
			scene.standin.credential,
			{ about: 'refund', includeContent: false },
			{ ids: trigger.ids },
		);
		(await until(() => scene.standin.streams[1])).match(id);
		expect((await result).output).toMatchObject([{ message_id: id }]);
		expect(Object.keys(workflow.staticData)).toEqual([]);
		await until(() => scene.standin.streams.at(-1) === production);
	}
	expect(await send(trigger, ['b'])).toEqual(['b']);
});

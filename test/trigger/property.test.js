const { seeded } = require('../support/random');
const { IDS_ONLY, useScene } = require('../support/scene');
const { delay, until } = require('../support/until');

const scene = useScene(IDS_ONLY);
const BEAT_MS = 3000;
const sum = (trigger, pattern) =>
	trigger.reports
		.map(({ message }) => pattern.exec(message))
		.reduce((total, found) => total + (found ? Number(found[1] ?? 1) : 0), 0);

/** The bytes of one stream, and what a reader must make of them. The last frame may be cut off. */
function script({ below, pick }, expected) {
	const eol = pick(['\n', '\r\n']);
	const event = (name, ...data) =>
		[`event: ${name}`, ...data.map((line) => `data: ${line}`), eol].join(eol);
	let text = '';
	for (let frames = below(25); frames > 0; frames--) {
		const kind = pick([
			'match',
			'match',
			'match',
			'match',
			'missed',
			'broken',
			'keepalive',
			'other',
		]);
		if (kind === 'match') {
			const id = `é🙂${below(40)}`;
			const lines = ['{', `"message_id": "${id}",`, '"score": 0.5}'];
			text += event('match', ...pick([lines, [lines.join('')]]));
			expected.ids.add(id);
		} else if (kind === 'missed') {
			const count = 1 + below(9);
			text += event('missed', `{"count":${count}}`);
			expected.missed += count;
		} else if (kind === 'broken') {
			text += event('match', '{"message_id": "é');
			expected.unreadable++;
		} else {
			text += kind === 'keepalive' ? `: é${eol}${eol}` : event('other', '{"message_id":"other"}');
		}
	}
	const unfinished = Buffer.from(event('match', '{"message_id":"🙂unread"}'));
	return Buffer.concat([Buffer.from(text), unfinished.subarray(0, below(unfinished.length - 4))]);
}

test.each(Array.from({ length: 40 }, (_, i) => i + 1))(
	'each id that was read runs once, and each gap is reported (seed %d)',
	async (seed) => {
		const random = seeded(seed);
		const { below, pick } = random;
		const options = {
			batchSize: pick([1, 4]),
			maxInFlight: pick([1, 3]),
			stallTime: 86_400,
		};
		const trigger = await scene.listen(
			{ onDisconnect: 'reopen', options },
			{ oldHost: seed % 2 === 0 },
		);
		const expected = { ids: new Set(), missed: 0, unreadable: 0, disconnects: 1 + below(4) };

		for (let number = 1; number <= expected.disconnects; number++) {
			const [stream] = scene.standin.streams;
			// Two keepalives teach the trigger how long a silence may be.
			for (let beats = 0; beats < 2; beats++) {
				await scene.clock.skip(BEAT_MS);
				stream.keepalive();
				await delay(5);
			}
			const bytes = script(random, expected);
			// Each write is a chunk of its own to the reader, even if two share a packet.
			for (let at = 0; at < bytes.length;)
				stream.write(bytes.subarray(at, (at += 1 + below(pick([2, 9, 200])))));
			const ending = pick(['drop', 'end', 'stall']);
			stream[ending]();
			await delay(20);

			await scene.clock.skipUntil(() => scene.standin.streams[0]?.id === `sub_${number + 1}`, 500);
		}
		await trigger.close();
		await until(() => sum(trigger, /disconnected(?: (\d+) times)?/) >= expected.disconnects);
		await delay(10);

		expect({
			ids: trigger.ran,
			missed: sum(trigger, /dropped (\d+) match/),
			unreadable: sum(trigger, /sent (\d+) match/),
			disconnects: sum(trigger, /disconnected(?: (\d+) times)?/),
		}).toEqual({ ...expected, ids: [...expected.ids] });
	},
);

// The stream's own cost, without n8n's server.
const assert = require('node:assert/strict');
const v8 = require('node:v8');
const vm = require('node:vm');
const { createParser } = require('eventsource-parser');
const { Agent, request } = require('undici');
const { apiKeyAuth } = require('../../dist/nodes/Semantik/api/auth');
const { Client } = require('../../dist/nodes/Semantik/api/client');
const { systemClock: clock } = require('../../dist/nodes/Semantik/api/clock');
const { Stream } = require('../../dist/nodes/Semantik/api/stream');
const { Seen } = require('../../dist/nodes/Semantik/trigger/queue/seen');
const { Process } = require('../support/process');
const { Published } = require('../support/triggers');
const { until } = require('../support/until');
const { atLeast, atMost, inTurn, perSecond } = require('./measure');

const FRAMES = 1_000_000;
const query = 'MATCH DISTANCE("refund")';

v8.setFlagsFromString('--expose-gc');
const collectGarbage = vm.runInNewContext('gc');

module.exports = async function reading({ service, secure, scratch }) {
	const { apiKey, baseUrl, ...target } = service.credential;
	const account = { baseUrl, auth: apiKeyAuth(apiKey) };
	const closed = () => until(async () => (await service.call('counts')).listeners === 0);

	/** `open(signal, onMatch)` resolves when it listens. */
	const timed = (open) => async () => {
		const stop = new AbortController();
		let [count, endedAt] = [0];
		collectGarbage();
		await open(stop.signal, () => ++count === FRAMES && (endedAt = Date.now()));
		const at = await service.call('burst', FRAMES);
		await until(() => endedAt, { timeoutMs: 60_000, everyMs: 100 });
		stop.abort();
		await closed();
		assert.equal(count, FRAMES);
		return { perSecond: perSecond(FRAMES, endedAt - at) };
	};
	async function bare(signal, onMatch) {
		const { body } = await request(`${baseUrl}/v1/subscribe`, {
			method: 'POST',
			headers: { 'content-type': 'application/json', authorization: `Bearer ${apiKey}` },
			body: JSON.stringify({ ...target, query }),
			dispatcher: new Agent(),
			signal,
		});
		const decoder = new TextDecoder();
		const parser = createParser({
			onEvent: ({ event, data }) => event === 'match' && onMatch(JSON.parse(data)),
		});
		body
			.on('data', (chunk) => parser.feed(decoder.decode(chunk, { stream: true })))
			.on('error', () => {});
	}
	async function ours(signal, onMatch) {
		const seen = new Seen();
		const listener = {
			opened() {},
			heard() {},
			match({ message_id }) {
				if (seen.noteOf(message_id)) return;
				seen.add([message_id], { at: clock.now(), round: 0 });
				onMatch();
			},
		};
		const client = new Client({ account, clock, signal });
		await Stream.open({
			client,
			request: { ...target, query },
			listener,
			rhythm: {},
			clock,
			signal,
		});
	}

	function usedMb() {
		collectGarbage();
		const { heapUsed, external } = process.memoryUsage();
		return Math.round((heapUsed + external) / 2 ** 10) / 2 ** 10;
	}

	/** The whole trigger with its journal, and executions that do nothing. */
	async function heap() {
		let ran = 0;
		const onEmit = (items, done) => !done.resolve(void (ran += items.length));
		const options = { process: new Process(clock, scratch), onEmit };
		const before = usedMb();
		const trigger = await new Published(
			service.credential,
			{ about: 'refund', includeContent: false },
			options,
		).start();
		async function mbAt(total) {
			await service.call('burst', total - ran);
			await until(() => ran === total, { timeoutMs: 300_000 });
			return usedMb() - before;
		}
		const figures = { mbAt200k: await mbAt(200_000), mbAt1m: await mbAt(1_000_000) };
		await trigger.close();
		await closed();
		return figures;
	}

	async function idle() {
		const options = { process: new Process(clock, scratch) };
		const [before, resident] = [usedMb(), process.memoryUsage.rss()];
		const triggers = [];
		while (triggers.length < 500)
			triggers.push(await new Published(secure.credential, { about: 'refund' }, options).start());
		const figures = {
			mb: usedMb() - before,
			residentMb: (process.memoryUsage.rss() - resident) / 2 ** 20,
		};
		assert.equal((await secure.call('counts')).listeners, 500);
		for (const trigger of triggers) await trigger.close();
		return figures;
	}

	const idling = await inTurn({ '500 triggers': idle }, 1);
	const frames = await inTurn({ bare: timed(bare), 'parse and dedup': timed(ours) }, 7);
	const memory = await inTurn({ heap }, 1);
	return [
		{
			work: '500 idle triggers over TLS',
			figures: idling,
			results: [
				atMost(
					'MB',
					Math.max(idling['500 triggers'].mb.max, idling['500 triggers'].residentMb.max),
					150,
				),
			],
		},
		{
			work: '1,000,000 frames through parse and dedup',
			figures: frames,
			results: [
				atLeast(
					'rate / bare rate',
					frames['parse and dedup'].perSecond.median / frames.bare.perSecond.median,
					0.2,
				),
			],
		},
		{
			work: '1,000,000 distinct matches',
			figures: memory,
			results: [
				atMost(
					'heap / heap after 200,000',
					memory.heap.mbAt1m.median / memory.heap.mbAt200k.median,
					1.5,
				),
			],
		},
	];
};

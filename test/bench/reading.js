// The stream's own cost, without n8n.
const assert = require('node:assert/strict');
const v8 = require('node:v8');
const vm = require('node:vm');
const { createParser } = require('eventsource-parser');
const { Agent, request } = require('undici');
const { apiKeyAuth } = require('../../dist/nodes/Semantik/api/auth');
const { Client } = require('../../dist/nodes/Semantik/api/client');
const { systemClock: clock } = require('../../dist/nodes/Semantik/api/clock');
const { Stream } = require('../../dist/nodes/Semantik/api/stream');
const { Memory } = require('../../dist/nodes/Semantik/trigger/memory');
const { SeenIds } = require('../../dist/nodes/Semantik/trigger/seenIds');
const { Subscription } = require('../../dist/nodes/Semantik/trigger/subscription');
const { until } = require('../support/until');
const { atLeast, atMost, inTurn, perSecond } = require('./measure');

const FRAMES = 1_000_000;
const query = 'MATCH DISTANCE("refund")';

v8.setFlagsFromString('--expose-gc');
const collectGarbage = vm.runInNewContext('gc');

module.exports = async function reading({ service }) {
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
		const seen = new SeenIds();
		const listener = { opened() {}, match: ({ message_id }) => seen.add(message_id) && onMatch() };
		const client = new Client({ account, clock, signal });
		await Stream.open({ client, request: { ...target, query }, listener, clock, signal });
	}

	/** The whole trigger, with executions that do nothing. */
	async function heap() {
		const limits = { batchSize: 1, batchWaitMs: 1000, maxInFlight: 5, stallMs: 300_000 };
		const settings = { account, target, query: { semql: query, minScore: -Infinity }, ...limits };
		let ran = 0;
		const host = { run: async (items) => (ran += items.length), report: assert.fail };
		const subscription = new Subscription(settings, new Memory(), host, clock);
		await subscription.open();
		async function heapMbAt(total) {
			await service.call('burst', total - ran);
			await until(() => ran === total, { timeoutMs: 120_000 });
			collectGarbage();
			const { heapUsed, arrayBuffers } = process.memoryUsage();
			return Math.round((heapUsed + arrayBuffers) / 2 ** 10) / 2 ** 10;
		}
		const figures = { mbAt200k: await heapMbAt(200_000), mbAt1m: await heapMbAt(1_000_000) };
		await subscription.close();
		await closed();
		return figures;
	}

	const frames = await inTurn({ bare: timed(bare), 'parse and dedup': timed(ours) }, 7);
	const memory = await inTurn({ heap });
	return [
		{
			work: '1,000,000 frames through parse and dedup',
			figures: frames,
			results: [
				atLeast(
					'rate / bare',
					frames['parse and dedup'].perSecond.median / frames.bare.perSecond.median,
					0.7,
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
					1.1,
				),
			],
		},
	];
};

// Trigger → Publish in real n8n, one execution a message, with Publish going over TLS.
const assert = require('node:assert/strict');
const { delay, until } = require('../support/until');
const { action, chain, node, trigger } = require('../support/workflows');
const { atLeast, atMost, inTurn, median } = require('./measure');

const COUNT = 100;
const ROUND_TRIP_MS = 50;
/** The frames of a burst name no stored message, so no search could say whose they are. */
const WITHOUT_SEARCHES = {
	about: 'refund',
	includeContent: false,
	options: { includeOwnMessages: true },
};
const LONG = { timeoutMs: 600_000, everyMs: 500 };

module.exports = async function executions({ n8n, service, secure, credentials }) {
	const { apiKey, baseUrl, ...target } = secure.credential;
	const slowUrl = `https://127.0.0.1:${await secure.call('slowLink', ROUND_TRIP_MS)}`;

	/** Each run has a key of its own, so it finds no connection or pace from the run before. */
	const ours = async (url) =>
		action(
			{ text: '={{ $json.message_id }}' },
			{
				credentials: await n8n.createCredential({
					...target,
					baseUrl: url,
					apiKey: await secure.call('newKey'),
				}),
			},
		);
	const peer = async (url) =>
		node(
			'Semantik',
			'n8n-nodes-base.httpRequest',
			{
				method: 'POST',
				url: `${url}/v1/publish`,
				sendHeaders: true,
				headerParameters: { parameters: [{ name: 'Authorization', value: `Bearer ${apiKey}` }] },
				sendBody: true,
				specifyBody: 'json',
				jsonBody: `=${JSON.stringify(target).slice(0, -1)},"items":[{"text":"{{ $json.message_id }}"}]}`,
			},
			{ typeVersion: 4.2 },
		);

	const run =
		(makeStep, url, { everyMs, ...settings } = {}) =>
		async () => {
			await secure.call('reset', settings);
			const id = await n8n.createWorkflow(
				chain(trigger(WITHOUT_SEARCHES), await makeStep(url)),
				credentials,
			);
			await n8n.publish(id);
			await until(async () => (await service.call('counts')).listeners === 1, LONG);
			for (let sent = 0; sent < COUNT; sent += everyMs ? 1 : COUNT) {
				await service.call('burst', everyMs ? 1 : COUNT);
				await delay(everyMs ?? 0);
			}
			await until(
				async () => (await n8n.count(id, 'success')) + (await n8n.count(id, 'error')) >= COUNT,
				LONG,
			);
			const { stored, publishes, connections, spanMs } = await secure.call('counts');
			const ended = await n8n.executions(id, 'success');
			await n8n.unpublish(id);
			await until(async () => (await service.call('counts')).listeners === 0, LONG);
			assert.equal(stored, ended.length);
			return {
				failed: COUNT - ended.length,
				handshakes: connections,
				...(settings.rateLimit
					? {
							requestsEach: publishes / COUNT,
							shareOfCap: COUNT / (spanMs / 1000) / settings.rateLimit,
						}
					: { stepMs: median(ended.map(({ runData }) => runData.Semantik[0].executionTime)) }),
			};
		};

	await service.call('reset', {});
	const burst = await inTurn({ Publish: run(ours, slowUrl), 'HTTP Request': run(peer, slowUrl) });
	const steady = await inTurn(
		{
			Publish: run(ours, slowUrl, { everyMs: 200 }),
			'HTTP Request': run(peer, slowUrl, { everyMs: 200 }),
		},
		1,
	);
	const caps = [2, 5].flatMap((rateLimit) =>
		['bucket', 'window'].map((rateLimiter) => [
			`${rateLimit} a second, ${rateLimiter}`,
			run(ours, baseUrl, { rateLimit, rateLimiter }),
		]),
	);
	const capped = await inTurn(Object.fromEntries(caps), 1);

	const overPeer = (figures) =>
		figures.Publish.stepMs.median / figures['HTTP Request'].stepMs.median;
	return [
		{
			work: `trigger → Publish, ${COUNT} messages at once, ${ROUND_TRIP_MS} ms a round trip`,
			figures: burst,
			results: [
				atMost('TLS handshakes', burst.Publish.handshakes.max, 5),
				atMost("step / peer's", overPeer(burst), 1),
			],
		},
		{
			work: 'the same at 5 messages a second',
			figures: steady,
			results: [
				atMost('TLS handshakes', steady.Publish.handshakes.max, 5),
				atMost("step / peer's", overPeer(steady), 1),
			],
		},
		{
			work: `trigger → Publish, ${COUNT} messages under a cap`,
			figures: capped,
			results: Object.entries(capped).flatMap(([name, { failed, requestsEach, shareOfCap }]) => [
				atMost(`${name}: failed`, failed.max, 0),
				atMost('requests a message', requestsEach.max, 1.25),
				atLeast('share of the cap', shareOfCap.min, 0.9),
			]),
		},
	];
};

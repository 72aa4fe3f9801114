// Publish against n8n's HTTP Request node. A time is n8n's own, for that one node.
const assert = require('node:assert/strict');
const { action, chain, MANUAL, node } = require('../support/workflows');
const { atLeast, atMost, inTurn, perSecond } = require('./measure');

const http = (name, parameters) =>
	node(name, 'n8n-nodes-base.httpRequest', parameters, { typeVersion: 4.2 });

module.exports = async function publishing({ n8n, service }) {
	const { apiKey, baseUrl, ...target } = service.credential;

	const timed =
		(step, count, { dimensions = 0, ...settings } = {}) =>
		async () => {
			await service.call('reset', settings);
			// With a key of its own, a run does not go on at the pace that the one before had found.
			const credentials = await n8n.createCredential({
				...service.credential,
				apiKey: await service.call('newKey'),
			});
			const source = http('Rows', { url: `${service.sideUrl}/rows/${count}/${dimensions}` });
			const { runData, error } = await n8n.run(chain(MANUAL, source, step), credentials);
			assert.equal(error?.message, undefined);
			const { stored, refused, publishes } = await service.call('counts');
			const [{ executionTime: ms, data }] = runData[step.name];
			assert.deepEqual([stored, data.main[0].length], [count, count]);
			return {
				ms,
				perSecond: perSecond(count, ms),
				...(settings.rateLimit && { refusedShare: refused / publishes }),
			};
		};
	const ours = (options) => action({ textSource: 'field', options });
	const peer = (field, { raw, batchSize } = {}) => {
		const body = `=${JSON.stringify(target).slice(0, -1)},"items":[{"${field}":{{ JSON.stringify($json.${field}) }} }]}`;
		return http('Peer', {
			method: 'POST',
			url: `${baseUrl}/v1/publish`,
			sendHeaders: true,
			headerParameters: { parameters: [{ name: 'Authorization', value: `Bearer ${apiKey}` }] },
			sendBody: true,
			...(raw
				? { contentType: 'raw', rawContentType: 'application/json', body }
				: { specifyBody: 'json', jsonBody: body }),
			options: batchSize ? { batching: { batch: { batchSize, batchInterval: 1 } } } : {},
		});
	};
	const peers = (field, count, options) => ({
		'HTTP Request, defaults': timed(peer(field), count, options),
		'HTTP Request, raw body, batches of 50': timed(
			peer(field, { raw: true, batchSize: 50 }),
			count,
			options,
		),
		'HTTP Request, raw body, batches of 500': timed(
			peer(field, { raw: true, batchSize: 500 }),
			count,
			options,
		),
	});
	const overBestPeer = (figures, name) => {
		const rates = Object.keys(figures)
			.filter((each) => each.startsWith('HTTP'))
			.map((each) => figures[each].perSecond.median);
		return figures[name].perSecond.median / Math.max(...rates);
	};

	await inTurn(
		{ 'warm-up': timed(ours(), 10_000), 'warm-up of the peer': timed(peer('text'), 2000) },
		1,
	);
	const texts = await inTurn({
		'named field': timed(ours(), 5000),
		expression: timed(action({ text: '={{ $json.text }}' }), 5000),
		'computed expression': timed(action({ text: '={{ $json.text.trim() }}' }), 5000),
		...peers('text', 5000),
	});
	const latency = await inTurn({
		'50 ms latency': timed(ours({ concurrency: 32 }), 5000, { latencyMs: 50 }),
	});
	const wide = { dimensions: target.dimensions };
	const vectors = await inTurn({
		vectors: timed(action({ options: { vector: '={{ $json.vector }}' } }), 2000, wide),
		...peers('vector', 2000, wide),
	});
	const capped = await inTurn({
		'cap that refills evenly': timed(ours(), 2000, { rateLimit: 200, rateLimiter: 'bucket' }),
		'cap that refills each second': timed(ours(), 2000, { rateLimit: 200, rateLimiter: 'window' }),
		'cap that others have just used up': timed(ours(), 2000, {
			rateLimit: 200,
			rateLimiter: 'window',
			spent: 200,
		}),
	});
	const scale = await inTurn({
		'5,000 items': timed(ours(), 5000),
		'50,000 items': timed(ours(), 50_000),
	});

	return [
		{
			work: 'publish 5,000 texts',
			figures: texts,
			results: [
				atLeast('named field / best peer', overBestPeer(texts, 'named field'), 5),
				atLeast('expression / best peer', overBestPeer(texts, 'expression'), 5),
				atLeast('computed expression / best peer', overBestPeer(texts, 'computed expression'), 1),
			],
		},
		{
			work: 'publish 5,000 texts, 50 ms latency, 32 in flight',
			figures: latency,
			results: [
				atLeast('share of 640 a second', latency['50 ms latency'].perSecond.median / 640, 0.8),
			],
		},
		{
			work: 'publish 2,000 vectors of 1,024',
			figures: vectors,
			results: [atLeast('dragged field / best peer', overBestPeer(vectors, 'vectors'), 4)],
		},
		{
			work: 'publish 2,000 against a cap of 200 a second',
			figures: capped,
			// At the cap's pace the job takes 10 s. An unused allowance lets the first 200 pass at once.
			results: Object.entries(capped).flatMap(([name, { ms, refusedShare }]) => [
				atLeast(
					`share of the ${name}`,
					(name.endsWith('used up') ? 10_000 : 9000) / ms.median,
					0.85,
				),
				atMost('share of requests refused', refusedShare.median, 0.05),
			]),
		},
		{
			work: 'publish 50,000 items',
			figures: scale,
			results: [
				atMost(
					'time / time of 5,000',
					scale['50,000 items'].ms.median / scale['5,000 items'].ms.median,
					13,
				),
			],
		},
	];
};

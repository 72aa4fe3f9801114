// Plain HTTP to the service under test: the stand-in, or with `npm run test:live` the one that the
// environment names.
const { createParser } = require('eventsource-parser');
const { StandIn } = require('../standin');
const { SkippingClock } = require('../support/clock');
const { clientKeyFromEnv, credentialFromEnv } = require('../support/environment');
const { delay, until } = require('../support/until');

const live = process.env.SEMANTIK_SUITE === 'live';

function useService() {
	const clock = new SkippingClock();
	const opened = [];
	let standin;
	const send = (endpoint, body, key = service.apiKey, signal) =>
		fetch(`${service.baseUrl}/v1/${endpoint}`, {
			method: 'POST',
			headers: { 'content-type': 'application/json', authorization: `Bearer ${key}` },
			body: typeof body === 'string' ? body : JSON.stringify(body),
			signal,
		});
	const service = {
		/** Lets this much time pass for the service. */
		pass: (ms) => (live ? delay(ms) : clock.skip(ms).then(() => delay(200))),
		until: (check) => until(check, live ? { timeoutMs: 180_000, everyMs: 2000 } : {}),
		clientKey: () => (live ? clientKeyFromEnv() : standin.clientKeyCredential()),

		async post(endpoint, body, key) {
			const response = await send(endpoint, body, key);
			const text = await response.text();
			const requestId = response.headers.get('x-request-id');
			return {
				status: response.status,
				date: response.headers.get('date'),
				requestId,
				body: text && JSON.parse(text),
			};
		},
		call: (endpoint, fields) => service.post(endpoint, { ...service.target, ...fields }),

		/** Resolves on the first frame. `events` and `keepalives` go on filling. */
		async subscribe(query, key) {
			opened.push(new AbortController());
			const response = await send(
				'subscribe',
				{ ...service.target, query },
				key,
				opened.at(-1).signal,
			);
			const stream = {
				type: response.headers.get('content-type'),
				events: [],
				keepalives: [],
				open: true,
			};
			const parser = createParser({
				onEvent: ({ event, data }) => stream.events.push({ event, ...JSON.parse(data) }),
				onComment: () => stream.keepalives.push(Date.now()),
			});
			const closed = () => (stream.open = false);
			const reader = new WritableStream({ write: (text) => parser.feed(text) });
			response.body.pipeThrough(new TextDecoderStream()).pipeTo(reader).then(closed, closed);
			await until(() => stream.events.length);
			return stream;
		},
	};
	beforeAll(async () => {
		if (!live) standin = await StandIn.start({ now: clock.now, indexLagMs: 50, keepaliveMs: 50 });
		const { apiKey, baseUrl, ...target } = live ? credentialFromEnv() : standin.credential;
		Object.assign(service, { apiKey, baseUrl, target });
	});
	afterEach(() => opened.splice(0).forEach((stream) => stream.abort()));
	afterAll(() => standin?.stop());
	return service;
}

module.exports = { live, useService };

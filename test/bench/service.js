// The stand-in in a process of its own, with a second server for what the contract does not have:
// rows to load, and a feed of unnamed events for n8n's SSE Trigger.
const { fork } = require('node:child_process');
const { once } = require('node:events');
const http = require('node:http');
const { StandIn } = require('../standin');
const { RateLimit } = require('../standin/rateLimit');
const { certificate } = require('../support/certificate');
const { seeded } = require('../support/random');
const { delay } = require('../support/until');
const { slowLink } = require('./slowLink');

const SETTINGS = {
	keepBodies: false,
	latencyMs: 0,
	rateLimit: 0,
	indexLagMs: 100,
	commonPart: 0,
	mostSubscriptions: 500,
};

function rows(count, dimensions) {
	const { below } = seeded(1);
	return Array.from({ length: count }, (_, i) => ({
		text: `Row ${i}: a customer asks for a refund of an order that came late`,
		vector: dimensions
			? Array.from({ length: dimensions }, () => (below(2e8) - 1e8) / 1e9)
			: undefined,
	}));
}

async function serve(tlsDir) {
	const tls = tlsDir && certificate(tlsDir, 'bench').tls;
	const standin = await StandIn.start({ ...SETTINGS, tls });
	const feeds = new Set();
	const side = http.createServer((request, response) => {
		const [, route, count, dimensions] = request.url.split('/');
		if (route === 'rows') {
			return response
				.setHeader('content-type', 'application/json')
				.end(JSON.stringify(rows(+count, +dimensions)));
		}
		response.writeHead(200, { 'content-type': 'text/event-stream' }).write(':\n\n');
		feeds.add(response.on('close', () => feeds.delete(response)));
	});
	await once(side.listen(0, '127.0.0.1'), 'listening');
	const listeners = () => [...feeds, ...standin.streams.map(({ response }) => response)];
	let serial = 0;

	const calls = {
		addresses: () => ({
			credential: standin.credential,
			sideUrl: `http://127.0.0.1:${side.address().port}`,
		}),
		/** Starts afresh, with `spent` requests of the rate limit's allowance just used by others. */
		reset({ spent = 0, ...settings }) {
			Object.assign(standin.settings, SETTINGS, settings);
			standin.rateLimit = new RateLimit(standin.settings);
			for (let i = 0; i < spent; i++) standin.rateLimit.check();
			standin.log.length = standin.messages.length = standin.connections = 0;
			standin.store.keys.clear();
		},
		configure: (settings) => void Object.assign(standin.settings, settings),
		newKey: () => standin.access.addApiKey(),
		slowLink: (roundTripMs) => slowLink(standin.port, roundTripMs),
		counts: () => ({
			connections: standin.connections,
			spanMs: standin.log.at(-1)?.at - standin.log[0]?.at,
			stored: standin.messages.length,
			publishes: standin.requests('publish').length,
			searches: standin.requests('search').length,
			refused: standin.log.filter(({ refused }) => refused).length,
			listeners: listeners().length,
		}),
		/** Writes `count` new matches at once to the one listener, and returns when it began. */
		burst(count) {
			const name = feeds.size > 0 ? '' : 'event: match\n';
			const frames = Array.from({ length: count }, () => {
				const id = `msg_01je${(++serial).toString(16).padStart(15, '0')}`;
				return `${name}data: {"message_id":"${id}","score":0.8731,"seq":${serial}}\n\n`;
			});
			const bytes = Buffer.from(frames.join(''));
			const at = Date.now();
			listeners()[0].write(bytes);
			return at;
		},
		/** Each with a text of its own, and searchable. */
		store(count) {
			for (let i = 0; i < count; i++) standin.seed(`refund n${i} m${i % 97}`);
		},
		dropStreams: () => standin.streams.forEach((stream) => stream.drop()),
		async publishInOneSecond(count) {
			const start = Date.now();
			for (let i = 0; i < count; i++) {
				standin.publish(`refund ${i}`);
				await delay(start + (i * 1000) / count - Date.now());
			}
		},
	};
	process.on('message', async ([name, argument]) => process.send([await calls[name](argument)]));
	process.on('disconnect', () => process.exit());
	process.send('ready');
}

/** Returns `call(name, argument)`, for one call at a time, beside the addresses and `stop`.
 * With `tlsDir`, it serves TLS with the certificate that is there. */
async function startService(tlsDir) {
	const child = fork(__filename, tlsDir ? [tlsDir] : [], { execArgv: [] });
	await once(child, 'message');
	async function call(name, argument) {
		child.send([name, argument]);
		return (await once(child, 'message'))[0][0];
	}
	return { call, stop: () => child.disconnect(), ...(await call('addresses')) };
}

if (require.main === module) serve(process.argv[2]);

module.exports = { startService };

// A Semantik server on loopback, written from the service's contract. It is a test double: it
// shares no code with the nodes, and proves nothing about the real service.
const { once } = require('node:events');
const http = require('node:http');
const https = require('node:https');
const { setTimeout: delay } = require('node:timers/promises');
const { seeded } = require('../support/random');
const { Access } = require('./access');
const { RateLimit } = require('./rateLimit');
const { check, Refusal } = require('./refusal');
const { checkPublish, checkQuery, checkTarget, decode, ENDPOINTS } = require('./requests');
const { BAR_HEIGHTS } = require('./scoring');
const { lint, parse } = require('./semql');
const { Store } = require('./store');
const { Streams } = require('./streams');

const TARGET = { namespace: 'tickets', model: 'standin-words', dimensions: 1024 };
const TINY = { namespace: 'tiny', model: 'standin-words', dimensions: 4 };
const GLOBAL = { namespace: 'global', model: 'Qwen3-Embedding-4B', dimensions: 1024 };

/** Each may be changed while the server runs. */
const DEFAULTS = {
	now: Date.now,
	/** A sentence model of `./model`, given at the start. Without one the stand-in matches words. */
	model: undefined,
	/** With a model, how much general text a clause keeps out: `low`, `middle` or `high`. */
	bar: 'middle',
	latencyMs: 0,
	/** A message is searchable after about this long: each after its own time, so not in order. */
	indexLagMs: 100,
	indexDisorder: 0.4,
	/** Two requests give one message scores that differ by up to this. */
	scoreNoise: 0.001,
	/** For each namespace. */
	mostSubscriptions: 16,
	/** The share of messages that a search can find at all. */
	recall: 1,
	/** How much higher the bar of a search is than that of a stream. It may be negative. */
	searchBar: 0,
	/** A query with a text that matches this pattern is refused. */
	refusedAnchor: undefined,
	/** At 1 or more, all texts are near enough to clear each other's bar. */
	commonPart: 0,
	/** Each match frame is sent this many times. */
	repeat: 1,
	/** 0 sends none. */
	keepaliveMs: 0,
	/** Requests a second; 0 is no cap. `bucket` refills evenly, `window` once a second. */
	rateLimit: 0,
	rateLimiter: 'bucket',
	/** A search window is rounded up to this. */
	windowStepMs: 1,
	pageBytes: 8 * 2 ** 20,
	/** Past this much unsent, matches are dropped and counted in `missed`. */
	streamBufferBytes: 2 ** 20,
	/** Points that the contract leaves open: `\` in a string, `-- comments`, `PT30M`, a JSON query. */
	escapes: true,
	comments: true,
	isoDurations: true,
	jsonForm: true,
	keepBodies: true,
};

/** What a request has to be embedded. Nothing for a request that will be refused. */
function textsIn(raw, settings) {
	try {
		const { items, query } = JSON.parse(raw);
		return (query ? parse(query, settings).anchors : [items[0].text]).filter(
			(each) => typeof each === 'string',
		);
	} catch {
		return [];
	}
}

class StandIn {
	/** Every request: `{ endpoint, raw, body, headers, at, port, refused, rows }`. */
	log = [];
	faults = [];
	sockets = new Set();
	connections = 0;
	inFlight = 0;
	mostInFlight = 0;

	constructor({ tls, ...settings }) {
		this.settings = { ...DEFAULTS, ...settings };
		const { model, bar } = this.settings;
		if (!(bar in BAR_HEIGHTS))
			throw new Error(`The bar must be one of: ${Object.keys(BAR_HEIGHTS).join(', ')}`);
		this.target = model ? { ...TARGET, model: model.name, dimensions: model.dimensions } : TARGET;
		const targets = [this.target, { ...this.target, namespace: 'examples' }, TINY, GLOBAL];
		this.namespaces = new Map(targets.map((target) => [target.namespace, target]));
		const { below } = seeded(1);
		/** From -1 to 1. */
		this.settings.chance = () => below(2001) / 1000 - 1;
		this.access = new Access(this.settings);
		this.rateLimit = new RateLimit(this.settings);
		this.store = new Store(this.settings);
		this.subscriptions = new Streams(this.settings);
		this.apiKey = this.access.addApiKey();
		this.scheme = tls ? 'https' : 'http';
		this.server = (tls ? https : http).createServer({ ...tls }, (request, response) => {
			const chunks = [];
			request.on('data', (chunk) => chunks.push(chunk));
			request.on('end', () => this.handle(request, Buffer.concat(chunks), response));
		});
		this.server.on('connection', (socket) => {
			this.connections++;
			this.sockets.add(socket.on('close', () => this.sockets.delete(socket)));
		});
	}

	static async start(settings = {}) {
		return await new StandIn(settings).listen();
	}

	/** After `stop`, listens on the same port again with its messages intact. */
	async listen() {
		await once(this.server.listen(this.port ?? 0, '127.0.0.1'), 'listening');
		this.port = this.server.address().port;
		this.url = `${this.scheme}://127.0.0.1:${this.port}`;
		return this;
	}

	async stop() {
		const closed = new Promise((resolve) => this.server.close(resolve));
		for (const socket of this.sockets) socket.destroy();
		this.store.keys.clear();
		await closed;
	}

	get credential() {
		return { apiKey: this.apiKey, baseUrl: this.url, ...this.target };
	}

	clientKeyCredential(type = 'ed25519', encoding) {
		const urls = { baseUrl: this.url, tokenUrl: `${this.url}/oauth2/token` };
		return { ...this.access.addClientKey(type, encoding), ...urls, ...this.target };
	}

	get messages() {
		return this.store.messages;
	}

	get streams() {
		return this.subscriptions.open;
	}

	requests(endpoint) {
		return this.log.filter((entry) => entry.endpoint === endpoint);
	}

	/** Stores a message as another client would, and returns its id. A model must have learned the text. */
	publish(text, fields) {
		return this.accept({ ...this.target, items: [{ text }], ...fields }).id;
	}

	/** The same for a message that has long been searchable. */
	seed(text, fields) {
		const id = this.publish(text, fields);
		this.messages.at(-1).indexedAt = 0;
		return id;
	}

	/** The index catches up with all that is stored. */
	indexAll() {
		for (const message of this.messages) message.indexedAt = 0;
	}

	revokeKey() {
		this.access.apiKeys.delete(this.apiKey);
		for (const stream of this.streams) stream.end();
	}

	/** The next `times` requests go to `handler(response, serve, entry)`; `serve()` is the usual way. */
	intercept(endpoint, handler, times = 1) {
		this.faults.push({ endpoint, handler, times });
	}

	fail(endpoint, code, { times, message = 'switched on', ...options } = {}) {
		this.intercept(
			endpoint,
			(response) => new Refusal(code, message, options).send(response),
			times,
		);
	}

	/** The request is carried out, and the connection cut before the reply. */
	loseReply(endpoint, times) {
		const lose = (response, serve) => {
			response.socket.destroy();
			serve();
		};
		this.intercept(endpoint, lose, times);
	}

	async handle(request, raw, response) {
		const url = request.url.replace(/^http:\/\/[^/]+/, '');
		const path = url === '/oauth2/token' ? 'token' : /^\/v1\/(\w+)$/.exec(url)?.[1];
		const entry = { endpoint: path, at: this.settings.now(), port: request.socket.remotePort };
		if (this.settings.keepBodies)
			Object.assign(entry, { raw: String(raw), headers: request.headers });
		response.setHeader('x-request-id', `req_${this.log.push(entry)}`);
		response.setHeader('date', new Date(entry.at).toUTCString());
		this.mostInFlight = Math.max(this.mostInFlight, ++this.inFlight);
		if (this.settings.latencyMs) await delay(this.settings.latencyMs);
		if (this.settings.model) await this.settings.model.learn(textsIn(raw, this.settings));
		this.inFlight--;
		const serve = () => {
			try {
				const reply = this.serve(entry, request, raw, response);
				if (reply !== undefined) response.setHeader('content-type', 'application/json').end(reply);
			} catch (error) {
				if (!(error instanceof Refusal)) throw error;
				entry.refused = error.code;
				error.send(response);
			}
		};
		const fault = this.faults.find(({ endpoint, times }) => endpoint === path && times > 0);
		if (!fault) return serve();
		fault.times--;
		await fault.handler(response, serve, entry);
	}

	serve(entry, request, raw, response) {
		const { endpoint } = entry;
		check([...Object.keys(ENDPOINTS), 'health', 'token'].includes(endpoint), '', 'not_found');
		check(request.method === 'POST', '', 'method_not_allowed');
		if (endpoint === 'health') return '';
		if (endpoint === 'token') return JSON.stringify(this.access.exchange(String(raw)));
		check(
			/^application\/json\b/.test(request.headers['content-type']),
			'',
			'unsupported_media_type',
		);
		if (endpoint !== 'lint') this.access.authorize(request.headers.authorization);
		this.rateLimit.check();
		const body = decode(endpoint, raw);
		if (this.settings.keepBodies) entry.body = body;
		if (endpoint === 'lint') {
			check(typeof body.query === 'string', 'query is required');
			return JSON.stringify(lint(body.query, body.cursor, this.settings));
		}
		if (typeof body.namespace === 'string') body.namespace = body.namespace.toLowerCase();
		checkTarget(body, this.namespaces);
		if (endpoint === 'publish') {
			checkPublish(body);
			const { id, seq } = this.accept(body);
			return `{"message_id":"${id}","epoch":${this.store.epoch},"seq":${seq}}`;
		}
		const query = checkQuery(body, this.settings);
		if (endpoint === 'search') {
			const page = this.store.search(body, query);
			entry.rows = page.results?.length ?? 0;
			return JSON.stringify(page);
		}
		if (!request.socket.destroyed) this.subscriptions.add(body, query, response);
	}

	accept(body) {
		const { message, isNew } = this.store.publish(body);
		if (isNew) this.subscriptions.deliver(message);
		return message;
	}
}

module.exports = { StandIn, TARGET, TINY };

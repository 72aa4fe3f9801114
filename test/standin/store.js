// Stored messages: publish with its idempotency window, and search with its index lag.
const { randomBytes } = require('node:crypto');
const { vectorFor } = require('./embedding');
const { check } = require('./refusal');
const { scorer } = require('./scoring');

const IDEMPOTENCY_MS = 300_000;

class Message {
	#settings;

	constructor({ settings, ...fields }) {
		Object.assign(this, fields);
		this.#settings = settings;
	}

	/** Made when first needed, so that a bare publish costs the stand-in little. */
	get embedding() {
		return (this.cached ??= vectorFor(this.#settings, this.vector ?? this.text, this.dimensions));
	}
}

class Store {
	messages = [];
	keys = new Map();
	/** Past 2^53, so that a client which reads these as plain numbers fails. */
	epoch = 18446744073709551615n;
	seq = 9007199254740992n;
	idPrefix = `msg_${randomBytes(4).toString('hex')}`;

	constructor(settings) {
		this.settings = settings;
	}

	publish({ namespace, dimensions, items: [{ text, vector }], metadata, idempotency_key }) {
		const now = this.settings.now();
		const key = idempotency_key && `${namespace}/${idempotency_key}`;
		const earlier = this.keys.get(key);
		if (earlier && now - earlier.at < IDEMPOTENCY_MS) {
			const same =
				JSON.stringify([text, vector, metadata]) ===
				JSON.stringify([earlier.text, earlier.vector, earlier.metadata]);
			check(same, 'key reused with another message', 'idempotency_key_conflict');
			return { message: earlier, isNew: false };
		}
		const seq = ++this.seq;
		const id = this.idPrefix + seq.toString(16).slice(-11);
		const { indexLagMs, indexDisorder, chance } = this.settings;
		const indexedAt = now + indexLagMs * (1 + indexDisorder * chance());
		const message = new Message({
			id,
			seq,
			namespace,
			dimensions,
			text,
			vector,
			metadata,
			at: now,
			indexedAt,
			settings: this.settings,
			/** A search finds it if this is under the recall. */
			luck: (chance() + 1) / 2.001,
		});
		this.messages.push(message);
		if (key) this.keys.set(key, message);
		return { message, isNew: true };
	}

	search({ namespace, dimensions, limit, include_vector }, query) {
		const { now, windowStepMs, pageBytes, recall, searchBar } = this.settings;
		const time = now();
		const windowMs = Math.ceil((query.windowMs ?? Infinity) / windowStepMs) * windowStepMs;
		const visible = this.messages.filter(
			(m) =>
				m.namespace === namespace &&
				m.indexedAt <= time &&
				time - m.at <= windowMs &&
				m.luck < recall,
		);
		const candidates = query.hasTop ? visible.map((m) => m.embedding) : [];
		const score = scorer(query.tree, this.settings, {
			dimensions,
			candidates,
			higherBar: searchBar,
		});
		const ranked = visible
			.map((message) => ({ message, score: score(message.embedding) }))
			.filter((hit) => hit.score !== undefined)
			.sort((a, b) => b.score - a.score)
			.slice(0, Math.min(limit ?? query.limit ?? 100, include_vector ? 50 : 1000));
		const page = {};
		let size = 0;
		for (const { message, score } of ranked) {
			const vector = include_vector ? [...message.embedding] : undefined;
			const { id: message_id, text: content = '', metadata } = message;
			const result = { message_id, score, namespace, content, metadata, vector };
			size += Buffer.byteLength(JSON.stringify(result));
			if (size > pageBytes) return { ...page, truncated: true };
			(page.results ??= []).push(result);
		}
		return page;
	}
}

module.exports = { Store };

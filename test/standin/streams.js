// Open subscriptions: who gets a message, and the faults of a stream.
const { check } = require('./refusal');
const { scorer } = require('./scoring');

const frame = (event, data) => `event: ${event}\ndata: ${data}\n\n`;

class OpenStream {
	stalled = false;
	dropped = 0;

	constructor(id, body, query, response, settings) {
		Object.assign(this, { id, body, response, settings });
		this.kinds = [...query.kinds].sort().join();
		this.score = scorer(query.tree, settings, { dimensions: body.dimensions });
		response.writeHead(200, { 'content-type': 'text/event-stream' });
		this.write(frame('subscribed', JSON.stringify({ subscription_id: id })));
		response.on('drain', () => {
			if (this.dropped > 0) this.missed(this.dropped);
			this.dropped = 0;
		});
		if (settings.keepaliveMs) {
			const timer = setInterval(() => this.keepalive(), settings.keepaliveMs);
			response.on('close', () => clearInterval(timer));
		}
	}

	write(text) {
		if (!this.stalled && !this.response.writableEnded) this.response.write(text);
	}

	deliver(message, score, lead) {
		if (this.response.writableLength > this.settings.streamBufferBytes) return void this.dropped++;
		const vector = this.body.include_vector ? [...message.embedding] : undefined;
		const json = JSON.stringify({ message_id: message.id, score, lead, vector });
		this.write(
			frame('match', `${json.slice(0, -1)},"seq":${message.seq}}`).repeat(this.settings.repeat),
		);
	}

	/** Match frames for made-up ids, in one write. */
	match(...ids) {
		this.write(ids.map((id) => frame('match', `{"message_id":"${id}","score":0.9}`)).join(''));
	}

	keepalive() {
		this.write(': keepalive\n\n');
	}

	missed(count) {
		this.write(frame('missed', JSON.stringify({ count })));
	}

	/** Nothing more is sent, and the connection stays open. */
	stall() {
		this.stalled = true;
	}

	/** Ends the response cleanly, as a proxy does. */
	end() {
		this.response.end();
	}

	/** Cuts the connection after what has been written, with no end to the response. */
	drop() {
		this.stalled = true;
		this.response.socket?.end();
	}
}

class Streams {
	open = [];
	openedAt = [];
	count = 0;

	constructor(settings) {
		this.settings = settings;
	}

	add(body, query, response) {
		check(!query.hasTop, 'TOP is not allowed in a subscription');
		const hasRoom = this.members(body.namespace).length < this.settings.mostSubscriptions;
		check(hasRoom, 'too many subscriptions', 'too_many_requests');
		const kinds = [...query.kinds].sort().join();
		const rivals = this.members(body.namespace).filter(
			(s) => body.group && s.body.group === body.group,
		);
		check(
			rivals.every((rival) => rival.kinds === kinds),
			'group members must use the same clause kinds',
		);
		const stream = new OpenStream(`sub_${++this.count}`, body, query, response, this.settings);
		this.open.push(stream);
		this.openedAt.push(this.settings.now());
		response.on('close', () => (this.open = this.open.filter((other) => other !== stream)));
	}

	members(namespace) {
		return this.open.filter(({ body }) => body.namespace === namespace);
	}

	deliver(message) {
		const hits = this.members(message.namespace)
			.map((stream) => ({ stream, score: stream.score(message.embedding) }))
			.filter(({ score }) => score !== undefined);
		for (const { stream, score } of hits) {
			const { group } = stream.body;
			const rivals = hits.filter(
				(hit) => group && hit.stream !== stream && hit.stream.body.group === group,
			);
			const lead = score - Math.max(...rivals.map((rival) => rival.score));
			if (lead >= 0) stream.deliver(message, score, rivals.length > 0 ? lead : undefined);
		}
	}
}

module.exports = { frame, Streams };

// Someone on call for one workflow in real n8n, who reads a report and does what its words say.
const { createHash } = require('node:crypto');
const { once } = require('node:events');
const http = require('node:http');
const path = require('node:path');
const { text } = require('node:stream/consumers');
const { StandIn } = require('../../standin');
const { delay, until } = require('../../support/until');
const { action, chain, MANUAL, node, outputOf, trigger } = require('../../support/workflows');

const PATIENT = { timeoutMs: 300_000, everyMs: 500 };

/** The workflow's last step is a request to a server of the test, so a match counts when it gets there. */
class OnCall {
	/** The ids of the messages that are due to run. */
	due = [];
	/** Those whose step has ended, with their text. */
	ran = [];
	/** Those that the Search action gave. */
	found = [];
	/** While this is a list, steps hang, and it collects a call that ends each. */
	hanging;
	/** While this is set, steps fail. */
	failing = false;
	heartbeats = 0;
	read = new Set();

	/** `restart(whileDown)` resolves when n8n is back. */
	static async begin(n8n, restart) {
		const self = Object.assign(new OnCall(), { n8n, restart, standin: await StandIn.start() });
		self.credentials = await n8n.createCredential(self.standin.credential);
		self.server = http.createServer(async (request, response) => {
			if (request.method === 'GET') return response.end(void self.heartbeats++);
			if (self.failing) return response.writeHead(500).end();
			const { id, content } = JSON.parse(await text(request));
			const end = () => response.end(void (content && self.ran.push(id)));
			if (self.hanging) self.hanging.push(end);
			else end();
		});
		await once(self.server.listen(0, '127.0.0.1'), 'listening');
		return self;
	}

	async end() {
		if (this.id) await this.n8n.unpublish(this.id).catch(() => {});
		this.server.close().closeAllConnections();
		await this.standin.stop();
	}

	until = (check) => until(check, PATIENT);

	get stream() {
		return this.standin.streams[0];
	}

	get journal() {
		const name = createHash('sha256').update(`${this.id}:${this.node.id}`).digest('hex');
		return path.join(this.n8n.folder, `.n8n/semantik-triggers/${name.slice(0, 32)}.jsonl`);
	}

	get url() {
		return `http://127.0.0.1:${this.server.address().port}`;
	}

	async saveCredential(changes) {
		const { id, name } = this.credentials.semantikApi;
		const data = { ...this.standin.credential, ...changes };
		await this.n8n.api('PATCH', `/credentials/${id}`, { name, type: 'semantikApi', data });
	}

	async listen(parameters, typeVersion) {
		this.node = trigger({ about: 'refund', options: {}, ...parameters }, { typeVersion });
		const step = {
			method: 'POST',
			url: this.url,
			sendBody: true,
			specifyBody: 'json',
			jsonBody:
				"={{ JSON.stringify({ id: $('Trigger').item.json.message_id, content: $json.content }) }}",
		};
		const post = node('Post', 'n8n-nodes-base.httpRequest', step, { typeVersion: 4.2 });
		this.id = await this.n8n.createWorkflow(chain(this.node, post), this.credentials);
		await this.publishWorkflow();
	}

	/** Waits for the new stream, unless none is expected. */
	async publishWorkflow({ opens = true, last = this.stream } = {}) {
		await this.n8n.publish(this.id);
		if (opens) await this.until(() => this.stream && this.stream !== last);
	}

	async unpublish() {
		const closes = () => this.n8n.output.split(`${this.id} closed`).length;
		const before = closes();
		await this.n8n.unpublish(this.id);
		await this.until(() => closes() > before);
	}

	async edit(change, options) {
		// In n8n 1 it is the save that opens the new stream.
		const last = this.stream ?? null;
		await this.n8n.editWorkflow(this.id, ({ nodes }) =>
			change(Object.assign(nodes[0].parameters, { options: { ...nodes[0].parameters.options } })),
		);
		await this.publishWorkflow({ ...options, last });
	}

	/** Publishes messages that are due to run. */
	send(count, words = 'refund', fields) {
		const ids = Array.from({ length: count }, () => this.standin.publish(words, fields));
		this.due.push(...ids);
		return ids;
	}

	async sendAndSeeRun(count = 1, ...rest) {
		const ids = this.send(count, ...rest);
		await this.until(() => ids.every((id) => this.ran.includes(id)));
		return ids;
	}

	/** Lets steps end from now on. Those that hang end too if `all` is set. */
	release({ all = true } = {}) {
		if (all) for (const end of this.hanging) end();
		this.hanging = undefined;
	}

	/** The first report with these words that has not been read yet. */
	async report(pattern) {
		const known = new Map();
		const find = async () => {
			for (const id of await this.n8n.executionIds(this.id, 'error')) {
				if (!known.get(id)) known.set(id, (await this.n8n.execution(id)).error);
				if (!this.read.has(id) && pattern.test(known.get(id)?.message)) return id;
			}
		};
		const id = await until(find, { ...PATIENT, everyMs: 2000 }).catch(() => {
			const all = [...known.values()].map((error) => error?.message);
			throw new Error(`No report says ${pattern}. They say:\n${all.join('\n')}`);
		});
		this.read.add(id);
		return { execution: id, ...known.get(id) };
	}

	/** Does what the report says, and fails if it says nothing. Retry is pressed twice, as people do. */
	async follow({ execution, description }, retryOptions) {
		const says = (pattern) => pattern.exec(description);
		const again = says(/unpublish the workflow and publish it again/);
		const retry = says(/ress Retry on this execution/);
		const search = says(/Search action with Return All, Time Window set to (\S+Z)/);
		if (!(again || retry || search)) throw new Error(`No advice in: ${description}`);
		if (again) await this.unpublish();
		if (again || says(/Publish the workflow, and then/)) await this.publishWorkflow();
		for (let press = 0; retry && press < 2; press++)
			expect((await this.n8n.retry(execution, retryOptions)).error).toBeUndefined();
		if (!search) return;
		const step = action({
			operation: 'search',
			about: 'refund',
			returnAll: true,
			options: { window: search[1] },
		});
		const { runData } = await this.n8n.run(chain(MANUAL, step), this.credentials);
		this.found.push(...outputOf(runData, step.name).map(({ message_id }) => message_id));
	}

	/** Each message that is due ran once, or Search gave it. No other ran. */
	async check() {
		const missing = () => this.due.filter((id) => ![...this.ran, ...this.found].includes(id));
		await until(() => missing().length === 0, { timeoutMs: 120_000, everyMs: 500 }).catch(() => {});
		await delay(5000);
		const onlyFound = this.due.filter((id) => !this.ran.includes(id) && this.found.includes(id));
		expect([...this.ran, ...onlyFound].sort()).toEqual(this.due.toSorted());
	}
}

module.exports = { OnCall };

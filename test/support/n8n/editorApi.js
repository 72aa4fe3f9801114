// Drives n8n through the HTTP API that its editor uses.
const { randomBytes, randomUUID } = require('node:crypto');
const path = require('node:path');
const { until } = require('../until');
const { credentialType } = require('../workflows');

const SLOW = { timeoutMs: 90_000, everyMs: 200 };

class EditorApi {
	owner = { email: 'owner@example.com', password: `Demo1-${randomBytes(6).toString('hex')}` };

	async api(method, route, body) {
		const response = await fetch(`${this.url}/rest${route}`, {
			method,
			headers: {
				'content-type': 'application/json',
				cookie: this.cookie ?? '',
				connection: 'close',
			},
			body: body && JSON.stringify(body),
		});
		const text = await response.text();
		if (!response.ok) {
			const error = new Error(`${method} ${route}: ${response.status} ${text.slice(0, 600)}`);
			throw Object.assign(error, { status: response.status });
		}
		this.cookie ??= response.headers.get('set-cookie')?.split(';')[0];
		return JSON.parse(text).data;
	}

	async setUpOwner() {
		await this.api('POST', '/owner/setup', { ...this.owner, firstName: 'Demo', lastName: 'Owner' });
	}

	/** Returns the `credentials` field for a node. */
	async createCredential(data, type = credentialType(data), name = 'Semantik account') {
		const { id } = await this.api('POST', '/credentials', { name, type, data });
		return { [type]: { id, name } };
	}

	/** The credential's Test button. */
	async testCredential(data) {
		const [[type, { id, name }]] = Object.entries(await this.createCredential(data));
		return await this.api('POST', '/credentials/test', { credentials: { id, name, type, data } });
	}

	/** Gives `credentials` to each Semantik node that has none. Returns the workflow's id. */
	async createWorkflow({ name = randomUUID(), nodes, settings, ...rest }, credentials) {
		const ours = ({ type }) => type.startsWith('n8n-nodes-semantik.');
		const workflow = {
			active: false,
			...rest,
			name,
			nodes: nodes.map((node) => (ours(node) ? { credentials, ...node } : node)),
			settings: { executionOrder: 'v1', ...settings },
		};
		return (await this.api('POST', '/workflows', workflow)).id;
	}

	/** Makes a Data Table of `rows`, whose cells are texts. Returns its id. */
	async createTable(name, rows) {
		const tables = `/projects/${(await this.api('GET', '/projects/personal')).id}/data-tables`;
		const columns = Object.keys(rows[0]).map((column) => ({ name: column, type: 'string' }));
		const { id } = await this.api('POST', tables, { name, columns });
		await this.api('POST', `${tables}/${id}/insert`, { data: rows, returnType: 'count' });
		return id;
	}

	/** `change` alters the workflow in place. */
	async editWorkflow(id, change) {
		const workflow = await this.api('GET', `/workflows/${id}`);
		change(workflow);
		const { nodes, connections, settings, versionId } = workflow;
		await this.api('PATCH', `/workflows/${id}`, { nodes, connections, settings, versionId });
	}

	/** On n8n 2 the triggers start after this has returned. */
	async publish(id) {
		const { versionId } = await this.api('GET', `/workflows/${id}`);
		await this.api('POST', `/workflows/${id}/activate`, { versionId });
	}

	async unpublish(id) {
		await this.api('POST', `/workflows/${id}/deactivate`, {});
	}

	/** The editor's Execute button. Returns the execution's id. */
	async startManually(id, triggerName) {
		const workflowData = await this.api('GET', `/workflows/${id}`);
		const triggerToStartFrom = { name: triggerName ?? workflowData.nodes[0].name };
		const body = { workflowData, triggerToStartFrom };
		return (await this.api('POST', `/workflows/${id}/run`, body)).executionId;
	}

	/** Execute step on a node, with no data from an earlier run. With `exclusive`, Execute previous nodes. */
	async executeStep(id, nodeName, mode = 'inclusive') {
		const workflowData = await this.api('GET', `/workflows/${id}`);
		const destinationNode = { nodeName, mode };
		const { executionId } = await this.api('POST', `/workflows/${id}/run`, {
			workflowData,
			destinationNode,
		});
		return await this.finished(executionId);
	}

	/** The rows of a Data Table, and calls that change them. */
	async table(id) {
		const url = `/projects/${(await this.api('GET', '/projects/personal')).id}/data-tables/${id}`;
		const where = (columnName, value) => ({
			type: 'and',
			filters: [{ columnName, condition: 'eq', value }],
		});
		return {
			rows: async () => (await this.api('GET', `${url}/rows?take=250`)).data,
			insert: (...data) => this.api('POST', `${url}/insert`, { data, returnType: 'count' }),
			update: (column, value, data) =>
				this.api('PATCH', `${url}/rows`, { filter: where(column, value), data }),
			remove: (column, value) =>
				this.api(
					'DELETE',
					`${url}/rows?filter=${encodeURIComponent(JSON.stringify(where(column, value)))}`,
				),
		};
	}

	/** Posts to a workflow's webhook, once n8n has registered it. */
	async webhook(route, body) {
		const request = {
			method: 'POST',
			headers: { 'content-type': 'application/json' },
			body: JSON.stringify(body),
		};
		const post = async () => {
			const response = await fetch(`${this.url}/webhook/${route}`, request);
			return response.status !== 404 && (await response.json());
		};
		return await until(post, SLOW);
	}

	/** The Retry button of an execution. Returns the new one, once it has ended. */
	async retry(executionId, options = {}) {
		return await this.finished(
			(await this.api('POST', `/executions/${executionId}/retry`, options)).id,
		);
	}

	/** Creates a workflow, runs it from its first node and waits for the end. */
	async run(definition, credentials) {
		const id = await this.createWorkflow(definition, credentials);
		return await this.finished(await this.startManually(id));
	}

	async finished(executionId) {
		const ended = async () => {
			// n8n answers 503 for a while after a node has stalled it.
			const execution = await this.execution(executionId).catch((error) => {
				if (error.status !== 503) throw error;
			});
			// n8n 1.123 stores the status a moment before the data.
			return execution?.runData && !['new', 'running'].includes(execution.status) && execution;
		};
		return await until(ended, SLOW);
	}

	/** `{ status, runData, error, ... }` */
	async execution(id) {
		const { data, ...summary } = await this.api('GET', `/executions/${id}`);
		const { parse } = require(path.join(this.release.dir, 'node_modules/flatted'));
		return { ...summary, ...parse(data)?.resultData };
	}

	async list(workflowId, status, limit, page = '') {
		const filter = encodeURIComponent(JSON.stringify({ workflowId, status: [status] }));
		return await this.api('GET', `/executions?filter=${filter}&limit=${limit}${page}`);
	}

	async count(workflowId, status) {
		return (await this.list(workflowId, status, 1)).count;
	}

	/** Oldest first. */
	async executionIds(workflowId, status) {
		const ids = new Set();
		for (let page = ''; ;) {
			const { results } = await this.list(workflowId, status, 100, page);
			for (const { id } of results) ids.add(id);
			if (results.length < 100) return [...ids].sort((a, b) => a - b);
			// n8n sorts by start and pages by ID. Workers start out of order, so the pages must overlap.
			const half = await this.list(workflowId, status, 50, page);
			page = this.isOld ? `&lastId=${half.results.at(-1).id}` : `&cursor=${half.nextCursor}`;
		}
	}

	/** Waits for at least `count` executions with this status, and returns all, oldest first. */
	async executions(workflowId, status, count = 0) {
		await until(async () => (await this.count(workflowId, status)) >= count, SLOW);
		const ids = await this.executionIds(workflowId, status);
		return await Promise.all(ids.map((id) => this.execution(id)));
	}
}

module.exports = { EditorApi, SLOW };

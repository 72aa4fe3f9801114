// The trigger against n8n's SSE Trigger. Executions are counted in n8n's database, so that
// watching them puts no load on n8n.
const assert = require('node:assert/strict');
const path = require('node:path');
const { promisify } = require('node:util');
const { run } = require('../support/n8n/programs');
const { delay, until } = require('../support/until');
const { chain, DONE, node, trigger } = require('../support/workflows');
const { atLeast, atMost, inTurn, perSecond, yardsticks } = require('./measure');

const WARM_UP = 5;
const LONG = { timeoutMs: 600_000, everyMs: 250 };

module.exports = async function bursts({ n8n, service, credentials }) {
	const sqlite = require(path.join(n8n.release.dir, 'node_modules/sqlite3'));
	async function query(sql, id) {
		const database = new sqlite.Database(
			path.join(n8n.folder, '.n8n/database.sqlite'),
			sqlite.OPEN_READONLY,
		);
		return await promisify(database.all.bind(database))(sql, id).finally(() => database.close());
	}
	const progress = async (id) =>
		(
			await query(
				`SELECT count(stoppedAt) AS ended, count(*) AS started, max(stoppedAt) AS last FROM execution_entity WHERE workflowId = ?`,
				id,
			)
		)[0];
	const stored = (id) =>
		query(
			'SELECT status, data FROM execution_entity JOIN execution_data ON id = executionId WHERE workflowId = ?',
			id,
		);
	const residentMb = async () => (await run('ps', ['-o', 'rss=', '-p', n8n.main.pid])) / 1024;
	const listeners = (count) =>
		until(async () => (await service.call('counts')).listeners === count, LONG);

	/** Runs `work(id)` while `start` listens, and checks that `count` matches each ran once. */
	async function listening(start, count, work) {
		const id = await n8n.createWorkflow(chain(start, DONE), credentials);
		await n8n.publish(id);
		await listeners(1);
		const figures = await work(id);
		await n8n.unpublish(id);
		await listeners(0);
		const executions = await stored(id);
		const ran = executions.flatMap(({ data }) => [...new Set(data.match(/msg_[0-9a-z]{19}/g))]);
		assert.deepEqual(new Set(executions.map(({ status }) => status)), new Set(['success']));
		assert.deepEqual([ran.length, new Set(ran).size], [count, count]);
		return figures;
	}

	const burst =
		(start, count, { batchSize = 1, restart, probe } = {}) =>
		async () => {
			// n8n does not give memory back, so growth is measured from a new start.
			if (restart) await n8n.restart();
			return await listening(start, count + WARM_UP * batchSize, async (id) => {
				await service.call('burst', WARM_UP * batchSize);
				await until(async () => (await progress(id)).ended === WARM_UP, LONG);
				await delay(restart ? 3000 : 0);
				const before = await residentMb();
				let [peak, slowestReplyMs] = [before, 0];
				const at = await service.call('burst', count);
				const { last } = await until(async () => {
					peak = Math.max(peak, await residentMb());
					const askedAt = Date.now();
					if (probe) await n8n.api('GET', `/workflows/${id}`);
					slowestReplyMs = Math.max(slowestReplyMs, Date.now() - askedAt);
					const now = await progress(id);
					return now.ended >= WARM_UP + count / batchSize && now;
				}, LONG);
				const rate = { perSecond: perSecond(count, Date.parse(`${last}Z`) - at) };
				return {
					...rate,
					...(restart && { growthMb: Math.round(peak - before) }),
					...(probe && { slowestReplyMs }),
				};
			});
		};
	const ours = (options, includeContent = false) =>
		trigger({ about: 'refund', includeContent, options });
	const peer = node('Peer', 'n8n-nodes-base.sseTrigger', { url: `${service.sideUrl}/feed` });

	await service.call('reset', {});
	const small = await inTurn({
		'SSE Trigger': burst(peer, 200, { restart: true }),
		'Semantik Trigger': burst(ours(), 200, { restart: true }),
	});
	const large = await inTurn(
		{ '2,000 matches': burst(ours(), 2000, { restart: true, probe: true }) },
		1,
	);
	const batched = await inTurn({
		'batches of 100': burst(ours({ batchSize: 100 }), 20_000, { batchSize: 100 }),
	});
	const content = await inTurn({
		'index lag of 500 ms': async () => {
			await service.call('reset', { indexLagMs: 500 });
			return await listening(ours({}, true), 200, async (id) => {
				await service.call('publishInOneSecond', 200);
				await until(async () => (await progress(id)).ended === 200, LONG);
				return { searches: (await service.call('counts')).searches };
			});
		},
	});

	const overPeer = (figures, name) => figures[name].median / small['SSE Trigger'][name].median;
	return [
		{
			work: 'a burst of 200 matches, one execution each',
			figures: small,
			results: [
				atLeast('rate / peer', overPeer(small['Semantik Trigger'], 'perSecond'), 0.8),
				atMost('growth in memory / peer', overPeer(small['Semantik Trigger'], 'growthMb'), 0.3),
			],
		},
		{
			work: 'a burst of 2,000 matches, one execution each; all ran and none failed',
			figures: large,
			results: [yardsticks("n8n's slowest reply", large['2,000 matches'].slowestReplyMs.max, 50)],
		},
		{
			work: 'a burst of 20,000 matches, batches of 100',
			figures: batched,
			results: [
				atLeast("rate / peer's on 200", overPeer(batched['batches of 100'], 'perSecond'), 50),
			],
		},
		{
			work: '200 matches with content, in one second',
			figures: content,
			results: [atMost('searches', content['index lag of 500 ms'].searches.max, 10)],
		},
	];
};

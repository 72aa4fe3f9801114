// A way to bring about each kind of report in real n8n. A case is named for its function in
// reports/words.ts. After it, each message that it sent must have run once.
const fs = require('node:fs');
const { TINY } = require('../../standin');
const { delay } = require('../../support/until');

const NO_CATCH_UP = { catchUp: false };

const stopped = (parameters, version) => async (me) => {
	await me.listen(parameters, version);
	const [last] = await me.sendAndSeeRun();
	me.stream.drop();
	const report = await me.report(RegExp(`has stopped listening.*disconnected.*seen: ${last}$`));
	me.send(4);
	await me.follow(report);
	await me.sendAndSeeRun();
};

/** Semantik sends `instead(stream)` in place of two matches. */
const withheld = (instead, words) => async (me) => {
	await me.listen(NO_CATCH_UP);
	me.stream.stall();
	me.send(2);
	me.stream.stalled = false;
	instead(me.stream);
	await me.follow(await me.report(words));
};

/** Sends a message whose text the trigger may not search for. Returns a call that lets it search again. */
function sendUnsearchable(me) {
	me.standin.fail('search', 'insufficient_scope', { times: Infinity });
	me.send(1);
	return () => (me.standin.faults.length = 0);
}

/** Leaves one match in a step that hangs, and three waiting. */
async function backlog(me, parameters) {
	await me.listen({ ...parameters, options: { maxInFlight: 1, ...parameters?.options } });
	me.hanging = [];
	me.send(4);
	await me.until(() => me.hanging.length === 1);
}

async function dropAndSend(me, send) {
	me.standin.fail('subscribe', 'unavailable', { times: Infinity });
	me.stream.drop();
	await me.until(() => !me.stream);
	await send();
	me.standin.faults.length = 0;
}

const WHILE_RUNNING = {
	'disconnected, by default': stopped(),
	'disconnected, in a node saved as version 1': stopped({ options: { includeContent: true } }, 1),

	async 'disconnected, and retried with a draft whose step is disabled'(me) {
		await me.listen();
		me.stream.drop();
		const report = await me.report(/disconnected/);
		me.send(3);
		// n8n 1.123 has no drafts.
		if (!me.n8n.isOld) await me.n8n.editWorkflow(me.id, ({ nodes }) => (nodes[1].disabled = true));
		await me.follow(report, { loadWorkflow: true });
	},

	async 'disconnected, and reopened without Catch Up'(me) {
		await me.listen({ ...NO_CATCH_UP, onDisconnect: 'reopen' });
		await dropAndSend(me, () => me.send(2));
		await me.until(() => me.stream);
		await me.follow(await me.report(/^Messages may be lost.*disconnected/));
	},

	async notOpened(me) {
		await me.listen({ onDisconnect: 'recover' });
		me.standin.revokeKey();
		const report = await me.report(/has stopped listening.*could not be opened/);
		me.send(2);
		expect(report.description).toMatch(/Put a current key .* in the credential/);
		await me.saveCredential({ apiKey: me.standin.access.addApiKey() });
		await me.follow(report);
	},

	async 'couldNotStart, and the edit is mended to another query'(me) {
		await me.listen();
		// n8n 1.123 answers the request with the refusal.
		await me.edit((parameters) => (parameters.about = ''), { opens: false }).catch(() => {});
		const { description } = await me.report(/is not listening.*could not start/);
		expect(description).toMatch(/^About is empty\. Say what/);
		me.send(2, 'refund kettle');
		await me.edit((parameters) => (parameters.about = 'kettle'));
	},

	async stillDown(me) {
		await me.listen({ onDisconnect: 'recover' });
		await me.standin.stop();
		me.send(2);
		await me.report(/^Nothing is lost so far.*keeps trying.*no stream for 2 minutes/);
		await me.standin.listen();
		expect(await me.n8n.count(me.id, 'error')).toBe(1);
	},
	missed: withheld((stream) => stream.missed(2), /dropped 2 matches/),
	unreadable: withheld((stream) => stream.write('event: match\ndata: {\n\n'), /could not be read/),

	async 'matchedMeanwhile, after a change of namespace'(me) {
		await me.listen();
		me.stream.drop();
		await me.report(/^Nothing is lost so far.*disconnected/);
		me.send(2);
		await delay(3000);
		await me.edit(({ options }) => Object.assign(options, TINY));
		await me.follow(await me.report(/messages matched in that time/));
	},

	async 'matchedMeanwhile, after a pause'(me) {
		await me.listen();
		await me.unpublish();
		me.send(5);
		await delay(70_000);
		await me.publishWorkflow();
		const report = await me.report(/unpublished, and messages matched/);
		expect(me.ran).toEqual([]);
		await me.follow(report);
	},

	async searchIncomplete(me) {
		await me.listen({ onDisconnect: 'recover', options: { includeVector: true, batchSize: 50 } });
		await dropAndSend(me, () => (me.send(55), me.standin.indexAll()));
		await me.follow(await me.report(/Catch Up may have left messages out/));
	},

	async 'keptOldCredential, and then a key that works'(me) {
		await me.listen();
		await me.saveCredential({ apiKey: 'keya_wrong' });
		await me.report(/^Nothing is lost.*is listening.*could not use its credential/);
		await me.sendAndSeeRun();
		await me.saveCredential({ apiKey: me.standin.access.addApiKey() });
		await me.until(() => me.stream?.id === 'sub_2');
		me.standin.access.apiKeys.delete(me.standin.apiKey);
		await me.sendAndSeeRun();
		expect(await me.n8n.count(me.id, 'error')).toBe(1);
	},

	async 'nothingToLookBack, after a bad deploy, and then a replay'(me) {
		await me.listen();
		const [good] = await me.sendAndSeeRun();
		me.failing = true;
		me.send(3);
		await me.n8n.executions(me.id, 'error', 3);
		me.failing = false;
		await me.edit(({ options }) => (options.lookBack = '1h'));
		const { description } = await me.report(/Look Back ran none/);
		expect(description).toMatch(/set Look Back: Runs to Failed Only/);
		const lookBackUntil = new Date(me.standin.messages[3].at + 1000).toISOString();
		await me.edit(({ options }) => (options.lookBackRuns = 'failed'));
		await me.until(() => me.ran.length === 4);
		await delay(3000);
		me.due.push(good, ...me.due.slice(1));
		await me.sendAndSeeRun();
		await me.edit(({ options }) => Object.assign(options, { lookBackRuns: 'all', lookBackUntil }));
		await me.until(() => me.ran.length >= me.due.length);
	},

	async 'no report for the recipe after each of two bad deploys, which runs only what failed'(me) {
		me.standin.seed('refund from before');
		await me.listen();
		for (const failures of [2, 4]) {
			const lookBack = new Date(Date.now() - 60_000).toISOString();
			await me.sendAndSeeRun();
			me.failing = true;
			const ids = me.send(2);
			await me.n8n.executions(me.id, 'error', failures);
			me.failing = false;
			await me.edit(({ options }) =>
				Object.assign(options, { lookBack, lookBackRuns: 'failedOnly' }),
			);
			await me.until(() => ids.every((id) => me.ran.includes(id)));
			await me.edit((parameters) => (parameters.options = {}));
		}
		await delay(15_000);
		expect(await me.n8n.count(me.id, 'error')).toBe(4);
	},

	async 'no report, and no more old messages, once a mistaken Look Back is removed'(me) {
		for (let i = 0; i < 30; i++) me.standin.seed('refund');
		me.hanging = [];
		await me.listen({ options: { lookBack: '1h', maxInFlight: 1 } });
		await me.until(() => me.hanging.length === 1);
		await me.edit(({ options }) => delete options.lookBack);
		me.release();
		await me.until(() => me.ran.length === 1);
		me.due.push(...me.ran);
		await me.sendAndSeeRun();
		expect(await me.n8n.count(me.id, 'error')).toBe(0);
	},

	async 'no report for a gap whose messages become searchable after later ones'(me) {
		await me.listen({ onDisconnect: 'recover' });
		me.standin.settings.indexLagMs = 120_000;
		await dropAndSend(me, () => me.send(10));
		me.standin.settings.indexLagMs = 0;
		await me.until(() => me.stream);
		await me.sendAndSeeRun(3);
		await me.until(() => me.ran.length === 13);
		expect(await me.n8n.count(me.id, 'error')).toBe(0);
	},

	async 'no report for a new key, with no room for a second stream'(me) {
		me.standin.settings.mostSubscriptions = 1;
		await me.listen();
		await me.saveCredential({ apiKey: me.standin.access.addApiKey() });
		await me.until(() => me.stream?.id !== 'sub_1');
		await me.sendAndSeeRun();
		expect(await me.n8n.count(me.id, 'error')).toBe(0);
	},

	async 'no report, but the monitor is called only while the trigger listens'(me) {
		await me.listen({ options: { heartbeatUrl: `${me.url}/push` } });
		await me.until(() => me.heartbeats === 1);
		me.stream.drop();
		const report = await me.report(/disconnected/);
		expect(JSON.stringify(report)).not.toContain('/push');
		const before = me.heartbeats;
		await delay(60_000);
		expect(me.heartbeats).toBe(before);
		await me.follow(report);
		await me.until(() => me.heartbeats > before);
		expect(me.n8n.output).not.toContain('/push');
	},

	async searchFailed(me) {
		await me.listen({ onDisconnect: 'recover' });
		await dropAndSend(me, () => me.send(2));
		me.standin.fail('search', 'spend_cap_reached', { times: Infinity });
		const report = await me.report(/Catch Up could not search/);
		expect(report.description).toMatch(/Raise the cap/);
		me.standin.faults.length = 0;
		await me.follow(report);
	},

	async heldUp(me) {
		await backlog(me, { options: { stallTime: 3 } });
		await me.report(/^Nothing is lost.*held up, with 3 matches waiting/);
		me.release();
	},

	async 'heldUp, with five executions running'(me) {
		await me.listen({ options: { stallTime: 10 } });
		me.hanging = [];
		me.send(6);
		const { execution, description } = await me.report(
			/^Nothing is lost.*held up, with 1 match waiting/,
		);
		expect(description).not.toMatch(/Retry/);
		await me.n8n.retry(execution);
		expect(me.hanging).toHaveLength(5);
		me.release();
	},

	async notFound(me) {
		await me.listen();
		const allow = sendUnsearchable(me);
		const report = await me.report(/^Matches did not run.*a search did not find/);
		allow();
		await me.follow(report);
	},

	async leftInQueue(me) {
		await backlog(me);
		await me.unpublish();
		me.release();
		await me.follow(await me.report(/3 matches had not run when the trigger was closed/));
	},

	async unknownName(me) {
		const metadataFilter = { values: [{ name: 'custmer', operator: 'is', value: 'a' }] };
		await me.listen({ options: { metadataFilter, batchSize: 20 } });
		me.send(20, 'refund', { metadata: { customer: 'a' } });
		const report = await me.report(/a name that no match had/);
		expect(report.description).toMatch(/"customer".*correct it and publish/);
		await me.edit(({ options }) => (options.metadataFilter.values[0].name = 'customer'));
		await me.follow(report);
	},

	async plainNot(me) {
		await me.listen({
			conditions: { values: [{ rule: 'none', kind: 'direction', toward: ['shipping'] }] },
		});
		expect((await me.report(/But Not condition may leave out/)).description).toMatch(
			/Make it a plain topic/,
		);
		await me.edit(({ conditions }) => (conditions.values = [{ topic: 'shipping' }]));
		await me.sendAndSeeRun();
	},

	async noJournal(me) {
		await me.listen();
		fs.rmSync(me.journal);
		fs.mkdirSync(me.journal);
		await me.report(/^Nothing is lost.*could not write its journal/);
		await me.sendAndSeeRun();
		fs.rmdirSync(me.journal);
		await me.until(() => fs.existsSync(me.journal));
	},
};

const OVER_A_KILL = {
	async 'interrupted, without Catch Up'(me) {
		await me.listen(NO_CATCH_UP);
		await me.sendAndSeeRun();
		await me.restart(() => me.send(2));
		await me.follow(await me.report(/^Messages may be lost.*after n8n was killed/));
	},

	async cutShort(me) {
		await backlog(me, { onDisconnect: 'recover' });
		await me.restart(() => me.release({ all: false }));
		await me.follow(await me.report(/1 match may have been cut when n8n stopped/));
	},

	async givenUpEarlier(me) {
		await me.listen({ onDisconnect: 'recover' });
		const allow = sendUnsearchable(me);
		const first = await me.report(/a search did not find/);
		// The second of its kind is held back for a minute, in which n8n is killed.
		me.send(1);
		await me.until(() => fs.readFileSync(me.journal, 'utf8').split('"debt"').length > 3);
		await me.restart(allow);
		await me.until(() => me.stream);
		await me.follow(first);
		await me.follow(await me.report(/1 match had been given up when n8n stopped/));
	},

	async 'cutShort, in the matches of a Retry'(me) {
		await me.listen();
		me.stream.drop();
		const { execution } = await me.report(/disconnected/);
		me.send(3);
		me.hanging = [];
		await me.n8n.retry(execution);
		await me.until(() => me.hanging.length === 3);
		await me.restart(() => me.release({ all: false }));
		await me.follow(await me.report(/^Matches may not have run to the end/));
	},

	async unknownGap(me) {
		await me.listen();
		await me.restart(() => [fs.rmSync(me.journal), me.send(2)]);
		await me.follow(await me.report(/no stream for an unknown time/));
	},
};

const OVER_A_STOP = {
	async 'interrupted, by a restart without Catch Up'(me) {
		await me.listen(NO_CATCH_UP);
		await me.restart(() => me.send(2));
		await me.follow(await me.report(/^Messages may be lost.*while n8n restarted/));
	},

	async waitingAtStop(me) {
		await backlog(me);
		await me.unpublish();
		me.release();
		await me.restart();
		await me.follow(await me.report(/3 matches had not run when n8n stopped/));
	},

	async 'no report for a restart, an edit and a drop that did no harm'(me) {
		await me.listen({ onDisconnect: 'recover' });
		await me.restart(() => me.send(2));
		await me.until(() => me.stream);
		await dropAndSend(me, () => me.send(2));
		await me.edit(({ options }) => (me.send(1), (options.stallTime = 200)));
		await delay(10_000);
		expect(await me.n8n.count(me.id, 'error')).toBe(0);
	},
};

module.exports = { OVER_A_KILL, OVER_A_STOP, WHILE_RUNNING };

// A restart takes half a minute, so each test has several workflows go through one.
const fs = require('node:fs');
const path = require('node:path');
const { SLOW } = require('../support/n8n/editorApi');
const { failedImport, importWorkflow, storedOnce } = require('../support/n8n/failedImport');
const { newScene, useN8n } = require('../support/n8n/scene');
const { delay, until } = require('../support/until');
const { node, outputOf } = require('../support/workflows');

const scene = useN8n();
const NO_CATCH_UP = { includeContent: false, catchUp: false };
const CATCH_UP = { onDisconnect: 'reopen', includeContent: false };
const LONG = { timeoutMs: 300_000, everyMs: 250 };
const publish = (text, count = 1) =>
	Array.from({ length: count }, () => scene.standin.publish(text));
const idsIn = ({ description }) => /IDs: (.*)$/.exec(description)?.[1].split(', ') ?? [];
/** The texts of the import's rows that a sentence such as "Stored: rows 1-4, 8" names. */
const rowsNamedIn = (sentence) =>
	Array.from((sentence.split(': ')[1] ?? '').matchAll(/(\d+)(?:-(\d+))?/g)).flatMap(
		([, first, last = first]) =>
			Array.from({ length: last - first + 1 }, (_, i) => `row ${first - 1 + i}`),
	);

test('killed in a burst of 300, each id runs once, and one report gives the last id, the time and the cut ids; Retry finishes an import, or on n8n 1.123 names its stored rows', async () => {
	const { n8n } = scene;
	/** An import behind a webhook, of which `held` requests get no answer after the first 110. */
	async function cutImport(path, held, looped) {
		const importing = newScene(n8n);
		await importing.begin();
		const { standin } = importing;
		standin.intercept('publish', (_, serve) => serve(), 110);
		standin.intercept(
			'publish',
			(_response, _serve, { raw }) => standin.accept(JSON.parse(raw)),
			held,
		);
		const start = node(
			'Hook',
			'n8n-nodes-base.webhook',
			{ httpMethod: 'POST', path },
			{ typeVersion: 2, webhookId: path },
		);
		const id = await importWorkflow(importing, { start, looped });
		await n8n.publish(id);
		async function begin() {
			await n8n.webhook(path, {});
			await until(() => standin.messages.length === 110 + held, SLOW);
		}
		return { importing, id, held, begin };
	}
	const imports = [await cutImport('import', 16), await cutImport('loop', 10, true)];
	const ids = {
		refund: await scene.listen(NO_CATCH_UP),
		parcel: await scene.listen({ ...CATCH_UP, about: 'parcel' }),
	};
	const sent = { refund: publish('refund', 300), parcel: publish('parcel', 300) };
	await until(async () => (await n8n.count(ids.parcel, 'success')) >= 20, SLOW);
	await Promise.all(imports.map(({ begin }) => begin()));
	await n8n.restart(undefined, 'SIGKILL');
	for (const { importing, id, held } of imports) {
		const [crashed] = await n8n.executionIds(id, 'crashed');
		const retried = await n8n.retry(crashed);
		if (!n8n.isOld) storedOnce(importing, retried);
		else {
			const [stored, inDoubt] = retried.error.description.split('. ').map(rowsNamedIn);
			const texts = importing.standin.messages.map(({ text }) => text);
			expect([inDoubt.length, [...stored, ...inDoubt].sort()]).toEqual([held, texts.sort()]);
		}
		await importing.end();
	}
	for (const [topic, id] of Object.entries(ids)) {
		const [report, ...others] = await scene.reports(id, 1);
		const cut = idsIn(report);
		expect([report.message, others]).toEqual([
			expect.stringMatching(
				`no stream for \\d+ s after n8n was killed or crashed. Last message ID seen: ${sent[topic][299]}`,
			),
			[],
		]);
		expect(cut.length).toBeLessThanOrEqual(5);
		const ran = await scene.ran(id, (all) => new Set([...all, ...cut]).size === 300);
		expect(ran).toEqual([...new Set(ran)]);
	}
});

// The minute passes while the tests that need no restart run, against stand-ins of their own.
describe('after a start at which Semantik is down for a minute', () => {
	let outage, errorWorkflow, stops, reopens, refused, tiny, during, isBack;
	beforeAll(async () => {
		outage = newScene(scene.n8n);
		await outage.begin();
		const { n8n, standin } = outage;
		errorWorkflow = await outage.errorWorkflow();
		stops = await outage.listen(
			{ about: 'parcel', catchUp: false },
			{ settings: { errorWorkflow } },
		);
		reopens = await outage.listen(CATCH_UP);
		refused = await outage.listen({
			about: 'invoice',
			catchUp: false,
			options: { namespace: 'tiny', dimensions: 4 },
		});
		tiny = standin.namespaces.get('tiny');
		await n8n.restart(async () => {
			await standin.stop();
			standin.namespaces.delete('tiny');
			during = [standin.publish('refund')];
		});
		isBack = delay(60_000).then(() => standin.listen());
	});
	afterAll(() => isBack?.then(outage.end));

	test("a Code node's count in static data goes 1, 2, 3, 4", async () => {
		const jsCode =
			"const data = $getWorkflowStaticData('global'); data.count = (data.count ?? 0) + 1; return { count: data.count };";
		const steps = [node('Done', 'n8n-nodes-base.code', { jsCode }, { typeVersion: 2 })];
		const id = await scene.listen(CATCH_UP, { steps });
		for (let count = 1; count <= 4; count++) {
			publish('refund');
			await scene.items(id, count);
		}
		expect(await scene.items(id, 4)).toEqual([1, 2, 3, 4].map((count) => ({ count })));
	});

	test('an error workflow that is set after publishing hears of a disconnect', async () => {
		const { n8n } = scene;
		const handler = await scene.errorWorkflow();
		const id = await scene.listen();
		await n8n.editWorkflow(id, ({ settings }) => (settings.errorWorkflow = handler));
		await delay(3000);
		await scene.streams(1);
		for (const stream of scene.standin.streams) stream.drop();
		expect(await scene.items(handler, 1)).toMatchObject([
			{ execution: { error: { message: expect.stringMatching(/Semantik stream disconnected/) } } },
		]);
	});

	test.each([
		['with Catch Up loses nothing, and reports nothing', CATCH_UP],
		['without it loses under 2 s of messages, and reports that', NO_CATCH_UP],
	])('an edit in a burst and steady traffic %s', async (_, parameters) => {
		const { n8n } = scene;
		const id = await scene.listen(parameters);
		const sent = publish('refund', parameters === CATCH_UP ? 150 : 0);
		const traffic = setInterval(() => sent.push(...publish('refund')), 100);
		try {
			await delay(2000);
			await n8n.editWorkflow(id, ({ nodes }) => (nodes[0].parameters.options.stallTime = 200));
			await n8n.publish(id);
			await until(() => scene.standin.streams[0] && scene.standin.streams[0].id !== 'sub_1', LONG);
			await delay(3000);
		} finally {
			clearInterval(traffic);
		}
		await scene.ran(id, (all) => all.includes(sent.at(-1)));
		await delay(12_000);
		const [ran, reports] = [await scene.ran(id, 0), await scene.reports(id, 0)];
		expect(ran).toEqual([...new Set(ran)]);
		if (parameters === CATCH_UP) return expect([ran.length, reports]).toEqual([sent.length, []]);
		const lost = sent.length - ran.length;
		process.stderr.write(`An edit at 10 messages a second lost ${lost}.\n`);
		expect(lost).toBeLessThan(20);
		expect(reports.length).toBeGreaterThanOrEqual(Math.min(lost, 1));
	});

	test('the outage is reported, and each trigger listens in the end', async () => {
		const { n8n, standin } = outage;
		await isBack;
		await outage.streams(2);
		const live = [standin.publish('parcel')];
		expect([await outage.ran(stops, 1), await outage.ran(reopens, 1)]).toEqual([live, during]);
		const keepsTrying = {
			message: expect.stringMatching(/but keeps trying\. .* could not be opened/),
		};
		expect((await outage.reports(reopens, 1))[0]).toMatchObject(keepsTrying);
		expect(await outage.reports(stops, 2)).toContainEqual(expect.objectContaining(keepsTrying));
		expect(await outage.items(errorWorkflow, 2)).toHaveLength(2);
		expect((await outage.reports(refused, 3)).at(-1).description).toMatch(
			/unknown namespace.*listens again/,
		);

		standin.namespaces.set('tiny', tiny);
		n8n.atTerminal = true;
		await n8n.restart();
		n8n.atTerminal = false;
		await outage.streams(3);
	});
});

test('Ctrl+C at a terminal is a clean stop: waiting matches run after it, Code node and all, and an import can be retried', async () => {
	const { n8n } = scene;
	if (!n8n.main.stdin) {
		await n8n.restart(() => (n8n.atTerminal = true));
		n8n.atTerminal = false;
	}
	const first = await failedImport(scene);
	const imported = scene.standin.messages.length;
	const code = node('Done', 'n8n-nodes-base.code', { jsCode: 'return items;' }, { typeVersion: 2 });
	const id = await scene.listen(
		{ includeContent: false, options: { maxInFlight: 1 } },
		{ steps: [code] },
	);
	const sent = publish('refund', 60);
	await until(async () => (await n8n.count(id, 'success')) >= 3, SLOW);
	await n8n.restart(undefined, 'Ctrl+C');
	expect(Number(RegExp(`${id} closed, with (\\d+) waiting`).exec(n8n.output)[1])).toBeGreaterThan(
		0,
	);
	const ran = await scene.ran(id, (all) => all.includes(sent.at(-1)));
	// The one execution that was in flight at the key may have lost its runner. It then fails, or
	// waits until n8n gives up on it, and the next start reports its match.
	const failed = await n8n.executions(id, 'error');
	expect(failed.length).toBeLessThanOrEqual(1);
	const begun = failed.flatMap(({ runData, error }) =>
		/may have been cut/.test(error.message)
			? idsIn(error)
			: outputOf(runData, 'Trigger').map(({ message_id }) => message_id),
	);
	expect([...ran, ...begun].sort()).toEqual(sent);

	scene.standin.messages.length = imported;
	storedOnce(scene, await n8n.retry(first.id));
});

test('with a new folder at each start, a clean stop in a burst loses and repeats nothing', async () => {
	const { n8n } = scene;
	const discardFolder = () =>
		fs.rmSync(path.join(n8n.folder, '.n8n/semantik-triggers'), { recursive: true });
	await n8n.restart(discardFolder);
	const old = publish('parcel');
	const id = await scene.listen(CATCH_UP);
	const looksBack = await scene.listen({ about: 'parcel', options: { lookBack: '1h' } });
	await scene.ran(looksBack, 1);
	await delay(3000);
	const sent = publish('refund', 150);
	await until(async () => (await n8n.count(id, 'success')) >= 10, SLOW);
	await n8n.restart(() => {
		discardFolder();
		sent.push(...publish('refund', 3));
	});
	await scene.ran(id, 153);
	await delay(5000);
	expect([(await scene.ran(id, 153)).sort(), await scene.ran(looksBack, 1)]).toEqual([sent, old]);
	expect(await scene.reports(id, 1)).toMatchObject([
		{ message: expect.stringMatching(/^Nothing is lost.*did not find its journal$/) },
	]);
});

test("with a limit of one execution, those that wait in n8n's queue over a restart run once, with no report", async () => {
	const { n8n } = scene;
	await n8n.restart(() => (n8n.env.N8N_CONCURRENCY_PRODUCTION_LIMIT = '1'));
	const wait = node('Done', 'n8n-nodes-base.wait', { amount: 3 }, { typeVersion: 1.1 });
	const id = await scene.listen(
		{ includeContent: false, options: { stallTime: 40 } },
		{ steps: [wait] },
	);
	const sent = publish('refund', 5);
	// n8n 1.123 drops an execution that it has not stored yet when it stops, and the trigger then reports that.
	await until(async () => (await n8n.count(id, 'new')) === 4 && n8n.count(id, 'running'), SLOW);
	await n8n.restart();
	await scene.ran(id, 5);
	await delay(45_000);
	expect([(await scene.ran(id, 0)).sort(), await scene.reports(id, 0)]).toEqual([sent, []]);
});

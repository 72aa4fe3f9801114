// From each release to this one, with what that release has left in n8n.
const { SLOW } = require('../support/n8n/editorApi');
const { failedImport, storedOnce } = require('../support/n8n/failedImport');
const { installTarball } = require('../support/n8n/package');
const { installRelease } = require('../support/n8n/released');
const { newScene, useN8n } = require('../support/n8n/scene');
const { delay, until } = require('../support/until');

const RELEASES = [
	['0.1.0', '734aa33', 1],
	['0.2.0', '6a6a89d', 1.1],
	['0.3.0', '4dea175', 1.2],
	['0.4.0', 'a4e1572', 1.3],
	['0.5.0', '5c827bb', 1.4],
];
const scene = useN8n(() => ({ install: installRelease(RELEASES[0][1]) }));

test.each(RELEASES)(
	'from %s, a trigger goes on, and its report and a failed import can be retried',
	async (release, commit, typeVersion) => {
		const { n8n, standin } = scene;
		if (commit !== RELEASES[0][1])
			await n8n.restart(() => installRelease(commit)(n8n.nodesDir, n8n.installEnv));
		const streamOf = (topic) => standin.streams.find(({ body }) => body.query.includes(topic));
		const importing = newScene(n8n);
		await importing.begin();
		const failed = await failedImport(importing, { typeVersion });
		const goesOn = await scene.listen({ onDisconnect: 'reopen', catchUp: true }, { typeVersion });
		const stops = await scene.listen({ about: 'parcel' }, { typeVersion });
		await delay(1500);
		const [refunds, parcels] = [[standin.publish('refund')], [standin.publish('parcel')]];
		await Promise.all([goesOn, stops].map((id) => scene.ran(id, 1)));
		// The first release did not give its name.
		expect(standin.log.at(-1).headers['user-agent'] ?? '/0.1.0').toMatch(`/${release}`);
		const lookBack = new Date().toISOString();
		streamOf('parcel').drop();
		const [report] = await n8n.executions(stops, 'error', 1);
		parcels.push(standin.publish('parcel'));

		await n8n.restart(async () => {
			refunds.push(standin.publish('refund'));
			await installTarball(n8n.nodesDir);
		});
		await scene.streams(2);
		streamOf('refund').match(refunds[0]);
		refunds.push(standin.publish('refund'));
		await until(async () => (await scene.ran(goesOn, 3)).length, SLOW);
		const { error } = await n8n.retry(report.id);
		await delay(3000);
		expect([(await scene.ran(goesOn, 3)).sort(), await scene.reports(goesOn, 0)]).toEqual([
			refunds,
			[],
		]);
		expect((await n8n.execution(report.id)).error.message).toMatch(
			`Last message ID seen: ${parcels[0]}`,
		);
		// Only since 0.3.0 does a failure hold what its Retry needs.
		const retried = await n8n.retry(failed.id);
		if (release >= '0.3.0') {
			expect([error, (await scene.ran(stops, 2)).sort()]).toEqual([undefined, parcels]);
			storedOnce(importing, retried);
		} else {
			expect(error.description).toMatch(
				/holds nothing for Retry.*set Look Back to a time just before the report/,
			);
			await n8n.editWorkflow(stops, ({ nodes }) => (nodes[0].parameters.options = { lookBack }));
			await n8n.publish(stops);
			expect(await scene.ran(stops, (ids) => ids.includes(parcels[1]))).toContain(parcels[1]);
			expect([retried.error.message, importing.standin.messages.length]).toEqual([
				expect.stringMatching(/^Nothing was sent/),
				110,
			]);
		}
		await importing.end();
	},
);

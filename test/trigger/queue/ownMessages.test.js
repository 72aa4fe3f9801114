// A workflow that publishes what it listens for.
const { buildWorkflow, plainType, START } = require('../../support/engine');
const { useScene } = require('../../support/scene');
const { testRun } = require('../../support/triggers');
const { until } = require('../../support/until');
const { action, chain, node } = require('../../support/workflows');

const scene = useScene();
const { pass, send } = scene;
const steps = [action({ text: 'a summary of the refund' })];
const feed = (parameters, options) =>
	scene.listen({ includeContent: false, ...parameters }, { steps, ...options });

test.each([
	['the reply comes first', () => {}],
	['the match comes before the reply, which is lost', () => scene.standin.loseReply('publish', 2)],
])('runs once if %s', async (_, fault) => {
	fault();
	const trigger = await feed();
	const ids = [scene.standin.publish('refund')];
	await scene.clock.skipUntil(() => scene.standin.messages.length === 2);
	ids.push(scene.standin.publish('refund'));
	await scene.clock.skipUntil(() => scene.standin.messages.length === 4);
	await pass(5000);
	expect([trigger.ran, scene.standin.messages.length]).toEqual([ids, 4]);
});

test('is not fed by Catch Up after a restart, while another workflow runs on its messages', async () => {
	const first = await feed({ onDisconnect: 'reopen', catchUp: true });
	const other = await scene.listen({ includeContent: false });
	scene.standin.intercept('publish', (_, serve) => (scene.standin.streams[0].stall(), serve()));
	scene.standin.publish('refund');
	await until(() => other.ran.length === 2);
	await scene.endProcess();
	const second = await scene.startAgain(first, { steps });
	await pass();
	expect(second.ran).toEqual([]);
});

test('still feeds itself with Include Own Messages', async () => {
	const trigger = await feed({ options: { includeOwnMessages: true } });
	send(1);
	await until(() => trigger.ran.length >= 3);
	scene.stream().stall();
	expect(trigger.ran.slice(1, 3)).toEqual(scene.standin.messages.slice(1, 3).map(({ id }) => id));
});

test('runs once if a sub-workflow publishes, in another process', async () => {
	const { credential } = scene.standin;
	const type = 'n8n-nodes-base.executeWorkflow';
	const worker = new scene.process.constructor(
		scene.clock,
		`${scene.process.env.N8N_USER_FOLDER}/worker`,
	);
	scene.process.types[type] = plainType(async function () {
		const code = buildWorkflow(chain(START, ...steps), credential, worker.types);
		const parentExecution = {
			executionId: this.getExecutionId(),
			executionContext: this.getExecutionContext(),
		};
		return (
			await this.executeWorkflow({ code }, this.getInputData(), undefined, { parentExecution })
		).data;
	});
	const trigger = await feed({}, { steps: [node('Call', type)] });
	const ids = send(1);
	await pass(15_000, 200);
	expect([trigger.ran, scene.standin.messages.length]).toEqual([ids, 2]);
});

test('is not fed when its trigger is replaced, and the mark is in no output', async () => {
	const first = await feed();
	const ids = send(1);
	await scene.clock.skipUntil(() => scene.standin.messages.length === 2);
	await scene.endProcess({ folder: 'new' });
	const replaced = await scene.listen(
		{ options: { lookBack: '1h' } },
		{ ids: { workflow: first.ids.workflow } },
	);
	const other = await scene.listen({ options: { lookBack: '1h' } });
	await pass(15_000);
	const { output } = await scene.search({ about: 'refund' });
	expect([replaced.ran, Object.keys(scene.standin.messages[1].metadata)]).toEqual([
		ids,
		['n8n_origin'],
	]);
	expect([...other.items, ...output].map(({ metadata }) => metadata)).toEqual(Array(4).fill({}));
});

test('is not fed when a step that publishes is added without a restart of the trigger', async () => {
	const trigger = await feed({}, { steps: [] });
	const ids = send(1);
	await until(() => trigger.ended.length);
	expect(
		scene.standin.requests('search').filter(({ at }) => at > scene.standin.messages[0].at),
	).toEqual([]);
	Object.assign(trigger.definition, chain(...trigger.definition.nodes, ...steps));
	ids.push(...send(1));
	await pass(15_000, 200);
	expect([trigger.ran, scene.standin.messages.length]).toEqual([ids, 3]);
});

test('a message with no room for the mark is refused, with the fix', async () => {
	const values = Array.from({ length: 16 }, (_, i) => ({ name: `k${i}`, value: 'a' }));
	const full = [action({ text: 'a refund', metadata: { values } })];
	scene.standin.seed('refund');
	const { error } = await testRun(scene.standin.credential, { about: 'refund' }, { steps: full })
		.result;
	expect([`${error.message}. ${error.description}`, scene.standin.messages.length]).toEqual([
		expect.stringMatching(/n8n_origin.*[Rr]emove/),
		1,
	]);
});

test.each([0, 2])(
	"the last ID is not one of the workflow's own, with %d replies lost",
	async (lost) => {
		scene.standin.loseReply('publish', lost);
		const trigger = await scene.listen(
			{ includeContent: false },
			{ steps: [action({ text: 'a summary of the refund' })] },
		);
		const [id] = send(1);
		await until(() => trigger.ended.length);
		scene.stream().drop();
		await until(() => trigger.reports.length);
		expect(trigger.messages).toEqual([`Semantik stream disconnected. Last message ID seen: ${id}`]);
	},
);

// A new execution is new data, in real n8n. Some stories wait for minutes, so all run beside the other tests.
const { randomUUID } = require('node:crypto');
const { newScene } = require('../support/n8n/scene');
const { until } = require('../support/until');
const { action, chain, itemsOf, link, MANUAL, node } = require('../support/workflows');

const PATIENT = { timeoutMs: 400_000, everyMs: 1000 };
const rows = (count) => Array.from({ length: count }, (_, i) => ({ text: `row ${i}` }));
const publishStep = (parameters, settings) =>
	action({ textSource: 'field', options: { concurrency: 1 }, ...parameters }, settings);
/** n8n stores an execution that waits for over 65 seconds, and takes it up again. */
const longWait = () => node('Wait', 'n8n-nodes-base.wait', { amount: 66 }, { typeVersion: 1.1 });
const failure = () => node('Fail', 'n8n-nodes-base.stopAndError', { errorMessage: 'a later step' });

/** Publishes a webhook before `steps`. Gives a call that posts a list, and waits until its execution has `status`. */
async function behindWebhook(scene, ...steps) {
	const path = randomUUID();
	const hook = node(
		'Hook',
		'n8n-nodes-base.webhook',
		{ httpMethod: 'POST', path },
		{ typeVersion: 2, webhookId: path },
	);
	const split = node('Each', 'n8n-nodes-base.splitOut', { fieldToSplitOut: 'body.list' });
	const id = await scene.publish(chain(hook, split, ...steps));
	return async (list, status) => {
		const before = await scene.n8n.count(id, status);
		await scene.n8n.webhook(path, { list });
		await until(async () => (await scene.n8n.count(id, status)) > before, PATIENT);
	};
}

/** Runs the workflow by hand, past any Wait. With `failsAt`, Semantik refuses all after that many messages. */
async function byHand({ n8n, standin }, id, failsAt) {
	standin.store.keys.clear();
	if (failsAt) {
		standin.intercept('publish', (_, serve) => serve(), failsAt);
		standin.fail('publish', 'spend_cap_reached', { times: Infinity });
	}
	const execution = await n8n.startManually(id);
	const ended = async () => ['success', 'error'].includes((await n8n.execution(execution)).status);
	await until(() => ended().catch(() => false), PATIENT);
	standin.faults.length = 0;
}

const twoLists = (laterStep, status) => async (scene) => {
	const post = await behindWebhook(scene, publishStep(), laterStep());
	await post(rows(3), status);
	await post([...rows(2), { text: 'another' }], status);
	return 6;
};

/** Each gives the number of messages that must be stored at its end. */
const STORIES = {
	"a webhook's list is stored whole after one that failed in a later step": twoLists(
		failure,
		'error',
	),
	'and after one that is in a Wait': twoLists(longWait, 'waiting'),

	async 'the same text is stored for other customers, though one value is $now'(scene) {
		const values = [
			{ name: 'at', value: '={{ $now }}' },
			{ name: 'customer', value: '={{ $json.customer }}' },
			{ name: 'optional', value: '={{ $json.optional }}' },
		];
		const post = await behindWebhook(scene, publishStep({ metadata: { values } }), failure());
		for (const customers of ['ab', 'cd'])
			await post(
				[...customers].map((customer) => ({ text: 'a refund', customer })),
				'error',
			);
		return 4;
	},

	async 'with Continue, the rows that recur beside a bad row are stored each time'(scene) {
		const post = await behindWebhook(scene, publishStep({}, { onError: 'continueRegularOutput' }));
		for (let day = 0; day < 2; day++) await post([{ text: '' }, ...rows(3)], 'success');
		return 6;
	},

	async 'by hand, 20 rows fail at 12, three are tried, and then 21 are run'(scene) {
		const metadata = { values: [{ name: 'at', value: '={{ $now }}' }] };
		const id = await scene.n8n.createWorkflow(
			chain(MANUAL, ...itemsOf(rows(20)), publishStep({ metadata })),
			scene.credentials,
		);
		await byHand(scene, id, 12);
		for (const count of [3, 21]) {
			await scene.n8n.editWorkflow(
				id,
				({ nodes }) => (nodes[1].parameters = itemsOf(rows(count))[0].parameters),
			);
			await byHand(scene, id);
		}
		return 21;
	},

	async 'by hand, in a loop with a Wait, 60 rows fail at 50 and are run again'(scene) {
		const loop = node(
			'Loop',
			'n8n-nodes-base.splitInBatches',
			{ batchSize: 36 },
			{ typeVersion: 3 },
		);
		const [step, wait] = [publishStep(), longWait()];
		const definition = chain(MANUAL, ...itemsOf(rows(60)), loop, step, wait);
		Object.assign(definition.connections, {
			Loop: { main: [[], link(step)] },
			Wait: { main: [link(loop)] },
		});
		const id = await scene.n8n.createWorkflow(definition, scene.credentials);
		await byHand(scene, id, 50);
		await byHand(scene, id);
		return 60;
	},

	async 'by hand, a list that succeeded after a Wait is stored again'(scene) {
		const id = await scene.n8n.createWorkflow(
			chain(MANUAL, ...itemsOf(rows(3)), publishStep(), longWait()),
			scene.credentials,
		);
		await byHand(scene, id);
		await byHand(scene, id);
		return 6;
	},
};

/** Declares the tests. The stories begin with the file, so the tests before this call must leave n8n running. */
function newExecutionsAreNewData(shared) {
	const outcomes = {};
	async function run(story) {
		const scene = newScene(shared.n8n);
		await scene.begin();
		try {
			return { wanted: await story(scene), stored: scene.standin.messages.length };
		} finally {
			await scene.end();
		}
	}
	beforeAll(() => {
		for (const [name, story] of Object.entries(STORIES))
			outcomes[name] = run(story).catch((error) => ({ error }));
	});
	test.each(Object.keys(STORIES))('%s', async (name) => {
		const { error, wanted, stored } = await outcomes[name];
		if (error) throw error;
		expect(stored).toBe(wanted);
	});
}

module.exports = { newExecutionsAreNewData };

const { StandIn } = require('../../standin');
const { until } = require('../until');
const { chain, DONE, MANUAL, node, outputOf, trigger } = require('../workflows');
const { SLOW } = require('./editorApi');
const { N8n } = require('./server');

/** A stand-in, its credential, and the workflows that use them in `n8n`, from `begin` to `end`. */
function newScene(n8n) {
	const published = [];
	const scene = {
		n8n,

		async begin(standinSettings) {
			scene.standin = await StandIn.start(standinSettings);
			scene.credentials = await scene.n8n.createCredential(scene.standin.credential);
		},

		async end() {
			try {
				for (const id of published.splice(0)) await scene.n8n.unpublish(id);
				await scene.streams(0);
			} finally {
				await scene.standin?.stop();
			}
		},

		streams: (count) => until(() => scene.standin.streams.length === count, SLOW),

		/** Publishes a workflow, which `end` unpublishes. Returns its id. */
		async publish(definition) {
			const id = await scene.n8n.createWorkflow(definition, scene.credentials);
			published.push(id);
			await scene.n8n.publish(id);
			return id;
		},

		/** For a sub-workflow too. n8n 2 runs such a workflow only if it is published; 1.123 cannot activate one. */
		errorWorkflow: (definition = chain(node('Error', 'n8n-nodes-base.errorTrigger'), DONE)) =>
			scene.n8n.isOld
				? scene.n8n.createWorkflow(definition, scene.credentials)
				: scene.publish(definition),

		/** Publishes a trigger with `steps` after it, and waits for its stream. */
		async listen(parameters, { steps = [DONE], settings, typeVersion } = {}) {
			const before = scene.standin.streams.length;
			const start = trigger({ about: 'refund', ...parameters }, { typeVersion });
			const id = await scene.publish({ ...chain(start, ...steps), settings });
			await scene.streams(before + 1);
			return id;
		},

		/** Waits for `count` successful executions, and returns what `name` gave in each. */
		async items(id, count, name = 'Done') {
			const executions = await scene.n8n.executions(id, 'success', count);
			return executions.flatMap(({ runData }) => outputOf(runData, name));
		},

		/** The ids that `Done` got, once there are `wanted` of them or `wanted(ids)` holds. */
		async ran(id, wanted) {
			const known = new Map();
			const enough = async () => {
				for (const execution of await scene.n8n.executionIds(id, 'success')) {
					const items =
						known.get(execution) ?? outputOf((await scene.n8n.finished(execution)).runData, 'Done');
					known.set(execution, items);
				}
				const ids = [...known.values()].flat().map(({ message_id }) => message_id);
				return (typeof wanted === 'function' ? wanted(ids) : ids.length >= wanted) && ids;
			};
			return await until(enough, { timeoutMs: 300_000, everyMs: 500 });
		},

		/** The errors of at least `count` failed executions. */
		async reports(id, count) {
			return (await scene.n8n.executions(id, 'error', count)).map(({ error }) => error);
		},

		/** Runs `steps` by hand. `output` is that of the last. */
		async run(...steps) {
			const execution = await scene.n8n.run(chain(MANUAL, ...steps), scene.credentials);
			return { ...execution, output: outputOf(execution.runData, steps.at(-1).name) };
		},
	};
	return scene;
}

/**
 * One real n8n for the tests of a file, and a new stand-in and credential for each test.
 * `options` gives those of `N8n.start`, and the stand-in's as `standin`.
 */
function useN8n(options = () => ({})) {
	let settings;
	const scene = newScene();
	beforeAll(async () => (scene.n8n = await N8n.start((settings = await options()))));
	afterAll(async () => await scene.n8n?.stop());
	beforeEach(() => scene.begin(settings.standin));
	afterEach(() => scene.end());
	return scene;
}

module.exports = { newScene, useN8n };

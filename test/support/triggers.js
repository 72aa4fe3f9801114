// Publishes a trigger through n8n-core's own trigger runner and context, and runs each emit in
// its engine. What n8n's server does around them is played here, and checked for real in e2e/.
const { randomUUID } = require('node:crypto');
const { TriggerContext, TriggersAndPollers } = require('n8n-core');
const { additionalData, BASE_TYPES, buildWorkflow, execute, plainType } = require('./engine');
const { chain, node, outputOf, trigger } = require('./workflows');

const TYPE = 'n8n-nodes-semantik.semantikTrigger';

class Published {
	/** The items of each execution, as the node after the trigger got them. */
	batches = [];
	/** The error of each failed execution. */
	reports = [];
	/** `run` and `report`, in the order in which they happened. */
	timeline = [];
	running = 0;
	mostRunning = 0;
	emitErrors = [];

	/**
	 * `step` is the rest of the workflow. `oldHost` leaves out what n8n 1.123 lacks. `onEmit` may
	 * take over an emit. `like` is an earlier publication of the same workflow and node.
	 */
	constructor(
		credential,
		parameters,
		{
			clock,
			step,
			oldHost,
			onEmit,
			like,
			ids,
			staticData,
			activation = 'activate',
			mode = 'trigger',
		},
	) {
		Object.assign(this, { credential, oldHost, onEmit, activation, mode });
		this.ids = { ...like?.ids, ...ids };
		const self = this;
		const real = BASE_TYPES[TYPE];
		const types = {
			[TYPE]: Object.assign(Object.create(real), {
				trigger() {
					return real.trigger.call(this, clock);
				},
			}),
			step: plainType(async function () {
				const items = this.getInputData().map(({ json }) => json);
				self.batches.push(items);
				self.timeline.push('run');
				self.mostRunning = Math.max(self.mostRunning, ++self.running);
				await Promise.resolve(step?.(items)).finally(() => self.running--);
				return [[]];
			}),
		};
		const nodes = chain(
			trigger(parameters, this.ids.node && { id: this.ids.node }),
			node('Step', 'step'),
		);
		const definition = { ...nodes, id: this.ids.workflow, staticData: staticData ?? like?.saved };
		this.workflow = buildWorkflow(definition, credential, types);
		this.ids = { workflow: this.workflow.id, node: this.workflow.getNode('Trigger').id };
	}

	get items() {
		return this.batches.flat();
	}

	get ran() {
		return this.items.map(({ message_id }) => message_id);
	}

	async start() {
		const { workflow, mode, activation } = this;
		const start = workflow.getNode('Trigger');
		const data = additionalData(this.credential, mode);
		const emitError = (error) => this.emitErrors.push(error);
		const calls = mode === 'manual' ? [] : [this.emit, emitError, this.report];
		const context = new TriggerContext(workflow, start, data, mode, activation, ...calls);
		if (this.oldHost) {
			delete context.saveFailedExecution;
			delete context.helpers.getSecureEgressFilter;
		}
		const runner = new TriggersAndPollers();
		this.response = await runner.runTriggerFunction(
			workflow,
			start,
			() => context,
			data,
			mode,
			activation,
		);
		this.save();
		return this;
	}

	async close() {
		await this.response?.closeFunction();
	}

	save() {
		if (!this.workflow.staticData.__dataChanged) return;
		this.saved = JSON.parse(JSON.stringify(this.workflow.staticData));
		this.workflow.staticData.__dataChanged = false;
	}

	report = (error) => {
		this.reports.push(error);
		this.timeline.push('report');
	};

	emit = ([items], _response, done) => {
		this.save();
		if (this.onEmit?.(items, done)) return;
		execute(this.workflow, 'Trigger', items, this.credential).then((run) => {
			const { error, lastNodeExecuted } = run.data.resultData;
			if (error && lastNodeExecuted === 'Trigger') this.report(error);
			done?.resolve(run);
		});
	};
}

/** The editor's test run, which n8n does as a manual execution that starts at the trigger. */
function testRun(credential, parameters, ids = {}) {
	const start = trigger(parameters, ids.node && { id: ids.node });
	const workflow = buildWorkflow({ ...chain(start), id: ids.workflow }, credential);
	const execution = execute(workflow, 'Trigger', [{ json: {} }], credential, 'manual');
	const result = execution.then(({ data: { resultData } }) => ({
		error: resultData.error,
		output: outputOf(resultData.runData, 'Trigger'),
	}));
	return { workflow, result, stop: () => execution.cancel() };
}

/** Options for publishing `earlier` again with only its static data, as after a restart of n8n. */
function afterRestart(earlier) {
	// The process remembers a trigger by its ids, so the state moves to a workflow that it never saw.
	const workflow = randomUUID();
	const saved = JSON.stringify(earlier.saved).replace(earlier.ids.workflow, workflow);
	return { ids: { ...earlier.ids, workflow }, staticData: JSON.parse(saved), activation: 'init' };
}

module.exports = { afterRestart, Published, testRun };

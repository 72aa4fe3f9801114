// Publishes a trigger through n8n-core's own trigger runner and context, and runs each emit in
// its engine. What n8n's server does around them is played here, and checked for real in e2e/.
const { randomUUID } = require('node:crypto');
const { TriggerContext, TriggersAndPollers } = require('n8n-core');
const { additionalData, buildWorkflow, execute, plainType } = require('./engine');
const { chain, node, outputOf, trigger } = require('./workflows');

const TYPE = 'n8n-nodes-semantik.semantikTrigger';
const copy = (value) => JSON.parse(JSON.stringify(value));

class Published {
	/** The items of each execution, as the node after the trigger got them. */
	batches = [];
	/** The error of each failed execution. */
	reports = [];
	/** `run` and `report`, in the order in which they happened. */
	timeline = [];
	reportedAt = [];
	/** The ids of the executions that have ended. */
	ended = [];
	logged = [];
	running = 0;
	mostRunning = 0;
	emitErrors = [];

	/**
	 * `step` is the rest of the workflow, and `steps` are nodes after that. `oldHost` leaves out what
	 * n8n 1.123 lacks. `onEmit` may take over an emit. `like` is an earlier publication of the same
	 * workflow and node. Other options are the node's settings, such as `typeVersion`.
	 */
	constructor(
		credential,
		parameters,
		{
			process,
			step,
			steps = [],
			oldHost,
			onEmit,
			like,
			ids,
			staticData,
			activation = 'activate',
			mode = 'trigger',
			...settings
		},
	) {
		Object.assign(this, { credential, parameters, process, oldHost, onEmit, activation, mode });
		this.ids = { workflow: randomUUID(), node: randomUUID(), ...like?.ids, ...ids };
		/** The workflow's row in n8n's database. */
		this.row = staticData ? { staticData } : (like?.row ?? { staticData: {} });
		this.settings = { ...like?.settings, ...settings };
		const self = this;
		const real = process.types[TYPE];
		this.types = {
			...process.types,
			[TYPE]: Object.assign(Object.create(real), {
				trigger() {
					return real.trigger.call(this, process.clock);
				},
			}),
			step: plainType(async function () {
				if (process.dead) return [[]];
				const items = this.getInputData().map(({ json }) => json);
				self.batches.push(items);
				self.timeline.push('run');
				self.mostRunning = Math.max(self.mostRunning, ++self.running);
				await Promise.resolve(step?.(items, this)).finally(() => self.running--);
				return [this.getInputData()];
			}),
		};
		const start = trigger(parameters, { id: this.ids.node, ...this.settings });
		this.definition = { ...chain(start, node('Step', 'step'), ...steps), id: this.ids.workflow };
		this.workflow = this.load();
	}

	get items() {
		return this.batches.flat();
	}

	get ran() {
		return this.items.map(({ message_id }) => message_id);
	}

	get messages() {
		return this.reports.map(({ message }) => message);
	}

	/** With its own copy of static data, as each activation and each execution has. */
	load() {
		const definition = { ...this.definition, staticData: copy(this.row.staticData) };
		return buildWorkflow(definition, this.credential, this.types);
	}

	async start() {
		const { workflow, mode, activation } = this;
		const start = workflow.getNode('Trigger');
		const data = additionalData(this.credential, mode);
		const emitError = (error) => this.emitErrors.push(error);
		const calls = mode === 'manual' ? [] : [this.emit, emitError, this.report];
		const context = new TriggerContext(workflow, start, data, mode, activation, ...calls);
		Object.defineProperty(context, 'logger', { value: { info: (line) => this.logged.push(line) } });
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
		this.save(workflow);
		return this;
	}

	async close() {
		if (!this.process.dead) await this.response?.closeFunction();
	}

	save({ staticData }) {
		if (!staticData.__dataChanged || this.process.dead) return;
		this.row.staticData = copy(staticData);
		staticData.__dataChanged = false;
	}

	report = (error) => {
		if (this.process.dead) return;
		this.reports.push(error);
		this.reportedAt.push(this.process.trueNow());
		this.timeline.push('report');
	};

	emit = ([items], _response, done) => {
		this.save(this.workflow);
		if (this.process.dead || this.onEmit?.(items, done)) return;
		const workflow = this.load();
		execute(workflow, 'Trigger', items, this.credential).then((run) => {
			if (this.process.dead) return;
			const { error, lastNodeExecuted } = run.data.resultData;
			this.save(workflow);
			if (error && lastNodeExecuted === 'Trigger') this.report(error);
			this.ended.push(...items.flatMap(({ json }) => json.message_id ?? []));
			done?.resolve(run);
		});
	};
}

/** The editor's test run, which n8n does as a manual execution that starts at the trigger. */
function testRun(
	credential,
	parameters,
	{ ids = {}, mode = 'manual', json = {}, ...settings } = {},
) {
	const start = trigger(parameters, { ...(ids.node && { id: ids.node }), ...settings });
	const workflow = buildWorkflow(
		{ ...chain(start, node('Step', 'pass')), id: ids.workflow },
		credential,
	);
	const execution = execute(workflow, 'Trigger', [{ json }], credential, mode);
	const result = execution.then(({ data: { resultData } }) => ({
		error: resultData.error,
		output: outputOf(resultData.runData, 'Step'),
		hints: resultData.runData.Trigger?.[0].hints?.map(({ message }) => message) ?? [],
	}));
	return { workflow, result, stop: () => execution.cancel() };
}

module.exports = { Published, testRun };

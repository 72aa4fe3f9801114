// Publishes a trigger through n8n-core's own trigger runner and context, and runs each emit in
// its engine. What n8n's server does around them is played here, and checked for real in e2e/.
const { randomUUID } = require('node:crypto');
const { TriggerContext, TriggersAndPollers } = require('n8n-core');
const { createErrorExecutionData } = require('n8n-workflow');
const { additionalData, buildWorkflow, execute, plainType, retry } = require('./engine');
const { chain, node, outputOf, trigger } = require('./workflows');

const TYPE = 'n8n-nodes-semantik.semantikTrigger';
/** The part of a report's message that says whether anything is lost, and whether the trigger listens. */
const LEAD = /^(.+?), and the trigger "[^"]+" (.+?)\. /;
const copy = (value) => JSON.parse(JSON.stringify(value));

class Published {
	/** The items of each execution, as the node after the trigger got them. */
	batches = [];
	/** `[id, output of the trigger]` for each item. */
	outputs = [];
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
	/** The execution of each report, by its error. */
	executions = new Map();

	/**
	 * `step` is the rest of the workflow, and `steps` are nodes after that. `oldHost` leaves out what
	 * n8n 1.123 lacks. `onEmit` may take over an emit. `like` is an earlier publication of the same
	 * workflow and node, and `instance` the ID of its n8n. `change` alters the workflow.
	 * Other options are the node's settings, such as `typeVersion`.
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
			instance,
			activation = 'activate',
			mode = 'trigger',
			change,
			...settings
		},
	) {
		Object.assign(this, {
			credential,
			parameters,
			process,
			oldHost,
			onEmit,
			activation,
			mode,
			instance,
		});
		this.ids = { workflow: randomUUID(), node: randomUUID(), ...like?.ids, ...ids };
		/** The workflow in n8n's database. While that is `away`, nothing can be read or stored. `keys` are those of `emit`. */
		this.row = staticData ? { staticData } : (like?.row ?? { staticData: {} });
		this.row.keys ??= {};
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
				self.outputs.push(
					...items.map(({ message_id }) => [
						message_id,
						this.getInputSourceData().previousNodeOutput ?? 0,
					]),
				);
				self.batches.push(items);
				self.timeline.push('run');
				self.mostRunning = Math.max(self.mostRunning, ++self.running);
				await Promise.resolve(step?.(items, this)).finally(() => self.running--);
				return [this.getInputData()];
			}),
		};
		const start = trigger(parameters, { id: this.ids.node, ...this.settings });
		this.definition = { ...chain(start, node('Step', 'step'), ...steps), id: this.ids.workflow };
		const { main } = this.definition.connections[start.name];
		main.push(...(parameters.roles?.values ?? []).map(() => main[0]));
		change?.(this.definition);
		this.name = start.name;
		this.workflow = this.load();
	}

	get items() {
		return this.batches.flat();
	}

	get ran() {
		return this.items.map(({ message_id }) => message_id);
	}

	/** What each report says has happened. */
	get messages() {
		return this.reports.map(({ message }) => message.replace(LEAD, ''));
	}

	/** What each says before that, as `[loss, status]`. */
	get leads() {
		return this.reports.map(({ message }) => LEAD.exec(message).slice(1));
	}

	get listed() {
		return this.reports.flatMap(
			({ description }) => /IDs: (.*)$/.exec(description)?.[1].split(', ') ?? [],
		);
	}

	/** With its own copy of static data, as each activation and each execution has. */
	load() {
		const definition = { ...this.definition, staticData: copy(this.row.staticData) };
		return buildWorkflow(definition, this.credential, this.types);
	}

	async start() {
		const { workflow, mode, activation } = this;
		const start = workflow.getNode(this.name);
		const data = additionalData(this.credential, mode);
		const { getDecrypted } = data.credentialsHelper;
		data.credentialsHelper.getDecrypted = async (...args) => {
			if (this.row.away) throw new Error('connect ECONNREFUSED');
			return await getDecrypted(...args);
		};
		const emitError = (error) => this.emitErrors.push(error);
		const calls = mode === 'manual' ? [] : [this.emit, emitError, this.report];
		const context = new TriggerContext(workflow, start, data, mode, activation, ...calls);
		Object.defineProperty(context, 'logger', { value: { info: (line) => this.logged.push(line) } });
		if (this.instance) context.getInstanceId = () => this.instance;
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
		if (!staticData.__dataChanged || this.process.dead || this.row.away) return;
		this.row.staticData = copy(staticData);
		staticData.__dataChanged = false;
	}

	report = (error, run) => {
		if (this.process.dead || this.row.away) return;
		this.executions.set(
			error,
			run ?? { data: createErrorExecutionData(this.workflow.getNode(this.name), error) },
		);
		this.reports.push(error);
		this.reportedAt.push(this.process.trueNow());
		this.timeline.push('report');
	};

	emit = ([items], _response, done, key) => {
		const { row, process } = this;
		this.save(this.workflow);
		if (process.dead || this.onEmit?.(items, done)) return;
		if (row.away) return done?.reject(new Error('connect ECONNREFUSED'));
		if (row.unpublished && !this.oldHost)
			return done?.reject(new Error('Published version not found'));
		if (key && !this.oldHost && row.keys[key]) return done.resolve();
		row.keys[key] = true;
		const workflow = this.load();
		// n8n runs the workflow as it is now, from the node as it was when the trigger started.
		execute(workflow, this.workflow.getNode(this.name), items, this.credential).then((run) => {
			// With its database away at the end, n8n may never say that an execution has ended.
			if (process.dead || row.away) return;
			const { error, lastNodeExecuted } = run.data.resultData;
			this.save(workflow);
			if (error && lastNodeExecuted === this.name) this.report(error, run);
			if (!run.data.resultData.metadata)
				this.ended.push(...items.flatMap(({ json }) => json.message_id ?? []));
			done?.resolve(run);
		});
	};

	/**
	 * Presses Retry on a report, which `from` has stored. `draft` is the workflow that the Retry itself
	 * runs in, and `worker` its process. Gives its `error`, `hints` and `output`.
	 */
	async retry(report, from = this, { draft = this.definition, worker } = {}) {
		const types = { ...this.types, ...worker?.types };
		const workflow = buildWorkflow(
			{ ...draft, staticData: copy(this.row.staticData) },
			this.credential,
			types,
		);
		const { resultData } = (await retry(workflow, from.executions.get(report), this.credential))
			.data;
		const hints = resultData.runData[this.name]?.[0].hints?.map(({ message }) => message) ?? [];
		return { error: resultData.error, hints, output: outputOf(resultData.runData, 'Step') };
	}
}

/** The editor's test run, which n8n does as a manual execution that starts at the trigger. */
function testRun(
	credential,
	parameters,
	{ ids = {}, mode = 'manual', json = {}, process, steps = [], change, ...settings } = {},
) {
	const start = trigger(parameters, { ...(ids.node && { id: ids.node }), ...settings });
	const definition = { ...chain(start, node('Step', 'pass'), ...steps), id: ids.workflow };
	change?.(definition);
	const workflow = buildWorkflow(definition, credential, process?.types);
	const execution = execute(workflow, workflow.getNode('Trigger'), [{ json }], credential, mode);
	const result = execution.then(({ data: { resultData } }) => ({
		error: resultData.error,
		output: outputOf(resultData.runData, 'Step'),
		outputs: resultData.runData.Trigger?.[0].data?.main.map((items) =>
			items.map(({ json }) => json),
		),
		hints: resultData.runData.Trigger?.[0].hints?.map(({ message }) => message) ?? [],
	}));
	return { workflow, result, stop: () => execution.cancel() };
}

module.exports = { Published, testRun };

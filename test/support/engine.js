// Runs the built nodes in n8n-core's own engine. Only n8n's database side is played by us.
const { randomUUID } = require('node:crypto');
const { DataDeduplicationService, ExecutionLifecycleHooks, WorkflowExecute } = require('n8n-core');
const { createRunExecutionData, Workflow } = require('n8n-workflow');
const { Semantik } = require('../../dist/nodes/Semantik/Semantik.node');
const { SemantikTrigger } = require('../../dist/nodes/Semantik/SemantikTrigger.node');
const { flags, storedExecutions } = require('./database');
const { delay } = require('./until');
const { action, chain, credentialType, node, outputOf } = require('./workflows');

/** A node type whose work is `execute`, for what stands around our nodes in a test. */
const plainType = (execute, description) => ({
	description: {
		name: 'plain',
		version: 1,
		group: [],
		inputs: ['main'],
		outputs: ['main'],
		properties: [],
		...description,
	},
	execute,
});

const BASE_TYPES = {
	'n8n-nodes-semantik.semantik': new Semantik(),
	'n8n-nodes-semantik.semantikTrigger': new SemantikTrigger(),
	pass: plainType(async function () {
		return [this.getInputData()];
	}),
};

// n8n-core is loaded once for all test files, and takes one such service.
DataDeduplicationService.instance = new DataDeduplicationService(flags);

function buildWorkflow(
	{ id = randomUUID(), nodes, connections, staticData, settings },
	credential,
	types,
) {
	const all = { ...BASE_TYPES, ...types };
	const credentials = { [credentialType(credential)]: { id: '1', name: 'Semantik' } };
	return new Workflow({
		id,
		nodes: JSON.parse(JSON.stringify(nodes.map((each) => ({ ...each, credentials })))),
		connections,
		staticData,
		active: true,
		settings: { executionOrder: 'v1', ...settings },
		nodeTypes: { getByNameAndVersion: (type) => all[type], getKnownTypes: () => ({}) },
	});
}

let lastExecution = 0;

function additionalData(credential, mode, rootExecutionMode = mode) {
	const executionId = String(++lastExecution);
	return {
		executionId,
		rootExecutionMode,
		getRunExecutionData: async (id) => storedExecutions.get(id),
		hooks: new ExecutionLifecycleHooks(mode, executionId, {}),
		currentNodeExecutionIndex: 0,
		webhookWaitingBaseUrl: 'http://127.0.0.1/wait',
		formWaitingBaseUrl: 'http://127.0.0.1/form',
		credentialsHelper: {
			// As n8n's server does, it resolves the expressions for the item that is asked for.
			async getDecrypted(_data, _details, _type, _mode, executeData, raw, item) {
				credential.onRead?.();
				if (!item || raw) return credential;
				const { workflow, runExecutionData, runIndex, itemIndex, node, connectionInputData } = item;
				const place = [runExecutionData, runIndex, itemIndex, node.name, connectionInputData];
				return workflow.expression.getParameterValue(
					{ ...credential },
					...place,
					mode,
					{},
					executeData,
				);
			},
			isCredentialUsableByNode: () => true,
			getParentTypes: () => [],
		},
	};
}

/** Runs `data` as a new execution. The promise has `cancel()`, as the editor's Stop, and the execution's `id`. */
function runExecution(workflow, data, credential, mode, rootMode) {
	const additional = additionalData(credential, mode, rootMode);
	const { executionId: id } = additional;
	// What Execute Sub-workflow asks of n8n's server. `code` is the built workflow.
	additional.executeWorkflow = async (
		{ code },
		_data,
		{ inputData, parentExecution, doNotWaitToFinish },
	) => {
		const start = stackOf(code.getNode(START.name), inputData);
		const sub = createRunExecutionData({ executionData: start, parentExecution });
		// In n8n a sub-workflow never begins in the millisecond in which the step before has ended.
		await delay(2);
		const running = runExecution(code, sub, credential, 'integrated', additional.rootExecutionMode);
		if (doNotWaitToFinish) return { running, data: [null] };
		const { resultData } = (await running).data;
		if (resultData.error)
			throw Object.assign(new Error(resultData.error.message), {
				description: resultData.error.description,
			});
		return { data: resultData.runData[resultData.lastNodeExecuted].at(-1).data.main };
	};
	// The nodes ask for it only after they have a record, and then for no more than this.
	const keep = ({ executionData, resultData: { error } }) =>
		storedExecutions.set(id, {
			parentExecution: data.parentExecution,
			resultData: { error },
			executionData: {
				runtimeData: executionData.runtimeData,
				nodeExecutionStack: executionData.nodeExecutionStack.map(() => ({})),
			},
		});
	storedExecutions.set(id, {
		parentExecution: data.parentExecution,
		resultData: { runData: JSON.parse(JSON.stringify(data.resultData.runData)) },
		executionData: Object.create(data.executionData, { nodeExecutionStack: { value: [{}] } }),
	});
	additional.hooks.addHandler(
		'workflowExecuteAfter',
		(run) => credential.isKilled?.() || keep(run.data),
	);
	const execution = new WorkflowExecute(additional, mode, data);
	return Object.assign(execution.processRunExecutionData(workflow), { id, data });
}

const stackOf = (start, items) => ({
	nodeExecutionStack: [{ node: start, data: { main: [items] }, source: null }],
});

/** Starts an execution at the node `start` with `items`. `endsAt` names the node whose Execute step was pressed. */
const execute = (workflow, start, items, credential, mode = 'trigger', endsAt = undefined) =>
	runExecution(
		workflow,
		createRunExecutionData({
			executionData: stackOf(start, items),
			startData: { destinationNode: endsAt && { nodeName: endsAt, mode: 'inclusive' } },
		}),
		credential,
		mode,
	);

/** The Retry button: a new execution from what n8n has stored of the failed `run`. */
function retry(workflow, run, credential) {
	const data = JSON.parse(JSON.stringify(run.data));
	delete data.resultData.error;
	data.resultData.runData[data.resultData.lastNodeExecuted]?.pop();
	for (const step of data.executionData.nodeExecutionStack)
		step.node = workflow.getNode(step.node.name);
	return runExecution(workflow, data, credential, 'retry');
}

const START = node('Start', 'pass');

function startWorkflow(credential, definition, { items = [{}], types, mode } = {}) {
	const workflow = buildWorkflow(definition, credential, types);
	return execute(
		workflow,
		workflow.getNode(START.name),
		items.map((json) => ({ json })),
		credential,
		mode,
	);
}

/** Runs the action node on `items`. With `isWired` a step follows its first output. Other options are the node's settings, such as `onError`. */
async function runAction(
	credential,
	parameters,
	{ items, types, mode, isWired, ...settings } = {},
) {
	const next = isWired ? [node('Next', 'pass')] : [];
	const run = await startWorkflow(credential, chain(START, action(parameters, settings), ...next), {
		items,
		types,
		mode,
	});
	const { runData, error } = run.data.resultData;
	const task = runData.Semantik?.[0];
	return {
		error,
		output: outputOf(runData, 'Semantik'),
		errorOutput: outputOf(runData, 'Semantik', { output: 1 }),
		outputs: task?.data?.main.map((items) => items.map(({ json }) => json)),
		paired: task?.data?.main[0].map(({ pairedItem }) => pairedItem.item),
		warnings: task?.hints?.map(({ message }) => message) ?? [],
		stored: JSON.stringify(run),
	};
}

module.exports = {
	additionalData,
	BASE_TYPES,
	buildWorkflow,
	execute,
	plainType,
	retry,
	runAction,
	runExecution,
	START,
	startWorkflow,
};

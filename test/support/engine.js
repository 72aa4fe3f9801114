// Runs the built nodes in n8n-core's own engine. Only n8n's database side is played by us.
const { randomUUID } = require('node:crypto');
const { ExecutionLifecycleHooks, WorkflowExecute } = require('n8n-core');
const { createRunExecutionData, Workflow } = require('n8n-workflow');
const { Semantik } = require('../../dist/nodes/Semantik/Semantik.node');
const { SemantikTrigger } = require('../../dist/nodes/Semantik/SemantikTrigger.node');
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

function buildWorkflow({ id = randomUUID(), nodes, connections, staticData }, credential, types) {
	const all = { ...BASE_TYPES, ...types };
	const credentials = { [credentialType(credential)]: { id: '1', name: 'Semantik' } };
	return new Workflow({
		id,
		nodes: JSON.parse(JSON.stringify(nodes.map((each) => ({ ...each, credentials })))),
		connections,
		staticData,
		active: true,
		settings: { executionOrder: 'v1' },
		nodeTypes: { getByNameAndVersion: (type) => all[type], getKnownTypes: () => ({}) },
	});
}

function additionalData(credential, mode) {
	const executionId = randomUUID();
	return {
		executionId,
		hooks: new ExecutionLifecycleHooks(mode, executionId, {}),
		currentNodeExecutionIndex: 0,
		webhookWaitingBaseUrl: 'http://127.0.0.1/wait',
		formWaitingBaseUrl: 'http://127.0.0.1/form',
		credentialsHelper: {
			// As n8n's server does, it resolves the expressions for the item that is asked for.
			async getDecrypted(_data, _details, _type, _mode, executeData, _raw, item) {
				credential.onRead?.();
				if (!item) return credential;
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

/** Starts an execution at the node `start` with `items`. The promise has `cancel()`, as the editor's Stop. */
function execute(workflow, start, items, credential, mode = 'trigger') {
	const nodeExecutionStack = [{ node: start, data: { main: [items] }, source: null }];
	const data = createRunExecutionData({ executionData: { nodeExecutionStack } });
	return new WorkflowExecute(additionalData(credential, mode), mode, data).processRunExecutionData(
		workflow,
	);
}

/** The Retry button: a new execution from what n8n has stored of the failed `run`. */
function retry(workflow, run, credential) {
	const data = JSON.parse(JSON.stringify(run.data));
	delete data.resultData.error;
	data.resultData.runData[data.resultData.lastNodeExecuted].pop();
	return new WorkflowExecute(
		additionalData(credential, 'retry'),
		'retry',
		data,
	).processRunExecutionData(workflow);
}

const START = node('Start', 'pass');

function startWorkflow(credential, definition, { items = [{}], types } = {}) {
	const workflow = buildWorkflow(definition, credential, types);
	return execute(
		workflow,
		workflow.getNode(START.name),
		items.map((json) => ({ json })),
		credential,
	);
}

/** Runs the action node on `items`. Other options are the node's settings, such as `onError`. */
async function runAction(credential, parameters, { items, types, ...settings } = {}) {
	const run = await startWorkflow(credential, chain(START, action(parameters, settings)), {
		items,
		types,
	});
	const { runData, error } = run.data.resultData;
	const task = runData.Semantik?.[0];
	return {
		error,
		output: outputOf(runData, 'Semantik'),
		errorOutput: outputOf(runData, 'Semantik', { output: 1 }),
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
	START,
	startWorkflow,
};

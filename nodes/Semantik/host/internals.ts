import type {
	IDataObject,
	IExecuteFunctions,
	INode,
	INodeExecutionData,
	IRun,
	IRunExecutionData,
	ITaskData,
	ITriggerFunctions,
	IWorkflowExecuteAdditionalData,
	Workflow,
} from 'n8n-workflow';

// What the nodes take from a context that n8n's types do not offer. Each use has a test in real n8n:
// CONTRIBUTING.md lists them.

export type Context = IExecuteFunctions | ITriggerFunctions;

interface Internals {
	workflow: Workflow;
	additionalData: IWorkflowExecuteAdditionalData & {
		hooks?: { addHandler(name: string, handler: (run: IRun) => void): void };
	};
	runExecutionData: IRunExecutionData;
	runIndex: number;
}

const internals = (context: Context): Internals => context as unknown as Internals;

/** Every node of the workflow. The documented calls give only those that a main wire leads to. */
export const allNodes = (context: Context): INode[] =>
	Object.values(internals(context).workflow.nodes);

/** For each output of this node, the steps that it is wired to. No documented call names the output. */
export function stepsByOutput(context: Context): INode[][] {
	const { connectionsBySourceNode, nodes } = internals(context).workflow;
	const outputs = connectionsBySourceNode[context.getNode().name]?.main ?? [];
	return outputs.map((wires) => (wires ?? []).flatMap(({ node }) => nodes[node] ?? []));
}

export const hasWire = (context: Context, output: number): boolean =>
	!!stepsByOutput(context)[output]?.length;

/** The names of all steps that the output of the step `name` can reach. In a loop, `name` is among them. */
export function stepsAfter(context: Context, name: string): Set<string> {
	const { connectionsBySourceNode } = internals(context).workflow;
	const nextOf = (from: string): string[] =>
		(connectionsBySourceNode[from]?.main ?? []).flatMap((wires) =>
			(wires ?? []).map(({ node }) => node),
		);
	const reached = new Set(nextOf(name));
	for (const step of reached) for (const next of nextOf(step)) reached.add(next);
	return reached;
}

/** How many wires lead into this node. n8n runs it once for each that brings items. */
export const wiresInto = (context: Context): number =>
	internals(context).workflow.connectionsByDestinationNode[context.getNode().name]?.main?.[0]
		?.length ?? 0;

/** On n8n's new engine a step sees neither the workflow's settings nor an execution context, which the usual one always gives. */
export function isOnNewEngine(context: Context): boolean {
	if ('getExecuteData' in context) return !context.getExecutionContext();
	const { engineType } = (context.getWorkflowSettings?.() ?? {}) as { engineType?: string };
	return engineType === 'v2';
}

/**
 * This node in the workflow that is being run. n8n gives a trigger's first step the node
 * as it was when the trigger started, though the wires around it are those of today.
 */
export const nodeNow = (context: Context): INode =>
	internals(context).workflow.nodes[context.getNode().name] ?? context.getNode();

/** The static data of every node, also of those that have been renamed or deleted since. */
export const staticDataOfAllNodes = (context: Context): IDataObject[] =>
	Object.entries(internals(context).workflow.staticData).flatMap(([key, data]) =>
		key.startsWith('node:') ? [data as IDataObject] : [],
	);

/** This node's static data, if it has any. The documented call would create it. */
export const savedStaticData = (context: Context): IDataObject | undefined =>
	internals(context).workflow.staticData[`node:${context.getNode().name}`] as
		IDataObject | undefined;

/** The step's input before Execute Once has cut it to one item. */
export const wholeInput = (context: IExecuteFunctions): INodeExecutionData[] =>
	context.getExecuteData().data.main?.[0] ?? [];

/** Changes settings that n8n reads after the step, such as Always Output Data, for this run alone. */
export function overrideSettings(context: IExecuteFunctions, settings: Partial<INode>): void {
	const step = context.getExecuteData();
	step.node = { ...step.node, ...settings };
}

/**
 * Whether a field of the credential is an expression that may depend on the item. Only the unevaluated
 * credential shows that. If it cannot be had, the answer is yes, which costs time and nothing else.
 */
export async function credentialVaries(context: IExecuteFunctions, type: string): Promise<boolean> {
	const { additionalData } = internals(context);
	const saved = context.getNode().credentials?.[type];
	const unevaluated = true;
	try {
		const values = await additionalData.credentialsHelper.getDecrypted(
			additionalData,
			saved!,
			type,
			context.getMode(),
			undefined,
			unevaluated,
		);
		return Object.values(values).some((value) => /^=.*\$(?!secrets|vars|env)/s.test(String(value)));
	} catch {
		return true;
	}
}

/** After a kill n8n makes up a run for each step that had begun, though a Retry starts from before them. */
export const isMadeUp = ({ executionStatus, data }: ITaskData): boolean =>
	executionStatus === 'crashed' || !!data?.main?.[0]?.[0]?.json.isArtificialRecoveredEventItem;

/** How many times this node has run in this execution and in the one that it retries. */
export function passOf(context: IExecuteFunctions): number {
	const { runIndex, runExecutionData } = internals(context);
	const [first] = runExecutionData.resultData.runData[context.getNode().name] ?? [];
	return runIndex > 0 && first && isMadeUp(first) ? runIndex - 1 : runIndex;
}

/** This execution's own data, in the shape in which n8n stores it. */
export const ownExecutionData = (context: IExecuteFunctions): IRunExecutionData =>
	internals(context).runExecutionData;

/** Whether a user has run the workflow only up to a step, and a step after this node has not run. */
export function endedEarly(context: IExecuteFunctions, { data }: IRun): boolean {
	const later = [...stepsAfter(context, context.getNode().name)];
	return !!data.startData?.destinationNode && later.some((name) => !data.resultData.runData[name]);
}

/** Whether this is the step at which the execution that is being retried had failed. */
export const isRetriedStep = (context: IExecuteFunctions): boolean =>
	context.getMode() === 'retry' &&
	internals(context).runExecutionData.resultData.lastNodeExecuted === context.getNode().name;

/** Calls back when the whole execution has ended. n8n 1.123 has no documented call for that. */
export function onExecutionEnd(context: IExecuteFunctions, ended: (run: IRun) => void): void {
	internals(context).additionalData.hooks?.addHandler('workflowExecuteAfter', ended);
}

/** In a sub-workflow, the mode of the execution that the user started. */
export const rootModeOf = (context: IExecuteFunctions): string | undefined =>
	internals(context).additionalData.rootExecutionMode;

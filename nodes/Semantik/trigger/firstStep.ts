import type { IDataObject, IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';
import type { Clock } from '../api/clock';
import { isObject } from '../api/json';
import { inQueueMode } from '../host/n8nProcess';
import { Parameters } from '../host/parameters';
import { Problem } from '../host/problem';
import { MARKER_KEY, REPORT_KEY, type CarriedMarker, type CarriedReport } from './host';
import { findTrigger } from './lifecycle/registry';
import { recover } from './recovery/retry';
import { canRetry } from './reports/advice';
import { counted, sentences } from './reports/words';
import { Outputs, type OutputParameters } from './roles/outputs';
import { writeFromExecution } from './state/marker';
import { runTest } from './testRun';

/** In the node's context of a test, which a Retry of that test finds. */
const TEST_KEY = 'semantikTest';

const asItems = (all: IDataObject[]): INodeExecutionData[] => all.map((json) => ({ json }));

/**
 * The outputs that this execution's wires belong to. n8n gives a trigger's first step the node as it was
 * when the trigger started, and the workflow around it as it is now.
 */
function outputsOf(context: IExecuteFunctions, version: number): Outputs {
	if (version < 1.2) return new Outputs({});
	const { event, roles, options } = context.getWorkflowDataProxy(0).$parameter as OutputParameters;
	return new Outputs({ event, roles, options });
}

/** n8n reads these settings after the step. With them it would send what is no match through the later steps. */
function passOnlyMatches(context: IExecuteFunctions): void {
	const step = context.getExecuteData();
	step.node = {
		...step.node,
		onError: 'stopWorkflow',
		continueOnFail: false,
		alwaysOutputData: false,
	};
}

async function retry(
	context: IExecuteFunctions,
	outputs: Outputs,
	report?: CarriedReport,
): Promise<INodeExecutionData[][]> {
	const { id, name, typeVersion: version } = context.getNode();
	if (context.getContext('node')[TEST_KEY])
		throw new Problem(
			'Retry cannot run a test of the Semantik trigger',
			'Run it again in the editor.',
		);
	const queueMode = inQueueMode();
	// 0.2.0 stored no more than the words of a report.
	if (!canRetry({ version, queueMode }) || (report && !report.recovery)) {
		const where = queueMode ? 'in queue mode' : 'from this version of the node';
		throw new Problem(
			`Retry cannot act on a report of the Semantik trigger ${where}`,
			sentences('Do what the report says.', report && `It said: ${report.cause}. ${report.fix}`),
		);
	}
	const trigger = findTrigger(context.getWorkflow().id ?? '', id ?? name, report?.owner);
	// n8n runs no later step of an execution that it stored without data, so the trigger runs those matches.
	const recovery = report?.recovery ?? trigger?.state?.recoveryWithoutData ?? {};
	const fits = (item: IDataObject): boolean => !!report && outputs.indexOf(item) >= 0;
	const { items, note, complete } = await recover(
		trigger,
		recovery,
		fits,
		context.getExecutionCancelSignal(),
	);
	context.addExecutionHints({
		message: note,
		type: complete ? 'info' : 'warning',
		location: 'outputPane',
	});
	return outputs.share(asItems(items));
}

/**
 * n8n calls the node as the first step of each execution that the trigger started. That is where a trigger
 * can fail an execution, or write a fresh copy of static data. The editor's test and Retry come here too.
 */
export async function firstStep(
	context: IExecuteFunctions,
	clock: Clock,
): Promise<INodeExecutionData[][]> {
	const { node } = context.getExecuteData();
	const outputs = outputsOf(context, node.typeVersion);
	const items = context.getInputData();
	const json = items[0]?.json ?? {};
	const isTest = context.getMode() === 'manual';
	if (outputs.byRole || (!isTest && !('message_id' in json))) passOnlyMatches(context);

	if (isTest) {
		context.getContext('node')[TEST_KEY] = true;
		const parameters = new Parameters(node, (path) => context.getNodeParameter(path, 0));
		return await runTest(context, parameters, clock, context.getExecutionCancelSignal());
	}
	if ('message_id' in json) {
		const homeless = items.filter((item) => outputs.indexOf(item.json) < 0);
		if (homeless.length === 0) return outputs.share(items);
		throw new Problem(
			`${counted(items.length)} did not run, because the roles were changed as this execution began`,
			`Press Retry with the original workflow. Message IDs: ${items.map((item) => item.json.message_id).join(', ')}`,
		);
	}
	const report = isObject(json[REPORT_KEY]) ? (json[REPORT_KEY] as CarriedReport) : undefined;
	if (context.getMode() === 'retry') return await retry(context, outputs, report);
	if (report) throw new Problem(report.cause, report.fix);
	if (!isObject(json[MARKER_KEY])) return [items];
	// The trigger has stopped waiting for a late one, and has acted as if there were none.
	const { marker, notAfter } = json[MARKER_KEY] as CarriedMarker;
	if (Date.now() <= notAfter) writeFromExecution(context.getWorkflowStaticData('node'), marker);
	return [[]];
}

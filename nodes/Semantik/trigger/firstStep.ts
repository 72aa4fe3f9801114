import type { IDataObject, IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';
import type { Clock } from '../api/clock';
import { isObject } from '../api/json';
import { MATCH_DELAY_MS } from '../api/margins';
import { statOf } from '../host/files';
import { nodeNow, overrideSettings, wholeInput } from '../host/internals';
import { ask, post } from '../host/mailbox';
import { inQueueMode } from '../host/n8nProcess';
import { canPublish, markExecution } from '../host/origin';
import { Parameters } from '../host/parameters';
import { Problem } from '../host/problem';
import { handBack } from '../host/triggerHost';
import { counted, sentences } from '../host/words';
import { triggerAsToday } from '../saved/nodes';
import { recoveryAsToday } from '../saved/triggerState';
import {
	MARKER_KEY,
	REPORT_KEY,
	type CarriedBatch,
	type CarriedMarker,
	type CarriedReport,
	type RetryAnswer,
} from './carried';
import { WITHOUT_DATA } from './gaps/retry';
import { findTrigger, triggerOf } from './lifecycle/registry';
import { Outputs } from './outputs';
import { time } from './reports/words';
import { journalOf } from './store/journal';
import { readMarker, writeFromExecution, type Marker } from './store/marker';
import { runTest } from './testRun';

/** A test sets this in the node's context, so that a Retry of the test can be told from a Retry of a report. */
const TEST_KEY = 'semantikTest';

const noItems = (): INodeExecutionData[][] => [[]];

/** n8n reads these settings after the step. Under the user's own, a report or an empty item could run the later steps. */
const ONLY_MATCHES = {
	onError: 'stopWorkflow',
	continueOnFail: false,
	alwaysOutputData: false,
} as const;

const markerOf = (context: IExecuteFunctions): Marker | undefined =>
	readMarker(context.getWorkflowStaticData('node'), {
		workflowId: context.getWorkflow().id ?? '',
		instance: context.getInstanceId(),
	});

/** For a worker that cannot reach the trigger: how to do what Retry would, by hand. */
function withoutSharedFolder(report: CarriedReport | undefined): Problem {
	const { span, debt } = recoveryAsToday(report?.recovery ?? {});
	const from = Math.min(span?.from ?? Infinity, (debt?.from ?? Infinity) - MATCH_DELAY_MS);
	const isCut = /^Matches may not have run/.test(report?.cause ?? '');
	return new Problem(
		'Retry cannot reach the Semantik trigger, because this worker does not share its folder',
		sentences(
			from < Infinity
				? `Set the trigger's option Look Back to ${time(from)}${isCut ? ', and Look Back: Runs to Failed Too,' : ''} and publish the workflow. The trigger then listens, and runs what it has not run.`
				: 'Unpublish the workflow and publish it again. If the report lists matches, set Look Back to a time before them first.',
			'For Retry to work, give the main process and the workers the same folder .n8n/semantik-triggers.',
		),
	);
}

/** Asks the published trigger to do what the report offers. Its matches get executions of their own. */
async function retry(
	context: IExecuteFunctions,
	report?: CarriedReport,
): Promise<INodeExecutionData[][]> {
	if (context.getContext('node')[TEST_KEY])
		throw new Problem(
			'Retry cannot run a test of the Semantik trigger',
			'Run it again in the editor.',
		);
	if (report && !report.recovery)
		throw new Problem('Retry cannot act on this report of the Semantik trigger', WITHOUT_DATA);
	const { id, name } = context.getNode();
	const workflowId = context.getWorkflow().id ?? '';
	const owner =
		findTrigger(workflowId, id ?? name)?.owner ??
		markerOf(context)?.owner ??
		report?.owner ??
		`${workflowId}:${id}`;
	const message = { retry: report?.recovery ?? null };
	if (inQueueMode() && !(await statOf(journalOf(owner)))) throw withoutSharedFolder(report);
	const answer = inQueueMode()
		? await ask<RetryAnswer>(owner, message)
		: await triggerOf(owner).receive(message);
	if (!answer) {
		throw new Problem(
			'Retry needs the Semantik trigger to be published, and it is not',
			'Publish the workflow, or unpublish and publish it if n8n shows it as published. Then press Retry again.',
		);
	}
	const { summary, failure } = answer;
	if (failure)
		throw new Problem(
			'Retry could not recover all that the Semantik trigger reported',
			sentences(summary, failure),
		);
	context.addExecutionHints({ message: summary, type: 'info', location: 'outputPane' });
	return noItems();
}

/** The error to fail with if the roles or their wires have changed under `items`. */
async function faultOfRoles(outputs: Outputs, items: IDataObject[]): Promise<Error | void> {
	if (items.some((item) => outputs.destinationOf(item) < 0)) {
		return new Problem(
			`${counted(items.length, 'match')} did not run, because the roles have changed`,
			'Press Retry with the original workflow.',
		);
	}
	return await outputs.checkWires().catch((error: Error) => error);
}

/** Sends matches to their outputs, unless the workflow has changed in a way that the trigger must know first. */
async function runMatches(
	context: IExecuteFunctions,
	outputs: Outputs,
	input: INodeExecutionData[],
): Promise<INodeExecutionData[][]> {
	const items = input.map(({ json }) => json);
	const batch = input[0].semantik as CarriedBatch | undefined;
	const isAwaited = !!batch && context.getMode() !== 'retry';
	if (isAwaited && !batch.notOwn && canPublish(context)) {
		handBack(context, 'mayPublish');
		return noItems();
	}
	const fault = await faultOfRoles(outputs, items);
	if (fault && isAwaited) {
		handBack(context, 'otherRoles');
		return noItems();
	}
	if (fault) throw fault;
	const begun = items.map(({ message_id }) => message_id as string);
	if (batch && !inQueueMode()) await triggerOf(batch.owner).receive({ begun });
	// In queue mode the trigger needs telling only if it has restarted since, and so no longer awaits this execution.
	else if (batch && (!isAwaited || batch.start < (markerOf(context)?.start ?? 0)))
		post(batch.owner, { begun });
	return outputs.share(items);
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
	const input = wholeInput(context);
	const json = input[0]?.json ?? {};
	const outputs = new Outputs(context, nodeNow(context).parameters);
	const isTest = context.getMode() === 'manual';
	markExecution(context);
	if (outputs.byRole || !isTest) overrideSettings(context, ONLY_MATCHES);

	if (isTest) {
		context.getContext('node')[TEST_KEY] = true;
		const parameters = new Parameters(
			...triggerAsToday(node, (path) => context.getNodeParameter(path, 0)),
		);
		return await runTest(context, parameters, clock, context.getExecutionCancelSignal());
	}
	if ('message_id' in json) return await runMatches(context, outputs, input);
	const report = isObject(json[REPORT_KEY]) ? (json[REPORT_KEY] as CarriedReport) : undefined;
	if (context.getMode() === 'retry') return await retry(context, report);
	if (report) throw new Problem(report.cause, report.fix);
	if (!isObject(json[MARKER_KEY])) return [input];
	// After `notAfter` the trigger has gone on as if the marker had not been saved, so it must not be.
	const { marker, notAfter } = json[MARKER_KEY] as CarriedMarker;
	if (Date.now() <= notAfter) writeFromExecution(context.getWorkflowStaticData('node'), marker);
	return noItems();
}

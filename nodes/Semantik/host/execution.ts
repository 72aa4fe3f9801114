import type {
	IExecuteFunctions,
	IExecutionContext,
	IRunExecutionData,
	RelatedExecution,
} from 'n8n-workflow';
import { isMadeUp, ownExecutionData, rootModeOf } from './internals';

/** The execution that a user sees, and can retry: this one, or the one that waits for its sub-workflow. */
export interface Root {
	id: string;
	/** When its first attempt began, which is the same in each Retry. */
	lineage: number;
	/** Absent in a sub-workflow on n8n 1.123, which does not say. */
	isRetry?: boolean;
	/** A user started it in the editor, or it is a Retry of an execution that a user started there. */
	byHand: boolean;
	inSubWorkflow: boolean;
	/** It is a Retry of an execution whose lineage n8n has lost, and so has begun a new one. */
	isOrphan: boolean;
}

/** Nothing if n8n has no such execution, or cannot say. */
const storedDataOf = async (
	context: IExecuteFunctions,
	id: string,
): Promise<IRunExecutionData | undefined> =>
	await context.getExecutionDataById(id).catch(() => undefined);

export const storedContextOf = async (
	context: IExecuteFunctions,
	id: string,
): Promise<IExecutionContext | undefined> =>
	(await storedDataOf(context, id))?.executionData?.runtimeData;

/** Whether n8n has the execution without its context, as 1.123 has one that runs or was cut by a kill. */
export async function hasLostLineage(context: IExecuteFunctions, id: string): Promise<boolean> {
	const data = await context.getExecutionDataById(id);
	return !!data && !data.executionData?.runtimeData;
}

/** An error workflow has a parent too, and so has a call that does not wait. No Retry of that parent runs them again. */
function callerOf(
	data: IRunExecutionData | undefined,
	about: IExecutionContext | undefined,
): RelatedExecution | undefined {
	const parent = data?.parentExecution;
	return about?.source === 'error' || parent?.shouldResume === false ? undefined : parent;
}

/** This execution as its own root, whether or not it has a caller. */
export function ownRoot(context: IExecuteFunctions): Root {
	const [id, mode, about] = [
		context.getExecutionId(),
		context.getMode(),
		context.getExecutionContext(),
	];
	return {
		id,
		lineage: about?.establishedAt ?? Number(id),
		isRetry: mode === 'retry',
		byHand: (mode === 'retry' ? about?.source : mode) === 'manual',
		inSubWorkflow: false,
		isOrphan: about?.source === 'retry',
	};
}

export async function rootOf(context: IExecuteFunctions): Promise<Root> {
	let id: string | undefined;
	let data: IRunExecutionData | undefined = ownExecutionData(context);
	let about = context.getExecutionContext();
	for (let caller; (caller = callerOf(data, about));) {
		id = caller.executionId;
		data = await storedDataOf(context, id);
		// n8n 1.123 stores an execution's context only at its end, but hands it to the sub-workflow.
		about = caller.executionContext ?? data?.executionData?.runtimeData;
	}
	if (!id) return ownRoot(context);
	const mode = context.getMode() === 'retry' ? 'retry' : rootModeOf(context);
	return {
		id,
		lineage: about?.establishedAt ?? Number(id),
		isRetry: mode === undefined ? undefined : mode === 'retry',
		byHand: about?.source === 'manual',
		inSubWorkflow: true,
		isOrphan: about?.source === 'retry',
	};
}

/**
 * A Retry is stored with the steps that it does not run again, and without the one that failed. This gives
 * a test for whether a time lies in one of those steps. Nothing if n8n cannot say.
 */
export async function timesOfKeptSteps(
	context: IExecuteFunctions,
	retry: string,
): Promise<((time: number) => boolean) | undefined> {
	const runData = (await storedDataOf(context, retry))?.resultData.runData;
	const steps = Object.values(runData ?? {})
		.flat()
		.filter((step) => !isMadeUp(step));
	return (
		runData &&
		((time) =>
			steps.some(
				({ startTime, executionTime }) => time >= startTime && time <= startTime + executionTime,
			))
	);
}

/** `gone`: n8n has deleted the execution, or never saved it. */
export type StoredStatus = 'succeeded' | 'failed' | 'waiting' | 'running' | 'gone';

/** An execution that a kill has cut may still look `running`. Rejects if n8n's database is away. */
export async function storedStatusOf(
	context: IExecuteFunctions,
	id: string,
): Promise<StoredStatus> {
	const data = await context.getExecutionDataById(id);
	if (!data) return 'gone';
	if (data.resultData.error) return 'failed';
	if (data.waitTill) return 'waiting';
	return data.executionData?.nodeExecutionStack.length ? 'running' : 'succeeded';
}

/**
 * Sets a flag of this node in n8n's database, which every worker sees and a kill leaves. Returns whether
 * it was set already. A flag is a safeguard, so a database that is away does not fail the step.
 */
export async function raiseFlag({ helpers }: IExecuteFunctions, flag: string): Promise<boolean> {
	const options = { mode: 'entries', maxEntries: 1000 } as const;
	const result = await helpers
		.checkProcessedAndRecord([flag], 'node', options)
		.catch(() => undefined);
	return !!result?.processed.length;
}

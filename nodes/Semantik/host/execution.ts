import type { IExecuteFunctions, IExecutionContext } from 'n8n-workflow';
import { rootModeOf } from './internals';

/** The execution that a user sees, and can retry: this one, or the one that called its sub-workflow. */
export interface Root {
	id: string;
	/**
	 * When its first attempt began, which is the same in each Retry. n8n 1.123 stores that only at the
	 * attempt's end, so there a sub-workflow has the ID of that attempt.
	 */
	lineage: number;
	/** Absent in a sub-workflow on n8n 1.123, which does not say. */
	isRetry?: boolean;
	/** A user started it in the editor, or it is a Retry of an execution that a user started there. */
	byHand: boolean;
	inSubWorkflow: boolean;
}

/** Nothing if n8n has no such execution, or cannot say. */
export const storedContextOf = async (
	context: IExecuteFunctions,
	id: string,
): Promise<IExecutionContext | undefined> =>
	(await context.getExecutionDataById(id).catch(() => undefined))?.executionData?.runtimeData;

export async function rootOf(context: IExecuteFunctions): Promise<Root> {
	const own = context.getExecutionId();
	let [id, about] = [own, context.getExecutionContext()];
	while (about?.parentExecutionId) {
		id = about.parentExecutionId;
		about = await storedContextOf(context, id);
	}
	const mode =
		id === own || context.getMode() === 'retry' ? context.getMode() : rootModeOf(context);
	return {
		id,
		lineage: about?.establishedAt ?? Number(id),
		isRetry: mode === undefined ? undefined : mode === 'retry',
		byHand: (mode === 'retry' ? about?.source : mode) === 'manual',
		inSubWorkflow: id !== own,
	};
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

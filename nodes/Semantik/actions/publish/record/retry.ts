import type { IExecuteFunctions } from 'n8n-workflow';
import { storedStatusOf, timesOfKeptSteps, type Root } from '../../../host/execution';
import { statOf } from '../../../host/files';
import { inQueueMode } from '../../../host/n8nProcess';
import { Problem } from '../../../host/problem';
import { recordsOf040, withLineageAsToday } from '../../../saved/failedImport';
import { readAll, RecordFile, rowsOf, type Pass, type ReadRecord } from './file';
import { checkNoneWasCut } from './lostLineage';

// The first rule for lists: a Retry goes on from the records of its own execution.

/** A Retry on a worker touches its record this often. One that has not for `silentMs` was killed. */
export const HEARTBEAT = { everyMs: 5000, silentMs: 60_000 };

export interface Attempts {
	/** Of the execution's first attempt and its earlier Retries. */
	own: ReadRecord[];
	/** Of the runs by hand that went on from them. */
	byHand: ReadRecord[];
}

/** The records among which a Retry finds its attempts. A first attempt has none, and lists no folder. */
async function filesFor(
	context: IExecuteFunctions,
	node: string,
	root: Root,
): Promise<RecordFile[]> {
	if (root.isRetry === false) return [];
	const files = [
		...(await RecordFile.all(node, 'forRetry')),
		...(await RecordFile.all(node, 'byHand')),
		...(await recordsOf040(node, root.lineage)),
	].filter(({ name }) => name.execution !== root.id);
	return await Promise.all(files.map((file) => withLineageAsToday(context, file)));
}

/** n8n 1.123 does not tell a sub-workflow whether its caller is a Retry. There it is one if another attempt has a record. */
export async function isRetryOf(
	context: IExecuteFunctions,
	node: string,
	root: Root,
): Promise<boolean> {
	return (
		root.isRetry ??
		(await filesFor(context, node, root)).some(({ name }) => name.lineage === root.lineage)
	);
}

/** Two Retries at once would both send the rest. */
async function checkEnded(
	context: IExecuteFunctions,
	{ name, path }: RecordFile,
	isInThisProcess: boolean,
): Promise<void> {
	const status = await storedStatusOf(context, name.execution);
	// An execution that was cut by a kill still looks as if it ran.
	const touchedAt = (inQueueMode() && (await statOf(path))?.mtimeMs) || 0;
	const isAlive = isInThisProcess || Date.now() - touchedAt < HEARTBEAT.silentMs;
	if (status !== 'waiting' && !(status === 'running' && isAlive)) return;
	throw new Problem(
		`Nothing was sent, because another Retry of this execution is still running (execution ${name.execution})`,
		'Wait for that one to end. If it fails, press Retry on it.',
	);
}

/** Throws while another Retry of the execution runs, or if its record cannot be told from others. */
export async function earlierAttempts(
	context: IExecuteFunctions,
	node: string,
	root: Root,
	firstExecution: string | undefined,
	isInThisProcess: (execution: string) => boolean,
): Promise<Attempts> {
	const files = await filesFor(context, node, root);
	const ownFiles = files.filter(
		({ name }) =>
			name.lineage === root.lineage &&
			(!firstExecution || !name.firstExecution || name.firstExecution === firstExecution),
	);
	for (const file of ownFiles.filter(({ name }) => name.isRetry))
		await checkEnded(context, file, isInThisProcess(file.name.execution));
	// A Retry that was refused has a record without a pass.
	const own = (await readAll(ownFiles)).filter(({ contents }) => contents.passes.length > 0);
	if (root.isOrphan && own.length === 0) {
		const notRunning = files.filter(({ name }) => !isInThisProcess(name.execution));
		await checkNoneWasCut(context, notRunning);
	}
	if (!root.byHand) return { own, byHand: [] };

	// A later run by hand may have gone on from this execution. Its record then repeats the IDs of these rows.
	const ids = new Set(rowsOf(own).map(({ id }) => id));
	const later = await readAll(
		files.filter(({ name }) => name.lineage > root.lineage && name.byHand),
	);
	return { own, byHand: later.filter((record) => rowsOf([record]).some(({ id }) => ids.has(id))) };
}

/**
 * A Retry of a sub-workflow's caller runs the step that failed again, and all after it. So the passes that
 * began in an earlier step stay, and this gives the number of the first that does not. Nothing if that is not known.
 */
export async function firstRepeatedPass(
	context: IExecuteFunctions,
	{ id }: Root,
	attempts: ReadRecord[],
): Promise<number | undefined> {
	const passes = attempts.flatMap(({ contents }) => contents.passes.filter(Boolean));
	if (passes.length === 0) return 0;
	const isKept = passes.every(({ at }) => at) && (await timesOfKeptSteps(context, id));
	if (!isKept) return undefined;
	return passes.reduce((next, { pass, at }) => (pass >= next && isKept(at!) ? pass + 1 : next), 0);
}

/**
 * Where nothing says which step is run again, as under Retry On Fail on the calling step, the rows must tell.
 * This gives the last pass if it had the same `list`, and else the first that had.
 */
export const passWithSameRows = (passes: Pass[], list: string): Pass | undefined =>
	passes.at(-1)?.list === list ? passes.at(-1) : passes.find((pass) => pass?.list === list);

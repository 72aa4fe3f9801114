import { statusOf, storedAbout, type Root } from '../../../host/execution';
import { statOf } from '../../../host/files';
import { inQueueMode } from '../../../host/n8nProcess';
import type { Run } from '../../operation';
import { RecordFile, type Contents, type Pass } from './file';

// Which earlier executions a run goes on from.

/** Of the unfinished lists of a node, the newest few are looked at. */
const MOST_LOOKED_AT = 20;
/** On another worker, an execution whose record was written this recently is taken to be running. */
const QUIET_MS = 30_000;

export interface Earlier {
	file: RecordFile;
	contents: Contents;
}

export const isUnfinished = ({ passes, failed }: Contents): boolean =>
	failed || passes.some(({ complete }) => !complete);

const allRecords = async (node: string): Promise<RecordFile[]> => [
	...(await RecordFile.all(node, 'open')),
	...(await RecordFile.all(node, 'kept')),
];

/** On n8n 1.123, gives a caller's Retry the lineage that its first attempt went by. */
export async function asFirstAttempt({ context }: Run, node: string, root: Root): Promise<Root> {
	if (root.isRetry !== undefined || root.lineage === Number(root.id)) return root;
	for (const { label } of await allRecords(node)) {
		const [lineage] = label.lineages;
		if (lineage !== Number(label.execution)) continue;
		if ((await storedAbout(context, label.execution))?.establishedAt === root.lineage)
			return { ...root, lineage, isRetry: label.execution !== root.id };
	}
	return root;
}

/** In a Retry: the other attempts at the same execution, and the new runs that took their list over. */
export async function attemptsOf(
	{ context, loop }: Run,
	node: string,
	{ lineage, isRetry }: Root,
): Promise<Earlier[]> {
	if (isRetry === false) return [];
	const all = await allRecords(node);
	const attempts: Earlier[] = [];
	let hasFailed: boolean = !!isRetry;
	for (const file of all.filter(({ label }) => label.lineages.includes(lineage))) {
		attempts.push({ file, contents: await file.read(loop) });
		hasFailed ||= (await statusOf(context, file.label.execution)) === 'failed';
	}
	// If none has, they are other executions that began in the same millisecond.
	return hasFailed ? attempts : [];
}

/** The records that a new run may go on from. A lone message is no list, unless a list began with it. */
export async function openRecords(node: string, loneList?: string): Promise<RecordFile[]> {
	const all = await RecordFile.all(node, 'open');
	return all
		.filter(({ label }) => !loneList || label.firstList === loneList)
		.slice(0, MOST_LOOKED_AT);
}

/** Whether a run of `rows` is the same list again, though some rows may have been changed, added or removed. */
export function isSameList({ rows }: Contents, contents: string[]): boolean {
	const known = new Set([...rows.values()].map(({ content }) => content));
	const shared = contents.filter((content) => known.has(content)).length;
	return shared > 0 && shared >= Math.min(contents.length, rows.size) / 2;
}

/** What has become of the list of an open record. `isHere`: its execution began in this process. */
export async function outcomeOf(
	{ context }: Run,
	{ file, contents }: Earlier,
	isHere: boolean,
): Promise<'finished' | 'unfinished' | 'running'> {
	const status = contents.failed ? 'failed' : await statusOf(context, file.label.execution);
	if (status !== 'running')
		return status === 'failed' || isUnfinished(contents) ? 'unfinished' : 'finished';
	// If no process is at work on it, a kill has cut it.
	const writtenAt = (await statOf(file.path))?.mtimeMs ?? 0;
	return isHere || (inQueueMode() && Date.now() - writtenAt < QUIET_MS) ? 'running' : 'unfinished';
}

/**
 * n8n runs a sub-workflow anew, and does not say for which of the caller's items. So the rows tell:
 * gives the earlier pass that `list` repeats. If all passes are alike, that is the one that failed.
 */
export function repeatedPass(passes: Pass[], list: string): Pass | undefined {
	const [first, last] = [passes.find((pass) => pass?.list === list), passes.at(-1)];
	const isFromTheStart = first?.pass === 0 && passes.some((pass) => pass.list !== list);
	return last?.list === list && last.stored !== undefined && !isFromTheStart ? last : first;
}

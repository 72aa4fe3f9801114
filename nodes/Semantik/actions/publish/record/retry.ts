import type { IExecuteFunctions } from 'n8n-workflow';
import { storedContextOf, type Root } from '../../../host/execution';
import { recordsOf040 } from '../../../saved/failedImport';
import { readAll, RecordFile, rowsOf, type Pass, type ReadRecord } from './file';

// The first rule for lists: a Retry goes on from the records of its own execution.

export interface Attempts {
	root: Root;
	/** Of the execution's first attempt and its earlier Retries, and of runs by hand that went on from them. */
	records: ReadRecord[];
}

/** n8n 1.123 gives a sub-workflow one lineage in its caller's first attempt, and another in a Retry. This gives the first. */
async function withFirstLineage(
	context: IExecuteFunctions,
	root: Root,
	files: RecordFile[],
): Promise<Root> {
	if (root.isRetry !== undefined) return root;
	for (const { lineage, execution } of files.map(({ name }) => name)) {
		if (lineage !== Number(execution)) continue;
		if ((await storedContextOf(context, execution))?.establishedAt === root.lineage)
			return { ...root, lineage, isRetry: execution !== root.id };
	}
	return root;
}

/** A first attempt has no earlier attempts, and reads no record. */
export async function earlierAttempts(
	context: IExecuteFunctions,
	node: string,
	found: Root,
	firstExecution: string | undefined,
): Promise<Attempts> {
	if (found.isRetry === false || found.lineage === Number(found.id))
		return { root: found, records: [] };
	const files = [
		...(await RecordFile.all(node, 'forRetry')),
		...(await RecordFile.all(node, 'byHand')),
		...(await recordsOf040(node, found.lineage)),
	].filter(({ name }) => name.execution !== found.id);
	const root = await withFirstLineage(context, found, files);
	const isOwn = ({ name }: RecordFile): boolean =>
		name.lineage === root.lineage &&
		(!firstExecution || !name.firstExecution || name.firstExecution === firstExecution);
	const own = await readAll(files.filter(isOwn));
	if (!root.byHand) return { root, records: own };

	// A later run by hand may have gone on from this execution. Its record then repeats the IDs of these rows.
	const ids = new Set(rowsOf(own).map(({ id }) => id));
	const later = await readAll(
		files.filter(({ name }) => name.lineage > root.lineage && name.byHand),
	);
	return {
		root,
		records: [...own, ...later.filter((record) => rowsOf([record]).some(({ id }) => ids.has(id)))],
	};
}

/**
 * n8n runs a sub-workflow anew, and does not say for which of the caller's items. So the rows tell:
 * this gives the earlier pass that had the same `list`. If all passes are alike, it gives the one that failed.
 */
export function repeatedPass(passes: Pass[], list: string): Pass | undefined {
	const [first, last] = [passes.find((pass) => pass?.list === list), passes.at(-1)];
	const isFromTheStart = first?.pass === 0 && passes.some((pass) => pass.list !== list);
	return last?.list === list && last.stored !== undefined && !isFromTheStart ? last : first;
}

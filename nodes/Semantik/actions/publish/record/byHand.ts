import type { IExecuteFunctions } from 'n8n-workflow';
import { storedStatusOf } from '../../../host/execution';
import { readAll, RecordFile, rowsOf, type Contents, type ReadRecord } from './file';

// The second rule for lists: a run by hand goes on from the runs by hand that failed or were stopped.

const isComplete = ({ passes }: Contents): boolean => passes.every(({ complete }) => complete);

/** How an execution ended, for a record that does not say. Nothing if it has not ended. */
async function storedEnding(
	context: IExecuteFunctions,
	{ file, contents }: ReadRecord,
	isInThisProcess: boolean,
): Promise<Contents['ending']> {
	const status = await storedStatusOf(context, file.name.execution);
	if (status === 'waiting') return undefined;
	// An execution that was cut by a kill still looks as if it ran.
	if (status === 'running') return isInThisProcess ? undefined : 'failed';
	if (status === 'gone') return isComplete(contents) ? 'succeeded' : 'failed';
	return status;
}

/** Whether `finished`, a complete run, has met every row that `failed` had stored. */
function hasMet(finished: ReadRecord, failed: ReadRecord, all: ReadRecord[]): boolean {
	// A Retry does not run the earlier passes of a loop again, so the rows of all its attempts count.
	const attempts = all.filter(({ file }) => file.name.lineage === finished.file.name.lineage);
	const met = new Set(rowsOf(attempts).map(({ id }) => id));
	return rowsOf([failed]).every(
		({ id, receipts }) => met.has(id) || Object.keys(receipts).length === 0,
	);
}

/** The records that the run by hand `execution` may go on from. Ends each record that has served its purpose. */
export async function failedRunsByHand(
	context: IExecuteFunctions,
	node: string,
	execution: string,
	isInThisProcess: (execution: string) => boolean,
): Promise<ReadRecord[]> {
	const files = await RecordFile.all(node, 'byHand');
	const all = await readAll(files.filter(({ name }) => name.execution !== execution));
	for (const record of all)
		record.contents.ending ??= await storedEnding(
			context,
			record,
			isInThisProcess(record.file.name.execution),
		);

	const succeeded = all.filter(({ contents }) => contents.ending === 'succeeded');
	const complete = succeeded.filter(({ contents }) => isComplete(contents));
	const failed = all.filter(({ contents }) => contents.ending === 'failed');
	const finished = failed.filter((record) => complete.some((run) => hasMet(run, record, all)));
	for (const { file } of [...finished, ...succeeded]) file.moveTo('forRetry');
	return failed.filter((record) => !finished.includes(record));
}

import type { IExecuteFunctions } from 'n8n-workflow';
import { excerpt } from '../../../api/errors';
import { storedStatusOf } from '../../../host/execution';
import { Problem } from '../../../host/problem';
import { sentences } from '../../../host/words';
import { mayBeStored } from '../progress';
import { readAll, RecordFile, rowsOf, type Contents, type Pass, type ReadRecord } from './file';

// The second rule for lists: a run by hand goes on from the runs by hand that did not reach their end.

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
	const failed = all.filter(
		({ contents }) => contents.ending === 'failed' || contents.ending === 'tried',
	);
	const finished = failed.filter((record) => complete.some((run) => hasMet(run, record, all)));
	for (const { file } of [...finished, ...succeeded]) file.moveTo('forRetry');
	return failed.filter((record) => !finished.includes(record));
}

/** The names of the metadata in which the first rows of two passes differ. */
export function differingNames(a: Pass | undefined, b: Pass): string[] {
	const pairs = (a?.firstValues ?? []).map((values, item) => [
		values,
		b.firstValues?.[item] ?? values,
	]);
	const names = pairs.flatMap(([one, other]) =>
		Object.keys({ ...one, ...other }).filter((name) => one[name] !== other[name]),
	);
	return [...new Set(names)];
}

/**
 * A row with a stored row's text and other metadata may be new, or the same row with the time or the like
 * from an earlier step. Only the user knows. `unclaimed` has the `textHash` of each first row that is about
 * to be sent, by item. Gives the question to stop with, unless it has been asked.
 */
export function questionAbout(
	failed: ReadRecord[],
	pass: Pass,
	unclaimed: Map<number, string>,
	isClaimed: (id: string) => boolean,
	asksAgain: boolean,
): Problem | undefined {
	const alike = failed.filter(
		({ contents }) =>
			contents.ending === 'failed' &&
			(asksAgain || !contents.wasAsked) &&
			[...contents.rows.values()].some(
				(row) =>
					row.inPass === 0 &&
					mayBeStored(row) &&
					!isClaimed(row.id) &&
					!!row.textHash &&
					row.textHash === unclaimed.get(row.item),
			),
	);
	if (alike.length === 0) return undefined;
	for (const { file } of alike) {
		file.add({ asked: true });
		file.write();
	}
	const { file, contents } = alike.reduce((a, b) =>
		a.file.name.lineage > b.file.name.lineage ? a : b,
	);
	const names = differingNames(contents.passes[0], pass).map((name) => `"${excerpt(name)}"`);
	const { execution } = file.name;
	return new Problem(
		`Nothing was sent, because execution ${execution} has stored the same texts, with another ${names.length > 0 ? `value of Metadata ${names.join(' and ')}` : 'Idempotency Key'}`,
		sentences(
			`To send only the rest, press Retry on execution ${execution} in the Executions tab.`,
			'If it was stopped and has no Retry, leave its stored rows out of the input.',
			'To store all rows as new ones, run the workflow by hand once more.',
		),
	);
}

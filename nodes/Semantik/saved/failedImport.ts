import type { IDataObject, IExecuteFunctions } from 'n8n-workflow';
import type { Run } from '../actions/operation';
import { KEY, TEXT } from '../actions/publish/form';
import { METADATA_PATHS } from '../actions/publish/metadata';
import type { Progress, SavedRow } from '../actions/publish/progress';
import { RecordFile } from '../actions/publish/record/file';
import { digest } from '../api/digest';
import { storedContextOf } from '../host/execution';
import { namesIn, ownPath } from '../host/files';

/** What 0.3.0 kept in the context of a Publish that failed. Earlier releases kept nothing. */
export function progressAsToday({ semantikRetry }: IDataObject): Progress | undefined {
	if (!semantikRetry) return undefined;
	const {
		runId,
		pass,
		entries = [],
	} = semantikRetry as { runId: string; pass: number; entries?: Array<[number, SavedRow]> };
	const asToday = ([item, row]: [number, SavedRow]): [number, SavedRow] => {
		const id = row.ownKey ? `${runId}/${pass}:${item}` : row.key;
		return [item, { ...row, id, message: digest(id), content: digest(id), blank: [] }];
	};
	return { rows: 0, stored: 0, retries: 0, failed: { entries: entries.map(asToday) } };
}

/**
 * The records of 0.4.0, which serve only a Retry. A name began with the record's own lineage, and went on
 * with the lineages of the lists that its run had finished. Such a run counts as a Retry of `wanted`.
 */
export async function recordsOf040(node: string, wanted: number): Promise<RecordFile[]> {
	const files: RecordFile[] = [];
	for (const folder of ['open', 'kept']) {
		for (const name of await namesIn(ownPath('lists', node, folder))) {
			const [joined, execution, kind] = name.split('.');
			const [own, ...finished] = joined.split('_').map(Number);
			const hasFinished = finished.includes(wanted);
			const [lineage, isRetry] = hasFinished ? [wanted, true] : [own, kind === 'retry'];
			const path = ownPath('lists', node, folder, name);
			files.push(new RecordFile(path, { lineage, execution, isRetry, byHand: false }));
		}
	}
	return files;
}

/** On n8n 1.123 before 0.6.0, a sub-workflow's record had its caller's ID in place of the lineage. */
export async function withLineageAsToday(
	context: IExecuteFunctions,
	file: RecordFile,
): Promise<RecordFile> {
	const { name, path } = file;
	// A true lineage is a time, and far above any ID.
	if (name.lineage > Number(name.execution)) return file;
	const about = await storedContextOf(context, String(name.lineage));
	return about ? new RecordFile(path, { ...name, lineage: about.establishedAt }) : file;
}

const CHANGED_BY_ITSELF =
	/\$now|\$today|\$execution|\bDate(Time)?\.(now|local|utc)|new Date\(\)|random/i;

/**
 * Before 0.6.0 a record had no hash of a row's text alone, and it hashed a form with a value such as `$now`
 * in another way. Neither can be worked out from the record. So in such a form its rows are known by their place.
 */
export const wasHashedOtherwise = ({ parameters }: Run): boolean =>
	[TEXT.path, KEY.path, ...METADATA_PATHS].some(
		(path) =>
			parameters.isExpression(path) &&
			CHANGED_BY_ITSELF.test(JSON.stringify(parameters.saved(path))),
	);

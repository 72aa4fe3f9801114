import type { IExecuteFunctions } from 'n8n-workflow';
import { hasLostLineage } from '../../../host/execution';
import { Problem } from '../../../host/problem';
import { sentences } from '../../../host/words';
import { rowList } from '../../rowNames';
import { inDoubt, mayBeStored } from '../progress';
import { readAll, type ReadRecord, type RecordedRow, type RecordFile } from './file';

// n8n 1.123 stores an execution's lineage only at its end, so a Retry after a kill cannot find its record.

/** Counts the rows through all passes. */
function rowsSentBy({ file, contents }: ReadRecord): string | undefined {
	const firstRows = [0];
	for (const pass of contents.passes) firstRows.push(firstRows.at(-1)! + (pass?.rows ?? 0));
	const sent = [...contents.rows.values()].filter(mayBeStored);
	const listed = (label: string, rows: RecordedRow[]): string | false => {
		const places = rows.map(({ inPass, item }) => firstRows[inPass] + item).sort((a, b) => a - b);
		return rows.length > 0 && `${label}: ${rowList(places)}.`;
	};
	if (sent.length === 0) return undefined;
	return sentences(
		listed(
			`Stored by execution ${file.name.execution}`,
			sent.filter((row) => !inDoubt(row)),
		),
		listed(`May have been stored by execution ${file.name.execution}`, sent.filter(inDoubt)),
	);
}

/** For a Retry without a lineage. Throws if it may be of one of these executions, and that has sent rows. */
export async function checkNoneWasCut(
	context: IExecuteFunctions,
	files: RecordFile[],
): Promise<void> {
	const cut: RecordFile[] = [];
	for (const file of files) if (await hasLostLineage(context, file.name.execution)) cut.push(file);
	const sent = (await readAll(cut)).flatMap((record) => rowsSentBy(record) ?? []);
	if (sent.length === 0) return;
	throw new Problem(
		'Nothing was sent, because n8n 1.123 does not say which execution a Retry after a crash belongs to',
		sentences(
			...sent,
			'Run the workflow anew without the rows that your execution has stored. Search shows which of the doubtful ones are. If you had run it by hand, just do that again.',
		),
	);
}

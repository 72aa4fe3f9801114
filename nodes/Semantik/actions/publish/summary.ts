import { counted, sentences } from '../../host/words';
import type { FailureSummary, Run } from '../operation';
import { rowList } from '../rowNames';
import type { Ledger } from './ledger';
import { inDoubt, isStored, storedParts } from './progress';
import type { ListRecord } from './record/record';

const WHERE_RETRY_IS =
	"Retry is in the workflow's Executions tab, at the top right of the execution.";
const OLD_ROW =
	'If the row must be mended in its source, Retry does not help: it would bring the old row again.';

/** What to do about a list that is stored in part: a line for the error's headline, and the details. */
function adviceFor(record: ListRecord | undefined, isBadRow: boolean): [string, string] {
	const { byHand, inSubWorkflow } = record?.root ?? {};
	const fault = record?.file.fault;
	const leaveOut =
		'run the workflow without the stored rows, since a new execution stores every row that it gets';
	const mendRow = isBadRow && `${OLD_ROW} Then ${leaveOut}.`;
	if (fault) {
		// Without the record, only the context of this very execution knows what is stored.
		const fix = inSubWorkflow
			? `Do not press Retry on the calling execution. Mend the cause, and ${leaveOut}`
			: 'Mend the cause and press Retry on this execution, once: any other way stores rows twice';
		return [
			`The record of them could not be written (${fault}). ${fix}`,
			sentences(
				'Give the folder .n8n free space that can be written.',
				!inSubWorkflow && sentences(WHERE_RETRY_IS, mendRow),
			),
		];
	}
	const execution = inSubWorkflow ? 'the calling' : 'this';
	const ifSameRows =
		inSubWorkflow && 'The sub-workflow must then get the same texts in the same order.';
	if (byHand) {
		const orRetry = sentences(
			`Retry on ${execution} execution sends only the rest.`,
			ifSameRows,
			WHERE_RETRY_IS,
		);
		return [
			'Mend the cause and run the workflow by hand again: that skips each stored row whose text and metadata are the same',
			isBadRow ? OLD_ROW : orRetry,
		];
	}
	return [
		isBadRow
			? `If the fault is in the form, mend it and press Retry on ${execution} execution: that sends only the rest`
			: `Mend the cause and press Retry on ${execution} execution: that sends only the rest`,
		sentences(
			ifSameRows,
			WHERE_RETRY_IS,
			mendRow || 'A new execution would store every row again.',
		),
	];
}

/** What a run that fails has stored, and what to do about the rest. */
export function summaryOf(
	{ items, asTool }: Run,
	{ rows, before, record, isInQuestion }: Ledger,
	isBadRow: boolean,
): FailureSummary {
	if (isInQuestion) return { rowsBefore: 0, details: '' };
	const groups = {
		Stored: [] as number[],
		'Stored in part': [] as number[],
		'May have been stored': [] as number[],
	};
	for (const [item, row] of [...rows].sort(([a], [b]) => a - b)) {
		if (isStored(row)) groups.Stored.push(item);
		else if (storedParts(row).length > 0) groups['Stored in part'].push(item);
		else if (inDoubt(row)) groups['May have been stored'].push(item);
	}
	const lists = Object.entries(groups)
		.filter(([, numbers]) => numbers.length > 0)
		.map(([label, numbers]) => `${label}: ${rowList(numbers)}.`);
	const stored = before.stored + groups.Stored.length;
	const rowsBefore = before.rows;
	if (lists.length === 0 && stored === 0)
		return {
			rowsBefore,
			headline: items.length > 1 ? 'Nothing was stored' : undefined,
			details: sentences('No row was stored.', isBadRow && !asTool && OLD_ROW),
		};

	const details = sentences(
		before.stored > 0 && `Earlier passes stored ${counted(before.stored, 'row')}.`,
		...lists,
		`No others ${before.stored > 0 ? 'of this pass ' : ''}were stored.`,
	);
	if (asTool) return { rowsBefore, details };
	const what =
		stored > 0
			? `${counted(stored, 'row')} of this execution ${stored === 1 ? 'is' : 'are'} stored`
			: 'Part of this may be stored';
	const [fix, more] = adviceFor(record, isBadRow);
	return { rowsBefore, headline: `${what}. ${fix}`, details: sentences(details, more) };
}

import type { Draft } from './message';
import type { RecordedRow } from './record/file';

/** One item's draft, and what has become of it. A later try reuses the draft, so it sends the same bytes. */
export type ListRow = Draft & Omit<RecordedRow, 'inPass' | 'item' | 'content' | 'textHash'>;

/** A row as n8n stores it, with its three hashes under the stored format's keys. */
export type SavedRow = Omit<ListRow, 'messageHash' | 'targetHash' | 'rowHash'> &
	Record<'message' | 'place' | 'content', string>;

/**
 * What the node keeps in its context, which n8n stores with a failed execution. So the first Retry
 * works on any worker, and without the record. A later release must still read this.
 */
export interface Progress {
	/** How many rows the earlier passes of a loop had, and how many of them are stored. */
	rows: number;
	stored: number;
	/** How many Retries have led to this execution. */
	retries: number;
	/** The ID of the first attempt at this execution that ran the node. */
	firstExecution?: string;
	/** The pass that failed: its number, the `targetHash` of its first row, and by item the rows that may be stored. */
	failed?: { pass?: number; place?: string; entries: Array<[number, SavedRow]> };
}

export const toSavedRow = ({ messageHash, targetHash, rowHash, ...row }: ListRow): SavedRow => ({
	...row,
	message: messageHash,
	place: targetHash,
	content: rowHash,
});

export const fromSavedRow = ({ message, place, content, ...row }: SavedRow): ListRow => ({
	...row,
	messageHash: message,
	targetHash: place,
	rowHash: content,
});

/** What has become of a row's parts, in this run or in a record. */
type Outcome = Pick<RecordedRow, 'receipts' | 'doubts'>;

export const storedParts = ({ receipts }: Outcome): number[] => Object.keys(receipts).map(Number);

export const isStored = ({ texts, receipts }: ListRow): boolean =>
	texts.every((_, part) => part in receipts);

/** Whether a request for the row got no answer, so that Semantik may or may not have stored it. */
export const inDoubt = ({ doubts }: Outcome): boolean => Object.keys(doubts).length > 0;

export const mayBeStored = (row: Outcome): boolean => storedParts(row).length > 0 || inDoubt(row);

/** Makes `row` the one that an earlier run has sent as `earlier`, with other values of `changingNames`. */
export function takeOver(
	row: ListRow,
	earlier: RecordedRow | undefined,
	changingNames: string[],
): void {
	if (!earlier) return;
	const receipts = { ...row.receipts, ...earlier.receipts };
	const doubts = Object.fromEntries(
		Object.entries({ ...earlier.doubts, ...row.doubts }).filter(([part]) => !(part in receipts)),
	);
	const { id, firstSentAt, publishedAt } = earlier;
	Object.assign(row, { id, firstSentAt, publishedAt, receipts, doubts });
	if (!row.ownKey) row.key = id;
	if (changingNames.length > 0)
		row.changingNames = [...(row.changingNames ?? []), ...changingNames];
}

import { inQueueMode } from '../../host/n8nProcess';
import { counted, sentences } from '../../host/words';
import type { Failed, Run } from '../operation';
import { numberList } from '../output';
import { inDoubt, isStored, storedParts, type Ledger } from './ledger';

/** What a run that fails has stored, and what to do about the rest. */
export function summaryOf({ items, asTool }: Run, { entries, before, record }: Ledger): Failed {
	const groups = {
		Stored: [] as number[],
		'Stored in part': [] as number[],
		'May have been stored': [] as number[],
	};
	for (const [item, entry] of [...entries].sort(([a], [b]) => a - b)) {
		if (isStored(entry)) groups.Stored.push(item);
		else if (storedParts(entry).length > 0) groups['Stored in part'].push(item);
		else if (inDoubt(entry)) groups['May have been stored'].push(item);
	}
	const lists = Object.entries(groups)
		.filter(([, numbers]) => numbers.length > 0)
		.map(([label, numbers]) => `${label}: ${numberList('item', numbers)}.`);
	const stored = before.stored + groups.Stored.length;
	const rowsBefore = before.rows;
	if (lists.length === 0 && stored === 0)
		return {
			rowsBefore,
			headline: items.length > 1 ? 'Nothing was stored' : undefined,
			details: 'No item was stored.',
		};

	const details = sentences(
		before.stored > 0 && `Earlier passes stored ${counted(before.stored, 'row')}.`,
		...lists,
		`No others ${before.stored > 0 ? 'of this pass ' : ''}were stored.`,
	);
	if (asTool) return { rowsBefore, details };
	// Only the failed execution itself carries what it stored to another worker.
	const caller = record?.root.isCaller && !inQueueMode();
	const retry = `press Retry on ${caller ? 'the calling' : 'this'} execution`;
	const what =
		stored > 0
			? `${counted(stored, 'row')} of this execution ${stored === 1 ? 'is' : 'are'} stored`
			: 'Part of this may be stored';
	return {
		rowsBefore,
		headline: `${what}. Mend the cause and ${retry}: that sends only the rest`,
		details,
	};
}

import type { IDataObject } from 'n8n-workflow';
import type { LedgerEntry, Progress } from '../actions/publish/ledger';
import { digest } from '../api/digest';

/** What 0.3.0 kept in the context of a Publish that failed. Earlier releases kept nothing. */
export function progressAsToday({ semantikRetry }: IDataObject): Progress | undefined {
	if (!semantikRetry) return undefined;
	const {
		runId,
		pass,
		entries = [],
	} = semantikRetry as { runId: string; pass: number; entries?: Array<[number, LedgerEntry]> };
	const asToday = ([item, entry]: [number, LedgerEntry]): [number, LedgerEntry] => {
		const id = entry.ownKey ? `${runId}/${pass}:${item}` : entry.key;
		return [item, { ...entry, id, message: digest(id), content: digest(id), blank: [] }];
	};
	return { rows: 0, stored: 0, retries: 0, failed: { entries: entries.map(asToday) } };
}

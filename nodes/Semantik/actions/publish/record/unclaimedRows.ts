import { groupBy } from '../../../api/groupBy';
import { applyToRows, type RecordedRow } from './file';

/** Rows that an earlier run has stored, or may have. One row of this run may claim each, and is then not sent. */
export class UnclaimedRows {
	private readonly byId = new Map<string, RecordedRow>();
	/** The last ID of a list is claimed first. */
	private readonly idsByHash = new Map<string, string[]>();

	get all(): RecordedRow[] {
		return [...this.byId.values()];
	}

	/** Several records may hold the same row, and what they know of it is merged. */
	offer(rows: RecordedRow[], hashOf: (row: RecordedRow) => string): void {
		const sent = rows.filter(
			({ receipts, doubts }) => Object.keys({ ...receipts, ...doubts }).length > 0,
		);
		for (const row of sent) applyToRows(this.byId, row);
		for (const [hash, equalRows] of groupBy(sent, hashOf)) {
			const ids = equalRows.map(({ id }) => id).reverse();
			this.idsByHash.set(hash, [...ids, ...(this.idsByHash.get(hash) ?? [])]);
		}
	}

	claimById(id: string): RecordedRow | undefined {
		const row = this.byId.get(id);
		this.byId.delete(id);
		return row;
	}

	/** Equal rows are claimed in the order in which they were offered. */
	claimByHash(hash: string | undefined): RecordedRow | undefined {
		const ids = this.idsByHash.get(hash!);
		while (ids?.length) {
			const row = this.claimById(ids.pop()!);
			if (row) return row;
		}
		return undefined;
	}
}

import { mayBeStored } from '../progress';
import { applyToRows, type RecordedRow } from './file';

/** Rows that an earlier run has stored, or may have. One row of this run may claim each, and is then not sent. */
export class UnclaimedRows {
	private readonly byId = new Map<string, RecordedRow>();
	/** The last ID of a list is claimed first. */
	private readonly idsByKey = new Map<string, string[]>();

	get all(): RecordedRow[] {
		return [...this.byId.values()];
	}

	get isEmpty(): boolean {
		return this.byId.size === 0;
	}

	/** A row can be claimed by any of its keys. Several records may hold the same row, and what they know of it is merged. */
	offer(rows: RecordedRow[], keysOf: (row: RecordedRow) => string[]): void {
		for (const row of rows.filter(mayBeStored).reverse()) {
			applyToRows(this.byId, row);
			for (const key of keysOf(row)) {
				if (!this.idsByKey.has(key)) this.idsByKey.set(key, []);
				this.idsByKey.get(key)!.push(row.id);
			}
		}
	}

	claimById(id: string): RecordedRow | undefined {
		const row = this.byId.get(id);
		this.byId.delete(id);
		return row;
	}

	/** Rows with the same key are claimed in the order in which they were sent. */
	claimByKey(key: string): RecordedRow | undefined {
		const ids = this.idsByKey.get(key);
		while (ids?.length) {
			const row = this.claimById(ids.pop()!);
			if (row) return row;
		}
		return undefined;
	}
}

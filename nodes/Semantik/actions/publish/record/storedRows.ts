import { groupBy } from '../../../api/groupBy';
import { targetHashIn, type RowHashes } from '../rowHashes';
import { rowsOf, type Contents, type ReadRecord, type RecordedRow } from './file';
import { UnclaimedRows } from './unclaimedRows';

// Which stored row a row of this execution is. A Retry looks only in the same pass of its own attempts.
// A run by hand looks in all passes of the runs that it goes on from, and wants the metadata to be the same too.

/** A row's keys among those of its pass, with the surest first. The second serves a source that has moved its rows. */
const keysInPass = (pass: number, item: number, rowHash: string, textHash: string): string[] => [
	`${pass} ${item} ${rowHash}`,
	`${pass} ${rowHash}`,
	`${pass} ${item} text ${textHash}`,
];

/** The rows that earlier runs have stored, as far as this execution may claim them. */
export class StoredRows {
	private readonly unclaimed = new UnclaimedRows();
	private readonly ofAttempts: Map<number, RecordedRow[]>;
	private byHand?: RecordedRow[];

	constructor(
		private readonly own: Contents,
		attempts: ReadRecord[],
		runsByHand: ReadRecord[],
	) {
		this.ofAttempts = groupBy(rowsOf(attempts), ({ inPass }) => inPass);
		this.byHand = rowsOf(runsByHand);
	}

	get all(): RecordedRow[] {
		return [...this.unclaimed.all, ...[...this.ofAttempts.values()].flat()];
	}

	get isEmpty(): boolean {
		return this.unclaimed.isEmpty;
	}

	/** Call as a pass begins. */
	offerFor(pass: number): void {
		const { unclaimed, ofAttempts, own, byHand } = this;
		if (byHand) {
			// n8n does not run the earlier passes again, so an equal row of a later pass must not claim their rows.
			const kept = [...ofAttempts].flatMap(([number, rows]) => (number < pass ? rows : []));
			const taken = new Set([...own.rows.keys(), ...kept.map(({ id }) => id)]);
			unclaimed.offer(
				byHand.filter(({ id }) => !taken.has(id)),
				({ content }) => [content],
			);
			this.byHand = undefined;
		}
		// Under Retry On Fail on the calling step, this execution repeats a pass of its own.
		const ownRows = own.passes[pass]
			? [...own.rows.values()].filter(({ inPass }) => inPass === pass)
			: [];
		unclaimed.offer([...(ofAttempts.get(pass) ?? []), ...ownRows], ({ item, content, textHash }) =>
			keysInPass(pass, item, content, textHash ?? targetHashIn(content)),
		);
	}

	claimById(id: string): RecordedRow | undefined {
		return this.unclaimed.claimById(id);
	}

	/**
	 * The ways in which a row of `pass` claims a stored one. Every row tries one way before any tries the next.
	 * With `byPlaceAlone`, that is enough for a row whose record has no `textHash`.
	 */
	waysToClaim(
		pass: number,
		byPlaceAlone: boolean,
	): Array<(item: number, row: RowHashes) => RecordedRow | undefined> {
		const { unclaimed } = this;
		const inPass =
			(way: number, hash: 'textHash' | 'targetHash') => (item: number, row: RowHashes) =>
				unclaimed.claimByKey(keysInPass(pass, item, row.rowHash, row[hash])[way]);
		return [
			inPass(0, 'textHash'),
			inPass(1, 'textHash'),
			inPass(2, 'textHash'),
			...(byPlaceAlone ? [inPass(2, 'targetHash')] : []),
			(_, { rowHash }) => unclaimed.claimByKey(rowHash),
		];
	}
}

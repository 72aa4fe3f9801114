import type { Debt, MatchEntry, Note } from '../store/entries';

const MOST_IDS = 2 ** 17;
/** This many messages share a note, and a line of the journal. */
const IDS_A_NOTE = 100;
/** Failures share a note only within this time, since Look Back chooses them by theirs. */
const FAILED_TOGETHER_MS = 2000;

/** The last 131,072 messages that have left the table, each with what became of it. */
export class Seen {
	/** A message that was heard before this time may have been forgotten. */
	forgottenUntil = 0;
	private readonly notes = new Map<string, Note>();
	/** The scores of the matches that were given up, which a Retry needs to run them. */
	private readonly scores = new Map<string, number>();
	/** For each mark, the note that is being shared. */
	private readonly shared = new Map<Note['mark'], { note: Note; count: number }>();
	/** The debts that no report has named yet, by key. */
	private readonly unreported = new Map<string, Debt>();
	/** Kept, because a new iterator would step over every deleted entry again. */
	private oldest?: Iterator<[string, Note]>;

	noteOf(id: string): Note | undefined {
		return this.notes.get(id);
	}

	scoreOf(id: string): number | undefined {
		return this.scores.get(id);
	}

	add(ids: string[], given: Note, scores?: Array<number | null>): void {
		const { notes } = this;
		const note = this.share(given, ids.length);
		for (let index = 0; index < ids.length; index++) {
			const id = ids[index];
			const score = scores?.[index];
			this.delete(id);
			notes.set(id, note);
			if (typeof score === 'number') this.scores.set(id, score);
			if (notes.size <= MOST_IDS) continue;
			const [forgotten, { at }] = (this.oldest ??= notes.entries()).next().value;
			this.delete(forgotten);
			this.forgottenUntil = Math.max(this.forgottenUntil, at);
		}
	}

	delete(id: string): void {
		if (this.notes.delete(id)) this.scores.delete(id);
	}

	markReported(key: string): void {
		const debt = this.unreported.get(key);
		if (debt) debt.reported = true;
		this.unreported.delete(key);
	}

	/** The IDs whose note meets `holds`. This goes through every ID, so it is slow. */
	where(holds: (note: Note) => boolean | undefined): string[] {
		const ids: string[] = [];
		this.notes.forEach((note, id) => holds(note) && ids.push(id));
		return ids;
	}

	/** The last `most` messages, and every message whose debt is not reported yet. */
	entries(most: number): MatchEntry[] {
		const byNote = new Map<Note, string[]>();
		let { forgottenUntil } = this;
		let tooMany = this.notes.size - most;
		this.notes.forEach((note, id) => {
			if (tooMany-- > 0 && (!note.debt || note.debt.reported))
				forgottenUntil = Math.max(forgottenUntil, note.at);
			else if (!byNote.get(note)?.push(id)) byNote.set(note, [id]);
		});
		const entries: MatchEntry[] = [{ forgottenUntil }];
		for (const [note, ids] of byNote) {
			for (let first = 0; first < ids.length; first += 10 * IDS_A_NOTE) {
				const noted = ids.slice(first, first + 10 * IDS_A_NOTE);
				entries.push({
					noted,
					note,
					scores: note.debt && noted.map((id) => this.scoreOf(id) ?? null),
				});
			}
		}
		return entries;
	}

	/** Reuses the last note with the same mark if it fits these messages too. A note for each message would double the memory. */
	private share({ mark, at, from, round, debt: added }: Note, count: number): Note {
		const debt = added && this.joinDebt(added);
		const last = this.shared.get(mark);
		const fits =
			last &&
			last.note.round === round &&
			last.note.debt?.key === debt?.key &&
			(debt || last.count + count <= IDS_A_NOTE) &&
			(mark !== 'failed' ||
				Math.floor(at / FAILED_TOGETHER_MS) === Math.floor(last.note.at / FAILED_TOGETHER_MS)) &&
			// The time of `before` says which start of the trigger it belongs to.
			mark !== 'before';
		if (!fits) {
			const note = { mark, at, from, round, debt };
			this.shared.set(mark, { note, count });
			return note;
		}
		last.count += count;
		last.note.at = Math.max(last.note.at, at);
		if (from !== undefined) last.note.from = Math.min(last.note.from ?? from, from);
		return last.note;
	}

	/** A debt grows until it is reported. */
	private joinDebt(added: Debt): Debt {
		if (added.reported) return added;
		const debt = this.unreported.get(added.key) ?? { ...added };
		debt.from = Math.min(debt.from, added.from);
		this.unreported.set(debt.key, debt);
		return debt;
	}
}

import type { Span } from '../store/entries';

/** This many live matches are enough to show whether searches miss messages. */
const MOST = 2000;

/**
 * Live matches that came while a gap was open. Their messages exist, so whether a search finds them
 * shows whether searches miss messages. It does not show that earlier messages are searchable.
 */
export class Witnesses {
	private readonly all = new Map<string, { at: number; found?: boolean }>();

	/** `at` is about when its message was published. */
	add(id: string, at: number): void {
		if (this.all.size < MOST) this.all.set(id, { at });
	}

	found(id: string): void {
		const witness = this.all.get(id);
		if (witness) witness.found = true;
	}

	/** The IDs of the matches from the first half of the time between the gap and `now` that no search of a gap has found. */
	missing({ to = Infinity }: Span, now: number): string[] {
		return [...this.all].flatMap(([id, { at, found }]) =>
			!found && at >= to && at < (to + now) / 2 ? id : [],
		);
	}

	/** Drops the matches from before the end of every gap, and some that were found if room is short. */
	keepFor(gaps: Span[]): void {
		const earliest = Math.min(...gaps.map(({ to = Infinity }) => to));
		for (const [id, { at, found }] of this.all)
			if (at < earliest || (found && this.all.size > MOST / 2)) this.all.delete(id);
	}
}

export const SEEN_IDS = 2 ** 17;

/** The last `SEEN_IDS` distinct ids, each with the time at which it was read. */
export class SeenIds {
	/** An id that was read before this time may have been forgotten. */
	forgottenUntil = 0;
	private readonly times = new Map<string, number>();
	/** Kept, because a new iterator would step over every deleted entry again. */
	private oldest?: Iterator<[string, number]>;

	/** Returns whether `id` is new. */
	add(id: string, at: number): boolean {
		if (this.times.has(id)) return false;
		if (this.times.set(id, at).size > SEEN_IDS) {
			const [forgotten, readAt] = (this.oldest ??= this.times.entries()).next().value;
			this.times.delete(forgotten);
			this.forgottenUntil = Math.max(this.forgottenUntil, readAt);
		}
		return true;
	}

	/** Nothing for an id that was not seen. */
	readAt(id: string): number | undefined {
		return this.times.get(id);
	}

	/** Oldest first. */
	list(): Array<[id: string, at: number]> {
		return [...this.times];
	}
}

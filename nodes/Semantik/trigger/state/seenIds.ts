const MOST_IDS = 2 ** 17;
const IDS_A_GROUP = 100;

/** The last 131,072 distinct ids, each with the time at which it was read. */
export class SeenIds {
	/** An id that was read before this time may have been forgotten. */
	forgottenUntil = 0;
	private readonly times = new Map<string, number>();
	/** Kept, because a new iterator would step over every deleted entry again. */
	private oldest?: Iterator<[string, number]>;

	constructor(private readonly onForgotten?: (id: string) => void) {}

	/** Returns whether `id` is new. */
	add(id: string, at: number): boolean {
		if (this.times.has(id)) return false;
		if (this.times.set(id, at).size > MOST_IDS) {
			const [forgotten, readAt] = (this.oldest ??= this.times.entries()).next().value;
			this.times.delete(forgotten);
			this.forgottenUntil = Math.max(this.forgottenUntil, readAt);
			this.onForgotten?.(forgotten);
		}
		return true;
	}

	/** Nothing for an id that was not seen. */
	readAt(id: string): number | undefined {
		return this.times.get(id);
	}

	/** The last `most` ids, oldest first, in groups that share the time of their last. */
	saved(most: number): { groups: Array<{ seen: string[]; at: number }>; forgottenUntil: number } {
		const ids = [...this.times.keys()];
		const first = Math.max(0, ids.length - most);
		const groups = [];
		for (let index = first; index < ids.length; index += IDS_A_GROUP) {
			const seen = ids.slice(index, index + IDS_A_GROUP);
			groups.push({ seen, at: this.readAt(seen.at(-1)!)! });
		}
		return {
			groups,
			forgottenUntil: Math.max(this.forgottenUntil, this.readAt(ids[first - 1]) ?? 0),
		};
	}
}

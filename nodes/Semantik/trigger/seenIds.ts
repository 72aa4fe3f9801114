export const SEEN_IDS = 100_000;

/** The last `SEEN_IDS` distinct ids. */
export class SeenIds {
	private readonly ids = new Set<string>();
	private readonly ring: string[] = [];
	private next = 0;

	/** Returns whether `id` is new. */
	add(id: string): boolean {
		const { ids, ring } = this;
		const before = ids.size;
		if (ids.add(id).size === before) return false;
		if (ring.length === SEEN_IDS) ids.delete(ring[this.next]);
		ring[this.next] = id;
		this.next = (this.next + 1) % SEEN_IDS;
		return true;
	}

	/** For matches that were read and will not run, so that they count as new if they come again. */
	forget(ids: string[]): void {
		for (const id of ids) this.ids.delete(id);
		const forgotten = new Set(ids);
		this.ring.forEach((id, slot) => {
			if (forgotten.has(id)) this.ring[slot] = '';
		});
	}
}

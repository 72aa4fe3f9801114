export const SEEN_IDS = 2 ** 17;
const BUCKETS = 4 * SEEN_IDS;

const slotOf = (serial: number): number => serial & (SEEN_IDS - 1);

/** FNV-1a, cut to the 30 bits that V8 holds without an allocation. */
function hashOf(id: string): number {
	let hash = 0x811c9dc5 | 0;
	for (let i = 0; i < id.length; i++) hash = Math.imul(hash ^ id.charCodeAt(i), 0x01000193);
	return (hash ^ (hash >>> 16)) & 0x3fffffff;
}

/**
 * The last `SEEN_IDS` distinct ids, compared exactly. They lie in a ring, each chained to the one
 * before it in its bucket, so an old id goes by being overwritten. A `Set` with a delete for each
 * add costs as much as all the parsing of a frame.
 */
export class SeenIds {
	private readonly ids = new Array<string>(SEEN_IDS).fill('');
	private readonly hashes = new Int32Array(SEEN_IDS);
	private readonly earlier = new Uint32Array(SEEN_IDS);
	private readonly newest = new Uint32Array(BUCKETS);
	/** Of the latest id. It wraps at 2^32, and starts where the arrays' zeros are already too old. */
	private serial = SEEN_IDS;

	/** Returns whether `id` is new. */
	add(id: string): boolean {
		const hash = hashOf(id);
		if (this.find(id, hash) >= 0) return false;
		const bucket = hash & (BUCKETS - 1);
		this.serial = (this.serial + 1) >>> 0;
		const slot = slotOf(this.serial);
		this.ids[slot] = id;
		this.hashes[slot] = hash;
		this.earlier[slot] = this.newest[bucket];
		this.newest[bucket] = this.serial;
		return true;
	}

	/** For matches that were read and will not run, so that they count as new if they come again. */
	forget(ids: string[]): void {
		for (const id of ids) {
			const slot = this.find(id, hashOf(id));
			if (slot >= 0) this.ids[slot] = '';
		}
	}

	private find(id: string, hash: number): number {
		let serial = this.newest[hash & (BUCKETS - 1)];
		for (let newerAge = -1; ;) {
			const age = (this.serial - serial) >>> 0;
			if (age >= SEEN_IDS || age <= newerAge) return -1;
			const slot = slotOf(serial);
			if (this.hashes[slot] === hash && this.ids[slot] === id) return slot;
			newerAge = age;
			serial = this.earlier[slot];
		}
	}
}

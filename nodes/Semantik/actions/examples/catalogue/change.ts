import { randomUUID } from 'node:crypto';
import { factsOf, stoppedError } from '../../../api/errors';
import { LIMITS } from '../../../api/limits';
import { processWide } from '../../../api/processWide';
import { Problem } from '../../../host/problem';
import type { ExampleSet } from '../exampleSet';
import { toMetadata, type Version } from '../format';
import { searchOwnText } from '../versions';
import { startWaiting, WAIT_MS } from '../waiting';
import type { Catalogue } from './catalogue';
import type { Entry } from './format';
import { dropRecent, keepRecent } from './recent';
import { openVolumes, placeEntries, readVolume, storeEntry, type Volume } from './volumes';

// Stores versions in batches. Each batch takes three steps: an entry that lists its versions, the versions,
// and an entry that says that they are stored. So a later run can finish whatever a kill has cut.

/** Leaves room for the entry's other fields. */
const BATCH_BYTES = LIMITS.textBytes - 200;
/** So many IDs fit into one entry. A run after this one finishes any more. */
const MOST_FINISHED = 500;

/** The IDs of the entries on which a run in this process is working. No other run need finish them. */
export const entriesInWork = processWide('entries in work', () => new Set<string>());

interface Batch {
	listing: Entry;
	finishing: Entry;
}

function inBatches(versions: Version[]): Version[][] {
	const batches: Version[][] = [];
	let room = 0;
	for (const version of versions) {
		const bytes = Buffer.byteLength(JSON.stringify(version)) + 1;
		if (bytes > room) {
			batches.push([]);
			room = BATCH_BYTES;
		}
		batches.at(-1)!.push(version);
		room -= bytes;
	}
	return batches;
}

/** What one run stores in one set. */
export class Change {
	/** The ID of each version's message, once that is stored. */
	readonly messageIds = new Map<Version, string>();
	private readonly batches: Batch[];
	private readonly closing?: Entry;
	private readonly places: Map<string, Volume>;
	private readonly storedEntries: Entry[] = [];

	/** `takenOver` are entries of earlier runs, of which `versions` has all that still counts. Throws if the set has no room. */
	constructor(
		private readonly set: ExampleSet,
		{ volumes, found: after }: Catalogue,
		versions: Version[],
		takenOver: Entry[],
	) {
		const finishing = (entries: Entry[]): Entry => ({
			id: randomUUID(),
			after,
			finishes: entries.slice(0, MOST_FINISHED).map(({ id }) => id),
		});
		this.batches = inBatches(versions).map((batch) => {
			const listing = { id: randomUUID(), after, versions: batch };
			return { listing, finishing: finishing([listing]) };
		});
		if (takenOver.length > 0) this.closing = finishing(takenOver);
		const entries = [
			...this.batches.flatMap(Object.values),
			...(this.closing ? [this.closing] : []),
		];
		this.places = placeEntries(set, volumes, entries);
	}

	/** Tells `onFailure` of each version that is not stored, and goes on with the others unless the run is stopped. */
	async store(onFailure: (version: Version, error: unknown) => void): Promise<void> {
		const { set, batches } = this;
		const notSent = new Set(batches.map(({ listing }) => listing));
		for (const listing of notSent) {
			entriesInWork.add(listing.id);
			keepRecent(set, listing);
		}
		try {
			await openVolumes(set, [...new Set(this.places.values())]);
			let isComplete = true;
			for (const batch of batches) {
				if (set.run.signal.aborted) throw stoppedError();
				notSent.delete(batch.listing);
				isComplete = (await this.storeBatch(batch, onFailure)) && isComplete;
			}
			if (isComplete && this.closing) await this.storeEntry(this.closing);
		} finally {
			for (const { listing } of batches) entriesInWork.delete(listing.id);
			for (const { id } of notSent) dropRecent(set, id);
		}
	}

	/** Resolves when Classify and Get Many see all that was stored. */
	async searchable(): Promise<void> {
		const { set, storedEntries } = this;
		const wait = startWaiting(
			set.run,
			new Problem(
				`The changes are stored, but Semantik has not made them searchable within ${WAIT_MS / 1000} s`,
				'Classify does not know them until it has. Wait a few minutes.',
			),
		);
		// The last entry was stored last, so after this wait few versions need a second search.
		const found = new Set<string | undefined>();
		for (const { id } of storedEntries.toReversed()) {
			await wait(async () => {
				const volume = found.has(id)
					? undefined
					: await readVolume(set, this.places.get(id)!.number);
				for (const entry of volume?.entries ?? []) found.add(entry.id);
				return found.has(id);
			});
			dropRecent(set, id);
		}
		await set.run.loop.all([...this.messageIds], async ([{ text }, messageId]) => {
			await wait(async () => {
				if (found.has(messageId)) return true;
				const page = await searchOwnText(set, text);
				for (const { message_id } of page?.results ?? []) found.add(message_id);
				// No wait helps if Semantik refuses the text as a query, or its own versions fill the page.
				return !page || page.isCrowded || found.has(messageId);
			});
		});
	}

	/** Gives whether all of the batch is stored. */
	private async storeBatch(
		{ listing, finishing }: Batch,
		onFailure: (version: Version, error: unknown) => void,
	): Promise<boolean> {
		const { set, messageIds } = this;
		const versions = listing.versions!;
		try {
			await this.storeEntry(listing);
		} catch (error) {
			for (const version of versions) onFailure(version, error);
			return false;
		}
		await set.run.loop.all(versions, async (version) => {
			await set.store({ text: version.text }, toMetadata(set.name, version)).then(
				(messageId) => messageIds.set(version, messageId),
				(error: unknown) => onFailure(version, error),
			);
		});
		if (!versions.every((version) => messageIds.has(version))) return false;
		await this.storeEntry(finishing);
		return true;
	}

	private async storeEntry(entry: Entry): Promise<void> {
		const { set } = this;
		await storeEntry(set, this.places.get(entry.id)!, entry).catch((error: unknown) => {
			// An entry whose request got no answer may turn up, and the next run must know of it.
			if (!factsOf(error).uncertain) dropRecent(set, entry.id);
			throw error;
		});
		keepRecent(set, entry);
		this.storedEntries.push(entry);
	}
}

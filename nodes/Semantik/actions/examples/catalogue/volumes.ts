import type { SearchResult } from '../../../api/client';
import { parseObject } from '../../../api/json';
import { Problem } from '../../../host/problem';
import type { ExampleSet } from '../exampleSet';
import { startWaiting, WAIT_MS } from '../waiting';
import { anchorOf, CATALOGUE, metadataOf, type Entry } from './format';

// The volumes of a catalogue: how they are read, and where a new entry has room.

/** A page holds 1,000 results and 8 MiB. The rest is room for runs that write at the same time. */
export const FULL_VOLUME = { entries: 500, bytes: 1_000_000 };
/** Every Teach reads them all. That is room for 25,000 single corrections, or 100 MB of text. */
const MOST_VOLUMES = 100;
/**
 * Any message of a volume has its vector, and they are the nearest to its anchor. It takes a search of
 * its own, since a page with vectors holds only 50 results, which is too few to read a volume.
 */
const VECTOR_PAGE = { limit: 3, include_vector: true } as const;

export const START_ANEW =
	'Teach your table under a new name in the option Example Set, and give Classify that name.';

export interface Volume {
	number: number;
	entries: Entry[];
	bytes: number;
	vector?: number[];
}

const isOf = (set: ExampleSet, volume: number, { metadata }: SearchResult = {}): boolean =>
	metadata?.[CATALOGUE] === set.name && metadata.volume === String(volume);

/** Nothing if the catalogue has no such volume. */
export async function readVolume(set: ExampleSet, number: number): Promise<Volume | undefined> {
	const found = await set.near(
		anchorOf(set.name, number),
		(results) => !isOf(set, number, results.at(-1)),
	);
	if (!found) throw set.unknownNamespace;
	if (found.isCrowded)
		throw new Problem(`The list of the set "${set.name}" is too large for a search`, START_ANEW);
	const texts = found.results.flatMap((each) => (isOf(set, number, each) ? each.content! : []));
	if (texts.length === 0) return undefined;
	// The anchor is among the texts, and is no JSON.
	const entries = texts.flatMap((text) => (parseObject(text) as Entry | undefined) ?? []);
	return { number, entries, bytes: Buffer.byteLength(texts.join('')) };
}

export async function readVolumes(set: ExampleSet): Promise<Volume[]> {
	const volumes: Volume[] = [];
	for (let next; (next = await readVolume(set, volumes.length));) volumes.push(next);
	return volumes;
}

/** Gives each entry the first volume that has room, by ID. Volumes that do not exist yet are added to the list. */
export function placeEntries(
	set: ExampleSet,
	volumes: Volume[],
	entries: Entry[],
): Map<string, Volume> {
	const places = new Map<string, Volume>();
	const hasRoom = (volume: Volume): boolean =>
		volume.entries.length < FULL_VOLUME.entries && volume.bytes < FULL_VOLUME.bytes;
	for (const entry of entries) {
		if (!volumes.some(hasRoom)) volumes.push({ number: volumes.length, entries: [], bytes: 0 });
		const volume = volumes.find(hasRoom)!;
		volume.entries.push(entry);
		volume.bytes += Buffer.byteLength(JSON.stringify(entry));
		places.set(entry.id, volume);
	}
	if (volumes.length <= MOST_VOLUMES) return places;
	throw new Problem(
		`Nothing was stored, because the set "${set.name}" has no room for so many more changes`,
		START_ANEW,
	);
}

/** Finds the vector of each volume. A new one must first have its anchor stored, and made searchable. */
export async function openVolumes(set: ExampleSet, volumes: Volume[]): Promise<void> {
	async function findVector(volume: Volume): Promise<boolean> {
		const page = await set.search(anchorOf(set.name, volume.number), VECTOR_PAGE);
		volume.vector = page?.results.find((each) => isOf(set, volume.number, each))?.vector;
		return !!volume.vector;
	}
	const added: Volume[] = [];
	for (const volume of volumes) {
		if (await findVector(volume)) continue;
		const { number } = volume;
		await set.store({ text: anchorOf(set.name, number) }, metadataOf(set.name, number));
		added.push(volume);
	}
	const tooLate = new Problem(
		`No example was stored, because Semantik has not made the set's list searchable within ${WAIT_MS / 1000} s`,
		'Run the node again in a few minutes.',
	);
	const wait = startWaiting(set.run, tooLate);
	for (const volume of added) await wait(async () => await findVector(volume));
}

export async function storeEntry(set: ExampleSet, volume: Volume, entry: Entry): Promise<void> {
	const content = { text: JSON.stringify(entry), vector: volume.vector };
	await set.store(content, metadataOf(set.name, volume.number));
}

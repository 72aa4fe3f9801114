import { join } from 'node:path';
import { INDEX_WAIT_MS } from '../../../api/margins';
import { processWide } from '../../../api/processWide';
import { namesIn, ownPath, readObject, remove, writeObject } from '../../../host/files';
import type { ExampleSet } from '../exampleSet';
import type { Entry } from './format';

// A search does not show the last seconds' entries. So each entry is also kept in n8n's folder, from
// the moment at which it is planned until a search has found it.

type Kept = { entry: Entry; until: number };

/** The same in memory, for a folder that cannot be written. By the path of the file. */
const inMemory = processWide('recent entries', () => new Map<string, Kept>());

const folderOf = (set: ExampleSet): string => ownPath('examples', set.id);
const fileOf = (set: ExampleSet, id: string): string => join(folderOf(set), id);

export function keepRecent(set: ExampleSet, entry: Entry): void {
	const [file, kept] = [
		fileOf(set, entry.id),
		{ entry, until: set.run.clock.now() + INDEX_WAIT_MS },
	];
	if (!writeObject(file, kept)) inMemory.set(file, kept);
}

export function dropRecent(set: ExampleSet, id: string): void {
	inMemory.delete(fileOf(set, id));
	remove(fileOf(set, id));
}

export async function recentEntries(set: ExampleSet): Promise<Entry[]> {
	const folder = folderOf(set);
	const all = [...inMemory].flatMap(([file, kept]) => (file.startsWith(folder) ? kept : []));
	for (const name of await namesIn(folder)) {
		const kept = await readObject<Kept>(join(folder, name));
		if (kept) all.push(kept);
	}
	const isOver = ({ until }: Kept): boolean => until < set.run.clock.now();
	for (const { entry } of all.filter(isOver)) dropRecent(set, entry.id);
	return all.flatMap((kept) => (isOver(kept) ? [] : kept.entry));
}

import type { SearchResult } from '../../api/client';
import { looseText } from '../../host/looseText';
import { versionAsToday } from '../../saved/examples';
import type { ExampleSet, Found } from './exampleSet';
import { fromResult, latestOf, type FoundVersion } from './format';

// Finds the versions of a set's examples by a search for a text.

/** The latest version of each of the set's examples among `results`, with the nearest first. */
export function versionsIn({ name }: ExampleSet, results: SearchResult[]): FoundVersion[] {
	const versions = results.flatMap((result) => fromResult(name, result) ?? []).map(versionAsToday);
	return [...latestOf(versions).values()].sort((a, b) => b.score - a.score);
}

/** The versions of a text are its nearest, so a page has them all unless it ends among them. */
export const searchOwnText = async (set: ExampleSet, text: string): Promise<Found | undefined> =>
	await set.near(text, (results) => looseText(results.at(-1)?.content ?? '') !== looseText(text));

/** The latest version of the example with this text and key, if a search finds one. */
export async function findVersion(
	set: ExampleSet,
	{ text, key }: { text: string; key: string },
): Promise<FoundVersion | undefined> {
	const found = await searchOwnText(set, text);
	return versionsIn(set, found?.results ?? []).find((version) => version.key === key);
}

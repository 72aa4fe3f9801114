import { Problem } from '../../../host/problem';
import type { ExampleSet } from '../exampleSet';
import { latestOf, type Version } from '../format';
import type { Entry } from './format';
import { dropRecent, recentEntries } from './recent';
import { readVolumes, START_ANEW, type Volume } from './volumes';

/** All that a set holds, as its entries tell. */
export interface Catalogue {
	volumes: Volume[];
	/** How many entries the searches found. */
	found: number;
	/** The latest version of each example, by key. Those that are forgotten are among them. */
	latest: Map<string, Version>;
	/** The same, of the versions that are surely stored. */
	stored: Map<string, Version>;
	/** The entries of runs that have failed, were killed or still run. Their versions may not be stored. */
	unfinished: Entry[];
}

const versionsOf = (entries: Entry[]): Version[] =>
	entries.flatMap(({ versions = [] }) => versions);

export async function readCatalogue(set: ExampleSet): Promise<Catalogue> {
	// Another run may drop a recent entry just after the search for its volume, or add one meanwhile.
	const recentBefore = await recentEntries(set);
	const volumes = await readVolumes(set);
	const recent = [...recentBefore, ...(await recentEntries(set))];
	const found = new Map(volumes.flatMap(({ entries }) => entries).map((each) => [each.id, each]));
	for (const { id } of recent) if (found.has(id)) dropRecent(set, id);
	// A recent entry that follows others, in a set without a volume, is of a namespace that has been deleted.
	const pending = recent.filter(({ after }) => volumes.length > 0 || after === 0);
	const entries = [
		...new Map([...pending, ...found.values()].map((each) => [each.id, each])).values(),
	];
	if (entries.some(({ after }) => after >= entries.length)) {
		throw new Problem(
			`Semantik's search has left out a part of the list of the set "${set.name}"`,
			`Run the node again in a few minutes. If that does not help: ${START_ANEW}`,
		);
	}
	const finished = new Set(entries.flatMap(({ finishes = [] }) => finishes));
	return {
		volumes,
		found: found.size,
		latest: latestOf(versionsOf(entries)),
		stored: latestOf(versionsOf(entries.filter(({ id }) => finished.has(id)))),
		unfinished: entries.filter(({ id, versions }) => versions && !finished.has(id)),
	};
}

export const livingIn = ({ latest }: Catalogue): Version[] =>
	[...latest.values()].filter(({ label }) => label);

/** Whether the set also has examples that are not in its catalogue. Every version of such a set says so. */
export const hasUnlisted = ({ latest }: Catalogue): boolean =>
	[...latest.values()].some((version) => version.hasUnlisted);

import type { SearchResult } from '../../api/client';
import { digest } from '../../api/digest';
import { LIMITS } from '../../api/limits';
import { looseText } from '../../host/looseText';

// How an example is kept in a namespace. A later release must still read this.
// Nothing can be deleted, so each change stores a new version: a message with the example's text, and
// the metadata below. The latest version of an example counts.

export const SET = 'n8n_example_set';
/** A text is used as a query, towards whose bytes the service may count the namespace's name. */
export const MOST_TEXT_BYTES = LIMITS.query.textBytes - LIMITS.nameLength;

export interface Version {
	/** Tells the example from all others. */
	key: string;
	/** All versions of an example have the very same, so that a search which finds one finds them all. */
	text: string;
	/** Absent if the example is forgotten. */
	label?: string;
	taughtAt: number;
	/** The set had no second label. Classify learns that here, since it makes only one search. */
	isOnlyLabel?: boolean;
	/** The set also has examples that are not in its catalogue: see saved/examples.ts. */
	hasUnlisted?: boolean;
}

/** A version as a search has found it. */
export type FoundVersion = Version & { score: number };

/** Texts that differ only in capitals, spaces or line breaks are one example. `unread` is the rest of a very long text. */
export const keyOf = (words: string, unread = ''): string => digest(looseText(words), unread);

/** Between two of the same millisecond, every reader chooses the same. */
export const isLater = (a: Version, b: Version | undefined): boolean =>
	!b || (a.taughtAt === b.taughtAt ? (a.label ?? '') > (b.label ?? '') : a.taughtAt > b.taughtAt);

/** The latest version of each example, by key. */
export function latestOf<T extends Version>(versions: Iterable<T>): Map<string, T> {
	const latest = new Map<string, T>();
	for (const each of versions) if (isLater(each, latest.get(each.key))) latest.set(each.key, each);
	return latest;
}

export const toMetadata = (set: string, version: Version): Record<string, string> => ({
	[SET]: set,
	key: version.key,
	taught_at: new Date(version.taughtAt).toISOString(),
	...(version.label && { label: version.label }),
	...(version.isOnlyLabel && { only_label: 'yes' }),
	...(version.hasUnlisted && { has_unlisted: 'yes' }),
});

/** Nothing for a message that is no version of an example of `set`. */
export function fromResult(set: string, result: SearchResult): FoundVersion | undefined {
	const { content: text, metadata, score = 0 } = result;
	if (!text || metadata?.[SET] !== set) return undefined;
	return {
		key: metadata.key,
		text,
		label: metadata.label,
		taughtAt: Date.parse(metadata.taught_at) || 0,
		isOnlyLabel: !!metadata.only_label,
		hasUnlisted: !!metadata.has_unlisted,
		score,
	};
}

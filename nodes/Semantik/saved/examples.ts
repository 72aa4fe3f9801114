import { createHash } from 'node:crypto';
import type { ExampleSet } from '../actions/examples/exampleSet';
import { keyOf, MOST_TEXT_BYTES, SET, type FoundVersion } from '../actions/examples/format';
import type { RowText } from '../actions/examples/row';
import { LIMITS } from '../api/limits';
import { cutAtBreak } from '../host/cutText';
import { looseText } from '../host/looseText';

// 0.5.0 kept no catalogue, so its examples are "unlisted": they vote, but only a search for their own
// text finds them. It stored a mail whole, and one message without text for each label.

/** So much of a mail's own words must be in a text that 0.5.0 cut, for that text to be this mail's. */
const TELLING_CHARACTERS = 100;

/** A version of 0.5.0 has no key. */
export const versionAsToday = (version: FoundVersion): FoundVersion =>
	version.key ? version : { ...version, key: keyOf(version.text), hasUnlisted: true };

/** The example that 0.5.0 would have made of a row. Nothing if that is the row's example today too. */
export function wholeTextOf(
	row: RowText,
): { text: string; key: string; isOwn: boolean } | undefined {
	const text = cutAtBreak(row.given, MOST_TEXT_BYTES).trim();
	const key = keyOf(text);
	if (key === row.key) return undefined;
	// Many mails have the same start if it is all markup.
	const isOwn =
		text === row.given ||
		looseText(text).includes(looseText(row.text).slice(0, TELLING_CHARACTERS));
	return { text, key, isOwn };
}

/** The labels that 0.5.0 has taught to a set. Their messages have a vector that depends only on the set's name. */
export async function unlistedLabels(set: ExampleSet): Promise<string[]> {
	const bytes = createHash('shake256', { outputLength: set.target.dimensions })
		.update(set.name)
		.digest();
	const vector = Array.from(bytes, (byte) => (byte % 2 === 0 ? 1 : -1));
	const page = await set.search(vector, { limit: LIMITS.results });
	return (page?.results ?? []).flatMap(({ content, metadata }) =>
		!content && metadata?.[SET] === set.name ? (metadata.label ?? []) : [],
	);
}

import { Problem } from '../../host/problem';
import { unlistedLabels, wholeTextOf } from '../../saved/examples';
import { hasUnlisted, type Catalogue } from './catalogue/catalogue';
import type { ExampleSet } from './exampleSet';
import type { Version } from './format';
import type { RowText } from './row';
import { findVersion, versionsIn } from './versions';

// What Teach and Forget must know of a set beyond its catalogue.

/** Before a set's first example is stored, the namespace is searched near so many rows. */
const ROWS_TRIED = 3;

/**
 * Whether the set has examples that are not in its catalogue. With `refusesMessages`, throws if a new
 * set would begin among ordinary messages. A set that has begun there must still take corrections.
 */
export async function findsUnlisted(
	set: ExampleSet,
	catalogue: Catalogue,
	rows: RowText[],
	refusesMessages: boolean,
): Promise<boolean> {
	if (catalogue.latest.size > 0) return hasUnlisted(catalogue);
	if ((await unlistedLabels(set)).length > 0) return true;
	for (const { text } of rows.slice(0, ROWS_TRIED)) {
		const found = await set.near(text, () => true);
		if (versionsIn(set, found?.results ?? []).some((each) => each.hasUnlisted)) return true;
	}
	if (!refusesMessages || !set.holdsOtherMessages) return false;
	throw new Problem(
		`Examples Namespace "${set.target.namespace}" holds ordinary messages`,
		'There the examples would start triggers and crowd searches. Create a namespace for them alone in the Noetive dashboard.',
	);
}

export interface Unlisted {
	/** The example with the row's own words. */
	own?: Version;
	/** The example that holds the row's whole mail. The row takes its place. */
	whole?: Version;
}

/** Searches for what a row was as an unlisted example. A row that is in the catalogue as it should be needs no search. */
export async function findUnlisted(
	set: ExampleSet,
	{ latest }: Catalogue,
	row: RowText & { label?: string },
): Promise<Unlisted> {
	const listed = latest.get(row.key);
	if (listed && row.label && listed.label === row.label) return {};
	const mail = wholeTextOf(row);
	const whole = mail && !latest.has(mail.key) ? await findVersion(set, mail) : undefined;
	return {
		own: listed ? undefined : await findVersion(set, row),
		whole: whole?.label ? whole : undefined,
	};
}

import { groupBy } from '../../api/groupBy';
import { looseText } from '../../host/looseText';
import { Problem } from '../../host/problem';
import { counted, number } from '../../host/words';
import type { Version } from './format';

// Decides which versions a Teach or a Forget must store. It makes no request.

/** Every Teach holds the whole list in memory. A vote among 40 examples tells no more labels apart. */
export const SET_LIMITS = { examples: 100_000, labels: 1000 };

/** What the rows ask for one example. */
export interface Lesson {
	key: string;
	text: string;
	/** Absent to forget it. */
	label?: string;
}

/** What a set holds before the run. Each map has the latest version of an example, by key. */
export interface Holdings {
	/** All that is in the catalogue. */
	latest: Map<string, Version>;
	/** Those of the catalogue that are surely stored. */
	stored: Map<string, Version>;
	/** Examples that are not in the catalogue, as far as searches for the rows have found them. */
	unlisted: Map<string, Version>;
	hasUnlisted: boolean;
	/** The keys of the examples that an earlier run has left unfinished. */
	leftOver: Set<string>;
}

export interface Plan {
	versions: Version[];
	/** How each label is spelled from now on, by `looseText`. */
	spellings: Map<string, string>;
}

/** Labels that differ only in capitals or spaces are one. It is spelled as most of the rows have it, in a tie as the last. */
function spellingsOf(labels: string[]): Array<[string, string]> {
	return [...groupBy(labels, looseText)].map(([name, all]) => {
		const equals = [...groupBy(all.reverse(), (label) => label).values()];
		return [name, equals.sort((a, b) => b.length - a.length)[0][0]];
	});
}

function checkLimit(before: number, after: number, limit: number, noun: string, fix: string): void {
	if (after <= limit || after <= before) return;
	throw new Problem(
		`Nothing was stored, because the set would have ${counted(after, noun)}, and may have ${number(limit)}`,
		fix,
	);
}

const labelsOf = (examples: Iterable<Lesson>): string[] =>
	[...examples].flatMap(({ label }) => label ?? []);

/** `lessons` has one for each key. Throws if the set would grow past its limits. */
export function planVersions(holdings: Holdings, lessons: Lesson[], now: number): Plan {
	const { latest, stored, unlisted, hasUnlisted, leftOver } = holdings;
	const known = new Map([...unlisted, ...latest]);
	const wanted = new Map<string, Lesson>(latest);
	for (const lesson of lessons) wanted.set(lesson.key, lesson);
	const [labelsBefore, labels] = [labelsOf(latest.values()), labelsOf(wanted.values())];
	const inUse = new Set([...new Set(labels)].map(looseText));
	const spellings = new Map([...spellingsOf(labelsBefore), ...spellingsOf(labelsOf(lessons))]);
	checkLimit(
		labelsBefore.length,
		labels.length,
		SET_LIMITS.examples,
		'example',
		'Teach fewer rows. A few thousand recent ones do about as well.',
	);
	checkLimit(
		new Set(labelsBefore).size,
		inUse.size,
		SET_LIMITS.labels,
		'label',
		'Check that Label is the column with the teams, and not one with a value for each row.',
	);

	// The machine that stored an earlier version may have had a clock that is ahead.
	const taughtAt = [...known.values()].reduce(
		(last, each) => Math.max(last, each.taughtAt + 1),
		now,
	);
	const asked = new Set(lessons.map(({ key }) => key));
	const versions = [...wanted.values()].flatMap(({ key, text, label: typed }): Version[] => {
		const previous = known.get(key);
		const label = typed && spellings.get(looseText(typed));
		const isOnlyLabel = !!label && inUse.size === 1;
		if (!label && !previous) return [];
		const isSame = previous && previous.label === label && (previous.isOnlyLabel || !isOnlyLabel);
		if (isSame && latest.has(key)) {
			// It keeps its time, so that it neither undoes a later change nor is stored twice.
			const isInDoubt = stored.get(key)?.taughtAt !== previous.taughtAt;
			return isInDoubt && (asked.has(key) || leftOver.has(key)) ? [previous] : [];
		}
		const version: Version = { key, text: previous?.text ?? text, label, taughtAt };
		if (isOnlyLabel) version.isOnlyLabel = true;
		if (hasUnlisted) version.hasUnlisted = true;
		return [version];
	});
	return { versions, spellings };
}

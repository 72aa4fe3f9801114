import type { Anchor, Clause, Conditions } from '../api/semql';
import { excessOf } from './queryLimits';

// A clause holds for any message that is nearer to it than general text is. Every message about bank
// transfers is that near to "transfer fees", so a plain NOT would leave them all out. This file words
// conditions as comparisons between topics. docs/accuracy.md has what they keep and remove.

/** With more But Not topics than this, the full wording would leave no room to split a full page. */
const MOST_IN_FULL = 3;

const LEAVES_OUT_MORE = 'So it leaves out all that is near it, which may be most of what you want.';

/** Why a But Not is a plain NOT, and what to do. */
const PLAIN_NOT = {
	noRoom: `The query has no room to compare But Not with About. ${LEAVES_OUT_MORE} Shorten the texts, or remove some conditions.`,
	noWords: `But Not can be compared only with an About in words, and this one is a vector. ${LEAVES_OUT_MORE} Write About in words.`,
	noTopic: `A But Not with a direction, a vector or Nearest Only cannot be compared with About. ${LEAVES_OUT_MORE} Make it a plain topic.`,
};

const contrast = (attract: Anchor[], repel: Anchor[]): Clause => ({
	kind: 'contrast',
	attract,
	repel,
});

/** Holds for a message that comes nearer to the subject when the topic is added to it. */
const touches = (subject: string, topic: string): Clause =>
	contrast([`${subject} ${topic}`], [subject]);

/** The same, but not for a message that is clearly nearer to the subject than to the topic. This matters under a low bar. */
const isAbout = (subject: string, topic: string): Clause => ({
	kind: 'except',
	// The topic is listed twice to give it more weight in the mean.
	clauses: [touches(subject, topic), contrast([subject], [topic, topic, `${subject} ${topic}`])],
});

/** The text of a condition of the kind About a Topic. Nearest Only asks for the plain clause. */
const topicOf = (clause: Clause): string | undefined =>
	clause.kind === 'distance' && typeof clause.anchor === 'string' && !clause.top
		? clause.anchor
		: undefined;

/** All the words that say what a message should be about. */
function subjectOf({ any, all }: Conditions): string {
	const anchors = [...any, ...all].flatMap((clause): Anchor[] => {
		if (clause.kind === 'distance') return [clause.anchor];
		if (clause.kind === 'direction') return clause.toward;
		return clause.kind === 'contrast' ? clause.attract : [];
	});
	return anchors.filter((anchor) => typeof anchor === 'string').join(', ');
}

/**
 * Beside another condition, Like This, Unlike That leaves out what leans to Unlike. To ask that a message
 * lean to Like would also leave out the many that lean neither way.
 */
function withLikenessReversed(conditions: Conditions): Conditions {
	const { any, all, none } = conditions;
	const others = all.filter(({ kind }) => kind !== 'contrast');
	if (any.length + others.length === 0) return conditions;
	const reversed = all.flatMap((clause) =>
		clause.kind === 'contrast' ? contrast(clause.repel, clause.attract) : [],
	);
	return { ...conditions, all: others, none: [...none, ...reversed] };
}

/** The conditions as they are sent. `plainNot` says why a But Not had to stay a plain NOT, if one did. */
export function worded(typed: Conditions): { conditions: Conditions; plainNot?: string } {
	const conditions = withLikenessReversed(typed);
	const subject = subjectOf(conditions);
	const topics = conditions.none.filter(topicOf).length;
	const hasOther = conditions.none.some((clause) => !topicOf(clause) && clause.kind !== 'contrast');
	const ofOthers = hasOther ? PLAIN_NOT.noTopic : undefined;
	if (topics === 0) return { conditions, plainNot: ofOthers };
	if (!subject) return { conditions, plainNot: PLAIN_NOT.noWords };
	const fitting = (topics <= MOST_IN_FULL ? [isAbout, touches] : [touches])
		.map((wording) => ({
			...conditions,
			none: conditions.none.map((clause) => {
				const topic = topicOf(clause);
				return topic ? wording(subject, topic) : clause;
			}),
		}))
		.find((each) => !excessOf(each));
	return { conditions: fitting ?? conditions, plainNot: fitting ? ofOthers : PLAIN_NOT.noRoom };
}

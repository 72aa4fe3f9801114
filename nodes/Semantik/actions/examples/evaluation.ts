import type { IDataObject } from 'n8n-workflow';
import { groupBy } from '../../api/groupBy';
import { counted, sentences } from '../../host/words';
import { isSure, type Minimums, type Vote } from './vote';

// What Check says about the rows that it has classified.

const MOST_LISTED = { confusions: 10, mislabelled: 25 };
/** A row looks mislabelled if the other examples are this sure of another label. */
const MISLABELLED_CONFIDENCE = 0.9;
const CONFIDENCES = [0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95];
/** The advice aims at fewer wrong answers than this, and then at no label with more unsure rows than that. */
const GOOD_PERCENT = { wrong: 3, unsure: 15 };

export interface CheckedRow {
	/** Its position in the input, from 1. */
	row: number;
	id?: string | number;
	text: string;
	label: string;
	vote?: Vote;
	hasNearCopies: boolean;
}

export type Tally = Record<'rows' | Answer | `${Answer}_percent`, number>;
type Answer = 'right' | 'wrong' | 'unsure';

export type Confusion = { label: string; taken_for: string; rows: number; such_as: string };

function answerFor({ vote, label }: CheckedRow, minimums: Minimums): Answer {
	if (!vote || !isSure(vote, minimums)) return 'unsure';
	return vote.label === label ? 'right' : 'wrong';
}

function tally(rows: CheckedRow[], minimums: Minimums): Tally {
	const [right, wrong, unsure] = ['right', 'wrong', 'unsure'].map(
		(answer) => rows.filter((row) => answerFor(row, minimums) === answer).length,
	);
	const percent = (count: number): number => Math.round((1000 * count) / rows.length) / 10;
	return {
		rows: rows.length,
		right,
		wrong,
		unsure,
		right_percent: percent(right),
		wrong_percent: percent(wrong),
		unsure_percent: percent(unsure),
	};
}

export const byLabel = (rows: CheckedRow[], minimums: Minimums): Array<Tally & { label: string }> =>
	[...groupBy(rows, ({ label }) => label)].map(([label, own]) => ({
		label,
		...tally(own, minimums),
	}));

/** The pairs of labels with the most wrong answers. An unsure row goes to a person, and is no confusion. */
export function confusedMost(rows: CheckedRow[], minimums: Minimums): Confusion[] {
	const wrong = rows.filter((row) => answerFor(row, minimums) === 'wrong');
	return [...groupBy(wrong, ({ label, vote }) => JSON.stringify([label, vote!.label])).values()]
		.sort((a, b) => b.length - a.length)
		.slice(0, MOST_LISTED.confusions)
		.map((same) => ({
			label: same[0].label,
			taken_for: same[0].vote!.label,
			rows: same.length,
			such_as: same[0].text,
		}));
}

/** The one thing to do next. */
function adviceFor(rows: CheckedRow[], minimums: Minimums): string {
	if (tally(rows, minimums).wrong_percent >= GOOD_PERCENT.wrong) {
		for (const confidence of CONFIDENCES.filter((each) => each > minimums.confidence)) {
			const then = tally(rows, { ...minimums, confidence });
			if (then.wrong_percent < GOOD_PERCENT.wrong && then.right > 0)
				return `To keep wrong answers under ${GOOD_PERCENT.wrong}%, set Minimum Confidence to ${confidence} in Classify, which leaves ${Math.round(then.unsure_percent)}% to a person.`;
		}
		const [{ label, taken_for }] = confusedMost(rows, minimums);
		return `"${label}" is taken for "${taken_for}" most often: correct their rows, or make them one label.`;
	}
	const [weakest] = byLabel(rows, minimums)
		.filter(({ unsure_percent }) => unsure_percent > GOOD_PERCENT.unsure)
		.sort((a, b) => b.unsure - a.unsure);
	return weakest
		? `Add examples of "${weakest.label}" next: ${weakest.unsure} of its ${counted(weakest.rows, 'row')} would go to a person.`
		: 'Nothing needs to be done.';
}

export function evaluate(rows: CheckedRow[], minimums: Minimums): IDataObject {
	const all = tally(rows, minimums);
	const mislabelled = rows
		.filter(({ vote, label }) => vote?.label !== label)
		.filter(({ vote }) => vote && vote.confidence >= MISLABELLED_CONFIDENCE)
		.sort((a, b) => b.vote!.confidence - a.vote!.confidence);
	return {
		summary: sentences(
			`On new texts like these, expect ${all.right_percent}% right, ${all.wrong_percent}% wrong, and ${all.unsure_percent}% left to a person.`,
			adviceFor(rows, minimums),
		),
		...all,
		rows_with_near_copies: rows.filter(({ hasNearCopies }) => hasNearCopies).length,
		by_label: byLabel(rows, minimums),
		confused_most: confusedMost(rows, minimums),
		look_mislabelled_total: mislabelled.length,
		look_mislabelled: mislabelled
			.slice(0, MOST_LISTED.mislabelled)
			.map(({ row, id, text, label, vote }) => ({
				// A table's own ID finds the row there, and a position beside it would be taken for it.
				...(id === undefined ? { row } : { id }),
				text,
				label,
				looks_like: vote!.label,
				nearest_example: vote!.nearest.text,
			})),
		by_minimum_confidence: CONFIDENCES.map((confidence) => ({
			minimum_confidence: confidence,
			...tally(rows, { ...minimums, confidence }),
		})),
	};
}

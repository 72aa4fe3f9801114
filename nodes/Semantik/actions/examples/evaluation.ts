import type { IDataObject } from 'n8n-workflow';
import { groupBy } from '../../api/groupBy';
import { isSure, type Minimums, type Vote } from './vote';

// What Check says about the rows that it has judged.

const MOST_LISTED = { confusions: 10, mislabelled: 25 };
/** A row looks mislabelled if the other examples are this sure of another label. */
const MISLABELLED_CONFIDENCE = 0.9;
const CONFIDENCES = [0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95];
/** The suggested Minimum Score leaves this share of the rows below it. A stray is further away than most rows. */
const SHARE_BELOW_MIN_SCORE = 0.1;

export interface Judged {
	/** Counts from 1. */
	row: number;
	text: string;
	label: string;
	vote?: Vote;
}

/** The label that Classify would give the row. Nothing if it would be unsure. */
export const answerFor = ({ vote }: Judged, minimums: Minimums): string | undefined =>
	vote && isSure(vote, minimums) ? vote.label : undefined;

function tally(rows: Judged[], minimums: Minimums): IDataObject {
	const unsure = rows.filter((row) => !answerFor(row, minimums)).length;
	const right = rows.filter((row) => answerFor(row, minimums) === row.label).length;
	const wrong = rows.length - right - unsure;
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

function suggestedMinScore(rows: Judged[]): number | null {
	const scores = rows.flatMap(({ vote }) => vote?.nearest.score ?? []).sort((a, b) => a - b);
	const score = scores[Math.floor(scores.length * SHARE_BELOW_MIN_SCORE)];
	return score === undefined ? null : Math.floor(score * 1000) / 1000;
}

export function evaluate(rows: Judged[], minimums: Minimums): IDataObject {
	const misjudged = rows.filter(({ vote, label }) => vote && vote.label !== label);
	const pairs = groupBy(misjudged, ({ label, vote }) => JSON.stringify([label, vote!.label]));
	const minScore = suggestedMinScore(rows);
	return {
		...tally(rows, minimums),
		by_label: [...groupBy(rows, ({ label }) => label)].map(([label, own]) => ({
			label,
			...tally(own, minimums),
		})),
		confused_most: [...pairs.values()]
			.sort((a, b) => b.length - a.length)
			.slice(0, MOST_LISTED.confusions)
			.map(([{ label, vote, text }, ...others]) => ({
				label,
				taken_for: vote!.label,
				rows: others.length + 1,
				such_as: text,
			})),
		look_mislabelled: misjudged
			.filter(({ vote }) => vote!.confidence >= MISLABELLED_CONFIDENCE)
			.sort((a, b) => b.vote!.confidence - a.vote!.confidence)
			.slice(0, MOST_LISTED.mislabelled)
			.map(({ row, text, label, vote }) => ({
				row,
				text,
				label,
				looks_like: vote!.label,
				nearest_example: vote!.nearest.text,
			})),
		by_minimum_confidence: CONFIDENCES.map((confidence) => ({
			minimum_confidence: confidence,
			...tally(rows, { ...minimums, confidence }),
		})),
		suggested_minimum_score: minScore,
		with_suggested_minimum_score:
			minScore === null ? null : tally(rows, { ...minimums, score: minScore }),
	};
}

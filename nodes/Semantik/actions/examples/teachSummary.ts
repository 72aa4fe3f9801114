import type { IDataObject } from 'n8n-workflow';

// The item that Teach and Forget give.

/** The item names this many of the examples that were corrected, and of those that were forgotten. */
const MOST_NAMED = 50;

/** What became of one row, or of an example that no row has. A label is absent if the example is not in the set. */
export interface Outcome {
	text: string;
	before?: string;
	after?: string;
}

function forgottenOf(outcomes: Outcome[]): IDataObject {
	const forgotten = outcomes.filter(({ before, after }) => before && !after);
	return {
		forgotten: forgotten.length,
		forgotten_examples: forgotten
			.slice(0, MOST_NAMED)
			.map(({ text, before }) => ({ text, label: before })),
	};
}

export const summaryOfForget = (outcomes: Outcome[]): IDataObject => ({
	...forgottenOf(outcomes),
	not_known: outcomes.filter(({ before }) => !before).length,
});

export function summaryOfTeach(outcomes: Outcome[], labelsBefore: Set<string>): IDataObject {
	const taught = outcomes.filter(({ after }) => after);
	const corrected = taught.filter(({ before, after }) => before && before !== after);
	return {
		new: taught.filter(({ before }) => !before).length,
		corrected: corrected.length,
		already_known: taught.filter(({ before, after }) => before === after).length,
		new_labels: [...new Set(taught.map(({ after }) => after!))].filter(
			(label) => !labelsBefore.has(label),
		),
		corrected_examples: corrected
			.slice(0, MOST_NAMED)
			.map(({ text, before, after }) => ({ text, from: before, to: after })),
		...forgottenOf(outcomes),
	};
}

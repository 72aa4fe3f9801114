import { groupBy } from '../../api/groupBy';
import { SCORES_DIFFER } from '../../api/margins';
import { looseName } from '../../host/paths';

// How the nearest examples choose a label. The numbers were chosen on two models and two sets of tickets.

/** This many of the nearest examples vote. */
export const VOTERS = 40;
/** A label has no more votes than this, so one with hundreds of examples cannot outvote a nearer one with few. */
const VOTES_OF_A_LABEL = 5;
/**
 * A vote's weight falls with its distance behind the nearest example. Models spread their scores
 * differently, so that distance is measured against the voters' own spread, plus a share of how far the
 * nearest is from a perfect score. A text that is far from every example thus gets an even, unsure vote.
 */
const FALL = { rate: 0.11, shareOfDistance: 0.25 };

export interface Neighbour {
	text: string;
	label: string;
	score: number;
}

export interface Vote {
	label: string;
	/** The label's share of the votes, from 0 to 1. */
	confidence: number;
	/** The nearest example that has this label. */
	nearest: Neighbour;
}

/** `neighbours` has the nearest first. Nothing if it is empty. */
export function vote(neighbours: Neighbour[]): Vote | undefined {
	const voters = neighbours.slice(0, VOTERS);
	if (voters.length === 0) return undefined;
	const [best, last] = [voters[0].score, voters.at(-1)!.score];
	const spread = best - last + FALL.shareOfDistance * Math.max(0, 1 - best);
	// A spread within the scores' own noise would let that noise decide the vote.
	const scale = FALL.rate * Math.max(spread, SCORES_DIFFER);
	const tallies = [...groupBy(voters, ({ label }) => looseName(label)).values()].map((own) => ({
		nearest: own[0],
		weight: own
			.slice(0, VOTES_OF_A_LABEL)
			.reduce((sum, { score }) => sum + Math.exp((score - best) / scale), 0),
	}));
	const total = tallies.reduce((sum, { weight }) => sum + weight, 0);
	const [{ nearest, weight }] = tallies.sort((a, b) => b.weight - a.weight);
	return { label: nearest.label, confidence: weight / total, nearest };
}

export interface Minimums {
	confidence: number;
	score: number;
}

export const isSure = ({ confidence, nearest }: Vote, minimums: Minimums): boolean =>
	confidence >= minimums.confidence && nearest.score >= minimums.score;

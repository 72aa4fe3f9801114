import { groupBy } from '../../api/groupBy';
import { SCORES_DIFFER } from '../../api/margins';
import { looseText } from '../../host/looseText';

// How the nearest examples choose a label. The numbers were chosen on two models and three sets of tickets.

/** This many of the nearest examples vote. */
export const VOTERS = 40;
/** A label has no more votes than this, so one with hundreds of examples cannot outvote a nearer one with few. */
const VOTES_OF_A_LABEL = 10;
/**
 * A vote's weight falls with its distance behind the nearest example. Models spread their scores
 * differently, so that distance is measured against the voters' own spread, plus a share of how far the
 * nearest is from a perfect score. A text that is far from every example thus gets an even, unsure vote.
 */
const FALL = { rate: 0.11, shareOfDistance: 0.3 };
/**
 * The vote for nobody. It has this weight if the nearest example is no nearer than the last voter, as a
 * lone one is. The weight falls as the nearest stands out, measured against its distance from a perfect score.
 */
const NOBODY = { weight: 300, rate: 20 };

export interface Neighbour {
	text: string;
	label: string;
	score: number;
}

export interface Vote {
	label: string;
	/** The label's share of all votes, the one for nobody included, from 0 to 1. */
	confidence: number;
	/** The nearest example that has this label. */
	nearest: Neighbour;
}

/** `neighbours` has the nearest first. Nothing if it is empty. */
export function vote(neighbours: Neighbour[]): Vote | undefined {
	const voters = neighbours.slice(0, VOTERS);
	if (voters.length === 0) return undefined;
	const [best, last] = [voters[0].score, voters.at(-1)!.score];
	// Anything smaller than the scores' own noise would let that noise decide the vote.
	const distance = Math.max(1 - best, SCORES_DIFFER);
	const spread = best - last + FALL.shareOfDistance * distance;
	const scale = FALL.rate * Math.max(spread, SCORES_DIFFER);
	const tallies = [...groupBy(voters, ({ label }) => looseText(label)).values()].map((own) => ({
		nearest: own[0],
		weight: own
			.slice(0, VOTES_OF_A_LABEL)
			.reduce((sum, { score }) => sum + Math.exp((score - best) / scale), 0),
	}));
	const nobody = NOBODY.weight * Math.exp((NOBODY.rate * (last - best)) / distance);
	const total = tallies.reduce((sum, { weight }) => sum + weight, nobody);
	const [{ nearest, weight }] = tallies.sort((a, b) => b.weight - a.weight);
	return { label: nearest.label, confidence: weight / total, nearest };
}

export interface Minimums {
	confidence: number;
	score: number;
}

export const isSure = ({ confidence, nearest }: Vote, minimums: Minimums): boolean =>
	confidence >= minimums.confidence && nearest.score >= minimums.score;

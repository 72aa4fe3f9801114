import { digest } from '../../api/digest';
import { startOf } from '../../host/times';
import { IDS_A_REPORT, type Reporter } from '../reports/reporter';
import * as words from '../reports/words';
import type { Service } from '../service';
import type { Settings } from '../settings';
import { Coverage, isAskedFor, type Gap } from '../state/coverage';
import type { Debt, Pending } from '../state/entries';
import type { TriggerState } from '../state/triggerState';
import { decide, type Decision } from './decide';

// Carries out what decide.ts says about a start.

export interface Joining {
	state: TriggerState;
	settings: Settings;
	service: Service;
	reporter: Reporter;
}

/** Needs the credential to have been read. */
export function decideFor({ state, settings, service }: Joining, gap?: Gap): Decision {
	const { life, queryId, targetId, catchUp = false } = state.head;
	const known = service.recognise(queryId);
	return decide({
		life,
		sameQuery: !!known,
		sameTarget: targetId === service.targetId,
		recovers: settings.recovers,
		catchUp: settings.catchUp,
		hadCatchUp: known?.catchUp ?? catchUp,
		gap: gap && {
			...gap,
			ms: (gap.to ?? state.time.now()) - gap.lostAt,
			ended: gap.to !== undefined,
		},
	});
}

/** Matches that were given up, and whose report was lost with its process. */
export const unlisted = (state: TriggerState, why: Debt): Pending[] =>
	[...state.owed.values()]
		.filter((each) => !each.listed && each.why === why)
		.map(({ match }) => match);

export function giveUpWaiting({ state, reporter }: Pick<Joining, 'state' | 'reporter'>): void {
	const matches = [...state.waiting.values()];
	state.owe(matches, 'notRun');
	reporter.list(matches, (some) => words.leftInQueue(some, state.coverage.current));
}

/** Joins this start to the one before. A trigger that starts afresh is in a gap from `since` on. */
export function join(joining: Joining, since: number): Decision {
	const { state, settings, service, reporter } = joining;
	const { coverage, head } = state;
	const decision = decideFor(joining);
	const verdict = (gap: Gap): Decision['gap'] => decideFor(joining, gap).gap;
	const open = coverage.gaps.filter((gap) => !gap.reported && !isAskedFor(gap));
	const givenUp = open.filter((gap) => verdict(gap) === 'report');
	for (const gap of open) if (verdict(gap) === 'drop') coverage.giveUp(gap);
	const now = {
		life: 'open',
		queryId: service.queryId,
		targetId: service.targetId,
		catchUp: settings.catchUp,
	} as const;

	if (!decision.goesOn) {
		if (head.life !== 'open') giveUpWaiting(joining);
		// Only a trigger without a Group has Catch Up.
		if (givenUp.length > 0)
			reporter.send({ ...words.gapGivenUp(givenUp), ungrouped: head.catchUp }, givenUp);
		// A Look Back that had not ended is made again.
		const unfinished = coverage.gaps.some(({ cause }) => cause === 'lookBack');
		state.change({ ...now, ...(unfinished && { lookedBack: undefined }) }, Coverage.from(since));
		return decision;
	}
	if (!service.recognise(head.queryId)) coverage.queryChanged();
	const killed = open.find(({ cause, to }) => cause === 'kill' && to === undefined);
	const gap = (settings.onDisconnect !== 'recover' && killed) || givenUp.at(-1);
	if (gap) {
		const cut = unlisted(state, 'cut').slice(0, IDS_A_REPORT);
		reporter.send(words.interrupted(gap, state.time.now(), givenUp, cut, state.lastId), givenUp);
	}
	state.change(now);
	return decision;
}

/** Stands for the Look Back that the form asks for. It is made again only when this changes. */
export function lookBackId(
	{ settings: { lookBack }, service }: Joining,
	queryId = service.queryId,
): string | undefined {
	return lookBack && digest(queryId, ...lookBack.dependsOn);
}

/** Call when a stream has opened. */
export function lookBackOnce(joining: Joining, now: number): void {
	const { state, settings, service } = joining;
	const made = service.queryIds.some((id) => state.head.lookedBack === lookBackId(joining, id));
	if (!settings.lookBack || made) return;
	const from = startOf(settings.lookBack.reach, now);
	state.coverage.askFor(
		{ from, lostAt: from, exact: 'since' in settings.lookBack.reach },
		'lookBack',
		now,
	);
	state.change({ lookedBack: lookBackId(joining) });
}

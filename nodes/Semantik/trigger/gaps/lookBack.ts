import { digest } from '../../api/digest';
import { groupBy } from '../../api/groupBy';
import { startOf } from '../../host/times';
import { ANY_LOOK_BACK } from '../../saved/triggerState';
import type { Settings } from '../settings';
import type { Source } from '../store/entries';
import type { TriggerState } from '../store/state';

/**
 * A hash of the Look Back that the form asks for. Look Back is made again only when this changes. Under Not
 * Yet Run the hash takes in the query and the filters. Under the other choices it does not, so that an edit
 * of the query does not run messages a second time.
 */
export function lookBackId(
	{ lookBack, filter, minScore }: Settings,
	source: Source,
): string | undefined {
	if (!lookBack) return undefined;
	const matchedBy = lookBack.runs === 'new' ? digest(source.id, filter?.rules, minScore) : '';
	return `${digest(lookBack.asWritten, lookBack.runs)} ${matchedBy}`;
}

/** Call before waiting matches run. A Look Back that was removed or changed finds and runs no more. */
export function stopEarlierLookBack(state: TriggerState, settings: Settings, source: Source): void {
	const { matches, gaps, head } = state;
	const id = lookBackId(settings, source);
	if (id === head.lookedBack || (id && head.lookedBack === ANY_LOOK_BACK)) return;
	gaps.settle(gaps.all.filter(({ cause }) => cause === 'lookBack'));
	const found = matches.waiting.filter(({ heard }) => heard.lookBack);
	for (const [markBefore, some] of groupBy(found, ({ heard }) => heard.lookBack!.markBefore))
		matches.finish(some, markBefore);
}

/** Call when a stream has opened. Adds the time to search, unless that has been done. */
export function lookBackOnce(state: TriggerState, settings: Settings, source: Source): void {
	const { lookBack } = settings;
	const { lookedBack: made, round } = state.head;
	const id = lookBackId(settings, source);
	if (id === made) return;
	if (made === ANY_LOOK_BACK && lookBack?.runs === 'new' && !lookBack.until)
		return state.save({ lookedBack: id });
	state.update({ lookedBack: id, round: round + 1 });
	if (lookBack) {
		const now = state.time.now();
		const from = startOf(lookBack.reach, now);
		const until = lookBack.until && Math.min(startOf(lookBack.until, now), now);
		const justSet = made?.split(' ')[0] !== id!.split(' ')[0];
		const asked = { round: round + 1, runs: lookBack.runs, until, justSet };
		state.gaps.ask({ source: source.id, from, lostAt: from, to: until ?? now }, 'lookBack', asked);
	}
	state.save();
}

import { digest } from '../../api/digest';
import { groupBy } from '../../api/groupBy';
import { MATCH_DELAY_MS } from '../../api/margins';
import { startOf } from '../../host/times';
import type { Settings } from '../settings';
import type { Source } from '../store/entries';
import type { TriggerState } from '../store/state';
import { hasFailedIn } from './due';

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
	if (id === head.lookedBack) return;
	gaps.settle(gaps.all.filter(({ cause }) => cause === 'lookBack'));
	const found = matches.waiting.filter(({ heard }) => heard.lookBack);
	for (const [markBefore, some] of groupBy(found, ({ heard }) => heard.lookBack!.markBefore))
		matches.finish(some, markBefore);
}

/** A message may wait long for its execution. This gives when the earliest that failed in a time was published. */
function publishedBeforeFailing(
	{ matches: { seen } }: TriggerState,
	time: [number, number],
): number {
	return seen
		.where((note) => hasFailedIn(note, time))
		.map((id) => seen.noteOf(id)!)
		.reduce((first, { at, from, debt }) => Math.min(first, from ?? debt?.from ?? at), Infinity);
}

/** Call when a stream has opened. Adds the time to search, unless that has been done. */
export function lookBackOnce(state: TriggerState, settings: Settings, source: Source): void {
	const { lookBack } = settings;
	const { lookedBack: made, round } = state.head;
	const id = lookBackId(settings, source);
	if (id === made) return;
	state.update({ lookedBack: id, round: round + 1 });
	if (lookBack) {
		const now = state.time.now();
		const from = startOf(lookBack.reach, now);
		const until = lookBack.until && Math.min(startOf(lookBack.until, now), now);
		const failedIn: [number, number] = [from, until ?? now];
		const earliest = lookBack.runs === 'new' ? from : publishedBeforeFailing(state, failedIn);
		const justSet = earliest >= from && made?.split(' ')[0] !== id!.split(' ')[0];
		const asked = { round: round + 1, runs: lookBack.runs, until, justSet };
		state.gaps.ask({ source: source.id, from, lostAt: from, to: until ?? now }, 'lookBack', asked);
		if (earliest < from) {
			const span = {
				source: source.id,
				from: earliest - MATCH_DELAY_MS,
				lostAt: earliest,
				to: now,
			};
			state.gaps.ask(span, 'lookBack', { round: round + 1, runs: 'failedOnly', failedIn });
		}
	}
	state.save();
}

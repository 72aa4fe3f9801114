import { actionFor } from '../gaps/gaps';
import type { Gap, Head, Source } from '../store/entries';

/** A close is a deliberate pause if no start follows it within this time. */
const PAUSE_MS = 60_000;
/** The same if the trigger had no stream when it was closed: then the user is mending it. */
const PAUSE_AFTER_FAULT_MS = 3_600_000;

/** What is written down about the start before this one, and what the form says now. */
export interface Facts {
	head: Pick<Head, 'life' | 'closedAt' | 'source'>;
	gaps: readonly Gap[];
	sourceOf(id: string | undefined): Source | undefined;
	source: Source;
	catchUp: boolean;
	now: number;
}

export interface Plan {
	/** Today's query begins here: no search for it reaches back before this start. */
	isFresh: boolean;
	/** The matches that were waiting run. If not, they are reported. */
	runsWaiting: boolean;
	/** The gaps that go on, each with its new `action`. */
	gaps: Gap[];
}

/** How long after its close a trigger counts as paused. `gap` is the one that it is in. */
export const pauseAfterMs = (gap: Gap | undefined): number =>
	gap && gap.cause !== 'closed' && gap.cause !== 'restart' ? PAUSE_AFTER_FAULT_MS : PAUSE_MS;

/** Whether the trigger was unpublished, as opposed to edited or restarted. */
export const isPaused = (
	{ life, closedAt = 0 }: Facts['head'],
	gap: Gap | undefined,
	now: number,
): boolean => life === 'closed' && now - closedAt >= pauseAfterMs(gap);

/** Whether two sources draw on the same messages, whatever their queries are. */
function isSamePlace(a: Source | undefined, b: Source): boolean {
	const placeOf = ({ server, target, group }: Source): string =>
		JSON.stringify([
			server,
			target.namespace.toLowerCase(),
			target.model,
			target.dimensions,
			group,
		]);
	return !!a && placeOf(a) === placeOf(b);
}

/** Decides what this start takes over from the previous start. n8n does not say why it closed the trigger. */
export function planStart({ head, gaps, sourceOf, source, catchUp, now }: Facts): Plan {
	const current = gaps.find(({ to }) => to === undefined);
	const earlier = sourceOf(head.source);
	const paused = isPaused(head, current, now);
	const goesOn = head.life !== 'new' && !paused && isSamePlace(earlier, source);
	// The gap began with an edit that was refused, and this start mends that edit. So the new query covers the gap.
	const mended = goesOn && current?.cause === 'refused';

	function actionOf(gap: Gap): Gap['action'] {
		const own = sourceOf(gap.source);
		if (own?.server !== source.server) return 'report';
		// A search does not know which member of a group a message went to.
		if (own.group) return gap.cause === 'closed' ? 'check' : 'report';
		if (gap.asked) return isSamePlace(own, source) ? 'run' : 'check';
		if (gap.action === 'check' && gap !== current) return 'check';
		if (!goesOn) return 'check';
		// What a stopped trigger missed does not run by itself once the user has chosen another query.
		const isStale = gap === current && gap.cause === 'fault' && own.id !== source.id;
		return isStale && catchUp ? 'check' : actionFor(gap.cause, catchUp);
	}

	const planned = gaps.flatMap((gap): Gap[] => {
		if (gap === current && mended)
			return [{ ...gap, source: source.id, action: actionFor(gap.cause, catchUp) }];
		const action = actionOf(gap);
		const isPause = paused && gap === current && ['closed', 'restart'].includes(gap.cause);
		if (!isPause) return [{ ...gap, action }];
		// While a member is away, its messages are meant to go to the others.
		return sourceOf(gap.source)?.group ? [] : [{ ...gap, action, cause: 'pause' }];
	});
	return {
		isFresh: !goesOn || (earlier!.id !== source.id && !mended),
		runsWaiting: goesOn || head.life === 'new',
		gaps: planned,
	};
}

import type { Gap } from '../state/coverage';
import type { Head } from '../state/entries';

/** A gap of an edit that is shorter than this, on a stream that is not busy, is not worth a report. */
const MOMENT_MS = 5000;

/** What is written down about the start before this one, and what the form says now. */
export interface Facts {
	life: Head['life'];
	sameQuery: boolean;
	/** The same address, namespace, model and group. */
	sameTarget: boolean;
	/** The node is version 1.2 or later. */
	recovers: boolean;
	catchUp: boolean;
	hadCatchUp: boolean;
	/** One of the gaps that are neither searched nor reported, if there is any. */
	gap?: Pick<Gap, 'cause' | 'searched' | 'unread' | 'busy'> & { ms: number; ended: boolean };
}

export interface Decision {
	/** The matches that were waiting run. If not, they are reported. */
	goesOn: boolean;
	gap: 'search' | 'report' | 'drop';
}

/** How a start of the trigger joins the one before it. */
export function decide(facts: Facts): Decision {
	const { life, sameQuery, sameTarget, recovers, catchUp, hadCatchUp, gap } = facts;
	const wasMeantToListen = life === 'open' || life === 'closed';
	const goesOn = wasMeantToListen && (sameQuery || (recovers && sameTarget));
	if (goesOn && catchUp && (hadCatchUp || recovers)) return { goesOn, gap: 'search' };
	if (!gap) return { goesOn, gap: 'drop' };

	const isPause = life === 'paused' && gap.cause === 'closed' && !gap.ended;
	// What came in the moment of an edit was not asked for by a new query, and a search has found it for the old.
	const mayHoldMatch = gap.busy && goesOn && !gap.searched;
	const isMoment = gap.cause === 'closed' && gap.ms < MOMENT_MS && !gap.unread && !mayHoldMatch;
	return { goesOn, gap: isPause || isMoment ? 'drop' : 'report' };
}

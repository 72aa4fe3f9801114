import type { Gap, Note } from '../store/entries';

export const hasFailedIn = ({ mark, at }: Note, [from, to] = [-Infinity, Infinity]): boolean =>
	(mark === 'failed' || mark === 'cut') && at >= from && at <= to;

/** Whether a message that a search of `gap` has found is due to run, given what became of it. */
export function isDue(
	gap: Pick<Gap, 'cause' | 'from' | 'asked'>,
	note: Note | undefined,
	skipOwn: boolean,
): boolean {
	if (gap.asked?.runs === 'failedOnly')
		return !!note && hasFailedIn(note, gap.asked.failedIn) && note.round < gap.asked.round;
	if (!note) return true;
	// A fresh start marks all recent messages as `before`, including those that lie in an earlier start's gap.
	if (note.mark === 'before') return gap.cause === 'lookBack' || note.at > gap.from;
	if (!gap.asked || note.round >= gap.asked.round) return false;
	if (note.mark === 'own') return !skipOwn;
	if (note.mark === 'leftOut' || note.mark === 'notRun') return true;
	return gap.asked.runs === 'all' || (gap.asked.runs === 'failed' && note.mark !== undefined);
}

import type { IDataObject } from 'n8n-workflow';
import type { Clock } from '../../api/clock';
import { Coverage, isAskedFor } from './coverage';
import { fromFormat1, fromFormat2, fromMarker2, readFormat1 } from './earlierFormats';
import { FORMAT, type Entry } from './entries';
import { Journal } from './journal';
import { checkFormat, isOlder, type Marker } from './marker';
import { TriggerState } from './triggerState';

export interface Restored {
	state: TriggerState;
	/** An earlier process kept a journal, and that is not here or is out of date. */
	journalLost: boolean;
	/** Nothing is known of what the trigger did after this time. */
	unknownSince?: number;
}

async function fromJournal(owner: string, journal: Journal, clock: Clock): Promise<TriggerState> {
	const state = new TriggerState(clock, owner, journal);
	let format: unknown = FORMAT;
	await journal.read((entry) => {
		if ('format' in entry) checkFormat((format = entry.format), [2, FORMAT]);
		else if (format === FORMAT) state.apply(entry as Entry);
		else for (const each of fromFormat2(entry)) state.apply(each);
	});
	return state;
}

/** The state that an earlier process left, from the newest of its journal, its checkpoint and format 1. */
export async function restore(
	owner: string,
	staticData: IDataObject,
	found: Marker | undefined,
	clock: Clock,
): Promise<Restored> {
	if (found) checkFormat(found.format, [2, FORMAT]);
	const marker = found?.format === 2 ? fromMarker2(found) : found;
	const journal = new Journal(owner, clock);
	const written = await fromJournal(owner, journal, clock);
	const from = (entries: Entry[]): TriggerState => {
		const state = new TriggerState(clock, owner, journal);
		for (const entry of entries) state.apply(entry);
		return state;
	};

	const { head, coverage } = written;
	const lastKnown = coverage.current?.lostAt ?? 0;
	// Format 1 is deleted when it is read. If it is newer than the journal, 0.1.0 has run again since.
	const format1 = readFormat1(staticData, owner);
	if (format1 && format1.savedAt > lastKnown)
		return goOn({ state: from(fromFormat1(format1)), journalLost: false });

	// A journal that cannot be written now may have been so before the kill.
	const stale = (!!marker && isOlder(head, marker)) || (head.life === 'open' && !journal.writable);
	if (!stale) return goOn({ state: written, journalLost: false }, marker);
	if (marker?.checkpoint)
		return goOn({ state: from(JSON.parse(marker.checkpoint)), journalLost: true }, marker);

	// What it has as seen was seen. But what it has as waiting may have run since, and so may any other.
	const sameProcess = head.start >= (marker?.start ?? 0);
	const state = sameProcess ? written : from([]);
	state.owe([...state.waiting.values()], 'cut');
	state.forgetUntilNow();
	const gaps = sameProcess ? coverage.gaps.filter((gap) => !isAskedFor(gap)) : [];
	const unknownSince = gaps.length > 0 ? Math.min(...gaps.map(({ from }) => from)) : marker?.at;
	state.change({ life: 'new', lookedBack: marker?.lookedBack ?? head.lookedBack }, new Coverage());
	return goOn({ state, journalLost: true, unknownSince }, marker);
}

/** Writes down that the process before this one has ended. */
function goOn(restored: Restored, marker?: Marker): Restored {
	const { state } = restored;
	const { life, start } = state.head;
	if (life !== 'paused') state.coverage.closedBy(life === 'open' ? 'kill' : 'restart');
	state.owe([...state.running.values()], 'cut');
	state.change({
		start: Math.max(start, marker?.start ?? 0) + 1,
		revision: 0,
		life: life === 'open' ? 'closed' : life,
	});
	return restored;
}

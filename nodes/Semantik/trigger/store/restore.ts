import type { IDataObject } from 'n8n-workflow';
import type { Clock } from '../../api/clock';
import { entryReader, markerAsToday, takeFormat1 } from '../../saved/triggerState';
import type { JournalEntry } from './entries';
import { Journal } from './journal';
import { isOlder, type Marker } from './marker';
import { TriggerState } from './state';

export interface Restored {
	state: TriggerState;
	/** An earlier process kept a journal, which is missing or out of date. */
	journalLost: boolean;
	/** Nothing is known of what the trigger did after this time. */
	unknownSince?: number;
}

/** The state that an earlier process left, from the newer of its journal and its checkpoint. */
export async function restore(
	owner: string,
	staticData: IDataObject,
	found: Marker | undefined,
	clock: Clock,
): Promise<Restored> {
	const marker = found && markerAsToday(found);
	const journal = new Journal(owner, clock);
	const stateOf = (entries: JournalEntry[]): TriggerState => {
		const state = new TriggerState(clock, owner, journal);
		for (const entry of entries) state.apply(entry);
		return state;
	};
	const [written, read] = [stateOf([]), entryReader()];
	await journal.read((line) => read(line).forEach((entry) => written.apply(entry)));
	const { head, gaps } = written;

	const earliest = takeFormat1(staticData, owner, gaps.current?.lostAt);
	if (earliest) return goOn({ state: stateOf(earliest), journalLost: false });
	// If the journal cannot be written now, its writes may have failed before the kill too.
	const stale = (!!marker && isOlder(head, marker)) || (head.life === 'open' && !journal.writable);
	if (!stale) return goOn({ state: written, journalLost: false }, marker);
	if (marker?.checkpoint)
		return goOn({ state: stateOf(JSON.parse(marker.checkpoint)), journalLost: true }, marker);

	// The journal is out of date. Its seen IDs still hold, but its waiting matches may have run since, and so may
	// messages that it does not know.
	const sameProcess = head.start >= (marker?.start ?? 0);
	const state = sameProcess ? written : stateOf([]);
	const missedFrom = state.gaps.all.filter(({ asked }) => !asked).map(({ from }) => from);
	state.apply({ stage: 'begun', ids: state.matches.waiting.map(({ heard }) => heard.id) });
	state.apply({ gaps: [], floor: 0 });
	state.update({ life: 'new', lookedBack: marker?.lookedBack ?? head.lookedBack });
	const unknownSince = missedFrom.length > 0 ? Math.min(...missedFrom) : marker?.at;
	state.forgetUntilNow();
	return goOn({ state, journalLost: true, unknownSince }, marker);
}

/** Writes down that the process before this one has ended. */
function goOn(restored: Restored, marker?: Marker): Restored {
	const { state } = restored;
	const { life, start } = state.head;
	state.update({ start: Math.max(start, marker?.start ?? 0) + 1, revision: 0 });
	state.save(life === 'open' ? { life: 'shutDown' } : {});
	state.gaps.closedBy(life === 'open' ? 'kill' : 'restart');
	return restored;
}

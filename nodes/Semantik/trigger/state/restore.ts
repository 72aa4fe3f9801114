import type { IDataObject } from 'n8n-workflow';
import type { Clock } from '../../api/clock';
import { Coverage } from './coverage';
import { Journal } from './journal';
import { checkFormat, readFormat1, readMarker, type Format1 } from './marker';
import { FORMAT, TriggerState, type Entry } from './triggerState';

/** What the process that held the trigger before has left to be reported. */
export interface Legacy {
	/** It did not close the trigger. */
	killed?: boolean;
	/** Their executions were in flight when it ended. */
	cut: string[];
	/** Nothing is known of what it did after this time. */
	unknownSince?: number;
	/** It kept a journal, and that is not here or is out of date. */
	journalLost?: boolean;
}

function fromFormat1(state: TriggerState, { subject, since, savedAt, ids }: Format1): void {
	// Each match that was read after `since` and ran is in `ids`. `savedAt` is when the last one did.
	state.apply({ seen: ids, at: savedAt });
	state.seen.forgottenUntil = since;
	state.head = { ...state.head, subject, closedAt: savedAt };
	const gap = { from: since, lostAt: savedAt, kind: 'stop' } as const;
	state.coverage = new Coverage({ floor: since, gaps: [gap] });
}

/** The state from the best source that there is: the journal, a checkpoint, or format 1. */
export function restore(
	owner: string,
	staticData: IDataObject,
	clock: Clock,
): { state: TriggerState; legacy: Legacy } {
	const journal = new Journal(owner);
	const marker = readMarker(staticData, owner);
	const format1 = readFormat1(staticData, owner);
	const entries = journal.read() as Entry[];
	if (entries[0] && 'format' in entries[0]) checkFormat(entries[0].format, FORMAT);
	const written = entries.findLast((entry) => 'head' in entry)?.head;
	// Format 1 is deleted when it is read. If it is newer than the journal, 0.1.0 has run again since.
	const superseded = format1 && format1.savedAt > (written?.closedAt ?? Infinity);
	const current =
		written &&
		written.start >= (marker?.start ?? 0) &&
		!superseded &&
		!(marker?.journalFailed && written.start === marker.start);

	const state = new TriggerState(clock, owner, journal);
	const legacy: Legacy = { cut: [], journalLost: !current && !!marker && !format1 };
	if (current) {
		for (const entry of entries) state.apply(entry);
	} else if (format1) {
		fromFormat1(state, format1);
	} else if (marker?.checkpoint) {
		for (const entry of JSON.parse(marker.checkpoint) as Entry[]) state.apply(entry);
	} else if (marker) {
		state.head.lookedBack = marker.lookedBack;
		legacy.unknownSince = marker.at;
	}
	legacy.killed = state.head.subject !== '' && state.head.closedAt === undefined;
	legacy.cut = [...state.running];
	state.head.start = Math.max(state.head.start, marker?.start ?? 0) + 1;
	return { state, legacy };
}

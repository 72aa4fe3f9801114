import type { IDataObject } from 'n8n-workflow';
import type { Clock } from '../../api/clock';
import { forgetOwnMessages } from '../../host/ownMessages';
import { sweepJournals } from './journal';
import { readMarker } from './marker';
import { restore, type Legacy } from './restore';
import type { TriggerState } from './triggerState';

/** The state of a trigger that is not published stays in memory this long, and then in its journal. */
const KEPT_MS = 3_600_000;
/** Long enough after n8n's start for every published trigger to have claimed its journal. */
const SWEEP_EVERY_MS = 3_600_000;

/** What this process holds for one trigger node. It outlives an edit and a re-publish. */
export interface Slot {
	state: TriggerState;
	/** Until it is reported. */
	legacy?: Legacy;
	/** The user was told that there is no journal. */
	warned: boolean;
	/** Closes the start that holds the slot. */
	close?: () => Promise<void>;
	/** Of a closed trigger: the wait after which what it left is reported, unless it starts again. */
	leftovers?: { wait(): void; cancel(): void };
}

const slots = new Map<string, Slot>();
let sweeper: NodeJS.Timeout | undefined;

/** Forgets triggers that are gone. */
export async function sweep(): Promise<void> {
	for (const [owner, { state, close }] of slots) {
		if (close || state.time.now() - (state.head.closedAt ?? 0) < KEPT_MS) continue;
		slots.delete(owner);
		forgetOwnMessages(owner);
	}
	await sweepJournals(new Set([...slots.values()].map(({ state }) => state.journal!.file)));
}

/** The slot of `owner`, free and up to date. `newLeader`: this main has just taken over. */
export async function claim(
	owner: string,
	staticData: IDataObject,
	newLeader: boolean,
	clock: Clock,
): Promise<Slot> {
	sweeper ??= setInterval(() => void sweep(), SWEEP_EVERY_MS).unref();
	// If n8n lost track of an earlier start of this node, it must not go on beside this one.
	while (slots.get(owner)?.close) await slots.get(owner)!.close!();
	const marker = readMarker(staticData, owner);
	const held = slots.get(owner);
	// With a higher count, another main has held the trigger since this one did.
	if (held && held.state.head.start >= (marker?.start ?? 0)) {
		held.leftovers?.cancel();
		if (newLeader) held.state.head.start++;
		return held;
	}
	const { state, legacy } = restore(owner, staticData, clock);
	state.save();
	const lacksJournal = legacy.journalLost || state.journal?.fault !== undefined;
	const slot = { state, legacy, warned: lacksJournal && marker?.warned === true };
	slots.set(owner, slot);
	return slot;
}

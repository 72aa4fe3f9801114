import type { IDataObject } from 'n8n-workflow';
import { isObject } from '../../api/json';
import { Problem } from '../../host/problem';
import { FORMAT, type TriggerState } from './triggerState';

/** Twice a search's page, so that Catch Up can tell the whole of a page from what has run. */
const CHECKPOINT_IDS = 2000;

/**
 * What the trigger keeps in static data, which is in n8n's database and so lasts where the journal
 * may not. n8n saves the whole of the copy that it loaded, other nodes' data too. So the trigger
 * writes only while it is being activated, and an execution writes the checkpoint.
 */
export type Marker = {
	format: number;
	/** Workflow and node. A copy of the workflow may carry the marker along, and must not use it. */
	owner: string;
	start: number;
	/** When that start was. */
	at: number;
	lookedBack?: string;
	/** The user was told that there is no journal. */
	warned?: boolean;
	/** After a clean stop: the end of the journal, as JSON. */
	checkpoint?: string;
	/** The journal could not be written then, so a file that is left is out of date. */
	journalFailed?: boolean;
};

/** What 0.1.0 kept under `state`. */
export type Format1 = { subject: string; since: number; savedAt: number; ids: string[] };

export function checkFormat(format: unknown, known: number): void {
	if (format === known) return;
	throw new Problem(
		`This trigger's saved state has format ${format}, from a later n8n-nodes-semantik`,
		'Update the package, or replace the node with a copy of it to start without the state.',
	);
}

export function readMarker({ marker }: IDataObject, owner: string): Marker | undefined {
	if (!isObject(marker) || marker.owner !== owner) return undefined;
	checkFormat(marker.format, FORMAT);
	return marker as Marker;
}

export function readFormat1({ state }: IDataObject, owner: string): Format1 | undefined {
	if (!isObject(state) || state.owner !== owner) return undefined;
	checkFormat(state.version, 1);
	return state as Format1;
}

export const markerOf = (
	{ owner, head, time }: TriggerState,
	fields: Pick<Marker, 'lookedBack' | 'warned'>,
): Marker => ({ format: FORMAT, owner, start: head.start, at: time.now(), ...fields });

/** Only during activation. An edit changes nothing here, so n8n has nothing to save. */
export function writeMarker(staticData: IDataObject, marker: Marker): void {
	const saved = readMarker(staticData, marker.owner);
	const fields = ['start', 'lookedBack', 'warned', 'checkpoint'] as const;
	if (!fields.every((name) => saved?.[name] === marker[name])) staticData.marker = marker;
	if ('state' in staticData) delete staticData.state;
}

export const withCheckpoint = (marker: Marker, state: TriggerState): Marker => ({
	...marker,
	checkpoint: JSON.stringify(state.entries(CHECKPOINT_IDS)),
	journalFailed: state.journal?.fault !== undefined,
});

/** From an execution. One that was held up until after the next start writes nothing. */
export function writeCheckpoint(staticData: IDataObject, marker: Marker): void {
	const saved = readMarker(staticData, marker.owner);
	if ((saved?.start ?? 0) <= marker.start) staticData.marker = marker;
}

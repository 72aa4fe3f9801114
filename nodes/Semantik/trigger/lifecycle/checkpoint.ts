import { within, type Clock } from '../../api/clock';
import { processWide } from '../../api/processWide';
import { hasSeveralMains } from '../../host/n8nProcess';
import type { Host } from '../host';
import { inWords, type Situation } from '../reports/advice';
import { IDS_A_REPORT } from '../reports/reporter';
import { waitingAtStop } from '../reports/words';
import { folderLasts } from '../state/journal';
import type { Marker } from '../state/marker';
import type { TriggerState } from '../state/triggerState';

// At n8n's stop, where the next start may have another folder, what it could not do without goes into
// n8n's database, through one execution that gives no items.

/** From the first close of n8n's stop. It closes its triggers in turn, and has 30 s for all of it. */
const AT_STOP_MS = { executions: 5000, checkpoints: 20_000, oneCheckpoint: 5000 };
/** Twice a search's page, so that Catch Up can tell the whole of a page from what has run. */
const CHECKPOINT_IDS = 2000;

/** `lacksJournal`: it could not be written, or was not found at this start. */
export function needsCheckpoint(state: TriggerState, lacksJournal: boolean): boolean {
	if (lacksJournal) return true;
	const { head, waiting, coverage, outbox } = state;
	const owes = waiting.size > 0 || outbox.size > 0 || coverage.gaps.length > 1;
	return (!folderLasts() || hasSeveralMains()) && (owes || !!head.catchUp);
}

/** Resolves with whether it is known to be saved. */
export async function leaveCheckpoint(
	state: TriggerState,
	host: Host,
	clock: Clock,
	marker: () => Marker,
): Promise<boolean> {
	const beganAt = processWide('first checkpoint', () => clock.now());
	const leftOf = (ms: number): number => beganAt + ms - clock.now();
	// One that is still in flight could save its older copy of static data over the checkpoint.
	await within(clock, leftOf(AT_STOP_MS.executions), Promise.all(state.executions.keys()));
	state.save();
	const ms = Math.min(AT_STOP_MS.oneCheckpoint, leftOf(AT_STOP_MS.checkpoints));
	const checkpoint = JSON.stringify(state.entries(CHECKPOINT_IDS));
	const saved = ms > 0 && (await host.saveMarker({ ...marker(), checkpoint }, ms));
	if (!saved) host.log('could not leave a checkpoint, so its next start depends on its journal');
	return saved;
}

/** For matches that only the journal may know of after this stop. They stay in it. */
export function reportWaiting({ waiting }: TriggerState, host: Host, situation: Situation): void {
	const matches = [...waiting.values()];
	for (let first = 0; first < matches.length; first += IDS_A_REPORT) {
		// Without the journal Retry would know nothing of them, so the advice is that of version 1.
		const report = inWords(waitingAtStop(matches.slice(first, first + IDS_A_REPORT)), {
			...situation,
			version: 1,
		});
		host.log(`reports: ${report.message}. ${report.description}`);
		host.reportAtOnce(report);
	}
}

import { sleep, within, type Clock } from '../../api/clock';
import { processWide } from '../../api/processWide';
import { hasSeveralMains } from '../../host/n8nProcess';
import type { Host } from '../../host/triggerHost';
import { MARKER_KEY, REPORT_KEY, type CarriedMarker } from '../carried';
import { carry, inWords, type Situation } from '../reports/advice';
import { summaryOfWaiting } from '../reports/reporter';
import { waitingAtStop } from '../reports/words';
import { folderLasts } from '../store/journal';
import type { Marker } from '../store/marker';
import type { TriggerState } from '../store/state';

// The next start of n8n may have another folder, and so no journal. Where that is possible, a stop copies
// the end of the journal into n8n's database. Only an execution can write there, so one is run, with no items.

/** These count from the first trigger that n8n closes at its stop. It closes them in turn, and has 30 s for all. */
const AT_STOP_MS = { executions: 5000, checkpoints: 20_000, oneCheckpoint: 5000 };
const ASK_EVERY_MS = 50;
/** Enough to tell what has run from what has not, in the seconds before the stop that Catch Up searches. */
const CHECKPOINT_IDS = 2000;

/** Has an execution put `marker` into static data within `ms`. Resolves with whether that is known to have worked. */
export async function saveMarker(
	host: Host,
	clock: Clock,
	marker: Marker,
	ms: number,
): Promise<boolean> {
	const carried: CarriedMarker = { marker, notAfter: Date.now() + ms };
	const outcome = await within(clock, ms, host.run([{ json: { [MARKER_KEY]: carried } }]));
	return outcome?.is === 'ended';
}

/** `lacksJournal`: the journal could not be written, or was not found at this start. */
export function needsCheckpoint(
	{ matches, gaps, unsent }: TriggerState,
	lacksJournal: boolean,
): boolean {
	if (lacksJournal) return true;
	const searches = gaps.all.some(({ action }) => action === 'run');
	const hasWorkLeft = matches.waitingCount > 0 || unsent.size > 0 || gaps.all.length > 1;
	return (!folderLasts() || hasSeveralMains()) && (hasWorkLeft || searches);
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
	// An execution that is still in flight could save its older copy of static data over the checkpoint.
	while (state.matches.inFlight.size > 0 && leftOf(AT_STOP_MS.executions) > 0)
		await sleep(clock, ASK_EVERY_MS, new AbortController().signal);
	state.save();
	const ms = Math.min(AT_STOP_MS.oneCheckpoint, leftOf(AT_STOP_MS.checkpoints));
	const checkpoint = JSON.stringify(state.entries(CHECKPOINT_IDS));
	const saved = ms > 0 && (await saveMarker(host, clock, { ...marker(), checkpoint }, ms));
	if (!saved) host.log('could not leave a checkpoint, so its next start depends on its journal');
	return saved;
}

/** Reports the waiting matches, in case the journal does not outlive this stop. They stay in the journal too. */
export function reportWaiting({ matches }: TriggerState, host: Host, situation: Situation): void {
	if (matches.waitingCount === 0) return;
	const problem = inWords(waitingAtStop(summaryOfWaiting(matches.waiting)), situation);
	host.log(`reports: ${problem.message}. ${problem.description}`);
	host.reportAtOnce(problem, { [REPORT_KEY]: carry(problem) });
}

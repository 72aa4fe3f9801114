import { childController } from '../api/abort';
import { sleep, type Clock } from '../api/clock';
import { n8nStopping } from '../host/n8nProcess';
import type { Host } from './host';
import type { Pipeline } from './pipeline';
import type { Reporter } from './reports/reporter';
import { leftInQueue, notKept } from './reports/words';
import type { Settings } from './settings';
import { withCheckpoint, type Marker } from './state/marker';
import type { Slot } from './state/slots';
import type { Subscription } from './subscription';

/** Matches that are waiting get this long to start. The stream stays open, so it costs no gap. */
const GRACE_MS = 3000;
/** For n8n to take the last reports. */
const REPORTS_MS = 2000;
/** After an edit the next start comes well within this time. If none does, the workflow was unpublished. */
const NEXT_START_MS = 5000;
/** From the first close of n8n's stop. It closes its triggers in turn, and has 30 s for all of it. */
const AT_STOP_MS = { executions: 5000, checkpoints: 20_000, oneCheckpoint: 5000 };

let stopBeganAt: number | undefined;

export interface ClosingOptions {
	slot: Slot;
	settings: Settings;
	subscription: Subscription;
	pipeline: Pipeline;
	reporter: Reporter;
	host: Host;
	marker(): Marker;
	clock: Clock;
	life: AbortController;
}

/** Nothing if `work` takes longer than `ms`. */
export async function within<T>(clock: Clock, ms: number, work: Promise<T>): Promise<T | void> {
	const waiting = childController();
	return await Promise.race([work, sleep(clock, ms, waiting.signal)]).finally(() =>
		waiting.abort(),
	);
}

/**
 * Closes a trigger. What it has read and not run stays in its state, for the next start. Only if
 * none comes, or could know of them, are those matches reported.
 */
export async function close(options: ClosingOptions): Promise<void> {
	const { slot, subscription, pipeline, reporter, host, clock, life } = options;
	const { state } = slot;
	const stopping = n8nStopping();
	if (!stopping.aborted && !pipeline.full) await pipeline.startAll(GRACE_MS);
	subscription.markAlive();
	life.abort();
	state.coverage.stopped();
	state.head.closedAt = state.time.now();
	state.save();
	host.log(`closed, with ${state.waiting.size} waiting`);
	await subscription.closed();
	await within(clock, REPORTS_MS, reporter.flush());
	if (stopping.aborted) await leaveCheckpoint(options);
	else if (state.waiting.size > 0) (slot.leftovers = leftovers(options)).wait();
	host.released();
}

function leftovers({
	slot: { state },
	reporter,
	clock,
}: ClosingOptions): Slot['leftovers'] & object {
	let waiting = childController();
	return {
		cancel: () => waiting.abort(),
		wait() {
			const { signal } = (waiting = childController());
			const cut = childController(n8nStopping());
			signal.addEventListener('abort', () => cut.abort());
			void sleep(clock, NEXT_START_MS, cut.signal).then(() => {
				if (signal.aborted) return;
				waiting.abort();
				reporter.giveUp([...state.waiting.keys()], (ids) =>
					leftInQueue(ids, state.coverage.current),
				);
			});
		},
	};
}

/**
 * The next start may have another folder, or be on another main, and nothing here can tell. So what
 * it could not do without goes into n8n's database, through one execution that gives no items.
 */
async function leaveCheckpoint(options: ClosingOptions): Promise<void> {
	const { slot, settings, reporter, host, marker, clock } = options;
	const { state } = slot;
	const owes = state.waiting.size > 0 || state.coverage.gaps.length > 1;
	if (!settings.catchUp && !owes && !slot.warned) return;
	const beganAt = (stopBeganAt ??= clock.now());
	const leftOf = (ms: number): number => beganAt + ms - clock.now();
	// One that is still in flight could save its older copy of static data over the checkpoint.
	await within(clock, leftOf(AT_STOP_MS.executions), Promise.all(state.executions));
	const ms = Math.min(AT_STOP_MS.oneCheckpoint, leftOf(AT_STOP_MS.checkpoints));
	if (ms > 0 && (await within(clock, ms, host.checkpoint(withCheckpoint(marker(), state))))) return;
	host.log('could not leave a checkpoint, so its next start depends on its journal');
	if (!state.journal?.fault) return;
	reporter.giveUp([...state.waiting.keys()], (ids) => notKept(ids, 'journal'));
	await within(clock, REPORTS_MS, reporter.flush());
}

import type { INodeExecutionData } from 'n8n-workflow';
import { afterUnlessAborted, type CancelTimer, type Clock } from '../../api/clock';
import { n8nStopping } from '../../host/n8nProcess';
import type { Host, ExecutionOutcome } from '../../host/triggerHost';
import type { CarriedBatch } from '../carried';
import type { Reporter } from '../reports/reporter';
import * as words from '../reports/words';
import type { Service } from '../service';
import type { Settings } from '../settings';
import type { TriggerState } from '../store/state';
import { itemOf } from './item';
import { idsOf, type Batch, type Match, type MatchTable } from './table';

/** While n8n refuses executions, the wait for the next try is this share of the time since the first refusal. */
const AFTER_REFUSAL = { share: 0.2, leastMs: 1000, mostMs: 15_000 };
/** An execution that has not ended after this long gives up its turn, even if nothing waits for it. */
const LONGEST_TURN_MS = 3_600_000;
const STORED_AND_REFUSED = 'It refused the execution, and later said that it had stored it.';
const OTHER_ROLES = 'The roles or their wires have changed, and n8n has not restarted the trigger.';

/** When the longest wait began. A search makes matches ready in the order of their scores. */
const oldestOf = (matches: ReadonlySet<Match>): number =>
	Math.min(...Array.from(matches, ({ since }) => since));

export interface ExecutionsParts {
	settings: Settings;
	service: Service;
	state: TriggerState;
	reporter: Reporter;
	clock: Clock;
	/** Once this aborts, no execution starts. What waits stays in the table, for the trigger's next start. */
	signal: AbortSignal;
	run: Host['run'];
	/** While this gives a promise, no execution may start. */
	hold?(): Promise<unknown> | undefined;
}

/** Starts executions for the matches that are ready, in batches, a few at a time. */
export class Executions {
	private readonly table: MatchTable;
	private readonly startedAt: number;
	private refusal?: { since: number; againAt: number; reported?: boolean };
	private timer?: { at: number; cancel: CancelTimer };
	/** Since when matches have waited with every turn taken. */
	private blockedSince?: number;
	/** Matches have waited for Stall Time, and no execution has ended since. */
	private stalled = false;

	constructor(
		private readonly parts: ExecutionsParts,
		private readonly batchWaitMs: () => number,
	) {
		this.table = parts.state.matches;
		this.startedAt = parts.clock.now();
	}

	get flows(): boolean {
		return !this.refusal && !this.stalled;
	}

	/** From now on, each change of the table may start an execution. */
	start(): void {
		const watcher = (): void => this.startWhatIsDue();
		this.table.watchers.add(watcher);
		this.parts.signal.addEventListener('abort', () => this.table.watchers.delete(watcher));
		this.table.changed();
	}

	/** n8n may never say that an execution has ended, as when its database was away. */
	checkOverdue(): void {
		const { clock, settings, reporter } = this.parts;
		const { stallMs } = settings;
		const now = clock.now();
		if (now - (this.blockedSince ?? now) >= stallMs) {
			// Report the stall and keep waiting: the executions may only be slow.
			[this.stalled, this.blockedSince] = [true, now];
			reporter.add('stall', () =>
				words.heldUp(this.table.waitingCount, words.noneHasEnded(stallMs)),
			);
		}
		const overdue = (batch: Batch): boolean =>
			now - batch.startedAt >= Math.max(LONGEST_TURN_MS, stallMs);

		const batches = [...this.table.inFlight].filter(overdue);
		for (const batch of batches) this.table.inFlight.delete(batch);
		reporter.giveUp(
			'neverEnded',
			batches.flatMap(({ matches }) => matches),
			'cut',
			words.neverEnded,
		);
		// A previous process asked for these executions. If n8n had kept them in its own queue, they would have begun by now.
		const orphans =
			now - this.startedAt >= stallMs
				? [...this.table.at('running')].filter(({ batch }) => !batch)
				: [];
		reporter.giveUp('cutShort', orphans, 'cut', words.cutShort);
	}

	private startWhatIsDue(): void {
		const { clock, settings, signal, hold } = this.parts;
		// n8n shuts down what Code nodes need before it closes a trigger.
		if (signal.aborted || n8nStopping().aborted) return;
		const [refused, ready] = [this.table.at('refused'), this.table.at('ready')];
		while (refused.size + ready.size > 0) {
			if (this.table.inFlight.size >= settings.maxInFlight) {
				this.blockedSince ??= clock.now();
				return;
			}
			this.blockedSince = undefined;
			const isFull = refused.size > 0 || ready.size >= settings.batchSize;
			const dueAt = Math.max(
				this.refusal?.againAt ?? 0,
				isFull ? 0 : oldestOf(ready) + this.batchWaitMs(),
			);
			if (dueAt > clock.now()) return this.wakeAt(dueAt);
			const held = hold?.();
			if (held) {
				void held.then(() => this.table.changed());
				return;
			}
			// A batch that n8n refused goes first and unchanged, so that it has the same key.
			const [again] = refused;
			this.run(again ? again.batch!.matches : firstOf(ready, settings.batchSize));
		}
		this.blockedSince = undefined;
	}

	private wakeAt(at: number): void {
		const { clock, signal } = this.parts;
		if (this.timer && this.timer.at <= at) return;
		this.timer?.cancel();
		const cancel = afterUnlessAborted(clock, at - clock.now(), signal, () => {
			this.timer = undefined;
			this.startWhatIsDue();
		});
		this.timer = { at, cancel };
	}

	private run(matches: Match[]): void {
		const { state, service, settings, run, clock } = this.parts;
		const batch: Batch = { matches, startedAt: clock.now() };
		const items = matches.map((match): INodeExecutionData => {
			match.batch = batch;
			return { json: itemOf(match, state.source(match.heard.source) ?? service.source, settings) };
		});
		const carried: CarriedBatch = {
			owner: state.owner,
			start: state.head.start,
			notOwn: !settings.skipOwn || matches.every(({ message }) => message),
		};
		items[0].semantik = carried;
		this.table.advance(matches, 'running');
		this.table.inFlight.add(batch);
		// Once this is written, these matches never run again by themselves, whatever becomes of this process.
		state.write();
		// The key keeps n8n 2 from running these twice, whatever the journal says.
		const key = matches.some(({ heard }) => heard.again) ? undefined : idsOf(matches).join();
		void run(items, key).then((outcome) => this.settle(batch, outcome));
	}

	private settle(batch: Batch, outcome: ExecutionOutcome): void {
		const { table } = this;
		const { reporter } = this.parts;
		const { matches } = batch;
		[this.stalled, this.blockedSince] = [false, undefined];
		if (!table.inFlight.delete(batch)) {
			// It was reported as overdue, and has ended after all.
			if (outcome.is === 'ended' || outcome.is === 'failed')
				table.ranAfterAll(idsOf(matches), outcome.is === 'failed' ? 'failed' : undefined);
			return;
		}
		if (outcome.is === 'refused') {
			table.advance(matches, 'refused');
			return this.backOff(`n8n took no execution, and said: ${words.said(outcome.error)}`);
		}
		if (outcome.is === 'handedBack') {
			if (outcome.why === 'otherRoles') this.backOff(OTHER_ROLES);
			return table.handBack(matches, outcome.why);
		}
		this.refusal = undefined;
		const inDoubt = outcome.is === 'repeat' && matches.some(({ heard }) => heard.refused);
		if (outcome.is !== 'cut' && !inDoubt)
			return table.finish(matches, outcome.is === 'failed' ? 'failed' : undefined);
		const error = 'error' in outcome ? outcome.error : STORED_AND_REFUSED;
		reporter.giveUp('notFinished', matches, 'cut', (debt) => words.notFinished(debt, error));
	}

	private backOff(why: string): void {
		const { reporter, settings, clock, signal } = this.parts;
		const now = clock.now();
		const refusal = (this.refusal ??= { since: now, againAt: now });
		const { share, leastMs, mostMs } = AFTER_REFUSAL;
		refusal.againAt = now + Math.min(Math.max((now - refusal.since) * share, leastMs), mostMs);
		if (refusal.reported || now - refusal.since < settings.stallMs || signal.aborted) return;
		refusal.reported = true;
		reporter.send(words.heldUp(this.table.waitingCount, why));
	}
}

function firstOf<T>(all: Iterable<T>, count: number): T[] {
	const first: T[] = [];
	for (const each of all) if (first.push(each) === count) break;
	return first;
}

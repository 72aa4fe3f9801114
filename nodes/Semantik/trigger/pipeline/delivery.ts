import type { IDataObject } from 'n8n-workflow';
import { afterUnlessAborted, type CancelTimer, type Clock } from '../../api/clock';
import { n8nStopping } from '../../host/n8nProcess';
import type { Host, Outcome } from '../host';
import type { Reporter } from '../reports/reporter';
import * as words from '../reports/words';
import type { Settings } from '../settings';
import type { Pending } from '../state/entries';
import type { TriggerState } from '../state/triggerState';

/** While n8n refuses executions, the next try comes after this share of that time, within these bounds. */
const AFTER_REFUSAL = { share: 0.2, leastMs: 1000, mostMs: 15_000 };
/** An execution that has not ended after this long gives up its turn, even if nothing waits for it. */
const LONGEST_TURN_MS = 3_600_000;
const STORED_AND_REFUSED = 'It refused the execution, and later said that it had stored it.';

export interface DeliveryOptions {
	settings: Settings;
	state: TriggerState;
	reporter: Reporter;
	clock: Clock;
	/** Nothing more starts. What is queued stays in `state`, for the trigger's next start. */
	signal: AbortSignal;
	run: Host['run'];
	hold?(): Promise<unknown> | undefined;
}

interface Queued {
	match: Pending;
	item: IDataObject;
	dueAt: number;
	ended(): void;
}

/** Queues matches, and starts executions for them in batches, a few at a time. */
export class Delivery {
	private readonly queue: Queued[] = [];
	/** Batches that n8n refused. They go first and unchanged, so that they have the same key. */
	private readonly refused: Queued[][] = [];
	private refusal?: { since: number; againAt: number; reported?: boolean };
	private cancelTimer?: CancelTimer;
	private cancelStallTimer?: CancelTimer;
	private hurried = 0;

	/** `onStart` is called when matches have left the queue. */
	constructor(
		private readonly options: DeliveryOptions,
		private readonly onStart: () => void,
	) {
		for (const execution of options.state.executions.keys())
			void execution.then(() => this.advance());
	}

	get queued(): number {
		return this.refused.reduce((sum, { length }) => sum + length, this.queue.length);
	}

	/** Resolves when the match's execution has ended. */
	async deliver(match: Pending, item: IDataObject): Promise<void> {
		const { clock, settings } = this.options;
		await new Promise<void>((ended) => {
			this.queue.push({ match, item, dueAt: clock.now() + settings.batchWaitMs, ended });
			this.pump();
		});
	}

	/** Until `work` settles, a batch does not wait to fill. */
	async hurryDuring(work: () => Promise<void>): Promise<void> {
		this.hurried++;
		this.pump();
		await work().finally(() => this.hurried--);
	}

	/** Call now and then. n8n may never say that an execution has ended, as when its database was away. */
	checkExecutions(): void {
		const { clock, settings } = this.options;
		this.stopWaitingFor(clock.now() - Math.max(LONGEST_TURN_MS, settings.stallMs));
	}

	private pump(): void {
		const { clock, settings, state, signal, hold } = this.options;
		const { queue, refused } = this;
		// n8n shuts down what Code nodes need before it closes a trigger.
		if (signal.aborted || n8nStopping().aborted) return;
		const hasRoom = (): boolean => state.executions.size < settings.maxInFlight;
		const dueAt = (): number => {
			const atOnce = refused.length > 0 || queue.length >= settings.batchSize || this.hurried > 0;
			return Math.max(this.refusal?.againAt ?? 0, atOnce ? 0 : queue[0].dueAt);
		};
		while (queue.length + refused.length > 0 && hasRoom() && dueAt() <= clock.now()) {
			const held = hold?.();
			if (held) return void held.then(() => this.pump());
			this.stopTimers();
			this.start(refused.shift() ?? queue.splice(0, settings.batchSize));
		}
		if (queue.length + refused.length === 0) return;
		if (hasRoom())
			this.cancelTimer ??= afterUnlessAborted(clock, dueAt() - clock.now(), signal, () =>
				this.advance(),
			);
		else
			this.cancelStallTimer ??= afterUnlessAborted(clock, settings.stallMs, signal, () =>
				this.onStall(),
			);
	}

	private start(batch: Queued[]): void {
		const { state, run, clock } = this.options;
		const matches = batch.map(({ match }) => match);
		const ids = matches.map(({ id }) => id);
		state.started(ids);
		// The key keeps n8n 2 from running these twice, whatever the journal says. Retry means them to run again.
		const key = matches.some(({ retried }) => retried) ? undefined : ids.join();
		const items = batch.map(({ item }) => item);
		const execution = run(items, key).then((outcome) => {
			state.executions.delete(execution);
			this.settle(batch, outcome);
			this.advance();
		});
		state.executions.set(execution, { matches, startedAt: clock.now() });
		this.onStart();
	}

	private settle(batch: Queued[], outcome: Outcome): void {
		const { state, reporter } = this.options;
		const matches = batch.map(({ match }) => match);
		if (outcome.is === 'refused') return this.onRefused(batch, outcome.error);
		this.refusal = undefined;
		const inDoubt = outcome.is === 'repeat' && matches.some(({ refused }) => refused);
		if (outcome.is === 'cut' || inDoubt) {
			const error = 'error' in outcome ? outcome.error : STORED_AND_REFUSED;
			reporter.add('notFinished', (all) => words.notFinished(all, error), { matches, why: 'cut' });
		} else {
			state.ended(matches.map(({ id }) => id));
		}
		for (const { ended } of batch) ended();
	}

	private onRefused(batch: Queued[], error: unknown): void {
		const { state, reporter, settings, clock, signal } = this.options;
		const now = clock.now();
		state.refused(batch.map(({ match }) => match.id));
		this.refused.push(batch);
		const refusal = (this.refusal ??= { since: now, againAt: now });
		const { share, leastMs, mostMs } = AFTER_REFUSAL;
		refusal.againAt = now + Math.min(Math.max((now - refusal.since) * share, leastMs), mostMs);
		if (refusal.reported || now - refusal.since < settings.stallMs || signal.aborted) return;
		refusal.reported = true;
		reporter.send(
			words.heldUp(this.queued, `n8n took no execution, and said: ${words.said(error)}`),
		);
	}

	/** Matches have waited for Stall Time, and no execution has ended. */
	private onStall(): void {
		const { settings, reporter } = this.options;
		// Before version 1.2, one at a time is promised for as long as an execution may take.
		if (settings.maxInFlight > 1 || settings.recovers) this.stopWaitingFor(Infinity);
		else reporter.add('inTurn', () => words.heldUp(this.queued, words.inTurn(settings.stallMs)));
		this.advance();
	}

	/** The executions that began by `time` give up their turn. */
	private stopWaitingFor(time: number): void {
		const { state, reporter } = this.options;
		const overdue = [...state.executions].filter(([, { startedAt }]) => startedAt <= time);
		if (overdue.length === 0) return;
		for (const [execution] of overdue) state.executions.delete(execution);
		const matches = overdue.flatMap(([, each]) => each.matches);
		reporter.add('neverEnded', words.neverEnded, { matches, why: 'cut' });
		this.advance();
	}

	private advance(): void {
		this.stopTimers();
		this.pump();
	}

	private stopTimers(): void {
		this.cancelTimer?.();
		this.cancelStallTimer?.();
		this.cancelTimer = this.cancelStallTimer = undefined;
	}
}

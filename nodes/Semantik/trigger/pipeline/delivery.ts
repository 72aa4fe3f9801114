import type { IDataObject } from 'n8n-workflow';
import { afterUnlessAborted, type CancelTimer, type Clock } from '../../api/clock';
import type { Reporter } from '../reports/reporter';
import { notFinished, stalled } from '../reports/words';
import type { Settings } from '../settings';
import type { Pending, TriggerState } from '../state/triggerState';

export interface DeliveryOptions {
	settings: Settings;
	state: TriggerState;
	reporter: Reporter;
	clock: Clock;
	/** Nothing more starts. What is queued stays in `state`, for the trigger's next start. */
	signal: AbortSignal;
	/** Starts an execution and settles when it has ended. */
	run(items: IDataObject[]): Promise<void>;
}

interface Queued {
	match: Pending;
	dueAt: number;
	ended(): void;
}

/** Queues matches, and starts executions for them in batches, a few at a time. */
export class Delivery {
	private readonly queue: Queued[] = [];
	private cancelBatchTimer?: CancelTimer;
	private cancelStallTimer?: CancelTimer;
	private hurried = 0;

	constructor(private readonly options: DeliveryOptions) {
		for (const execution of options.state.executions) void execution.then(() => this.advance());
	}

	get queued(): number {
		return this.queue.length;
	}

	/** Resolves when the match's execution has ended. */
	async deliver(match: Pending): Promise<void> {
		const { clock, settings } = this.options;
		await new Promise<void>((ended) => {
			this.queue.push({ match, dueAt: clock.now() + settings.batchWaitMs, ended });
			this.pump();
		});
	}

	/** Until `work` settles, a batch does not wait to fill. */
	async hurryDuring(work: () => Promise<void>): Promise<void> {
		this.hurried++;
		this.pump();
		await work().finally(() => this.hurried--);
	}

	private pump(): void {
		const { clock, settings, state, signal } = this.options;
		const { queue } = this;
		if (signal.aborted) return;
		const hasRoom = (): boolean => state.executions.size < settings.maxInFlight;
		const isDue = (): boolean =>
			queue.length >= settings.batchSize || this.hurried > 0 || queue[0].dueAt <= clock.now();
		while (queue.length > 0 && hasRoom() && isDue()) {
			this.stopTimers();
			this.start(queue.splice(0, settings.batchSize));
		}
		if (queue.length === 0) return;
		if (hasRoom()) {
			this.cancelBatchTimer ??= afterUnlessAborted(
				clock,
				queue[0].dueAt - clock.now(),
				signal,
				() => this.advance(),
			);
		} else {
			this.cancelStallTimer ??= afterUnlessAborted(clock, settings.stallMs, signal, () =>
				this.onStall(),
			);
		}
	}

	private start(batch: Queued[]): void {
		const { executions } = this.options.state;
		const execution = this.execute(batch.map(({ match }) => match)).then(() => {
			executions.delete(execution);
			this.advance();
			for (const { ended } of batch) ended();
		});
		executions.add(execution);
	}

	private async execute(matches: Pending[]): Promise<void> {
		const { state, reporter, settings, run } = this.options;
		const { includeQuery, semql: query } = settings.query;
		const ids = matches.map(({ id }) => id);
		state.started(ids);
		try {
			await run(matches.map(({ json }) => (includeQuery ? { ...json, query } : json)));
			state.ended(ids);
		} catch (error) {
			reporter.add('notFinished', (all) => notFinished(all, error), { ids });
		}
	}

	/** n8n may never say that an execution has ended, so only strict turn-taking waits for ever. */
	private onStall(): void {
		const { settings, state, reporter } = this.options;
		const strict = settings.maxInFlight === 1;
		const report = stalled(this.queue.length, settings.stallMs, strict);
		reporter.add('stalled', () => report);
		if (!strict) state.executions.clear();
		this.advance();
	}

	private advance(): void {
		this.stopTimers();
		this.pump();
	}

	private stopTimers(): void {
		this.cancelBatchTimer?.();
		this.cancelStallTimer?.();
		this.cancelBatchTimer = this.cancelStallTimer = undefined;
	}
}

import type { IDataObject } from 'n8n-workflow';
import type { CancelTimer, Clock } from '../api/clock';
import type { Reporter } from './reporter';
import { notFinished, stalled } from './reports';
import type { Settings } from './settings';

/** A match on its way to an execution. */
export interface Pending {
	id: string;
	readAt: number;
	json: IDataObject;
}

export interface DeliveryOptions {
	settings: Settings;
	clock: Clock;
	reporter: Reporter;
	/** Starts an execution and settles when it has ended. */
	run(batch: Pending[]): Promise<void>;
	/** The execution of `batch` has ended, or is no longer waited for. */
	done(batch: Pending[]): void;
}

/** Queues matches, and starts executions for them in batches, a few at a time. */
export class Delivery {
	private readonly queue: Array<{ match: Pending; dueAt: number }> = [];
	private readonly inFlight = new Set<Pending[]>();
	private cancelBatchTimer?: CancelTimer;
	private cancelStallTimer?: CancelTimer;
	private hurried = false;

	constructor(private readonly options: DeliveryOptions) {}

	get queued(): number {
		return this.queue.length;
	}

	push(match: Pending): void {
		const { clock, settings } = this.options;
		this.queue.push({ match, dueAt: clock.now() + settings.batchWaitMs });
		this.pump();
	}

	/** While hurried, a batch does not wait to fill. */
	hurry(hurried: boolean): void {
		this.hurried = hurried;
		this.pump();
	}

	/** Takes back what has not started. With the queue empty, no timer is left. */
	takeQueued(): Pending[] {
		const left = this.queue.splice(0).map(({ match }) => match);
		this.pump();
		return left;
	}

	private pump(): void {
		const { clock, settings } = this.options;
		const { queue, inFlight } = this;
		const isDue = (): boolean =>
			queue.length >= settings.batchSize || this.hurried || queue[0].dueAt <= clock.now();
		while (queue.length > 0 && inFlight.size < settings.maxInFlight && isDue()) {
			this.stopTimers();
			void this.start(queue.splice(0, settings.batchSize).map(({ match }) => match));
		}
		if (queue.length === 0) {
			this.stopTimers();
		} else if (inFlight.size >= settings.maxInFlight) {
			this.cancelStallTimer ??= clock.after(settings.stallMs, () => this.onStall());
		} else {
			this.cancelBatchTimer ??= clock.after(queue[0].dueAt - clock.now(), () => {
				this.stopTimers();
				this.pump();
			});
		}
	}

	private async start(batch: Pending[]): Promise<void> {
		this.inFlight.add(batch);
		try {
			await this.options.run(batch);
		} catch (error) {
			const ids = batch.map(({ id }) => id);
			this.options.reporter.add('notFinished', (all) => notFinished(all, error), ids.length, ids);
		}
		this.release([batch]);
	}

	private release(batches: Pending[][]): void {
		for (const batch of batches) this.inFlight.delete(batch);
		this.stopTimers();
		this.pump();
		for (const batch of batches) this.options.done(batch);
	}

	/** n8n may never say that an execution has ended, so only strict turn-taking waits for ever. */
	private onStall(): void {
		const { settings, reporter } = this.options;
		const strict = settings.maxInFlight === 1;
		const report = stalled(this.queue.length, settings.stallMs, strict);
		reporter.add('stalled', () => report);
		this.release(strict ? [] : [...this.inFlight]);
	}

	private stopTimers(): void {
		this.cancelBatchTimer?.();
		this.cancelStallTimer?.();
		this.cancelBatchTimer = this.cancelStallTimer = undefined;
	}
}

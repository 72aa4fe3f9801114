import { sleep, type Clock } from '../api/clock';

/** Our work on a list is synchronous, so the rest of n8n gets a turn this often. */
const LONGEST_TURN_MS = 15;

/** Goes through long lists without stalling n8n, and with a bounded number of requests in flight. */
export class Loop {
	private turnEndsAt: number;
	private inFlight = 0;
	private placeFreed?: () => void;

	/** Once `signal` aborts, nothing more starts. */
	constructor(
		readonly concurrency: number,
		private readonly clock: Clock,
		private readonly signal: AbortSignal,
	) {
		this.turnEndsAt = clock.now() + LONGEST_TURN_MS;
	}

	/** Runs `work` for 0, 1, 2 and on, each after the one before, until `count` or until it gives false. */
	async each(count: number, work: (index: number) => unknown): Promise<void> {
		const { clock, signal } = this;
		for (let index = 0; index < count && !signal.aborted; index++) {
			const result = work(index);
			if ((result instanceof Promise ? await result : result) === false) return;
			if (clock.now() < this.turnEndsAt) continue;
			await sleep(clock, 0, signal);
			this.turnEndsAt = clock.now() + LONGEST_TURN_MS;
		}
	}

	/** Starts `task`, which must not reject, and resolves when there is a place for the next. */
	async start(task: () => Promise<void>): Promise<void> {
		this.inFlight++;
		void task().then(() => {
			this.inFlight--;
			this.placeFreed?.();
		});
		await this.untilFewerThan(this.concurrency);
	}

	/** Runs `work` on each of `list`, several at a time. After a rejection no more starts, and this rejects too. */
	async all<T>(list: T[], work: (each: T) => Promise<void>): Promise<void> {
		const errors: unknown[] = [];
		await this.each(
			list.length,
			(index) =>
				errors.length === 0 &&
				this.start(() => work(list[index]).catch((error: unknown) => void errors.push(error))),
		);
		await this.finished();
		if (errors.length > 0) throw errors[0];
	}

	/** Resolves when every task has ended. */
	async finished(): Promise<void> {
		await this.untilFewerThan(1);
	}

	private async untilFewerThan(count: number): Promise<void> {
		while (this.inFlight >= count) await new Promise<void>((go) => (this.placeFreed = go));
	}
}

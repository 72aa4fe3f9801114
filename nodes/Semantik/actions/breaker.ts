import type { Clock } from '../api/clock';
import type { ErrorCode } from '../api/errorCodes';
import { SemantikError } from '../api/errors';
import { explain, Problem } from '../host/problem';

/** After a failure items go one at a time. Once this many have failed, or their tries have taken this long, no more go. */
const GIVE_UP = { items: 8, afterMs: 45_000 };
/** These say nothing about the next item. */
const OF_ONE_ITEM: ErrorCode[] = [
	'idempotency_key_conflict',
	'request_too_large',
	'invalid_query',
	'wording_refused',
	'stopped',
];

interface Fault {
	error: SemantikError;
	/** The time that its tries took. That of other targets in between does not count. */
	failingMs: number;
	failedItems: number;
	/** Settles when the one item that is trying has its answer. */
	trying?: Promise<unknown>;
}

/** With Continue On Fail, keeps a lasting fault from being tried, and billed, for every item of a list. */
export class Breaker {
	private readonly faults = new Map<string, Fault>();
	private readonly successes = new Map<string, number>();

	constructor(private readonly clock: Clock) {}

	/** `target` is what fails together: a fault of one namespace does not stop another. */
	async guard<T>(target: string, send: () => Promise<T>): Promise<T> {
		while (this.faults.get(target)?.trying) await this.faults.get(target)!.trying;
		const fault = this.faults.get(target);
		if (!fault) return await this.watch(target, send);
		if (fault.failedItems >= GIVE_UP.items || fault.failingMs > GIVE_UP.afterMs) {
			const { message, description } = explain(fault.error, 'action');
			throw new Problem(
				`This item was not sent, because the requests before it kept failing. ${message}`,
				description,
			);
		}
		const result = this.watch(target, send, fault);
		fault.trying = result.catch(() => {}).then(() => (fault.trying = undefined));
		return await result;
	}

	private async watch<T>(target: string, send: () => Promise<T>, fault?: Fault): Promise<T> {
		const [before, startedAt] = [this.successes.get(target), this.clock.now()];
		const result = await send().catch((error: unknown) => {
			if (!(error instanceof SemantikError) || OF_ONE_ITEM.includes(error.facts.code)) throw error;
			if (fault) {
				fault.failedItems++;
				fault.failingMs += this.clock.now() - startedAt;
			} else if (!this.faults.has(target) && this.successes.get(target) === before) {
				this.faults.set(target, { error, failingMs: 0, failedItems: 0 });
			}
			throw error;
		});
		this.successes.set(target, (this.successes.get(target) ?? 0) + 1);
		this.faults.delete(target);
		return result;
	}
}

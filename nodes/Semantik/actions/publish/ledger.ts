import { randomUUID } from 'node:crypto';
import type { Receipt } from '../../api/client';
import type { Run } from '../operation';
import { numberList } from '../output';
import type { Draft } from './message';

/** The draft is as first read, so that a retry sends the same bytes even if an expression holds `$now`. */
export interface LedgerEntry extends Draft {
	firstSentAt?: number;
	publishedAt?: string;
	/** By part, for those that are stored. */
	receipts: Record<number, Receipt>;
	/** By part: when a request was sent that failed in a way that leaves open whether it was stored. */
	doubts: Record<number, number>;
}

/**
 * What a failed execution hands to a Retry, through the node's context, which n8n stores with it.
 * The same execution may be retried several times, and those Retries know nothing of each other. So
 * they make the same keys, also in the later passes of a loop, and look for each other's messages.
 */
export interface Retry {
	runId: string;
	/** Counts the passes of a loop since the one that first failed. */
	pass: number;
	failedAt: number;
	/** How many messages this Retry has looked for and not found. */
	misses: number;
	/** The messages that the passes before this one stored or found, while it was still looking. */
	ids: string[];
	/** Of the pass that failed. Absent once a Retry has taken them up. */
	entries?: Array<[number, LedgerEntry]>;
}

const CONTEXT_KEY = 'semantikRetry';

export const storedParts = ({ receipts }: LedgerEntry): number[] =>
	Object.keys(receipts).map(Number);

export const inDoubt = ({ doubts }: LedgerEntry): boolean => Object.keys(doubts).length > 0;

const ledgers = new WeakMap<object, WeakMap<object, Ledger>>();

/** What one run of Publish has sent. It outlives a try of Retry On Fail, and a failed execution. */
export class Ledger {
	/** Starts each key that the node makes. */
	readonly id: string;
	readonly entries: Map<number, LedgerEntry>;
	/** There if the user pressed Retry on an execution in which this node failed. */
	readonly retry?: Retry;

	private constructor(saved: Retry | undefined) {
		this.entries = new Map(saved?.entries);
		if (saved?.entries) this.retry = { ...saved, entries: undefined, misses: 0 };
		else if (saved) this.retry = { ...saved, pass: saved.pass + 1 };
		const { runId = randomUUID(), pass } = this.retry ?? {};
		this.id = pass ? `${runId}/${pass}` : runId;
	}

	/**
	 * n8n hands each try of a run the same execute data and input. A loop pass or another execution
	 * has other execute data, and a tool call other input. The run index cannot serve, because a
	 * tool's retry counts as a new run.
	 */
	static of({ context, items, asTool }: Run): { ledger: Ledger; discard(): void } {
		const executeData = context.getExecuteData();
		const input = items[0]?.json ?? {};
		const kept = asTool ? {} : context.getContext('node');
		const byInput = ledgers.get(executeData) ?? new WeakMap<object, Ledger>();
		const ledger = byInput.get(input) ?? new Ledger(kept[CONTEXT_KEY]);
		ledgers.set(executeData, byInput.set(input, ledger));
		if (ledger.retry) kept[CONTEXT_KEY] = ledger.retry;
		else delete kept[CONTEXT_KEY];
		return { ledger, discard: () => byInput.delete(input) };
	}

	/** Items of which nothing can be stored are read again, since the user may have mended the form. */
	keepForRetry({ context, clock }: Run): void {
		const entries = [...this.entries].filter(
			([, entry]) => storedParts(entry).length > 0 || inDoubt(entry),
		);
		const first = { runId: this.id, pass: 0, failedAt: clock.now(), misses: 0, ids: [] };
		context.getContext('node')[CONTEXT_KEY] = { ...(this.retry ?? first), entries };
	}

	/** Nothing if no item can have been stored. */
	describe(): string | undefined {
		const stored: number[] = [];
		const partly: number[] = [];
		const uncertain: number[] = [];
		for (const [item, entry] of [...this.entries].sort(([a], [b]) => a - b)) {
			const { length } = storedParts(entry);
			if (length === entry.texts.length) stored.push(item);
			else if (length > 0) partly.push(item);
			else if (inDoubt(entry)) uncertain.push(item);
		}
		const lists = Object.entries({
			Stored: stored,
			'Stored in part': partly,
			'May have been stored': uncertain,
		})
			.filter(([, items]) => items.length > 0)
			.map(([label, items]) => `${label}: ${numberList('item', items)}.`);
		return lists.length > 0 ? `${lists.join(' ')} No others were stored.` : undefined;
	}
}

import { randomUUID } from 'node:crypto';
import type { IDataObject, IExecuteFunctions } from 'n8n-workflow';
import { itemList } from '../output';
import type { Draft } from './message';

/** The draft is as first read, so that a retry sends the same bytes even if an expression holds `$now`. */
export interface LedgerEntry extends Draft {
	/** Absent unless it is to wait until searchable. */
	waitMs?: number;
	firstSentAt?: number;
	publishedAt?: string;
	/** One for each of `messages` that is stored. */
	output: IDataObject[];
	/** A request failed in a way that leaves open whether it was stored. */
	uncertain: boolean;
}

/**
 * What one run of Publish has sent. n8n's Retry On Fail calls the node again from its first item,
 * perhaps after the service's 5-minute window, so the ledger outlives a try.
 */
export class Ledger {
	/** Starts each key that the node makes. */
	readonly id = randomUUID();
	readonly entries = new Map<number, LedgerEntry>();

	describe(): string {
		const stored: number[] = [];
		const partly: number[] = [];
		const uncertain: number[] = [];
		for (const [item, entry] of [...this.entries].sort(([a], [b]) => a - b)) {
			if (entry.output.length === entry.messages.length) stored.push(item);
			else if (entry.output.length > 0) partly.push(item);
			else if (entry.uncertain) uncertain.push(item);
		}
		const groups = Object.entries({
			Stored: stored,
			'Stored in part': partly,
			'May have been stored': uncertain,
		}).filter(([, items]) => items.length > 0);
		if (groups.length === 0) return 'No item was stored.';
		const lists = groups.map(([label, items]) => `${label}: ${itemList(items)}.`);
		return `${lists.join(' ')} Items count from 0, and no others were stored.`;
	}
}

const ledgers = new WeakMap<object, WeakMap<object, Ledger>>();

/**
 * n8n hands each try of a run the same execute data and input. A loop pass or another execution
 * has other execute data, and a tool call other input. The run index cannot serve, because a
 * tool's retry counts as a new run.
 */
export function ledgerOf(context: IExecuteFunctions): { ledger: Ledger; discard(): void } {
	const executeData = context.getExecuteData();
	const input = context.getInputData()[0]?.json ?? {};
	const byInput = ledgers.get(executeData) ?? new WeakMap<object, Ledger>();
	const ledger = byInput.get(input) ?? new Ledger();
	ledgers.set(executeData, byInput.set(input, ledger));
	return { ledger, discard: () => byInput.delete(input) };
}

import type { IDataObject } from 'n8n-workflow';
import type { Client, Receipt } from '../../api/client';
import { excerpt, factsOf } from '../../api/errors';
import { LIMITS } from '../../api/limits';
import { ADVICE_FOR_KEYS } from '../../host/advice';
import { Problem } from '../../host/problem';
import { counted } from '../../host/words';
import type { ItemRunner, Run } from '../operation';
import { numberList } from '../output';
import { inDoubt, isStored, Ledger, storedParts, type LedgerEntry } from './ledger';
import { requestOf } from './message';
import { checkBlankMetadata } from './metadata';
import type { Published } from './searchable';
import { KEY_TRUSTED_MS, StoredCopies } from './storedCopies';
import { summaryOf } from './summary';

const TIME_AND_KEY =
	'With Add Publish Time, a message that another execution sends again has another time, and so may count as different. It is then stored already.';

const isConflict = (error: unknown): boolean => factsOf(error).code === 'idempotency_key_conflict';

/** What Searchable needs to know of a part that is stored. */
export const publishedOf = (entry: LedgerEntry, part: number, waitMs: number): Published => ({
	request: requestOf(entry, part),
	messageId: entry.receipts[part].message_id,
	// Under a key of the user's own, the message may be as old as the service's window.
	from: entry.firstSentAt! - (entry.ownKey ? LIMITS.idempotencyWindowMs : 0),
	waitMs,
});

/** Stores each item once, for Publish and for Route. */
export function publisher(run: Run): ItemRunner & { ledger: Ledger } {
	const { clock, items, loop } = run;
	const { ledger, discard } = Ledger.of(run);
	const copies = new StoredCopies(run, ledger);
	/** The first item with each key of the user's own. */
	const keys = new Map<string, number>();

	async function check(item: number): Promise<void> {
		const { ownKey, key, target } = await ledger.entryOf(run, item);
		if (!ownKey) return;
		const scoped = `${run.connection(item).accountId} ${target.namespace.toLowerCase()} ${key}`;
		const first = keys.get(scoped) ?? item;
		keys.set(scoped, first);
		const messageOf = (of: number): string => {
			const { texts, vector, metadata } = ledger.entries.get(of)!;
			return JSON.stringify([texts, vector, metadata.toSorted()]);
		};
		if (first === item || messageOf(first) === messageOf(item)) return;
		throw new Problem(
			`Idempotency Key "${excerpt(key)}" is also that of item ${first}, which has another text or other metadata`,
			ADVICE_FOR_KEYS,
		);
	}

	async function prepare(): Promise<void> {
		// Under Continue On Fail, an item that cannot be read fails when its turn comes.
		await loop.each(
			items.length,
			(item) => ledger.entries.has(item) || ledger.entryOf(run, item).catch(() => {}),
		);
		await ledger.begin(run);
		const entries = [...ledger.entries.values()];
		checkBlankMetadata(run, entries, ledger.before.rows === 0 && !entries.some(isStored));
	}

	async function send(client: Client, entry: LedgerEntry, part: number): Promise<Receipt> {
		const sentAt = entry.doubts[part] ?? Math.floor(clock.now());
		entry.firstSentAt ??= sentAt;
		if (entry.addsTime) entry.publishedAt ??= new Date().toISOString();
		await ledger.sending(entry, part, sentAt);
		const ifKeyIsForgotten = (uncertain: boolean): Promise<Receipt | undefined> | undefined =>
			(uncertain || part in entry.doubts) && clock.now() - sentAt >= KEY_TRUSTED_MS
				? copies.find(client, entry, part, sentAt, !!entry.changesByItself)
				: undefined;
		return await client
			.publish(requestOf(entry, part), ifKeyIsForgotten)
			.catch(async (error: unknown) => {
				if (factsOf(error).uncertain) entry.doubts[part] = sentAt;
				if (!(part in entry.doubts)) ledger.refused(entry, part);
				if (!isConflict(error) || entry.ownKey || !(part in entry.doubts)) throw error;
				// Only this row has this key, so an earlier run has stored it, with a value such as $now.
				const receipt = await copies.find(client, entry, part, sentAt, true);
				if (receipt) return receipt;
				throw new Problem(
					'An earlier run has stored this item, and a search cannot find its ID yet',
					'Press Retry in a minute, when Semantik has made it searchable.',
				);
			});
	}

	async function publishPart(item: number, part: number): Promise<IDataObject[]> {
		const entry = ledger.entries.get(item)!;
		const { receipts, texts, metadataChanges } = entry;
		if (!receipts[part]) {
			const receipt = await run.send(
				item,
				entry.target,
				async (client) => await send(client, entry, part),
			);
			ledger.stored(entry, part, receipt);
			copies.note(receipt.message_id);
		}
		for (const warning of entry.warnings) run.warn(warning);
		return [
			{
				...receipts[part],
				...(entry.addsTime && { published_at: entry.publishedAt }),
				...(texts.length > 1 && { part: part + 1, parts: texts.length }),
				...(metadataChanges.length > 0 && { metadata_changes: metadataChanges }),
			},
		];
	}

	function notes(item: number, error: unknown): string[] {
		const entry = ledger.entries.get(item);
		if (!entry) return [];
		const parts = storedParts(entry).map((part) => part + 1);
		const again = run.asTool ? ' Do not publish it again.' : '';
		return [
			entry.addsTime && isConflict(error) ? TIME_AND_KEY : '',
			inDoubt(entry) ? `This message may have been stored.${again}` : '',
			parts.length > 0 && entry.texts.length > 1
				? `Stored of this text: ${numberList('part', parts)}.`
				: '',
		];
	}

	return {
		ledger,
		check,
		prepare,
		parts: async (item) => (await ledger.entryOf(run, item)).texts.length,
		run: publishPart,
		notes,
		async ended(complete) {
			await ledger.end(run, complete, true);
			const { notSentAgain } = ledger;
			if (notSentAgain > 0)
				run.warn(
					`An earlier run had stored ${counted(notSentAgain, 'row')} of this list, which this one did not send again.`,
					'info',
				);
			// An agent may call its tool with the same input again.
			if (complete && run.asTool) discard();
		},
		async failed() {
			await ledger.end(run, false, false);
			return summaryOf(run, ledger);
		},
	};
}

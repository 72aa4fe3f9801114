import type { IDataObject } from 'n8n-workflow';
import type { Client, Receipt } from '../../api/client';
import { excerpt, factsOf } from '../../api/errors';
import { LIMITS } from '../../api/limits';
import { ADVICE_FOR_KEYS } from '../../host/advice';
import { Problem } from '../../host/problem';
import { counted } from '../../host/words';
import type { ItemRunner, Run } from '../operation';
import { numberList } from '../rowNames';
import { Ledger } from './ledger';
import { readText, requestOf } from './message';
import { checkMetadataFields, checkTextFields } from './misspellings';
import { inDoubt, isStored, storedParts, type ListRow } from './progress';
import type { Published } from './searchable';
import { KEY_TRUSTED_MS, StoredCopies } from './storedCopies';
import { summaryOf } from './summary';

const TIME_AND_KEY =
	'With Add Publish Time, a message that another execution sends again has another time, and so may count as different. It is then stored already.';

const isConflict = (error: unknown): boolean => factsOf(error).code === 'idempotency_key_conflict';

/** What Searchable needs to know of a part that is stored. */
export const publishedOf = (row: ListRow, part: number, waitMs: number): Published => ({
	request: requestOf(row, part),
	messageId: row.receipts[part].message_id,
	// Under a key of the user's own, an earlier execution may have stored the message up to 5 minutes before.
	from: row.firstSentAt! - (row.ownKey ? LIMITS.idempotencyWindowMs : 0),
	waitMs,
});

export interface Publisher extends Required<Omit<ItemRunner, 'work' | 'output'>> {
	ledger: Ledger;
	/** Call before the first `storePart`. Finds the rows that are stored already. */
	begin(): Promise<void>;
	/** Gives the fields of the part's output. */
	storePart(item: number, part: number): Promise<IDataObject>;
}

/** Stores each item once, for Publish and for Route. */
export function publisher(run: Run): Publisher {
	const { clock } = run;
	const { ledger, discard } = Ledger.of(run);
	const copies = new StoredCopies(run, ledger);
	/** For each Idempotency Key that the user has given, the first item that has it. */
	const keys = new Map<string, number>();

	async function check(item: number): Promise<void> {
		const { ownKey, key, target } = await ledger.rowOf(run, item);
		if (!ownKey) return;
		const scoped = `${run.connection(item).accountId} ${target.namespace.toLowerCase()} ${key}`;
		const first = keys.get(scoped) ?? item;
		keys.set(scoped, first);
		const messageOf = (of: number): string => {
			const { texts, vector, metadata } = ledger.rows.get(of)!;
			return JSON.stringify([texts, vector, metadata.toSorted()]);
		};
		if (first === item || messageOf(first) === messageOf(item)) return;
		throw new Problem(
			`Idempotency Key "${excerpt(key)}" is also that of row ${first + 1}, which has another text or other metadata`,
			ADVICE_FOR_KEYS,
		);
	}

	async function begin(): Promise<void> {
		await ledger.begin(run);
		const rows = [...ledger.rows.values()];
		const isFirstTry = ledger.before.rows === 0 && !rows.some(isStored);
		const refuses = isFirstTry && !!ledger.record?.root.byHand;
		checkMetadataFields(run, rows, refuses);
		checkTextFields(run, refuses);
	}

	async function send(client: Client, item: number, part: number): Promise<Receipt> {
		const row = ledger.rows.get(item)!;
		const sentAt = row.doubts[part] ?? Math.floor(clock.now());
		row.firstSentAt ??= sentAt;
		if (row.addsTime) row.publishedAt ??= new Date().toISOString();
		await ledger.sending(item, part, sentAt);
		const ifKeyIsForgotten = (uncertain: boolean): Promise<Receipt | undefined> | undefined =>
			(uncertain || part in row.doubts) && clock.now() - sentAt >= KEY_TRUSTED_MS
				? copies.find(client, row, part, sentAt)
				: undefined;
		return await client
			.publish(requestOf(row, part), ifKeyIsForgotten)
			.catch(async (error: unknown) => {
				if (factsOf(error).uncertain) row.doubts[part] = sentAt;
				if (!(part in row.doubts)) ledger.refused(row, part);
				if (!isConflict(error) || row.ownKey || !(part in row.doubts)) throw error;
				// No other row has this key. So an earlier run stored this row, with another value for `$now` or the like.
				const receipt = await copies.find(client, row, part, sentAt);
				if (receipt) return receipt;
				throw new Problem(
					'An earlier run has stored this item, and a search cannot find its ID yet',
					'Press Retry in a minute, when Semantik has made it searchable.',
				);
			});
	}

	async function storePart(item: number, part: number): Promise<IDataObject> {
		const row = ledger.rows.get(item)!;
		const { receipts, texts, metadataChanges } = row;
		if (!receipts[part]) {
			const receipt = await run.send(
				item,
				row.target,
				async (client) => await send(client, item, part),
			);
			ledger.stored(row, part, receipt);
			copies.markTaken(receipt.message_id);
		}
		for (const warning of row.warnings) run.warn(warning);
		return {
			...receipts[part],
			...(row.addsTime && { published_at: row.publishedAt }),
			...(texts.length > 1 && { part: part + 1, parts: texts.length }),
			...(metadataChanges.length > 0 && { metadata_changes: metadataChanges }),
		};
	}

	function remarks(item: number, error: unknown): string[] {
		const row = ledger.rows.get(item);
		if (!row) return [];
		const parts = storedParts(row).map((part) => part + 1);
		const again = run.asTool ? ' Do not publish it again.' : '';
		return [
			row.addsTime && isConflict(error) ? TIME_AND_KEY : '',
			inDoubt(row) ? `This message may have been stored.${again}` : '',
			parts.length > 0 && row.texts.length > 1
				? `Stored of this text: ${numberList('part', parts)}.`
				: '',
		];
	}

	return {
		ledger,
		check,
		begin,
		storePart,
		textOf: (item) => readText(run, item),
		remarks,
		ended(complete) {
			ledger.ended(run, complete);
			if (ledger.skipped > 0) {
				const earlier = ledger.record?.root.isRetry
					? 'An earlier attempt'
					: 'A run by hand that did not reach its end';
				run.warn(
					`Skipped ${counted(ledger.skipped, 'row')}. ${earlier} had stored them, and their IDs are in the output.`,
					'info',
				);
			}
			// An agent may call its tool with the same input again.
			if (complete && run.asTool) discard();
		},
		async failed(isBadRow) {
			// The advice depends on how the execution was started, which the record knows.
			await ledger.openRecord(run).catch(() => {});
			await ledger.failed(run);
			return summaryOf(run, ledger, isBadRow);
		},
	};
}

import type { IDataObject } from 'n8n-workflow';
import { excerpt, factsOf } from '../../api/errors';
import { LIMITS } from '../../api/limits';
import { ADVICE_FOR_KEYS } from '../../host/advice';
import { announcerFor } from '../../host/ownMessages';
import { Problem } from '../../host/problem';
import type { ItemRunner, Operation, Run } from '../operation';
import { numberList } from '../output';
import { publishForm } from './form';
import { inputRules } from './keptInput';
import { inDoubt, Ledger, storedParts, type LedgerEntry } from './ledger';
import { LookUp } from './lookUp';
import { readDraft, requestOf } from './message';
import { checkMetadataFields } from './metadata';
import { Searchable } from './searchable';

const TIME_AND_KEY =
	'With Add Publish Time, a message that another execution sends again has another time, and so may count as different. It is then stored already.';
const RETRY_OR_NEW_RUN =
	'To finish, press Retry on this execution in the Executions list: that sends only the rest. A new run would store these again.';

const isConflict = (error: unknown): boolean => factsOf(error).code === 'idempotency_key_conflict';

function start(run: Run): ItemRunner {
	const { clock } = run;
	const { ledger, discard } = Ledger.of(run);
	const announce = announcerFor(run.context, run.nodeName);
	const lookUp = new LookUp(run, ledger);
	const searchable = new Searchable(run);
	/** The first item with each key of the user's own. */
	const keys = new Map<string, number>();

	async function entryOf(item: number): Promise<LedgerEntry> {
		if (!ledger.entries.has(item)) {
			const draft = await readDraft(run, ledger.id, item);
			ledger.entries.set(item, Object.assign(draft, { receipts: {}, doubts: {} }));
		}
		return ledger.entries.get(item)!;
	}

	async function check(item: number): Promise<void> {
		const { ownKey, key, target } = await entryOf(item);
		if (!ownKey) return;
		const scoped = `${run.connection(item).accountId} ${target.namespace.toLowerCase()} ${key}`;
		const first = keys.get(scoped) ?? item;
		keys.set(scoped, first);
		const contentOf = (of: number): string => {
			const { texts, vector } = ledger.entries.get(of)!;
			return JSON.stringify([texts, vector]);
		};
		if (first === item || contentOf(first) === contentOf(item)) return;
		throw new Problem(
			`Idempotency Key "${excerpt(key)}" is also that of item ${first}, which is a different message`,
			ADVICE_FOR_KEYS,
		);
	}

	async function store(item: number, entry: LedgerEntry, part: number): Promise<void> {
		const receipt = await run.send(item, entry.target, async (client) => {
			const sentAt = entry.doubts[part] ?? clock.now();
			entry.firstSentAt ??= sentAt;
			if (entry.addsTime) entry.publishedAt ??= new Date().toISOString();
			const sending = client.publish(requestOf(entry, part), (uncertain) =>
				uncertain || part in entry.doubts
					? lookUp.pastWindow(client, entry, part, sentAt)
					: undefined,
			);
			announce(entry.target.namespace, sending);
			return await sending.catch((error: unknown) => {
				if (factsOf(error).uncertain) entry.doubts[part] = sentAt;
				if (!isConflict(error) || !ledger.retry || entry.ownKey) throw error;
				throw new Problem(
					'Another Retry of this execution has just stored this item, and it cannot be found yet',
					'Press Retry again in a few minutes, when Semantik has made it searchable.',
				);
			});
		});
		lookUp.record(entry, part, receipt);
	}

	async function publishPart(item: number, part: number): Promise<IDataObject[]> {
		const entry = ledger.entries.get(item)!;
		if (!entry.receipts[part]) await store(item, entry, part);
		const { receipts, texts, waitMs, metadataChanges } = entry;
		for (const warning of entry.warnings) run.warn(warning);
		if (waitMs !== undefined) {
			// Under a key of the user's own, the message may be as old as the service's window.
			const from = entry.firstSentAt! - (entry.ownKey ? LIMITS.idempotencyWindowMs : 0);
			const messageId = receipts[part].message_id;
			searchable.expect(item, part, { request: requestOf(entry, part), messageId, from, waitMs });
		}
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
			parts.length > 0 ? `Stored of this text: ${numberList('part', parts)}.` : '',
		];
	}

	function failed(): string {
		const stored = ledger.describe();
		if (run.asTool) return stored ?? 'No item was stored.';
		ledger.keepForRetry(run);
		return stored ? `${stored} ${RETRY_OR_NEW_RUN}` : 'No item was stored.';
	}

	return {
		check,
		async prepare() {
			await checkMetadataFields(run);
			await lookUp.recall(entryOf);
		},
		parts: async (item) => (await entryOf(item)).texts.length,
		run: publishPart,
		// All items are published before any is waited for, so the index lag is paid once.
		finish: async (item, part, [output]) =>
			void Object.assign(output, await searchable.wait(item, part)),
		notes,
		...(run.parameters.version >= 1.2 && inputRules(run, ledger)),
		succeeded: discard,
		failed,
	};
}

export const publish: Operation = {
	resource: 'message',
	menu: {
		name: 'Publish',
		value: 'publish',
		action: 'Publish a message for later search',
		description:
			'Store a short text so that it can be found by meaning. It becomes searchable after a short delay, and cannot be changed or deleted.',
	},
	form: publishForm,
	start,
};

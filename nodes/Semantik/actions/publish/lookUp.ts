import type { Client, PublishRequest, Receipt, SearchResult } from '../../api/client';
import { factsOf } from '../../api/errors';
import { DEADLINES, LIMITS } from '../../api/limits';
import { NO_RETRY, REQUEST_RETRY, type RetryPolicy } from '../../api/retry';
import { overLast } from '../../api/semql';
import type { Run } from '../operation';
import { storedParts, type Ledger, type LedgerEntry } from './ledger';
import { requestOf } from './message';
import { queryFor, SHORT_PAGE, WINDOW_MARGIN_MS } from './searchable';

/** A request that leaves later than this after the first may arrive when its key is forgotten. */
const KEY_TRUSTED_MS = LIMITS.idempotencyWindowMs - DEADLINES.connectMs - DEADLINES.replyMs;
/** A vector is stored in 32 bits, so it scores a little under 1 against itself. */
const SAME_VECTOR_SCORE = 0.999;
/** See `recall`. Never fewer than this, in case Concurrency was lowered for the Retry. */
const LEAST_MISSES = 16;

const FOUND =
	'Some messages were found to be stored already, and were not sent again. They have no "epoch" or "seq".';
const SENT_AGAIN =
	'Some messages may have been stored before, but a search did not find them, so they were sent again. If Semantik was slow to make them searchable, they are stored twice.';
const CANNOT_SEARCH =
	'The key may not search, so messages were sent without a check for an earlier copy. Some may be stored twice.';

function isCopy(result: SearchResult, request: PublishRequest, anyTime: boolean): boolean {
	const [{ text = '', vector }] = request.items;
	const compared = (metadata: object = {}): string =>
		JSON.stringify(Object.entries({ ...metadata, ...(anyTime && { published_at: '' }) }).sort());
	return (
		(result.content ?? '').trim() === text.trim() &&
		compared(result.metadata) === compared(request.metadata) &&
		(!vector || (result.score ?? 1) >= SAME_VECTOR_SCORE)
	);
}

/** Finds, by their content, messages that may be stored although the ledger has no ID for them. */
export class LookUp {
	/** Each belongs to one part, so that equal rows do not take each other's. */
	private readonly taken: Set<string>;

	constructor(
		private readonly run: Run,
		private readonly ledger: Ledger,
	) {
		this.taken = new Set(ledger.retry?.ids);
		for (const { receipts } of ledger.entries.values())
			for (const { message_id } of Object.values(receipts)) this.taken.add(message_id);
	}

	/** Whether another Retry may have got further than this one has looked. */
	private get looking(): boolean {
		const { retry } = this.ledger;
		return !!retry && retry.misses <= Math.max(this.run.loop.concurrency, LEAST_MISSES);
	}

	record(entry: LedgerEntry, part: number, receipt: Receipt): void {
		entry.receipts[part] = receipt;
		delete entry.doubts[part];
		this.taken.add(receipt.message_id);
		if (this.looking) this.ledger.retry!.ids.push(receipt.message_id);
	}

	/** Before a part is sent again that was first sent at `sentAt`: its receipt, if only a search can tell. */
	async pastWindow(
		client: Client,
		entry: LedgerEntry,
		part: number,
		sentAt: number,
	): Promise<Receipt | undefined> {
		if (this.run.clock.now() - sentAt < KEY_TRUSTED_MS) return undefined;
		const found = await this.find(client, entry, part, sentAt - WINDOW_MARGIN_MS, NO_RETRY);
		if (!found) this.run.warn(SENT_AGAIN);
		return found;
	}

	/**
	 * In a Retry, before anything is sent: finds what another Retry of the same execution has stored.
	 * That one sent in order too, so it left no more holes than it had requests in flight. After that
	 * many misses, nobody has sent the rest.
	 */
	async recall(entryOf: (item: number) => Promise<LedgerEntry>): Promise<void> {
		const { loop, items } = this.run;
		const failures: unknown[] = [];
		const goesOn = (): boolean => this.looking && failures.length === 0;
		await loop.each(items.length, async (item) => {
			// An item that cannot be read fails when its turn comes.
			const entry = goesOn() && (await entryOf(item).catch(() => undefined));
			if (!entry || storedParts(entry).length === entry.texts.length) return goesOn();
			return await loop.each(entry.texts.length, (part) => {
				if (entry.receipts[part] || !goesOn()) return goesOn();
				return loop.start(async () => {
					if (!(await this.recallOne(item, entry, part).catch((error) => failures.push(error))))
						this.ledger.retry!.misses++;
				});
			});
		});
		await loop.finished();
		if (failures.length > 0) throw failures[0];
	}

	/** Whether a search has found the part, which is then in the ledger. */
	async recallOne(item: number, entry: LedgerEntry, part: number): Promise<boolean> {
		// Without a doubt, what was stored before the failure is another row's.
		const from =
			part in entry.doubts
				? entry.doubts[part] - WINDOW_MARGIN_MS
				: this.ledger.retry!.failedAt + 1000;
		if (from >= this.run.clock.now()) return false;
		const { client } = this.run.connection(item);
		const found = await this.find(client, entry, part, from, REQUEST_RETRY);
		if (found) this.record(entry, part, found);
		return !!found;
	}

	private async find(
		client: Client,
		entry: LedgerEntry,
		part: number,
		from: number,
		policy: RetryPolicy,
	): Promise<Receipt | undefined> {
		const { clock, warn } = this.run;
		const request = requestOf(entry, part);
		const query = queryFor(request);
		const anyTime = entry.addsTime && !entry.publishedAt;
		for (const limit of [SHORT_PAGE, LIMITS.results]) {
			const seconds = (): number => Math.ceil((clock.now() - from) / 1000);
			const page = await client
				.search(() => ({ ...entry.target, query: overLast(query, seconds()), limit }), policy)
				.catch((error: unknown) => {
					if (factsOf(error).code !== 'insufficient_scope') throw error;
					warn(CANNOT_SEARCH);
					return { results: [] as SearchResult[] };
				});
			const { message_id, metadata } =
				page.results.find(
					(result) => !this.taken.has(result.message_id!) && isCopy(result, request, anyTime),
				) ?? {};
			if (message_id) {
				this.taken.add(message_id);
				entry.firstSentAt ??= from;
				if (anyTime) entry.publishedAt ??= metadata?.published_at;
				warn(FOUND);
				return { message_id };
			}
			if (page.results.length < limit) break;
		}
		return undefined;
	}
}

import type { Client, PublishRequest, Receipt, SearchResult } from '../../api/client';
import { factsOf } from '../../api/errors';
import { secondsOf } from '../../api/fullSearch';
import { DEADLINES, LIMITS } from '../../api/limits';
import { NO_RETRY } from '../../api/retry';
import { overLast } from '../../api/semql';
import type { Run } from '../operation';
import type { Ledger, LedgerEntry } from './ledger';
import { requestOf } from './message';
import { queryFor, SHORT_PAGE, WINDOW_MARGIN_MS } from './searchable';

/** A request that leaves later than this after the first may arrive when its key is forgotten. */
export const KEY_TRUSTED_MS = LIMITS.idempotencyWindowMs - DEADLINES.connectMs - DEADLINES.replyMs;
/** The same vector scores about 1 against itself, and two searches differ a little. */
const SAME_VECTOR_SCORE = 0.98;

const FOUND =
	'Some messages were found to be stored already, and were not sent again. They have no "epoch" or "seq".';
const SENT_AGAIN =
	'Some messages may have been stored before, but a search did not find them, so they were sent again. If Semantik was slow to make them searchable, they are stored twice.';
const CANNOT_SEARCH =
	'Semantik refused to search for some messages, so they were sent without a check for an earlier copy. They may be stored twice.';

function isCopy(result: SearchResult, request: PublishRequest, anyMetadata: boolean): boolean {
	const [{ text = '', vector }] = request.items;
	const compared = (metadata: object = {}): string =>
		JSON.stringify(Object.entries(metadata).sort());
	return (
		(result.content ?? '').trim() === text.trim() &&
		(anyMetadata || compared(result.metadata) === compared(request.metadata)) &&
		(!vector || (result.score ?? 1) >= SAME_VECTOR_SCORE)
	);
}

/** Finds, by its content, a message whose request got no reply and whose key Semantik no longer knows. */
export class StoredCopies {
	/** Each belongs to one part, so that equal rows do not take each other's. */
	private taken?: Set<string>;

	constructor(
		private readonly run: Run,
		private readonly ledger: Ledger,
	) {}

	/** `messageId` is some part's from now on. */
	note(messageId: string): void {
		this.taken?.add(messageId);
	}

	/** The receipt of a part that was first sent at `sentAt`. `anyMetadata`: that may have been different. */
	async find(
		client: Client,
		entry: LedgerEntry,
		part: number,
		sentAt: number,
		anyMetadata: boolean,
	): Promise<Receipt | undefined> {
		const { clock, warn } = this.run;
		const taken = (this.taken ??= this.knownIds());
		const request = requestOf(entry, part);
		const query = (): string =>
			overLast(queryFor(request), secondsOf(clock.now() - sentAt + WINDOW_MARGIN_MS));
		for (const limit of [SHORT_PAGE, LIMITS.results]) {
			const page = await client
				.search(() => ({ ...entry.target, query: query(), limit }), NO_RETRY)
				.catch((error: unknown) => {
					// The key may not search, or the text may not be an anchor.
					if (!['insufficient_scope', 'invalid_request'].includes(factsOf(error).code!))
						throw error;
				});
			if (!page) return void warn(CANNOT_SEARCH);
			const copy = page.results.find(
				(each) => !taken.has(each.message_id!) && isCopy(each, request, anyMetadata),
			);
			if (copy?.message_id) {
				taken.add(copy.message_id);
				warn(FOUND);
				return { message_id: copy.message_id };
			}
			if (page.results.length < limit) break;
		}
		return void warn(SENT_AGAIN);
	}

	private knownIds(): Set<string> {
		const { entries, record } = this.ledger;
		const receipts = [...entries.values()].flatMap((entry) => Object.values(entry.receipts));
		return new Set([
			...receipts.map(({ message_id }) => message_id),
			...(record?.messageIds ?? []),
		]);
	}
}

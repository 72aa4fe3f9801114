import type { Client, PublishRequest, Receipt, SearchResult } from '../../api/client';
import { factsOf } from '../../api/errors';
import { DEADLINES, LIMITS } from '../../api/limits';
import { SCORES_DIFFER } from '../../api/margins';
import { NO_RETRY } from '../../api/retry';
import { surelyCovering } from '../../api/window';
import type { Run } from '../operation';
import type { Ledger } from './ledger';
import { requestOf } from './message';
import type { ListRow } from './progress';
import { queryFor, SHORT_PAGE } from './searchable';

/** A repeat that leaves this long after the first request may arrive when Semantik has forgotten the key. */
export const KEY_TRUSTED_MS = LIMITS.idempotencyWindowMs - DEADLINES.connectMs - DEADLINES.replyMs;
/** A vector scores about 1 against itself. */
const SAME_VECTOR_SCORE = 1 - 2 * SCORES_DIFFER;

const FOUND =
	'Some messages were found to be stored already, and were not sent again. They have no "epoch" or "seq".';
const SENT_AGAIN =
	'Some messages may have been stored before, but a search did not find them, so they were sent again. If Semantik was slow to make them searchable, they are stored twice.';
const CANNOT_SEARCH =
	'Semantik refused to search for some messages, so they were sent without a check for an earlier copy. They may be stored twice.';

function isCopy(
	result: SearchResult,
	request: PublishRequest,
	ignoredNames: string[] = [],
): boolean {
	const [{ text = '', vector }] = request.items;
	const compared = (metadata: object = {}): string =>
		JSON.stringify(
			Object.entries(metadata)
				.filter(([name]) => !ignoredNames.includes(name))
				.sort(),
		);
	return (
		(result.content ?? '').trim() === text.trim() &&
		compared(result.metadata) === compared(request.metadata) &&
		(!vector || (result.score ?? 1) >= SAME_VECTOR_SCORE)
	);
}

/** Finds, by its content, a message whose request got no reply and whose key Semantik no longer knows. */
export class StoredCopies {
	/** The IDs of the messages that belong to a part already. Two equal rows must not share one message. */
	private taken?: Set<string>;

	constructor(
		private readonly run: Run,
		private readonly ledger: Ledger,
	) {}

	/** Call for each receipt, so that no other part takes its message for a copy. */
	markTaken(messageId: string): void {
		this.taken?.add(messageId);
	}

	/** The receipt of a part that was first sent at `sentAt`. Nothing if no search finds it. */
	async find(
		client: Client,
		row: ListRow,
		part: number,
		sentAt: number,
	): Promise<Receipt | undefined> {
		const { clock, warn } = this.run;
		const taken = (this.taken ??= this.knownIds());
		const request = requestOf(row, part);
		const query = (): string => surelyCovering(queryFor(request), clock.now() - sentAt);
		for (const limit of [SHORT_PAGE, LIMITS.results]) {
			const page = await client
				.search(() => ({ ...row.target, query: query(), limit }), NO_RETRY)
				.catch((error: unknown) => {
					// The API key may lack the right to search, or Semantik may refuse the text as a query.
					if (!['insufficient_scope', 'invalid_request'].includes(factsOf(error).code!))
						throw error;
				});
			if (!page) {
				warn(CANNOT_SEARCH);
				return undefined;
			}
			const copy = page.results.find(
				(each) => !taken.has(each.message_id!) && isCopy(each, request, row.changingNames),
			);
			if (copy?.message_id) {
				taken.add(copy.message_id);
				warn(FOUND);
				return { message_id: copy.message_id };
			}
			if (page.results.length < limit) break;
		}
		warn(SENT_AGAIN);
		return undefined;
	}

	private knownIds(): Set<string> {
		const { rows, record } = this.ledger;
		const receipts = [...rows.values()].flatMap((row) => Object.values(row.receipts));
		return new Set([
			...receipts.map(({ message_id }) => message_id),
			...(record?.messageIds ?? []),
		]);
	}
}

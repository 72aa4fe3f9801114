import type { IDataObject } from 'n8n-workflow';
import type { PublishRequest } from '../../api/client';
import { sleep } from '../../api/clock';
import { LIMITS } from '../../api/limits';
import { backoffMs, REQUEST_RETRY } from '../../api/retry';
import { overLast, writeQuery } from '../../api/semql';
import { cutToBytes } from '../../host/cutText';
import { errorText } from '../../host/problem';
import type { Run } from '../operation';

/** A message is its own best match, so a short page finds it unless it has many copies. */
const SHORT_PAGE = 20;

export interface Published {
	request: PublishRequest;
	messageId: unknown;
	at: number;
}

/**
 * Searches for a message by its own text or vector until it is found or `waitMs` after it was
 * published. The message is stored either way, so the answer is output and never an error.
 */
export async function waitUntilSearchable(
	{ client, clock, signal }: Run,
	{ request, messageId, at }: Published,
	waitMs: number,
): Promise<IDataObject> {
	const { namespace, model, dimensions } = request;
	const [{ text = '', vector }] = request.items;
	const anchor = vector ?? cutToBytes(text.trim(), LIMITS.query.textBytes);
	const own = writeQuery({ any: [{ kind: 'distance', anchor }], all: [], none: [] });
	let limit: number = SHORT_PAGE;
	for (let searches = 1; ; searches++) {
		// With a repeated idempotency key the message may be as old as the service's window.
		const seconds = Math.ceil((clock.now() - at + LIMITS.idempotencyWindowMs) / 1000);
		try {
			const query = overLast(own, seconds);
			const { results } = await client.search({ namespace, model, dimensions, query, limit });
			if (results.some(({ message_id }) => message_id === messageId)) return { searchable: true };
			if (limit === SHORT_PAGE && results.length === limit) {
				limit = LIMITS.results;
				continue;
			}
		} catch (error) {
			return { searchable: false, searchable_reason: errorText(error, 'action') };
		}
		const leftMs = at + waitMs - clock.now();
		if (leftMs <= 0) {
			return { searchable: false, searchable_reason: `Not found within ${waitMs / 1000} s` };
		}
		await sleep(clock, Math.min(leftMs, backoffMs(REQUEST_RETRY, searches + 1)), signal);
	}
}

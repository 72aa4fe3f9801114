import { causeOf, SERVICE_CODES, type Cause } from './errorCodes';
import type { Reply } from './http';
import { parseObject } from './json';

export interface Facts extends Cause {
	status?: number;
	/** The code as the reply gave it, known to us or not. */
	replyCode?: string;
	requestId?: string;
	retryAfterMs?: number;
	/** The service may have carried out the request although we saw a failure. */
	uncertain?: boolean;
	/** It was the trade of a client key for a token that failed. */
	atToken?: boolean;
	/** How often the request was made, if it was given up for that. */
	tries?: number;
}

/**
 * The cause of a failed request. What to do about it depends on where it is shown, and is not
 * known here. Several requests may share one error, so it never changes: `with` makes another.
 */
export class SemantikError extends Error {
	constructor(readonly facts: Readonly<Facts>) {
		super(facts.cause);
	}

	/** What is shared by the whole process may throw the class of another copy of this module. */
	static [Symbol.hasInstance](value: unknown): boolean {
		return value instanceof Error && 'facts' in value;
	}

	with(changes: Partial<Facts>): SemantikError {
		return new SemantikError({ ...this.facts, ...changes });
	}
}

/** Nothing for an error that is not a request's. */
export const factsOf = (error: unknown): Readonly<Partial<Facts>> =>
	error instanceof SemantikError ? error.facts : {};

/** For the `catch` of a search. Semantik may refuse a query for its text alone, which then gives no page. */
export function nothingIfRefused(error: unknown): undefined {
	if (factsOf(error).code !== 'invalid_request') throw error;
}

export const stoppedError = (uncertain = false): SemantikError =>
	new SemantikError({ code: 'stopped', cause: 'The request was stopped', retry: 'no', uncertain });

export function timeoutError(host: string, ms: number, sent: boolean): SemantikError {
	const cause = `${sent ? `The reply from ${host} did not end` : `No connection to ${host} was made`} within ${ms / 1000} s`;
	return new SemantikError({ code: 'network', cause, retry: 'yes', uncertain: sent });
}

/** Text from outside, shortened for an error. */
export const excerpt = (text: string, length = 60): string =>
	text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text;

function retryHintMs(body: Record<string, unknown>, reply: Reply): number | undefined {
	if (typeof body.retry_after_ms === 'number') return Math.max(0, body.retry_after_ms);
	const header = String(reply.headers['retry-after']).trim();
	// A date is measured against the server's own Date header, so that our clock may be wrong.
	const now = Date.parse(String(reply.headers.date)) || Date.now();
	const ms = /^\d+(\.\d+)?$/.test(header) ? Number(header) * 1000 : Date.parse(header) - now;
	return Number.isNaN(ms) ? undefined : Math.max(0, ms);
}

/** Reads either error shape, or a proxy's page. `secret` is cut from whatever the server echoes. */
export function replyError(reply: Reply, secret?: string): SemantikError {
	const { status, headers } = reply;
	const body = parseObject(reply.text) ?? {};
	const quote = (value: unknown): string | undefined =>
		typeof value === 'string' && value !== ''
			? excerpt(secret ? value.replaceAll(secret, '[key]') : value, 400)
			: undefined;
	const platformShape = typeof body.code === 'string';
	const replyCode = quote(platformShape ? body.code : body.error);
	const said = quote(platformShape ? body.error : (body.message ?? body.error_description));
	const retryAfterMs = retryHintMs(body, reply);
	const { code, cause, retry } = causeOf(status, replyCode, retryAfterMs !== undefined);
	const [scope, limit] = [quote(body.scope), quote(body.limit)];
	const which =
		scope || limit ? ` (the ${scope ?? 'account'}'s limit${limit ? ` on ${limit}` : ''})` : '';
	return new SemantikError({
		code,
		cause: cause + which + (said ? `: ${said}` : ''),
		retry,
		status,
		replyCode,
		requestId: quote(body.request_id) ?? quote(headers['x-request-id']),
		retryAfterMs,
		uncertain: code in SERVICE_CODES ? code === 'internal_error' : status < 300 || status >= 500,
	});
}

/** A failure below HTTP. `sent` says whether the request had left. */
export function networkError(error: Error, host: string, sent: boolean): SemantikError {
	if (error instanceof SemantikError) return error;
	const code = 'code' in error ? String(error.code) : error.name;
	if (/^Ssrf/.test(error.name)) {
		const cause = `The egress filter does not allow a connection to ${host}`;
		return new SemantikError({ code: 'blocked', cause, retry: 'no' });
	}
	if (/CERT|SELF_SIGNED|VERIFY_LEAF/.test(code)) {
		const cause = `The certificate of ${host} is not trusted (${code})`;
		return new SemantikError({ code: 'certificate', cause, retry: 'later' });
	}
	const cause = `The connection to ${host} failed (${error.message || code})`;
	return new SemantikError({ code: 'network', cause, retry: 'yes', uncertain: sent });
}

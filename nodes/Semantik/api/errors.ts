import { ERROR_CODES, explainStatus, type Explanation, type Retry } from './errorCodes';
import { parseObject } from './json';
import type { Reply } from './transport';

type ClientCode =
	| 'invalid_input'
	| 'network'
	| 'blocked'
	| 'unexpected_reply'
	| 'reply_too_large'
	| 'stopped'
	| 'trigger_report';

interface Details extends Explanation {
	status?: number;
	requestId?: string;
	retryAfterMs?: number;
	uncertain?: boolean;
}

/** `message` is the cause and `fix` is what to do, both for someone who never read the API. */
export class SemantikError extends Error {
	readonly retry: Retry;
	readonly status?: number;
	readonly requestId?: string;
	readonly retryAfterMs?: number;
	fix: string;
	/** The service may have carried out the request although we saw a failure. */
	uncertain: boolean;

	constructor(
		readonly code: keyof typeof ERROR_CODES | ClientCode,
		details: Details,
	) {
		super(details.cause);
		this.fix = details.fix;
		this.retry = details.retry;
		this.status = details.status;
		this.requestId = details.requestId;
		this.retryAfterMs = details.retryAfterMs;
		this.uncertain = details.uncertain ?? false;
	}

	get description(): string {
		return this.requestId ? `${this.fix} Request ID: ${this.requestId}` : this.fix;
	}
}

export const inputError = (cause: string, fix: string): SemantikError =>
	new SemantikError('invalid_input', { cause, fix, retry: 'no' });

export const stoppedError = (): SemantikError =>
	new SemantikError('stopped', {
		cause: 'The request was stopped',
		fix: 'The execution was cancelled, or another item failed.',
		retry: 'no',
	});

/** Cause and fix as one text, for places that hold only one. */
export function errorText(error: unknown): string {
	if (!(error instanceof Error)) return String(error);
	const description = 'description' in error && error.description;
	return description ? `${error.message.replace(/\.$/, '')}. ${description}` : error.message;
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
	const body = parseObject(reply.text) ?? {};
	const quote = (value: unknown): string | undefined =>
		typeof value === 'string' && value !== ''
			? excerpt(secret ? value.replaceAll(secret, '[key]') : value, 400)
			: undefined;
	const platformShape = typeof body.code === 'string';
	const code = quote(platformShape ? body.code : body.error);
	const said = quote(platformShape ? body.error : (body.message ?? body.error_description));
	const known = code && Object.hasOwn(ERROR_CODES, code) && (code as keyof typeof ERROR_CODES);
	const { cause, fix, retry } = known ? ERROR_CODES[known] : explainStatus(reply.status, !!code);
	return new SemantikError(known || 'unexpected_reply', {
		cause: said ? `${cause}: ${said}` : cause,
		fix: code ? `${fix} Code: ${code}.` : fix,
		retry,
		status: reply.status,
		requestId: quote(body.request_id) ?? quote(reply.headers['x-request-id']),
		retryAfterMs: retryHintMs(body, reply),
		uncertain: known ? known === 'internal_error' : reply.status < 300 || reply.status >= 500,
	});
}

/** A failure below HTTP. `sent` says whether the request had left. */
export function networkError(error: Error, host: string, sent: boolean): SemantikError {
	if (error instanceof SemantikError) return error;
	const code = 'code' in error ? String(error.code) : error.name;
	if (/^Ssrf/.test(error.name)) {
		return new SemantikError('blocked', {
			cause: `n8n's egress filter does not allow a connection to ${host}`,
			fix: 'Check Base URL in the credential, or ask whoever runs this n8n to allow the host.',
			retry: 'no',
		});
	}
	if (/CERT|SELF_SIGNED|VERIFY_LEAF/.test(code)) {
		return new SemantikError('network', {
			cause: `The certificate of ${host} is not trusted (${code})`,
			fix: 'Check Base URL in the credential. For a private authority, set NODE_EXTRA_CA_CERTS for n8n.',
			retry: 'later',
		});
	}
	return new SemantikError('network', {
		cause: `The connection to ${host} failed (${error.message || code})`,
		fix: 'Check Base URL in the credential, and that this server can reach it through any proxy.',
		retry: 'yes',
		uncertain: sent,
	});
}

import type { Auth } from './auth';
import type { Clock } from './clock';
import { replyError, SemantikError, stoppedError } from './errors';
import { USER_AGENT, type Post, type Reply, type Request } from './http';
import { exactInteger, isObject, parseObject, type JsonObject } from './json';
import { LIMITS } from './limits';
import type { Pacer } from './pacer';
import { NO_RETRY, REQUEST_RETRY, Retrier, type RetryPolicy } from './retry';
import { overLast } from './semql';

type Endpoint = keyof typeof LIMITS.bodyBytes;

export interface Account {
	/** Without `/v1` or a trailing slash. */
	baseUrl: string;
	auth: Auth;
}

export interface Target {
	namespace: string;
	model: string;
	dimensions: number;
}

export interface PublishRequest extends Target {
	items: [{ text?: string; vector?: number[] }];
	metadata?: Record<string, string>;
	idempotency_key: string;
	ack?: string;
}

export type Receipt = { message_id: string; epoch?: string; seq?: string };

export interface SearchRequest extends Target {
	query: string;
	limit: number;
	include_vector?: true;
}

export interface SearchResult {
	message_id?: string;
	score?: number;
	namespace?: string;
	content?: string;
	metadata?: Record<string, string>;
	vector?: number[];
}

export interface Page {
	results: SearchResult[];
	/** The service cut the page to stay under its size limit. */
	truncated: boolean;
}

export type Diagnostic = { severity: string; message: string; line: number; col: number };

export type Lint = {
	valid: boolean;
	normalized: string;
	diagnostics: Diagnostic[];
	completions: object[];
};

export interface ClientOptions {
	account: Account;
	post: Post;
	pacer: Pacer;
	clock: Clock;
	/** Once it aborts, no request or retry starts. Requests in flight are the transport's to end. */
	signal: AbortSignal;
}

const listOf = <T>(value: unknown): T[] =>
	(Array.isArray(value) ? value.filter(isObject) : []) as T[];

/** The service leaves `results` out when nothing matched, but then says nothing else either. */
const isPage = (body: JsonObject): boolean =>
	'results' in body
		? !('error' in body) &&
			(body.results === null || (Array.isArray(body.results) && body.results.every(isObject)))
		: Object.keys(body).every((key) => key === 'truncated');

/** Gives nothing for a body that is not its endpoint's reply. */
type Reader<T> = (body: JsonObject, text: string) => T | undefined;

const toReceipt: Reader<Receipt> = ({ message_id, epoch, seq }, text) =>
	typeof message_id === 'string' && message_id !== ''
		? { message_id, epoch: exactInteger(text, 'epoch', epoch), seq: exactInteger(text, 'seq', seq) }
		: undefined;

const toPage: Reader<Page> = (body) =>
	isPage(body)
		? { results: listOf<SearchResult>(body.results), truncated: body.truncated === true }
		: undefined;

const toLint: Reader<Lint> = ({ valid, normalized, diagnostics, completions }) =>
	typeof valid === 'boolean'
		? {
				valid,
				normalized: String(normalized ?? ''),
				diagnostics: listOf<Diagnostic>(diagnostics),
				completions: listOf<object>(completions),
			}
		: undefined;

export class Client {
	private readonly retrier: Retrier;
	private readonly urls: Partial<Record<Endpoint, URL>> = {};

	constructor(private readonly options: ClientOptions) {
		this.retrier = new Retrier(options.clock, options.signal, options.pacer);
	}

	/**
	 * The key makes a retry safe while the service remembers it. `found` is asked before each attempt,
	 * and told whether an earlier one may have been stored. If it gives a receipt, nothing is sent.
	 */
	async publish(
		request: PublishRequest,
		found?: (uncertain: boolean) => Promise<Receipt | undefined> | undefined,
	): Promise<Receipt> {
		const body = encodeBody('publish', request);
		return await this.retrier.run(
			REQUEST_RETRY,
			async (uncertain) =>
				(await found?.(uncertain)) ?? (await this.call('publish', () => body, toReceipt)),
		);
	}

	/** A function is asked at each attempt, for a `WINDOW` that must count from then. */
	async search(
		request: SearchRequest | (() => SearchRequest),
		policy: RetryPolicy = REQUEST_RETRY,
	): Promise<Page> {
		const current = typeof request === 'function' ? request : () => request;
		return await this.retrier.run(policy, () =>
			this.call('search', () => encodeBody('search', current()), toPage),
		);
	}

	async lint(
		request: { query: string; cursor?: number },
		policy: RetryPolicy = REQUEST_RETRY,
	): Promise<Lint> {
		const body = encodeBody('lint', request);
		return await this.retrier.run(policy, () => this.call('lint', () => body, toLint));
	}

	/** If `error` may be the refusal of the user's `query`, gives one that says where the fault is. */
	async locateFault(error: unknown, query: string): Promise<unknown> {
		if (!(error instanceof SemantikError) || error.facts.code !== 'invalid_request') return error;
		// The refusal is the error to show. If lint fails too, it goes out without a position.
		const lint = await this.lint({ query }, NO_RETRY).catch(() => undefined);
		const fault = lint?.diagnostics.find(({ severity }) => severity === 'error');
		if (!fault) return error;
		const cause = `Query has an error at line ${fault.line}, column ${fault.col}: ${fault.message}`;
		return error.with({ code: 'invalid_query', cause });
	}

	/** If `error` refuses a query whose conditions Semantik takes as the plain clauses of `unworded`, gives one that says so. */
	async blameWording(error: unknown, target: Target, unworded: string): Promise<unknown> {
		if (!(error instanceof SemantikError) || error.facts.code !== 'invalid_request') return error;
		const request = { ...target, query: overLast(unworded, 1), limit: 1 };
		if (!(await this.search(request, NO_RETRY).catch(() => undefined))) return error;
		const cause = `Semantik does not take the way in which this node compares a condition with About. ${error.facts.cause}`;
		return error.with({ code: 'wording_refused', cause });
	}

	/** One attempt. `send` throws the reply's error; a token that is refused is renewed once. `body` is asked when the token is there. */
	async authorized<T>(
		endpoint: Endpoint,
		body: () => string,
		send: (request: Request, secret?: string) => Promise<T>,
	): Promise<T> {
		const { account, post, clock, signal } = this.options;
		const url = (this.urls[endpoint] ??= new URL(`${account.baseUrl}/v1/${endpoint}`));
		const attempt = async (renewed: boolean): Promise<T> => {
			const bearer = endpoint === 'lint' ? undefined : await account.auth.bearer(post, clock);
			if (signal.aborted) throw stoppedError();
			const headers: Request['headers'] = {
				'content-type': 'application/json',
				'user-agent': USER_AGENT,
			};
			if (bearer) headers.authorization = `Bearer ${bearer}`;
			return await send({ url, headers, body: body() }, bearer).catch(
				async (error: SemantikError) => {
					const stale = !renewed && error.facts.code === 'unauthorized' && bearer !== undefined;
					if (stale && account.auth.discard(bearer)) return await attempt(true);
					throw error;
				},
			);
		};
		return await attempt(false);
	}

	/** One attempt. */
	private async call<T>(endpoint: Endpoint, body: () => string, read: Reader<T>): Promise<T> {
		return await this.authorized(endpoint, body, async (request, secret) => {
			const reply: Reply = await this.options.post(request);
			const parsed = reply.status === 200 ? parseObject(reply.text) : undefined;
			const result = parsed && read(parsed, reply.text);
			if (!result) throw replyError(reply, secret);
			return result;
		});
	}
}

export function encodeBody(endpoint: Endpoint, request: object): string {
	const body = JSON.stringify(request);
	const bytes = Buffer.byteLength(body);
	if (bytes > LIMITS.bodyBytes[endpoint]) {
		// A publish within the limits of its fields cannot reach its cap, so this is a query.
		const cause = `Query makes a request of ${bytes} bytes; Semantik allows ${LIMITS.bodyBytes[endpoint]}`;
		throw new SemantikError({ code: 'request_too_large', cause, retry: 'no' });
	}
	return body;
}

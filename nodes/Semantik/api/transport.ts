import { EnvHttpProxyAgent, type buildConnector, type Dispatcher } from 'undici';
import { networkError, SemantikError, stoppedError } from './errors';
import type { Post, Reply, Request } from './http';
import { READ_LIMITS } from './limits';

const CONNECT_TIMEOUT_MS = 10_000;
const TCP_KEEPALIVE_AFTER_MS = 30_000;
export const REPLY_TIMEOUT_MS = 30_000;

/** The host's rules for where a connection may go. */
export interface EgressFilter {
	validateUrl(url: URL): Promise<{ ok: true } | { ok: false; error: Error }>;
	createSecureLookup(): Extract<buildConnector.BuildOptions, { lookup?: unknown }>['lookup'];
}

export type Flow = Pick<Dispatcher.DispatchController, 'pause' | 'resume'>;

/** Takes the body of a reply as it arrives, in place of collecting it. */
export type BodyReader = (chunk: Buffer) => void;

/** Kept-alive connections, through the environment's proxy. Aborting `signal` closes them all. */
export class Transport {
	private readonly dispatcher: Dispatcher;
	private readonly allowedOrigins = new Set<string>();

	constructor(
		private readonly signal: AbortSignal,
		private readonly egress?: EgressFilter,
	) {
		// `signal` ends a socket that is still connecting, which destroying the dispatcher does not.
		const socket = {
			signal,
			timeout: CONNECT_TIMEOUT_MS,
			keepAlive: true,
			keepAliveInitialDelay: TCP_KEEPALIVE_AFTER_MS,
		};
		this.dispatcher = new EnvHttpProxyAgent({
			connect: { ...socket, lookup: egress?.createSecureLookup() },
			proxyTls: socket,
			// Proxies commonly allow CONNECT to port 443 alone. An https target is tunnelled regardless.
			proxyTunnel: false,
		});
		signal.addEventListener('abort', () => this.dispatcher.destroy(() => {}), { once: true });
	}

	readonly post: Post = async (request) => await this.send(request, REPLY_TIMEOUT_MS);

	/**
	 * Settles when the reply has ended. `timeoutMs` bounds each silence, and 0 turns it off. If
	 * `claim` returns a reader for the reply, the reader gets the body and `text` stays empty.
	 */
	async send(
		{ url, headers, body }: Request,
		timeoutMs: number,
		claim?: (reply: Reply, flow: Flow) => BodyReader | undefined,
	): Promise<Reply> {
		if (!this.allowedOrigins.has(url.origin)) await this.checkEgress(url);
		if (this.signal.aborted) throw stoppedError();
		return await new Promise((resolve, reject) => {
			const reply: Reply = { status: 0, headers: {}, text: '' };
			const chunks: Buffer[] = [];
			let size = 0;
			let sent = false;
			let reader: BodyReader | undefined;
			this.dispatcher.dispatch(
				{
					origin: url.origin,
					path: url.pathname,
					method: 'POST',
					headers,
					body,
					headersTimeout: timeoutMs,
					bodyTimeout: timeoutMs,
				},
				{
					onRequestStart: () => {
						sent = true;
					},
					onResponseStart: (controller, status, replyHeaders) => {
						reply.status = status;
						reply.headers = replyHeaders;
						reader = claim?.(reply, controller);
					},
					onResponseData: (controller, chunk) => {
						if (reader) return reader(chunk);
						size += chunk.length;
						if (size > READ_LIMITS.replyBytes) return controller.abort(replyTooLarge());
						chunks.push(chunk);
					},
					onResponseEnd: () => {
						reply.text = Buffer.concat(chunks).toString();
						resolve(reply);
					},
					onResponseError: (_controller, error) =>
						reject(this.signal.aborted ? stoppedError() : networkError(error, url.host, sent)),
				},
			);
		});
	}

	/** The secure lookup guards each direct connection. This covers IP addresses and proxies too. */
	private async checkEgress(url: URL): Promise<void> {
		const verdict = await this.egress?.validateUrl(url);
		if (verdict?.ok === false) throw networkError(verdict.error, url.host, false);
		this.allowedOrigins.add(url.origin);
	}
}

const replyTooLarge = (): SemantikError =>
	new SemantikError({
		code: 'unexpected_reply',
		cause: `The reply is over ${READ_LIMITS.replyBytes / 2 ** 20} MiB, more than Semantik ever sends`,
		retry: 'later',
		uncertain: true,
	});

import type { Dispatcher } from 'undici';
import { systemClock, type Clock } from './clock';
import { createDispatcher, proxyFor, type EgressFilter } from './dispatcher';
import { networkError, SemantikError, stoppedError, timeoutError } from './errors';
import type { Post, Reply, Request } from './http';
import { DEADLINES, READ_LIMITS } from './limits';

export type Flow = Pick<Dispatcher.DispatchController, 'pause' | 'resume'>;

/** Takes the body of a reply as it arrives, in place of collecting it. */
export type BodyReader = (chunk: Buffer) => void;

/** May take over the body of a reply, which then has no deadline and no `text`. */
export type Claim = (reply: Reply, flow: Flow) => BodyReader | undefined;

export interface TransportOptions {
	egress?: EgressFilter;
	/** Closes every connection. Without it, each closes when it has been idle. */
	signal?: AbortSignal;
	/** For the deadlines. */
	clock?: Clock;
}

/** Sends requests over kept-alive connections, through the environment's proxy. */
export class Transport {
	private readonly byProxy = new Map<string, Dispatcher>();

	constructor(private readonly options: TransportOptions = {}) {
		options.signal?.addEventListener('abort', () => {
			for (const dispatcher of this.byProxy.values()) dispatcher.destroy(() => {});
		});
	}

	/** For one user of the connections. `signal` ends its requests, and nobody else's. */
	poster(signal: AbortSignal, claim?: Claim): Post {
		const routes = new Map<string, Promise<Dispatcher>>();
		return async (request) => {
			const { origin } = request.url;
			if (!routes.has(origin)) routes.set(origin, this.route(request.url));
			const dispatcher = await routes.get(origin)!.catch((error: unknown) => {
				routes.delete(origin);
				throw error;
			});
			if (signal.aborted) throw stoppedError();
			return await this.send(dispatcher, request, signal, claim);
		};
	}

	private async route(url: URL): Promise<Dispatcher> {
		const { egress, signal } = this.options;
		// The secure lookup guards each direct connection. This covers IP addresses and proxies too.
		const verdict = await egress?.validateUrl(url);
		if (verdict?.ok === false) throw networkError(verdict.error, url.host, false);
		const proxy = proxyFor(url);
		if (!this.byProxy.has(proxy)) this.byProxy.set(proxy, createDispatcher(proxy, egress, signal));
		return this.byProxy.get(proxy)!;
	}

	private async send(
		dispatcher: Dispatcher,
		{ url, headers, body }: Request,
		signal: AbortSignal,
		claim?: Claim,
	): Promise<Reply> {
		const { clock = systemClock } = this.options;
		return await new Promise((resolve, reject) => {
			const reply: Reply = { status: 0, headers: {}, text: '' };
			const chunks: Buffer[] = [];
			let size = 0;
			let reader: BodyReader | undefined;
			/** There from the moment that the request leaves. */
			let sending: Dispatcher.DispatchController | undefined;
			let failure: Error | undefined;
			const stop = (): void => fail(stoppedError(!!sending));
			const release = (): void => {
				cancelDeadline();
				signal.removeEventListener('abort', stop);
			};
			const fail = (error: Error): void => {
				if (failure) return;
				release();
				reject((failure = error));
				sending?.abort(error);
			};
			// undici's own timeouts bound each silence and not the whole, and leave out a proxy's tunnel.
			const deadline = (ms: number): (() => void) =>
				clock.after(ms, () => fail(timeoutError(url.host, ms, !!sending)));
			let cancelDeadline = deadline(DEADLINES.connectMs);
			signal.addEventListener('abort', stop);
			const [method, path] = [body === undefined ? 'GET' : 'POST', url.pathname + url.search];
			dispatcher.dispatch(
				{ origin: url.origin, path, method, headers, body, headersTimeout: 0, bodyTimeout: 0 },
				{
					onRequestStart: (controller) => {
						if (failure) return controller.abort(failure);
						sending = controller;
						cancelDeadline();
						cancelDeadline = deadline(DEADLINES.replyMs);
					},
					onResponseStart: (controller, status, replyHeaders) => {
						reply.status = status;
						reply.headers = replyHeaders;
						reader = claim?.(reply, controller);
						if (reader) cancelDeadline();
					},
					onResponseData: (_controller, chunk) => {
						if (reader) return reader(chunk);
						size += chunk.length;
						if (size > READ_LIMITS.replyBytes) return fail(replyTooLarge());
						chunks.push(chunk);
					},
					onResponseEnd: () => {
						release();
						reply.text = Buffer.concat(chunks).toString();
						resolve(reply);
					},
					onResponseError: (_controller, error) => {
						release();
						failure ??= signal.aborted
							? stoppedError(!!sending)
							: networkError(error, url.host, !!sending);
						reject(failure);
					},
				},
			);
		});
	}
}

const replyTooLarge = (): SemantikError =>
	new SemantikError({
		code: 'unexpected_reply',
		cause: `The reply is over ${READ_LIMITS.replyBytes / 2 ** 20} MiB, more than Semantik ever sends`,
		retry: 'later',
		uncertain: true,
	});

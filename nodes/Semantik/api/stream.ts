import { childController } from './abort';
import { encodeBody, type Client, type Target } from './client';
import { afterUnlessAborted, type Clock } from './clock';
import type { EgressFilter } from './dispatcher';
import { replyError, SemantikError } from './errors';
import { frameReader, type FrameListener } from './frames';
import type { Reply, Request } from './http';
import { DEADLINES, READ_LIMITS } from './limits';
import { SilenceWatch, type Rhythm } from './silence';
import { Transport, type Flow } from './transport';

export interface SubscribeRequest extends Target {
	query: string;
	include_vector?: true;
	group?: string;
}

export interface StreamListener extends Pick<FrameListener, 'match' | 'missed' | 'unreadable'> {
	/** The `subscribed` frame came. Called before any match of this stream. */
	opened(stream: Stream): void;
	/** Bytes came, and all that they hold has been passed on. */
	heard(): void;
}

export interface StreamOptions {
	client: Client;
	request: SubscribeRequest;
	listener: StreamListener;
	clock: Clock;
	/** Closes the stream. */
	signal: AbortSignal;
	egress?: EgressFilter;
	rhythm: Rhythm;
}

/** One subscription on a connection of its own. It never reconnects. */
export class Stream {
	subscriptionId = '';
	/** The service's time when it answered, or this machine's if it did not say. */
	date = 0;
	/** From the request to the `subscribed` frame. */
	setupMs = 0;
	/** Resolves, with the reason as a sentence without its full stop, when an open stream ends. */
	readonly ended: Promise<string>;
	private resolveEnded!: (reason: string) => void;
	private readonly lifetime: AbortController;
	private readonly silence: SilenceWatch;
	private flow?: Flow;

	private constructor(private readonly options: StreamOptions) {
		this.lifetime = childController(options.signal);
		this.silence = new SilenceWatch(options.clock, options.rhythm);
		this.ended = new Promise((resolve) => (this.resolveEnded = resolve));
	}

	/** One attempt. Resolves on the `subscribed` frame; after a rejection nothing was registered. */
	static async open(options: StreamOptions): Promise<Stream> {
		return await options.client.authorized(
			'subscribe',
			() => encodeBody('subscribe', options.request),
			async (request, secret) => await new Stream(options).connect(request, secret),
		);
	}

	/** While paused the socket is not read, and TCP holds the server back. */
	setPaused(paused: boolean): void {
		this.silence.setPaused(paused);
		if (this.lifetime.signal.aborted) return;
		if (paused) this.flow?.pause();
		else this.flow?.resume();
	}

	private async connect(request: Request, secret?: string): Promise<Stream> {
		const { clock, listener, egress } = this.options;
		const { signal } = this.lifetime;
		const startedAt = clock.now();
		return await new Promise((resolve, reject) => {
			let requestId: string | undefined;
			// Only the first call counts, and after `resolve` the rejection is ignored.
			const end = (reason: string, error?: unknown): void => {
				const cause = `The subscription did not start. ${reason}`;
				reject(
					error ?? new SemantikError({ code: 'not_confirmed', cause, retry: 'yes', requestId }),
				);
				this.resolveEnded(reason);
				this.lifetime.abort();
			};
			const cancelDeadline = afterUnlessAborted(clock, DEADLINES.firstFrameMs, signal, () =>
				end(`Semantik did not confirm it within ${DEADLINES.firstFrameMs / 1000} s`),
			);
			const confirm = (id: string): void => {
				if (this.subscriptionId) return;
				this.subscriptionId = id;
				this.setupMs = clock.now() - startedAt;
				cancelDeadline();
				this.silence.start(signal, (seconds) => end(`Nothing arrived for ${seconds} s`));
				listener.opened(this);
				resolve(this);
			};
			const read = frameReader({
				subscribed: confirm,
				// A match that comes before the confirmation confirms the subscription too.
				match: (match) => {
					confirm('a subscription');
					this.silence.matched();
					listener.match(match);
				},
				missed: (count) => this.subscriptionId && listener.missed(count),
				unreadable: (data) =>
					this.subscriptionId &&
					listener.unreadable(secret ? data.replaceAll(secret, '[key]') : data),
				keepalive: () => this.silence.beat(),
				overflow: () =>
					end(`A frame passed the limit of ${READ_LIMITS.frameCharacters} characters`),
			});
			const claim = ({ status, headers }: Reply, flow: Flow): typeof read | undefined => {
				const isStream = /^text\/event-stream/i.test(String(headers['content-type']));
				if (status !== 200 || !isStream) return undefined;
				this.flow = flow;
				this.date = Date.parse(String(headers.date)) || Date.now();
				requestId = headers['x-request-id']?.toString();
				return (chunk) => {
					if (signal.aborted) return;
					this.silence.heard();
					read(chunk);
					if (this.subscriptionId && !signal.aborted) listener.heard();
				};
			};
			request.headers.accept = 'text/event-stream';
			// A proxy that compresses would hold frames back.
			request.headers['accept-encoding'] = 'identity';
			const post = new Transport({ egress, signal }).poster(signal, claim);
			post(request).then(
				(reply) => end('The server closed it', this.flow ? undefined : replyError(reply, secret)),
				(error: Error) => end(error.message, error),
			);
		});
	}
}

import { childController } from './abort';
import { encodeBody, type Client, type Target } from './client';
import { afterUnlessAborted, type Clock } from './clock';
import { replyError, SemantikError } from './errors';
import { frameReader, type FrameListener } from './frames';
import type { Reply, Request } from './http';
import { READ_LIMITS } from './limits';
import { SilenceWatch } from './silence';
import { Transport, type EgressFilter, type Flow } from './transport';

const FIRST_FRAME_MS = 5000;

export interface SubscribeRequest extends Target {
	query: string;
	include_vector?: true;
	group?: string;
}

export interface StreamListener extends Pick<FrameListener, 'match' | 'missed' | 'unreadable'> {
	/** The `subscribed` frame came. Called before any match of this stream. */
	opened(stream: Stream): void;
}

export interface StreamOptions {
	client: Client;
	request: SubscribeRequest;
	listener: StreamListener;
	clock: Clock;
	/** Closes the stream. */
	signal: AbortSignal;
	egress?: EgressFilter;
	/** A silence this long ends the stream. Default: learned from its keepalives. */
	silenceLimitMs?: number;
}

/** One subscription on a connection of its own. It never reconnects. */
export class Stream {
	subscriptionId = '';
	/** When the last byte came. */
	heardAt = 0;
	/** Resolves, with the reason as a sentence without its full stop, when an open stream ends. */
	readonly ended: Promise<string>;
	private resolveEnded!: (reason: string) => void;
	private readonly life: AbortController;
	private readonly silence: SilenceWatch;
	private flow?: Flow;

	private constructor(private readonly options: StreamOptions) {
		this.life = childController(options.signal);
		this.silence = new SilenceWatch(options.clock, options.silenceLimitMs);
		this.ended = new Promise((resolve) => (this.resolveEnded = resolve));
	}

	/** One attempt. Resolves on the `subscribed` frame; after a rejection nothing was registered. */
	static async open(options: StreamOptions): Promise<Stream> {
		return await options.client.authorized(
			'subscribe',
			encodeBody('subscribe', options.request),
			async (request, secret) => await new Stream(options).connect(request, secret),
		);
	}

	/** While paused the socket is not read, and TCP holds the server back. */
	setPaused(paused: boolean): void {
		this.silence.setPaused(paused);
		if (this.life.signal.aborted) return;
		if (paused) this.flow?.pause();
		else this.flow?.resume();
	}

	private async connect(request: Request, secret?: string): Promise<Stream> {
		const { clock, listener, egress } = this.options;
		const { signal } = this.life;
		return await new Promise((resolve, reject) => {
			let requestId: string | undefined;
			// Only the first call counts, and after `resolve` the rejection is ignored.
			const end = (reason: string, error?: unknown): void => {
				const cause = `The subscription did not start. ${reason}`;
				reject(
					error ?? new SemantikError({ code: 'not_confirmed', cause, retry: 'yes', requestId }),
				);
				this.resolveEnded(reason);
				this.life.abort();
			};
			const cancelDeadline = afterUnlessAborted(clock, FIRST_FRAME_MS, signal, () =>
				end(`Semantik did not confirm it within ${FIRST_FRAME_MS / 1000} s`),
			);
			const read = frameReader({
				subscribed: (id) => {
					if (this.subscriptionId) return;
					this.subscriptionId = id;
					cancelDeadline();
					this.silence.start(signal, (seconds) => end(`Nothing arrived for ${seconds} s`));
					listener.opened(this);
					resolve(this);
				},
				match: (match) => listener.match(match),
				missed: (count) => listener.missed(count),
				unreadable: (data) => listener.unreadable(secret ? data.replaceAll(secret, '[key]') : data),
				keepalive: () => this.silence.beat(),
				overflow: () =>
					end(`A frame passed the limit of ${READ_LIMITS.frameCharacters} characters`),
			});
			const claim = ({ status, headers }: Reply, flow: Flow): typeof read | undefined => {
				const isStream = /^text\/event-stream/i.test(String(headers['content-type']));
				if (status !== 200 || !isStream) return undefined;
				this.flow = flow;
				requestId = headers['x-request-id']?.toString();
				return (chunk) => {
					if (signal.aborted) return;
					this.heardAt = clock.now();
					this.silence.heard();
					read(chunk);
				};
			};
			request.headers.accept = 'text/event-stream';
			new Transport(signal, egress).send(request, 0, claim).then(
				(reply) => end('The server closed it', this.flow ? undefined : replyError(reply, secret)),
				(error: Error) => end(error.message, error),
			);
		});
	}
}

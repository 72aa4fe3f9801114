import { childController } from '../../api/abort';
import type { Clock } from '../../api/clock';
import { factsOf, SemantikError } from '../../api/errors';
import type { MatchFrame } from '../../api/frames';
import { Pacer } from '../../api/pacer';
import { processWide } from '../../api/processWide';
import { NO_RETRY, REQUEST_RETRY, Retrier, type RetryPolicy } from '../../api/retry';
import { overLast } from '../../api/semql';
import type { Rhythm } from '../../api/silence';
import { Stream, type StreamListener } from '../../api/stream';
import type { Access, Service } from '../service';
import type { Settings } from '../settings';

/** Someone is waiting for the answer, and n8n multiplies these attempts by its own. */
export const SETUP_RETRY: RetryPolicy = {
	...REQUEST_RETRY,
	longestHintMs: 10_000,
	withinMs: 40_000,
};

/** The triggers that a cap on subscriptions refuses share the tries, so that there is one in this time. */
const TRY_AT_CAP_EVERY_MS = 125;

/** The triggers whose last try was refused by a cap on subscriptions: each one's signal, and its account. */
const atCap = processWide('triggers at a cap', () => new Map<AbortSignal, string>());

export interface StreamsListener extends Pick<StreamListener, 'missed' | 'unreadable'> {
	/** Every stream is open. Nothing else is passed on before this. */
	opened(streams: Streams): void;
	match(match: MatchFrame, query: string): void;
	heard(streams: Streams): void;
}

export interface StreamsParts {
	settings: Pick<Settings, 'includeVector'>;
	service: Service;
	rhythm: Rhythm;
	clock: Clock;
	/** Closes them. */
	signal: AbortSignal;
}

interface Member {
	query: string;
	stream: Stream;
	/** By the monotonic clock: nothing that was published before this has been missed on it. */
	provedUntil: number;
}

const othersAtCap = (trigger: AbortSignal): number =>
	[...atCap.values()].filter((account) => account === atCap.get(trigger)).length - 1;

/** The least wait before the trigger with this signal tries to subscribe again. */
export const waitAtCapMs = (trigger: AbortSignal): number =>
	atCap.has(trigger) ? othersAtCap(trigger) * TRY_AT_CAP_EVERY_MS * (0.75 + Math.random() / 2) : 0;

/**
 * A stream for each query of a source, opened and closed as one. Roles cannot share a stream, since
 * Semantik sets an OR of them a higher bar than each has alone.
 */
export class Streams {
	readonly members: Member[] = [];
	/** Resolves, with the reason, when any of them ends. The others are closed then. */
	readonly ended: Promise<string>;
	/** Ends them all. */
	end!: (reason: string) => void;
	private readonly lifetime: AbortController;

	private constructor(
		private readonly parts: StreamsParts,
		readonly access: Access,
		private readonly listener: StreamsListener,
	) {
		this.lifetime = childController(parts.signal);
		this.ended = new Promise((resolve) => {
			this.end = (reason) => {
				resolve(reason);
				this.lifetime.abort();
			};
		});
	}

	/** Resolves when all are open. After a rejection none is, and the error says what was refused. */
	static async open(
		parts: StreamsParts,
		access: Access,
		listener: StreamsListener,
		policy = NO_RETRY,
	): Promise<Streams> {
		const streams = new Streams(parts, access, listener);
		const [first, ...others] = access.source.queries;
		try {
			// The first stream is opened alone: a fault such as a wrong key would refuse all, and each request is billed.
			await streams.add(first, policy);
			await Promise.all(others.map(async (query) => await streams.add(query, policy)));
		} catch (error) {
			streams.end('It was not opened');
			throw await streams.explain(error);
		}
		atCap.delete(parts.signal);
		return streams;
	}

	get signal(): AbortSignal {
		return this.lifetime.signal;
	}

	get subscriptionIds(): string {
		return this.members.map(({ stream }) => stream.subscriptionId).join(', ');
	}

	get provedUntil(): number {
		return this.members.reduce((first, each) => Math.min(first, each.provedUntil), Infinity);
	}

	setPaused(paused: boolean): void {
		for (const { stream } of this.members) stream.setPaused(paused);
	}

	private async add(query: string, policy: RetryPolicy): Promise<void> {
		const { settings, service, rhythm, clock, signal: trigger } = this.parts;
		const { source, connection } = this.access;
		const { signal, listener, members } = this;
		let member: Member;
		// Frames that come before every stream is open are ignored. They lie in the gap, which is searched.
		const allOpen = (): boolean => members.length === source.queries.length;
		const own: StreamListener = {
			opened: (stream) => {
				members.push((member = { query, stream, provedUntil: clock.now() }));
				void stream.ended.then(this.end);
				if (allOpen()) listener.opened(this);
			},
			heard: () => {
				member.provedUntil = clock.now();
				if (allOpen()) listener.heard(this);
			},
			match: (match) => allOpen() && listener.match(match, query),
			missed: (count) => allOpen() && listener.missed(count),
			unreadable: (data) => allOpen() && listener.unreadable(data),
		};
		const { target, group } = source;
		const options = {
			client: service.client(this.access),
			request: { ...target, query, group, include_vector: settings.includeVector || undefined },
			listener: own,
			egress: connection.egress,
			rhythm,
			clock,
			signal,
		};
		// A pace of its own: a cap on subscriptions is no reason to slow the account's requests.
		await new Retrier(clock, signal, new Pacer(clock)).run(policy, () =>
			Stream.open(options).catch((error: SemantikError) => {
				if (factsOf(error).code !== 'too_many_requests' || signal.aborted) throw error;
				if (!atCap.has(trigger)) trigger.addEventListener('abort', () => atCap.delete(trigger));
				atCap.set(trigger, connection.account.auth.id);
				// A lone trigger may be refused only because its previous stream is still closing, so it retries soon.
				throw othersAtCap(trigger) > 0 ? error.with({ retry: 'later' }) : error;
			}),
		);
	}

	private async explain(error: unknown): Promise<unknown> {
		if (!(error instanceof SemantikError)) return error;
		const { code, cause } = error.facts;
		const { source, query } = this.access;
		const { length } = source.queries;
		if (code === 'stopped' && !this.parts.signal.aborted) {
			const ended = `The subscriptions did not start. ${await this.ended}`;
			return error.with({ code: 'not_confirmed', cause: ended, retry: 'yes' });
		}
		if (code === 'too_many_requests' && length > 1) {
			const needed = `The roles need ${length} subscriptions, one each, and Semantik allowed ${this.members.length}`;
			return error.with({ code: 'roles_at_cap', cause: `${needed}. ${cause}` });
		}
		if (code !== 'invalid_request' || !query) return error;
		const client = this.parts.service.client(this.access);
		const hasTop = query.handWritten && /\)\s*TOP\s+\d/i.test(query.semql);
		// A search takes TOP, and has no group. If it passes, the namespace and the query are sound.
		const request = { ...source.target, query: overLast(query.semql, 1), limit: 1 };
		if ((hasTop || source.group) && (await client.search(request, NO_RETRY).catch(() => undefined)))
			return error.with({ code: hasTop ? 'top_refused' : 'group_refused' });
		if (query.unworded) return await client.blameWording(error, source.target, query.unworded);
		return query.handWritten ? await client.locateFault(error, query.semql) : error;
	}
}

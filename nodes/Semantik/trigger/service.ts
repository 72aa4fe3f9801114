import { clientFor } from '../api/accounts';
import type { Client, SearchRequest, SearchResult } from '../api/client';
import type { Clock } from '../api/clock';
import { digest } from '../api/digest';
import { factsOf, SemantikError } from '../api/errors';
import { largestPage } from '../api/limits';
import { Pacer } from '../api/pacer';
import { processWide } from '../api/processWide';
import { NO_RETRY, REQUEST_RETRY, Retrier, type RetryPolicy } from '../api/retry';
import { overLast } from '../api/semql';
import { Stream, type StreamListener } from '../api/stream';
import { scoresEnough, type QueryText } from '../fields/query';
import type { Connection } from '../host/connection';
import { toTarget } from '../host/target';
import type { Settings } from './settings';
import type { Source } from './state/entries';

/** Someone is waiting for the answer, and n8n multiplies these attempts by its own. */
export const SETUP_RETRY: RetryPolicy = {
	...REQUEST_RETRY,
	longestHintMs: 10_000,
	withinMs: 40_000,
};

/** The triggers that a cap on subscriptions refuses share the tries, so that there is one in this time. */
const TRY_AT_CAP_EVERY_MS = 125;

/** Each is a trigger whose last try such a cap refused, with its account. */
const atCap = processWide('triggers at a cap', () => new Map<object, string>());

export interface RecentPage {
	results: SearchResult[];
	/** More may match than it holds. */
	full: boolean;
	/** How many more it could have held. */
	room: number;
}

export interface RecentSearch {
	/** Asked just before each attempt. */
	seconds(): number;
	/** Default: what the trigger listens to. */
	source?: Source;
	vectors?: boolean;
	/** Default: the largest page there is. */
	limit?: number;
	policy?: RetryPolicy;
}

/** Semantik as one trigger uses it: its query, with the credential as it is saved now. */
export class Service {
	// These three are there once `connect` has succeeded.
	source!: Source;
	query!: QueryText;
	private connection!: Connection;

	constructor(
		private readonly settings: Settings,
		private readonly clock: Clock,
		private readonly signal: AbortSignal,
	) {
		signal.addEventListener('abort', () => atCap.delete(this));
	}

	get connected(): boolean {
		return this.source !== undefined;
	}

	/** Stands for what is listened to. */
	get queryId(): string {
		return this.queryIds[0];
	}

	/** The same, and what format 2 stored, in which a namespace in other capitals counted as another. */
	get queryIds(): string[] {
		const { namespace } = this.source.target;
		return [namespace.toLowerCase(), namespace].map((each) => this.idOf(each, this.source.semql));
	}

	get targetId(): string {
		return this.idOf(this.source.target.namespace.toLowerCase(), '');
	}

	/** Nothing unless `queryId` stands for what is listened to now. In format 1 it also told Catch Up. */
	recognise(queryId = ''): { catchUp?: boolean } | undefined {
		if (this.queryIds.includes(queryId)) return {};
		const { target, semql } = this.source;
		const catchUp = [true, false].find(
			(each) => queryId === this.idOf(target.namespace, semql, each),
		);
		return catchUp === undefined ? undefined : { catchUp };
	}

	/** Reads the credential. Saving one restarts no trigger, so this is also how a new key arrives. */
	async connect(): Promise<void> {
		const connection = await this.settings.readConnection();
		const target = toTarget(connection.defaults, this.settings.ownTarget);
		this.query = this.settings.queryFor(target);
		this.connection = connection;
		const source = { target, semql: this.query.semql };
		if (JSON.stringify(source) !== JSON.stringify(this.source)) this.source = source;
	}

	/** Resolves on the `subscribed` frame. */
	async subscribe(listener: StreamListener, policy = NO_RETRY): Promise<Stream> {
		const { clock, signal } = this;
		const { includeVector, group, silenceLimitMs } = this.settings;
		const { target, semql } = this.source;
		const request = { ...target, query: semql, group, include_vector: includeVector || undefined };
		const { egress, account } = this.connection;
		const options = {
			client: this.client(),
			request,
			listener,
			clock,
			signal,
			egress,
			silenceLimitMs,
		};
		// A pace of its own: a cap on subscriptions is no reason to slow the account's requests.
		const stream = await new Retrier(clock, signal, new Pacer(clock)).run(policy, () =>
			Stream.open(options).catch((error: SemantikError) => {
				if (factsOf(error).code !== 'too_many_requests' || signal.aborted) throw error;
				atCap.set(this, account.auth.id);
				// One trigger may only be meeting its own last stream. Several have met the cap.
				throw this.othersAtCap() > 0 ? error.with({ retry: 'later' }) : error;
			}),
		);
		atCap.delete(this);
		return stream;
	}

	/** The least wait before another try to subscribe. */
	waitAtCapMs(): number {
		return atCap.has(this)
			? this.othersAtCap() * TRY_AT_CAP_EVERY_MS * (0.75 + Math.random() / 2)
			: 0;
	}

	/** For a refusal of the subscription, gives an error that says what in it was refused. */
	async explainRefusal(error: unknown): Promise<unknown> {
		if (!(error instanceof SemantikError) || error.facts.code !== 'invalid_request') return error;
		const { handWritten, semql } = this.query;
		// A search has no group. If it passes, the namespace and the query are sound.
		const sound =
			this.settings.group &&
			(await this.search({ seconds: () => 1, limit: 1 }).catch(() => undefined));
		if (sound) return error.with({ code: 'group_refused' });
		return handWritten ? await this.client().locateFault(error, semql) : error;
	}

	/** A query over the last seconds. */
	async search(search: RecentSearch): Promise<RecentPage> {
		const {
			seconds,
			source = this.source,
			vectors,
			limit = largestPage(vectors),
			policy = NO_RETRY,
		} = search;
		const request = (): SearchRequest => ({
			...source.target,
			query: overLast(source.semql, seconds()),
			limit,
			include_vector: vectors || undefined,
		});
		const keyId = this.connection.account.auth.id;
		const { results, truncated } = await this.client()
			.search(request, policy)
			.catch(async (error: unknown) => {
				if (factsOf(error).code !== 'unauthorized') throw error;
				// The key may have been replaced while the stream was open. Its target waits for the next.
				this.connection = await this.settings.readConnection();
				if (this.connection.account.auth.id === keyId) throw error;
				return await this.client().search(request, policy);
			});
		const room = truncated ? 0 : Math.max(0, limit - results.length);
		// Results are ranked, so once one is below Minimum Score, all that were not sent are too.
		return {
			results,
			room,
			full: room === 0 && scoresEnough(this.settings, results.at(-1)?.score),
		};
	}

	private othersAtCap(): number {
		return [...atCap.values()].filter((account) => account === atCap.get(this)).length - 1;
	}

	private client(): Client {
		return clientFor({ ...this.connection, clock: this.clock, signal: this.signal });
	}

	private idOf(
		namespace: string,
		semql: string,
		last: unknown = this.settings.group ?? '',
	): string {
		return digest(
			this.connection.account.baseUrl,
			{ ...this.source.target, namespace },
			semql,
			last,
		);
	}
}

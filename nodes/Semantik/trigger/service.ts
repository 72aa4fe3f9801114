import { createHash } from 'node:crypto';
import { clientFor } from '../api/accounts';
import type { Client, SearchRequest, SearchResult, Target } from '../api/client';
import type { Clock } from '../api/clock';
import { factsOf } from '../api/errors';
import { LIMITS } from '../api/limits';
import { Pacer } from '../api/pacer';
import { NO_RETRY, REQUEST_RETRY, Retrier, type RetryPolicy } from '../api/retry';
import { overLast } from '../api/semql';
import { Stream, type StreamListener } from '../api/stream';
import { scoresEnough } from '../fields/query';
import type { Connection } from '../host/connection';
import { toTarget } from '../host/target';
import type { Settings } from './settings';

/** Someone is waiting for the answer, and n8n multiplies these attempts by its own. */
export const SETUP_RETRY: RetryPolicy = {
	...REQUEST_RETRY,
	longestHintMs: 10_000,
	withinMs: 40_000,
};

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
	vectors?: boolean;
	/** Default: the largest page there is. */
	limit?: number;
	policy?: RetryPolicy;
}

export const digest = (...values: unknown[]): string =>
	createHash('sha256').update(JSON.stringify(values)).digest('hex').slice(0, 16);

/** Semantik as one trigger uses it: its query, with the credential as it is saved now. */
export class Service {
	private connection: Connection;
	target: Target;

	constructor(
		private readonly settings: Settings,
		private readonly clock: Clock,
		private readonly signal: AbortSignal,
	) {
		this.connection = settings.connection;
		this.target = settings.target;
	}

	/** Stands for what is listened to. A trigger goes on from where it was only with the same. */
	get subject(): string {
		return this.subjectWith(this.settings.group ?? '');
	}

	/** The subject that format 1 stored, which told whether Catch Up was on. */
	subjectInFormat1(catchUp: boolean): string {
		return this.subjectWith(catchUp);
	}

	/** Saving a credential restarts no trigger, so this is how a new key arrives. */
	async rereadCredential(): Promise<void> {
		this.connection = await this.settings.rereadConnection();
		this.target = toTarget(this.connection.defaults, this.settings.ownTarget);
	}

	/** Resolves on the `subscribed` frame. */
	async subscribe(listener: StreamListener, policy = NO_RETRY): Promise<Stream> {
		const { clock, signal, target } = this;
		const { query, group, silenceLimitMs } = this.settings;
		const include_vector = query.includeVector || undefined;
		const request = { ...target, query: query.semql, group, include_vector };
		const { egress } = this.connection;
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
		return await new Retrier(clock, signal, new Pacer(clock)).run(
			policy,
			async () => await Stream.open(options),
		);
	}

	/** For a refusal of SemQL that the user wrote, gives an error that says where the fault is. */
	async locateFault(error: unknown): Promise<unknown> {
		const { handWritten, semql } = this.settings.query;
		return handWritten ? await this.client().locateFault(error, semql) : error;
	}

	/** The trigger's query over the last seconds. */
	async search({
		seconds,
		vectors,
		limit: wanted,
		policy = NO_RETRY,
	}: RecentSearch): Promise<RecentPage> {
		const limit = wanted ?? (vectors ? LIMITS.resultsWithVectors : LIMITS.results);
		const request = (): SearchRequest => ({
			...this.target,
			query: overLast(this.settings.query.semql, seconds()),
			limit,
			include_vector: vectors || undefined,
		});
		const { results, truncated } = await this.client()
			.search(request, policy)
			.catch(async (error: unknown) => {
				if (factsOf(error).code !== 'unauthorized') throw error;
				// The key may have been replaced while the stream was open. Its target waits for the next.
				const refused = this.connection.account.auth.id;
				this.connection = await this.settings.rereadConnection();
				if (this.connection.account.auth.id === refused) throw error;
				return await this.client().search(request, policy);
			});
		const room = truncated ? 0 : Math.max(0, limit - results.length);
		// Results are ranked, so once one is below Minimum Score, all that were not sent are too.
		const weakest = results.at(-1)?.score;
		return { results, room, full: room === 0 && scoresEnough(this.settings.query, weakest) };
	}

	private client(): Client {
		return clientFor({ ...this.connection, clock: this.clock, signal: this.signal });
	}

	private subjectWith(last: unknown): string {
		return digest(this.connection.account.baseUrl, this.target, this.settings.query.semql, last);
	}
}

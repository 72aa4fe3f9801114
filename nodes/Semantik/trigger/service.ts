import { clientFor } from '../api/accounts';
import type { Client, Page, SearchRequest } from '../api/client';
import type { Clock } from '../api/clock';
import { digest } from '../api/digest';
import { factsOf } from '../api/errors';
import { fullSearch, type FullSearch, type Shortfall } from '../api/fullSearch';
import { NO_RETRY, type RetryPolicy } from '../api/retry';
import type { Since } from '../api/window';
import type { QueryText } from '../fields/query';
import type { Connection } from '../host/connection';
import { Problem } from '../host/problem';
import { toTarget } from '../host/target';
import type { Settings } from './settings';
import type { Source } from './store/entries';
import type { ServiceTime } from './store/serviceTime';

/** What one reading of the credential gives. */
export interface Access {
	/** Changes with anything in the credential that matters. */
	id: string;
	connection: Connection;
	source: Source;
	/** Absent with roles. */
	query?: QueryText;
}

export interface SearchSince extends Pick<
	FullSearch,
	'onPage' | 'vectors' | 'minScore' | 'mostSearches' | 'unchecked'
> {
	source: Source;
	/** Default: each of the source's, in turn. */
	queries?: string[];
	/** By Semantik's clock. A function is asked at each request. */
	from: number | (() => number);
	margin?: Since['margin'];
	policy?: RetryPolicy;
}

/** Semantik as one trigger uses it: with the credential as it is saved now, and by Semantik's clock. */
export class Service {
	/** Set once the credential has been read. */
	access!: Access;
	/** Whether Semantik rounds the window of a search up. Absent until a search has needed to know. */
	roundsWindows?: boolean;
	/** Semantik has refused the query of all roles together, so each role is asked instead. */
	refusesRolesTogether = false;

	constructor(
		private readonly settings: Settings,
		private readonly time: ServiceTime,
		private readonly clock: Clock,
		private readonly signal: AbortSignal,
	) {}

	get source(): Source {
		return this.access.source;
	}

	/** Saving a credential restarts no trigger, so this is also how a new key arrives. */
	async readAccess(): Promise<Access> {
		const { readConnection, ownTarget, roles, queryFor, group } = this.settings;
		const connection = await readConnection();
		const target = toTarget(connection.defaults, ownTarget);
		const query = roles ? undefined : queryFor(target);
		const queries = roles?.queries ?? [query!.semql];
		const server = digest(connection.account.baseUrl);
		const sameInAnyCase = { ...target, namespace: target.namespace.toLowerCase() };
		const source = {
			id: digest(server, sameInAnyCase, queries, group),
			server,
			target,
			queries,
			group,
		};
		return { id: digest(connection.account.auth.id, source.id), connection, source, query };
	}

	/** Passes on every match since a time, and gives a reason if it could not. All of a trigger's searches go through here. */
	async searchSince(search: SearchSince): Promise<Shortfall | undefined> {
		const { source, queries = source.queries, from, policy = NO_RETRY } = search;
		if (source.server !== this.source.server) {
			throw new Problem(
				'Those messages are at another Base URL than the credential has now',
				'Put the earlier Base URL and key back into the credential for a while.',
			);
		}
		let [shortfall, hasEnough]: [Shortfall | undefined, boolean | void] = [undefined, false];
		for (const query of queries) {
			if (hasEnough) break;
			const why = await fullSearch({
				...search,
				send: async (request) => await this.send(request, policy),
				target: source.target,
				query,
				since: {
					ageMs: () =>
						this.time.now() - (typeof from === 'number' ? from : from()) + this.time.mayLagMs,
					margin: search.margin,
				},
				onPage: async (results) => (hasEnough = await search.onPage(results)),
			});
			shortfall ??= why;
		}
		return shortfall;
	}

	/** One page. */
	async send(request: () => SearchRequest, policy = NO_RETRY): Promise<Page> {
		const { id } = this.access;
		return await this.client()
			.search(request, policy)
			.catch(async (error: unknown) => {
				if (factsOf(error).code !== 'unauthorized') throw error;
				// The key may have been replaced a moment ago.
				const access = await this.readAccess();
				if (access.id === id || access.source.id !== this.source.id) throw error;
				this.access = access;
				return await this.client().search(request, policy);
			});
	}

	client({ connection } = this.access): Client {
		return clientFor({ ...connection, clock: this.clock, signal: this.signal });
	}
}

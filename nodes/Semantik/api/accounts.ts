import { Client, type Account } from './client';
import type { Clock } from './clock';
import type { EgressFilter } from './dispatcher';
import { Pacer } from './pacer';
import { processWide } from './processWide';
import { Transport } from './transport';

/** By then an unused account has no connection left, and its pace says nothing. */
const FORGOTTEN_AFTER_MS = 600_000;

interface Shared {
	egress?: EgressFilter;
	clock: Clock;
	transport: Transport;
	pacer: Pacer;
	usedAt: number;
}

/** What all executions and triggers of an account share in this process. The last used comes last. */
const accounts = processWide('accounts', () => new Map<string, Shared[]>());

export interface Use {
	account: Account;
	egress?: EgressFilter;
	clock: Clock;
	/** Once it aborts, no request or retry starts. */
	signal: AbortSignal;
	/** Ends the requests in flight too. Default: `signal`. */
	cut?: AbortSignal;
}

/** A client on the account's connections and at its pace. Another key or address has its own. */
export function clientFor({ account, egress, clock, signal, cut = signal }: Use): Client {
	const key = `${account.auth.id} ${account.baseUrl}`;
	const all = accounts.get(key) ?? [];
	let shared = all.find((it) => it.egress === egress && it.clock === clock);
	if (!shared) {
		shared = {
			egress,
			clock,
			transport: new Transport({ egress }),
			pacer: new Pacer(clock),
			usedAt: 0,
		};
		all.push(shared);
	}
	shared.usedAt = clock.now();
	accounts.delete(key);
	accounts.set(key, all);
	for (const [oldKey, old] of accounts) {
		if (old.some((it) => it.clock.now() - it.usedAt < FORGOTTEN_AFTER_MS)) break;
		accounts.delete(oldKey);
	}
	const { transport, pacer } = shared;
	return new Client({ account, post: transport.poster(cut), pacer, clock, signal });
}

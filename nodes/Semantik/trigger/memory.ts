import { Problem } from '../host/problem';
import { isObject } from '../api/json';
import { SeenIds } from './seenIds';

/** n8n writes the whole of the static data on every execution, so this stays small. */
export const STORED_IDS = 200;

/** What a trigger keeps in static data. */
export type StoredState = {
	version: 1;
	/** Workflow and node. A copy of the workflow may carry the state along, and must not use it. */
	owner: string;
	/** Stands for the query and target that Catch Up may continue. */
	subject: string;
	/** Every match that was read after this time and ran is in `ids`. */
	since: number;
	savedAt: number;
	ids: string[];
};

/** What one trigger node knows about the matches that it has run. */
export class Memory {
	readonly seen = new SeenIds();
	subject = '';
	/** Catch Up never looks further back: before this, nobody listened or the ids are forgotten. */
	floor = 0;
	/** The same for the stored ids alone. */
	since = 0;
	private recent: Array<{ id: string; readAt: number }> = [];

	constructor(
		private readonly owner = '',
		stored?: unknown,
	) {
		if (!isObject(stored) || stored.owner !== owner) return;
		if (stored.version !== 1) {
			throw new Problem(
				`This trigger's saved state has format ${stored.version}, from a later n8n-nodes-semantik`,
				'Update the package, or rename the node to start without the state.',
			);
		}
		const { subject, since, savedAt, ids } = stored as StoredState;
		this.subject = subject;
		this.floor = this.since = since;
		for (const id of ids) this.seen.add(id);
		this.ran(ids.map((id) => ({ id, readAt: savedAt })));
	}

	/** A first subscription: what came before it is not this trigger's to catch up on. */
	begin(subject: string, now: number): void {
		this.subject = subject;
		this.floor = this.since = now;
	}

	ran(matches: Array<{ id: string; readAt: number }>): void {
		for (const { id, readAt } of matches) this.recent.push({ id, readAt });
		for (const { readAt } of this.recent.splice(0, Math.max(0, this.recent.length - STORED_IDS))) {
			this.since = Math.max(this.since, readAt);
		}
	}

	toStored(now: number): StoredState {
		const { owner, subject, since } = this;
		return {
			version: 1,
			owner,
			subject,
			since,
			savedAt: now,
			ids: this.recent.map(({ id }) => id),
		};
	}
}

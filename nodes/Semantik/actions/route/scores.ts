import type { Target } from '../../api/client';
import { sleep } from '../../api/clock';
import { fullSearch } from '../../api/fullSearch';
import { INDEX_WAIT_MS } from '../../api/margins';
import { SHORTFALLS } from '../../host/advice';
import { Problem } from '../../host/problem';
import { askEachRole, type Scores } from '../../roles/choice';
import type { Roles } from '../../roles/form';
import type { Run } from '../operation';
import { Searchable, UNSEARCHABLE, type Published } from '../publish/searchable';

/** The index takes about this long, so an earlier search would be billed for nothing. */
const FIRST_WAIT_MS = 500;
/** A sweep searches each role once. From one sweep to the next while the index catches up: this, or a share of the wait so far. */
const BETWEEN_SWEEPS = { leastMs: 300, share: 1 / 3 };

/** An item that is stored, and waits for its role. */
export interface StoredItem extends Published {
	item: number;
	firstSentAt: number;
	scores: Scores;
	/** A search has found it, so it is in the index. */
	isSeen?: boolean;
	/** Why a search for its own text did not find it. */
	notFound?: string;
	/** Why no search will ever show that it is in the index. Unless a role's search finds it, it goes to Other. */
	unsearchable?: string;
	/** Every role that it fits has given its score. */
	isScored?: boolean;
	error?: unknown;
}

/**
 * Finds the scores of `all`, which have one credential, target and set of roles. That a role's search
 * lacks a message means that it does not fit, but only if the message was in the index by then. So an
 * item is scored by the sweep after the one that first saw it. Those that fit no role are
 * in no sweep, and each is searched for by its own text.
 */
export async function findScores(
	run: Run,
	roles: Roles,
	target: Target,
	all: StoredItem[],
): Promise<void> {
	const { clock, signal, loop, send } = run;
	const searchable = new Searchable(run);
	const startedAt = clock.now();
	const from = all.reduce((first, each) => Math.min(first, each.from), Infinity);
	let pending = all;

	async function waitForOwnText(some: StoredItem[]): Promise<void> {
		const waitOf = ({ waitMs }: StoredItem): number =>
			Math.max(0, startedAt + waitMs - clock.now());
		await loop.each(some.length, (index) =>
			searchable.expect(some[index].item, 0, { ...some[index], waitMs: waitOf(some[index]) }),
		);
		await loop.all(some, async (each) => {
			const { searchable: isFound, searchable_reason: reason } = (await searchable.wait(
				each.item,
				0,
			))!;
			if (isFound) each.isSeen = true;
			else if (reason === UNSEARCHABLE) each.unsearchable = UNSEARCHABLE;
			else each.notFound = isFound === null ? `${reason}. ` : '';
		});
	}

	/** Returns how many it has seen for the first time. */
	async function sweep(): Promise<number> {
		const seenBefore = pending.filter(({ isSeen }) => isSeen);
		const scores = new Map<string, Scores>();
		// Under one Idempotency Key, several items are one message.
		for (const each of pending)
			scores.set(each.messageId, (each.scores = scores.get(each.messageId) ?? each.scores));
		const uncertain = await askEachRole(
			roles,
			scores,
			async (query, onPage) =>
				await fullSearch({
					send: async (request) =>
						await send(all[0].item, target, async (client) => await client.search(request)),
					target,
					query,
					since: { ageMs: () => clock.now() - from, margin: 'longest' },
					onPage,
				}),
		);
		for (const each of seenBefore) {
			const shortfall = uncertain.get(each.messageId);
			if (shortfall)
				each.error = new Problem(
					'Its role cannot be known for certain',
					`${SHORTFALLS[shortfall]} Route fewer items at a time.`,
				);
			else each.isScored = true;
		}
		const seenNow = pending.filter(({ isSeen, scores: own }) => !isSeen && own.size > 0);
		for (const each of seenNow) each.isSeen = true;
		return seenNow.length;
	}

	function giveUp(each: StoredItem): void {
		// Else a text that Semantik never finds would fail every Retry.
		if (clock.now() - each.firstSentAt > INDEX_WAIT_MS) {
			each.unsearchable = `Semantik has not made this text searchable within ${INDEX_WAIT_MS / 60_000} minutes`;
			return;
		}
		each.error = new Problem(
			`It did not become searchable within ${each.waitMs / 1000} s, so its role is not known`,
			`${each.notFound}Try again in a few minutes, or raise Wait for Search in Options.`,
		);
	}

	await sleep(clock, FIRST_WAIT_MS, signal);
	// A sweep costs a search for each role, so it pays only for more items than there are roles.
	// Then the sweeps begin when the last searchable item is found.
	if (all.length <= roles.queries.length) await waitForOwnText(all);
	else {
		for (const last of all.toReversed()) {
			await waitForOwnText([last]);
			if (!last.unsearchable) break;
		}
	}
	while (pending.length > 0 && !signal.aborted) {
		const newlySeen = await sweep();
		for (const each of pending)
			if (!each.isSeen && each.notFound !== undefined && clock.now() >= startedAt + each.waitMs)
				giveUp(each);
		pending = pending.filter(({ isScored, error }) => !isScored && !error);
		if (pending.every(({ isSeen, unsearchable }) => unsearchable && !isSeen)) {
			for (const each of pending) each.isScored = true;
			return;
		}
		const unseen = pending.filter(({ isSeen, unsearchable }) => !isSeen && !unsearchable);
		const untried = unseen.filter(({ notFound }) => notFound === undefined);
		if (untried.length > 0 && (newlySeen === 0 || untried.length <= roles.queries.length))
			await waitForOwnText(untried);
		else if (unseen.length > 0)
			await sleep(
				clock,
				Math.max(BETWEEN_SWEEPS.leastMs, (clock.now() - startedAt) * BETWEEN_SWEEPS.share),
				signal,
			);
	}
}

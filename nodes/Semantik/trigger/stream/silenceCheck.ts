import { sleep, type Clock } from '../../api/clock';
import { INDEX_WAIT_MS } from '../../api/margins';
import { REQUEST_RETRY } from '../../api/retry';
import type { Service } from '../service';
import type { TriggerState } from '../store/state';
import type { Streams } from './streams';

// Without keepalives a dead stream looks like a quiet one. So a long silence is checked by a search:
// a message that it finds and the stream never brought suggests that the stream is dead. It is no proof,
// since the message may be a weak match, or one from before the stream that was indexed late.

/** Each check is billed, so the wait for the next doubles while the silence lasts. */
const CHECK_AFTER_MS = { first: 600_000, longest: 3_600_000 };
/** A message that was published just now gets this long to arrive. */
const ON_ITS_WAY_MS = 10_000;

export interface SilenceCheckParts {
	service: Service;
	state: TriggerState;
	clock: Clock;
}

/**
 * Resolves with true when the streams seem to have missed a message, and with false when they end.
 * `trusted` says that there is no need to check for now.
 */
export async function checkSilence(
	{ service, state, clock }: SilenceCheckParts,
	streams: Streams,
	trusted: () => boolean,
): Promise<boolean> {
	const { signal, members, access } = streams;
	const { matches, time } = state;
	for (let waitMs = CHECK_AFTER_MS.first; !signal.aborted;) {
		await sleep(clock, waitMs, signal);
		const checkedAt = clock.now();
		const silent = members.filter(
			({ provedUntil }) => checkedAt - provedUntil >= CHECK_AFTER_MS.first,
		);
		// If none is silent yet, the next look is when the quietest would be.
		waitMs =
			silent.length === 0
				? streams.provedUntil + CHECK_AFTER_MS.first - checkedAt
				: Math.min(2 * Math.max(waitMs, CHECK_AFTER_MS.first), CHECK_AFTER_MS.longest);
		for (const member of signal.aborted || trusted() ? [] : silent) {
			const unheard = new Set<string>();
			const failure = await service
				.searchSince({
					source: access.source,
					queries: [member.query],
					from: time.at(member.provedUntil),
					policy: REQUEST_RETRY,
					onPage(results) {
						for (const { message_id: id } of results) if (id && !matches.knows(id)) unheard.add(id);
						return unheard.size > 0;
					},
				})
				.catch(() => 'failed');
			if (unheard.size > 0) await sleep(clock, ON_ITS_WAY_MS, signal);
			if ([...unheard].some((id) => !matches.knows(id))) return !signal.aborted;
			// Without this step, a role that is quiet for months would make every gap of the others that long.
			if (!failure && unheard.size === 0)
				member.provedUntil = Math.max(member.provedUntil, checkedAt - INDEX_WAIT_MS);
		}
	}
	return false;
}

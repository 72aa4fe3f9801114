import { sleep, type Clock } from '../../api/clock';
import { REQUEST_RETRY } from '../../api/retry';
import type { Service } from '../service';
import type { Settings } from '../settings';
import type { TriggerState } from '../store/state';
import type { Streams } from './streams';

// Without keepalives a dead stream looks like a quiet one. So a long silence is checked by a search:
// a message that it finds and the stream never brought shows that the stream is dead.

/** Each check is billed, so the wait for the next doubles while the silence lasts. */
const CHECK_AFTER_MS = { first: 600_000, longest: 3_600_000 };
/** A message that was published just now gets this long to arrive. */
const ON_ITS_WAY_MS = 10_000;
/** A search may have a lower bar than a stream. It cannot be as much lower as to explain this score. */
const CLEAR_SCORE = 0.5;

export interface SilenceCheckParts {
	settings: Pick<Settings, 'indexWaitMs'>;
	service: Service;
	state: TriggerState;
	clock: Clock;
}

/**
 * Resolves when the streams have missed a message: `surely`, or `maybe` if it is so weak a match that
 * they may have been right. `trusted` says that there is no need to check for now.
 */
export async function checkSilence(
	{ settings, service, state, clock }: SilenceCheckParts,
	streams: Streams,
	trusted: () => boolean,
): Promise<'surely' | 'maybe' | undefined> {
	const { signal, members, access } = streams;
	const { matches, time } = state;
	for (let waitMs = CHECK_AFTER_MS.first; !signal.aborted;) {
		await sleep(clock, waitMs, signal);
		const checkedAt = clock.now();
		const silent = members.filter(
			({ provedUntil }) => checkedAt - provedUntil >= CHECK_AFTER_MS.first,
		);
		waitMs =
			silent.length > 0 ? Math.min(2 * waitMs, CHECK_AFTER_MS.longest) : CHECK_AFTER_MS.first;
		for (const member of signal.aborted || trusted() ? [] : silent) {
			const unheard = new Map<string, number>();
			const failure = await service
				.searchSince({
					source: access.source,
					queries: [member.query],
					from: time.at(member.provedUntil),
					policy: REQUEST_RETRY,
					onPage(results) {
						for (const { message_id: id, score = 0 } of results)
							if (id && !matches.knows(id)) unheard.set(id, score);
						return unheard.size > 0;
					},
				})
				.catch(() => 'failed');
			if (unheard.size > 0) await sleep(clock, ON_ITS_WAY_MS, signal);
			const scores = [...unheard].flatMap(([id, score]) => (matches.knows(id) ? [] : [score]));
			if (scores.length > 0) return Math.max(...scores) >= CLEAR_SCORE ? 'surely' : 'maybe';
			// Else a role that is quiet for months would make every gap of the others that long.
			if (!failure && unheard.size === 0)
				member.provedUntil = Math.max(member.provedUntil, checkedAt - settings.indexWaitMs);
		}
	}
	return undefined;
}

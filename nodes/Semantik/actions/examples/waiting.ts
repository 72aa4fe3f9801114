import { sleep } from '../../api/clock';
import { stoppedError } from '../../api/errors';
import { backoffMs, REQUEST_RETRY } from '../../api/retry';
import type { Problem } from '../../host/problem';
import type { Run } from '../operation';

/** The node waits this long for Semantik to make what it has stored searchable. */
export const WAIT_MS = 120_000;

export type Wait = (isFound: () => Promise<boolean>) => Promise<void>;

/** Gives a call that asks `isFound` again and again. All its uses share one time limit, which begins now. */
export function startWaiting({ clock, signal }: Run, tooLate: Problem): Wait {
	const until = clock.now() + WAIT_MS;
	return async (isFound) => {
		for (let tries = 1; ; tries++) {
			const isLastTry = clock.now() >= until;
			if (await isFound()) return;
			if (isLastTry) throw tooLate;
			await sleep(clock, backoffMs(REQUEST_RETRY, tries + 1), signal);
			if (signal.aborted) throw stoppedError();
		}
	};
}

import { sleep, type Clock } from '../../api/clock';
import { Problem } from '../../host/problem';
import type { Reporter } from '../reports/reporter';
import { keptOldCredential } from '../reports/words';
import type { Access, Service } from '../service';
import type { Streams } from './streams';

/** n8n does not tell a trigger that its credential was saved, so the credential is read this often. */
const READ_EVERY_MS = 30_000;
/** A credential that Semantik refused is tried again after this long, unless it is changed. */
const AFTER_REFUSAL_MS = 300_000;

export interface RenewalParts {
	service: Service;
	reporter: Reporter;
	clock: Clock;
}

/**
 * For as long as `streams` are open, calls `renew` with each credential that is saved anew. If that
 * rejects, the streams stay, and the user is told once.
 */
export async function watchCredential(
	{ service, reporter, clock }: RenewalParts,
	streams: Streams,
	renew: (access: Access) => Promise<void>,
): Promise<void> {
	const { signal } = streams;
	let refused: { what: string; at: number } | undefined;
	for (
		await sleep(clock, READ_EVERY_MS, signal);
		!signal.aborted;
		await sleep(clock, READ_EVERY_MS, signal)
	) {
		let access: Access | undefined;
		try {
			access = await service.readAccess();
			if (signal.aborted || access.id === streams.access.id) continue;
			if (access.id === refused?.what && clock.now() - refused.at < AFTER_REFUSAL_MS) continue;
			return await renew(access);
		} catch (error) {
			// Any other error in reading is n8n's, as when its database is away.
			if (signal.aborted || !(access || error instanceof Problem)) continue;
			const what = access?.id ?? (error as Problem).message;
			if (what !== refused?.what) reporter.send(keptOldCredential(error));
			refused = { what, at: clock.now() };
		}
	}
}

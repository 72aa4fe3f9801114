import { sleep, type Clock } from '../../api/clock';
import { factsOf } from '../../api/errors';
import { USER_AGENT } from '../../api/http';
import type { EgressFilter } from '../../api/dispatcher';
import { Transport } from '../../api/transport';

/** A little under a minute, so that a monitor which expects a call each minute is not kept waiting. */
const EVERY_MS = 50_000;
/** While all is not well it is asked this often, so that the all-clear comes soon. */
const ASK_AGAIN_MS = 5000;

export interface HeartbeatParts {
	url: URL;
	isWell(): boolean;
	egress(): EgressFilter | undefined;
	log(line: string): void;
	clock: Clock;
	signal: AbortSignal;
}

/** Gives what went wrong, if anything did, in words that do not hold the address. */
export async function callMonitor(
	transport: Transport,
	url: URL,
	signal: AbortSignal,
): Promise<string | undefined> {
	return await transport
		.poster(signal)({ url, headers: { 'user-agent': USER_AGENT } })
		.then(
			({ status }) => (status < 300 ? undefined : `status ${status}`),
			(error: unknown) => factsOf(error).code ?? 'error',
		);
}

/** Calls the user's monitor for as long as all is well. The address is a secret, so no line of the log has it. */
export async function sendHeartbeats(parts: HeartbeatParts): Promise<void> {
	const { url, isWell, egress, log, clock, signal } = parts;
	let transport: Transport | undefined;
	let lastFault: string | undefined;
	while (!signal.aborted) {
		const well = isWell();
		const next = sleep(clock, well ? EVERY_MS : ASK_AGAIN_MS, signal);
		if (well) {
			transport ??= new Transport({ egress: egress(), signal });
			const fault = await callMonitor(transport, url, signal);
			if (fault && fault !== lastFault && !signal.aborted)
				log(`could not call its Heartbeat URL (${fault})`);
			lastFault = fault;
		}
		await next;
	}
}

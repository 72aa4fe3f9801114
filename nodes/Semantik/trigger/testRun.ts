import type {
	IDataObject,
	IExecuteFunctions,
	INodeExecutionData,
	ITriggerFunctions,
} from 'n8n-workflow';
import { childController } from '../api/abort';
import type { Clock } from '../api/clock';
import { stoppedError } from '../api/errors';
import type { Parameters } from '../host/parameters';
import { Memory } from './memory';
import { readSettings } from './settings';
import { Subscription, type Host } from './subscription';

/**
 * The editor's test: waits for the first match or batch. It has its own seen ids, and stays out of
 * the group, where it would take messages from the published workflow.
 */
export async function listenOnce(
	context: IExecuteFunctions | ITriggerFunctions,
	parameters: Parameters,
	clock: Clock,
	stop?: AbortSignal,
): Promise<INodeExecutionData[]> {
	const settings = {
		...(await readSettings(context, parameters)),
		group: undefined,
		reopen: false,
		catchUpDelayMs: undefined,
	};
	if (stop?.aborted) throw stoppedError();
	const life = childController(stop);
	let subscription: Subscription | undefined;
	try {
		const items = await new Promise<IDataObject[]>((resolve, reject) => {
			life.signal.addEventListener('abort', () => reject(stoppedError()));
			const host: Host = { run: async (batch) => resolve(batch), report: reject };
			subscription = new Subscription(settings, new Memory(), host, clock);
			subscription.open().catch(reject);
		});
		return items.map((json) => ({ json }));
	} finally {
		life.abort();
		await subscription?.close();
	}
}

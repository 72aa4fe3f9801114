import type { IDataObject, INodeExecutionData, IRun, ITriggerFunctions } from 'n8n-workflow';
import { sleep, type Clock } from '../api/clock';
import { Problem } from '../host/problem';
import { isObject } from '../api/json';
import { toNodeError } from '../host/nodeError';
import type { Host } from './subscription';

/** Where n8n does not say when an execution ends, each is taken to last this long. */
const ASSUMED_EXECUTION_MS = 1000;
const REPORT_KEY = 'semantik_report';

/** When a worker dies, n8n stores a failure without its items, so only we can say which they were. */
function throwIfLost(run: IRun | undefined): void {
	const { error, lastNodeExecuted } = run?.data.resultData ?? {};
	if (error && !lastNodeExecuted) throw error;
}

/** `beforeEmit` is the moment to write static data, which n8n saves on each emit. */
export function triggerHost(
	context: ITriggerFunctions,
	clock: Clock,
	closed: AbortSignal,
	beforeEmit: () => void,
): Host {
	const node = context.getNode();
	let tellsEnd = true;

	async function run(items: IDataObject[]): Promise<void> {
		const data = [items.map((json) => ({ json }))];
		const done = tellsEnd ? context.helpers.createDeferredPromise<IRun>() : undefined;
		beforeEmit();
		context.emit(data, undefined, done);
		await (done?.promise.then(throwIfLost) ?? sleep(clock, ASSUMED_EXECUTION_MS, closed)).catch(
			async (error: Error) => {
				// A cancelled execution did start, and the list of executions shows it.
				if (/Cancelled/.test(error.name + error.constructor.name)) return;
				// n8n's new engine refuses the promise before it starts anything.
				if (!/^Engine 2\.0 .* waits/.test(error.message)) throw error;
				tellsEnd = false;
				await run(items);
			},
		);
	}

	function report(error: Problem): void {
		// `emitError` would not do: it stores no execution, and n8n answers it by reconnecting.
		if (typeof context.saveFailedExecution === 'function') {
			return context.saveFailedExecution(toNodeError(node, error));
		}
		// n8n 1.123 lacks that call. There the report starts an execution, which `carriedReport` fails.
		context.emit([[{ json: { [REPORT_KEY]: { cause: error.message, fix: error.description } } }]]);
	}

	return { run, report };
}

/** The report that these emitted items stand for, if they are not matches. */
export function carriedReport(items: INodeExecutionData[]): Problem | undefined {
	const carried = items[0]?.json[REPORT_KEY];
	if (!isObject(carried)) return undefined;
	const { cause, fix } = carried as { cause: string; fix: string };
	return new Problem(cause, fix);
}

import type { IDataObject, IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';
import { childController } from '../api/abort';
import { Client } from '../api/client';
import { sleep, systemClock, type Clock } from '../api/clock';
import { errorText, stoppedError } from '../api/errors';
import { Transport } from '../api/transport';
import { readConnection } from '../fields/connection';
import { readNumberOption } from '../fields/layout';
import { toNodeError } from '../fields/nodeError';
import { Parameters } from '../fields/parameters';
import { CONCURRENCY, type ItemRunner, type Operation } from './operation';

/** Expressions are evaluated synchronously, so the rest of n8n gets a turn this often. */
const LONGEST_TURN_MS = 25;

/** Runs `work` for each index in order, `concurrency` at a time, until `signal` aborts. */
async function forEachItem(
	count: number,
	concurrency: number,
	signal: AbortSignal,
	work: (item: number) => Promise<void>,
): Promise<void> {
	let next = 0;
	let turnEndsAt = performance.now() + LONGEST_TURN_MS;
	let pause: Promise<void> | undefined;
	const worker = async (): Promise<void> => {
		while (next < count && !signal.aborted) {
			if (performance.now() < turnEndsAt) {
				await work(next++);
				continue;
			}
			await (pause ??= sleep(systemClock, 0, signal).then(() => {
				pause = undefined;
				turnEndsAt = performance.now() + LONGEST_TURN_MS;
			}));
		}
	};
	await Promise.all(Array.from({ length: Math.min(concurrency, count) }, worker));
}

/** The loop that every operation shares: bounded concurrency, input order, Continue On Fail. */
export async function runItems(
	context: IExecuteFunctions,
	operation: Operation,
	clock: Clock,
): Promise<INodeExecutionData[]> {
	const node = context.getNode();
	const items = context.getInputData();
	const parameters = new Parameters(
		node,
		(path, item) => context.getNodeParameter(path, item),
		items,
	);
	// `life` ends the requests in flight. `starting` only keeps new ones from starting, so that after
	// a failure those in flight finish, and the error can say what became of them.
	const life = childController(context.getExecutionCancelSignal());
	const starting = childController(life.signal);
	const outputs = new Array<IDataObject[]>(items.length);
	const failed = new Set<number>();
	const warnings = new Set<string>();
	let failure: { error: unknown; item?: number } | undefined;
	let runner: ItemRunner | undefined;

	const fail = (error: unknown, item: number): void => {
		failed.add(item);
		// n8n routes an item to the error output only if `error` is all that it holds.
		outputs[item] = [{ error: errorText(error) }];
		if (context.continueOnFail()) return;
		failure ??= { error, item };
		starting.abort();
	};
	try {
		const { account, egress, target } = await readConnection(context, parameters);
		const { signal } = starting;
		const { post } = new Transport(life.signal, egress);
		const client = new Client({ account, post, clock, signal });
		const warn = (message: string): void => void warnings.add(message);
		const concurrency = readNumberOption(parameters, CONCURRENCY);
		runner = operation.start({ context, items, parameters, client, clock, signal, target, warn });
		const { run, finish } = runner;
		await forEachItem(items.length, concurrency, signal, async (item) => {
			try {
				outputs[item] = await run(item);
			} catch (error) {
				fail(error, item);
			}
		});
		if (finish) {
			await forEachItem(items.length, concurrency, signal, async (item) => {
				if (!failed.has(item)) await finish(item, outputs[item]);
			});
		}
		if (life.signal.aborted) failure = { error: stoppedError() };
	} catch (error) {
		// Thrown from here with Continue On Fail, n8n would pass the input on as if it had succeeded.
		if (context.continueOnFail()) items.forEach((_, item) => fail(error, item));
		else failure = { error };
	} finally {
		life.abort();
	}

	if (failure) {
		const error = toNodeError(node, failure.error, failure.item);
		error.description = [error.description, runner?.progress?.()].filter(Boolean).join(' ');
		throw error;
	}
	if (failed.size === 0) runner?.succeeded?.();
	for (const message of warnings) {
		context.addExecutionHints({ message, type: 'warning', location: 'outputPane' });
	}
	return outputs.flatMap((output, item) => output.map((json) => ({ json, pairedItem: { item } })));
}

import type { IDataObject, IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';
import { childController } from '../api/abort';
import { clientFor } from '../api/accounts';
import type { Target } from '../api/client';
import { sleep, type Clock } from '../api/clock';
import { stoppedError } from '../api/errors';
import { readCredentialType } from '../fields/connection';
import { readOwnTarget, targetOptions } from '../fields/target';
import { readConnection } from '../host/connection';
import { toNodeError } from '../host/nodeError';
import { Parameters } from '../host/parameters';
import { errorText, explain } from '../host/problem';
import { toTarget } from '../host/target';
import { chosenOperation } from './menu';
import { CONCURRENCY, type ItemRunner } from './operation';

const TARGET_PATHS = targetOptions.map(({ path }) => path);

/** Expressions are evaluated synchronously, so the rest of n8n gets a turn this often. */
const LONGEST_TURN_MS = 25;

/** Runs `work` for each index in order, `concurrency` at a time, until `signal` aborts. */
async function forEachItem(
	count: number,
	concurrency: number,
	{ clock, signal }: { clock: Clock; signal: AbortSignal },
	work: (item: number) => Promise<void>,
): Promise<void> {
	let next = 0;
	let turnEndsAt = clock.now() + LONGEST_TURN_MS;
	let pause: Promise<void> | undefined;
	const worker = async (): Promise<void> => {
		while (next < count && !signal.aborted) {
			if (clock.now() < turnEndsAt) {
				await work(next++);
				continue;
			}
			await (pause ??= sleep(clock, 0, signal).then(() => {
				pause = undefined;
				turnEndsAt = clock.now() + LONGEST_TURN_MS;
			}));
		}
	};
	await Promise.all(Array.from({ length: Math.min(concurrency, count) }, worker));
}

/** The loop that every operation shares: bounded concurrency, input order, Continue On Fail. */
export async function runItems(
	context: IExecuteFunctions,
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
		outputs[item] = [{ error: errorText(error, 'action') }];
		if (context.continueOnFail()) return;
		failure ??= { error, item };
		starting.abort();
	};
	try {
		const operation = chosenOperation(parameters);
		const { account, egress, defaults } = await readConnection(
			context,
			readCredentialType(parameters),
		);
		const target = (item: number): Target =>
			parameters.once(defaults, TARGET_PATHS, () =>
				toTarget(defaults, readOwnTarget(parameters, item)),
			);
		const { signal } = starting;
		const client = clientFor({ account, egress, clock, signal, cut: life.signal });
		const warn = (message: string): void => void warnings.add(message);
		const concurrency = CONCURRENCY.read(parameters);
		runner = operation.start({ context, items, parameters, client, clock, signal, target, warn });
		const { run, finish } = runner;
		await forEachItem(items.length, concurrency, { clock, signal }, async (item) => {
			try {
				outputs[item] = await run(item);
			} catch (error) {
				fail(error, item);
			}
		});
		if (finish) {
			await forEachItem(items.length, concurrency, { clock, signal }, async (item) => {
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
		throw toNodeError(
			node,
			explain(failure.error, 'action', runner?.progress?.() ?? ''),
			failure.item,
		);
	}
	if (failed.size === 0) runner?.succeeded?.();
	for (const message of warnings) {
		context.addExecutionHints({ message, type: 'warning', location: 'outputPane' });
	}
	return outputs.flatMap((output, item) => output.map((json) => ({ json, pairedItem: { item } })));
}

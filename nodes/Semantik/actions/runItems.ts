import type { IDataObject, IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';
import { childController } from '../api/abort';
import { clientFor } from '../api/accounts';
import type { Clock } from '../api/clock';
import { stoppedError } from '../api/errors';
import { readCredentialType } from '../fields/connection';
import { readOwnTarget, targetOptions } from '../fields/target';
import { readConnection } from '../host/connection';
import { toNodeError } from '../host/nodeError';
import { Parameters } from '../host/parameters';
import { errorText, explain, inOneMessage } from '../host/problem';
import { toTarget } from '../host/target';
import { errorWouldBeLost, isTool } from './agentTool';
import { Breaker } from './breaker';
import { forEachItem, type Loop } from './forEachItem';
import { chosenOperation } from './menu';
import { CONCURRENCY, type ItemRunner, type Run } from './operation';
import { INCLUDE_INPUT, itemList, withInput } from './output';

const TARGET_PATHS = targetOptions.map(({ path }) => path);
/** An error lists every item that is refused, and gives the cause for this many. */
const CAUSES_LISTED = 10;
const MOST_HINTS = 20;

type Failure = { error: unknown; item?: number };

/** Checks every item, and gives one failure for all that are refused. */
async function checkAll(loop: Loop, check: (item: number) => void): Promise<Failure | undefined> {
	const refused: Array<Required<Failure>> = [];
	await forEachItem({ ...loop, concurrency: 1 }, (item) => {
		try {
			check(item);
		} catch (error) {
			refused.push({ item, error: refused.length < CAUSES_LISTED ? error : undefined });
		}
	});
	if (refused.length < 2) return refused[0];
	const causes = refused
		.slice(1, CAUSES_LISTED)
		.map(({ item, error }) => `Item ${item}: ${explain(error, 'action').message}.`);
	const all = `Refused: ${itemList(refused.map(({ item }) => item))}.`;
	return { item: refused[0].item, error: explain(refused[0].error, 'action', all, ...causes) };
}

/** The loop that every operation shares: bounded concurrency, input order, Continue On Fail. */
export async function runItems(
	context: IExecuteFunctions,
	clock: Clock,
): Promise<INodeExecutionData[]> {
	const node = context.getNode();
	const items = context.getInputData();
	const continues = context.continueOnFail();
	const asTool = isTool(context);
	const parameters = new Parameters(
		node,
		(path, item) => context.getNodeParameter(path, item),
		// A tool's input is its arguments, and `$json` is the agent's item.
		asTool ? [] : items,
	);
	// `life` ends the requests in flight. `starting` only keeps new ones from starting, so that after
	// a failure those in flight finish, and the error can say what became of them.
	const life = childController(context.getExecutionCancelSignal());
	const starting = childController(life.signal);
	const outputs = new Array<IDataObject[]>(items.length);
	const keepsInput = new Array<boolean>(items.length);
	const failed = new Set<number>();
	const hints = new Map<string, 'info' | 'warning'>();
	let failure: Failure | undefined;
	let runner: ItemRunner | undefined;

	const warn: Run['warn'] = (message, type = 'warning') => {
		if (hints.size < MOST_HINTS) hints.set(message, type);
	};
	const fail = (error: unknown, item: number): void => {
		failed.add(item);
		outputs[item] = [{ error: errorText(error, 'action') }];
		// n8n routes an item to the error output only if `error` is all that it holds, and adds the input there.
		keepsInput[item] &&= node.onError !== 'continueErrorOutput';
		if (continues) return;
		failure ??= { error, item };
		starting.abort();
	};
	try {
		const operation = chosenOperation(parameters);
		const { defaults, ...connection } = await readConnection(
			context,
			readCredentialType(parameters),
		);
		const { signal } = starting;
		const breaker = new Breaker(clock);
		runner = operation.start({
			context,
			items,
			parameters,
			asTool,
			clock,
			signal,
			warn,
			client: clientFor({ ...connection, clock, signal, cut: life.signal }),
			target: (item) =>
				parameters.once(defaults, TARGET_PATHS, () =>
					toTarget(defaults, readOwnTarget(parameters, item)),
				),
			guard: async (target, send) =>
				await (continues
					? breaker.guard(`${target?.namespace} ${target?.model} ${target?.dimensions}`, send)
					: send()),
		});
		const { check, run, finish } = runner;
		const loop = { count: items.length, concurrency: CONCURRENCY.read(parameters), clock, signal };
		const readKeep = (item: number): boolean =>
			(keepsInput[item] ??= INCLUDE_INPUT.read(parameters, item));
		if (check && !continues)
			failure = await checkAll(loop, (item) => (readKeep(item), check(item)));
		if (failure) starting.abort();
		await forEachItem(loop, async (item) => {
			try {
				readKeep(item);
				outputs[item] = await run(item);
			} catch (error) {
				fail(error, item);
			}
		});
		if (finish)
			await forEachItem(loop, (item) =>
				failed.has(item) ? undefined : finish(item, outputs[item]),
			);
		if (life.signal.aborted) failure = { error: stoppedError() };
	} catch (error) {
		// Thrown from here with Continue On Fail, n8n would pass the input on as if it had succeeded.
		if (continues) items.forEach((_, item) => fail(error, item));
		else failure = { error };
	}
	const cancelled = life.signal.aborted;
	life.abort();

	if (failure) {
		const progress = runner?.progress?.() ?? '';
		if (cancelled && progress) {
			// After Stop, n8n shows no error of the node.
			context.logger.warn(
				`Semantik node "${node.name}" was stopped in execution ${context.getExecutionId()}. ${progress}`,
			);
		}
		const problem = explain(failure.error, 'action', progress);
		if (asTool && !cancelled && errorWouldBeLost(context)) {
			return [{ json: { error: errorText(problem, 'action') }, pairedItem: { item: 0 } }];
		}
		// An agent's model is given only the message.
		throw toNodeError(node, asTool ? inOneMessage(problem) : problem, failure.item);
	}
	if (failed.size === 0) runner?.succeeded?.();
	const result = outputs.flatMap((output, item) =>
		output.map((json) => ({
			...(keepsInput[item] ? withInput(items[item], json, warn) : { json }),
			pairedItem: { item },
		})),
	);
	for (const [message, type] of hints)
		context.addExecutionHints({ message, type, location: 'outputPane' });
	return result;
}

import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';
import { childController } from '../api/abort';
import type { Clock } from '../api/clock';
import { factsOf, stoppedError } from '../api/errors';
import { attempt } from '../host/files';
import { overrideSettings } from '../host/internals';
import { toNodeError } from '../host/nodeError';
import { Parameters } from '../host/parameters';
import { errorText, explain, inOneMessage, Problem } from '../host/problem';
import { actionAsToday } from '../saved/nodes';
import { errorWouldBeLost } from './agentTool';
import { Breaker } from './breaker';
import { readConnections } from './connections';
import { Loop } from './loop';
import { chosenOperation } from './menu';
import { CONCURRENCY, type ItemRunner, type Run } from './operation';
import { INCLUDE_INPUT, numberList, outputOf, type ItemOutcome } from './output';

/** An error lists every item that is refused, and gives the cause for this many. */
const CAUSES_LISTED = 10;
const MOST_HINTS = 20;

type Failure = { error: unknown; item?: number; isBadRow?: boolean };

/** Checks every item, and gives one failure for all that are refused. */
async function checkAll(run: Run, runner: ItemRunner): Promise<Failure | undefined> {
	const refused: Array<Required<Failure>> = [];
	await run.loop.each(run.items.length, async (item) => {
		try {
			INCLUDE_INPUT.read(run.parameters, item);
			await runner.check?.(item);
		} catch (error) {
			refused.push({
				item,
				isBadRow: true,
				error: refused.length < CAUSES_LISTED ? error : undefined,
			});
		}
	});
	if (refused.length < 2) return refused[0];
	const causes = refused
		.slice(1, CAUSES_LISTED)
		.map(({ item, error }) => `Item ${item}: ${explain(error, 'action').message}.`);
	const numbers = refused.map(({ item }) => item);
	const all = `Refused: ${numberList('item', numbers)}.`;
	return { ...refused[0], error: explain(refused[0].error, 'action', all, ...causes) };
}

/** Runs each part of each item, in order and several at a time, and then finishes each. */
async function runAll(
	{ items, parameters, loop }: Run,
	runner: ItemRunner,
	outcomes: ItemOutcome[],
	fail: (error: unknown, item: number) => void,
): Promise<void> {
	const startParts = async (
		item: number,
		work: (part: number) => Promise<unknown>,
	): Promise<void> =>
		await loop.each(outcomes[item].parts.length, (part) =>
			outcomes[item].failure
				? false
				: loop.start(async () => void (await work(part).catch((error) => fail(error, item)))),
		);

	await loop.each(items.length, async (item) => {
		const outcome: ItemOutcome = (outcomes[item] = { keepsInput: false, parts: [] });
		try {
			outcome.keepsInput = runner.keepsInput || INCLUDE_INPUT.read(parameters, item);
			outcome.parts.length = (await runner.parts?.(item)) ?? 1;
		} catch (error) {
			fail(error, item);
		}
		await startParts(item, async (part) => (outcome.parts[part] = await runner.run(item, part)));
	});
	await loop.finished();
	await runner.afterAll?.();
	const { finish } = runner;
	if (!finish) return;
	await loop.each(items.length, (item) =>
		startParts(item, (part) => finish(item, part, outcomes[item].parts[part])),
	);
	await loop.finished();
}

/** The loop that every operation shares: bounded concurrency, input order, Continue On Fail. */
export async function runItems(
	context: IExecuteFunctions,
	clock: Clock,
): Promise<INodeExecutionData[][]> {
	const node = context.getNode();
	const items = context.getInputData();
	let continues = context.continueOnFail();
	const asTool = node.type.endsWith('Tool');
	const parameters = new Parameters(
		...actionAsToday(node, (path, item) => context.getNodeParameter(path, item), items),
		// A tool's input is its arguments, and `$json` is the agent's item.
		asTool ? [] : items,
	);
	// `lifetime` ends the requests in flight. `starting` only keeps new ones from starting, so that after
	// a failure those in flight finish, and the error can say what became of them.
	const lifetime = childController(context.getExecutionCancelSignal());
	const starting = childController(lifetime.signal);
	const { signal } = starting;
	const outcomes = new Array<ItemOutcome>(items.length);
	const hints = new Map<string, 'info' | 'warning'>();
	let loop = new Loop(1, clock, signal);
	let failure: Failure | undefined;
	let runner: ItemRunner | undefined;

	const warn: Run['warn'] = (message, type = 'warning') => {
		if (hints.size < MOST_HINTS) hints.set(message, type);
	};
	const fail = (error: unknown, item: number): void => {
		(outcomes[item] ??= { keepsInput: !!runner?.keepsInput, parts: [] }).failure ??= { error };
		if (continues) return;
		failure ??= { error, item, isBadRow: factsOf(error).code === 'idempotency_key_conflict' };
		starting.abort();
	};
	try {
		const operation = chosenOperation(parameters);
		// A bad Concurrency is refused further down, once it is known that its error may leave by an output.
		loop = new Loop(attempt(() => CONCURRENCY.read(parameters)) ?? 1, clock, signal);
		const use = { clock, signal, cut: lifetime.signal };
		const connection: Run['connection'] = (item) => connections(item);
		const breaker = new Breaker(clock);
		const send: Run['send'] = async (item, target, request) => {
			const { client, accountId } = connection(item);
			if (!continues) return await request(client);
			const key = `${accountId} ${target?.namespace} ${target?.model} ${target?.dimensions}`;
			return await breaker.guard(key, async () => await request(client));
		};
		const run = {
			context,
			items,
			parameters,
			asTool,
			loop,
			clock,
			signal,
			connection,
			send,
			warn,
		};
		// The runner comes first, so that it can leave a note for Retry whatever fails next.
		runner = operation.start(run);
		if (!asTool)
			await operation.checkOutputs?.(context).catch((error: unknown) => {
				continues = false;
				overrideSettings(context, { onError: 'stopWorkflow', continueOnFail: false });
				throw error;
			});
		CONCURRENCY.read(parameters);
		const connections = await readConnections(context, parameters, loop, use);
		if (runner.check && !continues) failure = await checkAll(run, runner);
		if (!failure) {
			await runner.prepare?.();
			await runAll(run, runner, outcomes, fail);
		}
	} catch (error) {
		// Thrown from here with Continue On Fail, n8n would pass the input on as if it had succeeded.
		if (continues) items.forEach((_, item) => fail(error, item));
		else failure ??= { error };
	}
	const output = failure ? [] : await outputOf({ context, items, loop, warn }, runner, outcomes);
	const cancelled = lifetime.signal.aborted;
	lifetime.abort();

	if (cancelled) failure = { error: stoppedError() };
	if (!failure) {
		await runner?.ended?.(outcomes.every((outcome) => !outcome.failure));
		for (const [message, type] of hints)
			context.addExecutionHints({ message, type, location: 'outputPane' });
		return output;
	}
	const {
		headline,
		details = '',
		rowsBefore = 0,
	} = (await runner?.failed?.(!!failure.isBadRow)) ?? {};
	if (cancelled && details) {
		// After Stop, n8n shows no error of the node.
		context.logger.warn(
			`Semantik node "${node.name}" was stopped in execution ${context.getExecutionId()}. ${details}`,
		);
	}
	const { error, item } = failure;
	const notes = item === undefined ? [] : (runner?.notes?.(item, error) ?? []);
	if (item !== undefined && rowsBefore > 0)
		notes.push(`Item ${item} of this pass is row ${rowsBefore + item + 1} of the whole list.`);
	else if (item !== undefined && items.length > 1)
		notes.push(`Items count from 0, so item ${item} is row ${item + 1} of the input.`);
	const {
		message,
		description,
		request,
		context: about,
	} = explain(error, 'action', ...notes, details);
	const problem = new Problem(
		headline ? `${message.replace(/\.$/, '')}. ${headline}` : message,
		description,
		request,
		about,
	);
	if (asTool && !cancelled && errorWouldBeLost(context, node)) {
		return [[{ json: { error: errorText(problem, 'action') }, pairedItem: { item: 0 } }]];
	}
	// An agent's model is given only the message.
	throw toNodeError(node, asTool ? inOneMessage(problem) : problem, item);
}

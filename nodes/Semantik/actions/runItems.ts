import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';
import { childController } from '../api/abort';
import type { Clock } from '../api/clock';
import { factsOf, stoppedError } from '../api/errors';
import { hasOption } from '../fields/form';
import { attempt } from '../host/files';
import { overrideSettings } from '../host/internals';
import { toNodeError } from '../host/nodeError';
import { Parameters } from '../host/parameters';
import { errorText, explain, inOneMessage, Problem } from '../host/problem';
import { sentences } from '../host/words';
import { actionAsToday } from '../saved/nodes';
import { errorWouldBeLost } from './agentTool';
import { Breaker } from './breaker';
import { readConnections } from './connections';
import { ItemList } from './itemList';
import { Loop } from './loop';
import { chosenOperation } from './menu';
import { CONCURRENCY, type ItemRunner, type Run } from './operation';
import { INCLUDE_INPUT, outputOf } from './output';
import { rowList, rowName } from './rowNames';

/** An error lists every row that is refused, and gives the cause for this many. */
const CAUSES_LISTED = 10;
const MOST_HINTS = 20;

interface Failure {
	error: unknown;
	item?: number;
	/** If rows were refused for what they hold: those rows, of which `item` is the first. */
	refused?: Refusal[];
}

type Refusal = { item: number; error: unknown };

/** Checks every item, and gives those that are refused. */
async function checkAll(run: Run, runner: ItemRunner): Promise<Refusal[]> {
	const refused: Refusal[] = [];
	await run.loop.each(run.items.length, async (item) => {
		try {
			INCLUDE_INPUT.read(run.parameters, item);
			await runner.check?.(item);
		} catch (error) {
			refused.push({ item, error });
		}
	});
	return refused;
}

/** The lines that say which rows an error is about. */
function rowsOfFailure(run: Run, runner: ItemRunner | undefined, failure: Failure): string {
	const { item, refused = [] } = failure;
	if (item === undefined || run.items.length === 1) return '';
	if (refused.length < 2) return `This is ${rowName(run, runner, item).replace('Row', 'row')}.`;
	const causes = refused
		.slice(0, CAUSES_LISTED)
		.map((row) => `${rowName(run, runner, row.item)}: ${explain(row.error, 'action').message}.`);
	return [`Refused: ${rowList(refused.map((row) => row.item))}.`, ...causes, ''].join('\n');
}

/** The node's error: its cause and fix, the rows that it is about, and what the run did before. */
async function problemOf(
	run: Run,
	runner: ItemRunner | undefined,
	failure: Failure,
): Promise<{ problem: Problem; details: string }> {
	const { error, item, refused } = failure;
	const isBadRow = !!refused || factsOf(error).code === 'idempotency_key_conflict';
	const { headline, details = '', rowsBefore = 0 } = (await runner?.failed?.(isBadRow)) ?? {};
	const remarks = sentences(
		...(item === undefined ? [] : (runner?.remarks?.(item, error) ?? [])),
		rowsOfFailure(run, runner, failure),
		item !== undefined &&
			rowsBefore > 0 &&
			`Row ${item + 1} of this pass is row ${rowsBefore + item + 1} of the whole list.`,
	);
	const { message, description, request, context } = explain(error, 'action', remarks, details);
	const firstLine = headline ? `${message.replace(/\.$/, '')}. ${headline}` : message;
	return { problem: new Problem(firstLine, description, request, context), details };
}

/** The loop that every operation shares: bounded concurrency, input order, Continue On Fail. */
export async function runItems(
	context: IExecuteFunctions,
	clock: Clock,
): Promise<INodeExecutionData[][]> {
	const node = context.getNode();
	const items = context.getInputData();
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
	// A bad Concurrency is refused further down, once it is known that its error may leave by an output.
	const loop = new Loop(attempt(() => CONCURRENCY.read(parameters)) ?? 1, clock, signal);
	const hints = new Map<string, 'info' | 'warning'>();
	const breaker = new Breaker(clock);
	let continues = context.continueOnFail();
	let connections: Run['connection'];
	let failure: Failure | undefined;
	let runner: ItemRunner | undefined;

	const list = new ItemList(items.length, loop, (error, item) => {
		if (continues) return;
		failure ??= { error, item };
		starting.abort();
	});
	const run: Run = {
		context,
		items,
		list,
		parameters,
		asTool,
		loop,
		clock,
		signal,
		offers: (option) => hasOption(chosenOperation(parameters).form, option),
		connection: (item) => connections(item),
		async send(item, target, request) {
			const { client, accountId } = connections(item);
			if (!continues) return await request(client);
			const key = `${accountId} ${target?.namespace} ${target?.model} ${target?.dimensions}`;
			return await breaker.guard(key, async () => await request(client));
		},
		warn(message, type = 'warning') {
			if (hints.size < MOST_HINTS) hints.set(message, type);
		},
	};
	try {
		const operation = chosenOperation(parameters);
		// The runner comes first, so that it can leave what Retry needs whatever fails next.
		runner = operation.start(run);
		if (!asTool)
			await operation.checkOutputs?.(context).catch((error: unknown) => {
				continues = false;
				overrideSettings(context, { onError: 'stopWorkflow', continueOnFail: false });
				throw error;
			});
		CONCURRENCY.read(parameters);
		const use = { clock, signal, cut: lifetime.signal };
		connections = await readConnections(context, parameters, loop, use);
		const refused = await checkAll(run, runner);
		if (continues) for (const { item, error } of refused) list.fail(item, error);
		else if (refused.length > 0) failure = { ...refused[0], refused };
		if (!failure && !signal.aborted) await runner.work();
	} catch (error) {
		// Thrown from here with Continue On Fail, n8n would pass the input on as if it had succeeded.
		if (continues) items.forEach((_, item) => list.fail(item, error));
		else failure ??= { error };
	}
	const output = failure ? [] : await outputOf(run, runner);
	const cancelled = lifetime.signal.aborted;
	lifetime.abort();

	if (cancelled) failure = { error: stoppedError() };
	if (!failure) {
		runner?.ended?.(list.outcomes.every((outcome) => !outcome.failure));
		for (const [message, type] of hints)
			context.addExecutionHints({ message, type, location: 'outputPane' });
		return output;
	}
	const { problem, details } = await problemOf(run, runner, failure);
	if (cancelled && details) {
		// After Stop, n8n shows no error of the node.
		context.logger.warn(
			`Semantik node "${node.name}" was stopped in execution ${context.getExecutionId()}. ${details}`,
		);
	}
	if (asTool && !cancelled && errorWouldBeLost(context, node)) {
		return [[{ json: { error: errorText(problem, 'action') }, pairedItem: { item: 0 } }]];
	}
	// An agent's model is given only the message.
	throw toNodeError(node, asTool ? inOneMessage(problem) : problem);
}

import type {
	IDataObject,
	IExecuteFunctions,
	INodeExecutionData,
	IRun,
	ITriggerFunctions,
} from 'n8n-workflow';
import { childController } from '../api/abort';
import { sleep, type Clock } from '../api/clock';
import { isObject } from '../api/json';
import { toNodeError } from '../host/nodeError';
import { errorText, Problem } from '../host/problem';
import { writeCheckpoint, type Marker } from './state/marker';

/** Where n8n does not say when an execution ends, each is taken to last this long. */
const ASSUMED_EXECUTION_MS = 1000;
const REPORT_KEY = 'semantik_report';
const CHECKPOINT_KEY = 'semantik_checkpoint';

/** What a published trigger needs of n8n. */
export interface Host {
	/** Starts an execution, and settles when it has ended. */
	run(items: IDataObject[]): Promise<void>;
	/** Stores a failed execution and runs the error workflow. Never rejects. */
	report(report: Problem): Promise<void>;
	/** Puts `marker` into static data, and resolves with whether that is known to have worked. */
	checkpoint(marker: Marker): Promise<boolean>;
	log(line: string): void;
	/** n8n has been told that the trigger is closed, and the workflow may be gone. */
	released(): void;
}

export function triggerHost(context: ITriggerFunctions, clock: Clock): Host {
	const node = context.getNode();
	const workflow = context.getWorkflow();
	const closed = childController();
	let tellsEnd = true;

	const log = (line: string): void =>
		context.logger.info(`Semantik trigger "${node.name}" of workflow ${workflow.id} ${line}`);

	async function execute(items: IDataObject[]): Promise<IRun | undefined> {
		const done = context.helpers.createDeferredPromise<IRun>();
		context.emit([items.map((json) => ({ json }))], undefined, done);
		const run: IRun | undefined = await done.promise;
		const { error, lastNodeExecuted } = run?.data.resultData ?? {};
		// When a worker dies, n8n stores a failure without its items, so only we can say which they were.
		if (error && !lastNodeExecuted) throw error;
		return run;
	}

	async function run(items: IDataObject[]): Promise<void> {
		if (!tellsEnd) {
			context.emit([items.map((json) => ({ json }))]);
			return await sleep(clock, ASSUMED_EXECUTION_MS, closed.signal);
		}
		await execute(items).catch(async (error: Error) => {
			// A cancelled execution did start, and the list of executions shows it.
			if (/Cancelled/.test(error.name + error.constructor.name)) return;
			// n8n's new engine refuses the promise before it starts anything.
			if (!/^Engine 2\.0 .* waits/.test(error.message)) throw error;
			tellsEnd = false;
			await run(items);
		});
	}

	// `emitError` would not do: it stores no execution, and n8n answers it by reconnecting.
	async function report(problem: Problem): Promise<void> {
		// n8n 1.123 lacks this call. It knows only the error workflow that was set when the trigger started.
		const canSave = typeof context.saveFailedExecution === 'function';
		const save = (): void => context.saveFailedExecution(toNodeError(node, problem));
		// Version 1 keeps it, since its error workflows read the report from `trigger.error`.
		if (canSave && (node.typeVersion < 1.1 || closed.signal.aborted)) return save();
		// This execution loads the workflow afresh, and fails at its first step.
		const carried = { [REPORT_KEY]: { cause: problem.message, fix: problem.description } };
		await execute([carried]).catch(() =>
			canSave ? save() : log(`could not store a report: ${errorText(problem, 'trigger')}`),
		);
	}

	const checkpoint = async (marker: Marker): Promise<boolean> =>
		await execute([{ [CHECKPOINT_KEY]: marker }]).then(
			(done) => !done?.data.resultData.error,
			() => false,
		);

	return { run, report, checkpoint, log, released: () => closed.abort() };
}

/** The first step of an execution that `Host` started, or of a retry of one. */
export function firstStep(context: IExecuteFunctions): INodeExecutionData[] {
	const items = context.getInputData();
	const json = items[0]?.json ?? {};
	if ('message_id' in json) return items;
	// With these settings on the trigger, n8n would send what is no match through the later steps.
	const step = context.getExecuteData();
	step.node = {
		...step.node,
		onError: 'stopWorkflow',
		continueOnFail: false,
		alwaysOutputData: false,
	};

	const [report, checkpoint] = [json[REPORT_KEY], json[CHECKPOINT_KEY]];
	if (context.getMode() === 'retry') {
		const original = isObject(report) ? `The report said: ${report.cause}. ${report.fix}` : '';
		throw new Problem(
			'Retry cannot make the Semantik trigger listen',
			`This execution holds no match: it is a report of the trigger, or a test that failed. For a test, run it again in the editor. If the trigger has stopped, unpublish the workflow and publish it again. ${original}`.trim(),
		);
	}
	if (isObject(report)) throw new Problem(String(report.cause), String(report.fix));
	if (!isObject(checkpoint)) return items;
	writeCheckpoint(context.getWorkflowStaticData('node'), checkpoint as Marker);
	return [];
}

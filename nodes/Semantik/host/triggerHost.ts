import type {
	IDataObject,
	IExecuteFunctions,
	INodeExecutionData,
	IRun,
	ITriggerFunctions,
} from 'n8n-workflow';
import { digest } from '../api/digest';
import type { CredentialType } from './account';
import { isOnNewEngine } from './internals';
import { toNodeError } from './nodeError';
import { Problem } from './problem';

// How a trigger starts executions, and how it and their first step talk to each other. n8n documents
// neither the outcomes of `emit` nor that a trigger's `execute` is called. CONTRIBUTING.md lists the tests.

/** The key in an execution's custom data, which is all that comes back from a worker. */
const HANDED_BACK = 'semantik_handed_back';

/** Why a first step did not run its matches: the workflow has changed since the trigger started. */
export type HandBack = 'mayPublish' | 'otherRoles';

/**
 * What became of an execution. `repeat`: n8n has had one with this key, and started none. `refused`: no
 * step ran. `cut`: n8n stored a failure without its items, as when a worker dies.
 */
export type ExecutionOutcome =
	| { is: 'ended' | 'failed' | 'repeat' }
	| { is: 'handedBack'; why: HandBack }
	| { is: 'refused' | 'cut'; error: unknown };

/** What a published trigger needs of n8n. Nothing here rejects. */
export interface Host {
	/** Starts an execution, and resolves when it has ended. n8n 2 takes each `key` once. */
	run(items: INodeExecutionData[], key?: string): Promise<ExecutionOutcome>;
	/**
	 * Stores a failed execution, which runs the error workflow: that of `item` if n8n still runs this
	 * workflow, and else one that holds only `problem`. Resolves with nothing if n8n cannot now.
	 */
	report(problem: Problem, item: IDataObject): Promise<'withData' | 'withoutData' | undefined>;
	/** The same, with no execution to wait for and no word of whether it worked. */
	reportAtOnce(problem: Problem, item: IDataObject): void;
	log(line: string): void;
}

/** For a first step: tells the trigger that the matches of this execution have not run. */
export function handBack(context: IExecuteFunctions, why: HandBack): void {
	context.getWorkflowDataProxy(0).$execution.customData.set(HANDED_BACK, why);
}

/** n8n's new engine never calls a trigger's first step, and does not say when an execution ends. */
export function checkEngine(context: ITriggerFunctions): void {
	if (!isOnNewEngine(context)) return;
	throw new Problem(
		"The Semantik trigger cannot run on n8n's new engine, which would mix up its outputs and reports",
		'Remove the setting engineType: "v2" from this workflow, and publish it again.',
	);
}

function outcomeOf(run: IRun | undefined): ExecutionOutcome {
	if (!run) return { is: 'repeat' };
	const { error, lastNodeExecuted, metadata } = run.data.resultData;
	if (metadata?.[HANDED_BACK]) return { is: 'handedBack', why: metadata[HANDED_BACK] as HandBack };
	if (!error) return { is: 'ended' };
	return lastNodeExecuted ? { is: 'failed' } : { is: 'cut', error };
}

function outcomeOfRejection(error: Error): ExecutionOutcome {
	const kind = error.name + error.constructor.name;
	// These did start, and the list of executions shows them.
	if (/Cancelled/.test(kind)) return { is: 'failed' };
	return { is: /ExecutionNotFound/.test(kind) ? 'cut' : 'refused', error };
}

export function triggerHost(context: ITriggerFunctions, owner: string): Host {
	const node = context.getNode();
	const workflow = context.getWorkflow();
	// n8n 1.123 lacks this call. It knows only the error workflow that was set when the trigger started.
	const canSave = typeof context.saveFailedExecution === 'function';

	const log = (line: string): void =>
		context.logger.info(`Semantik trigger "${node.name}" of workflow ${workflow.id} ${line}`);

	async function run(items: INodeExecutionData[], key?: string): Promise<ExecutionOutcome> {
		try {
			const done = context.helpers.createDeferredPromise<IRun>();
			// A key counts across the whole instance.
			context.emit([items], undefined, done, key && `semantik:${digest(owner)}:${digest(key)}`);
			return outcomeOf(await done.promise);
		} catch (error) {
			return outcomeOfRejection(error as Error);
		}
	}

	/** A read of the credential is the one thing that shows a trigger whether n8n's database is there. */
	async function databaseAnswers(): Promise<boolean> {
		const type: CredentialType =
			node.parameters.authentication === 'clientKey' ? 'semantikClientKeyApi' : 'semantikApi';
		return await context.getCredentials(type).then(
			() => true,
			// An error of n8n's own, such as "no such credential", has a level. One of the database has none.
			(error: object) => 'level' in error,
		);
	}

	// `emitError` would not do: it stores no execution, and n8n answers it by reconnecting.
	const report: Host['report'] = async (problem, json) => {
		// It has no key, since an execution that a kill has cut would keep the report from being stored again.
		const asExecution = async (): Promise<boolean> => !('error' in (await run([{ json }])));
		if (await asExecution()) return 'withData';
		// n8n only logs a save that fails.
		if (!canSave || !(await databaseAnswers())) return undefined;
		// The database may have come back just now. If not, n8n runs this workflow no more, as after an unpublish.
		if (await asExecution()) return 'withData';
		reportAtOnce(problem, json);
		return 'withoutData';
	};

	function reportAtOnce(problem: Problem, json: IDataObject): void {
		if (canSave) context.saveFailedExecution(toNodeError(node, problem));
		else void run([{ json }]);
	}

	return { run, report, reportAtOnce, log };
}

import type { IDataObject, IRun, ITriggerFunctions } from 'n8n-workflow';
import { within, type Clock } from '../api/clock';
import { digest } from '../api/digest';
import type { CredentialType } from '../host/account';
import { toNodeError } from '../host/nodeError';
import type { Problem } from '../host/problem';
import type { Recovery } from './state/entries';
import type { Marker } from './state/marker';

/** Where n8n does not say when an execution ends, each is taken to last this long. */
const ASSUMED_EXECUTION_MS = 1000;

/** An execution whose one item has one of these fields holds no match. firstStep.ts reads them. */
export const REPORT_KEY = 'semantik_report';
export const MARKER_KEY = 'semantik_checkpoint';

export type CarriedReport = { cause: string; fix: string; owner?: string; recovery?: Recovery };
export type CarriedMarker = { marker: Marker; notAfter: number };

/**
 * What became of an execution. `repeat`: n8n has had one with this key, and started none. `refused`: no
 * step ran. `cut`: n8n stored a failure without its items, as when a worker dies.
 */
export type Outcome =
	{ is: 'ended' | 'failed' | 'repeat' } | { is: 'refused' | 'cut'; error: unknown };

/** What a published trigger needs of n8n. Nothing here rejects. */
export interface Host {
	/** Starts an execution, and resolves when it has ended. n8n 2 takes each `key` once. */
	run(items: IDataObject[], key?: string): Promise<Outcome>;
	/** Stores a failed execution, which runs the error workflow. Resolves with nothing if n8n cannot now. */
	report(report: Problem, recovery: Recovery): Promise<'withData' | 'withoutData' | undefined>;
	/** The same, with no execution to wait for and no word of whether it worked. */
	reportAtOnce(report: Problem): void;
	/** Has an execution put `marker` into static data within `ms`. Resolves with whether that is known to have worked. */
	saveMarker(marker: Marker, ms: number): Promise<boolean>;
	log(line: string): void;
}

export function triggerHost(context: ITriggerFunctions, owner: string, clock: Clock): Host {
	const node = context.getNode();
	const workflow = context.getWorkflow();
	// n8n 1.123 lacks this call. It knows only the error workflow that was set when the trigger started.
	const canSave = typeof context.saveFailedExecution === 'function';
	let tellsEnd = true;

	const log = (line: string): void =>
		context.logger.info(`Semantik trigger "${node.name}" of workflow ${workflow.id} ${line}`);

	async function run(items: IDataObject[], key?: string): Promise<Outcome> {
		const data = [items.map((json) => ({ json }))];
		if (!tellsEnd) {
			context.emit(data);
			return await new Promise((end) =>
				clock.after(ASSUMED_EXECUTION_MS, () => end({ is: 'ended' })),
			);
		}
		try {
			const done = context.helpers.createDeferredPromise<IRun>();
			// A key counts across the whole instance.
			context.emit(data, undefined, done, key && `semantik:${digest(owner)}:${digest(key)}`);
			const result: IRun | undefined = await done.promise;
			if (!result) return { is: 'repeat' };
			const { error, lastNodeExecuted } = result.data.resultData;
			if (!error) return { is: 'ended' };
			return lastNodeExecuted ? { is: 'failed' } : { is: 'cut', error };
		} catch (thrown) {
			const error = thrown as Error;
			const kind = error.name + error.constructor.name;
			// These did start, and the list of executions shows them.
			if (/Cancelled/.test(kind)) return { is: 'failed' };
			if (/ExecutionNotFound/.test(kind)) return { is: 'cut', error };
			// n8n's new engine refuses the promise before it starts anything.
			if (!/^Engine 2\.0 .* waits/.test(error.message)) return { is: 'refused', error };
			tellsEnd = false;
			return await run(items);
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
	const report: Host['report'] = async (problem, recovery) => {
		const carried: CarriedReport = {
			cause: problem.message,
			fix: problem.description,
			owner,
			recovery,
		};
		// This execution loads the workflow afresh, and fails at its first step. It has no key,
		// since one that a kill has cut would keep the report from being stored again.
		const asExecution = async (): Promise<boolean> =>
			!('error' in (await run([{ [REPORT_KEY]: carried }])));
		// Version 1 saves directly where it can, since its error workflows read the report from `trigger.error`.
		const prefersSave = canSave && node.typeVersion < 1.1;
		if (!prefersSave && (await asExecution())) return 'withData';
		// n8n only logs a save that fails.
		const canSaveNow = canSave && (await databaseAnswers());
		if (!canSaveNow) return undefined;
		// The database may have come back just now. If not, n8n runs this workflow no more, as after an unpublish.
		if (!prefersSave && (await asExecution())) return 'withData';
		reportAtOnce(problem);
		return 'withoutData';
	};

	function reportAtOnce(problem: Problem): void {
		if (canSave) return context.saveFailedExecution(toNodeError(node, problem));
		const carried: CarriedReport = { cause: problem.message, fix: problem.description };
		void run([{ [REPORT_KEY]: carried }]);
	}

	async function saveMarker(marker: Marker, ms: number): Promise<boolean> {
		const carried: CarriedMarker = { marker, notAfter: Date.now() + ms };
		const outcome = await within(clock, ms, run([{ [MARKER_KEY]: carried }]));
		return tellsEnd && outcome?.is === 'ended';
	}

	return { run, report, reportAtOnce, saveMarker, log };
}

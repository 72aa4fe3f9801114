import { setTimeout as delay } from 'node:timers/promises';
import type { IExecuteFunctions } from 'n8n-workflow';
import { digest } from '../../../api/digest';
import { processWide } from '../../../api/processWide';
import { storedStatusOf, type Root, type StoredStatus } from '../../../host/execution';
import { endedEarly, onExecutionEnd, passOf } from '../../../host/internals';
import { inQueueMode } from '../../../host/n8nProcess';
import { failedRunsByHand } from './byHand';
import {
	apply,
	RecordFile,
	type Contents,
	type ExecutionLine,
	type Pass,
	type ReadRecord,
	type RecordedRow,
} from './file';
import {
	earlierAttempts,
	firstRepeatedPass,
	HEARTBEAT,
	isRetryOf,
	passWithSameRows,
	type Attempts,
} from './retry';
import { StoredRows } from './storedRows';

/** A sub-workflow is not told when its caller ends, so it asks after this long, then twice as long. */
const ASK_CALLER_MS = { first: 30_000, last: 86_400_000 };

/** The records of the executions that run in this process, by node and execution. */
const live = processWide('list records', () => new Map<string, Promise<ListRecord>>());

/** What the node's context knows of the execution that is being retried. */
export interface FromContext {
	/** The first attempt that ran the node. */
	firstExecution?: string;
	/** For a Retry of a sub-workflow's own execution: the pass that failed. */
	pass?: number;
}

export interface PassStart {
	pass: Pass;
	/** Whether the execution has begun no pass before this one, since its start or its last Wait. */
	isFirst: boolean;
	/** The same pass in an earlier attempt, if there was one. */
	repeats?: Pass;
}

/** What one execution has stored through one node, pass by pass. */
export class ListRecord {
	/** The stored rows that the execution need not send again. */
	readonly earlier: StoredRows;
	/** Once a run by hand has stopped to ask, so does each later pass. */
	question?: Error;
	private hasBegun = false;
	/** A run of the sub-workflow has failed, so the next may be the same again. */
	private mayRepeat = false;
	private hasEnded = false;

	/** `nextPass` is absent where n8n counts the passes, or only the rows can tell the first. */
	private constructor(
		readonly root: Root,
		readonly file: RecordFile,
		private readonly own: Contents,
		readonly attempts: Attempts,
		readonly failedByHand: ReadRecord[],
		private nextPass: number | undefined,
	) {
		this.earlier = new StoredRows(own, attempts.own, [...attempts.byHand, ...failedByHand]);
	}

	/** All passes of an execution share one record. */
	static async of(context: IExecuteFunctions, root: Root, saved: FromContext): Promise<ListRecord> {
		const node = digest(context.getWorkflow().id, context.getNode().id);
		const key = `${node} ${root.id}`;
		if (live.has(key)) return await live.get(key)!;
		live.set(key, ListRecord.load(context, node, root, saved));
		const record = await live.get(key)!.catch((error: unknown) => {
			live.delete(key);
			throw error;
		});
		const end = (status: StoredStatus | 'tried'): void => {
			live.delete(key);
			record.end(status);
		};
		if (record.root.isRetry && inQueueMode()) void record.keepAlive();
		if (root.id !== context.getExecutionId()) void callerEnded(context, root.id).then(end);
		else
			onExecutionEnd(context, (run) => {
				if (run.status === 'success') end(endedEarly(context, run) ? 'tried' : 'succeeded');
				else end(run.status === 'waiting' ? 'waiting' : 'failed');
			});
		return record;
	}

	private static async load(
		context: IExecuteFunctions,
		node: string,
		found: Root,
		saved: FromContext,
	): Promise<ListRecord> {
		const root = { ...found, isRetry: await isRetryOf(context, node, found) };
		const { id, lineage, byHand, isRetry } = root;
		const { firstExecution = isRetry ? '' : id } = saved;
		const name = { lineage, execution: id, isRetry, byHand, firstExecution };
		const file = RecordFile.named(node, byHand ? 'byHand' : 'forRetry', name);
		// The file has passes already if the execution has come back from a Wait. Only a sub-workflow cannot tell.
		const mayHaveRun = root.inSubWorkflow || saved.firstExecution !== undefined;
		const own: Contents = mayHaveRun ? await file.read() : { passes: [], rows: new Map() };
		if (isRetry) {
			// Of two Retries that begin together, at least one must see the other.
			file.add({ began: true });
			file.write();
		}
		const isInThisProcess = (execution: string): boolean => live.has(`${node} ${execution}`);
		const attempts = await earlierAttempts(
			context,
			node,
			root,
			saved.firstExecution,
			isInThisProcess,
		);
		const failed = byHand ? await failedRunsByHand(context, node, id, isInThisProcess) : [];
		const others = failed.filter((other) => other.file.name.lineage !== lineage);
		const nextPass = root.inSubWorkflow
			? own.passes.length || (saved.pass ?? (await firstRepeatedPass(context, root, attempts.own)))
			: undefined;
		return new ListRecord(root, file, own, attempts, others, nextPass);
	}

	/** Numbers the pass, and finds what earlier attempts have stored of it. Nothing is written until `begin`. */
	plan(context: IExecuteFunctions, planned: Omit<Pass, 'pass'>): PassStart {
		const pass = { pass: this.numberOf(context, planned.list), ...planned };
		const isFirst = !this.hasBegun;
		const ofAttempts = (number: number): Pass | undefined =>
			this.attempts.own.map(({ contents }) => contents.passes[number]).find(Boolean);
		// The error counts the rows of the passes that are not run again.
		for (let number = 0; isFirst && number < pass.pass; number++) {
			const kept = this.own.passes[number] ?? ofAttempts(number);
			if (kept) this.own.passes[number] = kept;
		}
		this.earlier.offerFor(pass.pass);
		return { pass, isFirst, repeats: this.own.passes[pass.pass] ?? ofAttempts(pass.pass) };
	}

	/** Call before a pass sends anything. */
	begin(context: IExecuteFunctions, pass: Pass): void {
		this.hasBegun = true;
		this.write(pass);
		if (!this.root.inSubWorkflow) return;
		onExecutionEnd(context, ({ status }) => {
			if (status === 'success' || status === 'waiting') return;
			this.mayRepeat = true;
			this.write({ ...this.own.passes[pass.pass], complete: false });
		});
	}

	get passes(): Pass[] {
		return this.own.passes;
	}

	/** For an error before a pass has begun: the passes before the one that would have. */
	get keptPasses(): Pass[] {
		return this.own.passes.slice(0, this.nextPass);
	}

	/** The IDs of all messages that belong to a row already. */
	get messageIds(): string[] {
		return [...this.own.rows.values(), ...this.earlier.all].flatMap(({ receipts }) =>
			Object.values(receipts).map(({ message_id }) => message_id),
		);
	}

	/** Makes `row` this execution's. The ledger shares its receipts and doubts, and keeps them current. */
	hold(row: RecordedRow): void {
		this.own.rows.set(row.id, row);
	}

	write(line: ExecutionLine): void {
		apply(this.own, line);
		this.file.add(line);
		this.file.write();
	}

	/** Each run of a sub-workflow is a new execution, so there the record counts the passes. */
	private numberOf(context: IExecuteFunctions, list: string): number {
		if (!this.root.inSubWorkflow) return passOf(context);
		if (this.mayRepeat)
			this.nextPass = passWithSameRows(this.own.passes, list)?.pass ?? this.nextPass;
		this.mayRepeat = false;
		const passes = this.attempts.own.find(({ file }) => !file.name.isRetry)?.contents.passes ?? [];
		this.nextPass ??= passWithSameRows(passes, list)?.pass ?? passes.length;
		return this.nextPass++;
	}

	private async keepAlive(): Promise<void> {
		while (!this.hasEnded) {
			this.file.touch();
			await delay(HEARTBEAT.everyMs, undefined, { ref: false });
		}
	}

	private end(status: StoredStatus | 'tried'): void {
		this.hasEnded = true;
		// A second Retry needs this record, and so does the next run by hand, to end the records that this one has met.
		const isNeeded = this.root.isRetry || this.failedByHand.length > 0;
		if (status === 'failed' || status === 'tried' || (status === 'succeeded' && isNeeded))
			this.write({ [status]: true });
		else if (status === 'succeeded' || (status === 'gone' && !this.root.byHand && !isNeeded))
			this.file.remove();
	}
}

/** Resolves with the status of a sub-workflow's caller once that has ended, or with `running` after two days. */
async function callerEnded(context: IExecuteFunctions, id: string): Promise<StoredStatus> {
	for (let ms = ASK_CALLER_MS.first; ms < ASK_CALLER_MS.last; ms *= 2) {
		await delay(ms, undefined, { ref: false });
		const status = await storedStatusOf(context, id).catch(() => 'running' as const);
		if (status !== 'running' && status !== 'waiting') return status;
	}
	return 'running';
}

import { setTimeout as delay } from 'node:timers/promises';
import type { IExecuteFunctions } from 'n8n-workflow';
import { digest } from '../../../api/digest';
import { processWide } from '../../../api/processWide';
import { rootOf, storedStatusOf, type Root, type StoredStatus } from '../../../host/execution';
import { onExecutionEnd, passOf } from '../../../host/internals';
import { failedRunsByHand } from './byHand';
import {
	apply,
	RecordFile,
	rowsOf,
	type Contents,
	type ExecutionLine,
	type Pass,
	type ReadRecord,
	type RecordedRow,
} from './file';
import { earlierAttempts, repeatedPass } from './retry';
import { UnclaimedRows } from './unclaimedRows';

/** A sub-workflow is not told when its caller ends, so it asks after this long, then twice as long. */
const ASK_CALLER_MS = { first: 30_000, last: 86_400_000 };

/** The records of the executions that run in this process, by node and execution. */
const live = processWide('list records', () => new Map<string, ListRecord>());

export interface PassStart {
	pass: Pass;
	/** Whether the execution has begun no pass before this one, since its start or its last Wait. */
	isFirst: boolean;
	/** The passes before this one, which are not run again. */
	earlierPasses: Pass[];
	/** The pass that this one runs again, if any. */
	repeats?: Pass;
}

/** What one execution has stored through one node, and the stored rows that it need not send again. */
export class ListRecord {
	readonly unclaimed = new UnclaimedRows();
	private hasBegun = false;
	private nextPass = 0;
	/** A run of the sub-workflow has failed, so the next may be the same again. */
	private mayRepeat = false;

	private constructor(
		readonly root: Root,
		readonly file: RecordFile,
		private readonly own: Contents,
		/** Empty unless this execution is a Retry. */
		readonly attempts: ReadRecord[],
		private readonly failedByHand: ReadRecord[],
	) {}

	/** `firstExecution` is the first attempt at this execution that ran the node, if the node's context says. */
	static async of(context: IExecuteFunctions, firstExecution?: string): Promise<ListRecord> {
		const node = digest(context.getWorkflow().id, context.getNode().id);
		const root = await rootOf(context);
		const key = `${node} ${root.id}`;
		if (live.has(key)) return live.get(key)!;
		const record = await ListRecord.load(context, node, root, firstExecution);
		// Another run of the same sub-workflow may have loaded the record meanwhile.
		if (live.has(key)) return live.get(key)!;
		live.set(key, record);
		const end = (status: StoredStatus): void => {
			live.delete(key);
			record.end(status);
		};
		if (root.inSubWorkflow) void callerEnded(context, root.id).then(end);
		else
			onExecutionEnd(context, ({ status }) =>
				end(status === 'success' ? 'succeeded' : status === 'waiting' ? status : 'failed'),
			);
		return record;
	}

	private static async load(
		context: IExecuteFunctions,
		node: string,
		found: Root,
		firstExecution: string | undefined,
	): Promise<ListRecord> {
		const { root, records } = await earlierAttempts(context, node, found, firstExecution);
		const { id, lineage, byHand, isRetry = false } = root;
		const file = RecordFile.named(node, byHand ? 'byHand' : 'forRetry', {
			lineage,
			execution: id,
			isRetry,
			byHand,
			firstExecution: firstExecution ?? records[0]?.file.name.firstExecution ?? id,
		});
		const failedByHand = byHand
			? await failedRunsByHand(context, node, id, (execution) => live.has(`${node} ${execution}`))
			: [];
		const others = failedByHand.filter((other) => other.file.name.lineage !== lineage);
		// The file is there already if the execution has come back from a Wait.
		return new ListRecord(root, file, await file.read(), records, others);
	}

	/** Call before a pass sends anything. */
	begin(context: IExecuteFunctions, planned: Omit<Pass, 'pass'>): PassStart {
		const { own, root } = this;
		const isFirst = !this.hasBegun;
		this.hasBegun = true;
		const repeats = isFirst
			? this.goOnFromEarlier(context, planned.list)
			: this.repeat(planned.list);
		const pass: Pass = { pass: root.inSubWorkflow ? this.nextPass++ : passOf(context), ...planned };
		const earlierPasses = own.passes.slice(0, pass.pass).filter(Boolean);
		this.write(pass);
		if (root.inSubWorkflow) {
			onExecutionEnd(context, ({ status }) => {
				if (status === 'success' || status === 'waiting') return;
				this.mayRepeat = true;
				this.write({ ...own.passes[pass.pass], complete: false });
			});
		}
		return { pass, isFirst, earlierPasses, repeats };
	}

	get passes(): Pass[] {
		return this.own.passes;
	}

	/** The IDs of all messages that belong to a row already. */
	get messageIds(): string[] {
		return [...this.own.rows.values(), ...this.unclaimed.all].flatMap(({ receipts }) =>
			Object.values(receipts).map(({ message_id }) => message_id),
		);
	}

	/** Makes `row` this execution's. The ledger shares its receipts and doubts, and keeps them current. */
	hold(row: RecordedRow): void {
		this.own.rows.set(row.id, row);
	}

	write(line: ExecutionLine): void {
		this.add(line);
		this.file.write();
	}

	private add(line: ExecutionLine): void {
		apply(this.own, line);
		this.file.add(line);
	}

	/** Offers the rows of earlier attempts and failed runs by hand. Gives the pass that a Retry begins with. */
	private goOnFromEarlier(context: IExecuteFunctions, list: string): Pass | undefined {
		const { attempts, root, own, unclaimed } = this;
		const ofLineage = attempts.filter(({ file }) => file.name.lineage === root.lineage);
		const isAfterWait = own.passes.length > 0;
		// The first attempt shows where the execution had failed.
		const repeats = (isAfterWait ? [] : ofLineage)
			.toSorted((a, b) => Number(a.file.name.isRetry) - Number(b.file.name.isRetry))
			.map(({ contents: { passes } }) =>
				root.inSubWorkflow ? repeatedPass(passes, list) : passes[passOf(context)],
			)
			.find(Boolean);
		this.nextPass = root.inSubWorkflow ? (repeats?.pass ?? own.passes.length) : passOf(context);
		for (const { contents } of isAfterWait ? [] : ofLineage)
			for (const pass of contents.passes.slice(0, this.nextPass)) if (pass) this.add(pass);

		// n8n does not run the earlier passes again, so an equal row of a later pass must not claim their rows.
		const taken = new Set(own.rows.keys());
		for (const { id, inPass } of rowsOf(ofLineage)) if (inPass < this.nextPass) taken.add(id);
		const free = (records: ReadRecord[]): RecordedRow[] =>
			rowsOf(records).filter(({ id }) => !taken.has(id));
		unclaimed.offer(free(attempts), ({ content }) => content);
		unclaimed.offer(free(this.failedByHand), ({ byHandHash, content }) => byHandHash ?? content);
		return repeats;
	}

	/** Under Retry On Fail on the calling node, this execution repeats passes of its own. */
	private repeat(list: string): Pass | undefined {
		const repeats = this.mayRepeat ? repeatedPass(this.own.passes, list) : undefined;
		this.mayRepeat = false;
		if (!repeats) return undefined;
		this.nextPass = repeats.pass;
		const rows = [...this.own.rows.values()].filter(({ inPass }) => inPass >= repeats.pass);
		this.unclaimed.offer(rows, ({ content }) => content);
		return repeats;
	}

	private end(status: StoredStatus): void {
		// A second Retry needs this record, and so does the next run by hand, to end the records that this one has met.
		const isNeeded = this.root.isRetry || this.failedByHand.length > 0;
		if (status === 'failed') this.write({ failed: true });
		else if (status === 'succeeded' && isNeeded) this.write({ succeeded: true });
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

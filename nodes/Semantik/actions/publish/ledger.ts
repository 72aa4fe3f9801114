import { randomUUID } from 'node:crypto';
import type { Receipt } from '../../api/client';
import { digest } from '../../api/digest';
import { ownRoot, raiseFlag, rootOf } from '../../host/execution';
import { isRetriedStep } from '../../host/internals';
import { inQueueMode } from '../../host/n8nProcess';
import { Problem } from '../../host/problem';
import { counted } from '../../host/words';
import { progressAsToday, wasHashedOtherwise } from '../../saved/failedImport';
import type { Run } from '../operation';
import { readDraft } from './message';
import {
	fromSavedRow,
	takeOver,
	isStored,
	mayBeStored,
	toSavedRow,
	type ListRow,
	type Progress,
	type SavedRow,
} from './progress';
import { differingNames, questionAbout } from './record/byHand';
import type { Pass, RecordedRow } from './record/file';
import { ListRecord, type FromContext, type PassStart } from './record/record';
import { targetHashOf } from './rowHashes';

const CONTEXT_KEY = 'semantikList';
/** A record has the metadata of so many rows of each pass, which shows the values that differ from run to run. */
const FIRST_ROWS = 3;

const noRecord = (what: string, fix: string): Problem =>
	new Problem(
		`Nothing was sent, because ${what}, and this machine has no record of what that stored`,
		`${fix} Or leave the stored rows out of the input, and run the workflow anew. In queue mode, give all workers the same folder .n8n/semantik-triggers.`,
	);

/** Each run of a sub-workflow has a new context, so there only the record knows the earlier passes. */
const totalsOf = (passes: Pass[]): Ledger['before'] => ({
	rows: passes.reduce((sum, { rows }) => sum + rows, 0),
	stored: passes.reduce((sum, { stored = 0 }) => sum + stored, 0),
});

/** The ledger of each pass, for the later tries of Retry On Fail. */
const ledgers = new WeakMap<object, WeakMap<object, Ledger>>();

/** The rows of one pass, and what has become of each. It keeps the node's context and the record up to date. */
export class Ledger {
	/** By item. */
	readonly rows = new Map<number, ListRow>();
	/** The counts of this execution's earlier passes. */
	before: { rows: number; stored: number };
	/** How many rows an earlier run had stored. */
	skipped = 0;
	/** Set by `openRecord`. A tool has none, since its calls are no list. */
	record?: ListRecord;
	/** Set until `begin` knows what other runs have stored. An error from there has no true counts to add to its advice. */
	isInQuestion = false;
	/** The start of each idempotency key that the node makes. */
	private readonly id = randomUUID();
	private readonly progress: Progress;
	/** The node failed in the execution that is being retried, and left nothing in its context. */
	private readonly lacksContext: boolean;
	private readonly savedFirstExecution?: string;
	private readonly rowsOfFailure: Map<number, SavedRow>;
	private pass?: Pass;

	private constructor(run: Run) {
		const nodeContext = run.asTool ? {} : run.context.getContext('node');
		const saved: Progress | undefined = nodeContext[CONTEXT_KEY] ?? progressAsToday(nodeContext);
		this.lacksContext = !saved && isRetriedStep(run.context);
		this.savedFirstExecution = saved?.firstExecution;
		this.progress = saved ?? { rows: 0, stored: 0, retries: 0 };
		this.before = { rows: this.progress.rows, stored: this.progress.stored };
		this.rowsOfFailure = new Map(this.progress.failed?.entries);
		nodeContext[CONTEXT_KEY] = this.progress;
	}

	/**
	 * n8n hands each try of a pass the same execute data and input. Another pass or execution has other
	 * execute data, and another tool call has other input. The run index cannot serve as the key, because
	 * n8n counts a tool's retry as a new run.
	 */
	static of(run: Run): { ledger: Ledger; discard(): void } {
		const executeData = run.context.getExecuteData();
		const input = run.items[0]?.json ?? {};
		const byInput = ledgers.get(executeData) ?? new WeakMap<object, Ledger>();
		const ledger = byInput.get(input) ?? new Ledger(run);
		ledgers.set(executeData, byInput.set(input, ledger));
		return { ledger, discard: () => byInput.delete(input) };
	}

	/** Reads the item, unless it has been read. Nothing is sent. */
	async rowOf(run: Run, item: number): Promise<ListRow> {
		if (!this.rows.has(item))
			this.rows.set(item, this.rowOfFailure(run, item) ?? (await this.newRow(run, item)));
		return this.rows.get(item)!;
	}

	async openRecord({ context, asTool }: Run): Promise<ListRecord | undefined> {
		if (asTool || this.record) return this.record;
		let root = await rootOf(context);
		const saved: FromContext = { firstExecution: this.savedFirstExecution };
		if (root.inSubWorkflow && context.getMode() === 'retry') {
			// Retry was pressed on the sub-workflow's own execution. It is one more attempt at the caller's
			// pass if the context says which, and else has nothing to do with the caller.
			saved.pass = this.progress.failed?.pass;
			root =
				saved.pass === undefined ? ownRoot(context) : { ...root, id: context.getExecutionId() };
		}
		this.record = await ListRecord.of(context, root, saved);
		this.progress.firstExecution = this.record.file.name.firstExecution;
		return this.record;
	}

	/** Call once every item has been read. Finds what is stored already, or throws if that cannot be known. */
	async begin(run: Run): Promise<void> {
		if (this.pass || run.asTool) return;
		this.isInQuestion = true;
		const record = (await this.openRecord(run))!;
		if (record.question) throw record.question;
		const start = record.plan(run.context, this.plannedPass(run));
		if (record.root.inSubWorkflow) this.before = totalsOf(record.passes.slice(0, start.pass.pass));
		await this.checkRetry(run, record, start);
		await this.claimStored(run, record, start);
		record.question = this.questionOf(record, start);
		if (record.question) throw record.question;
		this.isInQuestion = false;

		this.pass = start.pass;
		record.begin(run.context, start.pass);
		// The rows that earlier runs have stored are copied, so that this record alone serves the next run.
		const claimed = [...this.rows].filter(([, row]) => mayBeStored(row));
		await run.loop.each(claimed.length, (index) => {
			const recorded = this.toRecorded(...claimed[index]);
			record.hold(recorded);
			record.file.add(recorded);
		});
		this.skipped = claimed.filter(([, row]) => isStored(row)).length;
	}

	/** Await this before the first request for a part leaves. */
	sending(item: number, part: number, sentAt: number): Promise<void> | undefined {
		if (!this.record) return undefined;
		const recorded = this.toRecorded(item, this.rows.get(item)!);
		const { id, content, textHash, inPass, firstSentAt, publishedAt } = recorded;
		this.record.hold(recorded);
		this.record.file.add({
			id,
			content,
			textHash,
			inPass,
			item,
			firstSentAt,
			publishedAt,
			part,
			sentAt,
		});
		return this.record.file.writeSoon();
	}

	stored(row: ListRow, part: number, receipt: Receipt): void {
		row.receipts[part] = receipt;
		delete row.doubts[part];
		this.record?.file.add({ id: row.id, part, receipt });
	}

	/** The part is known not to be stored. */
	refused({ id }: ListRow, part: number): void {
		this.record?.file.add({ id, part, refused: true });
	}

	/** The node gives its output, and the execution goes on. `complete`: no item has failed. */
	ended({ items }: Run, complete: boolean): void {
		const stored = this.endPass(complete);
		Object.assign(this.progress, {
			rows: this.before.rows + items.length,
			stored: this.before.stored + stored,
			failed: undefined,
		});
	}

	/** The node fails, and the context gets what a Retry needs. */
	async failed({ context }: Run): Promise<void> {
		const { progress, pass, record } = this;
		// The caller's Retry has no context, so only this flag can tell a worker without the record that there is one.
		if (pass && record?.root.inSubWorkflow && inQueueMode())
			await raiseFlag(context, `failed ${record.root.lineage}`);
		if (!pass && record?.root.inSubWorkflow) this.before = totalsOf(record.keptPasses);
		this.endPass(false);
		// A Retry that failed before its pass began keeps what the earlier attempt left.
		if (!pass && progress.failed) return;
		// A row that is surely not stored is read again by the Retry, since the user may have mended the form.
		const rows = [...this.rows].filter(([, row]) => mayBeStored(row));
		progress.failed = {
			pass: pass?.pass,
			place: pass?.place,
			entries: rows.map(([item, row]) => [item, toSavedRow(row)]),
		};
	}

	/** Gives the number of stored rows. */
	private endPass(complete: boolean): number {
		const stored = [...this.rows.values()].filter(isStored).length;
		if (this.pass) this.record!.write({ ...this.pass, stored, complete });
		return stored;
	}

	/** Throws for a Retry that would leave rows out, or that cannot know which rows are stored. */
	private async checkRetry(
		{ context }: Run,
		{ root, attempts }: ListRecord,
		{ pass, isFirst, repeats }: PassStart,
	): Promise<void> {
		const { progress, before } = this;
		const earlierTarget =
			progress.failed?.place ?? (repeats?.list === pass.list ? repeats.place : undefined);
		if (before.stored > 0 && earlierTarget && pass.place && earlierTarget !== pass.place) {
			throw new Problem(
				`The namespace has changed, and the first ${counted(before.stored, 'row')} went to the earlier one`,
				'Retry cannot send those again. Run the workflow anew, which sends every row to this namespace.',
			);
		}
		const isCallersRetry = root.isRetry && root.id !== context.getExecutionId() && isFirst;
		const hasFailedElsewhere = async (): Promise<boolean> =>
			!!isCallersRetry && inQueueMode() && (await raiseFlag(context, `failed ${root.lineage}`));
		if (attempts.own.length === 0 && (this.lacksContext || (await hasFailedElsewhere()))) {
			throw noRecord(
				'the execution failed on another machine or under an earlier release',
				'The error of that execution lists the rows that it stored.',
			);
		}
		if (!root.isRetry || !isFirst) return;
		// Only n8n's database can show a worker with a folder of its own that this Retry was pressed before.
		const flag =
			`retry ${root.lineage} ${progress.retries} ${this.savedFirstExecution ?? ''} ${root.inSubWorkflow ? pass.pass : ''}`.trim();
		if ((await raiseFlag(context, flag)) && !attempts.own.some(({ file }) => file.name.isRetry))
			throw noRecord(
				'this execution has been retried before',
				'If that Retry failed, press Retry on it.',
			);
		progress.retries++;
	}

	/** Nothing if the user has chosen another namespace since the failure, where the row is not stored. */
	private rowOfFailure(run: Run, item: number): ListRow | undefined {
		const saved = this.rowsOfFailure.get(item);
		if (!saved) return undefined;
		const { server, target } = run.connection(item);
		const row = { ...fromSavedRow(saved), targetHash: targetHashOf(server, saved.target) };
		return row.targetHash === targetHashOf(server, target(item)) ? row : undefined;
	}

	private async newRow(run: Run, item: number): Promise<ListRow> {
		const id = `${this.id}:${item}`;
		return Object.assign(await readDraft(run, id, item), { id, receipts: {}, doubts: {} });
	}

	private plannedPass({ items }: Run): Omit<Pass, 'pass'> {
		const rows = [...this.rows.values()];
		const valuesOf = ({ metadata, changingNames }: ListRow): Record<string, string> =>
			Object.fromEntries(
				metadata.flatMap(([name, value]) =>
					changingNames?.includes(name) ? [] : [[name, digest(value)]],
				),
			);
		return {
			at: Date.now(),
			list: digest(rows.map((row) => row.messageHash)),
			place: rows[0]?.targetHash,
			rows: items.length,
			firstValues: rows.slice(0, FIRST_ROWS).map(valuesOf),
		};
	}

	/** Gives each row what earlier runs have stored of it. */
	private async claimStored(
		run: Run,
		{ earlier }: ListRecord,
		{ pass, repeats }: PassStart,
	): Promise<void> {
		if (earlier.isEmpty) return;
		const all = [...this.rows];
		const changingNames = differingNames(repeats, pass);
		// Rows that the context knows by ID claim first, so that an equal row cannot take their message.
		await run.loop.each(all.length, (index) => {
			const [, row] = all[index];
			if (mayBeStored(row)) takeOver(row, earlier.claimById(row.id), []);
		});
		for (const claim of earlier.waysToClaim(pass.pass, wasHashedOtherwise(run))) {
			await run.loop.each(all.length, (index) => {
				const [item, row] = all[index];
				if (!mayBeStored(row)) takeOver(row, claim(item, row), changingNames);
			});
		}
	}

	/** For the start of a run by hand. A Retry of a run that has stopped to ask is no answer. */
	private questionOf(
		{ root, attempts, failedByHand }: ListRecord,
		{ pass, isFirst }: PassStart,
	): Problem | undefined {
		if (!isFirst || pass.pass > 0 || attempts.own.length > 0 || failedByHand.length === 0)
			return undefined;
		const unclaimed = [...this.rows].slice(0, FIRST_ROWS).filter(([, row]) => !mayBeStored(row));
		const texts = new Map(unclaimed.map(([item, row]) => [item, row.textHash]));
		const ids = new Set([...this.rows.values()].map(({ id }) => id));
		return questionAbout(failedByHand, pass, texts, (id) => ids.has(id), !!root.isRetry);
	}

	private toRecorded(item: number, row: ListRow): RecordedRow {
		const { id, rowHash: content, textHash, firstSentAt, publishedAt, receipts, doubts } = row;
		const inPass = this.pass!.pass;
		return { id, content, textHash, inPass, item, firstSentAt, publishedAt, receipts, doubts };
	}
}

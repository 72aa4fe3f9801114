import { randomUUID } from 'node:crypto';
import type { Receipt } from '../../api/client';
import { digest } from '../../api/digest';
import { lowerFlag, raiseFlag } from '../../host/execution';
import { isRetriedStep } from '../../host/internals';
import { Problem } from '../../host/problem';
import { counted } from '../../host/words';
import { progressAsToday } from '../../saved/failedImport';
import type { Run } from '../operation';
import { placeOf, readDraft, type Draft } from './message';
import type { Pass, Row } from './record/file';
import { ListRecord } from './record/record';

/** The draft is as first read, so that a retry sends the same bytes even if an expression holds `$now`. */
export type LedgerEntry = Draft & Omit<Row, 'inPass'>;

/**
 * What the node keeps in its context, which n8n stores with a failed execution. So a Retry of that
 * works on any worker, and without the record. A later release must still read this.
 */
export interface Progress {
	/** Of the passes of a loop before this one. */
	rows: number;
	stored: number;
	/** How many Retries have led to this execution. */
	retries: number;
	/** Of the pass that failed: where its first row went, and the rows that may be stored. */
	failed?: { place?: string; entries: Array<[number, LedgerEntry]> };
}

const CONTEXT_KEY = 'semantikList';

export const storedParts = ({ receipts }: LedgerEntry): number[] =>
	Object.keys(receipts).map(Number);

export const isStored = ({ texts, receipts }: LedgerEntry): boolean =>
	texts.every((_, part) => part in receipts);

export const inDoubt = ({ doubts }: LedgerEntry): boolean => Object.keys(doubts).length > 0;

const mayBeStored = (entry: LedgerEntry): boolean =>
	storedParts(entry).length > 0 || inDoubt(entry);

const noRecord = (what: string, fix: string): Problem =>
	new Problem(
		`Nothing was sent, because ${what}, and this machine has no record of what that stored`,
		`${fix} Or leave the stored rows out of the input, and run the workflow anew. In queue mode, give all workers the same folder .n8n/semantik-triggers.`,
	);

const ledgers = new WeakMap<object, WeakMap<object, Ledger>>();

/** What one run of the node has sent. It outlives a try of Retry On Fail, and a failed execution. */
export class Ledger {
	readonly entries = new Map<number, LedgerEntry>();
	/** The passes of this execution before this one. */
	before = { rows: 0, stored: 0 };
	/** How many rows an earlier run had stored. */
	notSentAgain = 0;
	/** There from `begin` on, but not for a tool, whose calls are no list. */
	record?: ListRecord;
	/** Starts each key that the node makes. */
	private readonly id = randomUUID();
	private readonly progress: Progress;
	/** This is a Retry of a failure that left nothing in the context. */
	private readonly isBlind: boolean;
	private readonly failedEntries: Map<number, LedgerEntry>;
	private pass?: Pass;
	private flag?: string;

	private constructor(run: Run) {
		const kept = run.asTool ? {} : run.context.getContext('node');
		const saved: Progress | undefined = kept[CONTEXT_KEY] ?? progressAsToday(kept);
		this.isBlind = !saved && isRetriedStep(run.context);
		this.progress = saved ?? { rows: 0, stored: 0, retries: 0 };
		this.before = { rows: this.progress.rows, stored: this.progress.stored };
		this.failedEntries = new Map(this.progress.failed?.entries);
		kept[CONTEXT_KEY] = this.progress;
	}

	/**
	 * n8n hands each try of a run the same execute data and input. A loop pass or another execution
	 * has other execute data, and a tool call other input. The run index cannot serve, because a
	 * tool's retry counts as a new run.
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
	async entryOf(run: Run, item: number): Promise<LedgerEntry> {
		if (!this.entries.has(item))
			this.entries.set(item, this.fromFailure(run, item) ?? (await this.newEntry(run, item)));
		return this.entries.get(item)!;
	}

	/** Call once every item has been read. Finds what is stored already, or throws if that cannot be known. */
	async begin(run: Run): Promise<void> {
		const { context, items, asTool, loop } = run;
		const { entries, progress } = this;
		if (this.pass || asTool || entries.size === 0) return;
		const all = [...entries.values()];
		const list = digest(all.map(({ message }) => message));
		const record = (this.record = await ListRecord.of(run, list));
		const planned = { list, place: all[0].place, rows: items.length };
		const { pass, before, repeats, knows } = await record.begin(
			run,
			planned,
			all.map(({ content }) => content),
		);
		const { root } = record;
		const sum = (name: 'rows' | 'stored'): number =>
			before.reduce((total, each) => total + (each[name] ?? 0), 0);
		if (root.isCaller) this.before = { rows: sum('rows'), stored: sum('stored') };

		const earlierPlace =
			progress.failed?.place ?? (repeats?.list === list ? repeats.place : undefined);
		if (this.before.stored > 0 && earlierPlace && earlierPlace !== pass.place) {
			throw new Problem(
				`The namespace has changed, and the first ${counted(this.before.stored, 'row')} went to the earlier one`,
				'Retry cannot send those again. Run the workflow anew, which sends every row to this namespace.',
			);
		}
		if (this.isBlind && !knows.attempt)
			throw noRecord(
				'the execution failed on another machine or under an earlier release',
				'The error of that execution lists the rows that it stored.',
			);
		if (root.isRetry && record.isFirstPass(pass)) {
			const isSecond = await raiseFlag(context, `retry ${root.lineage} ${progress.retries}`);
			if (isSecond && !knows.retry)
				throw noRecord(
					'this execution has been retried before',
					'If that Retry failed, press Retry on it.',
				);
			progress.retries++;
		}
		if (items.length > 1) {
			const flag = `${list} ${pass.place}`;
			if ((await raiseFlag(context, flag)) && !knows.list && !progress.failed)
				throw noRecord(
					'an earlier run of these rows did not finish',
					'Press Retry on that execution.',
				);
			this.flag = flag;
		}

		this.pass = pass;
		// Those that are known by their ID come first, so that no equal row takes theirs.
		const inOrder = [...all.filter(mayBeStored), ...all.filter((entry) => !mayBeStored(entry))];
		await loop.each(inOrder.length, (index) => this.takeUp(inOrder[index]));
	}

	/** Await it before the first request for a part leaves. */
	sending(entry: LedgerEntry, part: number, sentAt: number): Promise<void> | undefined {
		if (!this.record) return undefined;
		const row = this.rowOf(entry);
		const { id, content, inPass, firstSentAt, publishedAt } = row;
		this.record.hold(row);
		this.record.file.add({ id, content, inPass, firstSentAt, publishedAt, part, sentAt });
		return this.record.file.writeSoon();
	}

	stored(entry: LedgerEntry, part: number, receipt: Receipt): void {
		entry.receipts[part] = receipt;
		delete entry.doubts[part];
		this.record?.file.add({ id: entry.id, part, receipt });
	}

	/** The part is known not to be stored. */
	refused({ id }: LedgerEntry, part: number): void {
		this.record?.file.add({ id, part, refused: true });
	}

	/** The run is over. `goesOn`: the execution does, so the next pass comes after this one. */
	async end({ context, items }: Run, complete: boolean, goesOn: boolean): Promise<void> {
		const { progress, before, pass, flag } = this;
		const all = [...this.entries];
		const stored = all.filter(([, entry]) => isStored(entry)).length;
		if (pass) this.record!.write({ ...pass, stored, complete });
		if (goesOn) {
			Object.assign(progress, {
				rows: before.rows + items.length,
				stored: before.stored + stored,
				failed: undefined,
			});
		} else if (pass || !progress.failed) {
			// Items of which nothing can be stored are read again, since the user may have mended the form.
			progress.failed = {
				place: pass?.place,
				entries: all.filter(([, entry]) => mayBeStored(entry)),
			};
		}
		if (flag && (complete || !all.some(([, entry]) => mayBeStored(entry))))
			await lowerFlag(context, flag);
	}

	/** Nothing if the user has chosen another namespace since, where the row is not stored. */
	private fromFailure(run: Run, item: number): LedgerEntry | undefined {
		const entry = this.failedEntries.get(item);
		if (!entry) return undefined;
		const { server, target } = run.connection(item);
		entry.place ??= placeOf(server, entry.target);
		return entry.place === placeOf(server, target(item)) ? entry : undefined;
	}

	private async newEntry(run: Run, item: number): Promise<LedgerEntry> {
		const id = `${this.id}:${item}`;
		return Object.assign(await readDraft(run, id, item), { id, receipts: {}, doubts: {} });
	}

	/** Gives a row what earlier runs have stored of it, and notes that it is now this run's. */
	private takeUp(entry: LedgerEntry): void {
		const row = this.record!.claim(entry.content, mayBeStored(entry) ? entry.id : undefined);
		if (row) {
			const receipts = { ...entry.receipts, ...row.receipts };
			const doubts = Object.entries({ ...row.doubts, ...entry.doubts }).filter(
				([part]) => !(part in receipts),
			);
			const { id, firstSentAt, publishedAt } = row;
			Object.assign(entry, {
				id,
				firstSentAt,
				publishedAt,
				receipts,
				doubts: Object.fromEntries(doubts),
			});
			if (!entry.ownKey) entry.key = id;
		}
		if (!mayBeStored(entry)) return;
		const own = this.rowOf(entry);
		this.record!.hold(own);
		this.record!.file.add(own);
		if (isStored(entry)) this.notSentAgain++;
	}

	private rowOf({ id, content, firstSentAt, publishedAt, receipts, doubts }: LedgerEntry): Row {
		return { id, content, inPass: this.pass!.pass, firstSentAt, publishedAt, receipts, doubts };
	}
}

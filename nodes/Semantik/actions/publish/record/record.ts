import { setTimeout as delay } from 'node:timers/promises';
import { digest } from '../../../api/digest';
import { processWide } from '../../../api/processWide';
import { rootOf, statusOf, type Root } from '../../../host/execution';
import { onExecutionEnd, passOf } from '../../../host/internals';
import type { Run } from '../../operation';
import {
	asFirstAttempt,
	attemptsOf,
	isSameList,
	isUnfinished,
	openRecords,
	repeatedPass,
	outcomeOf,
	type Earlier,
} from './earlierRuns';
import { apply, RecordFile, type AboutRun, type Contents, type Pass, type Row } from './file';

/** A sub-workflow is not told when its caller ends, so it asks after this long, then twice as long. */
const ASK_CALLER_MS = { first: 30_000, last: 86_400_000 };
/** A file's name has room for this many. */
const MOST_LINEAGES = 10;

/** The records of the executions that run in this process. */
const live = processWide('list records', () => new Map<string, ListRecord>());

/** How a pass begins. */
export interface Begun {
	pass: Pass;
	/** The passes of this execution that are not run again. */
	before: Pass[];
	/** The one that it runs again, if any. */
	repeats?: Pass;
	/** What this machine has a record of: an attempt at this execution, a Retry of it, and these very rows. */
	knows: { attempt: boolean; retry: boolean; list: boolean };
}

/**
 * What one execution has stored through one node, and what earlier executions had stored of the same
 * list. A row that is found there is not sent again, however the list came to be run again.
 */
export class ListRecord {
	private readonly own: Contents = { passes: [], rows: new Map(), failed: false };
	/** The rows that are stored and that no row of this execution has claimed, by ID and by content. */
	private readonly spare = new Map<string, Row>();
	private readonly spareIds = new Map<string, string[]>();
	private readonly attempts: Earlier[] = [];
	/** By path. */
	private readonly others = new Map<string, Earlier & { takenOver?: boolean }>();
	private firstPass?: Pass;
	private nextPass = 0;
	/** A run of the sub-workflow has failed, so the next may be the same again. */
	private mayRepeat = false;

	private constructor(
		private readonly node: string,
		readonly root: Root,
		readonly file: RecordFile,
	) {}

	static async of(run: Run, firstList: string): Promise<ListRecord> {
		const { context } = run;
		const node = digest(context.getWorkflow().id, context.getNode().id);
		const found = await rootOf(context);
		const key = `${node} ${found.id}`;
		const root = live.get(key)?.root ?? (await asFirstAttempt(run, node, found));
		if (live.has(key)) return live.get(key)!;
		const { lineage, id: execution, isRetry = false } = root;
		const file = new RecordFile(node, {
			folder: 'kept',
			lineages: [lineage],
			execution,
			isRetry,
			firstList,
		});
		const record = new ListRecord(node, root, file);
		const end = (succeeded?: boolean): void => (live.delete(key), record.end(succeeded));
		live.set(key, record);
		if (root.isCaller) void record.callerEnded(run).then(end);
		else
			onExecutionEnd(context, ({ status }) =>
				end(status === 'waiting' ? undefined : status === 'success'),
			);
		return record;
	}

	/** Call before a pass sends anything. `contents` stands for each of its rows. */
	async begin(
		run: Run,
		{ list, place, rows }: Omit<Pass, 'pass'>,
		contents: string[],
	): Promise<Begun> {
		const { own, root, attempts } = this;
		const isFirst = !this.firstPass;
		if (isFirst) attempts.push(...(await attemptsOf(run, this.node, root)));
		const repeats = isFirst ? this.resume(run, list) : this.repeat(list);
		const pass: Pass = {
			pass: root.isCaller ? this.nextPass++ : passOf(run.context),
			list,
			place,
			rows,
		};
		const before = own.passes.slice(0, pass.pass).filter(Boolean);
		this.firstPass ??= pass;
		this.write(pass);
		if (root.isCaller) {
			onExecutionEnd(run.context, ({ status }) => {
				if (status === 'success' || status === 'waiting') return;
				this.mayRepeat = true;
				this.write({ ...own.passes[pass.pass], complete: false });
			});
		}
		if (pass.pass > 0 || rows > 1) this.file.relabel({ folder: 'open' });
		await this.takeOverLists(run, contents, pass.pass === 0 && rows === 1 ? list : undefined);

		const all = [...attempts, ...this.others.values()];
		const knows = {
			attempt: attempts.length > 0,
			retry: attempts.some(({ file }) => file.label.isRetry),
			list:
				!!repeats ||
				[...all.flatMap((each) => each.contents.passes), ...before].some(
					(each) => each?.list === list,
				),
		};
		return { pass, before, repeats, knows };
	}

	/** What is stored of a row, which is then no other row's. `id` is there if the row is known to be that one. */
	claim(content: string, id?: string): Row | undefined {
		const ids = id ? [id] : (this.spareIds.get(content) ?? []);
		while (ids.length > 0) {
			const row = this.spare.get(ids.pop()!);
			if (row && this.spare.delete(row.id)) return row;
		}
		return undefined;
	}

	/** Whether `pass` is the first that this execution has begun. */
	isFirstPass(pass: Pass): boolean {
		return pass === this.firstPass;
	}

	/** The messages that some row has already. */
	get messageIds(): string[] {
		const rows = [...this.own.rows.values(), ...this.spare.values()];
		return rows.flatMap(({ receipts }) =>
			Object.values(receipts).map(({ message_id }) => message_id),
		);
	}

	/** `row` is this execution's from now on. It shares its receipts and doubts with the ledger, which keeps them current. */
	hold(row: Row): void {
		this.own.rows.set(row.id, row);
	}

	write(line: AboutRun): void {
		this.add(line);
		this.file.write();
	}

	private add(line: AboutRun): void {
		apply(this.own, line);
		this.file.add(line);
	}

	/** In a Retry: what the earlier attempts stored is spare, but for the passes that n8n does not run again. */
	private resume({ context }: Run, list: string): Pass | undefined {
		const { attempts, root } = this;
		const ours = attempts.filter(({ file }) => file.label.lineages[0] === root.lineage);
		// The first attempt shows where the execution had failed.
		const repeats = ours
			.toSorted((a, b) => Number(a.file.label.isRetry) - Number(b.file.label.isRetry))
			.map(({ contents: { passes } }) =>
				root.isCaller ? repeatedPass(passes, list) : passes[passOf(context)],
			)
			.find(Boolean);
		this.nextPass = root.isCaller ? (repeats?.pass ?? 0) : passOf(context);
		const done = new Set<string>();
		for (const { contents } of ours) {
			for (const pass of contents.passes.slice(0, this.nextPass)) if (pass) this.add(pass);
			for (const row of contents.rows.values()) if (row.inPass < this.nextPass) done.add(row.id);
		}
		for (const { contents } of attempts)
			this.addSpare([...contents.rows.values()].filter(({ id }) => !done.has(id)));
		return repeats;
	}

	/** Under Retry On Fail on the calling node, this execution repeats passes of its own. */
	private repeat(list: string): Pass | undefined {
		const repeats = this.mayRepeat ? repeatedPass(this.own.passes, list) : undefined;
		this.mayRepeat = false;
		if (!repeats) return undefined;
		this.nextPass = repeats.pass;
		this.addSpare([...this.own.rows.values()].filter(({ inPass }) => inPass >= repeats.pass));
		return repeats;
	}

	/** Goes on from any other execution that left the same list unfinished. */
	private async takeOverLists(run: Run, contents: string[], loneList?: string): Promise<void> {
		const { others, node, file: own } = this;
		/** The lists that a later execution has finished. In a sub-workflow, that one may not know it yet. */
		const closed = new Set<number>();
		const isRead = new Set([own, ...this.attempts.map(({ file }) => file)].map(({ path }) => path));
		for (const file of await openRecords(node, loneList)) {
			if (closed.has(file.label.lineages[0])) {
				file.relabel({ folder: 'kept' });
				continue;
			}
			if (isRead.has(file.path) || file.label.execution === this.root.id) continue;
			const running = live.get(`${node} ${file.label.execution}`);
			const other: Earlier & { takenOver?: boolean } = others.get(file.path) ?? {
				file,
				contents: running?.own ?? (await file.read(run.loop)),
			};
			others.set(file.path, other);
			if (running && !running.root.isCaller) continue;
			if (other.takenOver || !isSameList(other.contents, contents)) continue;
			const outcome = await outcomeOf(run, other, !!running);
			if (outcome === 'finished') {
				for (const lineage of file.label.lineages) closed.add(lineage);
				file.relabel({ folder: 'kept' });
			}
			if (outcome !== 'unfinished') continue;
			other.takenOver = true;
			this.addSpare([...other.contents.rows.values()].filter(({ id }) => !this.own.rows.has(id)));
			const lineages = new Set([...own.label.lineages, ...file.label.lineages]);
			own.relabel({ lineages: [...lineages].slice(0, MOST_LINEAGES) });
		}
	}

	private addSpare(rows: Row[]): void {
		const { spare, spareIds } = this;
		// `claim` takes the last, and equal rows are to get their messages in their order.
		for (const row of rows.toReversed()) {
			if (Object.keys({ ...row.receipts, ...row.doubts }).length === 0) continue;
			if (!spare.has(row.id) && !spareIds.get(row.content)?.push(row.id))
				spareIds.set(row.content, [row.id]);
			apply({ passes: [], rows: spare, failed: false }, row);
		}
	}

	/** Resolves with whether the caller has succeeded, or with nothing if that cannot be told. */
	private async callerEnded({ context }: Run): Promise<boolean | undefined> {
		for (let ms = ASK_CALLER_MS.first; ms < ASK_CALLER_MS.last; ms *= 2) {
			await delay(ms, undefined, { ref: false });
			const status = await statusOf(context, this.root.id);
			if (status !== 'running') return status !== 'failed';
		}
		return undefined;
	}

	private end(succeeded?: boolean): void {
		if (succeeded === false) this.write({ failed: true });
		else if (succeeded && !isUnfinished(this.own)) this.finish();
	}

	/** The list is whole, and may be published again on purpose. Only a Retry of a failed attempt still needs it. */
	private finish(): void {
		const takenOver = [
			...this.attempts,
			...[...this.others.values()].filter((other) => other.takenOver),
		];
		for (const { file } of takenOver) file.relabel({ folder: 'kept' });
		if (takenOver.length > 0 || this.root.isRetry) this.file.relabel({ folder: 'kept' });
		else this.file.remove();
	}
}

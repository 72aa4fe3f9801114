import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Receipt } from '../../../api/client';
import { parseObject } from '../../../api/json';
import { attempt, namesIn, ownPath, readText, remove } from '../../../host/files';
import type { Loop } from '../../loop';

// The record of what one execution has stored through one node: a file with one JSON object a line.
// It holds digests and IDs, and no text. A later release must still read it.

/** One run of the node. In a loop or a sub-workflow an execution has several. */
export interface Pass {
	pass: number;
	/** Stands for its rows. */
	list: string;
	/** Stands for where its first row went. */
	place: string;
	rows: number;
	/** How many of them are stored. Absent while it runs, and after a kill. */
	stored?: number;
	/** Every row went through, and so did the sub-workflow around it. */
	complete?: boolean;
}

/** What is known of one row. A line holds its `id` and what has changed. */
export interface Row {
	id: string;
	/** Stands for its message and where that goes. */
	content: string;
	inPass: number;
	firstSentAt?: number;
	publishedAt?: string;
	/** By part, for those that are stored. */
	receipts: Record<number, Receipt>;
	/** By part: when a request was sent that may or may not have been carried out. */
	doubts: Record<number, number>;
}

export type AboutRun = Pass | { failed: true };
/** What has happened to one part. It has no key that is a number, since those are slow to write. */
type News = { part: number; sentAt?: number; receipt?: Receipt; refused?: true };
type Line = AboutRun | ({ id: string } & Partial<Row & News>);

export interface Contents {
	passes: Pass[];
	rows: Map<string, Row>;
	/** The execution is known not to have succeeded. */
	failed: boolean;
}

/** What a file's name says, so that most need not be read. */
export interface Label {
	/** A new run may take an `open` record over. One that is `kept` serves only a Retry. */
	folder: 'open' | 'kept';
	/** That of its execution, and then those of the executions whose lists it has taken over. */
	lineages: number[];
	execution: string;
	isRetry: boolean;
	firstList: string;
}

export function apply(contents: Contents, line: Line): void {
	if ('failed' in line) return void (contents.failed = true);
	if ('list' in line) return void (contents.passes[line.pass] = line);
	const { receipts, doubts, part = 0, sentAt, receipt, refused, ...fields } = line;
	const row = contents.rows.get(line.id) ?? ({ receipts: {}, doubts: {} } as Row);
	contents.rows.set(line.id, Object.assign(row, fields));
	Object.assign(row.receipts, receipts);
	Object.assign(row.doubts, doubts);
	if (sentAt !== undefined) row.doubts[part] = sentAt;
	if (receipt) row.receipts[part] = receipt;
	if (refused) delete row.doubts[part];
	for (const each in row.doubts) if (each in row.receipts) delete row.doubts[each];
}

export class RecordFile {
	private unwritten = '';
	private descriptor?: number;
	private nextWrite?: Promise<void>;

	/** `node` stands for the workflow and the node. */
	constructor(
		private readonly node: string,
		public label: Label,
	) {}

	/** The newest first. */
	static async all(node: string, folder: Label['folder']): Promise<RecordFile[]> {
		const names = await namesIn(ownPath('lists', node, folder));
		const files = names.map((name) => {
			const [lineages, execution, kind, firstList] = name.split('.');
			const label = { folder, execution, firstList, isRetry: kind === 'retry' };
			return new RecordFile(node, { ...label, lineages: lineages.split('_').map(Number) });
		});
		// n8n numbers its executions.
		return files.sort((a, b) => Number(b.label.execution) - Number(a.label.execution));
	}

	get path(): string {
		const { folder, lineages, execution, isRetry, firstList } = this.label;
		const name = [lineages.join('_'), execution, isRetry ? 'retry' : 'first', firstList].join('.');
		return join(ownPath('lists', this.node, folder), name);
	}

	/** Adds its lines to `contents`, but for one that a kill has torn. */
	async read(
		loop: Loop,
		contents: Contents = { passes: [], rows: new Map(), failed: false },
	): Promise<Contents> {
		const lines = (await readText(this.path)).split('\n');
		await loop.each(lines.length, (index) => {
			const line = parseObject(lines[index]);
			if (line) apply(contents, line as Line);
		});
		return contents;
	}

	/** For what a kill may cost without harm. It goes out with the next `write`. */
	add(line: Line): void {
		this.unwritten += `${JSON.stringify(line)}\n`;
	}

	/** Writes what was added, and closes the file. */
	write(): void {
		this.append();
		const { descriptor } = this;
		this.descriptor = undefined;
		if (descriptor !== undefined) attempt(() => fs.closeSync(descriptor));
	}

	/** For rows: those of one turn of the event loop share a write, and the file stays open until `write`. */
	writeSoon(): Promise<void> {
		return (this.nextWrite ??= nextTurn().then(() => {
			this.nextWrite = undefined;
			this.append();
		}));
	}

	relabel(changes: Partial<Label>): void {
		const before = this.path;
		this.label = { ...this.label, ...changes };
		if (this.path === before) return;
		attempt(
			() => (
				fs.mkdirSync(dirname(this.path), { recursive: true }),
				fs.renameSync(before, this.path)
			),
		);
	}

	remove(): void {
		remove(this.path);
	}

	/** Synchronous, so what is written before a request leaves outlives a kill of the process. */
	private append(): void {
		const { unwritten } = this;
		this.unwritten = '';
		if (unwritten) attempt(() => fs.writeFileSync((this.descriptor ??= this.open()), unwritten));
	}

	private open(): number {
		fs.mkdirSync(dirname(this.path), { recursive: true });
		return fs.openSync(this.path, 'a', 0o600);
	}
}

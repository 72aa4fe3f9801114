import * as fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Receipt } from '../../../api/client';
import { attempt, codeOf, namesIn, ownPath, readText, remove } from '../../../host/files';
import { parseLines, toLines } from '../../../host/jsonLines';
import { recordLineAsToday } from '../../../saved/recordLines';

// The record of what one execution has stored through one node: a file with one JSON object a line.
// It holds hashes and IDs, and no text. A later release must still read it.

/** One run of the node. In a loop or a sub-workflow an execution has several passes. */
export interface Pass {
	pass: number;
	/** When it began, by the clock with which n8n times its steps. Absent in a record of before 0.6.0. */
	at?: number;
	/** A hash of the messages of all its rows. */
	list: string;
	/** The `targetHash` of its first row. Absent if no row could be read. */
	place?: string;
	rows: number;
	/** For each of its first rows, a hash of each metadata value by its name. */
	firstValues?: Array<Record<string, string>>;
	/** How many of the rows are stored. Absent while the pass runs, and after a kill. */
	stored?: number;
	/** No row failed, and neither did the sub-workflow around the node. */
	complete?: boolean;
}

/** What is known of one row. A line holds its `id` and what has changed. */
export interface RecordedRow {
	id: string;
	/** The row's `rowHash`. */
	content: string;
	/** Absent in a record of before 0.6.0. */
	textHash?: string;
	/** Its place: the pass, and its item in that. */
	inPass: number;
	item: number;
	firstSentAt?: number;
	publishedAt?: string;
	/** The receipt of each part that is stored. */
	receipts: Record<number, Receipt>;
	/** For each part whose request got no answer: when the request was sent. */
	doubts: Record<number, number>;
}

/** `tried`: a user ran the workflow only up to a step, so later steps never got the rows. */
export type Ending = 'failed' | 'tried' | 'succeeded';
/** `began` makes the file of a Retry. `asked`: a later run by hand has asked whether its rows are new. */
export type ExecutionLine = Pass | Partial<Record<Ending | 'began' | 'asked', true>>;
/** What has happened to one part. The part is a value and not a key, since numeric keys are slow to write. */
type PartEvent = { part: number; sentAt?: number; receipt?: Receipt; refused?: true };
type RowLine = { id: string } & Partial<RecordedRow & PartEvent>;

export interface Contents {
	passes: Pass[];
	rows: Map<string, RecordedRow>;
	/** How the execution ended. Absent if the node was not told, as after a kill or a Wait. */
	ending?: Ending;
	wasAsked?: boolean;
}

/** What a file's name says, so that most files need not be read. */
export interface RecordName {
	/** The same for an execution and all its Retries. */
	lineage: number;
	execution: string;
	isRetry: boolean;
	byHand: boolean;
	/** The first execution of the lineage to run the node. It tells apart two that began in the same millisecond. */
	firstExecution?: string;
}

/** A run by hand may go on from a record in `byHand`. A record in `forRetry` serves only a Retry. */
export type Folder = 'byHand' | 'forRetry';

const ENDINGS: Ending[] = ['failed', 'tried', 'succeeded'];

export function applyToRows(rows: Contents['rows'], line: RowLine): void {
	const { receipts, doubts, part = 0, sentAt, receipt, refused, ...fields } = line;
	const row = rows.get(line.id) ?? ({ receipts: {}, doubts: {} } as RecordedRow);
	rows.set(line.id, Object.assign(row, fields));
	Object.assign(row.receipts, receipts);
	Object.assign(row.doubts, doubts);
	if (sentAt !== undefined) row.doubts[part] = sentAt;
	if (receipt) row.receipts[part] = receipt;
	if (refused) delete row.doubts[part];
	for (const each in row.doubts) if (each in row.receipts) delete row.doubts[each];
}

export function apply(contents: Contents, line: ExecutionLine | RowLine): void {
	if ('id' in line) applyToRows(contents.rows, line);
	else if ('list' in line) contents.passes[line.pass] = line;
	else if (line.asked) contents.wasAsked = true;
	else contents.ending = ENDINGS.find((ending) => line[ending]);
}

export class RecordFile {
	/** The code of the error that a write met, such as ENOSPC. The file is then removed. */
	fault?: string;
	private unwritten = '';
	private descriptor?: number;
	private nextWrite?: Promise<void>;

	constructor(
		public path: string,
		readonly name: RecordName,
	) {}

	/** `node` is a hash of the IDs of the workflow and the node. */
	static named(node: string, folder: Folder, name: RecordName): RecordFile {
		const { lineage, execution, isRetry, byHand, firstExecution } = name;
		const words = [
			lineage,
			execution,
			isRetry ? 'retry' : 'first',
			byHand ? 'hand' : 'trigger',
			firstExecution,
		];
		return new RecordFile(ownPath('lists', node, folder, words.join('.')), name);
	}

	static async all(node: string, folder: Folder): Promise<RecordFile[]> {
		return (await namesIn(ownPath('lists', node, folder))).map((name) => {
			const [lineage, execution, kind, startedBy, firstExecution] = name.split('.');
			return RecordFile.named(node, folder, {
				lineage: Number(lineage),
				execution,
				isRetry: kind === 'retry',
				byHand: startedBy === 'hand',
				firstExecution,
			});
		});
	}

	async read(): Promise<Contents> {
		const contents: Contents = { passes: [], rows: new Map() };
		await parseLines(await readText(this.path), (line) =>
			apply(contents, recordLineAsToday(line) as RowLine),
		);
		return contents;
	}

	/** Keeps `line` in memory until the next write. */
	add(line: ExecutionLine | RowLine): void {
		this.unwritten += toLines([line]);
	}

	/** Writes what was added, and closes the file. */
	write(): void {
		this.append();
		const { descriptor } = this;
		this.descriptor = undefined;
		if (descriptor !== undefined) attempt(() => fs.closeSync(descriptor));
	}

	/** The rows of one turn of the event loop share this write. The file stays open until `write`. */
	writeSoon(): Promise<void> {
		return (this.nextWrite ??= nextTurn().then(() => {
			this.nextWrite = undefined;
			this.append();
		}));
	}

	/** Shows that the execution still runs. */
	touch(): void {
		attempt(() => fs.utimesSync(this.path, new Date(), new Date()));
	}

	moveTo(folder: Folder): void {
		const path = join(dirname(this.path), '..', folder, basename(this.path));
		attempt(() => {
			fs.mkdirSync(dirname(path), { recursive: true });
			fs.renameSync(this.path, path);
			this.path = path;
		});
	}

	remove(): void {
		remove(this.path);
	}

	/** Synchronous, so what is written before a request leaves outlives a kill of the process. */
	private append(): void {
		const { unwritten } = this;
		this.unwritten = '';
		if (!unwritten || this.fault) return;
		try {
			fs.writeFileSync((this.descriptor ??= this.open()), unwritten);
		} catch (error) {
			this.fault = codeOf(error);
			// A later run would trust a record that stops short, and send the missing rows again.
			this.remove();
		}
	}

	private open(): number {
		fs.mkdirSync(dirname(this.path), { recursive: true });
		return fs.openSync(this.path, 'a', 0o600);
	}
}

/** A record with what it holds. */
export interface ReadRecord {
	file: RecordFile;
	contents: Contents;
}

export const readAll = async (files: RecordFile[]): Promise<ReadRecord[]> =>
	await Promise.all(files.map(async (file) => ({ file, contents: await file.read() })));

export const rowsOf = (records: ReadRecord[]): RecordedRow[] =>
	records.flatMap(({ contents }) => [...contents.rows.values()]);

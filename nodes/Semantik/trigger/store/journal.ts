import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import type { Clock } from '../../api/clock';
import type { JsonObject } from '../../api/json';
import { processWide } from '../../api/processWide';
import { attempt, succeeds, codeOf, ownPath, remove, replaceFile } from '../../host/files';
import { parseLines, toLines } from '../../host/jsonLines';

/** The file is written anew, with only what still holds, when it has grown by this much. */
export const GROWTH_BYTES = 2 * 2 ** 20;
/** A file that could not be written is tried again after this long. */
const WRITE_AGAIN_MS = 60_000;
/** A file that could not be read is tried after each of these waits. */
const READ_AGAIN_MS = [50, 200, 750];
/** Without O_CREAT: a file that was deleted must be written whole again, not continued. */
const APPEND = fs.constants.O_WRONLY | fs.constants.O_APPEND;

/** Whether the folder has been seen to outlive a process: it held a journal when this process first looked. */
export const folderLasts = (): boolean =>
	processWide(
		'folder lasts',
		() => !!attempt(() => fs.readdirSync(ownPath()))?.some((name) => name.endsWith('.jsonl')),
	);

export const journalOf = (owner: string): string =>
	ownPath(`${createHash('sha256').update(owner).digest('hex').slice(0, 32)}.jsonl`);

/**
 * One trigger's file, with one JSON object a line. Writes are synchronous, so what was written
 * before an execution starts outlives a kill of the process.
 */
export class Journal {
	readonly file: string;
	/** Why the file is not up to date. Nothing if it is. */
	fault?: string;
	/** Called when it stops being up to date. */
	onFault?: () => void;
	private bytes = Infinity;
	private rewriteAt = 0;
	private writeAgainAt = 0;

	constructor(
		owner: string,
		private readonly clock: Clock,
	) {
		this.file = journalOf(owner);
		folderLasts();
	}

	/** Whether a write would be allowed. */
	get writable(): boolean {
		return succeeds(() => fs.closeSync(fs.openSync(this.file, APPEND)));
	}

	/**
	 * Gives each line to `take`, but for one that was torn by a kill. A file that is there and cannot
	 * be read gives none, and this process never writes over it.
	 */
	async read(take: (entry: JsonObject) => void): Promise<void> {
		await parseLines(await this.text(), take);
	}

	/** Appends `entries`, or replaces the file by `whole()` if it has grown too much or is missing. Never throws. */
	write(entries: object[], whole: () => object[]): void {
		if (this.clock.now() < this.writeAgainAt) return;
		if (this.bytes < this.rewriteAt && this.append(toLines(entries))) return;
		try {
			const text = toLines(whole());
			replaceFile(this.file, text);
			this.bytes = text.length;
			this.rewriteAt = text.length + GROWTH_BYTES;
			this.fault = undefined;
		} catch (error) {
			const isNew = !this.fault;
			this.fault = codeOf(error);
			this.bytes = Infinity;
			this.writeAgainAt = this.clock.now() + WRITE_AGAIN_MS;
			// After a kill, a file that stopped short would have matches run again.
			remove(this.file);
			if (isNew) this.onFault?.();
		}
	}

	private async text(): Promise<string> {
		for (let tries = 0; ; tries++) {
			try {
				return await fs.promises.readFile(this.file, 'utf8');
			} catch (error) {
				if (['ENOENT', 'ENOTDIR'].includes(codeOf(error))) return '';
				if (tries < READ_AGAIN_MS.length) await delay(READ_AGAIN_MS[tries]);
				else {
					this.fault = `${codeOf(error)} on reading`;
					this.writeAgainAt = Infinity;
					return '';
				}
			}
		}
	}

	private append(text: string): boolean {
		try {
			fs.writeFileSync(this.file, text, { flag: APPEND as unknown as string });
			this.bytes += text.length;
			return true;
		} catch {
			return false;
		}
	}
}

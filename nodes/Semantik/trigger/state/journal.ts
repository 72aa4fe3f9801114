import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { parseObject, type JsonObject } from '../../api/json';

/** The file is written anew, with only what still holds, when it has doubled and passed this size. */
const SMALLEST_REWRITE_BYTES = 2 ** 20;
/** A published trigger writes every few seconds, so a file this old belongs to one that is gone. */
const KEPT_MS = 30 * 86_400_000;
/** Without O_CREAT: a file that was deleted must be written whole again, not continued. */
const APPEND = fs.constants.O_WRONLY | fs.constants.O_APPEND;

/**
 * In n8n's folder, and not in its `storage`: where that exists beside the older `binaryData`, n8n
 * refuses to start once it is told to rename the one to the other.
 */
const folder = (): string =>
	join(process.env.N8N_USER_FOLDER ?? homedir(), '.n8n/semantik-triggers');

const lines = (entries: object[]): string =>
	entries.map((entry) => `${JSON.stringify(entry)}\n`).join('');

/**
 * One trigger's file, with one JSON object a line. Writes are synchronous, so what was written
 * before an execution starts outlives a kill of the process.
 */
export class Journal {
	readonly file: string;
	/** Why the last write failed. Nothing if the file is up to date. */
	fault?: string;
	private bytes = Infinity;
	private rewriteAt = 0;

	constructor(owner: string) {
		const name = createHash('sha256').update(owner).digest('hex').slice(0, 32);
		this.file = join(folder(), `${name}.jsonl`);
	}

	/** A line that was torn by a kill is left out. A file that cannot be read is empty. */
	read(): JsonObject[] {
		try {
			const text = fs.readFileSync(this.file, 'utf8');
			return text
				.split('\n')
				.map(parseObject)
				.filter((entry) => entry !== undefined);
		} catch {
			return [];
		}
	}

	/** Appends `entries`, or replaces the file by `whole()` if that is due. Never throws. */
	write(entries: object[], whole: () => object[]): void {
		if (this.bytes < this.rewriteAt && this.append(lines(entries))) return;
		const draft = `${this.file}.new`;
		try {
			const text = lines(whole());
			fs.mkdirSync(dirname(this.file), { recursive: true });
			fs.writeFileSync(draft, text, { mode: 0o600 });
			fs.renameSync(draft, this.file);
			this.bytes = text.length;
			this.rewriteAt = Math.max(SMALLEST_REWRITE_BYTES, 2 * text.length);
			this.fault = undefined;
		} catch (error) {
			this.fault = (error as NodeJS.ErrnoException).code ?? String(error);
			this.bytes = Infinity;
			// After a kill, a file that stopped short would have matches run again.
			for (const file of [draft, this.file]) remove(file);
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

function remove(file: string): void {
	try {
		fs.unlinkSync(file);
	} catch {
		// It is gone already, or the folder is read-only.
	}
}

/** Removes the journals of triggers that are long gone. `inUse` are spared whatever their age. */
export async function sweepJournals(inUse: Set<string>): Promise<void> {
	const names = await fs.promises.readdir(folder()).catch(() => []);
	for (const file of names.map((name) => join(folder(), name))) {
		const changedAt = (await fs.promises.stat(file).catch(() => undefined))?.mtimeMs ?? Infinity;
		if (!inUse.has(file) && Date.now() - changedAt > KEPT_MS) remove(file);
	}
}

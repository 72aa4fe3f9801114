import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { parseObject } from '../api/json';
import { processWide } from '../api/processWide';
import { ownFolder } from './n8nProcess';

// Small files in the nodes' own folder. A folder that cannot be written fails none of these calls.

/** A published trigger writes every few seconds, so a file this old belongs to nothing that still runs. */
const KEPT_MS = 30 * 86_400_000;
/** Long enough after n8n's start for every published trigger to have written its journal. */
const SWEEP_EVERY_MS = 3_600_000;

/** A path in the nodes' own folder. From the first call on, that is cleared of old files. */
export function ownPath(...names: string[]): string {
	processWide('sweep', () => setInterval(() => void sweep(), SWEEP_EVERY_MS).unref());
	return join(ownFolder(), ...names);
}

/** The code of a file system's error, such as ENOSPC. */
export const codeOf = (error: unknown): string =>
	(error as NodeJS.ErrnoException).code ?? String(error);

/** Nothing if `work` throws. */
export function attempt<T>(work: () => T): T | undefined {
	try {
		return work();
	} catch {
		return undefined;
	}
}

export function succeeds(work: () => void): boolean {
	try {
		work();
		return true;
	} catch {
		return false;
	}
}

/** Returns whether the file was there, and is gone. */
export const remove = (file: string): boolean => succeeds(() => fs.unlinkSync(file));

/** Throws if it cannot. A reader never sees half of the text. */
export function replaceFile(file: string, text: string): void {
	const draft = `${file}.new`;
	try {
		fs.mkdirSync(dirname(file), { recursive: true });
		fs.writeFileSync(draft, text, { mode: 0o600 });
		fs.renameSync(draft, file);
	} finally {
		remove(draft);
	}
}

export const writeObject = (file: string, value: object): boolean =>
	succeeds(() => replaceFile(file, JSON.stringify(value)));

export const readText = async (file: string): Promise<string> =>
	await fs.promises.readFile(file, 'utf8').catch(() => '');

export const readObject = async <T>(file: string): Promise<T | undefined> =>
	parseObject(await readText(file)) as T | undefined;

export const namesIn = async (folder: string): Promise<string[]> =>
	await fs.promises.readdir(folder).catch(() => []);

export const statOf = async (file: string): Promise<fs.Stats | undefined> =>
	await fs.promises.stat(file).catch(() => undefined);

/** Removes the files that have not been written for 30 days. */
export async function sweep(folder = ownFolder()): Promise<void> {
	for (const name of await namesIn(folder)) {
		const path = join(folder, name);
		const stat = await statOf(path);
		if (stat?.isDirectory()) await sweep(path);
		else if (stat && Date.now() - stat.mtimeMs > KEPT_MS) remove(path);
	}
}

import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { childController } from '../api/abort';
import { processWide } from '../api/processWide';

const CTRL_C = '\x03';

/** Aborts when n8n begins a clean stop. It tells a trigger nothing, so this hears what n8n itself stops on. */
export const n8nStopping = (): AbortSignal =>
	processWide('stopping', () => {
		const controller = childController();
		for (const signal of ['SIGTERM', 'SIGINT'] as const)
			process.prependOnceListener(signal, () => controller.abort());
		// At a terminal n8n reads Ctrl+C as a key. A listener that is prepended does not start the reading.
		if (process.stdout?.isTTY) {
			process.stdin.prependListener('data', (key) => {
				if (String(key).startsWith(CTRL_C)) controller.abort();
			});
		}
		return controller.signal;
	});

/** One of n8n's settings, read as n8n reads it: from the variable or else from its file, with or without quotes. */
const setting = (name: string): string =>
	processWide(`setting ${name}`, () => {
		const file = process.env[`${name}_FILE`];
		const value = process.env[name] ?? (file ? readFileSync(file, 'utf8') : '');
		return value.trim().replace(/^(['"])(.*)\1$/, '$2');
	});

/** n8n puts a worker into queue mode whatever its settings say. */
export const inQueueMode = (): boolean =>
	setting('EXECUTIONS_MODE') === 'queue' || process.argv[2] === 'worker';

export const hasSeveralMains = (): boolean =>
	/^(true|1)$/i.test(setting('N8N_MULTI_MAIN_SETUP_ENABLED'));

/** Whether executions may wait in a queue of this process, which n8n takes up again after a restart. */
export const limitsExecutions = (): boolean =>
	!inQueueMode() && Number(setting('N8N_CONCURRENCY_PRODUCTION_LIMIT')) > 0;

/**
 * Where the nodes keep their files. It is in n8n's folder, and not in its `storage`: where that exists
 * beside the older `binaryData`, n8n refuses to start once it is told to rename the one to the other.
 */
export const ownFolder = (): string =>
	join(process.env.N8N_USER_FOLDER ?? homedir(), '.n8n/semantik-triggers');

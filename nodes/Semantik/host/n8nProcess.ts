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

export const inQueueMode = (): boolean => process.env.EXECUTIONS_MODE === 'queue';

export const hasSeveralMains = (): boolean => process.env.N8N_MULTI_MAIN_SETUP_ENABLED === 'true';

/**
 * Where triggers keep their files. It is in n8n's folder, and not in its `storage`: where that exists
 * beside the older `binaryData`, n8n refuses to start once it is told to rename the one to the other.
 */
export const triggersFolder = (): string =>
	join(process.env.N8N_USER_FOLDER ?? homedir(), '.n8n/semantik-triggers');

import { childController } from '../api/abort';

const SIGNALS = ['SIGTERM', 'SIGINT'] as const;

let stopping: AbortController | undefined;

/**
 * Aborts when n8n begins a clean stop. It closes a trigger in the same way for an edit, and gives no
 * reason, so this listens for the signals that n8n itself stops on.
 */
export function n8nStopping(): AbortSignal {
	if (!stopping) {
		const controller = (stopping = childController());
		for (const signal of SIGNALS) process.prependOnceListener(signal, () => controller.abort());
	}
	return stopping.signal;
}

export const inQueueMode = (): boolean => process.env.EXECUTIONS_MODE === 'queue';

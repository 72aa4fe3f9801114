import { setMaxListeners } from 'node:events';

/**
 * A controller that also aborts with `parent`. Aborting it unhooks it from the parent, which
 * `AbortSignal.any` does not do: a trigger's signal lives for months.
 */
export function childController(parent?: AbortSignal): AbortController {
	const controller = new AbortController();
	// Every socket and every waiting request listens, far past Node's warning at 10.
	setMaxListeners(0, controller.signal);
	if (parent?.aborted) controller.abort();
	else parent?.addEventListener('abort', () => controller.abort(), { signal: controller.signal });
	return controller;
}

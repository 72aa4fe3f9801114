import type { IExecuteFunctions, INode } from 'n8n-workflow';

/** As n8n bounds Retry On Fail for a tool. */
const TRIES = { least: 2, unset: 3, most: 5 };

/** Each try of one call is given the same input. */
const failedTries = new WeakMap<object, number>();

/**
 * Call once for each failure. An agent before version 3 calls a tool by itself, and tells its model ""
 * if the tool throws. On n8n 1.123 version 3 fails, with no reply to the chat. So the last try of such a
 * call must give the error as its output.
 */
export function errorWouldBeLost(context: IExecuteFunctions, node: INode): boolean {
	const { retryOnFail, maxTries = TRIES.unset } = node;
	// Only the context of an older agent's call has the first of these, and n8n 1.123 lacks the second.
	const isLost = 'cloneWith' in context || !context.helpers.getSecureEgressFilter;
	if (!isLost) return false;
	const input = context.getInputData()[0]?.json ?? {};
	const tries = (failedTries.get(input) ?? 0) + 1;
	failedTries.set(input, tries);
	return !retryOnFail || tries >= Math.min(Math.max(maxTries, TRIES.least), TRIES.most);
}

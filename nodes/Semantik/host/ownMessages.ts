import * as fs from 'node:fs';
import { join } from 'node:path';
import type { IExecuteFunctions } from 'n8n-workflow';
import type { Receipt } from '../api/client';
import { digest } from '../api/digest';
import { processWide } from '../api/processWide';
import { triggersFolder } from './n8nProcess';

// Lets a trigger tell which messages its own workflow published. Both must run in one process, so
// in queue mode it knows none but those of the editor's tests.

/** Of the messages that a workflow published in tests, the last ones count. */
const MOST_FROM_TESTS = 10_000;

interface Listener {
	workflowId: string;
	namespace(): string;
	/** Publishes that have no reply yet. */
	unanswered: Set<Promise<unknown>>;
	published(id: string): void;
}

const listeners = processWide('own messages', () => new Map<string, Listener>());

/** From now on `owner` hears of each message that the workflow publishes into the namespace. */
export function hearOwnMessages(owner: string, listener: Omit<Listener, 'unanswered'>): void {
	listeners.set(owner, { ...listener, unanswered: listeners.get(owner)?.unanswered ?? new Set() });
}

export function forgetOwnMessages(owner: string): void {
	listeners.delete(owner);
}

/** A match may come before the reply to its publish. If it may have, resolves once that is known. */
export function ownReplies(owner: string): Promise<unknown> | undefined {
	const unanswered = listeners.get(owner)?.unanswered;
	return unanswered?.size ? Promise.all(unanswered) : undefined;
}

/** A test runs before its trigger is published, perhaps by days, so what it published is kept in a file. */
const testsFile = (workflowId?: string): string =>
	join(triggersFolder(), `${digest(workflowId)}.tests`);

export async function publishedInTests(workflowId?: string): Promise<string[]> {
	const text = await fs.promises.readFile(testsFile(workflowId), 'utf8').catch(() => '');
	return text.split('\n').filter(Boolean).slice(-MOST_FROM_TESTS);
}

function keepFromTest(workflowId: string | undefined, id: string): void {
	try {
		fs.mkdirSync(triggersFolder(), { recursive: true });
		fs.appendFileSync(testsFile(workflowId), `${id}\n`, { mode: 0o600 });
	} catch {
		// The trigger reports a folder that cannot be written.
	}
}

/** For one run of Publish: gives the call that announces each request as it starts. */
export function announcerFor(
	context: IExecuteFunctions,
	nodeName: string,
): (namespace: string, receipt: Promise<Receipt>) => void {
	const workflowId = context.getWorkflow().id;
	const inTest =
		context.getMode() === 'manual' &&
		context
			.getParentNodes(nodeName, { connectionType: 'main' })
			.some(({ type }) => type.endsWith('.semantikTrigger'));
	const owners = [...listeners]
		.filter(([, each]) => each.workflowId === workflowId)
		.map(([owner]) => owner);
	return (namespace, receipt) => {
		if (inTest)
			receipt.then(
				({ message_id }) => keepFromTest(workflowId, message_id),
				() => {},
			);
		for (const owner of owners) {
			const listener = listeners.get(owner);
			if (listener?.namespace().toLowerCase() !== namespace.toLowerCase()) continue;
			const answered: Promise<unknown> = receipt
				.then(
					({ message_id }) => listener.published(message_id),
					() => {},
				)
				.finally(() => listener.unanswered.delete(answered));
			listener.unanswered.add(answered);
		}
	};
}

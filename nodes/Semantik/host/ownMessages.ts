import type { Receipt } from '../api/client';

// Lets a trigger tell which messages its own workflow published. Both must run in one process, so
// in queue mode it knows none.

interface Listener {
	workflowId: string;
	namespace(): string;
	/** Publishes that have no reply yet. */
	unanswered: Set<Promise<unknown>>;
	published(id: string): void;
}

const listeners = new Map<string, Listener>();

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

/** For one run of Publish: gives the call that announces each request as it starts. */
export function announcerFor(
	workflowId: string | undefined,
): (namespace: string, receipt: Promise<Receipt>) => void {
	const owners = [...listeners]
		.filter(([, each]) => each.workflowId === workflowId)
		.map(([owner]) => owner);
	return (namespace, receipt) => {
		for (const owner of owners) {
			const listener = listeners.get(owner);
			if (listener?.namespace() !== namespace) continue;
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

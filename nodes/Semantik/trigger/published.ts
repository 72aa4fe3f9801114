import { createHash } from 'node:crypto';
import type { ITriggerFunctions, ITriggerResponse } from 'n8n-workflow';
import { childController } from '../api/abort';
import type { Clock } from '../api/clock';
import { Parameters } from '../host/parameters';
import { triggerHost } from './host';
import { Memory } from './memory';
import { readSettings, type Settings } from './settings';
import { Subscription } from './subscription';

/** Published again within this time, a trigger continues. After it, the pause was deliberate. */
const CONTINUES_WITHIN_MS = 60_000;
/** The large window of seen ids is kept this long for a trigger that is not published. */
const KEPT_MS = 24 * 3_600_000;

interface Slot {
	memory: Memory;
	close?: () => Promise<void>;
	closedAt?: number;
}

/** One slot for each trigger node in this process. It outlives a re-publish. */
const slots = new Map<string, Slot>();

const subjectOf = ({ account, target, query, catchUpDelayMs }: Settings): string =>
	createHash('sha256')
		.update(JSON.stringify([account.baseUrl, target, query.semql, catchUpDelayMs !== undefined]))
		.digest('hex')
		.slice(0, 16);

/** Starts the trigger of a published workflow. */
export async function listenPublished(
	context: ITriggerFunctions,
	clock: Clock,
): Promise<ITriggerResponse> {
	const node = context.getNode();
	const parameters = new Parameters(node, (path) => context.getNodeParameter(path));
	const settings = await readSettings(context, parameters);
	const staticData = context.getWorkflowStaticData('node');
	const owner = `${context.getWorkflow().id}:${node.id ?? node.name}`;

	for (const [key, { closedAt = Infinity }] of slots) {
		if (clock.now() - closedAt > KEPT_MS) slots.delete(key);
	}
	const slot = slots.get(owner) ?? { memory: new Memory(owner, staticData.state) };
	slots.set(owner, slot);
	// If n8n lost track of an earlier start of this node, it must not go on beside this one.
	while (slot.close) await slot.close();

	const mode = context.getActivationMode();
	if (mode === 'leadershipChange' && slot.closedAt !== undefined) {
		// Another main has run matches since this one did, and only the static data knows which.
		Object.assign(slot, { memory: new Memory(owner, staticData.state), closedAt: undefined });
	}
	const { memory, closedAt } = slot;
	const subject = subjectOf(settings);
	const continues =
		memory.subject === subject &&
		(closedAt === undefined ? mode !== 'activate' : clock.now() - closedAt < CONTINUES_WITHIN_MS);
	// n8n notices an assignment to static data, and not a change in place.
	const save = (): void => void (staticData.state = memory.toStored(clock.now()));
	const closed = childController();
	const host = triggerHost(context, clock, closed.signal, save);
	const subscription = new Subscription(settings, memory, host, clock);
	let opened = false;
	const close = async (): Promise<void> => {
		await subscription.close();
		closed.abort();
		if (slot.close !== close) return;
		slot.close = undefined;
		// A start that failed leaves the slot as it was, so that n8n's next try still catches up.
		slot.closedAt = opened ? clock.now() : closedAt;
	};

	Object.assign(slot, { close, closedAt: undefined });
	try {
		await subscription.open(continues ? memory.since : undefined);
		opened = true;
	} finally {
		if (!opened) await close();
	}
	if (!continues) memory.begin(subject, clock.now());
	save();
	return { closeFunction: close };
}

import { randomUUID } from 'node:crypto';
import type { ITriggerFunctions, ITriggerResponse } from 'n8n-workflow';
import type { Clock } from '../../api/clock';
import { processWide } from '../../api/processWide';
import { n8nStopping } from '../../host/n8nProcess';
import { forgetOwnMessages } from '../../host/ownMessages';
import { Parameters } from '../../host/parameters';
import { triggerHost } from '../host';
import { inWords } from '../reports/advice';
import { couldNotStart } from '../reports/words';
import { readSettings } from '../settings';
import { sweepJournals } from '../state/journal';
import { isOfWorkflow, readMarker } from '../state/marker';
import { Activation } from './activation';
import { Trigger } from './trigger';

/** The state of a trigger that is not published stays in memory this long, and then in its journal. */
const KEPT_MS = 3_600_000;
/** Long enough after n8n's start for every published trigger to have claimed its journal. */
const SWEEP_EVERY_MS = 3_600_000;

/** Every trigger of this process, by the name of its state. */
const triggers = (): Map<string, Trigger> =>
	processWide('triggers', () => {
		setInterval(() => void sweep(), SWEEP_EVERY_MS).unref();
		return new Map<string, Trigger>();
	});

/** Forgets triggers that are gone. */
export async function sweep(): Promise<void> {
	for (const [owner, trigger] of triggers()) {
		if (!trigger.idleFor(KEPT_MS)) continue;
		triggers().delete(owner);
		forgetOwnMessages(owner);
	}
	await sweepJournals(new Set([...triggers().values()].map(({ state }) => state?.journal?.file)));
}

/** The trigger with this state, or else the one that this node last started. */
export const findTrigger = (workflowId: string, nodeId: string, owner = ''): Trigger | undefined =>
	(isOfWorkflow(owner, workflowId) ? triggers().get(owner) : undefined) ??
	[...triggers().values()].find(
		(each) => each.nodeId === nodeId && isOfWorkflow(each.owner, workflowId),
	);

/** A node with a new ID takes the state that its marker names, unless another node is using that. */
function claim(workflowId: string, nodeId: string, marked?: string): Trigger {
	const own = `${workflowId}:${nodeId}`;
	const known = findTrigger(workflowId, nodeId);
	if (known) return known;
	const owner =
		[marked, own].find((each) => each && !triggers().get(each)?.inUse) ?? `${own}:${randomUUID()}`;
	if (!triggers().has(owner)) triggers().set(owner, new Trigger(owner));
	return triggers().get(owner)!;
}

/** Starts the trigger of a published workflow. */
export async function activate(
	context: ITriggerFunctions,
	clock: Clock,
): Promise<ITriggerResponse> {
	const node = context.getNode();
	const nodeId = node.id ?? node.name;
	const place = { workflowId: context.getWorkflow().id ?? '', instance: context.getInstanceId() };
	const staticData = context.getWorkflowStaticData('node');
	const marker = readMarker(staticData, place);
	// n8n evaluates expressions only during this call, and the form may be read after it.
	const parameters = Parameters.evaluatedNow(node, (path) => context.getNodeParameter(path));
	const trigger = claim(place.workflowId, nodeId, marker?.owner);
	const host = triggerHost(context, trigger.owner, clock);
	const byN8n = ['init', 'leadershipChange'].includes(context.getActivationMode());
	n8nStopping();
	const starting = trigger.start({
		host,
		clock,
		node: { id: nodeId, name: node.name, version: node.typeVersion },
		instance: place.instance,
		staticData,
		marker: marker?.owner === trigger.owner ? marker : undefined,
		byN8n,
		activate: (lent) => new Activation(lent, readSettings(context, parameters)),
	});
	const closeFunction = await starting.catch((error: unknown) => {
		if (!byN8n) throw error;
		// Its state could not be read, so it has no outbox.
		host.reportAtOnce(inWords(couldNotStart(error), trigger.situation));
		return async () => {};
	});
	return { closeFunction };
}

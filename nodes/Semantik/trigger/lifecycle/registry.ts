import { randomUUID } from 'node:crypto';
import type { ITriggerFunctions, ITriggerResponse } from 'n8n-workflow';
import type { Clock } from '../../api/clock';
import { processWide } from '../../api/processWide';
import { n8nStopping } from '../../host/n8nProcess';
import { Parameters } from '../../host/parameters';
import { checkEngine, triggerHost } from '../../host/triggerHost';
import { triggerAsToday } from '../../saved/nodes';
import { REPORT_KEY } from '../carried';
import { Outputs } from '../outputs';
import { carry, inWords } from '../reports/advice';
import { couldNotStart } from '../reports/words';
import { readSettings, type Settings } from '../settings';
import { isOfWorkflow, readMarker } from '../store/marker';
import { createSession } from './session';
import { Trigger } from './trigger';

/** The state of a trigger that is not published stays in memory this long, and then in its journal. */
const KEPT_MS = 7_200_000;

/** Every trigger of this process, by the name of its state. */
const triggers = (): Map<string, Trigger> =>
	processWide('triggers', () => {
		const all = new Map<string, Trigger>();
		const forget = (): void =>
			all.forEach((trigger, owner) => trigger.idleFor(KEPT_MS) && all.delete(owner));
		setInterval(forget, KEPT_MS).unref();
		return all;
	});

/** The `Trigger` of the state named `owner`. It is made if no node has started it yet. */
export function triggerOf(owner: string): Trigger {
	if (!triggers().has(owner)) triggers().set(owner, new Trigger(owner));
	return triggers().get(owner)!;
}

/** The trigger that this node last started. */
export const findTrigger = (workflowId: string, nodeId: string): Trigger | undefined =>
	[...triggers().values()].find(
		(each) => each.nodeId === nodeId && isOfWorkflow(each.owner, workflowId),
	);

/** A node with a new ID takes the state that its marker names, unless another node is using that state. */
function claim(workflowId: string, nodeId: string, marked?: string): Trigger {
	const own = `${workflowId}:${nodeId}`;
	const free = [marked, own].find((each) => each && !triggers().get(each)?.inUse);
	return findTrigger(workflowId, nodeId) ?? triggerOf(free ?? `${own}:${randomUUID()}`);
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
	const parameters = Parameters.evaluatedNow(
		...triggerAsToday(node, (path) => context.getNodeParameter(path)),
	);
	const trigger = claim(place.workflowId, nodeId, marker?.owner);
	const host = triggerHost(context, trigger.owner);
	const byN8n = ['init', 'leadershipChange'].includes(context.getActivationMode());

	async function checkForm(): Promise<Settings> {
		checkEngine(context);
		const settings = readSettings(context, parameters);
		await new Outputs(context, node.parameters).checkWires();
		return settings;
	}
	let checked: Promise<Settings> | undefined;

	n8nStopping();
	const starting = trigger.start({
		host,
		clock,
		node: { id: nodeId, name: node.name },
		instance: place.instance,
		staticData,
		marker: marker?.owner === trigger.owner ? marker : undefined,
		byN8n,
		createSession: async (lent) => createSession(lent, await (checked ??= checkForm())),
	});
	const closeFunction = await starting.catch((error: unknown) => {
		if (!byN8n) throw error;
		// Its state could not be read, so it has no outbox.
		const problem = inWords(couldNotStart(error), { name: node.name, status: 'closed' });
		host.reportAtOnce(problem, { [REPORT_KEY]: carry(problem) });
		return async () => {};
	});
	return { closeFunction };
}

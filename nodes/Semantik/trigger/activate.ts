import type { ITriggerFunctions, ITriggerResponse } from 'n8n-workflow';
import { childController } from '../api/abort';
import { afterUnlessAborted, type Clock } from '../api/clock';
import { n8nStopping } from '../host/n8nProcess';
import { forgetOwnMessages, hearOwnMessages } from '../host/ownMessages';
import { Parameters } from '../host/parameters';
import { CatchUp } from './catchUp';
import { close, within } from './closing';
import { triggerHost, type Host } from './host';
import { Pipeline } from './pipeline';
import { Reporter } from './reports/reporter';
import { couldNotStart, noJournal } from './reports/words';
import { Service } from './service';
import { readSettings } from './settings';
import { markerOf, writeMarker, type Marker } from './state/marker';
import { claim } from './state/slots';
import { Subscription } from './subscription';
import { TakeOver } from './takeOver';

/** n8n starts its workflows in turn, so it is held up no longer than this by a service that is down. */
const UNATTENDED_WAIT_MS = 3000;
/** After a kill, the time without a stream is known to within this. */
const HEARTBEAT_MS = 5000;

/** Starts the trigger of a published workflow. */
export async function activate(
	context: ITriggerFunctions,
	clock: Clock,
): Promise<ITriggerResponse> {
	const host = triggerHost(context, clock);
	const unattended = ['init', 'leadershipChange'].includes(context.getActivationMode());
	return await start(context, host, unattended, clock).catch((error: unknown) => {
		// Thrown while n8n starts, an error would be shown to nobody, and n8n would never try again.
		if (!unattended) throw error;
		void host.report(couldNotStart(error));
		return { closeFunction: async () => {} };
	});
}

/** Builds the parts and wires them. Each knows only those that are made before it. */
async function start(
	context: ITriggerFunctions,
	host: Host,
	unattended: boolean,
	clock: Clock,
): Promise<ITriggerResponse> {
	const node = context.getNode();
	const workflowId = context.getWorkflow().id ?? '';
	const owner = `${workflowId}:${node.id ?? node.name}`;
	const staticData = context.getWorkflowStaticData('node');
	const settings = await readSettings(
		context,
		new Parameters(node, (path) => context.getNodeParameter(path)),
	);
	const slot = await claim(
		owner,
		staticData,
		context.getActivationMode() === 'leadershipChange',
		clock,
	);
	const { state } = slot;
	const life = childController();
	const { signal } = life;

	const service = new Service(settings, clock, signal);
	const reporter = new Reporter(clock, state, host.report);
	const parts = { slot, state, settings, service, reporter, clock, signal };
	const takeOver = new TakeOver({ ...parts, unattended });
	const pipeline = new Pipeline({ ...parts, run: host.run });
	const catchUp = new CatchUp({ ...parts, pipeline });
	const subscription = new Subscription({ ...parts, takeOver, pipeline, catchUp, log: host.log });

	const lacksJournal =
		(unattended && slot.legacy?.journalLost) || state.journal?.fault !== undefined;
	const marker = (): Marker =>
		markerOf(state, { lookedBack: takeOver.lookBack, warned: lacksJournal || slot.warned });
	writeMarker(staticData, marker());
	n8nStopping();
	if (settings.skipOwn) {
		const namespace = (): string => service.target.namespace;
		hearOwnMessages(owner, { workflowId, namespace, published: (id) => state.markOwn(id) });
	} else {
		forgetOwnMessages(owner);
	}

	function heartbeat(): void {
		subscription.markAlive();
		state.save();
		const fault = state.journal?.fault;
		if (fault && !slot.warned) reporter.send(noJournal(fault));
		slot.warned ||= !!fault;
		afterUnlessAborted(clock, HEARTBEAT_MS, signal, heartbeat);
	}

	let closing: Promise<void> | undefined;
	const closeFunction = async (): Promise<void> =>
		await (closing ??= close({ ...parts, subscription, pipeline, host, marker, life }).finally(
			() => {
				slot.close = undefined;
			},
		));
	slot.close = closeFunction;

	if (unattended) {
		const opening = subscription
			.open()
			.catch((error: unknown) => void subscription.keepTrying(error));
		await within(clock, UNATTENDED_WAIT_MS, opening);
	} else {
		await subscription.open().catch((error: unknown) => {
			life.abort();
			if (!closing) slot.close = undefined;
			takeOver.failed();
			slot.leftovers?.wait();
			throw error;
		});
	}
	heartbeat();
	return { closeFunction };
}

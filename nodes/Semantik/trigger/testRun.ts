import type { IDataObject, INodeExecutionData } from 'n8n-workflow';
import { childController } from '../api/abort';
import { sleep, type Clock } from '../api/clock';
import { excerpt, stoppedError } from '../api/errors';
import { Transport } from '../api/transport';
import { savedStaticData, type Context } from '../host/internals';
import type { Parameters } from '../host/parameters';
import { explain, Problem } from '../host/problem';
import { sentences } from '../host/words';
import { findTrigger } from './lifecycle/registry';
import { Outputs } from './outputs';
import { Pipeline } from './queue/pipeline';
import { STATUS } from './reports/advice';
import { Reporter } from './reports/reporter';
import { Service, type Access } from './service';
import { readSettings, type Settings } from './settings';
import { TriggerState } from './store/state';
import { sampleStored } from './storedSample';
import { callMonitor } from './stream/heartbeat';
import { SETUP_RETRY, Streams, type StreamsListener } from './stream/streams';

/** A reload of the editor leaves a test running, and it must not run the later steps days later. */
const TEST_WAIT_MINUTES = 2;
/** Someone is watching, so a match waits no longer than this for its text. */
const TEXT_WAIT_MS = 30_000;

const AGAIN = 'Run the test again.';
const OR_LIVE = 'To test with a new message, add the option Test Waits for a Live Match.';
const MONITOR_NOT_CALLED =
	'Heartbeat URL was not called, since this test does not see the published trigger listening. The monitor would take the call for an all-clear.';

interface Test {
	settings: Settings;
	service: Service;
	state: TriggerState;
	outputs: Outputs;
	clock: Clock;
	signal: AbortSignal;
	published?: TriggerState;
	/** A call would tell the monitor that all is well, which is so, or is no news to anyone yet. */
	mayCallMonitor: boolean;
	hint(message: string | undefined): void;
}

/** A published trigger can only log that its monitor does not answer, so the test says it. */
async function checkMonitor(
	url: URL,
	{ connection: { egress } }: Access,
	signal: AbortSignal,
): Promise<void> {
	const fault = await callMonitor(new Transport({ egress, signal }), url, signal);
	if (!fault) return;
	throw new Problem(
		`The monitor at Heartbeat URL did not take the call (${fault})`,
		'Copy its push address again, with https:// if it has that: a redirect is not followed. Or remove the option.',
	);
}

/** Calls `give` with the items of the test, or throws. */
async function findItems(test: Test, give: (items: IDataObject[]) => void): Promise<void> {
	const { settings, service, state, clock, signal, hint } = test;
	const lastReport = (): string | undefined => [...state.unsent.values()].at(-1)?.what.concat('.');
	const reporter = new Reporter(clock, state, () => hint(lastReport()));
	signal.addEventListener('abort', () => reporter.flush());
	const run = async (items: INodeExecutionData[]): Promise<{ is: 'ended' }> => {
		give(items.map(({ json }) => json));
		return { is: 'ended' };
	};
	const pipeline = new Pipeline({ settings, service, state, reporter, clock, signal, run });
	pipeline.resume();
	const access = (service.access = await service.readAccess());
	hint(access.query?.warning);
	if (settings.heartbeatUrl && test.mayCallMonitor)
		await checkMonitor(settings.heartbeatUrl, access, signal);
	else if (settings.heartbeatUrl) hint(MONITOR_NOT_CALLED);

	// The stream comes first: it shows whether publishing would work, and leaves no gap after the search.
	const listener: StreamsListener = {
		opened() {},
		heard() {},
		missed() {},
		match: (match, query) => pipeline.hear(match, query, state.time.now()),
		unreadable: (data) =>
			void opening.then(({ end }) =>
				end(`Semantik sent a match that could not be read: ${excerpt(data, 200)}`),
			),
	};
	const opening = Streams.open(
		{ settings, service, rhythm: {}, clock, signal },
		access,
		listener,
		SETUP_RETRY,
	);
	const streams = await opening;
	const stored = settings.testsWithStored ? await sampleStored(test) : undefined;
	const remark = settings.filter?.remark();
	hint(remark);
	if (stored?.items.length) {
		hint(`${stored.summary} ${OR_LIVE}`);
		return give(stored.items);
	}
	// n8n shows nothing of a step until it ends, so a wait would hide the remark for 2 minutes.
	if (remark) throw new Problem(remark, `Correct the filter if that is a slip. ${OR_LIVE}`);
	if (stored?.bestLeftOut !== undefined) {
		throw new Problem(
			`Minimum Score (${settings.minScore}) leaves out every stored match. The best scores ${stored.bestLeftOut.toFixed(3)}`,
			`Remove Minimum Score, and run the test again to choose it. ${OR_LIVE}`,
		);
	}
	const reason = await Promise.race([
		streams.ended,
		sleep(clock, TEST_WAIT_MINUTES * 60_000, signal),
	]);
	await pipeline.drain(settings.textWaitMs);
	if (reason)
		throw new Problem('The Semantik stream disconnected during the test', `${reason}. ${AGAIN}`);
	throw new Problem(
		`No message matched within ${TEST_WAIT_MINUTES} minutes, so the test has ended`,
		sentences(
			settings.filter?.remark() ?? lastReport(),
			access.query?.warning,
			'Widen the query, or run the test again and publish a matching message while it waits.',
		),
	);
}

/**
 * The editor's test: stored matches from the best to the weakest, or else the first live match or batch. It has its own
 * table, and stays out of the group, where it would take messages from the published workflow.
 */
export async function runTest(
	context: Context,
	parameters: Parameters,
	clock: Clock,
	stop?: AbortSignal,
): Promise<INodeExecutionData[][]> {
	const node = context.getNode();
	const form = readSettings(context, parameters);
	const settings = {
		...form,
		group: undefined,
		textWaitMs: Math.min(form.textWaitMs, TEXT_WAIT_MS),
	};
	const outputs = new Outputs(context, node.parameters);
	await outputs.checkWires();
	const hint = (message: string | undefined): void => {
		if (message && 'addExecutionHints' in context)
			context.addExecutionHints({ message, type: 'info', location: 'outputPane' });
	};
	// A test that runs on a worker cannot see the published trigger.
	const published = findTrigger(form.workflowId, node.id ?? node.name);
	const standing = (): string | undefined =>
		published?.inUse ? `The published trigger ${STATUS[published.situation.status]}.` : undefined;
	const wasPublished = !!published || !!savedStaticData(context)?.marker;
	const mayCallMonitor =
		!wasPublished || (!!published?.inUse && published.situation.status === 'listening');
	const lifetime = childController(stop);
	const { signal } = lifetime;
	if (signal.aborted) throw stoppedError();
	const state = new TriggerState(clock);
	const service = new Service(settings, state.time, clock, signal);
	try {
		const items = await new Promise<IDataObject[]>((resolve, reject) => {
			signal.addEventListener('abort', () => reject(stoppedError()));
			findItems(
				{
					settings,
					service,
					state,
					outputs,
					clock,
					signal,
					hint,
					published: published?.state,
					mayCallMonitor,
				},
				resolve,
			).catch((error: unknown) => reject(explain(error, 'trigger', standing() ?? '')));
		});
		hint(standing());
		return outputs.share(items).map((output) => output.map(({ json }) => ({ json })));
	} finally {
		lifetime.abort();
	}
}

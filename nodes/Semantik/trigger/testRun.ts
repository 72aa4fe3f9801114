import type {
	IDataObject,
	IExecuteFunctions,
	INodeExecutionData,
	ITriggerFunctions,
} from 'n8n-workflow';
import { childController } from '../api/abort';
import { sleep, type Clock } from '../api/clock';
import { excerpt, stoppedError } from '../api/errors';
import { REQUEST_RETRY } from '../api/retry';
import { scoresEnough } from '../fields/query';
import { publishedInTests } from '../host/ownMessages';
import type { Parameters } from '../host/parameters';
import { explain, Problem } from '../host/problem';
import { secondsSince, startOf } from '../host/times';
import { findTrigger } from './lifecycle/registry';
import { Pipeline } from './pipeline';
import { itemOf, matchOf } from './pipeline/items';
import { STATUS } from './reports/advice';
import { Reporter } from './reports/reporter';
import { sentences } from './reports/words';
import { Outputs } from './roles/outputs';
import { route } from './roles/routing';
import { Service, SETUP_RETRY } from './service';
import { readSettings, type Settings } from './settings';
import { TriggerState } from './state/triggerState';

/** A reload of the editor leaves a test running, and it must not run the later steps days later. */
const TEST_WAIT_MINUTES = 2;
/** What a test gives of the stored matches, unless Look Back names another time. */
const STORED = { matches: 10, ofEachRole: 5, reach: { ms: 7 * 86_400_000, text: '7d' } };
const AGAIN = 'Run the test again.';
const OR_LIVE = 'To test with a new message, add the option Test Waits for a Live Match.';

interface Test {
	settings: Settings;
	service: Service;
	outputs: Outputs;
	clock: Clock;
	signal: AbortSignal;
	isOwn(id: string): boolean;
	hint(message: string | undefined): void;
}

/** The best stored matches, for each output. */
async function storedMatches({
	service,
	settings,
	outputs,
	clock,
	isOwn,
}: Test): Promise<IDataObject[]> {
	const { filter, roles, lookBack } = settings;
	const from = startOf(lookBack?.reach ?? STORED.reach, clock.now());
	const [sentAt, policy] = [clock.now(), REQUEST_RETRY];
	const seconds = (): number => secondsSince(from, clock.now());
	const { results } = await service.search({ seconds, policy, vectors: settings.includeVector });
	const kept = results.filter(
		({ message_id, score, metadata }) =>
			message_id &&
			!isOwn(message_id) &&
			scoresEnough(settings, score) &&
			filter?.keeps(metadata) !== false,
	);
	const routed =
		roles &&
		(await route(service, roles, kept, {
			from: from - 1000,
			sentAt,
			now: () => clock.now(),
			policy,
		}));
	const counts = new Map<number, number>();
	return kept
		.map((result) => ({ ...matchOf(result, settings), ...routed?.get(result.message_id!) }))
		.filter((json) => {
			const output = outputs.indexOf(json);
			counts.set(output, (counts.get(output) ?? 0) + 1);
			return output >= 0 && counts.get(output)! <= (roles ? STORED.ofEachRole : STORED.matches);
		})
		.map((json) => itemOf(json, service.source, settings));
}

async function findItems(
	test: Test,
	give: (items: IDataObject[]) => void,
	fail: (error: Problem) => void,
): Promise<void> {
	const { settings, service, clock, signal, hint } = test;
	const state = new TriggerState(clock);
	const lastReport = (): string | undefined => [...state.outbox.values()].at(-1)?.what.concat('.');
	const reporter = new Reporter(clock, state, () => hint(lastReport()));
	signal.addEventListener('abort', () => reporter.flush());
	const run = async (items: IDataObject[]): Promise<{ is: 'ended' }> => (
		give(items),
		{ is: 'ended' }
	);
	const pipeline = new Pipeline({ settings, service, state, reporter, clock, signal, run });
	await service.connect();
	hint(service.query.warning);
	// The stream comes first: it shows whether publishing would work, and leaves no gap after the search.
	const stream = await service.subscribe(
		{
			opened: () => {},
			heard: () => {},
			missed: () => {},
			match: (match) => pipeline.fromStream(match, state.time.now()),
			unreadable: (data) =>
				fail(
					new Problem(
						'Semantik sent a match that could not be read',
						`It was: ${excerpt(data, 200)} ${AGAIN}`,
					),
				),
		},
		SETUP_RETRY,
	);
	const stored = settings.testsWithStored ? await storedMatches(test) : [];
	const remark = settings.filter?.remark();
	hint(remark);
	if (stored.length > 0) {
		hint(`These are the best recent matches that are already stored. ${OR_LIVE}`);
		return give(stored);
	}
	// n8n shows nothing of a step until it ends, so a wait would hide the remark for 2 minutes.
	if (remark && settings.recovers)
		return fail(new Problem(remark, `Correct the filter if that is a slip. ${OR_LIVE}`));
	const reason = await Promise.race([
		stream.ended,
		sleep(clock, TEST_WAIT_MINUTES * 60_000, signal),
	]);
	await pipeline.drain(settings.includeContent ? settings.lookupMs : 0);
	if (reason)
		return fail(
			new Problem('The Semantik stream disconnected during the test', `${reason}. ${AGAIN}`),
		);
	fail(
		new Problem(
			`No message matched within ${TEST_WAIT_MINUTES} minutes, so the test has ended`,
			sentences(
				settings.filter?.remark() ?? lastReport(),
				service.query.warning,
				'Widen the query, or run the test again and publish a matching message while it waits.',
			),
		),
	);
}

/**
 * The editor's test: the best stored matches, or else the first live match or batch. It has its own
 * seen ids, and stays out of the group, where it would take messages from the published workflow.
 */
export async function runTest(
	context: IExecuteFunctions | ITriggerFunctions,
	parameters: Parameters,
	clock: Clock,
	stop?: AbortSignal,
): Promise<INodeExecutionData[][]> {
	const node = context.getNode();
	const form = readSettings(context, parameters);
	const settings = { ...form, group: undefined, skipOwn: false };
	const published = findTrigger(form.workflowId, node.id ?? node.name);
	const own = new Set(form.skipOwn ? await publishedInTests(form.workflowId) : []);
	const isOwn = (id: string): boolean =>
		own.has(id) || (form.skipOwn && !!published?.state?.isOwn(id));
	const hint = (message: string | undefined): void => {
		if (message && 'addExecutionHints' in context)
			context.addExecutionHints({ message, type: 'info', location: 'outputPane' });
	};
	// A test that runs on a worker cannot see the published trigger.
	const standing = (): string | undefined =>
		published?.inUse ? `The published trigger ${STATUS[published.situation.status]}.` : undefined;
	const life = childController(stop);
	const { signal } = life;
	if (signal.aborted) throw stoppedError();
	const service = new Service(settings, clock, signal);
	const outputs = new Outputs(node.parameters);
	try {
		const items = await new Promise<IDataObject[]>((resolve, reject) => {
			signal.addEventListener('abort', () => reject(stoppedError()));
			const fail = (error: unknown): void => reject(explain(error, 'trigger', standing() ?? ''));
			findItems({ settings, service, outputs, clock, signal, isOwn, hint }, resolve, fail).catch(
				async (error: unknown) => fail(await service.explainRefusal(error)),
			);
		});
		hint(standing());
		return outputs.share(items.map((json) => ({ json })));
	} finally {
		life.abort();
	}
}

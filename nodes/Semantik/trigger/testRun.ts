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
import type { Parameters } from '../host/parameters';
import { Problem } from '../host/problem';
import { matchOf, Pipeline } from './pipeline';
import { Reporter } from './reports/reporter';
import { Service, SETUP_RETRY } from './service';
import { readSettings, type Settings } from './settings';
import { TriggerState } from './state/triggerState';

/** A reload of the editor leaves a test running, and it must not run the later steps days later. */
const TEST_WAIT_MINUTES = 2;
/** What a test gives of the stored matches, unless Look Back names another time. */
const STORED = { matches: 10, days: 7 };
const AGAIN = 'Run the test again.';

async function storedMatches(service: Service, settings: Settings): Promise<IDataObject[]> {
	const { query, filter, lookBackMs = STORED.days * 86_400_000 } = settings;
	const { results } = await service.search({
		seconds: () => lookBackMs / 1000,
		vectors: query.includeVector,
		limit: filter ? undefined : STORED.matches,
		policy: REQUEST_RETRY,
	});
	return results
		.filter(
			({ message_id, score, metadata }) =>
				message_id && scoresEnough(query, score) && filter?.keeps(metadata) !== false,
		)
		.slice(0, STORED.matches)
		.map((result) => ({
			...matchOf(result, settings),
			...(query.includeQuery && { query: query.semql }),
		}));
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
): Promise<INodeExecutionData[]> {
	const settings = {
		...(await readSettings(context, parameters)),
		group: undefined,
		skipOwn: false,
	};
	const life = childController(stop);
	const { signal } = life;
	if (signal.aborted) throw stoppedError();
	const hint = (message: string): void =>
		'addExecutionHints' in context
			? context.addExecutionHints({ message, type: 'info', location: 'outputPane' })
			: undefined;
	const service = new Service(settings, clock, signal);
	const state = new TriggerState(clock);
	let lastReport = '';
	const reporter = new Reporter(clock, state, async ({ message }) =>
		hint((lastReport = `${message}.`)),
	);

	async function test(
		give: (items: IDataObject[]) => void,
		fail: (error: Problem) => void,
	): Promise<void> {
		const parts = { settings, service, state, reporter, clock, signal };
		const pipeline = new Pipeline({ ...parts, run: async (items) => give(items) });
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
		const stored = settings.testsWithStored ? await storedMatches(service, settings) : [];
		const remark = settings.filter?.remark();
		if (remark && stored.length === 0) throw new Problem(remark, AGAIN);
		if (remark) hint(remark);
		if (stored.length > 0) {
			hint(
				'These are the best recent matches that are already stored. To test with a new message, add the option Test Waits for a Live Match.',
			);
			return give(stored);
		}
		const reason = await Promise.race([
			stream.ended,
			sleep(clock, TEST_WAIT_MINUTES * 60_000, signal),
		]);
		await pipeline.drain(settings.contentWaitMs ?? 0);
		fail(
			reason
				? new Problem('The Semantik stream disconnected during the test', `${reason}. ${AGAIN}`)
				: new Problem(
						`No message matched within ${TEST_WAIT_MINUTES} minutes, so the test has ended`,
						`${lastReport} Widen the query, or run the test again and publish a matching message while it waits.`.trim(),
					),
		);
	}

	try {
		const items = await new Promise<IDataObject[]>((resolve, reject) => {
			signal.addEventListener('abort', () => reject(stoppedError()));
			test(resolve, reject).catch(async (error: unknown) =>
				reject(await service.locateFault(error)),
			);
		});
		return items.map((json) => ({ json }));
	} finally {
		life.abort();
		await reporter.flush();
	}
}

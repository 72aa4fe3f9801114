import { within, type Clock } from '../../api/clock';
import { errorText } from '../../host/problem';
import { counted, number, sentences } from '../../host/words';
import type { RetryAnswer } from '../carried';
import type { Pipeline } from '../queue/pipeline';
import { searchByHand, STATUS } from '../reports/advice';
import { INCOMPLETE, SEARCH_MISSES } from '../reports/words';
import type { Service } from '../service';
import type { DebtSummary, Recovery, Span } from '../store/entries';
import type { TriggerState } from '../store/state';
import type { Subscription } from '../stream/subscription';
import type { GapSearch } from './gapSearch';

/** The Retry's own execution waits this long for its search, and then for its matches. The work goes on after that. */
const WAIT_MS = { search: 30_000, matches: 15_000 };
/** An answer lists this many of the matches that it could not run. */
const IDS_LISTED = 50;

const UNKNOWN_SOURCE =
	'The report is of an earlier query or namespace, which this release did not keep. Put that back, publish the workflow, and press Retry again.';
export const WITHOUT_DATA =
	'This report holds nothing for Retry. Do what it says. To run what was missed, set Look Back to a time just before the report, and publish the workflow. What an earlier release ran since then may run again.';
const POWERLESS = 'Retry cannot run the messages of this report. The report says how to get them.';
const IN_GROUP =
	'The trigger was in a Group then, and a search does not know which member a message went to.';

export interface RetryParts {
	state: TriggerState;
	service: Service;
	pipeline: Pipeline;
	gapSearch: GapSearch;
	subscription: Subscription;
	clock: Clock;
}

/** Has the trigger search `span`. `left` says what the search could not recover, and `goesOn` that it has not ended. */
async function search(
	{ state, service, gapSearch, clock }: RetryParts,
	span: Span,
): Promise<{ left?: string; goesOn?: boolean }> {
	const source = state.source(span.source);
	if (!source) return { left: UNKNOWN_SOURCE };
	if (source.group) return { left: sentences(IN_GROUP, searchByHand(span.from)) };
	// An earlier source was wanted only until the trigger left it.
	const leftAt = source.id === service.source.id ? undefined : state.source(source.id)?.leftAt;
	const to = span.to ?? leftAt ?? state.time.now();
	if (!state.source(source.id)) state.addSource(source);
	const round = state.head.round + 1;
	state.save({ round });
	const gap = state.gaps.ask({ ...span, source: source.id, to }, 'retry', { round, runs: 'new' });
	const first = await within(clock, WAIT_MS.search, gapSearch.firstSearch(gap));
	gapSearch.stopTelling(gap);
	if (!first) return { goesOn: true };
	if ('error' in first)
		return { left: errorText(first.error, 'trigger', 'Then press Retry again.') };
	const { incomplete } = first.found;
	return { left: incomplete && sentences(INCOMPLETE[incomplete], searchByHand(span.from)) };
}

/** Puts the matches of a report back into the table. Gives a sentence if it no longer knows some. */
function runAgain(
	{ state, pipeline }: RetryParts,
	{ key, ids, count }: DebtSummary,
): string | undefined {
	const { matches } = state;
	const allIds = new Set([...ids, ...matches.seen.where(({ debt }) => debt?.key === key)]);
	const forgotten = ids.filter((id) => !matches.knows(id));
	pipeline.runAgain([...allIds]);
	if (forgotten.length === 0) return undefined;
	// The oldest are forgotten first, and the report lists the oldest.
	const most = count - allIds.size + forgotten.length;
	return `The trigger no longer knows what became of ${most > forgotten.length ? 'up to ' : ''}${counted(most, 'match')}, such as ${forgotten.slice(0, IDS_LISTED).join(', ')}.`;
}

/**
 * Retry on a report. The Retry runs no match itself: the matches join the table, and run as ordinary executions of the
 * published workflow. So nothing runs twice, and a kill in the middle is like any other.
 */
export async function retry(parts: RetryParts, recoveries: Recovery[]): Promise<RetryAnswer> {
	const { state, pipeline, subscription } = parts;
	if (recoveries.length === 0) return { summary: '', failure: WITHOUT_DATA };
	const { matches } = state;
	const ids = new Set<string>();
	const collect = (id: string): unknown => ids.add(id);
	const left = [recoveries.every(({ isPowerless }) => isPowerless) ? POWERLESS : undefined];
	let goesOn = false;

	pipeline.onRecovered.add(collect);
	try {
		if (recoveries.some(({ listen }) => listen)) await subscription.listenAgain();
		for (const { span, debt, source } of recoveries) {
			if (source && !state.source(source.id)) state.addSource(source);
			left.push(debt && runAgain(parts, debt));
			const searched = span && (await search(parts, span));
			left.push(searched?.left);
			goesOn ||= !!searched?.goesOn;
		}
		await pipeline.drain(WAIT_MS.matches);
	} finally {
		pipeline.onRecovered.delete(collect);
	}

	const marked = (...marks: unknown[]): string[] =>
		[...ids].filter((id) => !matches.get(id) && marks.includes(matches.seen.noteOf(id)?.mark));
	const [ran, failed, lost] = [
		marked(undefined, 'failed'),
		marked('failed'),
		marked('notRun', 'cut'),
	];
	const [waiting, leftOut] = [[...ids].filter((id) => matches.get(id)), marked('leftOut', 'own')];
	const summary = sentences(
		`The trigger ${STATUS[subscription.status]}.`,
		ids.size === 0 && !goesOn && !sentences(...left) && 'Nothing was left to run.',
		ran.length > 0 &&
			`${counted(ran.length, 'match')} ran, in executions of the published workflow.`,
		failed.length > 0 && `Of those, ${number(failed.length)} failed in a step.`,
		leftOut.length > 0 && `${counted(leftOut.length, 'match')} did not pass the trigger's filters.`,
		waiting.length > 0 &&
			`Still to run: ${counted(waiting.length, 'match')}. A report says so if any cannot.`,
		goesOn && 'The search goes on, and a report says so if it cannot find all.',
		state.searchMisses && recoveries.some(({ span }) => span) && SEARCH_MISSES,
	);
	if (lost.length > 0)
		left.push(
			`${counted(lost.length, 'match')} could not be run, such as ${lost.slice(0, IDS_LISTED).join(', ')}.`,
		);
	return { summary, failure: sentences(...left) || undefined };
}

import { excerpt } from '../../api/errors';
import { MATCH_DELAY_MS } from '../../api/margins';
import { SHORTFALLS } from '../../host/advice';
import { inQueueMode } from '../../host/n8nProcess';
import { errorText } from '../../host/problem';
import { counted, sentences, type Sentence } from '../../host/words';
import type { Incomplete, ScanResult } from '../gaps/scanResult';
import type { DebtSummary, Gap, Report, Runs, Span } from '../store/entries';
import type { Tally } from './tally';

// What each report says has happened. advice.ts adds how the trigger stands, and what to do.

export interface Disconnect {
	reason: string;
	at: number;
	subscriptionIds: string;
	/** Without repeats. */
	matches: number;
	lastId?: string;
}

/** An error as a sentence. One that ends in a request ID has no full stop of its own. */
export const said = (error: unknown): string => errorText(error, 'trigger').replace(/\.?$/, '.');

export const time = (ms: number): string => new Date(Math.max(0, ms)).toISOString();

export function lengthOf(ms: number): string {
	if (ms < 120_000) return `${Math.max(0, ms / 1000).toFixed(ms < 10_000 ? 1 : 0)} s`;
	if (ms < 7_200_000) return `${Math.round(ms / 60_000)} minutes`;
	return `${Math.round(ms / 3_600_000)} hours`;
}

const matches = (count: number): string => counted(count, 'match');

// The last ID goes into an error's message, because that is the one part which every error workflow receives.
const lastSeen = (id?: string): string =>
	id ? `Last message ID seen: ${id}` : 'No message had been seen';

/** One span from the start of the earliest to the end of the latest. They must be of one source. */
function spanOver(gaps: readonly Span[]): Span | undefined {
	if (gaps.length === 0) return undefined;
	const { source, from, lostAt } = gaps.reduce((first, gap) =>
		gap.from < first.from ? gap : first,
	);
	const to = Math.max(...gaps.map((gap) => gap.to ?? Infinity));
	return { source, from, lostAt, to: to < Infinity ? to : undefined };
}

/** A report about a time without a stream. `givenUp` is empty if Catch Up searches it. */
const ofGaps = (givenUp: readonly Gap[], what: string, ...details: Sentence[]): Report => ({
	loss: givenUp.length > 0 ? 'maybe' : 'notYet',
	what,
	details: sentences(...details),
	span: spanOver(givenUp),
});

const ofMatches = (
	loss: Report['loss'],
	debt: DebtSummary,
	what: string,
	...details: Sentence[]
): Report => ({
	loss,
	what,
	details: sentences(...details),
	debt,
});

const harmless = (what: string, ...details: Sentence[]): Report => ({
	loss: 'none',
	what,
	details: sentences(...details),
});

// The stream.

/** The same report, for a trigger that stays closed. Retry has the gap searched even if Catch Up would. */
export const stopped = (report: Report, gap: Span | undefined): Report => ({
	...report,
	listen: true,
	span: report.span ?? spanOver(gap ? [gap] : []),
});

export const disconnected = (
	facts: Disconnect,
	{ events, gaps }: Pick<Tally, 'events' | 'gaps'>,
): Report =>
	ofGaps(
		gaps,
		`Semantik stream disconnected${events > 1 ? ` ${events} times since the last report` : ''}. ${lastSeen(facts.lastId)}`,
		`${facts.reason} at ${time(facts.at)}, after ${matches(facts.matches)} on ${facts.subscriptionIds}.`,
	);

export const notOpened = (error: unknown, gaps: Gap[], lastId?: string): Report =>
	ofGaps(gaps, `Semantik stream could not be opened. ${lastSeen(lastId)}`, said(error));

export const couldNotStart = (error: unknown, lastId?: string): Report => ({
	loss: 'maybe',
	what: `Semantik trigger could not start. ${lastSeen(lastId)}`,
	details: sentences(
		said(error),
		'Once it listens again, the time without a stream is searched or reported.',
	),
	listen: true,
});

export const stillDown = (ms: number, error: unknown, gaps: Gap[], lastId?: string): Report =>
	ofGaps(
		gaps,
		`Semantik trigger has had no stream for ${lengthOf(ms)}. ${lastSeen(lastId)}`,
		!!error && said(error),
	);

export const keptOldCredential = (error: unknown): Report =>
	harmless(
		'Semantik trigger could not use its credential as it was just saved',
		said(error),
		'The trigger goes on with the earlier one for as long as its stream lasts, so do not revoke that key yet. Correct the credential and save it.',
	);

export const plainNot = (why: string): Report => ({
	loss: 'maybe',
	what: 'A But Not condition may leave out messages that you want',
	details: sentences(why, 'If it is meant so, there is nothing to do.'),
});

export const missed = ({ amount, gaps }: Tally, lastId?: string): Report =>
	ofGaps(
		gaps,
		`Semantik dropped ${amount ? matches(amount) : 'some matches'} that n8n was too slow to read. ${lastSeen(lastId)}`,
		'To keep up, raise Batch Size or Executions at Once.',
	);

export const unreadable = ({ events, gaps }: Tally, data: string): Report =>
	ofGaps(
		gaps,
		`Semantik sent ${matches(events)} that could not be read`,
		`A match must be JSON with a message_id. Show Noetive support the latest, which was: ${excerpt(data, 200)}`,
	);

// Gaps.

const BECAUSE: Partial<Record<Gap['cause'], string>> = {
	kill: ' after n8n was killed or crashed',
	restart: ' while n8n restarted',
	closed: ' while its workflow was published again',
	refused: ' while an edit was refused',
	pause: ' while its workflow was unpublished',
};

export const CATCH_UP_SEARCHES = 'Catch Up searches that time, and reports it if it cannot.';

const hadNoStream = (gap: Gap, now: number): string =>
	`Semantik trigger had no stream for ${lengthOf((gap.to ?? now) - gap.lostAt)}${BECAUSE[gap.cause] ?? ''}`;

/** `cut` are the matches whose executions the same stop may have cut. */
export function interrupted(
	gap: Gap,
	now: number,
	givenUp: Gap[],
	cut?: DebtSummary,
	lastId?: string,
): Report {
	const report = ofGaps(
		givenUp,
		`${hadNoStream(gap, now)}. ${lastSeen(lastId)}`,
		`It last listened at ${time(gap.lostAt)}.`,
		givenUp.some(({ unread }) => unread) && 'Reading was paused before that, so more were unread.',
		cut && givenUp.length === 0 && CATCH_UP_SEARCHES,
		cut && `The execution of ${matches(cut.count)} may have been cut.`,
	);
	return cut ? { ...report, loss: 'cut', debt: cut } : report;
}

export const matchedMeanwhile = (gaps: Gap[], lastId?: string): Report => ({
	...ofGaps(
		gaps,
		`${hadNoStream(gaps.at(-1)!, 0)}, and messages matched in that time. ${lastSeen(lastId)}`,
		'They do not run by themselves. If you do not want them, there is nothing to do.',
	),
	loss: 'notRun',
});

const searcher = ([{ cause }]: Gap[]): string =>
	cause === 'lookBack' ? 'Look Back' : cause === 'retry' ? 'Retry' : 'Catch Up';

export const INCOMPLETE: Record<Incomplete, string> = {
	...SHORTFALLS,
	forgotten:
		'The trigger no longer knows which messages ran at the start of that time, so it searched only the rest.',
	rounded: 'Semantik rounds the time of a search, so the trigger cannot tell where that time ends.',
};

/** `wholeForMs`: how long after the gap the last complete search was made. */
export const searchIncomplete = (
	{ gaps }: Tally,
	why: Incomplete,
	found: number,
	wholeForMs?: number,
): Report => ({
	...ofGaps(
		gaps,
		`Semantik ${searcher(gaps)} may have left messages out`,
		INCOMPLETE[why],
		`Its last search found ${matches(found)} to run.`,
		!!wholeForMs &&
			`A search ${lengthOf(wholeForMs)} after that time was complete, so only a message that became searchable later can be missing.`,
	),
	// Retry on a gap does without its end.
	beyondRetry: why !== 'rounded' || gaps[0].cause === 'lookBack',
});

export const SEARCH_MISSES =
	'Searches have failed to find messages that the stream brought, so they may miss some of that time too. Only their sender has those.';

export const searchMisses = ({ gaps }: Tally): Report =>
	ofGaps(
		gaps,
		`Semantik ${searcher(gaps)} cannot be sure that it found every message`,
		'What it found has run. Semantik may still make others searchable, so try again in an hour.',
	);

export const searchFailed = ({ gaps }: Tally, error: unknown): Report =>
	ofGaps(gaps, `Semantik ${searcher(gaps)} could not search`, said(error));

/** Nothing if it found nothing that another choice would run. */
export function nothingToLookBack(
	{ ran, failed, cut, leftOut, before }: ScanResult['passedOver'],
	runs: Runs,
): Report | undefined {
	const failures = (failed?.size ?? 0) + (cut?.size ?? 0);
	const reasons = sentences(
		failures > 0 &&
			`The execution of ${matches(failures)} failed: to run those, set Look Back: Runs to Failed Only.`,
		runs === 'failedOnly' && 'The trigger knows of no failed execution for a message of that time.',
		ran &&
			`The trigger has run ${matches(ran.size)} and heard of no failure. It is not told of one that follows a Wait of over 65 seconds: retry such an execution in the Executions list. To run every match again, set Look Back: Runs to All.`,
		before &&
			`It has never run ${matches(before.size)}: to run those, set Look Back: Runs to Not Yet Run.`,
	);
	if (!reasons) return undefined;
	return harmless(
		'Semantik Look Back ran none of the messages that it found',
		reasons,
		leftOut && `Minimum Score or Metadata Filter leaves out ${matches(leftOut.size)}.`,
	);
}

// Matches.

const RAISE_STALL_TIME =
	'Look for a step that hangs, or raise Stall Time if the workflow is meant to take this long.';

export const heldUp = (waiting: number, why: string): Report =>
	harmless(
		`Semantik trigger was held up, with ${matches(waiting)} waiting`,
		why,
		'They keep waiting, and run when that has passed.',
	);

export const noneHasEnded = (stallMs: number): string =>
	`No execution has ended for ${stallMs / 1000} s. ${RAISE_STALL_TIME}`;

export const neverEnded = (debt: DebtSummary): Report => ({
	...ofMatches(
		'cut',
		debt,
		`n8n did not say that the execution of ${matches(debt.count)} had ended`,
		'The trigger no longer waits for that, and starts the next. Look for it in the Executions list.',
		`If it is still running, or has succeeded, nothing is lost. ${RAISE_STALL_TIME}`,
		`If not, wait until none is running, set Look Back to ${time(debt.from - MATCH_DELAY_MS)} and Look Back: Runs to Failed Only, and publish the workflow.`,
	),
	mayStillRun: true,
});

export const notFinished = (debt: DebtSummary, error: unknown): Report =>
	ofMatches(
		'cut',
		debt,
		`n8n could not finish the execution of ${matches(debt.count)}`,
		`n8n said: ${said(error)}`,
	);

export const cutShort = (debt: DebtSummary): Report =>
	ofMatches(
		'cut',
		debt,
		`The execution of ${matches(debt.count)} may have been cut when n8n stopped`,
		inQueueMode() &&
			'A worker may have gone on with it. Retry only if the Executions list shows it neither as running nor as succeeded.',
	);

export const notFound = (debt: DebtSummary, why: string): Report =>
	ofMatches(
		'notRun',
		debt,
		`${matches(debt.count)} did not run, because a search did not find the message`,
		`For the latest: ${why}`,
		'If a Retry does not find it either, only its sender has its text.',
	);

export const leftInQueue = (debt: DebtSummary): Report =>
	ofMatches(
		'notRun',
		debt,
		`${matches(debt.count)} had not run when the trigger was closed`,
		'The workflow was unpublished, or its namespace or Group was changed.',
	);

export const givenUpEarlier = (debt: DebtSummary): Report =>
	ofMatches('notRun', debt, `${matches(debt.count)} had been given up when n8n stopped`);

/** This report offers no Retry, because a Retry would need the journal that may be lost. */
export const waitingAtStop = (debt: DebtSummary): Report => ({
	...ofMatches(
		'maybe',
		debt,
		`${matches(debt.count)} had not run when n8n stopped`,
		'They run when the trigger starts again, but only if the folder .n8n is kept.',
	),
	beyondRetry: true,
});

export const unknownName = (remark: string, span: Span): Report => ({
	loss: 'maybe',
	what: 'Metadata Filter has a name that no match had',
	details: sentences(remark, 'If it is mistyped, correct it and publish the workflow.'),
	span,
});

// The journal.

const WITHOUT_JOURNAL =
	'The journal is the file in which the trigger notes what it has run. It works without, and a clean stop of n8n loses nothing. But after a crash, matches that were waiting are lost, and Catch Up cannot search the gap. Give the folder .n8n free space that can be written and is kept from one start to the next.';

export const noJournal = (fault: string | undefined): Report =>
	harmless(
		fault
			? `Semantik trigger could not write its journal (${fault})`
			: 'Semantik trigger did not find its journal',
		WITHOUT_JOURNAL,
	);

/** It has no span: with no record of what ran, Retry could only run messages twice. */
export const unknownGap = (since: number, first: boolean): Report => ({
	loss: 'maybe',
	what: 'Semantik trigger had no stream for an unknown time, and has no journal to tell what it missed',
	details: sentences(
		'Unless the workflow was unpublished, messages from that time did not run, nor did matches that were waiting.',
		`To see them among those that did, use the Search action with Return All, Time Window set to ${time(since)}, and the same query.`,
		first && WITHOUT_JOURNAL,
	),
});

import { excerpt } from '../../api/errors';
import { LIMITS } from '../../api/limits';
import { errorText } from '../../host/problem';
import type { Gap, Span } from '../state/coverage';
import type { Pending, Report } from '../state/entries';

// What each report says has happened. advice.ts adds how the trigger stands, and what to do.

/** Events of one kind since the last report of that kind. */
export interface Tally {
	events: number;
	amount: number;
	matches: Pending[];
	/** Those that the report gives up. None where Catch Up searches them. */
	gaps: Gap[];
}

export interface Disconnect {
	reason: string;
	at: number;
	subscriptionId: string;
	/** Without repeats. */
	matches: number;
	lastId?: string;
}

/** A match may come this long after its message was published. */
const MATCH_DELAY_MS = 2000;

type Sentence = string | false | undefined;

export const sentences = (...all: Sentence[]): string => all.filter(Boolean).join(' ');

/** With its full stop, which a request ID lacks. */
export const said = (error: unknown): string => errorText(error, 'trigger').replace(/\.?$/, '.');

export const counted = (amount: number): string =>
	`${amount.toLocaleString('en-US')} ${amount === 1 ? 'match' : 'matches'}`;

export const time = (ms: number): string => new Date(ms).toISOString();

export function lengthOf(ms: number): string {
	if (ms < 120_000) return `${Math.max(0, ms / 1000).toFixed(ms < 10_000 ? 1 : 0)} s`;
	if (ms < 7_200_000) return `${Math.round(ms / 60_000)} minutes`;
	return `${Math.round(ms / 3_600_000)} hours`;
}

// It goes into the message because that is the one part which every error workflow receives.
const lastSeen = (id?: string): string =>
	id ? `Last message ID seen: ${id}` : 'No message had been seen';

/** One span from the start of the earliest to the end of the latest. */
function spanOf(gaps: Span[]): Span | undefined {
	if (gaps.length === 0) return undefined;
	const { from, lostAt, exact } = gaps.reduce((first, gap) =>
		gap.from < first.from ? gap : first,
	);
	const to = Math.max(...gaps.map((gap) => gap.to ?? Infinity));
	return { from, lostAt, exact, to: to < Infinity ? to : undefined };
}

/** A report about a time without a stream. `givenUp` is empty if Catch Up searches it. */
const ofGaps = (givenUp: Gap[], what: string, ...details: Sentence[]): Report => ({
	loss: givenUp.length > 0 ? 'maybe' : 'notYet',
	what,
	details: sentences(...details),
	span: spanOf(givenUp),
});

const ofMatches = (
	loss: Report['loss'],
	matches: Pending[],
	what: string,
	...details: Sentence[]
): Report => ({
	loss,
	what,
	details: sentences(...details),
	ids: matches.map(({ id }) => id),
	idsFrom: Math.min(
		...matches.map(({ from, json }) => from - (json.recovered ? 0 : MATCH_DELAY_MS)),
	),
});

const harmless = (what: string, ...details: Sentence[]): Report => ({
	loss: 'none',
	what,
	details: sentences(...details),
});

/** The same report, for a trigger that stays closed. Retry has the gap searched even if Catch Up would. */
export const stopped = (report: Report, gap: Span | undefined): Report => ({
	...report,
	listen: true,
	span: report.span ?? spanOf(gap ? [gap] : []),
});

export const disconnected = (
	{ reason, at, matches, subscriptionId, lastId }: Disconnect,
	{ events, gaps }: Pick<Tally, 'events' | 'gaps'>,
): Report =>
	ofGaps(
		gaps,
		`Semantik stream disconnected${events > 1 ? ` ${events} times since the last report` : ''}. ${lastSeen(lastId)}`,
		`${reason} at ${time(at)}, after ${counted(matches)} on ${subscriptionId}.`,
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

export const missed = ({ amount, gaps }: Tally, lastId?: string): Report =>
	ofGaps(
		gaps,
		`Semantik dropped ${amount ? counted(amount) : 'some matches'} that n8n was too slow to read. ${lastSeen(lastId)}`,
		'To keep up, raise Batch Size or Executions at Once.',
	);

export const unreadable = ({ events, gaps }: Tally, data: string): Report =>
	ofGaps(
		gaps,
		`Semantik sent ${counted(events)} that could not be read`,
		`A match must be JSON with a message_id. Show Noetive support the latest, which was: ${excerpt(data, 200)}`,
	);

const BECAUSE: Partial<Record<Gap['cause'], string>> = {
	kill: ' after n8n was killed or crashed',
	restart: ' while n8n restarted',
	closed: ' while its workflow was published again',
};

export function interrupted(
	gap: Gap,
	now: number,
	givenUp: Gap[],
	cut: Pending[],
	lastId?: string,
): Report {
	const what = `Semantik trigger had no stream for ${lengthOf((gap.to ?? now) - gap.lostAt)}${BECAUSE[gap.cause] ?? ''}. ${lastSeen(lastId)}`;
	const report = ofGaps(
		givenUp,
		what,
		`It last listened at ${time(gap.lostAt)}.`,
		givenUp.some(({ unread }) => unread) && 'Reading was paused before that, so more were unread.',
	);
	if (cut.length === 0) return report;
	const details = `The execution of ${counted(cut.length)} may have been cut.`;
	return { ...ofMatches('cut', cut, what, report.details, details), span: report.span };
}

export const gapGivenUp = (gaps: Gap[]): Report =>
	ofGaps(
		gaps,
		'Semantik trigger started afresh, and gave up an earlier gap',
		'Its query, target or Group was changed, or its workflow stayed unpublished.',
		'To get what was missed before a change, change that back and publish the workflow first.',
	);

const searcher = ([{ cause }]: Gap[]): string =>
	cause === 'lookBack' ? 'Look Back' : cause === 'retry' ? 'Retry' : 'Catch Up';

const INCOMPLETE = {
	full: `More messages have matched since that time began than one search gives (${LIMITS.results}, or ${LIMITS.resultsWithVectors} with Include Vector). What it found has run. To reach the rest, narrow the query for a while.`,
	behind:
		'Semantik has still not made all messages of that time searchable. What it found has run.',
	forgotten:
		'The trigger no longer knows which messages ran at the start of that time, so it searched only the rest.',
};

export type Incomplete = keyof typeof INCOMPLETE;

export const searchIncomplete = ({ gaps }: Pick<Tally, 'gaps'>, why: Incomplete): Report =>
	ofGaps(gaps, `Semantik ${searcher(gaps)} may have left messages out`, INCOMPLETE[why]);

export const searchFailed = ({ gaps }: Tally, error: unknown): Report =>
	ofGaps(gaps, `Semantik ${searcher(gaps)} could not search`, said(error));

const RAISE_STALL_TIME =
	'Look for a step that hangs, or raise Stall Time if the workflow is meant to take this long.';

export const heldUp = (waiting: number, why: string): Report =>
	harmless(
		`Semantik trigger was held up, with ${counted(waiting)} waiting`,
		why,
		'They keep waiting, and run when that has passed.',
	);

export const inTurn = (stallMs: number): string =>
	`No execution has ended for ${stallMs / 1000} s, and Executions at Once is 1. ${RAISE_STALL_TIME}`;

export const neverEnded = ({ matches }: Tally): Report =>
	ofMatches(
		'cut',
		matches,
		`n8n did not say that the execution of ${counted(matches.length)} had ended`,
		'The trigger no longer waits for that, and starts the next.',
		RAISE_STALL_TIME,
	);

export const notFinished = ({ matches }: Tally, error: unknown): Report =>
	ofMatches(
		'cut',
		matches,
		`n8n could not finish the execution of ${counted(matches.length)}`,
		`n8n said: ${said(error)}`,
	);

export const cutShort = (matches: Pending[]): Report =>
	ofMatches(
		'cut',
		matches,
		`The execution of ${counted(matches.length)} may have been cut when n8n stopped`,
	);

const FIND_TEXT =
	'If Semantik is slow to make messages searchable, raise Include Content: Limit. If too many match, narrow the query.';

export const notFound = ({ matches }: Tally, why: string): Report =>
	ofMatches(
		'notRun',
		matches,
		`${counted(matches.length)} did not run, because a search did not find the message`,
		`For the latest: ${why}`,
		FIND_TEXT,
	);

export const withoutContent = ({ events, matches }: Tally, why: string): Report =>
	ofMatches(
		'noText',
		matches,
		`Semantik trigger found no text for ${counted(events)}`,
		`Each runs without it, with "content_missing" set to true. For the latest: ${why}`,
		FIND_TEXT,
		events > matches.length && `The first ${matches.length} are listed.`,
	);

export const leftInQueue = (matches: Pending[], gap?: Gap): Report => ({
	...ofMatches(
		'notRun',
		matches,
		`${counted(matches.length)} had not run when the trigger was closed`,
		'The workflow was unpublished, or its query was changed.',
		gap?.unread && 'Reading was paused, so more were unread, and their number is not known.',
	),
	span: gap?.unread ? spanOf([gap]) : undefined,
});

export const givenUpEarlier = (matches: Pending[]): Report =>
	ofMatches('notRun', matches, `${counted(matches.length)} had been given up when n8n stopped`);

export const waitingAtStop = (matches: Pending[]): Report =>
	ofMatches(
		'maybe',
		matches,
		`${counted(matches.length)} had not run when n8n stopped`,
		'They run when the trigger starts again, but only if the workflow is published and the folder .n8n is kept.',
	);

export const unknownName = (remark: string, span: Span): Report => ({
	loss: 'maybe',
	what: 'Metadata Filter has a name that no match had',
	details: sentences(remark, 'If it is mistyped, correct it and publish the workflow.'),
	span,
});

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
		`To see them among those that did, use the Search action with the same query and Time Window set to ${time(since)}.`,
		first && WITHOUT_JOURNAL,
	),
});

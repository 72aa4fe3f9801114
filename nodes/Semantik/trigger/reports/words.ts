import { excerpt } from '../../api/errors';
import { LIMITS } from '../../api/limits';
import { errorText, Problem } from '../../host/problem';
import type { Gap } from '../state/coverage';

// The words of every failed execution that the trigger stores.

/** Events of one kind since the last report of that kind. */
export interface Tally {
	events: number;
	amount: number;
	ids: string[];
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

const report = (cause: string, ...advice: Array<string | false | undefined>): Problem =>
	new Problem(cause, advice.filter(Boolean).join(' '));

/** With its full stop, which a request ID lacks. */
const said = (error: unknown): string => errorText(error, 'trigger').replace(/\.?$/, '.');

const counted = (amount: number): string =>
	`${amount.toLocaleString('en-US')} ${amount === 1 ? 'match' : 'matches'}`;

const time = (ms: number): string => new Date(ms).toISOString().replace(/\.\d+/, '');

export function lengthOf(ms: number): string {
	if (ms < 600_000) return `${Math.max(0, ms / 1000).toFixed(ms < 10_000 ? 1 : 0)} s`;
	return ms < 36_000_000
		? `${Math.round(ms / 60_000)} minutes`
		: `${Math.round(ms / 3_600_000)} hours`;
}

// It goes into the message because that is the one part which every error workflow receives.
const lastSeen = (id?: string): string =>
	id ? `Last message ID seen: ${id}` : 'No message had been seen';

const idList = (ids: string[]): string => `Message IDs: ${ids.join(', ')}`;

// n8n 2.x restarts a trigger on Publish only if the trigger node itself was changed.
const LISTEN_AGAIN = 'Unpublish the workflow and publish it again to listen.';
const FOR_LATER_GAPS = 'Report and Reopen with Catch Up recovers later gaps, not this one.';

/** Semantik's time is known only roughly, so the search that is advised begins this much earlier. */
const SEARCH_EARLIER_MS = 5000;

const useSearch = (gaps: Array<Pick<Gap, 'from'>>): string =>
	`Use Search for the time since ${time(Math.min(...gaps.map(({ from }) => from)) - SEARCH_EARLIER_MS)}.`;

/** Says what becomes of the messages of a gap: `givenUp` is empty if Catch Up searches it. */
const recovery = (givenUp: Gap[]): string =>
	givenUp.length > 0
		? `Messages from that time do not run. ${useSearch(givenUp)}`
		: 'Catch Up searches that time, and reports it if it cannot.';

const whatHappened = ({ reason, at, matches, subscriptionId }: Disconnect): string =>
	`${reason} at ${time(at)}, after ${counted(matches)} on ${subscriptionId}.`;

export const disconnected = (disconnect: Disconnect, gap: Gap): Problem =>
	report(
		`Semantik stream disconnected. ${lastSeen(disconnect.lastId)}`,
		whatHappened(disconnect),
		'Messages published since then do not trigger this workflow.',
		LISTEN_AGAIN,
		useSearch([gap]),
	);

export const reopening = (disconnect: Disconnect, { events, gaps }: Tally): Problem =>
	report(
		`Semantik stream disconnected${events > 1 ? ` ${events} times since the last report` : ''}. ${lastSeen(disconnect.lastId)}`,
		whatHappened(disconnect),
		'The trigger opens a new stream by itself, and has none until then.',
		recovery(gaps),
	);

export const stillClosed = (error: unknown, { gaps }: Tally, lastId?: string): Problem =>
	report(
		`Semantik stream cannot be opened yet, and the trigger keeps trying. ${lastSeen(lastId)}`,
		said(error),
		'Until it succeeds there is no stream.',
		recovery(gaps),
	);

export const gaveUp = (error: unknown, gaps: Gap[], lastId?: string): Problem =>
	report(
		`Semantik stream cannot be reopened, so the trigger has stopped. ${lastSeen(lastId)}`,
		said(error),
		LISTEN_AGAIN,
		"It also tries again at n8n's next start.",
		gaps.length > 0 ? useSearch(gaps) : 'Catch Up then searches the time without a stream.',
	);

export const couldNotStart = (error: unknown): Problem =>
	report(
		'Semantik trigger could not start',
		said(error),
		LISTEN_AGAIN,
		"It also tries again at n8n's next start.",
	);

export const missed = ({ amount, gaps }: Tally, lastId?: string): Problem =>
	report(
		`Semantik dropped ${amount ? counted(amount) : 'some matches'} that n8n was too slow to read. ${lastSeen(lastId)}`,
		'The stream goes on.',
		recovery(gaps),
		'To keep up, raise Batch Size or Executions at Once.',
	);

export const unreadable = ({ events, gaps }: Tally, data: string): Problem =>
	report(
		`Semantik sent ${counted(events)} that could not be read`,
		`A match must be JSON with a message_id. The latest was: ${excerpt(data, 200)} The stream goes on.`,
		recovery(gaps),
		'Show this to Noetive support.',
	);

export const stalled = (waiting: number, stallMs: number, strict: boolean): Problem =>
	report(
		`Semantik trigger is held up: ${counted(waiting)} waiting, and no execution has ended for ${stallMs / 1000} s`,
		strict
			? 'Executions at Once is 1, so the trigger keeps waiting.'
			: 'The trigger no longer waits for those executions, and starts the next.',
		'Look for a step that hangs, or raise Stall Time if the workflow is meant to take this long.',
	);

export const notFinished = ({ ids }: Tally, error: unknown): Problem =>
	report(
		`n8n could not run ${counted(ids.length)} from Semantik`,
		`n8n said: "${errorText(error, 'trigger')}" They may have run in part. Use Search to find them.`,
		idList(ids),
	);

const FIND_TEXT =
	'If the index is slow, raise Include Content: Limit. If too many match, narrow the query.';

export const notJudged = ({ ids }: Tally, why: string): Problem =>
	report(
		`${counted(ids.length)} from Semantik did not run, because Metadata Filter got no content to judge`,
		`For the latest: ${why}`,
		FIND_TEXT,
		'Use Search to find them.',
		idList(ids),
	);

export const withoutContent = ({ events }: Tally, why: string): Problem =>
	report(
		`Semantik trigger found no text for ${counted(events)}`,
		`Each runs without it, with "content_missing" set to true. For the latest: ${why}`,
		FIND_TEXT,
	);

export const leftInQueue = (ids: string[], gap?: Gap): Problem =>
	report(
		`${counted(ids.length)} from Semantik had not run when the trigger was closed`,
		'The workflow was unpublished or its query was changed, so they will not run. Use Search to find them.',
		gap?.unread &&
			`Reading was paused, so more were unread, and their number is not known. ${useSearch([gap])}`,
		idList(ids),
	);

export const notKept = (ids: string[], why: 'vector' | 'journal'): Problem =>
	report(
		`${counted(ids.length)} from Semantik had not run when n8n stopped`,
		why === 'vector'
			? 'Their vectors are not kept over a restart,'
			: 'There is no journal to keep them in,',
		'so they will not run. Use Search to find them.',
		idList(ids),
	);

const mayBeCut = (ids: string[]): string =>
	`They do not run again: look for them in the list of executions, or use Search. ${idList(ids)}`;

export const cutShort = (ids: string[]): Problem =>
	report(
		`The execution of ${counted(ids.length)} from Semantik may have been cut when n8n stopped`,
		mayBeCut(ids),
	);

export interface Interruption {
	cause: 'killed' | 'restarted' | 'republished';
	from: number;
	to: number;
	lastId?: string;
	givenUp: Gap[];
	waiting: number;
	cut: string[];
}

const BECAUSE = {
	killed: 'after n8n was killed or crashed',
	restarted: 'while n8n restarted',
	republished: 'while its workflow was published again',
};

export const interrupted = ({
	cause,
	from,
	to,
	lastId,
	givenUp,
	waiting,
	cut,
}: Interruption): Problem =>
	report(
		`Semantik trigger had no stream for ${lengthOf(to - from)} ${BECAUSE[cause]}. ${lastSeen(lastId)}`,
		`It last listened at ${time(from)}.`,
		givenUp.some(({ unread }) => unread) && 'Reading was paused before that, so more were unread.',
		recovery(givenUp),
		givenUp.length > 0 && FOR_LATER_GAPS,
		waiting > 0 && `What was read and waiting runs now: ${counted(waiting)}.`,
		cut.length > 0 && `The execution of ${counted(cut.length)} may have been cut. ${mayBeCut(cut)}`,
	);

export const gapGivenUp = (gaps: Gap[]): Problem =>
	report(
		'Semantik trigger starts afresh, and gives up an earlier gap',
		'Its query or target was changed, or its workflow stayed unpublished.',
		recovery(gaps),
	);

const WITHOUT_JOURNAL =
	'The trigger runs without it, and a clean stop of n8n loses nothing more. But after a kill, or when another main takes over from one that died, matches that were waiting are lost, and Catch Up cannot search the gap.';

export const noJournal = (fault: string | undefined): Problem =>
	report(
		fault
			? `Semantik trigger cannot write its journal (${fault})`
			: 'Semantik trigger did not find its journal',
		WITHOUT_JOURNAL,
		'Give the folder .n8n free space that can be written and is kept from one start to the next.',
	);

export const unknownGap = (since: number, first: boolean): Problem =>
	report(
		'Semantik trigger had no stream for an unknown time, and has no journal to tell what it missed',
		`Messages from that time do not run, nor do matches that were waiting. ${useSearch([{ from: since }])}`,
		first && noJournal(undefined).description,
	);

const searcher = ([{ kind }]: Gap[]): string => (kind === 'lookBack' ? 'Look Back' : 'Catch Up');

export const searchFull = ({ gaps }: Tally): Problem =>
	report(
		`Semantik ${searcher(gaps)} may have left messages out`,
		`That time holds more matches than one search gives (${LIMITS.results}, or ${LIMITS.resultsWithVectors} with vectors), and there is no next page.`,
		useSearch(gaps),
		'Narrow its query until the results fit.',
	);

export const searchFailed = ({ gaps }: Tally, error: unknown): Problem =>
	report(`Semantik ${searcher(gaps)} could not search`, said(error), useSearch(gaps));

export const unknownName = (remark: string): Problem =>
	report(
		"Semantik trigger's Metadata Filter has a name that no match has",
		remark,
		'If it is mistyped, correct it and publish the workflow.',
	);

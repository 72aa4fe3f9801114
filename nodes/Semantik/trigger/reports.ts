import { excerpt } from '../api/errors';
import { errorText, Problem } from '../host/problem';
import { LIMITS } from '../api/limits';

// The words of every failed execution that the trigger stores.

/** Events of one kind since the last report of that kind. */
export interface Tally {
	events: number;
	amount: number;
	ids: string[];
}

export interface Disconnect {
	reason: string;
	at: number;
	subscriptionId: string;
	matches: number;
	lastId?: string;
}

const report = (cause: string, fix: string): Problem => new Problem(cause, fix);

const counted = (amount: number, one = 'match', many = 'matches'): string =>
	`${amount.toLocaleString('en-US')} ${amount === 1 ? one : many}`;

const time = (ms: number): string => new Date(ms).toISOString().replace(/\.\d+/, '');

// It goes into the message because that is the one part which every error workflow receives.
const lastSeen = (id?: string): string =>
	id ? `Last message ID seen: ${id}` : 'No message had been seen';

const idList = ({ ids, amount }: Tally): string =>
	`Message IDs: ${ids.join(', ')}${amount > ids.length ? `, and ${amount - ids.length} more` : ''}`;

// n8n 2.x restarts a trigger on Publish only if the trigger node itself was changed.
const LISTEN_AGAIN = 'Unpublish the workflow and publish it again to listen';

const recovery = (catchUp: boolean): string =>
	catchUp ? 'Catch Up will search for them.' : 'Use Search to find them, or turn on Catch Up.';

const whatHappened = ({ reason, at, matches, subscriptionId }: Disconnect): string =>
	`${reason} at ${time(at)}, after ${counted(matches)} on ${subscriptionId}.`;

export const disconnected = (disconnect: Disconnect): Problem =>
	report(
		`Semantik stream disconnected. ${lastSeen(disconnect.lastId)}`,
		`${whatHappened(disconnect)} Messages published since then do not trigger this workflow. ${LISTEN_AGAIN}, and use Search to find what it missed.`,
	);

export const reopening = (disconnect: Disconnect, catchUp: boolean, { events }: Tally): Problem =>
	report(
		`Semantik stream disconnected${events > 1 ? ` ${events} times since the last report` : ''}. ${lastSeen(disconnect.lastId)}`,
		`${whatHappened(disconnect)} The trigger opens a new stream by itself. Messages published in between do not match. ${recovery(catchUp)}`,
	);

export const gaveUp = (error: unknown, lastId?: string): Problem =>
	report(
		`Semantik stream cannot be reopened, so the trigger has stopped. ${lastSeen(lastId)}`,
		`${errorText(error, 'trigger')} ${LISTEN_AGAIN}.`,
	);

export const missed = ({ amount }: Tally, catchUp: boolean, lastId?: string): Problem =>
	report(
		`Semantik dropped ${amount ? counted(amount) : 'some matches'} that n8n was too slow to read. ${lastSeen(lastId)}`,
		`The stream goes on. ${recovery(catchUp)} To keep up, raise Batch Size or Executions at Once.`,
	);

export const unreadable = ({ events }: Tally, data: string): Problem =>
	report(
		`Semantik sent ${counted(events)} that could not be read`,
		`A match must be JSON with a message_id. The latest was: ${excerpt(data, 200)} The stream goes on. Show this to Noetive support.`,
	);

export const stalled = (waiting: number, stallMs: number, strict: boolean): Problem =>
	report(
		`Semantik trigger is held up: ${counted(waiting)} waiting, and no execution has ended for ${stallMs / 1000} s`,
		`${strict ? 'Executions at Once is 1, so the trigger keeps waiting.' : 'The trigger no longer waits for those executions, and starts the next.'} Look for a step that hangs, or raise Stall Time if the workflow is meant to take this long.`,
	);

export const notFinished = (tally: Tally, error: unknown): Problem =>
	report(
		`n8n could not run ${counted(tally.amount)} from Semantik`,
		`n8n said: "${errorText(error, 'trigger')}" They may have run in part. Use Search to find them. ${idList(tally)}`,
	);

export const leftInQueue = (ids: string[]): Problem =>
	report(
		`${counted(ids.length)} from Semantik had not run when the trigger was closed`,
		`The workflow was unpublished or changed, or n8n stopped. Use Search to find them. ${idList({ events: 1, amount: ids.length, ids })}`,
	);

export const catchUpFull = (from: number): Problem =>
	report(
		'Semantik Catch Up may have left messages out',
		`Its search filled the page (${LIMITS.results} results, or ${LIMITS.resultsWithVectors} with vectors), and there is no next page. Use Search with narrower queries for the time since ${time(from)}.`,
	);

export const catchUpFailed = (from: number, error: unknown): Problem =>
	report(
		'Semantik Catch Up could not search',
		`${errorText(error, 'trigger')} Use Search for the time since ${time(from)}.`,
	);

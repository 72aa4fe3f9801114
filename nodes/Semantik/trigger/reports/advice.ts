import { Problem } from '../../host/problem';
import { number, sentences } from '../../host/words';
import type { CarriedReport } from '../carried';
import type { Recovery, Report } from '../store/entries';
import { CATCH_UP_SEARCHES, SEARCH_MISSES, time } from './words';

/** `closed`: n8n has closed it, for an edit, an unpublish or its own stop, or it refused to start. */
export type Status = 'listening' | 'connecting' | 'stopped' | 'closed';

/** How the trigger stands at the moment that a report is handed to n8n. */
export interface Situation {
	name: string;
	status: Status;
	/** Live matches have shown that a search does not find every message. */
	searchMisses?: boolean;
}

const LOSS: Record<Report['loss'], string> = {
	none: 'Nothing is lost',
	notYet: 'Nothing is lost so far',
	maybe: 'Messages may be lost',
	notRun: 'Matches did not run',
	cut: 'Matches may not have run to the end',
};

export const STATUS: Record<Status, string> = {
	listening: 'is listening',
	connecting: 'is not listening, but keeps trying',
	stopped: 'has stopped listening',
	closed: 'is not listening',
};

/** Search goes by this machine's clock, and a report by Semantik's. They may be this far apart. */
const CLOCKS_APART_MS = 2000;

const PUBLISH_AGAIN = 'To listen again, unpublish the workflow and publish it again.';
// n8n 2 restarts a trigger on Publish only if the trigger node itself was changed.
const OTHER_STEP = 'Publishing an edit of another step does not start it.';
const IN_GROUP =
	'A member of a Group cannot search that time. Its messages may have gone to another member, or to nobody.';

/** For messages that the trigger cannot run. */
export const searchByHand = (from: number): string =>
	`To get the messages, use the Search action with Return All, Time Window set to ${time(from - CLOCKS_APART_MS)}, and the same query or narrower ones. It also gives those that did run.`;

/** What the Retry of a report is to do. A span that no search could recover, such as a Group's, is left out. */
export function recoveryOf({
	listen,
	span,
	debt,
	source,
	beyondRetry,
	mayStillRun,
}: Report): Recovery {
	if (beyondRetry || mayStillRun) return { listen, isPowerless: true };
	if (!source?.group) return { listen, debt, span, source };
	return { listen, debt, isPowerless: !!span && !listen && !debt };
}

function whatToDo(report: Report, { status }: Situation): string {
	const { listen, span, debt } = recoveryOf(report);
	const byHand = !report.mayStillRun && ((report.span && !span) || (report.debt && !debt));
	const hasStopped = listen && status === 'stopped';
	const effects = [
		hasStopped && 'listens again',
		span && 'runs what it missed',
		debt &&
			(report.loss === 'cut'
				? 'runs the matches below again, from the first step'
				: 'runs the matches below'),
	].filter(Boolean);
	const press = status === 'closed' ? 'Publish the workflow, and then press' : 'Press';
	return sentences(
		byHand && searchByHand((report.span ?? report.debt)!.from),
		hasStopped && OTHER_STEP,
		effects.length > 0
			? `${press} Retry on this execution, in the Executions list. The trigger then ${effects.join(' and ')}.`
			: listen && status === 'closed' && PUBLISH_AGAIN,
	);
}

function aboutGap({ loss, span, source }: Report, { status, searchMisses }: Situation): string {
	if (span && source?.group) return IN_GROUP;
	const searchedBy = `${status === 'listening' ? '' : 'Once the trigger listens, '}${CATCH_UP_SEARCHES}`;
	const about = loss === 'notYet' ? searchedBy : span && `The time begins at ${time(span.from)}.`;
	return sentences(about, !!about && searchMisses && SEARCH_MISSES);
}

/** The error of a report's execution. It is worded when it is sent, so it never contradicts a later one. */
export function inWords(report: Report, situation: Situation): Problem {
	const { loss, what, details, debt } = report;
	const isPart = debt && debt.count > debt.ids.length;
	return new Problem(
		`${LOSS[loss]}, and the trigger "${situation.name}" ${STATUS[situation.status]}. ${what}`,
		sentences(
			details,
			aboutGap(report, situation),
			whatToDo(report, situation),
			isPart && `The first ${debt.ids.length} of ${number(debt.count)} are listed.`,
			debt && `Message IDs: ${debt.ids.join(', ')}`,
		),
	);
}

export const carry = (
	{ message, description }: Problem,
	owner?: string,
	recovery?: Recovery,
): CarriedReport => ({
	cause: message,
	fix: description,
	owner,
	recovery,
});

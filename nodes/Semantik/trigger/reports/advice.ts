import { Problem } from '../../host/problem';
import type { Report } from '../state/entries';
import { sentences, time } from './words';

/** `closed`: n8n has closed it, for an edit, an unpublish or its own stop, or it refused to start. */
export type Status = 'listening' | 'connecting' | 'stopped' | 'closed';

/** How the trigger stands at the moment that a report is handed to n8n. */
export interface Situation {
	name: string;
	status: Status;
	version: number;
	/** A Retry would run on a worker, which cannot reach the trigger. */
	queueMode: boolean;
	inGroup: boolean;
}

const LOSS: Record<Report['loss'], string> = {
	none: 'Nothing is lost',
	notYet: 'Nothing is lost so far',
	maybe: 'Messages may be lost',
	notRun: 'Matches did not run',
	cut: 'Matches may not have run to the end',
	noText: 'Matches ran without their text',
};

export const STATUS: Record<Status, string> = {
	listening: 'is listening',
	connecting: 'is not listening, but keeps trying',
	stopped: 'has stopped listening',
	closed: 'is not listening',
};

/** Search goes by this machine's clock, and a report by Semantik's. */
const SEARCH_EARLIER_MS = 2000;

// n8n 2 restarts a trigger on Publish only if the trigger node itself was changed.
const PUBLISH_AGAIN = 'To listen again, unpublish the workflow and publish it again.';

export const canRetry = ({
	version,
	queueMode,
}: Pick<Situation, 'version' | 'queueMode'>): boolean => version >= 1.1 && !queueMode;

/** A search does not know which member of a group a message went to, so a member has no time searched. */
export const forSituation = (report: Report, { inGroup }: Situation): Report =>
	inGroup && !report.ungrouped ? { ...report, span: undefined } : report;

function whatToDo({ loss, listen, span, ids, idsFrom }: Report, situation: Situation): string {
	const { status, version, inGroup } = situation;
	const listens = listen && (status === 'stopped' || status === 'closed');
	if (!span && !ids && (!listens || status === 'closed')) return listens ? PUBLISH_AGAIN : '';
	const again = loss === 'cut' || loss === 'noText';

	if (canRetry(situation)) {
		const effects = [
			listens && status === 'stopped' && 'listens again',
			span && 'runs what it missed',
			ids &&
				(again ? 'runs the matches below again, from the first step' : 'runs the matches below'),
		];
		const press = status === 'closed' ? 'Publish the workflow, and then press' : 'Press';
		return `${press} Retry on this execution, in the Executions list. The trigger then ${effects.filter(Boolean).join(' and ')}.`;
	}
	if (!span && !ids) return PUBLISH_AGAIN;
	if (listens && loss === 'notYet') return PUBLISH_AGAIN;
	const from = Math.min(span?.from ?? Infinity, idsFrom ?? Infinity);
	if (version >= 1.1 && !inGroup) {
		const effect = `${listens ? 'listens again, and ' : ''}runs what it has not run${again && ids ? ', and the matches below again' : ''}`;
		return `Set the trigger's option Look Back to ${time(from)} and publish the workflow. The trigger then ${effect}.`;
	}
	return sentences(
		listens && PUBLISH_AGAIN,
		`To get the messages, use the Search action with the same query and Time Window set to ${time(from - SEARCH_EARLIER_MS)}. It also gives those that did run.`,
	);
}

function aboutGap({ loss, span, ungrouped }: Report, { inGroup, status }: Situation): string {
	if (span && inGroup && !ungrouped)
		return 'Without a stream, its messages go to other members of its group, or to nobody if none matches.';
	if (loss === 'notYet')
		return `${status === 'listening' ? '' : 'Once the trigger listens, '}Catch Up searches that time, and reports it if it cannot.`;
	return span ? `The time begins at ${time(span.from)}.` : '';
}

/** The error of a report's execution. It is worded when it is sent, so it never contradicts a later one. */
export function inWords(report: Report, situation: Situation): Problem {
	const { loss, what, details, ids } = report;
	return new Problem(
		`${LOSS[loss]}, and the trigger "${situation.name}" ${STATUS[situation.status]}. ${what}`,
		sentences(
			details,
			aboutGap(report, situation),
			whatToDo(forSituation(report, situation), situation),
			ids && `Message IDs: ${ids.join(', ')}`,
		),
	);
}

import type { IDataObject } from 'n8n-workflow';
import { stoppedError } from '../../api/errors';
import { explain, Problem } from '../../host/problem';
import type { Trigger } from '../lifecycle/trigger';
import type { Borrower } from '../pipeline';
import { STATUS } from '../reports/advice';
import { counted, searchIncomplete, sentences } from '../reports/words';
import type { Recovery } from '../state/entries';

/** The Retry waits this long, at most, for its matches to get their text. The rest run without it waiting. */
const LONGEST_WAIT_MS = 45_000;

const IN_GROUP =
	'A trigger with a Group cannot search a time. If it had none then, remove Group, publish the workflow and press Retry again.';

export interface Recovered {
	/** For the Retry's own execution: one batch at most. The trigger runs the others. */
	items: IDataObject[];
	/** What was done, for the user. */
	note: string;
	complete: boolean;
}

/**
 * Retry on a report. The published trigger does the work, so its state sees to it that nothing runs twice.
 * `fits` says whether the Retry's own execution has an output for an item.
 */
export async function recover(
	trigger: Trigger | undefined,
	{ listen, span, ids = [] }: Recovery,
	fits: (item: IDataObject) => boolean,
	cancel?: AbortSignal,
): Promise<Recovered> {
	const { activation, state } = trigger ?? {};
	if (!activation || !state) {
		throw new Problem(
			'Retry needs the Semantik trigger to be published, and it is not',
			'Publish the workflow, or unpublish and publish it if n8n shows it as published. Then press Retry again.',
		);
	}
	const { pipeline, subscription, catchUp, settings, service } = activation;
	const taken: Array<{ id: string; item: IDataObject }> = [];
	let decide!: (runsHere: boolean) => void;
	const decided = new Promise<boolean>((resolve) => (decide = resolve));
	let offered = 0;
	const borrow: Borrower = ({ id }, item) => {
		offered++;
		return taken.length < settings.batchSize && fits(item) && taken.push({ id, item })
			? decided
			: undefined;
	};

	pipeline.borrowers.add(borrow);
	try {
		if (listen) await subscription.listenAgain();
		if (!service.connected) await service.connect();
		pipeline.runAgain(ids);
		const incomplete = span && !settings.group ? await catchUp.searchNow(span) : undefined;
		await pipeline.recovered(LONGEST_WAIT_MS);
		if (cancel?.aborted || activation.signal.aborted) throw stoppedError();

		const lost = ids.filter((id) => state.owed.has(id) || state.standing(id) === 'new');
		const rest =
			incomplete && searchIncomplete({ gaps: [{ ...span!, cause: 'retry' }] }, incomplete);
		const missing = sentences(
			rest && rest.details,
			span && !!settings.group && IN_GROUP,
			lost.length > 0 &&
				`${counted(lost.length)} could not be found. Message IDs: ${lost.join(', ')}`,
		);
		if (missing && offered === 0)
			throw new Problem('Retry could not recover what the Semantik trigger reported', missing);
		if (rest) activation.report(rest);

		state.started(taken.map(({ id }) => id));
		state.ended(taken.map(({ id }) => id));
		decide(true);
		const note = sentences(
			`The trigger ${STATUS[subscription.status]}.`,
			offered === 0 && 'Nothing was left to run.',
			offered > taken.length &&
				`${counted(offered - taken.length)} went to executions of their own.`,
			missing,
		);
		return { items: taken.map(({ item }) => item), note, complete: !missing };
	} catch (error) {
		throw error instanceof Problem ? error : explain(error, 'trigger', 'Then press Retry again.');
	} finally {
		pipeline.borrowers.delete(borrow);
		decide(false);
	}
}

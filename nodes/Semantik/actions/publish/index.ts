import type { IDataObject } from 'n8n-workflow';
import { excerpt, factsOf } from '../../api/errors';
import { LIMITS } from '../../api/limits';
import { announcerFor } from '../../host/ownMessages';
import { explain, Problem } from '../../host/problem';
import type { ItemRunner, Operation, Run } from '../operation';
import { publishForm, WAIT, WAIT_LIMIT } from './form';
import { ledgerOf, type LedgerEntry } from './ledger';
import { readDraft } from './message';
import { Searchable } from './searchable';

const TIME_AND_KEY =
	'With Add Publish Time, a message that another execution sends again has another time, and so may count as different. It is then stored already.';

function notesOn(
	{ uncertain, output, addsTime }: LedgerEntry,
	error: unknown,
	asTool: boolean,
): string[] {
	return [
		addsTime && factsOf(error).code === 'idempotency_key_conflict' ? TIME_AND_KEY : '',
		uncertain
			? `This message may have been stored.${asTool ? ' Do not publish it again.' : ''}`
			: '',
		output.length > 0 ? `Parts stored: the first ${output.length}.` : '',
	];
}

function start(run: Run): ItemRunner {
	const { parameters, client, clock } = run;
	const { ledger, discard } = ledgerOf(run.context);
	const announce = announcerFor(run.context.getWorkflow().id);
	const searchable = new Searchable(run);
	const waits = new Map<number, Array<() => Promise<IDataObject>>>();
	/** The first item with each key of the user's own. */
	const keys = new Map<string, number>();

	function entryOf(item: number): LedgerEntry {
		if (!ledger.entries.has(item)) {
			const waitMs = WAIT.read(parameters, item)
				? WAIT_LIMIT.read(parameters, item) * 1000
				: undefined;
			ledger.entries.set(item, {
				...readDraft(run, ledger.id, item),
				waitMs,
				output: [],
				uncertain: false,
			});
		}
		return ledger.entries.get(item)!;
	}

	function checkItem(item: number): void {
		const { ownKey, messages } = entryOf(item);
		if (ownKey === undefined) return;
		const key = `${messages[0].request.namespace} ${ownKey}`;
		const first = keys.get(key) ?? item;
		keys.set(key, first);
		const contentOf = (of: number): string =>
			JSON.stringify(entryOf(of).messages.map(({ request }) => request.items));
		if (first === item || contentOf(first) === contentOf(item)) return;
		throw new Problem(
			`Idempotency Key "${excerpt(ownKey)}" is also that of item ${first}, which is a different message`,
			'Give each message its own key, or remove the option and the node makes one.',
		);
	}

	async function publishItem(item: number): Promise<IDataObject[]> {
		const entry = entryOf(item);
		const { messages, output, waitMs } = entry;
		for (const { request, notes } of messages.slice(output.length)) {
			const receipt = await run
				.guard(request, async () => {
					entry.firstSentAt ??= clock.now();
					if (entry.addsTime)
						request.metadata!.published_at = entry.publishedAt ??= new Date().toISOString();
					const sending = client.publish(request);
					announce(request.namespace, sending);
					return await sending;
				})
				.catch((error: unknown) => {
					entry.uncertain ||= factsOf(error).uncertain ?? false;
					throw explain(error, 'action', ...notesOn(entry, error, run.asTool));
				});
			entry.uncertain = false;
			output.push({
				...receipt,
				...(entry.addsTime && { published_at: entry.publishedAt }),
				...notes,
			});
		}
		for (const warning of entry.warnings) run.warn(warning);
		if (waitMs === undefined) return output;
		// Under a key of the user's own, the message may be as old as the service's window.
		const from = entry.firstSentAt! - (entry.ownKey ? LIMITS.idempotencyWindowMs : 0);
		const times = { from, until: clock.now() + waitMs, waitMs };
		waits.set(
			item,
			messages.map(({ request }, part) =>
				searchable.expect({ request, messageId: String(output[part].message_id), ...times }),
			),
		);
		return output;
	}

	// All items are published before any is waited for, so the index lag is paid once.
	async function awaitItem(item: number, output: IDataObject[]): Promise<void> {
		for (const [part, wait] of waits.get(item)?.entries() ?? []) {
			if (Object.assign(output[part], await wait()).searchable) continue;
			run.warn('Some messages are stored but not known to be searchable: see "searchable_reason".');
		}
	}

	return {
		check: checkItem,
		run: publishItem,
		finish: awaitItem,
		progress: () => ledger.describe(),
		succeeded: discard,
	};
}

export const publish: Operation = {
	resource: 'message',
	menu: {
		name: 'Publish',
		value: 'publish',
		action: 'Publish a message for later search',
		description:
			'Store a short text so that it can be found by meaning. It becomes searchable after a short delay, and cannot be changed or deleted.',
	},
	form: publishForm,
	start,
};

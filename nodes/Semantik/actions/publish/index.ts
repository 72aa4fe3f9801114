import type { IDataObject } from 'n8n-workflow';
import { factsOf } from '../../api/errors';
import { announcerFor } from '../../host/ownMessages';
import { explain } from '../../host/problem';
import type { ItemRunner, Operation, Run } from '../operation';
import { publishForm, WAIT, WAIT_LIMIT } from './form';
import { ledgerOf } from './ledger';
import { messageReader } from './message';
import { waitUntilSearchable } from './searchable';

function start(run: Run): ItemRunner {
	const { parameters, client, clock } = run;
	const { ledger, discard } = ledgerOf(run.context);
	const readMessages = messageReader(run, ledger.id);
	const announce = announcerFor(run.context.getWorkflow().id);
	const waits = new Map<number, { at: number; waitMs: number }>();

	async function publishItem(item: number): Promise<IDataObject[]> {
		const waitMs = WAIT.read(parameters, item)
			? WAIT_LIMIT.read(parameters, item) * 1000
			: undefined;
		const entry = ledger.entries.get(item) ?? {
			messages: readMessages(item),
			output: [],
			uncertain: false,
		};
		ledger.entries.set(item, entry);
		for (const { request, notes } of entry.messages.slice(entry.output.length)) {
			const sending = client.publish(request);
			announce(request.namespace, sending);
			const receipt = await sending.catch((error: unknown) => {
				entry.uncertain ||= factsOf(error).uncertain ?? false;
				throw explain(
					error,
					'action',
					entry.uncertain ? 'This message may have been stored.' : '',
					entry.output.length > 0 ? `Parts stored: the first ${entry.output.length}.` : '',
				);
			});
			entry.output.push({ ...receipt, ...notes });
			if (notes.metadata_changes)
				run.warn('Some metadata was changed to fit: see "metadata_changes".');
		}
		if (waitMs !== undefined) waits.set(item, { at: clock.now(), waitMs });
		return entry.output;
	}

	// All items are published before any is waited for, so the index lag is paid once.
	async function awaitItem(item: number, output: IDataObject[]): Promise<void> {
		const wait = waits.get(item);
		if (!wait) return;
		for (const [part, { request }] of ledger.entries.get(item)!.messages.entries()) {
			const published = { request, messageId: output[part].message_id, at: wait.at };
			Object.assign(output[part], await waitUntilSearchable(run, published, wait.waitMs));
			if (!output[part].searchable) run.warn('Some messages are stored but not searchable yet.');
		}
	}

	return {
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

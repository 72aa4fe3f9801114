import type { IDataObject, INodeProperties } from 'n8n-workflow';
import { SemantikError } from '../api/errors';
import { numberOption, optionsField, readNumberOption } from '../fields/layout';
import { metadataFields } from '../fields/metadata';
import { targetOptions } from '../fields/target';
import { readSwitch } from '../fields/values';
import { messageReader } from './message';
import { concurrencyOption, type ItemRunner, type Operation, type Run } from './operation';
import { ledgerOf } from './publishLedger';
import { waitUntilSearchable } from './searchable';

const WAIT = { path: 'options.waitUntilSearchable', label: 'Wait Until Searchable' };
const WAIT_LIMIT = {
	path: 'options.searchableWait',
	label: 'Wait Until Searchable: Limit (Seconds)',
	min: 0,
	max: 3600,
	initial: 30,
	description: 'After this long the item goes on with "searchable" set to false',
};

const options: INodeProperties[] = [
	{
		displayName: 'Acknowledge When',
		name: 'ack',
		type: 'options',
		default: 'stored',
		description: 'When Semantik confirms a message. At present both mean that it is on disk.',
		options: [
			{ name: 'Stored', value: 'stored' },
			{ name: 'Durable', value: 'durable' },
		],
	},
	{
		displayName: 'Fit Metadata to Limits',
		name: 'fitMetadata',
		type: 'boolean',
		default: false,
		description:
			'Whether to shorten or leave out metadata that is past a limit, and not fail. The output lists each change.',
	},
	{
		displayName: 'Idempotency Key',
		name: 'idempotencyKey',
		type: 'string',
		default: '',
		description:
			'A message sent again under the same key within 5 minutes is stored once, even from another execution. Retries are safe without this.',
	},
	{
		displayName: 'Idempotency Key Field',
		name: 'idempotencyKeyField',
		type: 'string',
		requiresDataPath: 'single',
		default: '',
		description: 'The name of the input field that holds the idempotency key',
	},
	{
		displayName: 'Split Long Text',
		name: 'splitText',
		type: 'boolean',
		default: false,
		description:
			'Whether to publish text over 32 KB as several messages, and not fail. Each gets "part" and "parts" in its metadata.',
	},
	{
		displayName: 'Vector',
		name: 'vector',
		type: 'string',
		default: '',
		placeholder: 'e.g. [0.1, -0.2]',
		description: "An embedding of your own, used in place of the text's. Text may then be empty.",
	},
	{
		displayName: 'Vector Field',
		name: 'vectorField',
		type: 'string',
		requiresDataPath: 'single',
		default: '',
		description: 'The name of the input field that holds an embedding of your own',
	},
	{
		displayName: 'Wait Until Searchable',
		name: 'waitUntilSearchable',
		type: 'boolean',
		default: false,
		description:
			'Whether to go on only when Search can find the message. This makes billed searches.',
	},
	numberOption(WAIT_LIMIT),
];

const fields: INodeProperties[] = [
	{
		displayName: 'Text Source',
		name: 'textSource',
		type: 'options',
		noDataExpression: true,
		default: 'value',
		options: [
			{ name: 'Text Below', value: 'value', description: 'Type it, or use an expression' },
			{ name: 'Input Field', value: 'field', description: 'Name a field. Faster for many items.' },
		],
	},
	{
		displayName: 'Text',
		name: 'text',
		type: 'string',
		typeOptions: { rows: 3 },
		default: '',
		description:
			'The message to store, up to 32 KB. It is found by meaning, so it should make sense on its own.',
		displayOptions: { show: { textSource: ['value'] } },
	},
	{
		displayName: 'Text Field',
		name: 'textField',
		type: 'string',
		requiresDataPath: 'single',
		default: 'text',
		description: 'The name of the input field that holds the message',
		displayOptions: { show: { textSource: ['field'] } },
	},
	...metadataFields,
	optionsField([...options, ...targetOptions, concurrencyOption]),
];

function start(run: Run): ItemRunner {
	const { parameters, client, clock } = run;
	const { ledger, discard } = ledgerOf(run.context);
	const readMessages = messageReader(run, ledger.id);
	const readWaitMs = parameters.perItem([WAIT.path, WAIT_LIMIT.path], (item) =>
		readSwitch(parameters, WAIT, item)
			? readNumberOption(parameters, WAIT_LIMIT, item) * 1000
			: undefined,
	);
	const waits = new Map<number, { at: number; waitMs: number }>();

	async function publishItem(item: number): Promise<IDataObject[]> {
		const waitMs = readWaitMs(item);
		const entry = ledger.entries.get(item) ?? {
			messages: readMessages(item),
			output: [],
			uncertain: false,
		};
		ledger.entries.set(item, entry);
		for (const { request, notes } of entry.messages.slice(entry.output.length)) {
			const receipt = await client.publish(request).catch((error: unknown) => {
				if (error instanceof SemantikError) {
					entry.uncertain ||= error.uncertain;
					if (entry.uncertain) error.fix += ' This message may have been stored.';
					if (entry.output.length > 0)
						error.fix += ` Parts stored: the first ${entry.output.length}.`;
				}
				throw error;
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

export const publish: Operation = { fields, start };

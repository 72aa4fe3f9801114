import type { IExecuteFunctions, INodeProperties, ITriggerFunctions } from 'n8n-workflow';
import type { Account, Target } from '../api/client';
import { inputError } from '../api/errors';
import type { EgressFilter } from '../api/transport';
import { authenticationField, readConnection } from '../fields/connection';
import { numberOption, optionsField, readNumberOption } from '../fields/layout';
import type { Parameters } from '../fields/parameters';
import { queryFields, queryOptions, readQuery, type Query } from '../fields/query';
import { targetOptions } from '../fields/target';
import { readChoice, readOptional, readSwitch, toName } from '../fields/values';

const NUMBERS = {
	batchSize: {
		path: 'options.batchSize',
		label: 'Batch Size',
		initial: 1,
		min: 1,
		max: 1000,
		whole: true,
		description: 'The most matches to put into one execution',
	},
	batchWait: {
		path: 'options.batchWait',
		label: 'Batch Wait (Seconds)',
		initial: 1,
		min: 0,
		max: 3600,
		description: 'The longest that a match waits for its batch to fill',
	},
	catchUpDelay: {
		path: 'options.catchUpDelay',
		label: 'Catch Up: Index Lag (Seconds)',
		initial: 60,
		min: 1,
		max: 3600,
		description: 'Catch Up searches a gap again after this long, for messages not yet indexed',
	},
	contentWait: {
		path: 'options.contentWait',
		label: 'Include Content: Limit (Seconds)',
		initial: 30,
		min: 1,
		max: 3600,
		description:
			'After this long a match runs without its text, with "content_missing" set to true',
	},
	maxInFlight: {
		path: 'options.maxInFlight',
		label: 'Executions at Once',
		initial: 5,
		min: 1,
		max: 100,
		whole: true,
		description: 'Further matches wait their turn. 1 runs them strictly one after another.',
	},
	silenceLimit: {
		path: 'options.silenceLimit',
		label: 'Silence Limit (Seconds)',
		initial: 0,
		min: 0,
		max: 604_800,
		description:
			'A stream that sends nothing for this long, not even a keepalive, counts as disconnected. 0 learns the limit from the keepalives.',
	},
	stallTime: {
		path: 'options.stallTime',
		label: 'Stall Time (Seconds)',
		initial: 300,
		min: 1,
		max: 604_800,
		description: 'Report it when matches have waited this long with no execution ending',
	},
};

export const triggerFields: INodeProperties[] = [
	authenticationField,
	...queryFields({ withTop: false }),
	{
		displayName: 'On Disconnect',
		name: 'onDisconnect',
		type: 'options',
		noDataExpression: true,
		default: 'stop',
		description: 'Either way, a failed execution gives the last message ID seen',
		options: [
			{
				name: 'Report and Stop',
				value: 'stop',
				description: 'Stay closed until you unpublish and publish the workflow, or n8n restarts',
			},
			{
				name: 'Report and Reopen',
				value: 'reopen',
				description: 'Open a new stream. Messages published in between do not match.',
			},
		],
	},
	{
		displayName: 'Catch Up',
		name: 'catchUp',
		type: 'boolean',
		default: false,
		description:
			'Whether to search for messages that were published during a gap, and run them with "recovered" set to true',
		hint: 'Best effort. Makes billed searches.',
		displayOptions: { show: { onDisconnect: ['reopen'] } },
	},
	{
		displayName: 'A match is an ID and a score. For its text, add the option Include Content.',
		name: 'contentNotice',
		type: 'notice',
		default: '',
		displayOptions: { hide: { '/options.includeContent': [true] } },
	},
	optionsField([
		{
			displayName: 'Group',
			name: 'group',
			type: 'string',
			default: '',
			placeholder: 'e.g. support-routing',
			description:
				'Among triggers with the same group, a message goes only to the best match. A test run does not join the group.',
		},
		{
			displayName: 'Include Content',
			name: 'includeContent',
			type: 'boolean',
			default: false,
			description: 'Whether to add the text and metadata of each match, which comes as an ID alone',
			hint: 'Makes billed searches: one for all the matches that are waiting',
		},
		...Object.values(NUMBERS).map(numberOption),
		...queryOptions,
		...targetOptions,
	]),
];

export interface Settings {
	account: Account;
	egress?: EgressFilter;
	target: Target;
	query: Query;
	group?: string;
	reopen: boolean;
	/** Absent when Catch Up is off. */
	catchUpDelayMs?: number;
	/** Absent when Include Content is off. */
	contentWaitMs?: number;
	/** Absent when the limit is learned. */
	silenceLimitMs?: number;
	batchSize: number;
	batchWaitMs: number;
	maxInFlight: number;
	stallMs: number;
}

/** Reads everything at once: n8n evaluates expressions only while it is starting the trigger. */
export async function readSettings(
	context: ITriggerFunctions | IExecuteFunctions,
	parameters: Parameters,
): Promise<Settings> {
	const number = (name: keyof typeof NUMBERS): number =>
		readNumberOption(parameters, NUMBERS[name]);
	const connection = await readConnection(context, parameters);
	const target = connection.target(0);
	const group = readOptional(parameters, { path: 'options.group', label: 'Group' });
	const onDisconnect = { path: 'onDisconnect', label: 'On Disconnect' };
	const reopen = readChoice(parameters, onDisconnect, ['stop', 'reopen']) === 'reopen';
	const catchUp = reopen && readSwitch(parameters, { path: 'catchUp', label: 'Catch Up' });
	const content = readSwitch(parameters, {
		path: 'options.includeContent',
		label: 'Include Content',
	});
	if (catchUp && group !== undefined) {
		throw inputError(
			'Catch Up cannot be used with Group',
			'A search does not know which member a message went to, so it would run twice. Turn off Catch Up, or remove Group.',
		);
	}
	return {
		...connection,
		target,
		query: readQuery(parameters, target.dimensions, 0),
		group: group === undefined ? undefined : toName(group, 'Group'),
		reopen,
		catchUpDelayMs: catchUp ? number('catchUpDelay') * 1000 : undefined,
		contentWaitMs: content ? number('contentWait') * 1000 : undefined,
		silenceLimitMs: number('silenceLimit') * 1000 || undefined,
		batchSize: number('batchSize'),
		batchWaitMs: number('batchWait') * 1000,
		maxInFlight: number('maxInFlight'),
		stallMs: number('stallTime') * 1000,
	};
}

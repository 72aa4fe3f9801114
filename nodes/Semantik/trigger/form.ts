import { CONDITIONS } from '../fields/conditions';
import { AUTHENTICATION } from '../fields/connection';
import {
	choiceField,
	numberField,
	optionalField,
	switchField,
	switchOption,
} from '../fields/field';
import { fixed, optionsPart, type FormPart } from '../fields/form';
import { queryFields, queryOptions, TIME_WINDOW } from '../fields/query';
import { targetOptions } from '../fields/target';
import { toName } from '../host/values';

export const ON_DISCONNECT = choiceField({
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
});

export const CATCH_UP = switchField({
	displayName: 'Catch Up',
	name: 'catchUp',
	type: 'boolean',
	default: false,
	description:
		'Whether to search for messages that were published during a gap, and run them with "recovered" set to true',
	hint: 'Best effort. Makes billed searches.',
	displayOptions: { show: { onDisconnect: ['reopen'] } },
});

export const GROUP = optionalField(
	{
		displayName: 'Group',
		name: 'group',
		type: 'string',
		default: '',
		placeholder: 'e.g. support-routing',
		description:
			'Among triggers with the same group, a message goes only to the best match. A test run does not join the group.',
	},
	toName,
).inOptions();

export const CONTENT_OPTION = switchOption({
	displayName: 'Include Content',
	name: 'includeContent',
	type: 'boolean',
	default: false,
	description: 'Whether to add the text and metadata of each match, which comes as an ID alone',
	hint: 'Makes billed searches: one for all the matches that are waiting',
});

export const BATCH_SIZE = numberField({
	displayName: 'Batch Size',
	name: 'batchSize',
	type: 'number',
	typeOptions: { minValue: 1, maxValue: 1000 },
	default: 1,
	description: 'The most matches to put into one execution',
}).inOptions();

export const BATCH_WAIT = numberField(
	{
		displayName: 'Batch Wait (Seconds)',
		name: 'batchWait',
		type: 'number',
		typeOptions: { minValue: 0, maxValue: 3600 },
		default: 1,
		description: 'The longest that a match waits for its batch to fill',
	},
	{ fractions: true },
).inOptions();

export const CATCH_UP_DELAY = numberField(
	{
		displayName: 'Catch Up: Index Lag (Seconds)',
		name: 'catchUpDelay',
		type: 'number',
		typeOptions: { minValue: 1, maxValue: 3600 },
		default: 60,
		description: 'Catch Up searches a gap again after this long, for messages not yet indexed',
	},
	{ fractions: true },
).inOptions();

export const CONTENT_WAIT = numberField(
	{
		displayName: 'Include Content: Limit (Seconds)',
		name: 'contentWait',
		type: 'number',
		typeOptions: { minValue: 1, maxValue: 3600 },
		default: 30,
		description:
			'After this long a match runs without its text, with "content_missing" set to true',
	},
	{ fractions: true },
).inOptions();

export const MAX_IN_FLIGHT = numberField({
	displayName: 'Executions at Once',
	name: 'maxInFlight',
	type: 'number',
	typeOptions: { minValue: 1, maxValue: 100 },
	default: 5,
	description: 'Further matches wait their turn. 1 runs them strictly one after another.',
}).inOptions();

export const SILENCE_LIMIT = numberField(
	{
		displayName: 'Silence Limit (Seconds)',
		name: 'silenceLimit',
		type: 'number',
		typeOptions: { minValue: 0, maxValue: 604_800 },
		default: 0,
		description:
			'A stream that sends nothing for this long, not even a keepalive, counts as disconnected. 0 learns the limit from the keepalives.',
	},
	{ fractions: true },
).inOptions();

export const STALL_TIME = numberField(
	{
		displayName: 'Stall Time (Seconds)',
		name: 'stallTime',
		type: 'number',
		typeOptions: { minValue: 1, maxValue: 604_800 },
		default: 300,
		description: 'Report it when matches have waited this long with no execution ending',
	},
	{ fractions: true },
).inOptions();

export const triggerForm: FormPart[] = [
	AUTHENTICATION,
	...queryFields(CONDITIONS),
	ON_DISCONNECT,
	CATCH_UP,
	fixed({
		displayName: 'A match is an ID and a score. For its text, add the option Include Content.',
		name: 'contentNotice',
		type: 'notice',
		default: '',
		displayOptions: { hide: { '/options.includeContent': [true] } },
	}),
	optionsPart([
		GROUP,
		CONTENT_OPTION,
		BATCH_SIZE,
		BATCH_WAIT,
		CATCH_UP_DELAY,
		CONTENT_WAIT,
		MAX_IN_FLIGHT,
		SILENCE_LIMIT,
		STALL_TIME,
		TIME_WINDOW,
		...queryOptions,
		...targetOptions,
	]),
];

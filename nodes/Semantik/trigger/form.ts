import { CONDITIONS } from '../fields/conditions';
import { AUTHENTICATION } from '../fields/connection';
import {
	anyField,
	choiceField,
	numberField,
	optionalField,
	switchField,
	switchOption,
} from '../fields/field';
import {
	before,
	hiddenFor,
	IS_SET,
	notice,
	optionsPart,
	since,
	type FormPart,
} from '../fields/form';
import { METADATA_FILTER } from '../fields/metadataFilter';
import { queryFields, queryOptions, TIME_WINDOW } from '../fields/query';
import { targetOptions } from '../fields/target';
import { inQueueMode } from '../host/n8nProcess';
import { toReach } from '../host/times';
import { toName } from '../host/values';
import { CLOSE_CALL, EVENT, rolesForm } from './roles/form';

const BY_ROLE = { '/event': ['role'] };
const IN_GROUP = { '/options.group': IS_SET };

const STOP = {
	name: 'Report and Stop',
	value: 'stop',
	description: 'Stay closed until you do what the report says, or n8n restarts',
} as const;

const REOPEN = {
	name: 'Report and Reopen',
	value: 'reopen',
	description: 'Open a new stream. Only Catch Up finds what was published in between.',
} as const;

const RECOVER = {
	name: 'Reopen and Report Only Losses',
	value: 'recover',
	description:
		'Open a new stream and catch up. Report only after 2 minutes without a stream, or if a message may be lost.',
} as const;

export const ON_DISCONNECT = choiceField<'stop' | 'reopen' | 'recover'>({
	displayName: 'On Disconnect',
	name: 'onDisconnect',
	type: 'options',
	noDataExpression: true,
	default: 'stop',
	description: 'A report is a failed execution, which gives the last message ID seen',
	options: [STOP, REOPEN],
}).from(1.2, [{ options: [STOP, REOPEN, RECOVER] }]);

export const CATCH_UP = switchField({
	displayName: 'Catch Up',
	name: 'catchUp',
	type: 'boolean',
	default: false,
	description:
		'Whether to search for messages that were published while there was no stream, and run them with "recovered" set to true',
	hint: 'Makes 2 billed searches after each disconnect, edit or restart',
	displayOptions: { show: { onDisconnect: ['reopen'] } },
}).from(1.2, [
	{ default: true, displayOptions: { hide: { onDisconnect: ['recover'], ...IN_GROUP } } },
]);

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
)
	.from(1.2, [
		{
			displayOptions: { hide: BY_ROLE },
			hint: 'A member cannot catch up or look back, so each disconnect is reported',
		},
	])
	.inOptions();

export const CONTENT_OPTION = switchOption({
	displayName: 'Include Content',
	name: 'includeContent',
	type: 'boolean',
	default: false,
	description: 'Whether to add the text and metadata of each match, which comes as an ID alone',
	hint: 'Makes billed searches: one for all the matches that are waiting',
}).from(1.1, []);

export const CONTENT = switchField({
	displayName: 'Include Content',
	name: 'includeContent',
	type: 'boolean',
	default: true,
	description: 'Whether to add the text and metadata of each match, which comes as an ID alone',
	hint: 'Makes up to one billed search a second while matches arrive',
})
	.from(1.2, [
		{ displayOptions: { hide: { ...BY_ROLE, '/options.metadataFilter.values[0]': IS_SET } } },
	])
	.since(1.1);

export const LOOK_BACK = optionalField(
	{
		displayName: 'Look Back',
		name: 'lookBack',
		type: 'string',
		default: '',
		placeholder: 'e.g. 24h',
		description:
			'Also run the stored matches that this trigger has not run: of a time such as 24h or 7d, or since a point in time from a report. Once, and up to 1,000.',
	},
	toReach,
)
	.since(1.1)
	.inOptions();

export const INCLUDE_OWN = switchOption({
	displayName: 'Include Own Messages',
	name: 'includeOwnMessages',
	type: 'boolean',
	default: true,
	description: 'Whether to run on messages that this same workflow published too',
	hint: 'A workflow that publishes what it listens for then feeds itself without end',
}).since(1.1);

export const TEST_LIVE = switchOption({
	displayName: 'Test Waits for a Live Match',
	name: 'testLive',
	type: 'boolean',
	default: true,
	description:
		'Whether a test in the editor waits up to 2 minutes for a new message, and does not give the best stored matches',
}).since(1.1);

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
)
	.from(1.2, [{ displayOptions: { show: { batchSize: [{ _cnd: { gt: 1 } }] } } }])
	.inOptions();

export const CATCH_UP_DELAY = numberField(
	{
		displayName: 'Catch Up: Index Lag (Seconds)',
		name: 'catchUpDelay',
		type: 'number',
		typeOptions: { minValue: 1, maxValue: 3600 },
		default: 60,
		description:
			'Catch Up and Look Back search a last time after this long, for messages that were not searchable yet',
	},
	{ fractions: true },
)
	.from(1.2, [{ displayOptions: { hide: { group: IS_SET } } }])
	.inOptions();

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
)
	.from(1.2, [
		{
			description:
				'A match whose text cannot be found for this long is reported, and does not run. Time in which Semantik is down does not count.',
			displayOptions: { hide: { '/includeContent': [false] } },
		},
	])
	.inOptions();

export const MAX_IN_FLIGHT = numberField({
	displayName: 'Executions at Once',
	name: 'maxInFlight',
	type: 'number',
	typeOptions: { minValue: 1, maxValue: 100 },
	default: 5,
	description:
		'Further matches wait their turn. 1 runs them one after another. An execution that pauses for over 65 seconds, as in a Wait node, gives up its turn.',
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

const CONTENT_NOTICE = anyField({
	displayName:
		'A match is an ID and a score. For its text, add the option Include Content and switch it on.',
	name: 'contentNotice',
	type: 'notice',
	default: '',
	displayOptions: { hide: { '/options.includeContent': [true] } },
}).from(1.1, []);

const GROUP_CLASH =
	'cannot be used with Group: a search does not know which member a message went to.';

/** Settings that do nothing, or that publishing would refuse. Version 1.2 hides them. */
const NOTICES: FormPart[] = [
	notice('groupCatchUpNotice', `Catch Up ${GROUP_CLASH}`, {
		show: { onDisconnect: ['reopen'], catchUp: [true], '/options.group': IS_SET },
	}),
	notice(
		'filterNotice',
		'Metadata Filter needs Include Content: the metadata comes with the text.',
		{
			show: { includeContent: [false], '/options.metadataFilter.values[0]': IS_SET },
		},
	),
	notice('contentWaitNotice', 'Include Content is off, so its Limit does nothing.', {
		show: { includeContent: [false], '/options.contentWait': IS_SET },
	}),
	notice('catchUpDelayNotice', 'Index Lag does nothing without Catch Up or Look Back.', {
		show: { '/options.catchUpDelay': IS_SET },
		hide: { catchUp: [true], '/options.lookBack': IS_SET },
	}),
	notice('batchWaitNotice', 'Batch Wait does nothing unless Batch Size is over 1.', {
		show: { '/options.batchWait': IS_SET },
		hide: { '/options.batchSize': [{ _cnd: { gt: 1 } }] },
	}),
];

// Hidden, a Look Back would be dropped in silence.
const LOOK_BACK_NOTICE = notice('groupLookBackNotice', `Look Back ${GROUP_CLASH}`, {
	show: { ...IN_GROUP, '/options.lookBack': IS_SET },
});

/** n8n's panel says only "Executing node" while a test waits. */
const TEST_NOTICE = notice(
	'testNotice',
	'Execute step shows stored matches. If there are none, it waits up to 2 minutes for you to publish one.',
	{ hide: { '/options.testLive': [true] } },
);

const LIVE_TEST_NOTICE = notice(
	'liveTestNotice',
	'Execute step waits up to 2 minutes for you to publish a matching message.',
	{
		show: { '/options.testLive': [true] },
	},
);

const QUEUE_NOTICE = notice(
	'queueNotice',
	'In queue mode the trigger cannot tell which messages its own workflow published. If it publishes into this namespace, give those messages a metadata value, and leave them out with Metadata Filter.',
	{ hide: { '/options.includeOwnMessages': [true], '/options.metadataFilter.values[0]': IS_SET } },
);

export const triggerForm: FormPart[] = [
	AUTHENTICATION,
	EVENT,
	...hiddenFor({ event: ['role'] }, queryFields(CONDITIONS)),
	...rolesForm,
	CONTENT,
	ON_DISCONNECT,
	CATCH_UP,
	CONTENT_NOTICE,
	...NOTICES.map((each) => before(1.2, each)),
	LOOK_BACK_NOTICE,
	...(inQueueMode() ? [QUEUE_NOTICE] : []),
	optionsPart([
		GROUP,
		CLOSE_CALL,
		CONTENT_OPTION,
		LOOK_BACK,
		INCLUDE_OWN,
		TEST_LIVE,
		since(1.1, METADATA_FILTER),
		BATCH_SIZE,
		BATCH_WAIT,
		CATCH_UP_DELAY,
		CONTENT_WAIT,
		MAX_IN_FLIGHT,
		SILENCE_LIMIT,
		STALL_TIME,
		before(1.1, TIME_WINDOW),
		...queryOptions,
		...targetOptions,
	]),
	since(1.2, TEST_NOTICE),
	since(1.2, LIVE_TEST_NOTICE),
];

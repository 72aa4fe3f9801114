import { CONDITIONS } from '../fields/conditions';
import { AUTHENTICATION } from '../fields/connection';
import {
	choiceField,
	numberField,
	optionalField,
	switchField,
	switchOption,
} from '../fields/field';
import { displayedIf, IS_SET, notice, optionsPart, type FormPart } from '../fields/form';
import { METADATA_FILTER } from '../fields/metadataFilter';
import { queryFields, queryOptions } from '../fields/query';
import { targetOptions } from '../fields/target';
import { toAddress } from '../host/account';
import { toReach } from '../host/times';
import { toName } from '../host/values';
import { closeCallMargin, outputFields, ROLES } from '../roles/form';

const BY_ROLE = { '/event': ['role'] };
const IN_GROUP = { '/options.group': IS_SET };
const WITH_LOOK_BACK = { show: { lookBack: IS_SET } };

export const EVENT = choiceField({
	displayName: 'Trigger On',
	name: 'event',
	type: 'options',
	noDataExpression: true,
	default: 'match',
	options: [
		{
			name: 'A Matching Message',
			value: 'match',
			action: 'On a matching message',
			description: 'Runs for each message about your topic',
		},
		{
			name: 'A Message, by Role',
			value: 'role',
			action: 'On a message by role',
			description: 'Runs for each message that fits a role, and says which fits best',
		},
	],
});

export const ON_DISCONNECT = choiceField({
	displayName: 'On Disconnect',
	name: 'onDisconnect',
	type: 'options',
	noDataExpression: true,
	default: 'stop',
	description: 'A report is a failed execution, which gives the last message ID seen',
	options: [
		{
			name: 'Report and Stop',
			value: 'stop',
			description: 'Stay closed until you do what the report says, or n8n restarts',
		},
		{
			name: 'Report and Reopen',
			value: 'reopen',
			description: 'Open a new stream. Only Catch Up finds what was published in between.',
		},
		{
			name: 'Reopen and Report Only Losses',
			value: 'recover',
			description:
				'Open a new stream and catch up. Report only after 2 minutes without a stream, or if a message may be lost.',
		},
	],
});

export const CATCH_UP = switchField({
	displayName: 'Catch Up',
	name: 'catchUp',
	type: 'boolean',
	default: true,
	description:
		'Whether to search for messages that were published while there was no stream, and run them with "recovered" set to true. That takes a few billed searches after each disconnect, edit or restart.',
	displayOptions: { hide: { '/onDisconnect': ['recover'], ...IN_GROUP } },
}).inOptions();

export const CONTENT = switchField({
	displayName: 'Include Content',
	name: 'includeContent',
	type: 'boolean',
	default: true,
	description:
		'Whether to add the text and metadata of each match, which comes as an ID alone. That takes about one billed search a second while matches arrive.',
	displayOptions: { hide: { ...BY_ROLE, '/options.metadataFilter.values[0]': IS_SET } },
}).inOptions();

export const CLOSE_CALL = closeCallMargin(
	'A message whose best role leads the next by less than this score gets the route Close Call. Without this option the trigger finds the margin by itself.',
).shownAs({ displayOptions: { show: BY_ROLE } });

export const GROUP = optionalField(
	{
		displayName: 'Group',
		name: 'group',
		type: 'string',
		default: '',
		placeholder: 'e.g. support-routing',
		description:
			'Among triggers with the same group, a message goes only to the best match. A test run does not join the group.',
		displayOptions: { hide: BY_ROLE },
		hint: 'A member cannot catch up or look back, so each disconnect is reported',
	},
	toName,
).inOptions();

export const HEARTBEAT_URL = optionalField(
	{
		displayName: 'Heartbeat URL',
		name: 'heartbeatUrl',
		type: 'string',
		default: '',
		placeholder: 'e.g. https://monitor.example.com/api/push/abc',
		description:
			'Called about once a minute while the trigger listens and its matches get through. Give the address of a push monitor, such as one of Uptime Kuma or Healthchecks. Execute step calls it once, unless that would hide a stop.',
	},
	toAddress,
).inOptions();

export const LOOK_BACK = optionalField(
	{
		displayName: 'Look Back',
		name: 'lookBack',
		type: 'string',
		default: '',
		placeholder: 'e.g. 24h',
		description:
			'Also run stored matches, once: those of a time such as 24h or 7d, or since a point in time such as 2026-03-02T09:30:00Z',
		hint: 'Runs once for each time that you give. Remove it and publish to stop it.',
	},
	toReach,
).inOptions();

export const LOOK_BACK_RUNS = choiceField({
	displayName: 'Look Back: Runs',
	name: 'lookBackRuns',
	type: 'options',
	default: 'new',
	options: [
		{ name: 'Not Yet Run', value: 'new', description: 'Messages that this trigger has not run' },
		{
			name: 'Failed Too',
			value: 'failed',
			description: 'Those, and the ones whose execution failed',
		},
		{
			name: 'Failed Only',
			value: 'failedOnly',
			description: 'Only the messages whose execution failed',
		},
		{
			name: 'All',
			value: 'all',
			description: 'Every match of that time, also those that have run',
		},
	],
	displayOptions: WITH_LOOK_BACK,
}).inOptions();

export const LOOK_BACK_UNTIL = optionalField(
	{
		displayName: 'Look Back: Until',
		name: 'lookBackUntil',
		type: 'string',
		default: '',
		placeholder: 'e.g. 2026-03-02T18:00:00Z',
		description: 'Where Look Back ends: a point in time, or how long ago, such as 2h',
		displayOptions: WITH_LOOK_BACK,
	},
	toReach,
).inOptions();

export const INCLUDE_OWN = switchOption({
	displayName: 'Include Own Messages',
	name: 'includeOwnMessages',
	type: 'boolean',
	default: true,
	description: 'Whether to run on messages that this same workflow published too',
	hint: 'A workflow that publishes what it listens for then feeds itself without end',
});

export const TEST_LIVE = switchOption({
	displayName: 'Test Waits for a Live Match',
	name: 'testLive',
	type: 'boolean',
	default: true,
	description:
		'Whether a test in the editor waits up to 2 minutes for a new message, and does not give stored matches',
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
		displayOptions: { show: { batchSize: [{ _cnd: { gt: 1 } }] } },
	},
	{ fractions: true },
).inOptions();

export const MAX_IN_FLIGHT = numberField({
	displayName: 'Executions at Once',
	name: 'maxInFlight',
	type: 'number',
	typeOptions: { minValue: 1, maxValue: 100 },
	default: 5,
	description:
		'Further matches wait their turn. 1 runs them one after another. An execution that pauses for over 65 seconds, as in a Wait node, gives up its turn.',
}).inOptions();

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
	EVENT,
	displayedIf({ hide: { event: ['role'] } }, queryFields(CONDITIONS)),
	displayedIf({ show: { event: ['role'] } }, [
		...outputFields,
		ROLES,
		notice(
			'rolesNotice',
			"A message that fits no role triggers nothing. If every one must reach someone, use the Semantik node's operation Classify or Route.",
		),
	]),
	ON_DISCONNECT,
	// Look Back stays visible beside Group, because n8n drops the value of a hidden field without a word.
	notice(
		'groupLookBackNotice',
		'Look Back cannot be used with Group: a search does not know which member a message went to.',
		{ show: { ...IN_GROUP, '/options.lookBack': IS_SET } },
	),
	optionsPart([
		CONTENT,
		CATCH_UP,
		GROUP,
		CLOSE_CALL,
		HEARTBEAT_URL,
		LOOK_BACK,
		LOOK_BACK_RUNS,
		LOOK_BACK_UNTIL,
		INCLUDE_OWN,
		TEST_LIVE,
		METADATA_FILTER,
		BATCH_SIZE,
		BATCH_WAIT,
		MAX_IN_FLIGHT,
		STALL_TIME,
		...queryOptions,
		...targetOptions,
	]),
	// n8n's panel says only "Executing node" while a test waits.
	notice('testNotice', 'Execute step shows stored matches, or waits 2 minutes for one.', {
		hide: { '/options.testLive': [true] },
	}),
	notice('liveTestNotice', 'Execute step waits 2 minutes for you to publish a match.', {
		show: { '/options.testLive': [true] },
	}),
];

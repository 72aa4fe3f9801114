import type { IExecuteFunctions, ITriggerFunctions } from 'n8n-workflow';
import type { Target } from '../api/client';
import { readCredentialType } from '../fields/connection';
import { readMetadataFilter, type MetadataFilter } from '../fields/metadataFilter';
import { readQuery, type Query } from '../fields/query';
import { readOwnTarget } from '../fields/target';
import { toConnection, type Connection } from '../host/connection';
import type { Parameters } from '../host/parameters';
import { Problem } from '../host/problem';
import { toTarget, type TargetValues } from '../host/target';
import * as form from './form';

export interface Settings {
	connection: Connection;
	rereadConnection(): Promise<Connection>;
	ownTarget: TargetValues;
	target: Target;
	query: Query;
	group?: string;
	reopen: boolean;
	catchUp: boolean;
	lookBackMs?: number;
	/** How long after its end a gap is searched for the last time. */
	indexLagMs: number;
	/** Absent when Include Content is off. */
	contentWaitMs?: number;
	reportsMissingContent: boolean;
	filter?: MetadataFilter;
	skipOwn: boolean;
	testsWithStored: boolean;
	/** Absent when the limit is learned. */
	silenceLimitMs?: number;
	batchSize: number;
	batchWaitMs: number;
	maxInFlight: number;
	stallMs: number;
}

function checkTogether({ group, catchUp, lookBackMs, filter, contentWaitMs }: Settings): void {
	const searcher = catchUp ? form.CATCH_UP : lookBackMs && form.LOOK_BACK;
	if (searcher && group !== undefined) {
		throw new Problem(
			`${searcher.label} cannot be used with Group`,
			`A search does not know which member a message went to, so it would run twice. Do without ${searcher.label}, or remove Group.`,
		);
	}
	if (filter && !contentWaitMs) {
		throw new Problem(
			'Metadata Filter needs Include Content',
			'The metadata comes with the text. Turn on Include Content, or remove Metadata Filter.',
		);
	}
}

/** Reads everything at once: n8n evaluates expressions only while it is starting the trigger. */
export async function readSettings(
	context: ITriggerFunctions | IExecuteFunctions,
	parameters: Parameters,
): Promise<Settings> {
	const credentialType = readCredentialType(parameters);
	const rereadConnection = async (): Promise<Connection> =>
		toConnection(context, credentialType, await context.getCredentials(credentialType));
	const connection = await rereadConnection();
	const ownTarget = readOwnTarget(parameters, 0);
	const target = toTarget(connection.defaults, ownTarget);
	const current = parameters.version >= 1.1;
	const reopen = form.ON_DISCONNECT.read(parameters) === 'reopen';
	const catchUp = reopen && form.CATCH_UP.read(parameters);
	const lookBackMs = form.LOOK_BACK.read(parameters)?.ms;
	const content = (current ? form.CONTENT : form.CONTENT_OPTION).read(parameters);
	const settings = {
		connection,
		rereadConnection,
		ownTarget,
		target,
		query: readQuery(parameters, target, 0),
		group: form.GROUP.read(parameters),
		reopen,
		catchUp,
		lookBackMs,
		indexLagMs: catchUp || lookBackMs ? form.CATCH_UP_DELAY.read(parameters) * 1000 : 0,
		contentWaitMs: content ? form.CONTENT_WAIT.read(parameters) * 1000 : undefined,
		reportsMissingContent: current,
		filter: readMetadataFilter(parameters, 0),
		skipOwn: current && !form.INCLUDE_OWN.read(parameters),
		testsWithStored: current && !form.TEST_LIVE.read(parameters),
		silenceLimitMs: form.SILENCE_LIMIT.read(parameters) * 1000 || undefined,
		batchSize: form.BATCH_SIZE.read(parameters),
		batchWaitMs: form.BATCH_WAIT.read(parameters) * 1000,
		maxInFlight: form.MAX_IN_FLIGHT.read(parameters),
		stallMs: form.STALL_TIME.read(parameters) * 1000,
	};
	checkTogether(settings);
	return settings;
}

import type { Target } from '../api/client';
import { INDEX_WAIT_MS } from '../api/margins';
import { readCredentialType } from '../fields/connection';
import { readMetadataFilter, type MetadataFilter } from '../fields/metadataFilter';
import {
	readQueryOptions,
	readQueryText,
	type QueryOptions,
	type QueryText,
} from '../fields/query';
import { readOwnTarget } from '../fields/target';
import { toConnection, type Connection } from '../host/connection';
import type { Context } from '../host/internals';
import { canPublish, originOf } from '../host/origin';
import type { Parameters } from '../host/parameters';
import { Problem } from '../host/problem';
import type { TargetValues } from '../host/target';
import { startOf, type Reach } from '../host/times';
import { readRoles, type Roles } from '../roles/form';
import { CLOSE_CALL_OUTPUT } from '../roles/outputs';
import * as form from './form';
import type { Runs } from './store/entries';

export interface LookBack {
	reach: Reach;
	until?: Reach;
	runs: Runs;
	/** The times as the form has them. `$now.minus(…)` gives another point at each start, and is the same Look Back. */
	asWritten: unknown[];
}

export interface Settings extends QueryOptions {
	workflowId: string;
	/** Each call reads the credential as it is saved now. */
	readConnection(): Promise<Connection>;
	ownTarget: TargetValues;
	/** For a trigger without roles. */
	queryFor(target: Target): QueryText;
	roles?: Roles;
	group?: string;
	onDisconnect: 'stop' | 'reopen' | 'recover';
	catchUp: boolean;
	lookBack?: LookBack;
	/** How long a match waits to be found by a search. */
	textWaitMs: number;
	includeContent: boolean;
	filter?: MetadataFilter;
	skipOwn: boolean;
	/** The mark on the workflow's own messages, and whether it had a step to publish any when the trigger started. */
	origin: string;
	canPublish: boolean;
	testsWithStored: boolean;
	heartbeatUrl?: URL;
	batchSize: number;
	batchWaitMs: number;
	maxInFlight: number;
	stallMs: number;
}

function readLookBack(parameters: Parameters, group: string | undefined): LookBack | undefined {
	const reach = form.LOOK_BACK.read(parameters);
	if (!reach) return undefined;
	if (group) {
		throw new Problem(
			'Look Back cannot be used with Group',
			'A search does not know which member a message went to, so it would run twice. Do without Look Back, or remove Group.',
		);
	}
	const until = form.LOOK_BACK_UNTIL.read(parameters);
	if (until && startOf(until, Date.now()) <= startOf(reach, Date.now())) {
		throw new Problem(
			'Look Back: Until is not after the start of Look Back',
			'Give the earlier time in Look Back, and the later one in Look Back: Until.',
		);
	}
	const written = (time: Reach | undefined, path: string): unknown =>
		time && ('ms' in time ? time.ms : parameters.saved(path));
	const asWritten = [
		written(reach, form.LOOK_BACK.path),
		written(until, form.LOOK_BACK_UNTIL.path),
	];
	return { reach, until, runs: form.LOOK_BACK_RUNS.read(parameters), asWritten };
}

/** Reads the whole form but for the query, which needs the credential's target. Throws for a mistake in the form. */
export function readSettings(context: Context, parameters: Parameters): Settings {
	const credentialType = readCredentialType(parameters);
	// `Outputs` takes the margin as it is saved, so a bad one is refused here.
	form.CLOSE_CALL.read(parameters);
	const byRole = form.EVENT.read(parameters) === 'role';
	const roles = byRole ? readRoles(parameters, CLOSE_CALL_OUTPUT) : undefined;
	const group = roles ? undefined : form.GROUP.read(parameters);
	const filter = readMetadataFilter(parameters, 0);
	const chosen = form.ON_DISCONNECT.read(parameters);

	return {
		...readQueryOptions(parameters),
		workflowId: context.getWorkflow().id ?? '',
		readConnection: async () =>
			toConnection(context, credentialType, await context.getCredentials(credentialType)),
		ownTarget: readOwnTarget(parameters, 0),
		queryFor: (target) => readQueryText(parameters, target, 0),
		roles,
		group,
		// A member of a group cannot search its gaps, so each is a loss to report.
		onDisconnect: group && chosen === 'recover' ? 'reopen' : chosen,
		catchUp: !group && (form.CATCH_UP.read(parameters) || chosen === 'recover'),
		lookBack: readLookBack(parameters, group),
		textWaitMs: INDEX_WAIT_MS,
		// Roles and Metadata Filter need the search for the text anyway.
		includeContent: form.CONTENT.read(parameters) || !!roles || !!filter,
		filter,
		skipOwn: !form.INCLUDE_OWN.read(parameters),
		origin: originOf(context),
		canPublish: canPublish(context),
		testsWithStored: !form.TEST_LIVE.read(parameters),
		heartbeatUrl: form.HEARTBEAT_URL.read(parameters),
		batchSize: form.BATCH_SIZE.read(parameters),
		batchWaitMs: form.BATCH_WAIT.read(parameters) * 1000,
		maxInFlight: form.MAX_IN_FLIGHT.read(parameters),
		stallMs: form.STALL_TIME.read(parameters) * 1000,
	};
}

import type { IExecuteFunctions, ITriggerFunctions } from 'n8n-workflow';
import type { Target } from '../api/client';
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
import type { Parameters } from '../host/parameters';
import { Problem } from '../host/problem';
import type { TargetValues } from '../host/target';
import type { Reach } from '../host/times';
import * as form from './form';
import { queryOfRoles, readRoles, type Roles } from './roles/form';

export interface Settings extends QueryOptions {
	workflowId: string;
	version: number;
	/** From version 1.2: no match runs without its text, outages are reminded of, and any edit goes on. */
	recovers: boolean;
	/** Each call reads the credential as it is saved now. */
	readConnection(): Promise<Connection>;
	ownTarget: TargetValues;
	queryFor(target: Target): QueryText;
	roles?: Roles;
	group?: string;
	onDisconnect: 'stop' | 'reopen' | 'recover';
	catchUp: boolean;
	/** It is made again when the query changes, or one of `dependsOn`. */
	lookBack?: { reach: Reach; dependsOn: unknown[] };
	/** How long after its end a gap is searched for the last time. */
	indexLagMs: number;
	includeContent: boolean;
	/** The longest that a match waits to be found by a search. */
	lookupMs: number;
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

function checkTogether({ group, catchUp, lookBack, filter, includeContent }: Settings): void {
	const searcher = catchUp ? form.CATCH_UP : lookBack && form.LOOK_BACK;
	if (searcher && group !== undefined) {
		throw new Problem(
			`${searcher.label} cannot be used with Group`,
			`A search does not know which member a message went to, so it would run twice. Do without ${searcher.label}, or remove Group.`,
		);
	}
	if (filter && !includeContent) {
		throw new Problem(
			'Metadata Filter needs Include Content',
			'The metadata comes with the text. Turn on Include Content, or remove Metadata Filter.',
		);
	}
}

function readRecovery(
	parameters: Parameters,
	group?: string,
): Pick<Settings, 'onDisconnect' | 'catchUp'> {
	const onDisconnect = form.ON_DISCONNECT.read(parameters);
	const catchUp = form.CATCH_UP.read(parameters);
	if (parameters.version < 1.2)
		return { onDisconnect, catchUp: catchUp && onDisconnect === 'reopen' };
	// A member of a group cannot search its gaps, so each is a loss to report.
	if (group) return { onDisconnect: onDisconnect === 'stop' ? 'stop' : 'reopen', catchUp: false };
	return { onDisconnect, catchUp: catchUp || onDisconnect === 'recover' };
}

/** `judgedBy`: from version 1.2, what the trigger left out is looked at again when this changes. */
function readLookBack(parameters: Parameters, judgedBy: unknown[]): Settings['lookBack'] {
	const reach = form.LOOK_BACK.read(parameters);
	if (!reach) return undefined;
	// An expression such as `$now.minus(…)` gives another point at each start, and is the same Look Back.
	const asked = 'ms' in reach ? reach.ms : parameters.saved(form.LOOK_BACK.path);
	return { reach, dependsOn: parameters.version < 1.2 ? [asked] : [asked, ...judgedBy] };
}

/** All but the query, which needs the credential's target. Throws for a mistake in the form. */
export function readSettings(
	context: ITriggerFunctions | IExecuteFunctions,
	parameters: Parameters,
): Settings {
	const { version } = parameters;
	const credentialType = readCredentialType(parameters);
	const roles = readRoles(parameters);
	const group = roles ? undefined : form.GROUP.read(parameters);
	const options = readQueryOptions(parameters);
	const filter = readMetadataFilter(parameters, 0);
	const content = (version < 1.1 ? form.CONTENT_OPTION : form.CONTENT).read(parameters);
	const settings: Settings = {
		...options,
		...readRecovery(parameters, group),
		workflowId: context.getWorkflow().id ?? '',
		version,
		recovers: version >= 1.2,
		readConnection: async () =>
			toConnection(context, credentialType, await context.getCredentials(credentialType)),
		ownTarget: readOwnTarget(parameters, 0),
		queryFor: (target) =>
			roles ? queryOfRoles(roles, target) : readQueryText(parameters, target, 0),
		roles,
		group,
		lookBack: readLookBack(parameters, [filter?.rules, options.minScore]),
		indexLagMs: form.CATCH_UP_DELAY.read(parameters) * 1000,
		// From version 1.2 what needs the text brings it.
		includeContent: content || !!roles || (version >= 1.2 && !!filter),
		lookupMs: form.CONTENT_WAIT.read(parameters) * 1000,
		filter,
		skipOwn: version >= 1.1 && !form.INCLUDE_OWN.read(parameters),
		testsWithStored: version >= 1.1 && !form.TEST_LIVE.read(parameters),
		silenceLimitMs: form.SILENCE_LIMIT.read(parameters) * 1000 || undefined,
		batchSize: form.BATCH_SIZE.read(parameters),
		batchWaitMs: form.BATCH_WAIT.read(parameters) * 1000,
		maxInFlight: form.MAX_IN_FLIGHT.read(parameters),
		stallMs: form.STALL_TIME.read(parameters) * 1000,
	};
	checkTogether(settings);
	return settings;
}

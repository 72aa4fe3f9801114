import type { IExecuteFunctions, ITriggerFunctions } from 'n8n-workflow';
import type { Account, Target } from '../api/client';
import type { EgressFilter } from '../api/transport';
import { readCredentialType } from '../fields/connection';
import { readQuery, type Query } from '../fields/query';
import { readOwnTarget } from '../fields/target';
import { readConnection } from '../host/connection';
import type { Parameters } from '../host/parameters';
import { Problem } from '../host/problem';
import { toTarget } from '../host/target';
import * as form from './form';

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
	const connection = await readConnection(context, readCredentialType(parameters));
	const target = toTarget(connection.defaults, readOwnTarget(parameters, 0));
	const group = form.GROUP.read(parameters);
	const reopen = form.ON_DISCONNECT.read(parameters) === 'reopen';
	const catchUp = reopen && form.CATCH_UP.read(parameters);
	const content = form.CONTENT_OPTION.read(parameters);
	if (catchUp && group !== undefined) {
		throw new Problem(
			'Catch Up cannot be used with Group',
			'A search does not know which member a message went to, so it would run twice. Turn off Catch Up, or remove Group.',
		);
	}
	return {
		...connection,
		target,
		query: readQuery(parameters, target.dimensions, 0),
		group,
		reopen,
		catchUpDelayMs: catchUp ? form.CATCH_UP_DELAY.read(parameters) * 1000 : undefined,
		contentWaitMs: content ? form.CONTENT_WAIT.read(parameters) * 1000 : undefined,
		silenceLimitMs: form.SILENCE_LIMIT.read(parameters) * 1000 || undefined,
		batchSize: form.BATCH_SIZE.read(parameters),
		batchWaitMs: form.BATCH_WAIT.read(parameters) * 1000,
		maxInFlight: form.MAX_IN_FLIGHT.read(parameters),
		stallMs: form.STALL_TIME.read(parameters) * 1000,
	};
}

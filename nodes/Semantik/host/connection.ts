import type { IExecuteFunctions, ITriggerFunctions } from 'n8n-workflow';
import type { Account } from '../api/client';
import type { EgressFilter } from '../api/dispatcher';
import { toAccount, type CredentialType } from './account';
import type { TargetValues } from './target';

export interface Connection {
	account: Account;
	egress?: EgressFilter;
	/** The credential's own target. */
	defaults: TargetValues;
}

/** Each call reads the credential as it is saved now. */
export async function readConnection(
	context: IExecuteFunctions | ITriggerFunctions,
	type: CredentialType,
): Promise<Connection> {
	const credential = await context.getCredentials(type);
	const { namespace, model, dimensions } = credential;
	return {
		account: toAccount(type, credential),
		// n8n 1.123 has no such helper.
		egress: context.helpers.getSecureEgressFilter?.(),
		defaults: { namespace, model, dimensions },
	};
}

import type {
	ICredentialDataDecryptedObject,
	IExecuteFunctions,
	ITriggerFunctions,
} from 'n8n-workflow';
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

export function toConnection(
	context: IExecuteFunctions | ITriggerFunctions,
	type: CredentialType,
	credential: ICredentialDataDecryptedObject,
): Connection {
	const { namespace, model, dimensions } = credential;
	return {
		account: toAccount(type, credential),
		// n8n 1.123 has no such helper.
		egress: context.helpers.getSecureEgressFilter?.(),
		defaults: { namespace, model, dimensions },
	};
}

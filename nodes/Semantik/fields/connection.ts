import type { IExecuteFunctions, INodeProperties, ITriggerFunctions } from 'n8n-workflow';
import type { Account, Target } from '../api/client';
import type { EgressFilter } from '../api/transport';
import { toAccount } from './account';
import type { Parameters } from './parameters';
import { targetReader } from './target';

export const authenticationField: INodeProperties = {
	displayName: 'Authentication',
	name: 'authentication',
	type: 'options',
	noDataExpression: true,
	default: 'apiKey',
	options: [
		{ name: 'API Key', value: 'apiKey' },
		{ name: 'Client Key', value: 'clientKey' },
	],
};

export interface Connection {
	account: Account;
	egress?: EgressFilter;
	target(item: number): Target;
}

export async function readConnection(
	context: IExecuteFunctions | ITriggerFunctions,
	parameters: Parameters,
): Promise<Connection> {
	const clientKey = parameters.get('authentication') === 'clientKey';
	const type = clientKey ? 'semantikClientKeyApi' : 'semantikApi';
	const credential = await context.getCredentials(type);
	return {
		account: toAccount(type, credential),
		// n8n 1.123 has no such helper.
		egress: context.helpers.getSecureEgressFilter?.(),
		target: targetReader(parameters, credential),
	};
}

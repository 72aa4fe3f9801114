import type { INodeProperties } from 'n8n-workflow';
import type { CredentialType } from '../host/account';
import type { Parameters } from '../host/parameters';
import { choiceField } from './field';
import { targetEntries } from './target';

export const AUTHENTICATION = choiceField({
	displayName: 'Authentication',
	name: 'authentication',
	type: 'options',
	noDataExpression: true,
	default: 'apiKey',
	options: [
		{ name: 'API Key', value: 'apiKey' },
		{ name: 'Client Key', value: 'clientKey' },
	],
});

export const readCredentialType = (parameters: Parameters): CredentialType =>
	AUTHENTICATION.read(parameters) === 'clientKey' ? 'semantikClientKeyApi' : 'semantikApi';

/** What both credentials hold after their secret. */
export const serviceEntries: INodeProperties[] = [
	...targetEntries.map((entry) => ({ ...entry, required: true })),
	{
		displayName: 'Base URL',
		name: 'baseUrl',
		type: 'string',
		default: 'https://semantik.noetive.io',
		required: true,
		description: 'Change this only to reach Semantik through a gateway of your own',
	},
];

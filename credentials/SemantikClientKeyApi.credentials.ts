import type {
	IAuthenticateGeneric,
	Icon,
	ICredentialDataDecryptedObject,
	ICredentialType,
	IDataObject,
	IHttpRequestHelper,
	INodeProperties,
} from 'n8n-workflow';
import { exchange } from '../nodes/Semantik/api/auth';
import { systemClock } from '../nodes/Semantik/api/clock';
import { serviceEntries } from '../nodes/Semantik/fields/connection';
import { toClientKey } from '../nodes/Semantik/host/account';
import { postThroughHttpRequest } from '../nodes/Semantik/host/hostPost';
import { errorText } from '../nodes/Semantik/host/problem';

export class SemantikClientKeyApi implements ICredentialType {
	name = 'semantikClientKeyApi';

	displayName = 'Semantik Client Key API';

	documentationUrl = 'https://noetive.io';

	icon: Icon = { light: 'file:../icons/semantik.svg', dark: 'file:../icons/semantik.dark.svg' };

	properties: INodeProperties[] = [
		{
			displayName: 'Agent ID',
			name: 'agentId',
			type: 'string',
			default: '',
			required: true,
			placeholder: 'e.g. ag_1234',
		},
		{
			displayName: 'Key ID',
			name: 'kid',
			type: 'string',
			default: '',
			required: true,
			description: 'The ID that the Noetive dashboard shows for this key',
		},
		{
			displayName: 'Private Key',
			name: 'privateKey',
			type: 'string',
			typeOptions: { password: true },
			default: '',
			required: true,
			description: 'The whole PEM file of an Ed25519 or P-256 key. Its line breaks may be lost.',
		},
		...serviceEntries,
		{
			displayName: 'Token URL',
			name: 'tokenUrl',
			type: 'string',
			default: 'https://access.noetive.io/oauth2/token',
			required: true,
			description: 'Where the key is traded for short-lived access tokens',
		},
		{
			displayName: 'Access Token',
			name: 'accessToken',
			type: 'hidden',
			typeOptions: { expirable: true, password: true },
			default: '',
		},
	];

	/** For the HTTP Request node. n8n keeps the token, and calls this again after a 401. */
	async preAuthentication(
		this: IHttpRequestHelper,
		credential: ICredentialDataDecryptedObject,
	): Promise<IDataObject> {
		const token = await exchange(
			toClientKey(credential),
			postThroughHttpRequest(this),
			systemClock,
		).catch((error: unknown) => {
			throw new Error(errorText(error, 'credential'));
		});
		return { accessToken: token.value };
	}

	authenticate: IAuthenticateGeneric = {
		type: 'generic',
		properties: { headers: { Authorization: '=Bearer {{$credentials.accessToken}}' } },
	};
}

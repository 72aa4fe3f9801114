import type {
	Icon,
	ICredentialDataDecryptedObject,
	ICredentialType,
	IHttpRequestOptions,
	INodeProperties,
} from 'n8n-workflow';
import { serviceEntries } from '../nodes/Semantik/fields/connection';
import { toApiKey } from '../nodes/Semantik/host/account';

export class SemantikApi implements ICredentialType {
	name = 'semantikApi';

	displayName = 'Semantik API';

	documentationUrl = 'https://noetive.io';

	icon: Icon = { light: 'file:../icons/semantik.svg', dark: 'file:../icons/semantik.dark.svg' };

	properties: INodeProperties[] = [
		{
			displayName: 'API Key',
			name: 'apiKey',
			type: 'string',
			typeOptions: { password: true },
			default: '',
			required: true,
			description: 'From the Noetive dashboard. It starts with keya_.',
		},
		...serviceEntries,
	];

	/** For the HTTP Request node. */
	async authenticate(
		credential: ICredentialDataDecryptedObject,
		request: IHttpRequestOptions,
	): Promise<IHttpRequestOptions> {
		const Authorization = `Bearer ${toApiKey(credential.apiKey)}`;
		return { ...request, headers: { ...request.headers, Authorization } };
	}
}

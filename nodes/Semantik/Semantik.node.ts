import {
	NodeConnectionTypes,
	type IExecuteFunctions,
	type INodeExecutionData,
	type INodeType,
	type INodeTypeDescription,
} from 'n8n-workflow';
import { operationsForm } from './actions/menu';
import { runItems } from './actions/runItems';
import { systemClock } from './api/clock';
import { AUTHENTICATION } from './fields/connection';
import { entriesOf } from './fields/form';
import { testCredential } from './host/credentialTest';
import { ACTION_OUTPUTS } from './roles/outputs';
import { forAllVersions, VERSIONS } from './saved/forms';

export class Semantik implements INodeType {
	description: INodeTypeDescription = {
		displayName: 'Semantik',
		name: 'semantik',
		icon: { light: 'file:../../icons/semantik.svg', dark: 'file:../../icons/semantik.dark.svg' },
		group: ['output'],
		version: VERSIONS,
		subtitle: '={{ $parameter.operation + ": " + $parameter.resource }}',
		description:
			'Store short messages in Noetive Semantik, and search, classify or route them by meaning',
		defaults: { name: 'Semantik' },
		usableAsTool: true,
		inputs: [NodeConnectionTypes.Main],
		outputs: ACTION_OUTPUTS,
		credentials: [
			{
				name: 'semantikApi',
				required: true,
				testedBy: 'testCredential',
				displayOptions: { show: { authentication: ['apiKey'] } },
			},
			{
				name: 'semantikClientKeyApi',
				required: true,
				testedBy: 'testCredential',
				displayOptions: { show: { authentication: ['clientKey'] } },
			},
		],
		properties: forAllVersions(entriesOf([AUTHENTICATION, ...operationsForm])),
	};

	methods = { credentialTest: { testCredential } };

	async execute(this: IExecuteFunctions): Promise<INodeExecutionData[][]> {
		return await runItems(this, systemClock);
	}
}

import {
	NodeConnectionTypes,
	type IExecuteFunctions,
	type INodeExecutionData,
	type INodeType,
	type INodeTypeDescription,
} from 'n8n-workflow';
import { publish } from './actions/publish';
import { runItems } from './actions/runItems';
import { search } from './actions/search';
import { validate } from './actions/validate';
import { systemClock } from './api/clock';
import { authenticationField } from './fields/connection';
import { testCredential } from './fields/credentialTest';
import { shownFor } from './fields/layout';

const OPERATIONS = { publish, search, validate };

export class Semantik implements INodeType {
	description: INodeTypeDescription = {
		displayName: 'Semantik',
		name: 'semantik',
		icon: { light: 'file:../../icons/semantik.svg', dark: 'file:../../icons/semantik.dark.svg' },
		group: ['output'],
		version: 1,
		subtitle: '={{ $parameter.operation + ": " + $parameter.resource }}',
		description: 'Store short messages in Noetive Semantik, and search them by meaning',
		defaults: { name: 'Semantik' },
		usableAsTool: true,
		inputs: [NodeConnectionTypes.Main],
		outputs: [NodeConnectionTypes.Main],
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
		properties: [
			authenticationField,
			{
				displayName: 'Resource',
				name: 'resource',
				type: 'options',
				noDataExpression: true,
				default: 'message',
				options: [
					{ name: 'Message', value: 'message' },
					{ name: 'Query', value: 'query' },
				],
			},
			{
				displayName: 'Operation',
				name: 'operation',
				type: 'options',
				noDataExpression: true,
				default: 'publish',
				displayOptions: { show: { resource: ['message'] } },
				options: [
					{
						name: 'Publish',
						value: 'publish',
						action: 'Publish a message for later search',
						description:
							'Store a short text so that it can be found by meaning. It becomes searchable after a short delay, and cannot be changed or deleted.',
					},
					{
						name: 'Search',
						value: 'search',
						action: 'Search messages by meaning',
						description:
							'Find stored messages that are about a topic given in plain words, best match first. An empty result means that none is about it.',
					},
				],
			},
			{
				displayName: 'Operation',
				name: 'operation',
				type: 'options',
				noDataExpression: true,
				default: 'validate',
				displayOptions: { show: { resource: ['query'] } },
				options: [
					{
						name: 'Validate',
						value: 'validate',
						action: 'Validate a query',
						description: 'Check a SemQL query, and get the line and column of each mistake',
					},
				],
			},
			...shownFor('message', 'publish', publish.fields),
			...shownFor('message', 'search', search.fields),
			...shownFor('query', 'validate', validate.fields),
		],
	};

	methods = { credentialTest: { testCredential } };

	async execute(this: IExecuteFunctions): Promise<INodeExecutionData[][]> {
		const operation = this.getNodeParameter('operation', 0) as keyof typeof OPERATIONS;
		return [await runItems(this, OPERATIONS[operation], systemClock)];
	}
}

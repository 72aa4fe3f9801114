import {
	NodeConnectionTypes,
	type IExecuteFunctions,
	type INode,
	type INodeExecutionData,
	type INodeType,
	type INodeTypeDescription,
	type ITriggerFunctions,
	type ITriggerResponse,
} from 'n8n-workflow';
import { systemClock, type Clock } from './api/clock';
import { testCredential } from './host/credentialTest';
import { toNodeError } from './host/nodeError';
import { Parameters } from './host/parameters';
import { carriedReport } from './trigger/host';
import { listenPublished } from './trigger/published';
import { buildForm, VERSIONS } from './fields/form';
import { explain } from './host/problem';
import { triggerForm } from './trigger/form';
import { listenOnce } from './trigger/testRun';

const failAs =
	(node: INode) =>
	(error: unknown): never => {
		throw toNodeError(node, explain(error, 'trigger'));
	};

export class SemantikTrigger implements INodeType {
	description: INodeTypeDescription = {
		displayName: 'Semantik Trigger',
		name: 'semantikTrigger',
		icon: { light: 'file:../../icons/semantik.svg', dark: 'file:../../icons/semantik.dark.svg' },
		group: ['trigger'],
		version: VERSIONS,
		subtitle: '={{ $parameter.queryMode === "semql" ? "SemQL query" : $parameter.about }}',
		description: 'Starts the workflow when a message about your topic is published to Semantik',
		eventTriggerDescription: 'Publish a matching message to Semantik now',
		activationMessage: 'Matching messages that are published from now on start this workflow.',
		defaults: { name: 'Semantik Trigger' },
		inputs: [],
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
		properties: buildForm(triggerForm),
	};

	methods = { credentialTest: { testCredential } };

	async trigger(this: ITriggerFunctions, clock: Clock = systemClock): Promise<ITriggerResponse> {
		const fail = failAs(this.getNode());
		if (this.getMode() !== 'manual') return await listenPublished(this, clock).catch(fail);

		// A host that tests through `trigger` puts `emit` in place only after this call has returned.
		const stop = new AbortController();
		const parameters = new Parameters(this.getNode(), (path) => this.getNodeParameter(path));
		return {
			closeFunction: async () => stop.abort(),
			manualTriggerFunction: async () =>
				this.emit([await listenOnce(this, parameters, clock, stop.signal).catch(fail)]),
		};
	}

	/**
	 * n8n calls this as the first step of each execution that the trigger started. That is the only
	 * place where n8n 1.123 lets a trigger fail an execution. The editor's test run comes here too.
	 */
	async execute(this: IExecuteFunctions): Promise<INodeExecutionData[][]> {
		const node = this.getNode();
		if (this.getMode() === 'manual') {
			const parameters = new Parameters(node, (path) => this.getNodeParameter(path, 0));
			const test = listenOnce(this, parameters, systemClock, this.getExecutionCancelSignal());
			return [await test.catch(failAs(node))];
		}
		const report = carriedReport(this.getInputData());
		if (report) throw toNodeError(node, report);
		return [this.getInputData()];
	}
}

import {
	type IExecuteFunctions,
	type INodeExecutionData,
	type INodeType,
	type INodeTypeDescription,
	type ITriggerFunctions,
	type ITriggerResponse,
} from 'n8n-workflow';
import { systemClock, type Clock } from './api/clock';
import { entriesOf } from './fields/form';
import { testCredential } from './host/credentialTest';
import { toNodeError } from './host/nodeError';
import { Parameters } from './host/parameters';
import { explain, inOneMessage } from './host/problem';
import { TRIGGER_OUTPUTS } from './roles/outputs';
import { forAllVersions, VERSIONS } from './saved/forms';
import { triggerAsToday } from './saved/nodes';
import { firstStep } from './trigger/firstStep';
import { triggerForm } from './trigger/form';
import { activate } from './trigger/lifecycle/registry';
import { runTest } from './trigger/testRun';

export class SemantikTrigger implements INodeType {
	description: INodeTypeDescription = {
		displayName: 'Semantik Trigger',
		name: 'semantikTrigger',
		icon: { light: 'file:../../icons/semantik.svg', dark: 'file:../../icons/semantik.dark.svg' },
		group: ['trigger'],
		version: VERSIONS,
		subtitle:
			'={{ $parameter.event === "role" ? "By role" : $parameter.queryMode === "semql" ? "SemQL query" : $parameter.about }}',
		description: 'Starts the workflow when a message about your topic is published to Semantik',
		eventTriggerDescription:
			'Publish a matching message to Semantik now. The test waits for 2 minutes.',
		activationMessage: 'Matching messages that are published from now on start this workflow.',
		defaults: { name: 'Semantik Trigger' },
		inputs: [],
		outputs: TRIGGER_OUTPUTS,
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
		properties: forAllVersions(entriesOf(triggerForm)),
	};

	methods = { credentialTest: { testCredential } };

	async trigger(this: ITriggerFunctions, clock: Clock = systemClock): Promise<ITriggerResponse> {
		const node = this.getNode();
		// Where publishing fails, n8n shows only the message.
		const fail = (error: unknown): never => {
			throw toNodeError(node, inOneMessage(explain(error, 'trigger')));
		};
		if (this.getMode() !== 'manual') return await activate(this, clock).catch(fail);

		// A host that tests through `trigger` puts `emit` in place only after this call has returned.
		const stop = new AbortController();
		const parameters = new Parameters(
			...triggerAsToday(node, (path) => this.getNodeParameter(path)),
		);
		return {
			closeFunction: async () => stop.abort(),
			manualTriggerFunction: async () =>
				this.emit(await runTest(this, parameters, clock, stop.signal).catch(fail)),
		};
	}

	async execute(this: IExecuteFunctions): Promise<INodeExecutionData[][]> {
		return await firstStep(this, systemClock).catch((error: unknown) => {
			throw toNodeError(this.getNode(), explain(error, 'trigger'));
		});
	}
}

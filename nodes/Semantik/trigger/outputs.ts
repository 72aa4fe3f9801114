import type { IDataObject, INodeExecutionData, INodeParameters } from 'n8n-workflow';
import { hasWire, type Context } from '../host/internals';
import {
	CLOSE_CALL_OUTPUT,
	hasOutputPerRole,
	isCloseCall,
	marginOf,
	roleDestinations,
	type Destination,
} from '../roles/outputs';
import { checkWires } from '../roles/wires';

/** The outputs of the trigger as one version of its workflow has them. */
export class Outputs {
	readonly byRole: boolean;
	/** Empty unless the trigger routes by role. */
	private readonly destinations: Destination[] = [];
	private readonly margin?: number;
	private readonly perRole: boolean = false;

	/** Else a close call goes to its best role, since an output without a wire would lose it. */
	private readonly sendsCloseCallsOn: boolean = true;

	constructor(
		private readonly context: Context,
		parameters: INodeParameters,
	) {
		this.byRole = parameters.event === 'role';
		if (!this.byRole) return;
		this.perRole = hasOutputPerRole(parameters);
		this.margin = marginOf(parameters);
		this.destinations = [...roleDestinations(parameters), { name: CLOSE_CALL_OUTPUT }];
		this.sendsCloseCallsOn = !this.perRole || hasWire(context, this.destinations.length - 1);
	}

	/** The position of an item's destination, found by the name of its role. -1 if that role is gone. */
	destinationOf(item: IDataObject): number {
		if (!this.byRole) return 0;
		const index = this.destinations.findIndex(({ name, texts }) => texts && name === item.role);
		const isForAPerson = index >= 0 && this.sendsCloseCallsOn && isCloseCall(item, this.margin);
		return isForAPerson ? this.destinations.length - 1 : index;
	}

	async checkWires(): Promise<void> {
		if (this.byRole)
			await checkWires(this.context, this.destinations, 'Then publish the workflow.');
	}

	/** Every item must have a destination. */
	share(items: IDataObject[]): INodeExecutionData[][] {
		const { byRole, perRole, destinations, margin } = this;
		const outputs = Array.from(
			{ length: perRole ? destinations.length : 1 },
			(): INodeExecutionData[] => [],
		);
		items.forEach((item, index) => {
			const place = this.destinationOf(item);
			const json = byRole
				? { ...item, close_call: isCloseCall(item, margin), route: destinations[place].name }
				: item;
			outputs[perRole ? place : 0].push({ json, pairedItem: { item: index } });
		});
		return outputs;
	}
}

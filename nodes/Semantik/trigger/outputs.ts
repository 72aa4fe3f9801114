import type { IDataObject, INodeExecutionData, INodeParameters } from 'n8n-workflow';
import {
	CLOSE_CALL_OUTPUT,
	isCloseCall,
	marginOf,
	roleOutputs,
	type Output,
} from '../roles/outputs';

/** The outputs of the trigger as one version of its workflow has them. */
export class Outputs {
	/** Empty unless it routes by role. */
	readonly all: Output[] = [];
	readonly byRole: boolean;
	private readonly margin?: number;

	constructor(parameters: INodeParameters) {
		this.byRole = parameters.event === 'role';
		if (!this.byRole) return;
		this.margin = marginOf(parameters);
		this.all = roleOutputs(parameters);
		if (this.margin !== undefined) this.all.push({ name: CLOSE_CALL_OUTPUT });
	}

	/** It goes by the role's name, never by a position that an edit may have changed. -1 if there is none. */
	indexOf({ role, lead }: IDataObject): number {
		if (!this.byRole) return 0;
		const index = this.all.findIndex(({ name, texts }) => texts && name === role);
		return index >= 0 && isCloseCall(lead, this.margin) ? this.all.length - 1 : index;
	}

	/** Every item must have an output. */
	share(items: IDataObject[]): INodeExecutionData[][] {
		const outputs = Array.from({ length: this.all.length || 1 }, (): INodeExecutionData[] => []);
		items.forEach((item, index) => {
			const json = this.byRole
				? { ...item, close_call: isCloseCall(item.lead, this.margin) }
				: item;
			outputs[this.indexOf(item)].push({ json, pairedItem: { item: index } });
		});
		return outputs;
	}
}

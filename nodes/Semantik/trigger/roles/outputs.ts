import type { ExpressionString, IDataObject, INodeExecutionData } from 'n8n-workflow';
import { isBlank } from '../../host/values';
import { CLOSE_CALL_OUTPUT } from './form';

/** The parameters that the outputs depend on, as they are saved. */
export interface OutputParameters {
	event?: unknown;
	roles?: { values?: Array<{ name?: unknown }> };
	options?: { closeCall?: unknown };
}

/** The editor evaluates this at each keystroke. A form without roles keeps one output, and so its wire. */
export const OUTPUTS: ExpressionString = `={{ $parameter.event !== "role" || !($parameter.roles?.values ?? []).length ? ["main"] : $parameter.roles.values.map((role, index) => role.name?.trim() || "Role " + (index + 1)).concat([undefined, null, ""].includes($parameter.options?.closeCall) ? [] : ["${CLOSE_CALL_OUTPUT}"]).map((displayName) => ({ type: "main", displayName })) }}`;

/** The outputs of the node as one version of its workflow has them. */
export class Outputs {
	/** Nothing unless it routes by role. */
	private readonly names?: string[];
	private readonly margin?: number;

	constructor({ event, roles, options }: OutputParameters) {
		if (event !== 'role') return;
		this.names = (roles?.values ?? []).map(({ name }) => String(name).trim());
		this.margin = isBlank(options?.closeCall) ? undefined : Number(options?.closeCall);
	}

	get byRole(): boolean {
		return this.names !== undefined;
	}

	/** It goes by the role's name, never by a position that an edit may have changed. -1 if there is none. */
	indexOf({ role, lead }: IDataObject): number {
		const { names, margin } = this;
		if (!names) return 0;
		const isClose =
			margin !== undefined && typeof lead === 'number' && (lead < margin || lead === 0);
		return isClose ? names.length : names.indexOf(role as string);
	}

	/** Every item must have an output. */
	share(items: INodeExecutionData[]): INodeExecutionData[][] {
		const count = this.names ? this.names.length + (this.margin === undefined ? 0 : 1) : 1;
		const outputs = Array.from({ length: count }, (): INodeExecutionData[] => []);
		for (const item of items) outputs[this.indexOf(item.json)].push(item);
		return outputs;
	}
}

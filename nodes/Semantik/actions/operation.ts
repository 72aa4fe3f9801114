import type {
	IDataObject,
	IExecuteFunctions,
	INodeExecutionData,
	INodePropertyOptions,
} from 'n8n-workflow';
import type { Client, Target } from '../api/client';
import type { Clock } from '../api/clock';
import { numberField } from '../fields/field';
import type { FormPart } from '../fields/form';
import type { Parameters } from '../host/parameters';

/** What an operation has for one run of the node. */
export interface Run {
	context: IExecuteFunctions;
	items: INodeExecutionData[];
	parameters: Parameters;
	/** An AI agent called the node. */
	asTool: boolean;
	client: Client;
	clock: Clock;
	/** Aborts when the execution is cancelled or an item has failed it. */
	signal: AbortSignal;
	target(item: number): Target;
	/** Makes a request, unless those to the same target keep failing. */
	guard<T>(target: Target | undefined, send: () => Promise<T>): Promise<T>;
	/** Shows a warning above the node's output, once however often it is given. */
	warn(message: string, type?: 'info' | 'warning'): void;
}

export interface ItemRunner {
	/** Throws for an item that `run` would refuse. Unless the node continues on fail, all are checked first. */
	check?(item: number): void;
	run(item: number): Promise<IDataObject[]>;
	/** A second pass over each item that ran, once all have. It may add to `output`. */
	finish?(item: number, output: IDataObject[]): Promise<void>;
	/** What the run did before it failed, for the error. */
	progress?(): string;
	/** Every item ran, so n8n will not retry the node. */
	succeeded?(): void;
}

export interface Operation {
	resource: 'message' | 'query';
	/** Its entry under Operation. */
	menu: INodePropertyOptions;
	form: FormPart[];
	start(run: Run): ItemRunner;
}

export const CONCURRENCY = numberField({
	displayName: 'Concurrency',
	name: 'concurrency',
	type: 'number',
	typeOptions: { minValue: 1, maxValue: 256 },
	default: 16,
	description: 'How many requests may be in flight at once. The output stays in input order.',
}).inOptions();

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
import type { ItemConnection } from './connections';
import type { Loop } from './loop';

/** What an operation has for one run of the node. */
export interface Run {
	context: IExecuteFunctions;
	nodeName: string;
	items: INodeExecutionData[];
	parameters: Parameters;
	/** An AI agent called the node. */
	asTool: boolean;
	loop: Loop;
	clock: Clock;
	/** Aborts when the execution is cancelled or an item has failed it. */
	signal: AbortSignal;
	connection(item: number): ItemConnection;
	/** Makes a request with the item's credential, unless those to the same target keep failing. */
	send<T>(
		item: number,
		target: Target | undefined,
		request: (client: Client) => Promise<T>,
	): Promise<T>;
	/** Shows a warning above the node's output, once however often it is given. */
	warn(message: string, type?: 'info' | 'warning'): void;
}

/** An operation's work in one run. The calls come in the order in which they stand here. */
export interface ItemRunner {
	/** Throws for an item that `run` would refuse. Unless the node continues on fail, all are checked first. */
	check?(item: number): Promise<void>;
	/** Once, before the first item runs. If it throws, none does. */
	prepare?(): Promise<void>;
	/** How many calls of `run` the item takes, which may overlap. Default: 1. */
	parts?(item: number): Promise<number>;
	run(item: number, part: number): Promise<IDataObject[]>;
	/** A second pass over each part that ran, once all have. It may add to `output`. */
	finish?(item: number, part: number, output: IDataObject[]): Promise<void>;
	/** What became of an item that failed, for its error. */
	notes?(item: number, error: unknown): string[];
	/** The input's fields that the output of a part keeps. Default: all. */
	keeps?(item: number, part: number): IDataObject;
	/** Fields of the input that would make an item which failed look as if it had not. */
	misleading?(item: number): string[];
	/** Every item ran, so n8n will not retry the node. */
	succeeded?(): void;
	/** The node is about to fail. Returns what the run did before that, for the error. */
	failed?(): string;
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

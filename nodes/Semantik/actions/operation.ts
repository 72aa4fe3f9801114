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
import type { ItemList } from './itemList';
import type { Loop } from './loop';

/** What an operation has for one run of the node. */
export interface Run {
	context: IExecuteFunctions;
	items: INodeExecutionData[];
	/** What has become of each item. */
	list: ItemList;
	parameters: Parameters;
	/** An AI agent called the node. */
	asTool: boolean;
	loop: Loop;
	clock: Clock;
	/** Aborts when the execution is cancelled or an item has failed it. */
	signal: AbortSignal;
	/** Whether the operation's form has this option, so that advice may name it. */
	offers(option: FormPart): boolean;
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

/** How an operation's output differs from one list of what its items gave. */
export interface OutputRules {
	/** For an operation that gives one item for the whole list. It is not asked if every item has failed. */
	summary?(): Pick<INodeExecutionData, 'json' | 'binary'>;
	/** For a node with several outputs. An item that failed leaves by the first, or by n8n's error output. */
	outputs?: { count: number; of(json: IDataObject): number };
	/** Each output item holds its input's fields, whatever Include Input Fields says. */
	keepsInput?: boolean;
	/** The input's fields that the output of a part keeps. Default: all. */
	keeps?(item: number, part: number): IDataObject;
	/** Fields of the input that would make an item which failed look as if it had not. */
	misleading?(item: number): string[];
}

/** An operation in one run of the node. `runItems` calls `check` for every item, then `work`, then `ended` or `failed`. */
export interface ItemRunner {
	/** Reads an item, and throws if it is refused. Nothing is sent. */
	check?(item: number): unknown;
	/** Sends the requests, and puts each item's output or failure into `run.list`. If it throws, every item fails. */
	work(): Promise<void>;
	/** The node is about to give its output. `complete`: no item has failed. */
	ended?(complete: boolean): void;
	/** The node is about to fail. `isBadRow`: an item was refused for what it holds. */
	failed?(isBadRow: boolean): Promise<FailureSummary>;
	output?: OutputRules;
	/** For an item's error: its text, and what became of it. */
	textOf?(item: number): string;
	remarks?(item: number, error: unknown): string[];
}

/** What a run did before it failed, for its error. */
export interface FailureSummary {
	/** For the first line, which is all that the editor's pop-up shows. Without its full stop. */
	headline?: string;
	details: string;
	/** The rows of the earlier passes of a loop. */
	rowsBefore: number;
}

export interface Operation {
	resource: 'message' | 'example' | 'query';
	/** Its entry under Operation. */
	menu: INodePropertyOptions;
	form: FormPart[];
	/** Throws if no item may leave by any output. Such an error fails the execution, whatever On Error says. */
	checkOutputs?(context: IExecuteFunctions): Promise<void>;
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

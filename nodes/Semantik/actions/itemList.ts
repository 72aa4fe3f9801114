import type { IDataObject } from 'n8n-workflow';
import type { Loop } from './loop';

/** What has become of one input item. */
export interface ItemOutcome {
	/** The output of each of its parts. */
	parts: IDataObject[][];
	failure?: { error: unknown };
	/** It is an empty row of a table, which gives neither output nor an error. */
	isPassedOver?: boolean;
}

/** The input items of one run, with the output or the failure of each. */
export class ItemList {
	readonly outcomes: ItemOutcome[];

	/** `onFailure` is told of each item that fails. */
	constructor(
		count: number,
		private readonly loop: Loop,
		private readonly onFailure: (error: unknown, item: number) => void,
	) {
		this.outcomes = Array.from({ length: count }, () => ({ parts: [] }));
	}

	/** Whether the item has neither failed nor been passed over. */
	isGoing(item: number): boolean {
		const { failure, isPassedOver } = this.outcomes[item];
		return !failure && !isPassedOver;
	}

	/** The items that are still going. */
	get going(): number[] {
		return this.outcomes.flatMap((_, item) => (this.isGoing(item) ? item : []));
	}

	fail(item: number, error: unknown): void {
		if (!this.isGoing(item)) return;
		this.outcomes[item].failure = { error };
		this.onFailure(error, item);
	}

	passOver(item: number): void {
		this.outcomes[item].isPassedOver = true;
	}

	/**
	 * Calls `work` for each part of each item that is still going, in order and several at a time. What it
	 * gives becomes the part's output, and what it throws fails the item.
	 */
	async map(
		work: (item: number, part: number) => Promise<IDataObject[]>,
		partsOf: (item: number) => number = () => 1,
	): Promise<void> {
		const { loop, outcomes } = this;
		const runPart = async (item: number, part: number): Promise<void> => {
			try {
				outcomes[item].parts[part] = await work(item, part);
			} catch (error) {
				this.fail(item, error);
			}
		};
		await loop.each(outcomes.length, async (item) => {
			if (!this.isGoing(item)) return;
			await loop.each(
				partsOf(item),
				(part) => this.isGoing(item) && loop.start(async () => await runPart(item, part)),
			);
		});
		await loop.finished();
	}

	/** After `map`: adds the fields that `work` gives to each part's output. */
	async amend(work: (item: number, part: number) => Promise<IDataObject | void>): Promise<void> {
		const { outcomes } = this;
		await this.map(
			async (item, part) => {
				const output = outcomes[item].parts[part];
				Object.assign(output[0], await work(item, part));
				return output;
			},
			(item) => outcomes[item].parts.length,
		);
	}
}

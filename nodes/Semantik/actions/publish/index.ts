import type { IDataObject } from 'n8n-workflow';
import type { ItemRunner, Operation, Run } from '../operation';
import { publishForm } from './form';
import { inputRules } from './keptInput';
import type { ListRow } from './progress';
import { publishedOf, publisher } from './publisher';
import { Searchable } from './searchable';

function start(run: Run): ItemRunner {
	const { ledger, begin, storePart, ...storing } = publisher(run);
	const searchable = new Searchable(run);
	const rowOf = (item: number): ListRow => ledger.rows.get(item)!;

	async function publishPart(item: number, part: number): Promise<IDataObject[]> {
		const output = await storePart(item, part);
		const row = rowOf(item);
		if (row.waitMs !== undefined) searchable.expect(item, part, publishedOf(row, part, row.waitMs));
		return [output];
	}

	async function waitForPart(item: number, part: number): Promise<IDataObject | undefined> {
		const answer = await searchable.wait(item, part);
		if (answer && !answer.searchable)
			run.warn('Some messages are stored but not known to be searchable: see "searchable_reason".');
		return answer;
	}

	return {
		...storing,
		output: inputRules(run, ledger),
		async work() {
			await begin();
			await run.list.map(publishPart, (item) => rowOf(item).texts.length);
			// All items are published before any is waited for, so the index lag is paid once.
			await run.list.amend(waitForPart);
		},
	};
}

export const publish: Operation = {
	resource: 'message',
	menu: {
		name: 'Publish',
		value: 'publish',
		action: 'Publish a message for later search',
		description:
			'Store a short text so that it can be found by meaning. It becomes searchable after a short delay, and cannot be changed or deleted.',
	},
	form: publishForm,
	start,
};

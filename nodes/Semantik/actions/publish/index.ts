import type { ItemRunner, Operation, Run } from '../operation';
import { publishForm } from './form';
import { inputRules } from './keptInput';
import { publishedOf, publisher } from './publisher';
import { Searchable } from './searchable';

function start(run: Run): ItemRunner {
	const { ledger, ...storing } = publisher(run);
	const searchable = new Searchable(run);
	return {
		...storing,
		...inputRules(run, ledger),
		async run(item, part) {
			const output = await storing.run(item, part);
			const row = ledger.rows.get(item)!;
			if (row.waitMs !== undefined)
				searchable.expect(item, part, publishedOf(row, part, row.waitMs));
			return output;
		},
		// All items are published before any is waited for, so the index lag is paid once.
		async finish(item, part, [output]) {
			const answer = await searchable.wait(item, part);
			Object.assign(output, answer);
			if (answer && !answer.searchable)
				run.warn(
					'Some messages are stored but not known to be searchable: see "searchable_reason".',
				);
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

import type { IDataObject } from 'n8n-workflow';
import { optionalNumber } from '../fields/field';
import { optionsPart } from '../fields/form';
import { semqlField } from '../fields/query';
import { CONCURRENCY, type Operation, type Run } from './operation';

const QUERY = semqlField({ description: 'The SemQL query to check. It is not run.' });

const CURSOR = optionalNumber({
	displayName: 'Cursor',
	name: 'cursor',
	type: 'number',
	typeOptions: { minValue: 0 },
	default: 0,
	description: 'The place in the query to suggest completions for, in bytes from its start',
}).inOptions();

async function validateItem({ parameters, send }: Run, item: number): Promise<IDataObject[]> {
	const query = QUERY.read(parameters, item);
	const wanted = CURSOR.read(parameters, item);
	// A cursor in the white space that was trimmed from the end is at the end.
	const cursor = wanted && Math.min(wanted, Buffer.byteLength(query));
	return [await send(item, undefined, (client) => client.lint({ query, cursor }))];
}

export const validate: Operation = {
	resource: 'query',
	menu: {
		name: 'Validate',
		value: 'validate',
		action: 'Validate a query',
		description: 'Check a SemQL query, and get the line and column of each mistake',
	},
	form: [QUERY, optionsPart([CURSOR, CONCURRENCY])],
	start: (run) => ({ work: async () => await run.list.map((item) => validateItem(run, item)) }),
};

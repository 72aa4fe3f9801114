import type { IDataObject, INodeProperties } from 'n8n-workflow';
import { optionsField } from '../fields/layout';
import { readSemql, semqlField } from '../fields/query';
import { readNumber } from '../fields/values';
import { concurrencyOption, type Operation, type Run } from './operation';

const fields: INodeProperties[] = [
	{ ...semqlField, description: 'The SemQL query to check. It is not run.' },
	optionsField([
		{
			displayName: 'Cursor',
			name: 'cursor',
			type: 'number',
			typeOptions: { minValue: 0 },
			default: 0,
			description: 'The place in the query to suggest completions for, in bytes from its start',
		},
		concurrencyOption,
	]),
];

async function validateItem({ parameters, client }: Run, item: number): Promise<IDataObject[]> {
	const query = readSemql(parameters, item);
	const field = { path: 'options.cursor', label: 'Cursor', min: 0, max: Infinity, whole: true };
	const wanted = readNumber(parameters, field, item);
	// A cursor in the white space that was trimmed from the end is at the end.
	const cursor = wanted && Math.min(wanted, Buffer.byteLength(query));
	return [await client.lint({ query, cursor })];
}

export const validate: Operation = {
	fields,
	start: (run) => ({ run: async (item) => await validateItem(run, item) }),
};

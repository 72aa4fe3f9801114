import { excerpt } from '../api/errors';
import { attempt } from '../host/files';
import { pickField } from '../host/inputFields';
import { isBlank, scalarText } from '../host/values';
import type { ItemRunner, Run } from './operation';

// How an error names the rows of a list. Rows count from 1, as in a table.

const QUOTED_CHARACTERS = 40;

/** Numbers, which are in order, such as `rows 1-4, 8`. */
export function numberList(noun: string, numbers: number[]): string {
	const starts = numbers.filter((each, index) => numbers[index - 1] !== each - 1);
	const ends = numbers.filter((each, index) => numbers[index + 1] !== each + 1);
	const list = starts.map((start, i) => (start === ends[i] ? `${start}` : `${start}-${ends[i]}`));
	return `${noun}${numbers.length === 1 ? '' : 's'} ${list.join(', ')}`;
}

export const rowList = (items: number[]): string =>
	numberList(
		'row',
		items.map((item) => item + 1),
	);

/** The row's own `id`, such as that of a Data Table. */
export function idOf({ items }: Run, item: number): string | number | undefined {
	const id = attempt(() => pickField(items[item].json, 'id', 'id'));
	if (isBlank(id)) return undefined;
	return typeof id === 'number' ? id : scalarText(id);
}

/** n8n shows an error's description as HTML, where a user's `<` would begin a tag. */
const quoted = (text: string): string =>
	excerpt(text.slice(0, 1000).trim().replace(/\s+/g, ' '), QUOTED_CHARACTERS).replaceAll('<', '‹');

/** Such as `Row 12 (id 40, "Where is my parcel?")`. */
export function rowName(run: Run, runner: ItemRunner | undefined, item: number): string {
	const [id, text] = [idOf(run, item), attempt(() => runner?.textOf?.(item))];
	const marks = [id !== undefined && `id ${quoted(String(id))}`, text && `"${quoted(text)}"`];
	const known = marks.filter(Boolean).join(', ');
	return `Row ${item + 1}${known && ` (${known})`}`;
}

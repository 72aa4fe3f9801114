import { excerpt } from '../../api/errors';
import { cutAtBreak } from '../../host/cutText';
import { attempt } from '../../host/files';
import { pickField, requireField } from '../../host/inputFields';
import { asSeen } from '../../host/looseText';
import { Problem } from '../../host/problem';
import { isBlank } from '../../host/values';
import type { Run } from '../operation';
import { readText } from '../publish/message';
import { LABEL, LABEL_FIELD, LABEL_SOURCE, RAW_TEXT, toLabel } from './form';
import { keyOf, MOST_TEXT_BYTES } from './format';
import { ownWords, startOf } from './mail/ownWords';

// Reads one row of a table, or one ticket: its text and its label.

/** More than a mail server lets through, once the attachments are gone. */
const LONGEST_TEXT_BYTES = 20_000_000;
/** A Data Table and a sheet add these to every row, an empty one too. */
const BOOKKEEPING = ['id', 'createdAt', 'updatedAt', 'row_number'];

export interface RowText {
	/** What is taught or classified: the sender's own words, or as much of their start as a query takes. */
	text: string;
	/** The same for two rows only if all their own words are the same. */
	key: string;
	isCut: boolean;
	/** The text as the item has it. */
	given: string;
}

export function readRowText(run: Run, item: number): RowText {
	const given = readText(run, item).trim();
	const bytes = Buffer.byteLength(given);
	if (bytes > LONGEST_TEXT_BYTES) {
		throw new Problem(
			`Text is ${Math.ceil(bytes / 1e6)} MB; this operation takes up to ${LONGEST_TEXT_BYTES / 1e6} MB`,
			'Give it the text of the mail without its attachments, or only the start of the text.',
		);
	}
	const { words, unread } = RAW_TEXT.read(run.parameters, item) ? startOf(given) : ownWords(given);
	const text = cutAtBreak(words, MOST_TEXT_BYTES).trim();
	return { text, key: keyOf(words, unread), isCut: text !== words || !!unread, given };
}

export function readLabel({ parameters, items }: Run, item: number): string {
	if (LABEL_SOURCE.read(parameters) === 'field') {
		const name = LABEL_FIELD.read(parameters, item);
		const value = requireField(items, item, name, LABEL_FIELD.label);
		return toLabel(value, `The field "${excerpt(name)}"`);
	}
	const label = LABEL.read(parameters, item);
	if (parameters.isExpression(LABEL.path)) return label;
	if (pickField(items[item].json, label, LABEL.label) === undefined) return label;
	throw new Problem(
		`Label is "${excerpt(label)}", which is the name of an input field, so every row would get that word as its label`,
		'To take each label from that field, set Label Source to Input Field, and put the name into Label Field.',
	);
}

/** A row of a table that has no cell filled. An item without fields is none if the form has the text. */
function isEmptyRow(run: Run, item: number): boolean {
	const cells = Object.entries(run.items[item].json);
	return (
		cells.every(([name, value]) => isBlank(value) || BOOKKEEPING.includes(name)) &&
		attempt(() => readText(run, item)) === undefined
	);
}

/** Passes the item over if it is an empty row, and says whether it did. A list of only such rows is refused row by row. */
export function passesOver(run: Run, item: number): boolean {
	const { items, parameters, list } = run;
	const hasFilledRow = (): boolean => items.some((_, each) => !isEmptyRow(run, each));
	if (!isEmptyRow(run, item) || !parameters.remember(passesOver, hasFilledRow)) return false;
	list.passOver(item);
	return true;
}

/** Decoding puts U+FFFD for each letter that it cannot read, and a stored example cannot be mended. */
export function checkEncoding(text: string, what: 'text' | 'label'): void {
	const place = text.indexOf('\uFFFD');
	if (place < 0) return;
	const around = asSeen(text.slice(Math.max(0, place - 10), place + 10).toWellFormed());
	throw new Problem(
		`The ${what} has lost a letter ("${around}"), because its file was not saved as UTF-8`,
		'Save the file again as "CSV UTF-8", or set Encoding in Extract From File. Then load it again.',
	);
}

import type { IDataObject } from 'n8n-workflow';
import { excerpt } from '../../api/errors';
import type { OutputRules, Run } from '../operation';
import { without } from '../output';
import type { Ledger } from './ledger';

/** The fields that only a stored item has in the output. */
const RECEIPT_FIELDS = ['message_id', 'epoch', 'seq', 'searchable', 'searchable_reason'];

const bytesOf = (value: unknown): number =>
	Buffer.byteLength(typeof value === 'string' ? value : (JSON.stringify(value) ?? ''));

/** For Include Input Fields: no item may look both stored and failed, and the later parts of a text do not repeat all of it. */
export function inputRules({ items, warn }: Run, ledger: Ledger): OutputRules {
	let later = { item: -1, kept: {} };

	function first(item: number): IDataObject {
		const { json } = items[item];
		if (!Object.hasOwn(json, 'error')) return json;
		warn(
			'The input\'s field "error" is left out of items that were stored. To keep it, rename it in an earlier step.',
		);
		return without(json, ['error']);
	}

	function keeps(item: number, part: number): IDataObject {
		if (part === 0) return first(item);
		if (later.item !== item) {
			const json = first(item);
			const { partBytes } = ledger.rows.get(item)!;
			const large = Object.keys(json).filter((name) => bytesOf(json[name]) > partBytes);
			for (const name of large)
				warn(
					`The input's field "${excerpt(name)}" is larger than a part, so only the first part has it.`,
					'info',
				);
			later = { item, kept: without(json, large) };
		}
		return later.kept;
	}

	return {
		keeps,
		misleading: (item) => RECEIPT_FIELDS.filter((name) => Object.hasOwn(items[item].json, name)),
	};
}

import { looseText } from '../../host/looseText';
import { Problem } from '../../host/problem';
import type { ItemRunner, Operation, Run } from '../operation';
import { idOf } from '../rowNames';
import { askers, type Answer } from './ask';
import { confusionPicture } from './confusionPicture';
import { evaluate, type CheckedRow } from './evaluation';
import { exampleForm, labelFields, minimumOptions, readMinimums } from './form';
import { nearCopyFinder } from './nearCopies';
import { passesOver, readLabel, readRowText, type RowText } from './row';

function start(run: Run): ItemRunner {
	const { list } = run;
	const asking = askers(run);
	const nearCopiesOf = nearCopyFinder();
	/** By item. */
	const read = new Map<number, RowText & { label: string }>();
	const answers = new Map<number, Answer>();
	/** Each label as the rows first spell it. */
	const spellings = new Map<string, string>();
	function spelled(label: string): string {
		if (!spellings.has(looseText(label))) spellings.set(looseText(label), label);
		return spellings.get(looseText(label))!;
	}

	function checkRow(item: number): void {
		if (passesOver(run, item)) return;
		const [first = item] = read.keys();
		if (asking.of(item) !== asking.of(first))
			throw new Problem(
				'The rows name different sets of examples',
				'Check one Examples Namespace and Example Set at a time.',
			);
		read.set(item, { label: spelled(readLabel(run, item)), ...readRowText(run, item) });
	}

	function checkedRow(item: number): CheckedRow {
		const [{ text, label }, { vote, nearCopies }] = [read.get(item)!, answers.get(item)!];
		return {
			row: item + 1,
			id: idOf(run, item),
			text,
			label,
			vote: vote && { ...vote, label: spelled(vote.label) },
			hasNearCopies: !!nearCopies,
		};
	}

	return {
		check: checkRow,
		async work() {
			readMinimums(run, 0);
			await list.map(async (item) => {
				const row = read.get(item)!;
				answers.set(item, await asking.of(item).ask(row, nearCopiesOf(row.text)));
				return [];
			});
			asking.checkSomeAnswered([...answers.values()]);
		},
		textOf: (item) => readRowText(run, item).text,
		output: {
			summary() {
				const rows = list.going.map(checkedRow);
				const minimums = readMinimums(run, 0);
				// With a `fileType` of text, the editor would show it in a frame of only 300 by 150 pixels.
				const confusions = {
					data: Buffer.from(confusionPicture(rows, minimums)).toString('base64'),
					mimeType: 'text/plain',
					fileName: 'confusions.txt',
					fileExtension: 'txt',
				};
				return { json: evaluate(rows, minimums), binary: { confusions } };
			},
		},
	};
}

export const check: Operation = {
	resource: 'example',
	menu: {
		name: 'Check',
		value: 'check',
		action: 'Check how well the examples classify',
		description:
			'Classify labelled rows, each without its own example and near copies, and tell how often that is right and what to change. Nothing is stored.',
	},
	form: exampleForm(labelFields, minimumOptions),
	start,
};

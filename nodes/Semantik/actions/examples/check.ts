import { looseName } from '../../host/paths';
import { Problem } from '../../host/problem';
import type { ItemRunner, Operation, Run } from '../operation';
import { askExamples } from './ask';
import { confusionPicture } from './confusionPicture';
import { evaluate, type Judged } from './evaluation';
import { ExampleSet } from './exampleSet';
import { exampleForm, LABEL, minimumOptions, readExampleText, readMinimums } from './form';

function start(run: Run): ItemRunner {
	const setOf = ExampleSet.ofItems(run);
	const judged: Judged[] = [];
	/** Each label as the rows first spell it. */
	const spellings = new Map<string, string>();
	function spelled(label: string): string {
		if (!spellings.has(looseName(label))) spellings.set(looseName(label), label);
		return spellings.get(looseName(label))!;
	}
	function read(item: number): Omit<Judged, 'vote'> {
		const label = spelled(LABEL.read(run.parameters, item));
		if (setOf(item) !== setOf(0))
			throw new Problem(
				'The rows name different sets of examples',
				'Check one Examples Namespace and Example Set at a time.',
			);
		return { row: item + 1, text: readExampleText(run, item).text, label };
	}

	return {
		check: async (item) => void read(item),
		prepare: async () => void readMinimums(run, 0),
		async run(item) {
			const row = read(item);
			const { vote } = await askExamples(run, setOf(item), row.text, true);
			judged[item] = { ...row, vote };
			return [];
		},
		summary() {
			const rows = judged.filter(Boolean).map(({ vote, ...row }) => ({
				...row,
				vote: vote && { ...vote, label: spelled(vote.label) },
			}));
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
	};
}

export const check: Operation = {
	resource: 'example',
	menu: {
		name: 'Check',
		value: 'check',
		action: 'Check how well the examples classify',
		description:
			'Classify labelled rows, each without its own example, and tell how often that is right and what to change. Nothing is stored.',
	},
	form: exampleForm([LABEL], minimumOptions),
	start,
};

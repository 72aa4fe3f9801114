import type { ItemRunner, Operation, Run } from '../operation';
import { askExamples } from './ask';
import { ExampleSet } from './exampleSet';
import { exampleForm, minimumOptions, readExampleText, readMinimums } from './form';
import { isSure } from './vote';

/** Fields of the input that would make an item which failed look as if it had been classified. */
const VERDICT_FIELDS = ['label', 'best_guess', 'confidence', 'nearest_example', 'score'];

function start(run: Run): ItemRunner {
	const setOf = ExampleSet.ofItems(run);
	return {
		keepsInput: !run.asTool,
		misleading: (item) =>
			VERDICT_FIELDS.filter((name) => Object.hasOwn(run.items[item].json, name)),
		async run(item) {
			const { text, isCut } = readExampleText(run, item);
			const minimums = readMinimums(run, item);
			const { vote, isTaught, reason } = await askExamples(run, setOf(item), text);
			return [
				{
					label: vote && (isTaught || isSure(vote, minimums)) ? vote.label : null,
					best_guess: vote?.label ?? null,
					confidence: vote?.confidence ?? 0,
					nearest_example: vote?.nearest.text ?? null,
					score: vote?.nearest.score ?? null,
					...(reason && { reason }),
					...(isCut && { text_cut: true }),
				},
			];
		},
	};
}

export const classify: Operation = {
	resource: 'message',
	menu: {
		name: 'Classify',
		value: 'classify',
		action: 'Classify a message by taught examples',
		description:
			'Give a text the label of the examples that are most like it, or null if that is unsure. The text is not stored.',
	},
	form: exampleForm([], minimumOptions),
	start,
};

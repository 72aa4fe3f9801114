import type { IDataObject } from 'n8n-workflow';
import { optionalField } from '../../fields/field';
import { toTrimmed } from '../../host/values';
import type { ItemRunner, Operation, Run } from '../operation';
import { without } from '../output';
import { askers, type Answer } from './ask';
import { exampleForm, minimumOptions, readMinimums } from './form';
import { passesOver, readRowText } from './row';
import { isSure } from './vote';

const RESULT_FIELD = optionalField(
	{
		displayName: 'Put Result in Field',
		name: 'resultField',
		type: 'string',
		noDataExpression: true,
		default: '',
		placeholder: 'e.g. urgency',
		description:
			'The name of one field for the whole result, so that a second Classify does not replace that of the first',
	},
	toTrimmed,
).inOptions();

const VERDICT_FIELDS = ['label', 'best_guess', 'confidence', 'nearest_example', 'score'];
/** Only some results have these, so those of an earlier Classify would pass for this one's. */
const OCCASIONAL_FIELDS = ['reason', 'judged_text', 'text_cut'];

function start(run: Run): ItemRunner {
	const { items, list, parameters, asTool } = run;
	const asking = askers(run);
	const answers: Answer[] = [];
	const resultField = (): string | undefined => RESULT_FIELD.read(parameters);
	const staleFields = (item: number): string[] =>
		!resultField() && 'best_guess' in items[item].json ? OCCASIONAL_FIELDS : [];

	async function classifyItem(item: number): Promise<IDataObject[]> {
		const row = readRowText(run, item);
		const minimums = readMinimums(run, item);
		const answer = await asking.of(item).ask(row);
		answers.push(answer);
		const { vote, isTaught, reason } = answer;
		const verdict = {
			label: vote && (isTaught || isSure(vote, minimums)) ? vote.label : null,
			best_guess: vote?.label ?? null,
			confidence: vote?.confidence ?? 0,
			// An agent's model must not be given another customer's text.
			...(!asTool && { nearest_example: vote?.nearest.text ?? null }),
			score: vote?.nearest.score ?? null,
			...(reason && { reason }),
			...(row.text !== row.given && { judged_text: row.text }),
			...(row.isCut && { text_cut: true }),
		};
		const field = resultField();
		return [field ? { [field]: verdict } : verdict];
	}

	return {
		check: (item) => passesOver(run, item),
		async work() {
			await list.map(classifyItem);
			asking.checkSomeAnswered(answers);
		},
		textOf: (item) => readRowText(run, item).text,
		output: {
			keepsInput: !asTool,
			keeps: (item) => without(items[item].json, staleFields(item)),
			misleading(item) {
				const field = resultField();
				const names = field ? [field] : [...VERDICT_FIELDS, ...staleFields(item)];
				return names.filter((name) => Object.hasOwn(items[item].json, name));
			},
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
			'Give a text the label of the examples that are most like it, or null if that is unsure. The text is not stored as a message.',
	},
	form: exampleForm([], [...minimumOptions, RESULT_FIELD]),
	start,
};

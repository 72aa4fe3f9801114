import type { IDataObject } from 'n8n-workflow';
import { excerpt } from '../../api/errors';
import { groupBy } from '../../api/groupBy';
import { notice } from '../../fields/form';
import { attempt } from '../../host/files';
import { looseText } from '../../host/looseText';
import { Problem } from '../../host/problem';
import { hasWords } from '../../host/values';
import type { ItemRunner, Operation, Run } from '../operation';
import { checkTextFields } from '../publish/misspellings';
import { UNSEARCHABLE } from '../publish/searchable';
import { ExampleSet } from './exampleSet';
import { exampleForm, labelFields } from './form';
import { MOST_TEXT_BYTES } from './format';
import { checkEncoding, passesOver, readLabel, readRowText } from './row';
import { teachSet, type Row, type Taught } from './teaching';
import { summaryOfForget, summaryOfTeach } from './teachSummary';
import { checkGetsAllRows, WHOLE_SET } from './wholeSet';

/** Teach and Forget. All rows are read before anything is stored. */
function start(run: Run, forgets: boolean): ItemRunner {
	const { list, parameters, warn } = run;
	const setOf = ExampleSet.ofItems(run);
	/** By item. A row is here as soon as its text is read, also if it is then refused. */
	const rows = new Map<number, Row & { set: ExampleSet }>();
	/** For each example of each set: its first row, and the refusal if the rows disagree. */
	const firstRows = new Map<string, { row: Row; conflict?: Problem }>();
	const taught: Taught[] = [];

	function checkOneLabel(set: ExampleSet, row: Row): void {
		const first = firstRows.get(set.id + row.key) ?? { row };
		firstRows.set(set.id + row.key, first);
		const [label, other] = [first.row.label!, row.label!];
		if (looseText(label) !== looseText(other)) {
			first.conflict ??= new Problem(
				`Rows ${first.row.item + 1} and ${row.item + 1} have the same text, with the labels "${excerpt(label)}" and "${excerpt(other)}"`,
				'Give both the same label, or remove one of them.',
			);
		}
		if (first.conflict) throw first.conflict;
	}

	function check(item: number): void {
		if (passesOver(run, item)) return;
		const row: Row & { set: ExampleSet } = { ...readRowText(run, item), item, set: setOf(item) };
		if (!forgets) checkEncoding(row.text, 'text');
		rows.set(item, row);
		if (forgets) return;
		row.label = readLabel(run, item);
		checkEncoding(row.label, 'label');
		checkOneLabel(row.set, row);
		if (row.isCut)
			warn(`Of a text that is over ${MOST_TEXT_BYTES} bytes, only the start is stored.`);
	}

	function warnOfNamespace(set: ExampleSet): void {
		const own = attempt(() => run.connection(set.item).target(set.item).namespace);
		if (own?.toLowerCase() === set.target.namespace.toLowerCase())
			warn(
				"Examples Namespace is the credential's own namespace. Messages that are published there crowd the examples out, and the examples start your triggers.",
			);
	}

	async function work(): Promise<void> {
		const isWholeSet = !forgets && !run.asTool && WHOLE_SET.read(parameters);
		if (isWholeSet) await checkGetsAllRows(run);
		if (!forgets) checkTextFields(run, run.context.getMode() === 'manual');
		const hasUnknownRow = list.outcomes.some(({ failure }, item) => failure && !rows.has(item));
		for (const { item, set, key } of rows.values()) {
			// Under Continue, the rows before the one that disagreed are refused too.
			const conflict = firstRows.get(set.id + key)?.conflict;
			if (conflict) list.fail(item, conflict);
		}
		for (const [set, all] of groupBy(rows.values(), (row) => row.set)) {
			const usable = all.filter(({ item, text }) => list.isGoing(item) && hasWords(text));
			if (usable.length === 0 || run.signal.aborted) continue;
			if (!forgets) warnOfNamespace(set);
			const whole = { keys: new Set(all.map(({ key }) => key)), hasUnknownRow };
			await teachSet(set, usable, isWholeSet ? whole : undefined).then(
				(result) => taught.push(result),
				(error: unknown) => {
					if (!run.context.continueOnFail()) throw error;
					for (const { item } of usable) list.fail(item, error);
				},
			);
		}
	}

	function summary(): IDataObject {
		const outcomes = taught.flatMap(({ ofRows, others }) => [
			...[...ofRows].flatMap(([item, outcome]) => (list.isGoing(item) ? outcome : [])),
			...others,
		]);
		const skipped = list.going.map((item) => rows.get(item)!).filter(({ text }) => !hasWords(text));
		if (forgets) {
			const json = summaryOfForget([...outcomes, ...skipped]);
			if (json.forgotten === 0)
				warn(
					'Nothing was forgotten: the set has no example with this text. Get Many lists its texts.',
				);
			return json;
		}
		if (skipped.length > 0) warn('Some rows could not be taught: see "skipped".');
		return {
			...summaryOfTeach(outcomes, new Set(taught.flatMap(({ labelsBefore }) => labelsBefore))),
			skipped: skipped.map(({ item, text }) => ({ row: item + 1, text, reason: UNSEARCHABLE })),
		};
	}

	return {
		check,
		work,
		output: { summary: () => ({ json: summary() }) },
		textOf: (item) => readRowText(run, item).text,
		failed: async (isBadRow) => ({
			rowsBefore: 0,
			details: isBadRow
				? 'Nothing was stored.'
				: 'When that is mended, run the node again: it stores only what is missing.',
		}),
	};
}

export const teach: Operation = {
	resource: 'example',
	menu: {
		name: 'Teach',
		value: 'teach',
		action: 'Teach an example',
		description: 'Store a text with its label for Classify to learn from, or correct its label',
	},
	form: [
		WHOLE_SET,
		notice(
			'teachNotice',
			'Each example is stored in Semantik, and cannot be deleted. Leave personal data out of it.',
		),
		...exampleForm(labelFields),
	],
	start: (run) => start(run, false),
};

export const forget: Operation = {
	resource: 'example',
	menu: {
		name: 'Forget',
		value: 'forget',
		action: 'Forget an example',
		description: 'Stop Classify from using an example. Its text stays stored.',
	},
	form: exampleForm([]),
	start: (run) => start(run, true),
};

import type { IDataObject } from 'n8n-workflow';
import { numberField } from '../../fields/field';
import { optionsPart } from '../../fields/form';
import { Problem } from '../../host/problem';
import { counted } from '../../host/words';
import { unlistedLabels } from '../../saved/examples';
import type { ItemRunner, Operation, Run } from '../operation';
import { LIMIT_ENTRY, RETURN_ALL } from '../search';
import { hasUnlisted, livingIn, readCatalogue } from './catalogue/catalogue';
import { ExampleSet } from './exampleSet';
import { EXAMPLES_NAMESPACE, setOptions } from './form';

const LIMIT = numberField({
	...LIMIT_ENTRY,
	hint: undefined,
	displayOptions: { show: { returnAll: [false] } },
});

const UNLISTED =
	'Examples that version 0.5.0 taught are not listed until Teach has met them again. Teach your table once more.';

/** The living examples of a set, with the latest first. */
async function examplesOf(set: ExampleSet, limit: number): Promise<IDataObject[]> {
	const { warn } = set.run;
	const catalogue = await readCatalogue(set);
	if (catalogue.latest.size === 0) {
		// An empty list would pass for the export of the set.
		if ((await unlistedLabels(set)).length === 0) throw set.neverTaught;
		throw new Problem(`The set "${set.name}" cannot be listed yet`, UNLISTED);
	}
	if (hasUnlisted(catalogue)) warn(UNLISTED);
	if (catalogue.unfinished.length > 0)
		warn(
			'A Teach or Forget has not finished, so Classify may not know all of this yet. If it has failed, run it again.',
		);
	const living = livingIn(catalogue).sort(
		(a, b) => b.taughtAt - a.taughtAt || (a.text < b.text ? -1 : 1),
	);
	if (living.length > limit)
		warn(`The set has ${counted(living.length, 'example')}. Return All gives them all.`);
	return living.slice(0, limit).map(({ text, label, taughtAt }) => ({
		text,
		label,
		taught_at: new Date(taughtAt).toISOString(),
	}));
}

function start(run: Run): ItemRunner {
	const { parameters, list } = run;
	const setOf = ExampleSet.ofItems(run);
	/** A set is listed once, however many items name it. */
	const listed = new Set<ExampleSet>();
	async function listSet(item: number): Promise<IDataObject[]> {
		const set = setOf(item);
		const limit = RETURN_ALL.read(parameters, item) ? Infinity : LIMIT.read(parameters, item);
		if (listed.has(set)) return [];
		listed.add(set);
		return await examplesOf(set, limit);
	}
	return { work: async () => await list.map(listSet) };
}

export const getAll: Operation = {
	resource: 'example',
	menu: {
		name: 'Get Many',
		value: 'getAll',
		action: 'Get many examples',
		description: 'List the examples that Classify uses, each with its label',
	},
	form: [EXAMPLES_NAMESPACE, RETURN_ALL, LIMIT, optionsPart(setOptions)],
	start,
};

import { groupBy } from '../../api/groupBy';
import { looseText } from '../../host/looseText';
import { counted } from '../../host/words';
import { unlistedLabels } from '../../saved/examples';
import { livingIn, readCatalogue, type Catalogue } from './catalogue/catalogue';
import { Change, entriesInWork } from './catalogue/change';
import type { ExampleSet } from './exampleSet';
import type { Version } from './format';
import { planVersions, type Lesson } from './plan';
import type { RowText } from './row';
import type { Outcome } from './teachSummary';
import { findsUnlisted, findUnlisted } from './unlisted';
import { checkKeepsHalf } from './wholeSet';

/** A row of Teach, or without a label one of Forget. */
export type Row = RowText & { item: number; label?: string };

/** For Rows Are the Whole Set. */
export interface WholeSet {
	/** The keys of all rows, the refused ones too. */
	keys: Set<string>;
	/** A row's text could not be read, so any example may be that row's. */
	hasUnknownRow: boolean;
}

/** What a run has done to one set. */
export interface Taught {
	/** By item. */
	ofRows: Map<number, Outcome>;
	/** The examples that were forgotten because no row has them. */
	others: Outcome[];
	labelsBefore: string[];
}

/** The examples that no row has, to be forgotten. Throws if they are too many. */
function notAmongRows(
	set: ExampleSet,
	catalogue: Catalogue,
	rows: Row[],
	whole: WholeSet,
): Version[] {
	const living = livingIn(catalogue);
	const others = living.filter(({ key }) => !whole.keys.has(key));
	if (others.length > 0 && whole.hasUnknownRow) {
		set.run.warn(
			`No row has ${counted(others.length, 'example')} of the set, but a refused row may be meant for any of them. Nothing is forgotten until that row is mended or removed.`,
		);
		return [];
	}
	const added = new Set(
		rows.map(({ key }) => key).filter((key) => !catalogue.latest.get(key)?.label),
	);
	checkKeepsHalf(living.length, living.length - others.length + added.size);
	return others;
}

/** Searches for the rows among the unlisted examples. A row whose search fails is left out. */
async function unlistedOf(
	set: ExampleSet,
	catalogue: Catalogue,
	rows: Row[],
): Promise<{ byKey: Map<string, Version>; wholeMails: Map<Row, Version> }> {
	const [byKey, wholeMails] = [new Map<string, Version>(), new Map<Row, Version>()];
	await set.run.loop.all(rows, async (row) => {
		try {
			const { own, whole } = await findUnlisted(set, catalogue, row);
			if (whole) wholeMails.set(row, whole);
			for (const version of [own, whole]) if (version) byKey.set(version.key, version);
		} catch (error) {
			set.run.list.fail(row.item, error);
		}
	});
	return { byKey, wholeMails };
}

/** Brings one set to what the rows ask, and waits until Classify sees it. A row whose version is not stored fails. */
export async function teachSet(set: ExampleSet, allRows: Row[], whole?: WholeSet): Promise<Taught> {
	const { list, warn } = set.run;
	const catalogue = await readCatalogue(set);
	const { latest, stored, unfinished } = catalogue;
	const hasUnlisted = await findsUnlisted(set, catalogue, allRows, !!allRows[0].label);
	const unlisted = await unlistedOf(set, catalogue, hasUnlisted ? allRows : []);
	const rows = allRows.filter(({ item }) => list.isGoing(item));
	const others = whole ? notAmongRows(set, catalogue, rows, whole) : [];
	const labelsBefore = [
		...[...stored.values()].flatMap(({ label }) => label ?? []),
		...(hasUnlisted ? await unlistedLabels(set) : []),
	];

	const forgetting = [...others, ...unlisted.wholeMails.values()];
	const lessons = new Map<string, Lesson>([
		...forgetting.map(({ key, text }): [string, Lesson] => [key, { key, text }]),
		...rows.map((row): [string, Lesson] => [row.key, row]),
	]);
	const takenOver = unfinished.filter(({ id }) => !entriesInWork.has(id));
	const leftOver = new Set(takenOver.flatMap((entry) => entry.versions!.map(({ key }) => key)));
	const holdings = { latest, stored, unlisted: unlisted.byKey, hasUnlisted, leftOver };
	const { versions, spellings } = planVersions(holdings, [...lessons.values()], Date.now());

	const change = new Change(set, catalogue, versions, takenOver);
	const rowsByKey = groupBy(rows, ({ key }) => key);
	const errorsOfNoRow: unknown[] = [];
	await change.store(({ key }, error) => {
		if (!rowsByKey.has(key)) errorsOfNoRow.push(error);
		for (const { item } of rowsByKey.get(key) ?? []) list.fail(item, error);
	});
	if (errorsOfNoRow.length > 0) throw errorsOfNoRow[0];
	if (rows.some(({ item }) => list.isGoing(item))) await change.searchable();

	if (versions.some(({ isOnlyLabel }) => isOnlyLabel) && !hasUnlisted)
		warn('The set has only one label. Classify needs examples of a second one too.');
	function outcomeOf(row: Row): Outcome {
		const { key, text, label } = row;
		const after = label && spellings.get(looseText(label));
		if (after !== label) warn(`The rows spell one label in several ways. It is now "${after}".`);
		// A row that repeats an earlier one changes nothing.
		if (rowsByKey.get(key)![0] !== row) return { text, before: after, after };
		// Forget also finds what another run is only about to store.
		const listed = label || !latest.get(key)?.label ? stored.get(key) : latest.get(key);
		const before =
			(listed ?? unlisted.byKey.get(key))?.label ?? unlisted.wholeMails.get(row)?.label;
		return { text, before, after };
	}
	return {
		ofRows: new Map(rows.map((row) => [row.item, outcomeOf(row)])),
		others: others.map(({ text, label }) => ({ text, before: label })),
		labelsBefore,
	};
}

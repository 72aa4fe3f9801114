import { sleep } from '../../api/clock';
import { excerpt, stoppedError } from '../../api/errors';
import { backoffMs, REQUEST_RETRY } from '../../api/retry';
import { notice } from '../../fields/form';
import { looseName } from '../../host/paths';
import { Problem } from '../../host/problem';
import { hasWords } from '../../host/values';
import type { ItemRunner, Operation, Run } from '../operation';
import { UNSEARCHABLE } from '../publish/searchable';
import { ExampleSet, isSameText, type Version } from './exampleSet';
import { exampleForm, LABEL, MOST_TEXT_BYTES, readExampleText } from './form';

/** The node waits this long for Semantik to make its changes searchable. */
const WAIT_MS = 120_000;

/** What one row asks for, and what becomes of it. */
interface Lesson {
	item: number;
	set: ExampleSet;
	text: string;
	/** Absent for Forget. */
	label?: string;
	previous?: Version;
	isUnsearchable?: boolean;
	/** The time of the version that this run has stored. */
	taughtAt?: number;
}

const isSameLabel = (a?: string, b?: string): boolean => looseName(a ?? '') === looseName(b ?? '');

/** The latest version of a lesson's text. `unsearchable` if a search could never show it. */
async function latestOf({ set, text }: Lesson): Promise<Version | 'unsearchable' | undefined> {
	// The versions of a text are its nearest, so a page has them all unless it ends among them.
	const found =
		hasWords(text) && (await set.near(text, (_, last) => !isSameText(last.content ?? '', text)));
	return found ? found.versions.find((each) => isSameText(each.text, text)) : 'unsearchable';
}

/** Teach and Forget. All rows are read, then looked up, and only then stored. */
class Teaching implements ItemRunner {
	/** By item. A row that repeats an earlier one has none. */
	private readonly lessons = new Map<number, Lesson>();
	private readonly lessonsByText = new Map<ExampleSet, Map<string, Lesson>>();
	/** Why a row is refused, by item. Under Continue On Fail the other rows are taught. */
	private readonly refusals = new Map<number, unknown>();
	/** For each label that this run adds to a set: the storing of its marker. */
	private readonly newLabels = new Map<ExampleSet, Map<string, Promise<void>>>();
	private readonly setOf: (item: number) => ExampleSet;
	private rowsRead = 0;
	private waitUntil = Infinity;

	constructor(
		private readonly ownRun: Run,
		private readonly forgets: boolean,
	) {
		this.setOf = ExampleSet.ofItems(ownRun);
	}

	async check(item: number): Promise<void> {
		const { ownRun: run } = this;
		this.rowsRead = item + 1;
		const { text, isCut } = readExampleText(run, item);
		const label = this.forgets ? undefined : LABEL.read(run.parameters, item);
		const set = this.setOf(item);
		if (isCut)
			run.warn(`Of a text that is over ${MOST_TEXT_BYTES} bytes, only the start is the example.`);
		const byText = this.lessonsByText.get(set) ?? new Map<string, Lesson>();
		this.lessonsByText.set(set, byText);
		const first = byText.get(looseName(text));
		if (!first) {
			const lesson = { item, set, text, label };
			byText.set(looseName(text), lesson);
			this.lessons.set(item, lesson);
		} else if (!isSameLabel(first.label, label)) {
			const conflict = new Problem(
				`Rows ${first.item + 1} and ${item + 1} have the same text, with the labels "${excerpt(first.label!)}" and "${excerpt(label!)}"`,
				'Give both the same label, or remove one of them.',
			);
			this.refusals.set(first.item, conflict);
			this.lessons.delete(first.item);
			throw conflict;
		} else if (this.refusals.has(first.item)) throw this.refusals.get(first.item);
	}

	async prepare(): Promise<void> {
		const { loop, items } = this.ownRun;
		await loop.each(
			items.length,
			(item) =>
				item < this.rowsRead || this.check(item).catch((error) => this.refusals.set(item, error)),
		);
		for (const set of this.lessonsByText.keys()) await set.labels();
		await loop.all([...this.lessons.values()], async (lesson) => {
			const latest = await latestOf(lesson);
			if (latest === 'unsearchable') lesson.isUnsearchable = true;
			else lesson.previous = latest;
			if (!lesson.set.holdsOtherMessages) return;
			throw new Problem(
				`Examples Namespace "${lesson.set.target.namespace}" holds ordinary messages`,
				'There the examples would start triggers and crowd searches. Create a namespace for them alone in the Noetive dashboard.',
			);
		});
	}

	async run(item: number): Promise<[]> {
		if (this.refusals.has(item)) throw this.refusals.get(item);
		const lesson = this.lessons.get(item);
		if (!lesson || lesson.isUnsearchable) return [];
		const { set, text, previous } = lesson;
		const label = lesson.label && (await this.spelling(set, lesson.label));
		if (!isSameLabel(previous?.label, label))
			lesson.taughtAt = await set.storeVersion(text, label, previous);
		return [];
	}

	async afterAll(): Promise<void> {
		this.waitUntil = this.ownRun.clock.now() + WAIT_MS;
		for (const [set, labels] of this.newLabels) {
			const stored = await Promise.allSettled(labels.values());
			const names = [...labels.keys()].filter((_, index) => stored[index].status === 'fulfilled');
			await this.waitFor(async () => {
				const found = await set.searchLabels();
				return names.every((name) => found.has(name));
			});
		}
	}

	finish = async (item: number): Promise<void> => {
		const lesson = this.lessons.get(item);
		if (!lesson?.taughtAt) return;
		await this.waitFor(async () => {
			const latest = await latestOf(lesson);
			if (typeof latest !== 'object') return false;
			// An earlier run may have stored this very change, and a later one may have superseded it.
			return latest.taughtAt >= lesson.taughtAt! || isSameLabel(latest.label, lesson.label);
		});
	};

	summary: ItemRunner['summary'] = () => {
		const all = [...this.lessons.values()];
		const stored = all.filter(({ taughtAt }) => taughtAt);
		const skipped = all.filter(({ isUnsearchable }) => isUnsearchable);
		const repeats = this.ownRun.items.length - this.refusals.size - all.length;
		const unchanged =
			repeats +
			all.filter((each) => !each.isUnsearchable && isSameLabel(each.previous?.label, each.label))
				.length;
		if (this.forgets)
			return { json: { forgotten: stored.length, not_known: unchanged + skipped.length } };
		if (skipped.length > 0) this.ownRun.warn('Some rows could not be taught: see "skipped".');
		const corrected = stored.filter(({ previous }) => previous?.label).length;
		return {
			json: {
				new: stored.length - corrected,
				corrected,
				already_known: unchanged,
				skipped: skipped.map(({ item, text }) => ({ row: item + 1, text, reason: UNSEARCHABLE })),
			},
		};
	};

	failed: ItemRunner['failed'] = async () => ({
		rowsBefore: 0,
		details: 'When that is mended, run the node again: it stores only what is missing.',
	});

	/** The label as the set spells it. A new label gets its marker first. */
	private async spelling(set: ExampleSet, label: string): Promise<string> {
		const [known, name] = [await set.labels(), looseName(label)];
		if (!known.has(name)) {
			known.set(name, label);
			this.newLabels.set(
				set,
				(this.newLabels.get(set) ?? new Map()).set(name, set.storeLabel(label)),
			);
		}
		await this.newLabels.get(set)?.get(name);
		return known.get(name)!;
	}

	private async waitFor(isFound: () => Promise<boolean>): Promise<void> {
		const { clock, signal } = this.ownRun;
		for (let tries = 1; ; tries++) {
			const isLastTry = clock.now() >= this.waitUntil;
			if (await isFound()) return;
			if (isLastTry) {
				throw new Problem(
					`The examples are stored, but Semantik has not made them searchable within ${WAIT_MS / 1000} s`,
					'Classify does not know them until it has. Wait a few minutes.',
				);
			}
			await sleep(clock, backoffMs(REQUEST_RETRY, tries + 1), signal);
			if (signal.aborted) throw stoppedError();
		}
	}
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
		notice(
			'teachNotice',
			'Each example is stored in Semantik for good. Leave personal data out of it.',
		),
		...exampleForm([LABEL]),
	],
	start: (run) => new Teaching(run, false),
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
	start: (run) => new Teaching(run, true),
};

import type { SearchResult } from '../../api/client';
import { excerpt } from '../../api/errors';
import { looseText } from '../../host/looseText';
import { Problem } from '../../host/problem';
import { unlistedLabels, wholeTextOf } from '../../saved/examples';
import type { Run } from '../operation';
import { UNSEARCHABLE } from '../publish/searchable';
import { livingIn, readCatalogue, type Catalogue } from './catalogue/catalogue';
import { CATALOGUE } from './catalogue/format';
import { readVolume } from './catalogue/volumes';
import { ExampleSet } from './exampleSet';
import { isLater, type FoundVersion } from './format';
import type { RowText } from './row';
import { findVersion, versionsIn } from './versions';
import { vote, VOTERS, type Neighbour, type Vote } from './vote';

/** On a page that other messages have filled, fewer examples than this are too few to go by. */
const FEWEST_VOTERS = 5;
const CROWDED =
	'Superseded examples or other sets filled the search, so fewer examples voted than should';

export interface Answer {
	vote?: Vote;
	/** The text is itself an example. */
	isTaught?: boolean;
	/** Why there is no vote, or why it rests on less than usual. */
	reason?: string;
	/** How many near copies were left out, beside the text's own example. */
	nearCopies?: number;
}

/** Each with its label as that was last taught. */
function living(versions: FoundVersion[]): Neighbour[] {
	const lastTaught = new Map<string, FoundVersion>();
	const labelled = versions.filter(({ label }) => label);
	for (const version of labelled) {
		const name = looseText(version.label!);
		if (isLater(version, lastTaught.get(name))) lastTaught.set(name, version);
	}
	return labelled.map(({ text, label, score }) => ({
		text,
		label: lastTaught.get(looseText(label!))!.label!,
		score,
	}));
}

/** Asks one set about texts. An ordinary text takes one search, and what more a few need is read once. */
export class Asker {
	private taught?: Promise<boolean>;
	private catalogue?: Promise<Catalogue>;
	private unlistedLabels?: Promise<string[]>;

	constructor(private readonly set: ExampleSet) {}

	/** Has the examples nearest to a text vote. With `isNearCopy`, its own example and the near copies do not. */
	async ask(row: RowText, isNearCopy?: (text: string) => boolean): Promise<Answer> {
		const { set } = this;
		const { warn } = set.run;
		const mayVote = ({ key, text }: FoundVersion): boolean =>
			key !== row.key && !isNearCopy?.(text);
		// An example that is further from the text than a catalogue's made-up words has nothing to say.
		const isEnough = (results: SearchResult[]): boolean =>
			!!results.at(-1)?.metadata?.[CATALOGUE] ||
			versionsIn(set, results).filter((each) => each.label && mayVote(each)).length > VOTERS;
		const found = await set.near(row.text, isEnough);
		const versions = versionsIn(set, found?.results ?? []);
		// A wrong namespace is refused as a bad text is, and an empty one answers as if the text were a stray.
		if (versions.length === 0 && !(await this.wasTaught())) throw set.neverTaught;
		if (!found) return { reason: UNSEARCHABLE };
		if (set.holdsOtherMessages)
			warn(
				'Examples Namespace also holds ordinary messages. They are ignored, but may crowd the examples out.',
			);
		// The page may have ended before the latest version of its last text.
		const current = found.isCrowded ? await this.asListed(versions) : versions;
		const own = current.find(({ key }) => key === row.key) ?? (await this.wholeMail(row, current));
		if (own?.label && !isNearCopy) {
			const nearest = living([own, ...current])[0];
			return { vote: { label: nearest.label, confidence: 1, nearest }, isTaught: true };
		}

		const others = current.filter(({ key, label }) => label && key !== own?.key);
		await this.checkTwoLabels(others);
		const voters = living(others.filter(mayVote));
		const nearCopies = others.length - voters.length;
		if (found.isCrowded) {
			warn(`${CROWDED}. Teach this set into a namespace of its own.`);
			const result = voters.length >= FEWEST_VOTERS ? vote(voters) : undefined;
			return { vote: result, reason: CROWDED, nearCopies };
		}
		if (voters.length === 0) return { reason: 'No example is near this text', nearCopies };
		return { vote: vote(voters), nearCopies };
	}

	private async wasTaught(): Promise<boolean> {
		const find = async (): Promise<boolean> =>
			!!(await readVolume(this.set, 0)) || (await this.labelsOfUnlisted()).length > 0;
		return await (this.taught ??= find());
	}

	private async labelsOfUnlisted(): Promise<string[]> {
		return await (this.unlistedLabels ??= unlistedLabels(this.set));
	}

	private async readCatalogue(): Promise<Catalogue> {
		return await (this.catalogue ??= readCatalogue(this.set));
	}

	private async asListed(versions: FoundVersion[]): Promise<FoundVersion[]> {
		const { stored } = await this.readCatalogue();
		return versions.map((version) => {
			const listed = stored.get(version.key);
			return listed && isLater(listed, version) ? { ...listed, score: version.score } : version;
		});
	}

	/** The unlisted example that holds the whole mail, in a set that has such. It takes a second search. */
	private async wholeMail(row: RowText, near: FoundVersion[]): Promise<FoundVersion | undefined> {
		const mail = wholeTextOf(row);
		if (!mail?.isOwn) return undefined;
		const hasUnlisted =
			near.length > 0
				? near.some((version) => version.hasUnlisted)
				: (await this.labelsOfUnlisted()).length > 0;
		if (!hasUnlisted) return undefined;
		return near.find(({ key }) => key === mail.key) ?? (await findVersion(this.set, mail));
	}

	/** With one label, every text that is near an example would get it. */
	private async checkTwoLabels(near: FoundVersion[]): Promise<void> {
		const labels = new Set(near.map(({ label }) => looseText(label!)));
		if (labels.size !== 1 || !near.every((each) => each.isOnlyLabel || each.hasUnlisted)) return;
		for (const { label } of livingIn(await this.readCatalogue())) labels.add(looseText(label!));
		if (near.some((each) => each.hasUnlisted)) {
			const unlisted = await this.labelsOfUnlisted();
			// Semantik may not find those labels, and then nothing tells how many there are.
			if (unlisted.length === 0) return;
			for (const label of unlisted) labels.add(looseText(label));
		}
		if (labels.size > 1) return;
		const label = excerpt(near[0].label!);
		throw new Problem(
			`The set has only the label "${label}", so Classify has nothing to tell it from`,
			`Teach texts that are not "${label}" too, with a label such as "other".`,
		);
	}
}

/** Gives each item's asker, and fails a list of which Semantik has refused every text. */
export function askers(run: Run): {
	of(item: number): Asker;
	checkSomeAnswered(all: Answer[]): void;
} {
	const setOf = ExampleSet.ofItems(run);
	const bySet = new Map<ExampleSet, Asker>();
	return {
		of(item) {
			const set = setOf(item);
			if (!bySet.has(set)) bySet.set(set, new Asker(set));
			return bySet.get(set)!;
		},
		checkSomeAnswered(all) {
			if (all.length < 2 || all.some(({ reason }) => reason !== UNSEARCHABLE)) return;
			throw new Problem(
				`Semantik refused to search for each of the ${all.length} texts`,
				'Check that Text is the field with the words of the ticket. If it is, ask Noetive support why such searches are refused.',
			);
		},
	};
}

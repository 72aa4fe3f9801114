import { createHash } from 'node:crypto';
import type { PublishRequest, SearchResult, Target } from '../../api/client';
import { digest } from '../../api/digest';
import { factsOf, nothingIfRefused } from '../../api/errors';
import { groupBy } from '../../api/groupBy';
import { LIMITS } from '../../api/limits';
import { writeQuery, type Anchor } from '../../api/semql';
import { looseName } from '../../host/paths';
import { Problem } from '../../host/problem';
import type { Run } from '../operation';
import { EXAMPLE_SET, EXAMPLES_NAMESPACE } from './form';

// How examples are kept in a namespace. A later release must still read these two kinds of message:
// - A version of an example: its text, with the metadata n8n_example_set, taught_at and label. The latest
//   version of a text counts, and one without a label says that the example is forgotten.
// - A label's marker: the set's own vector and no text, with n8n_example_set and label. No query matches
//   everything, so only the markers can show which labels a set has, and that it has any.

const SET = 'n8n_example_set';
const DEFAULT_SET = 'default';
/** Room for the voters, and for some superseded versions among them. */
const FIRST_PAGE = 100;

export interface Version {
	text: string;
	/** Absent if the example is forgotten. */
	label?: string;
	taughtAt: number;
	score: number;
}

export interface NearVersions {
	/** The latest version of each of the set's texts, with the nearest first. */
	versions: Version[];
	/** The page was full, and did not hold enough. */
	isCrowded: boolean;
}

/** Texts that differ only in capitals, spaces or line breaks are one example. */
export const isSameText = (a: string, b: string): boolean => looseName(a) === looseName(b);

/** One classifier's examples, for one run of the node. */
export class ExampleSet {
	/** A search has found a message that is no example. */
	holdsOtherMessages = false;
	private pageSize: number = FIRST_PAGE;
	private knownLabels?: Promise<Map<string, string>>;

	/** `item` is an item whose credential reaches the set. */
	private constructor(
		private readonly run: Run,
		private readonly item: number,
		readonly target: Target,
		readonly name: string,
	) {}

	/** Gives each item's set. Items with the same credential, namespace and name share one. */
	static ofItems(run: Run): (item: number) => ExampleSet {
		const sets = new Map<string, ExampleSet>();
		return (item) => {
			const namespace = EXAMPLES_NAMESPACE.read(run.parameters, item);
			const name = EXAMPLE_SET.read(run.parameters, item) ?? DEFAULT_SET;
			const connection = run.connection(item);
			const target = { ...connection.target(item), namespace };
			const key = JSON.stringify([
				connection.accountId,
				namespace.toLowerCase(),
				target.model,
				target.dimensions,
				name,
			]);
			if (!sets.has(key)) sets.set(key, new ExampleSet(run, item, target, name));
			return sets.get(key)!;
		};
	}

	/** Searches near `text`, with a larger page if the first does not hold enough. Nothing if the query is refused. */
	async near(
		text: string,
		isEnough: (versions: Version[], last: SearchResult) => boolean,
	): Promise<NearVersions | undefined> {
		for (let limit = this.pageSize; ; limit = this.pageSize = LIMITS.results) {
			const page = await this.search(text, limit);
			if (!page) return undefined;
			const versions = this.latestVersions(page.results);
			const isCrowded = page.isFull && !isEnough(versions, page.results.at(-1) ?? {});
			if (!isCrowded || limit === LIMITS.results) return { versions, isCrowded };
		}
	}

	/** The set's labels as their markers spell them, by `looseName`. One search serves the whole run. */
	async labels(): Promise<Map<string, string>> {
		return await (this.knownLabels ??= this.searchLabels());
	}

	async searchLabels(): Promise<Map<string, string>> {
		const page = await this.search(this.markerVector(), LIMITS.results);
		if (!page) {
			throw new Problem(
				`Semantik does not know the Examples Namespace "${this.target.namespace}"`,
				'Correct it, or create it in the Noetive dashboard. Then run Teach with it.',
			);
		}
		const labels = page.results.flatMap(({ content, metadata }) =>
			!content && metadata?.[SET] === this.name ? (metadata.label ?? []) : [],
		);
		// Two runs at once may have stored two spellings, and every later run must choose the same.
		return new Map(
			labels
				.sort()
				.reverse()
				.map((label) => [looseName(label), label]),
		);
	}

	async storeLabel(label: string): Promise<void> {
		await this.store({ vector: this.markerVector() }, { label }, digest(this.name, label));
	}

	/** Stores a version that supersedes `previous`, and gives its time. Without a label it forgets the example. */
	async storeVersion(text: string, label: string | undefined, previous?: Version): Promise<number> {
		// The machine that stored the previous version may have had a clock that is ahead.
		const taughtAt = Math.max(Date.now(), (previous?.taughtAt ?? 0) + 1);
		const metadata = { taught_at: new Date(taughtAt).toISOString(), ...(label && { label }) };
		// All versions have the very same text, so that a search which finds one finds them all.
		const content = { text: previous?.text ?? text };
		await this.store(content, metadata, digest(this.name, text, label, previous?.taughtAt));
		return taughtAt;
	}

	/** The key is the same in every run that makes this change, so a repeat before the index has it stores nothing. */
	private async store(
		content: PublishRequest['items'][0],
		metadata: Record<string, string>,
		key: string,
	): Promise<void> {
		const request: PublishRequest = {
			...this.target,
			items: [content],
			metadata: { [SET]: this.name, ...metadata },
			idempotency_key: `example:${key}`,
		};
		await this.run
			.send(this.item, this.target, (client) => client.publish(request))
			.catch((error: unknown) => {
				// The earlier run stored the same change, with another time.
				if (factsOf(error).code !== 'idempotency_key_conflict') throw error;
			});
	}

	private async search(
		anchor: Anchor,
		limit: number,
	): Promise<{ results: SearchResult[]; isFull: boolean } | undefined> {
		const query = writeQuery({ any: [{ kind: 'distance', anchor }], all: [], none: [] });
		const page = await this.run.send(this.item, this.target, (client) =>
			client.search({ ...this.target, query, limit }).catch(nothingIfRefused),
		);
		if (!page) return undefined;
		this.holdsOtherMessages ||= page.results.some(({ metadata }) => !metadata?.[SET]);
		return { results: page.results, isFull: page.truncated || page.results.length >= limit };
	}

	private latestVersions(results: SearchResult[]): Version[] {
		const versions = results.flatMap(({ content: text, metadata, score = 0 }): Version[] =>
			text && metadata?.[SET] === this.name
				? [{ text, label: metadata.label, taughtAt: Date.parse(metadata.taught_at) || 0, score }]
				: [],
		);
		return [...groupBy(versions, ({ text }) => looseName(text)).values()]
			.map((all) => all.reduce((latest, each) => (each.taughtAt > latest.taughtAt ? each : latest)))
			.sort((a, b) => b.score - a.score);
	}

	/** A direction that depends only on the set's name, and so is far from every text. */
	private markerVector(): number[] {
		const bytes = createHash('shake256', { outputLength: this.target.dimensions })
			.update(this.name)
			.digest();
		return Array.from(bytes, (byte) => (byte % 2 === 0 ? 1 : -1));
	}
}

import type { PublishRequest, SearchResult, Target } from '../../api/client';
import { digest } from '../../api/digest';
import { nothingIfRefused } from '../../api/errors';
import { LIMITS } from '../../api/limits';
import { writeQuery, type Anchor } from '../../api/semql';
import { Problem } from '../../host/problem';
import type { Run } from '../operation';
import { CATALOGUE } from './catalogue/format';
import { EXAMPLE_SET, EXAMPLES_NAMESPACE } from './form';
import { SET } from './format';

const DEFAULT_SET = 'default';
/** Room for the voters, and for some superseded versions among them. */
const FIRST_PAGE = 100;

export interface Found {
	results: SearchResult[];
	/** Even the largest page was full, and did not hold enough. */
	isCrowded: boolean;
}

/** Where one classifier's examples are, and the requests that go there. For one run of the node. */
export class ExampleSet {
	/** A search has found a message that is neither an example nor part of a catalogue. */
	holdsOtherMessages = false;
	private pageSize: number = FIRST_PAGE;

	/** `item` is an item whose credential reaches the set. `id` is the same in every run, and no secret. */
	private constructor(
		readonly run: Run,
		readonly item: number,
		readonly target: Target,
		readonly name: string,
		readonly id: string,
	) {}

	/** Gives each item's set. Items with the same credential, namespace and name share one. */
	static ofItems(run: Run): (item: number) => ExampleSet {
		const sets = new Map<string, ExampleSet>();
		return (item) => {
			const namespace = EXAMPLES_NAMESPACE.read(run.parameters, item);
			const name = EXAMPLE_SET.read(run.parameters, item) ?? DEFAULT_SET;
			const connection = run.connection(item);
			const target = { ...connection.target(item), namespace };
			const { model, dimensions } = target;
			const id = digest(connection.accountId, namespace.toLowerCase(), model, dimensions, name);
			if (!sets.has(id)) sets.set(id, new ExampleSet(run, item, target, name, id));
			return sets.get(id)!;
		};
	}

	/** For a search that is refused though its text is sound. */
	get unknownNamespace(): Problem {
		return new Problem(
			`Semantik does not know the Examples Namespace "${this.target.namespace}"`,
			'Correct it, or create it in the Noetive dashboard. Then run Teach with it.',
		);
	}

	get neverTaught(): Problem {
		return new Problem(
			`Examples Namespace "${this.target.namespace}" has no examples in the set "${this.name}"`,
			'Run Teach first, with the same Examples Namespace and Example Set.',
		);
	}

	/** Searches near `anchor`, with a larger page if a full one does not hold enough. Nothing if the query is refused. */
	async near(
		anchor: Anchor,
		isEnough: (results: SearchResult[]) => boolean,
	): Promise<Found | undefined> {
		for (let limit = this.pageSize; ; limit = this.pageSize = LIMITS.results) {
			const page = await this.search(anchor, { limit });
			if (!page) return undefined;
			const { results, truncated } = page;
			const isCrowded = (truncated || results.length >= limit) && !isEnough(results);
			if (!isCrowded || limit === LIMITS.results) return { results, isCrowded };
		}
	}

	async search(
		anchor: Anchor,
		options: { limit: number; include_vector?: true },
	): Promise<{ results: SearchResult[]; truncated: boolean } | undefined> {
		const query = writeQuery({ any: [{ kind: 'distance', anchor }], all: [], none: [] });
		const page = await this.run.send(this.item, this.target, (client) =>
			client.search({ ...this.target, query, ...options }).catch(nothingIfRefused),
		);
		this.holdsOtherMessages ||= !!page?.results.some(
			({ metadata }) => !metadata?.[SET] && !metadata?.[CATALOGUE],
		);
		return page;
	}

	/** Gives the message's ID. The key is the same in every run that stores this message, so a repeat within minutes stores nothing. */
	async store(
		content: PublishRequest['items'][0],
		metadata: Record<string, string>,
	): Promise<string> {
		const request: PublishRequest = {
			...this.target,
			items: [content],
			metadata,
			idempotency_key: `example:${digest(content.text, metadata)}`,
		};
		const receipt = await this.run.send(this.item, this.target, (client) =>
			client.publish(request),
		);
		return receipt.message_id;
	}
}

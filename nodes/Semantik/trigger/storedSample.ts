import type { IDataObject } from 'n8n-workflow';
import type { SearchResult } from '../api/client';
import { groupBy } from '../api/groupBy';
import { REQUEST_RETRY } from '../api/retry';
import { scoresEnough } from '../fields/query';
import { ORIGIN } from '../host/origin';
import { startOf } from '../host/times';
import { counted, number, sentences } from '../host/words';
import { askEachRole, choose, type Scores } from '../roles/choice';
import { isDue } from './gaps/due';
import type { Outputs } from './outputs';
import { itemOf } from './queue/item';
import type { Service } from './service';
import type { Settings } from './settings';
import type { TriggerState } from './store/state';

// What the editor's test shows of the stored matches. The best always look right, so it shows them all the
// way down to the weakest. One look then tells which Minimum Score to choose.

/** The test shows this many matches, and at least so many of each role. */
const SHOWN = { inAll: 10, ofEachRole: 3 };
/** The time that the test looks at, unless Look Back names another. */
const LAST_WEEK = { ms: 7 * 86_400_000, text: '7d' };
/** For each query. It lists about 10,000 matches, and someone is waiting. */
const MOST_SEARCHES = 40;

interface SampleParts {
	settings: Settings;
	service: Service;
	state: TriggerState;
	outputs: Outputs;
	/** The state of the published trigger, if the test can see it. */
	published?: TriggerState;
}

export interface Sample {
	/** With the best first. */
	items: IDataObject[];
	/** Says how wide the net is. */
	summary: string;
	/** If Minimum Score leaves out every stored match: the best of their scores. */
	bestLeftOut?: number;
}

const scoreOf = ({ score }: IDataObject): number => Number(score);

/** Up to `count` of `sorted`, whose scores are spread evenly from the best to the weakest. */
function spread(sorted: IDataObject[], count: number): IDataObject[] {
	const [best, weakest] = [scoreOf(sorted[0]), scoreOf(sorted.at(-1)!)];
	const left = new Set(sorted.slice(1, -1));
	for (let step = 1; step < count - 1 && left.size > 0; step++) {
		const wanted = best + ((weakest - best) * step) / (count - 1);
		const distance = (item: IDataObject): number => Math.abs(scoreOf(item) - wanted);
		left.delete(
			[...left].reduce((nearest, item) => (distance(item) < distance(nearest) ? item : nearest)),
		);
	}
	return sorted.filter((item) => !left.has(item));
}

/** Look Back does not run every match of its time. */
function ofLookBack({ settings, published }: SampleParts, ids: string[]): string | undefined {
	const { lookBack, skipOwn } = settings;
	if (!lookBack || (lookBack.runs === 'all' && !lookBack.until)) return undefined;
	if (!published)
		return 'Look Back runs only those that its other fields choose, and this test cannot see which have run.';
	const gap = {
		cause: 'lookBack',
		from: 0,
		asked: { round: Infinity, runs: lookBack.runs },
	} as const;
	const due = ids.filter((id) => isDue(gap, published.matches.seen.noteOf(id), skipOwn));
	return `Look Back would run ${lookBack.until ? 'at most ' : ''}${number(due.length)} of them.`;
}

export async function sampleStored(parts: SampleParts): Promise<Sample> {
	const { service, settings, state, outputs } = parts;
	const { filter, roles, lookBack, includeVector: vectors } = settings;
	const { source } = service;
	const from = startOf(lookBack?.reach ?? LAST_WEEK, state.time.now());
	const search = {
		source,
		from,
		policy: REQUEST_RETRY,
		mostSearches: MOST_SEARCHES,
		unchecked: true,
	};
	const messages = new Map<string, SearchResult>();
	const scores = new Map<string, Scores>();
	let isComplete = true;
	for (const query of source.queries) {
		const onPage = (results: SearchResult[]): void => {
			for (const message of results.filter(({ message_id }) => message_id)) {
				const id = message.message_id!;
				messages.set(id, message);
				scores.set(id, (scores.get(id) ?? new Map()).set(query, message.score));
			}
		};
		// A role's score below the minimum still counts as the runner-up's.
		const minScore = roles ? undefined : settings.minScore;
		if (await service.searchSince({ ...search, queries: [query], vectors, minScore, onPage }))
			isComplete = false;
	}

	function toItem(id: string): IDataObject {
		const message = messages.get(id)!;
		const routed = roles && { choice: choose(roles, scores.get(id)!)!, by: roles.id };
		return itemOf(
			{ heard: { id, score: message.score }, message, vector: message.vector, routed },
			source,
			settings,
		);
	}
	const matching = [...messages]
		.filter(([, { metadata }]) => !(settings.skipOwn && metadata?.[ORIGIN] === settings.origin))
		.map(([id]) => toItem(id))
		.sort((a, b) => scoreOf(b) - scoreOf(a));
	const strong = matching.filter((item) => scoresEnough(settings, item.score as number));
	if (strong.length === 0 && matching.length > 0)
		return { items: [], summary: '', bestLeftOut: scoreOf(matching[0]) };
	const wouldRun = strong.filter((item) => filter?.keeps(item.metadata) !== false);
	const groups = [...groupBy(wouldRun, (item) => outputs.destinationOf(item)).values()];
	const count = Math.max(SHOWN.ofEachRole, Math.round(SHOWN.inAll / groups.length));
	const idOf = ({ message_id }: IDataObject): string => message_id as string;
	let ids = groups.flatMap((items) => spread(items, count)).map(idOf);

	// A list that was cut short may lack the role that fits a message best.
	if (roles && !isComplete) {
		const uncertain = await askEachRole(
			roles,
			new Map(ids.map((id) => [id, scores.get(id)!])),
			async (query, onPage) =>
				await service.searchSince({ ...search, mostSearches: undefined, queries: [query], onPage }),
		);
		ids = ids.filter((id) => !uncertain.has(id));
	}
	const stored = `${isComplete ? '' : 'At least '}${counted(wouldRun.length, 'stored message')}`;
	const summary = sentences(
		lookBack
			? `${stored} of Look Back's time matched.`
			: `${stored} of the last 7 days would have run.`,
		ofLookBack(parts, wouldRun.map(idOf)),
		`These go from the best to the weakest${roles ? ' of each role' : ''}. Find the last one that belongs, and set Minimum Score to its score, rounded down to two decimals: "would_run" says how many run then.`,
	);
	// The editor shows fields in this order, so the three that matter stand side by side.
	const items = ids.map(toItem).map((item) => ({
		score: item.score,
		would_run: wouldRun.filter((other) => !(scoreOf(other) < scoreOf(item))).length,
		content: messages.get(idOf(item))!.content,
		...item,
	}));
	if (!settings.includeContent) for (const item of items) delete item.content;
	return { items: items.sort((a, b) => scoreOf(b) - scoreOf(a)), summary };
}

import type { IDataObject } from 'n8n-workflow';
import type { SearchResult } from '../api/client';
import { groupBy } from '../api/groupBy';
import { REQUEST_RETRY } from '../api/retry';
import { scoresEnough } from '../fields/query';
import { ORIGIN } from '../host/origin';
import { startOf } from '../host/times';
import { counted, sentences } from '../host/words';
import { askEachRole, choose, type Scores } from '../roles/choice';
import type { Outputs } from './outputs';
import { itemOf } from './queue/item';
import type { Service } from './service';
import type { Settings } from './settings';
import type { TriggerState } from './store/state';

// What the editor's test shows of the stored matches. The best always look right, so it shows the weakest too.

/** The test shows this many of the best matches, and as many of the weakest. */
const SHOWN = { ofQuery: 5, ofEachRole: 3 };
/** The time that the test looks at, unless Look Back names another. */
const LAST_WEEK = { ms: 7 * 86_400_000, text: '7d' };
/** For each query. It lists about 10,000 matches, and someone is waiting. */
const MOST_SEARCHES = 40;

interface SampleParts {
	settings: Settings;
	service: Service;
	state: TriggerState;
	outputs: Outputs;
}

/** The items, with the best first, and a note that says how wide the net is. */
export async function sampleStored({
	service,
	settings,
	state,
	outputs,
}: SampleParts): Promise<{ items: IDataObject[]; summary: string }> {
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
	const wouldRun = [...messages]
		.filter(([, { metadata }]) => !(settings.skipOwn && metadata?.[ORIGIN] === settings.origin))
		.map(([id]) => toItem(id))
		.filter(
			(item) =>
				scoresEnough(settings, item.score as number) && filter?.keeps(item.metadata) !== false,
		)
		.sort((a, b) => Number(b.score) - Number(a.score));
	const count = roles ? SHOWN.ofEachRole : SHOWN.ofQuery;
	let ids = [...groupBy(wouldRun, (item) => outputs.destinationOf(item)).values()]
		.flatMap((items) => items.filter((_, index) => index < count || index >= items.length - count))
		.map(({ message_id }) => message_id as string);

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
	const summary = sentences(
		`${isComplete ? '' : 'At least '}${counted(wouldRun.length, 'stored message')} of ${lookBack ? "Look Back's time" : 'the last 7 days'} would have run.`,
		ids.length < wouldRun.length &&
			`These are the ${count} best and the ${count} weakest${roles ? ' of each role' : ''}${isComplete ? '' : ' of those'}.`,
		'If the last ones do not belong, set Minimum Score above their score.',
	);
	return { items: ids.map(toItem), summary };
}

import type { SearchResult } from '../../api/client';
import type { Clock } from '../../api/clock';
import { nothingIfRefused } from '../../api/errors';
import type { Shortfall } from '../../api/fullSearch';
import { SCORES_DIFFER } from '../../api/margins';
import { askEachRole, choose, type Scores } from '../../roles/choice';
import type { Roles } from '../../roles/form';
import type { Service } from '../service';
import type { Settings } from '../settings';
import type { Source } from '../store/entries';
import type { TriggerState } from '../store/state';
import type { Match } from './table';

/** A match may have come late, so each search for it reaches further back, by twice its wait up to this. */
const LATEST_MATCH_MS = 120_000;
/** The other roles' streams get this long to bring a message that one has brought. */
const FRAMES_WAIT_MS = 300;

export interface LookUpParts {
	settings: Settings;
	service: Service;
	state: TriggerState;
	clock: Clock;
}

export interface LookedUp {
	/** Why a search may have left some out. */
	shortfall?: Shortfall;
	/** Matches that were heard before the roles were edited, and fit none of the new roles. */
	fitNoRole: Match[];
}

/** The searches for some matches of one source. */
class LookUp {
	readonly result: LookedUp = { fitNoRole: [] };
	private readonly source: Source;

	constructor(
		private readonly parts: LookUpParts,
		private readonly due: Match[],
		private readonly onFound: (match: Match) => void,
	) {
		// After an edit, only the query that a match was heard with is sure to find it.
		this.source = parts.state.source(due[0].heard.source) ?? parts.service.source;
	}

	async findTexts(): Promise<void> {
		await this.find(this.due, this.source.queries, (match, { score }) => {
			match.heard.score ??= score;
			this.onFound(match);
		});
	}

	/**
	 * The streams have given the scores, but a stream may be dead or late. The search for the text checks
	 * them: it asks for all roles together, and so gives the best role's score. Each role is asked
	 * only if that score is above the best that a stream gave, or if the search gives none.
	 */
	async findRoles(roles: Roles): Promise<void> {
		const { service, clock } = this.parts;
		const { due, source } = this;
		const { together } = roles;
		const isChecked = ({ search }: Match): boolean =>
			!!together &&
			!service.refusesRolesTogether &&
			search!.onAllStreams &&
			source.id === service.source.id;
		/** The score that the best role must have, if that is known. */
		const bestScores = new Map<Match, number>();
		const isBest = (match: Match): boolean =>
			(choose(roles, match.scores ?? new Map())?.score ?? -Infinity) >=
			(bestScores.get(match) ?? -Infinity) - SCORES_DIFFER;
		const route = (match: Match): void => {
			match.routed = { choice: choose(roles, match.scores!)!, by: roles.id };
			this.onFound(match);
		};

		await this.find(due.filter(isChecked), [together!], (match, { score = Infinity }) => {
			if (!isChecked(match) || clock.now() - match.since < FRAMES_WAIT_MS) return;
			bestScores.set(match, score);
			if (isBest(match)) route(match);
		}).catch((error: unknown) => {
			nothingIfRefused(error);
			service.refusesRolesTogether = true;
		});
		// The query of all roles has a higher bar, and may never find a weak match. But the first miss is most likely a
		// late index, so the match's own role is asked only from the second on.
		const unfound = due.filter(
			(match) => !match.message && (!isChecked(match) || match.search!.misses > 0),
		);
		const queries = new Set(
			unfound.flatMap(({ scores }) => [...(scores?.keys() ?? source.queries)]),
		);
		await this.find(unfound, [...queries], () => {});

		const unsure = due.filter((match) => match.message && this.isWaiting(match));
		const scores = new Map(
			unsure.map((match): [string, Scores] => [match.heard.id, (match.scores ??= new Map())]),
		);
		const from = unsure.reduce(
			(first, { heard, foundSince = heard.from }) => Math.min(first, foundSince),
			Infinity,
		);
		const uncertain = await askEachRole(
			roles,
			scores,
			async (query, onPage) =>
				await service.searchSince({ source, queries: [query], from, margin: 'longest', onPage }),
		);
		for (const match of unsure.filter((each) => this.isWaiting(each))) {
			if (uncertain.has(match.heard.id)) this.result.shortfall = uncertain.get(match.heard.id);
			else if (!choose(roles, match.scores!) && source.id !== service.source.id)
				this.result.fitNoRole.push(match);
			else if (choose(roles, match.scores!) && isBest(match)) route(match);
		}
	}

	private isWaiting(match: Match): boolean {
		return this.parts.state.matches.at('lookup').has(match);
	}

	private reachOf(matches: Match[]): number {
		const now = this.parts.clock.now();
		return matches.reduce((first, { heard, since, search }) => {
			const lateMs = search!.misses > 0 ? Math.min(2 * (now - since), LATEST_MATCH_MS) : 0;
			return Math.min(first, heard.from - lateMs);
		}, Infinity);
	}

	/** Searches until all of `wanted` are found. Any other match that is waiting gets its message too. */
	private async find(
		wanted: Match[],
		queries: string[],
		onMessage: (match: Match, message: SearchResult) => void,
	): Promise<void> {
		const { settings, service, state } = this.parts;
		if (wanted.length === 0) return;
		const lacking = new Set(wanted);
		const lacksVector = ({ vector }: Match): boolean => settings.includeVector && !vector;
		const from = this.reachOf(wanted);
		const shortfall = await service.searchSince({
			source: this.source,
			queries,
			from,
			vectors: wanted.some(lacksVector),
			unchecked: true,
			onPage: (results) => {
				for (const message of results) {
					const match = state.matches.get(message.message_id);
					if (!match?.search || !this.isWaiting(match)) continue;
					match.vector ??= message.vector;
					if (lacksVector(match)) continue;
					Object.assign(match, { message, foundSince: from });
					lacking.delete(match);
					onMessage(match, message);
				}
				return lacking.size === 0;
			},
		});
		this.result.shortfall ??= shortfall;
	}
}

/** Searches for the text and the role of `due`, which are of one source, and calls back for each that it finds. */
export async function lookUp(
	parts: LookUpParts,
	due: Match[],
	onFound: (match: Match) => void,
): Promise<LookedUp> {
	const { roles } = parts.settings;
	const searches = new LookUp(parts, due, onFound);
	await (roles ? searches.findRoles(roles) : searches.findTexts());
	return searches.result;
}

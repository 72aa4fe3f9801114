import type { SearchResult } from '../../api/client';
import { sleep, type Clock } from '../../api/clock';
import { WINDOW_OVERSHOOT_MS } from '../../api/margins';
import { REQUEST_RETRY } from '../../api/retry';
import { scoresEnough } from '../../fields/query';
import type { Pipeline } from '../queue/pipeline';
import type { Service } from '../service';
import type { Settings } from '../settings';
import type { Gap, Source } from '../store/entries';
import type { TriggerState } from '../store/state';
import { isDue } from './due';
import { idsSince } from './later';
import type { ScanResult } from './scanResult';
import type { Witnesses } from './witnesses';

/** The rest of n8n gets a turn after this many matches of a page. */
const MATCHES_A_TURN = 250;

export interface ScanParts {
	settings: Settings;
	service: Service;
	state: TriggerState;
	pipeline: Pipeline;
	clock: Clock;
	signal: AbortSignal;
}

/** One search of gaps that have one source and one action. */
export class Scan {
	private readonly found: ScanResult = { missed: 0, passedOver: {} };
	private readonly source: Source;
	private later?: Promise<Set<string> | undefined>;

	constructor(
		private readonly parts: ScanParts,
		private readonly gaps: Gap[],
		private readonly witnesses: Witnesses,
	) {
		this.source = parts.state.source(gaps[0].source)!;
	}

	/** Runs what was missed, or only looks for it. Rejects if a search fails. */
	async run(): Promise<ScanResult> {
		const { settings, service, state } = this.parts;
		const { gaps, source, found } = this;
		const wanted = Math.min(...gaps.map(({ from, searchedTo = from }) => searchedTo));
		// What is forgotten would run again, which only a replay of all may do.
		const remembered = gaps[0].asked?.runs === 'all' ? 0 : state.matches.seen.forgottenUntil;
		const forgotten = remembered > wanted;
		const from = forgotten ? remembered + WINDOW_OVERSHOOT_MS + state.time.mayLagMs : wanted;
		const shortfall = await service.searchSince({
			source,
			from,
			vectors: settings.includeVector && gaps[0].action === 'run',
			minScore: settings.minScore,
			// A wider window would reach into what is forgotten.
			margin: forgotten ? 'usual' : 'fitted',
			policy: REQUEST_RETRY,
			onPage: async (results) => await this.take(results, from),
		});
		found.incomplete ??= shortfall ?? (forgotten ? 'forgotten' : undefined);
		return found;
	}

	/** Gives true if the search need not go on. */
	private async take(results: SearchResult[], from: number): Promise<boolean> {
		const { settings, state, pipeline, clock, signal } = this.parts;
		const { found, gaps } = this;
		const { matches } = state;
		function passOver(id: string): void {
			const { mark = 'ran', round = 0 } = matches.seen.noteOf(id) ?? { mark: 'before' as const };
			// A live match that has run since the user asked for this search is not counted.
			if (mark === 'leftOut' || round < gaps[0].asked!.round)
				(found.passedOver[mark] ??= new Set()).add(id);
		}
		const isMissed = (id: string): boolean =>
			!matches.get(id) && gaps.some((gap) => isDue(gap, matches.seen.noteOf(id), settings.skipOwn));

		for (const [index, result] of results.entries()) {
			const { message_id: id, score } = result;
			if (!id) continue;
			this.witnesses.found(id);
			if (index % MATCHES_A_TURN === MATCHES_A_TURN - 1) await sleep(clock, 0, signal);
			if (!isMissed(id)) {
				if (gaps[0].asked?.justSet && !matches.get(id)) passOver(id);
				continue;
			}
			if (gaps[0].action === 'check' && !scoresEnough(settings, score)) continue;
			const later = await (this.later ??= this.findLater());
			if (gaps[0].action === 'run') await pipeline.roomForSearch();
			if (!later || signal.aborted) return true;
			if (later.has(id) || !isMissed(id)) continue;
			if (gaps[0].action === 'check') return ++found.missed > 0;
			pipeline.recover(result, this.source, from, gaps[0].cause === 'lookBack');
			if (matches.get(id)) {
				found.missed++;
				state.gaps.lookedBack(gaps[0]);
			} else if (gaps[0].asked?.justSet) passOver(id);
		}
		return signal.aborted;
	}

	/**
	 * The IDs of the messages that came after the gaps, which must not run. The set is empty for the source that
	 * the trigger listens to, since it knows the later messages. Nothing if the IDs are needed and cannot be had.
	 */
	private async findLater(): Promise<Set<string> | undefined> {
		const { service, state } = this.parts;
		const { gaps, source, found } = this;
		const { asked, action } = gaps[0];
		const isHeard = source.id === service.source.id && !source.group;
		const end = asked?.until ?? (isHeard ? undefined : Math.max(...gaps.map(({ to }) => to!)));
		if (end === undefined) return new Set();
		const later = await idsSince({ ...this.parts, time: state.time }, source, end);
		if (typeof later !== 'string') return later;
		// The gap's end cannot be told. A Retry or a check may take a few later messages too, since that loses nothing.
		if (!asked?.until && (gaps.every((gap) => gap.asked) || action === 'check')) return new Set();
		found.incomplete = later;
		return undefined;
	}
}

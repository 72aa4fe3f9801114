import type { Clock } from '../../api/clock';
import { factsOf } from '../../api/errors';
import { WINDOW_OVERSHOOT_MS, WINDOW_STEP_MS } from '../../api/margins';
import type { RetryPolicy } from '../../api/retry';
import { adoptEarlierState } from '../../saved/earlierSource';
import { stopEarlierLookBack } from '../gaps/lookBack';
import type { Pipeline } from '../queue/pipeline';
import type { Reporter } from '../reports/reporter';
import * as words from '../reports/words';
import type { Service } from '../service';
import type { Settings } from '../settings';
import type { Gap } from '../store/entries';
import type { TriggerState } from '../store/state';
import { planStart, type Plan } from './plan';

/** A search for a gap may reach this far before the trigger began to listen, or further if it is slow. */
const BEFORE_MS = WINDOW_OVERSHOOT_MS + WINDOW_STEP_MS;

export interface HandoverParts {
	settings: Settings;
	service: Service;
	state: TriggerState;
	pipeline: Pipeline;
	reporter: Reporter;
	clock: Clock;
}

/** Reports the matches that were given up and are in no report, since their process ended first. */
export function reportDebts(reporter: Reporter): void {
	for (const debt of reporter.unreported())
		reporter.send(debt.mark === 'cut' ? words.cutShort(debt) : words.givenUpEarlier(debt));
}

/** Carries out what plan.ts says about a start, once. Both calls need the credential to have been read. */
export class Handover {
	isDone = false;
	beganAfresh = false;
	private readonly startedAt: number;
	/** The messages that were stored before the first stream. */
	private before?: string[];

	constructor(private readonly parts: HandoverParts) {
		this.startedAt = parts.clock.now();
	}

	/**
	 * Before a try to subscribe. At a fresh start it lists what is stored already, so that no later search
	 * takes that for missed. If Semantik rounds windows up, this search reaches as far back as the later ones.
	 */
	async prepare(policy: RetryPolicy): Promise<void> {
		const { settings, service, state } = this.parts;
		if (this.isDone || this.before) return;
		adoptEarlierState(state, settings, service.access);
		if (!this.plan().isFresh || settings.group) return;
		const ids: string[] = [];
		await service
			.searchSince({
				source: service.source,
				from: state.time.now() - BEFORE_MS,
				policy,
				unchecked: true,
				onPage: (results) =>
					results.forEach(({ message_id }) => message_id && ids.push(message_id)),
			})
			.catch((error: unknown) => {
				// The subscription will be refused in the same way, and says more about it.
				if (settings.catchUp && factsOf(error).code !== 'invalid_request') throw error;
			});
		this.before = ids;
	}

	/** `since` is when the first stream opened. If no stream could be opened, a fresh start has a gap from its beginning. */
	carryOut(since = this.parts.state.time.at(this.startedAt)): void {
		const { settings, service, state, pipeline, reporter } = this.parts;
		if (this.isDone) return;
		adoptEarlierState(state, settings, service.access);
		stopEarlierLookBack(state, settings, service.source);
		const { matches, head } = state;
		const { source, query } = service.access;
		const { id } = source;
		const { isFresh, runsWaiting, gaps } = this.plan();
		[this.isDone, this.beganAfresh] = [true, isFresh];

		const isUnknown = (each: string): boolean => !matches.knows(each);
		matches.note([...new Set(this.before)].filter(isUnknown), 'before', since);
		if (!runsWaiting) reporter.giveUp('leftInQueue', matches.waiting, 'notRun', words.leftInQueue);
		state.listenTo(service.source, since);
		state.gaps.started(
			{ source: id, catchUp: settings.catchUp },
			gaps,
			isFresh ? since : undefined,
		);
		state.save({ life: 'open', closedAt: undefined, firstSource: head.firstSource ?? id });
		this.reportGaps(gaps.filter((gap) => gap.to !== undefined || !isFresh));
		if (isFresh && query?.plainNot) reporter.send(words.plainNot(query.plainNot));
		pipeline.resume();
	}

	private plan(): Plan {
		const { settings, service, state } = this.parts;
		const { source } = service;
		return planStart({
			head: state.head,
			gaps: state.gaps.all,
			sourceOf: (id) => state.source(id),
			source,
			catchUp: settings.catchUp,
			now: state.time.at(this.startedAt),
		});
	}

	/** One report for each source with gaps that will not be searched. A kill is reported even if its gap will. */
	private reportGaps(gaps: Gap[]): void {
		const { settings, state, reporter } = this.parts;
		state.gaps.settle(gaps.filter(({ reported, to }) => reported && to !== undefined));
		const unreported = gaps.filter(({ reported }) => !reported);
		for (const source of new Set(unreported.map((gap) => gap.source))) {
			const own = unreported.filter((gap) => gap.source === source);
			const givenUp = own.filter(({ action }) => action === 'report');
			const latest = gaps.at(-1)!;
			const isKill = latest.cause === 'kill' && latest.source === source && latest.to === undefined;
			const gap = isKill && settings.onDisconnect !== 'recover' ? latest : givenUp.at(-1);
			if (!gap) continue;
			const cut = reporter.unreported().find(({ mark }) => mark === 'cut');
			reporter.send(words.interrupted(gap, state.time.now(), givenUp, cut, state.lastId), givenUp);
		}
	}
}

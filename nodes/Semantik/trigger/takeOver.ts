import type { Reporter } from './reports/reporter';
import * as words from './reports/words';
import { digest, type Service } from './service';
import type { Settings } from './settings';
import { Coverage, type Gap } from './state/coverage';
import type { Slot } from './state/slots';

/** Published again within this time, a trigger goes on. After it, the pause was deliberate. */
const GOES_ON_WITHIN_MS = 60_000;
/** The same if it had no stream when it was closed: then the user was mending it. */
const GOES_ON_AFTER_FAULT_WITHIN_MS = 3_600_000;
/** The moment that an edit takes is reported if it is this long, or has this chance of holding a match. */
const NOTABLE = { ms: 5000, chance: 0.01 };
/** Matches that were on the wire at the close are lost too. */
const ON_THE_WIRE_MS = 100;

const isNotable = ({ lostAt, to, unread, pace = 0 }: Gap, now: number): boolean => {
	const ms = (to ?? now) - lostAt;
	return !!unread || ms >= NOTABLE.ms || (pace * (ms + ON_THE_WIRE_MS)) / 1000 >= NOTABLE.chance;
};

export interface TakeOverOptions {
	slot: Slot;
	settings: Settings;
	service: Service;
	reporter: Reporter;
	/** n8n is starting, or this main has become the leader. No user pressed Publish. */
	unattended: boolean;
}

/** Joins one start of a trigger to the one before: what goes on, and what must be reported. */
export class TakeOver {
	/** The trigger goes on from where it was. */
	readonly goesOn: boolean;
	settled = false;

	constructor(private readonly options: TakeOverOptions) {
		const { slot, service, unattended } = options;
		const { head, coverage, time } = slot.state;
		for (const catchUp of [true, false]) {
			if (head.subject === service.subjectInFormat1(catchUp))
				Object.assign(head, { subject: service.subject, catchUp });
		}
		const gap = coverage.current;
		const pauseMs = time.now() - (head.closedAt ?? gap?.lostAt ?? 0);
		const withinMs = gap?.kind === 'fault' ? GOES_ON_AFTER_FAULT_WITHIN_MS : GOES_ON_WITHIN_MS;
		this.goesOn = head.subject === service.subject && (unattended || pauseMs < withinMs);
	}

	/** Catch Up was on before, so it knows which of the stored messages are not this trigger's to run. */
	get catchesUp(): boolean {
		return this.goesOn && this.options.settings.catchUp && this.options.slot.state.head.catchUp;
	}

	/** Stands for the Look Back that the form asks for. */
	get lookBack(): string | undefined {
		const { settings, service } = this.options;
		return settings.lookBackMs ? digest(service.subject, settings.lookBackMs) : undefined;
	}

	/**
	 * Call when a stream opens, or n8n's start has failed to open one. Returns whether this was the
	 * first call. `existing` are the ids that were stored before that.
	 */
	settle(now: number, existing: string[] = []): boolean {
		const { slot, settings, service, unattended } = this.options;
		const { state } = slot;
		const first = !this.settled;
		this.settled = true;
		// On a later stream, the credential may have brought another target.
		if (first ? !this.goesOn : state.head.subject !== service.subject) this.startAfresh(now);
		else if (first) this.goOn(now);
		slot.warned ||= unattended && !!slot.legacy?.journalLost;
		slot.legacy = undefined;
		for (const id of existing) if (state.isNew(id)) state.leaveOut(id);
		Object.assign(state.head, {
			subject: service.subject,
			catchUp: settings.catchUp,
			closedAt: undefined,
		});
		return first;
	}

	/** Call when a stream has opened. */
	lookBackOnce(now: number): void {
		const {
			slot: { state },
			settings,
		} = this.options;
		if (!settings.lookBackMs || state.head.lookedBack === this.lookBack) return;
		state.head.lookedBack = this.lookBack;
		state.head.round++;
		state.coverage.lookBack(settings.lookBackMs, now);
	}

	/** A user's Publish failed. They want it to listen, so the time since is a fault and no pause. */
	failed(): void {
		const { state } = this.options.slot;
		if (!this.goesOn) return;
		state.head.closedAt = state.time.now();
		if (state.coverage.current) state.coverage.current.kind = 'fault';
		state.save();
	}

	private goOn(now: number): void {
		const { slot, settings, reporter, unattended } = this.options;
		const { state, legacy } = slot;
		const { coverage, waiting } = state;
		const { killed, cut = [] } = legacy ?? {};
		if (legacy && settings.query.includeVector) {
			reporter.giveUp([...waiting.keys()], (ids) => words.notKept(ids, 'vector'));
		}
		const owed = coverage.gaps.filter(({ told, kind }) => !told && kind !== 'lookBack');
		const givenUp = this.catchesUp ? [] : owed;
		const notable = givenUp.some((gap) => gap.kind === 'fault' || !!legacy || isNotable(gap, now));
		if ((killed && owed.length > 0) || notable) {
			const report = words.interrupted({
				cause: killed ? 'killed' : unattended ? 'restarted' : 'republished',
				from: (coverage.current ?? owed[0]).lostAt,
				to: now,
				lastId: state.head.lastId,
				givenUp,
				waiting: waiting.size,
				cut,
			});
			reporter.send(report, { ids: cut, gaps: givenUp });
		} else {
			reporter.giveUp(cut, words.cutShort);
		}
		// Catch Up, if it was only now turned on, must not search these while the report is on its way.
		if (!notable || settings.catchUp) for (const gap of givenUp) coverage.told(gap);
		if (legacy?.journalLost && !slot.warned) reporter.send(words.noJournal(undefined));
	}

	private startAfresh(now: number): void {
		const { slot, service, reporter, unattended } = this.options;
		const { state, legacy } = slot;
		const { coverage, head } = state;
		reporter.giveUp(legacy?.cut ?? [], words.cutShort);
		if (head.closedAt !== undefined || legacy) {
			reporter.giveUp([...state.waiting.keys()], (ids) => words.leftInQueue(ids, coverage.current));
		}
		const sameQuery = head.subject === service.subject;
		const isOwed = (gap: Gap): boolean => {
			if (gap.kind === 'lookBack') return sameQuery && !gap.searched;
			// The time since the user closed the trigger is no gap.
			if (gap.kind === 'stop' && gap.to === undefined) return !!legacy?.killed || unattended;
			return !gap.searched || isNotable(gap, now);
		};
		const owed = coverage.gaps.filter((gap) => !gap.told && isOwed(gap));
		if (owed.length > 0) reporter.send(words.gapGivenUp(owed));
		if (unattended && legacy?.unknownSince)
			reporter.send(words.unknownGap(legacy.unknownSince, !slot.warned));
		if (!sameQuery) state.seen.forgottenUntil = 0;
		head.round++;
		state.coverage = Coverage.from(now);
	}
}

import { afterUnlessAborted, sleep, within } from '../../api/clock';
import { factsOf } from '../../api/errors';
import { NO_RETRY, type RetryPolicy } from '../../api/retry';
import { Problem } from '../../host/problem';
import type { GapSearch } from '../gaps/gapSearch';
import type { Pipeline } from '../queue/pipeline';
import type { Status } from '../reports/advice';
import type { Reporter } from '../reports/reporter';
import type { Tally } from '../reports/tally';
import * as words from '../reports/words';
import type { Access } from '../service';
import type { Settings } from '../settings';
import type { Gap, Report } from '../store/entries';
import type { TriggerState } from '../store/state';
import { Outage } from './outage';
import { watchCredential } from './renewal';
import { checkSilence } from './silenceCheck';
import {
	SETUP_RETRY,
	Streams,
	waitAtCapMs,
	type StreamsListener,
	type StreamsParts,
} from './streams';

/** An outage ends only when a new stream has stayed open for this long. */
const STABLE_MS = 30_000;
/** A disconnect is reported after the matches before it have run, but no later than this. */
const REPORT_WAIT_MS = 60_000;
/** A stream that another has replaced stays open for this long, for the matches that are on their way. */
const OVERLAP_MS = 5000;
/** With n8n's database away, a read of the credential may hang. */
const CREDENTIAL_MS = 2000;

/** Whether only the user can mend it. An error that is neither ours nor Semantik's is n8n's, and may pass. */
export const isFinal = (error: unknown): boolean =>
	(factsOf(error).retry ?? (error instanceof Problem ? 'no' : 'later')) === 'no';

const isAtCap = (error: unknown): boolean =>
	['too_many_requests', 'roles_at_cap'].includes(factsOf(error).code!);

const IGNORE_ALL: StreamsListener = {
	opened() {},
	heard() {},
	match() {},
	missed() {},
	unreadable() {},
};

export interface SubscriptionParts extends StreamsParts {
	settings: Settings;
	state: TriggerState;
	pipeline: Pipeline;
	gapSearch: GapSearch;
	reporter: Reporter;
	log(line: string): void;
	/** The credential has been read, and a try to subscribe follows. */
	beforeStream(policy: RetryPolicy): Promise<void>;
	/** A stream has opened, and Semantik's time is known. Called before any of its matches. */
	onStream(date: number, setupMs: number): void;
	/** A try has failed, and there will be more. */
	onNoStream(): void;
	/** The credential now names another namespace, model or address, which is an edit of the trigger. */
	onOtherSource(): void;
}

/** A trigger's streams, one after another, from its start to its close. */
export class Subscription {
	status: Exclude<Status, 'closed'> = 'connecting';
	private streams?: Streams;
	private paused?: Streams;
	/** Streams that the trigger itself has ended, in order to open new ones. */
	private replaced?: Streams;
	/** How many different matches the open streams have brought. */
	private matches = 0;
	private outage?: Outage;
	private listeningAgain?: Promise<void>;
	/** Reports that wait for the matches before them to run, in their order. */
	private delayed: Promise<unknown> = Promise.resolve();

	constructor(private readonly parts: SubscriptionParts) {}

	/** Resolves on the `subscribed` frame. After a rejection nothing is open. */
	async open(policy = SETUP_RETRY): Promise<void> {
		const { service, clock, beforeStream, onOtherSource } = this.parts;
		const lastTryAt = clock.now() + (policy.withinMs ?? 0);
		const access = await service.readAccess();
		if (service.access && access.source.id !== service.source.id) return onOtherSource();
		service.access = access;
		await beforeStream(policy);
		const withinMs = Math.max(1, lastTryAt - clock.now());
		await Streams.open(this.parts, access, this.listener, { ...policy, withinMs });
	}

	/** Call after `open` has failed with `error`, to go on trying in the background. */
	keepTrying(error: unknown): void {
		if (!this.parts.signal.aborted) void this.reopen(error);
	}

	/** Opens a stream for a trigger that has stopped. If this rejects, the trigger stays stopped. */
	async listenAgain(): Promise<void> {
		if (this.status !== 'stopped') return;
		await (this.listeningAgain ??= this.open().finally(() => (this.listeningAgain = undefined)));
	}

	/** Notes how far the streams are known to have listened. */
	markAlive(): void {
		const { gaps, time } = this.parts.state;
		if (this.streams) gaps.heard(time.at(this.streams.provedUntil));
		gaps.alive(time.now());
	}

	/** Once the signal has aborted: resolves when every report is with the reporter. */
	async closed(): Promise<void> {
		for (let awaited; awaited !== this.delayed;) await (awaited = this.delayed);
	}

	private readonly listener: StreamsListener = {
		opened: (streams) => this.onOpened(streams),
		heard: (streams) => {
			const { gaps, time } = this.parts.state;
			if (streams === this.streams) gaps.heard(time.at(streams.provedUntil));
		},
		match: (match, query) => {
			const { state, pipeline, gapSearch } = this.parts;
			const now = state.time.now();
			const from = state.gaps.readUpTo(now);
			if (!pipeline.hear(match, query, from)) return;
			this.matches++;
			state.gaps.matched(now);
			gapSearch.witness(match, from);
			if (pipeline.isFull) void this.pauseWhileFull();
		},
		missed: (count) => {
			const { state } = this.parts;
			if (count !== 0) this.dropped('missed', (all) => words.missed(all, state.lastId), count ?? 0);
		},
		unreadable: (data) => this.dropped('unreadable', (all) => words.unreadable(all, data), 1),
	};

	private onOpened(streams: Streams): void {
		const { settings, service, state, gapSearch, rhythm, log, clock, signal, onStream } =
			this.parts;
		const [earlier, { date, setupMs }] = [this.streams, streams.members.at(-1)!.stream];
		if (earlier && state.gaps.hasStream) {
			if (!settings.group) state.gaps.replaced(state.time.now());
			afterUnlessAborted(clock, OVERLAP_MS, signal, () => earlier.end('Another has replaced it'));
		}
		const lostAt = state.gaps.current?.lostAt;
		[this.status, this.streams, this.matches] = ['listening', streams, 0];
		service.access = streams.access;
		this.outage?.stopReminding();
		onStream(date, setupMs);
		const after = lostAt
			? `, after ${words.lengthOf(state.time.now() - lostAt)} without a stream`
			: '';
		log(`${earlier ? 'reopened' : 'subscribed'} as ${streams.subscriptionIds}${after}`);
		void this.pauseWhileFull();
		gapSearch.wake();
		void this.follow(streams);
		void watchCredential(this.parts, streams, async (access) => {
			await this.renew(access).catch((error: unknown) => {
				// The key was accepted, but the account has no room for the old and the new streams together.
				if (!isAtCap(error)) throw error;
				this.closeAndReopen(
					streams,
					'It was closed to make room for a stream with the new credential',
				);
			});
		});
		// A member of a group is not meant to get every message that it matches.
		const trusted = (): boolean => !!(settings.group || rhythm.limitMs || this.paused);
		void checkSilence(this.parts, streams, trusted).then(async (isInDoubt) => {
			if (!isInDoubt) return;
			const reason = 'It was silent, though a search found a matching message';
			log(`renews its stream: ${reason}`);
			await this.renew(streams.access).catch(() => this.closeAndReopen(streams, reason));
		});
	}

	/** Opens new streams before the old ones close, so that there is no gap. */
	private async renew(access: Access): Promise<void> {
		const { service, onOtherSource } = this.parts;
		const isSame = access.source.id === service.source.id;
		const listener = isSame ? this.listener : IGNORE_ALL;
		const streams = await Streams.open(this.parts, access, listener, SETUP_RETRY);
		if (isSame) return;
		streams.end('It has shown that the credential works');
		onOtherSource();
	}

	/** A renewal that leaves a short gap. Unlike a disconnect, it reopens under every On Disconnect. */
	private closeAndReopen(streams: Streams, reason: string): void {
		this.replaced = streams;
		streams.end(reason);
	}

	/** Matches were lost while the stream goes on. */
	private dropped(kind: string, write: (all: Tally) => Report, amount: number): void {
		const { state, pipeline, gapSearch, settings, reporter } = this.parts;
		const gap = state.gaps.dropped(state.time.now());
		pipeline.doubtScores();
		gapSearch.wake();
		if (settings.onDisconnect !== 'recover')
			reporter.add(kind, write, { amount, gaps: this.unsearched(gap) });
	}

	/** The gap, if Catch Up will not search it, so that the report must name it. */
	private unsearched(gap = this.parts.state.gaps.current): Gap[] {
		return gap && (gap.reported || gap.action === 'report') ? [gap] : [];
	}

	private async pauseWhileFull(): Promise<void> {
		const { state, pipeline, signal } = this.parts;
		const streams = this.streams!;
		if (!pipeline.isFull || this.paused === streams) return;
		const set = (paused: boolean): void => {
			this.paused = paused ? streams : undefined;
			state.gaps.setPaused(paused, state.time.now());
			streams.setPaused(paused);
		};
		set(true);
		await pipeline.roomForStream();
		if (this.paused === streams && !signal.aborted) set(false);
	}

	/** Waits for the end of `streams`, and does what On Disconnect says. */
	private async follow(streams: Streams): Promise<void> {
		const { settings, service, state, pipeline, reporter, log, clock, signal } = this.parts;
		const openedAt = clock.now();
		const reason = await streams.ended;
		if (signal.aborted || streams !== this.streams) return;
		this.markAlive();
		this.status = 'connecting';
		pipeline.doubtScores();
		const gaps = this.unsearched(state.gaps.broke());
		const { subscriptionIds } = streams;
		const facts = { reason, at: state.time.now(), subscriptionIds, matches: this.matches };
		const write = (all: Pick<Tally, 'events' | 'gaps'>): Report =>
			words.disconnected({ ...facts, lastId: state.lastId }, all);
		if (clock.now() - openedAt >= STABLE_MS || settings.onDisconnect === 'stop')
			this.outage = undefined;

		// The stream may have ended because the user saved a new key and revoked the old. Then the trigger goes on.
		const reading = within(
			clock,
			CREDENTIAL_MS,
			service.readAccess().catch(() => undefined),
		);
		// A close waits for this, so that it cannot come between the disconnect and its report.
		this.delayed = Promise.all([this.delayed, reading]);
		const saved = await reading;
		if (streams !== this.streams) return;
		const isRenewal = this.replaced === streams || (!!saved && saved.id !== streams.access.id);
		if (settings.onDisconnect === 'stop' && !isRenewal)
			return this.stop(() => write({ events: 1, gaps }), gaps);
		if (settings.onDisconnect === 'recover' || (isRenewal && settings.catchUp))
			log(`lost its stream, and opens another: ${reason}`);
		else this.afterMatches(() => reporter.add('disconnect', write, { gaps }));
		await this.reopen();
	}

	/** Tries until a stream opens, the trigger is closed, or the cause is final. `failure` is the error of a try that was made already. */
	private async reopen(failure?: unknown): Promise<void> {
		const { settings, state, reporter, clock, signal, onNoStream } = this.parts;
		const outage = this.beginOutage();
		// Under Report Only Losses, the first reminder gives the cause.
		let explained = settings.onDisconnect === 'recover';
		for (let error = failure; !signal.aborted;) {
			const { retry, retryAfterMs } = factsOf(error);
			if (error) {
				onNoStream();
				const [cause, gaps] = [(outage.error = error), this.unsearched()];
				const write = (all: { gaps: Gap[] }): Report =>
					words.notOpened(cause, all.gaps, state.lastId);
				if (isFinal(error)) return this.stop(() => write({ gaps }), gaps);
				// The report of the disconnect stands for an outage, but not for a cause that the user can mend.
				if (!explained && (retry !== 'yes' || failure)) {
					this.afterMatches(() => reporter.add('notOpened', write, { gaps }), 0);
					explained = true;
				}
			}
			await sleep(clock, Math.max(outage.waitMs(retryAfterMs), waitAtCapMs(signal)), signal);
			if (signal.aborted || this.status === 'listening') return;
			error = await this.open(NO_RETRY).catch((thrown: unknown) => thrown);
			if (!error) return;
		}
	}

	/** There is no stream from now on. */
	private beginOutage(): Outage {
		const { state, reporter, clock, signal } = this.parts;
		const outage = (this.outage ??= new Outage(clock, signal));
		outage.startReminding((isFirst) => {
			const stopped = this.status === 'stopped';
			if (isFirst && stopped) return;
			const [gap, gaps] = [state.gaps.current, this.unsearched()];
			const ms = Math.max(outage.ms, gap ? state.time.now() - gap.lostAt : 0);
			const report = words.stillDown(ms, outage.error, gaps, state.lastId);
			reporter.send(stopped ? words.stopped(report, gap) : report, gaps);
		});
		return outage;
	}

	/** No stream will follow, until the user asks for one. What was read still runs, and first. */
	private stop(write: () => Report, gaps: Gap[]): void {
		const { state, reporter, log } = this.parts;
		const gap = state.gaps.current;
		this.status = 'stopped';
		this.beginOutage();
		log(`stopped: ${write().what}`);
		this.afterMatches(() => reporter.send(words.stopped(write(), gap), gaps));
	}

	private afterMatches(report: () => void, longestMs = REPORT_WAIT_MS): void {
		this.delayed = Promise.all([this.delayed, this.parts.pipeline.drain(longestMs)]).then(report);
	}
}

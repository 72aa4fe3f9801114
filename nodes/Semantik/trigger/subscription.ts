import { afterUnlessAborted, sleep, type CancelTimer, type Clock } from '../api/clock';
import { factsOf } from '../api/errors';
import { backoffMs, type Backoff } from '../api/retry';
import type { Stream, StreamListener } from '../api/stream';
import { Problem } from '../host/problem';
import type { Pipeline } from './pipeline';
import type { CatchUp } from './recovery/catchUp';
import type { Reporter } from './reports/reporter';
import * as words from './reports/words';
import { SETUP_RETRY, type Service } from './service';
import type { Settings } from './settings';
import type { Gap } from './state/coverage';
import type { Report } from './state/entries';
import type { TriggerState } from './state/triggerState';

const REOPEN: Backoff = { firstMs: 1000, longestMs: 60_000, longestHintMs: 300_000 };
/** A wait is at most this share of the outage so far, so the backoff adds little to the gap. */
const WAIT_SHARE_OF_OUTAGE = 0.2;
/** A stream that lasted this long ends the outage before it. */
const STABLE_MS = 30_000;
/** A disconnect is reported after the matches before it have run, but no later than this. */
const REPORT_WAIT_MS = 60_000;
/** From version 1.2, an outage is reported after these times: the first only if the trigger keeps trying. */
const REMIND_MS = { trying: 120_000, first: 3_600_000, then: 86_400_000 };

/** Whether only the user can mend it. An error that is neither ours nor Semantik's is n8n's, and may pass. */
export const isFinal = (error: unknown): boolean =>
	(factsOf(error).retry ?? (error instanceof Problem ? 'no' : 'later')) === 'no';

export interface SubscriptionOptions {
	settings: Settings;
	service: Service;
	state: TriggerState;
	pipeline: Pipeline;
	catchUp: CatchUp;
	reporter: Reporter;
	log(line: string): void;
	clock: Clock;
	signal: AbortSignal;
	/** Before the first tries to subscribe. */
	beforeStream(): Promise<void>;
	/** A stream has opened, with these of `Stream`. Called before any of its matches. */
	onStream(date: number, setupMs: number): void;
	/** A try has failed, and there will be more. */
	onNoStream(): void;
}

/** A trigger's streams, one after another, from its start to its close. */
export class Subscription {
	status: 'connecting' | 'listening' | 'stopped' = 'connecting';
	private stream?: Stream;
	private paused?: Stream;
	private matches = 0;
	/** Streams that do not last do not end it. `remindAt` counts from its start. */
	private outage?: { from: number; remindAt: number; error?: unknown; cancel?: CancelTimer };
	private listeningAgain?: Promise<void>;
	/** Reports that wait for the matches before them to run, in their order. */
	private delayed: Promise<unknown> = Promise.resolve();

	constructor(private readonly options: SubscriptionOptions) {}

	/** Resolves on the `subscribed` frame. After a rejection nothing is open. */
	async open(): Promise<void> {
		const { service, beforeStream } = this.options;
		try {
			await service.connect();
			await beforeStream();
			void this.follow(await service.subscribe(this.listener, SETUP_RETRY));
		} catch (error) {
			throw await service.explainRefusal(error);
		}
	}

	/** After `open` has failed with `error`. */
	keepTrying(error: unknown): void {
		if (this.options.signal.aborted) return;
		this.lost();
		void this.reopen(error).then(async (stream) => await this.follow(stream));
	}

	/** For a trigger that has stopped. If this rejects, it still has. */
	async listenAgain(): Promise<void> {
		if (this.status !== 'stopped') return;
		await (this.listeningAgain ??= this.open().finally(() => (this.listeningAgain = undefined)));
	}

	/** Notes that the stream is still open, as a kill would leave no other sign of it. */
	markAlive(): void {
		const { coverage, time } = this.options.state;
		if (coverage.listening && this.stream) coverage.alive(time.now(), this.stream.silenceLimitMs);
	}

	/** Once the signal has aborted: resolves when every report is with the reporter. */
	async closed(): Promise<void> {
		await this.delayed;
	}

	private readonly listener: StreamListener = {
		opened: (stream) => {
			const { state, catchUp, log, onStream } = this.options;
			const lostAt = state.head.life === 'paused' ? undefined : state.coverage.current?.lostAt;
			this.status = 'listening';
			this.outage?.cancel?.();
			onStream(stream.date, stream.setupMs);
			const after = lostAt
				? `, after ${words.lengthOf(state.time.now() - lostAt)} without a stream`
				: '';
			log(`${this.stream ? 'reopened' : 'subscribed'} as ${stream.subscriptionId}${after}`);
			[this.stream, this.matches] = [stream, 0];
			void this.pauseWhileFull();
			catchUp.wake();
		},
		heard: () => {
			const { coverage, time } = this.options.state;
			coverage.heard(time.now());
		},
		match: (match) => {
			const { state, pipeline, catchUp } = this.options;
			const now = state.time.now();
			const from = state.coverage.readUpTo(now);
			if (!pipeline.fromStream(match, from)) return;
			this.matches++;
			state.coverage.matched(now);
			catchUp.witness(match, from);
			if (pipeline.full) void this.pauseWhileFull();
		},
		missed: (count) => {
			const { state } = this.options;
			if (count !== 0) this.dropped('missed', (all) => words.missed(all, state.lastId), count ?? 0);
		},
		unreadable: (data) => this.dropped('unreadable', (all) => words.unreadable(all, data), 1),
	};

	/** Matches were lost while the stream goes on. */
	private dropped(kind: string, write: (all: words.Tally) => Report, amount: number): void {
		const { state, catchUp, settings, reporter } = this.options;
		const gap = state.coverage.missed(state.time.now());
		state.save();
		catchUp.wake();
		if (settings.onDisconnect !== 'recover')
			reporter.add(kind, write, { amount, gaps: this.unsearched(gap) });
	}

	/** What a report must give up. */
	private unsearched(gap = this.options.state.coverage.current): Gap[] {
		return gap && (gap.reported || !this.options.settings.catchUp) ? [gap] : [];
	}

	private async pauseWhileFull(): Promise<void> {
		const { state, pipeline, signal } = this.options;
		const stream = this.stream!;
		if (!pipeline.full || this.paused === stream) return;
		const set = (paused: boolean): void => {
			this.paused = paused ? stream : undefined;
			state.coverage.setPaused(paused, state.time.now());
			stream.setPaused(paused);
		};
		set(true);
		await pipeline.room();
		if (this.paused === stream && !signal.aborted) set(false);
	}

	/** Follows each stream to its end. */
	private async follow(first: Stream | undefined): Promise<void> {
		const { settings, state, reporter, log, clock, signal } = this.options;
		for (let stream = first; stream; stream = await this.reopen()) {
			const openedAt = clock.now();
			const reason = await stream.ended;
			if (signal.aborted) return;
			const gaps = this.unsearched(state.coverage.broke());
			state.save();
			const facts = {
				reason,
				at: state.time.now(),
				subscriptionId: stream.subscriptionId,
				matches: this.matches,
			};
			const write = (all: Pick<words.Tally, 'events' | 'gaps'>): Report =>
				words.disconnected({ ...facts, lastId: state.lastId }, all);
			if (clock.now() - openedAt >= STABLE_MS || settings.onDisconnect === 'stop')
				this.outage = undefined;
			this.lost();
			if (settings.onDisconnect === 'stop')
				return this.stop(() => write({ events: 1, gaps }), gaps);
			if (settings.onDisconnect === 'recover') log(`lost its stream, and opens another: ${reason}`);
			else this.afterMatches(() => reporter.add('disconnect', write, { gaps }));
		}
	}

	/** Nothing if the trigger is closed meanwhile, or the cause is final. `failure` is a try's already made. */
	private async reopen(failure?: unknown): Promise<Stream | undefined> {
		const { service, settings, state, reporter, clock, signal, onNoStream } = this.options;
		const outage = this.outage!;
		// Under Report Only Losses, the first reminder gives the cause.
		let explained = settings.onDisconnect === 'recover';
		for (let error = failure; ;) {
			const { retry, retryAfterMs } = factsOf(error);
			if (error) {
				onNoStream();
				outage.error = error;
				const [cause, gaps] = [error, this.unsearched()];
				const write = (all: { gaps: Gap[] }): Report =>
					words.notOpened(cause, all.gaps, state.lastId);
				if (isFinal(error)) return void this.stop(() => write({ gaps }), gaps);
				// The report of the disconnect stands for an outage, but not for a cause that the user can mend.
				if (!explained && (retry !== 'yes' || failure)) {
					this.afterMatches(() => reporter.add('notOpened', write, { gaps }), 0);
					explained = true;
				}
			}
			const firstMs = Math.max(REOPEN.firstMs, (clock.now() - outage.from) * WAIT_SHARE_OF_OUTAGE);
			const waitMs = backoffMs({ ...REOPEN, firstMs }, 1, retryAfterMs);
			await sleep(clock, Math.max(waitMs, service.waitAtCapMs()), signal);
			try {
				if (!signal.aborted) await service.connect();
				return await service.subscribe(this.listener);
			} catch (thrown) {
				if (signal.aborted) return undefined;
				error = await service.explainRefusal(thrown);
			}
		}
	}

	/** There is no stream from now on. */
	private lost(): void {
		this.status = 'connecting';
		this.outage ??= { from: this.options.clock.now(), remindAt: REMIND_MS.trying };
		this.remindLater();
	}

	private remindLater(): void {
		const { settings, state, reporter, clock, signal } = this.options;
		const outage = this.outage!;
		if (!settings.recovers) return;
		outage.cancel = afterUnlessAborted(
			clock,
			outage.from + outage.remindAt - clock.now(),
			signal,
			() => {
				const isFirst = outage.remindAt === REMIND_MS.trying;
				const stopped = this.status === 'stopped';
				if (!(isFirst && stopped)) {
					const gaps = this.unsearched();
					const gap = state.coverage.current;
					const ms = Math.max(clock.now() - outage.from, gap ? state.time.now() - gap.lostAt : 0);
					const report = words.stillDown(ms, outage.error, gaps, state.lastId);
					reporter.send(stopped ? words.stopped(report, gap) : report, gaps);
				}
				outage.remindAt = isFirst ? REMIND_MS.first : outage.remindAt + REMIND_MS.then;
				this.remindLater();
			},
		);
	}

	/** No stream will follow, until the user asks for one. What was read still runs, and first. */
	private stop(write: () => Report, gaps: Gap[]): void {
		const { state, reporter, log } = this.options;
		const gap = state.coverage.current;
		this.status = 'stopped';
		log(`stopped: ${write().what}`);
		this.afterMatches(() => reporter.send(words.stopped(write(), gap), gaps));
	}

	private afterMatches(report: () => void, longestMs = REPORT_WAIT_MS): void {
		this.delayed = Promise.all([this.delayed, this.options.pipeline.drain(longestMs)]).then(report);
	}
}

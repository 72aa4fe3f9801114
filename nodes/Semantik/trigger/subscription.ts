import { sleep, type Clock } from '../api/clock';
import { factsOf } from '../api/errors';
import { backoffMs, type Backoff } from '../api/retry';
import type { Stream, StreamListener } from '../api/stream';
import { Problem } from '../host/problem';
import type { CatchUp } from './catchUp';
import type { Pipeline } from './pipeline';
import type { Reporter } from './reports/reporter';
import * as words from './reports/words';
import { SETUP_RETRY, type Service } from './service';
import type { Settings } from './settings';
import type { Gap } from './state/coverage';
import type { TriggerState } from './state/triggerState';
import type { TakeOver } from './takeOver';

const REOPEN: Backoff = { firstMs: 1000, longestMs: 60_000, longestHintMs: 300_000 };
/** A wait is at most this share of the outage so far, so the backoff adds little to the gap. */
const WAIT_SHARE_OF_OUTAGE = 0.2;
/** A stream that lasted this long ends the outage before it. */
const STABLE_MS = 30_000;
/** A disconnect is reported after the matches before it have run, but no later than this. */
const REPORT_WAIT_MS = 60_000;

export interface SubscriptionOptions {
	settings: Settings;
	service: Service;
	state: TriggerState;
	takeOver: TakeOver;
	pipeline: Pipeline;
	catchUp: CatchUp;
	reporter: Reporter;
	log(line: string): void;
	clock: Clock;
	signal: AbortSignal;
}

/** A trigger's streams, one after another, from activation to close. */
export class Subscription {
	private stream?: Stream;
	private paused?: Stream;
	private matches = 0;
	private existing?: string[];
	private outageFrom = 0;
	/** Reports that wait for the matches before them to run. */
	private readonly delayed = new Set<Promise<void>>();

	constructor(private readonly options: SubscriptionOptions) {}

	/** Resolves on the `subscribed` frame. After a rejection nothing is open. */
	async open(): Promise<void> {
		const { settings, service, takeOver, catchUp } = this.options;
		try {
			if (settings.catchUp && !takeOver.catchesUp && !settings.lookBackMs) {
				this.existing = await catchUp.existingIds(SETUP_RETRY);
			}
			void this.follow(await service.subscribe(this.listener, SETUP_RETRY));
		} catch (error) {
			throw await service.locateFault(error);
		}
	}

	/** For a start that no user watches, after `open` has failed with `error`. */
	async keepTrying(error: unknown): Promise<void> {
		const { state, takeOver, pipeline, clock, signal } = this.options;
		if (signal.aborted) return;
		takeOver.settle(state.time.now());
		if (state.coverage.current) state.coverage.current.kind = 'fault';
		state.save();
		pipeline.resume();
		this.outageFrom = clock.now();
		await this.follow(await this.reopen(error));
	}

	/** Notes that the stream is still open, as a kill would leave no other sign of it. */
	markAlive(): void {
		const { coverage, time } = this.options.state;
		if (coverage.listening) coverage.alive(time.now(), this.stream!.silenceLimitMs);
	}

	/** Once the signal has aborted: resolves when every report is with the reporter. */
	async closed(): Promise<void> {
		await Promise.all(this.delayed);
	}

	private readonly listener: StreamListener = {
		opened: (stream) => {
			const { state, takeOver, pipeline, catchUp, log } = this.options;
			const stepMs = state.time.setBy(stream.date, stream.setupMs);
			// A fresh start that had to wait for its first stream began by this machine's clock.
			if (!this.stream && takeOver.settled && !takeOver.goesOn) state.coverage.shift(stepMs);
			const now = state.time.now();
			const first = takeOver.settle(now, this.existing);
			const gap = state.coverage.current;
			const after =
				gap && gap.lostAt < now
					? `, after ${words.lengthOf(now - gap.lostAt)} without a stream`
					: '';
			log(`${this.stream ? 'reopened' : 'subscribed'} as ${stream.subscriptionId}${after}`);
			state.coverage.opened(now);
			takeOver.lookBackOnce(now);
			state.save();
			[this.stream, this.matches, this.existing] = [stream, 0, undefined];
			if (first) pipeline.resume();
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
			state.head.lastId = match.message_id;
			if (!pipeline.fromStream(match, state.coverage.readUpTo(now))) return;
			this.matches++;
			state.coverage.matched(now);
			catchUp.count();
			if (pipeline.full) void this.pauseWhileFull();
		},
		missed: (count) => {
			const { state, reporter } = this.options;
			if (count === 0) return;
			const subject = { amount: count ?? 0, gaps: this.lose() };
			reporter.add('missed', (all) => words.missed(all, state.head.lastId), subject);
		},
		unreadable: (data) =>
			this.options.reporter.add('unreadable', (all) => words.unreadable(all, data), {
				gaps: this.lose(),
			}),
	};

	/** Matches were lost while the stream goes on. Returns what a report must give up. */
	private lose(): Gap[] {
		const { state, catchUp } = this.options;
		const gap = state.coverage.missed(state.time.now());
		state.save();
		catchUp.wake();
		return this.unsearched(gap);
	}

	private unsearched(gap: Gap | undefined): Gap[] {
		return gap && (gap.told || !this.options.catchUp.covers(gap)) ? [gap] : [];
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
		const { settings, state, reporter, clock, signal } = this.options;
		for (let stream = first; stream; stream = await this.reopen()) {
			const openedAt = clock.now();
			const reason = await stream.ended;
			if (signal.aborted) return;
			const gap = state.coverage.broke();
			state.save();
			const { subscriptionId } = stream;
			const { lastId } = state.head;
			const disconnect = {
				reason,
				at: state.time.now(),
				subscriptionId,
				matches: this.matches,
				lastId,
			};
			if (!settings.reopen) return this.stop(words.disconnected(disconnect, gap), [gap]);
			const gaps = this.unsearched(gap);
			this.afterMatches(() =>
				reporter.add('disconnect', (all) => words.reopening(disconnect, all), { gaps }),
			);
			if (!this.outageFrom || clock.now() - openedAt >= STABLE_MS) this.outageFrom = clock.now();
		}
	}

	/** Nothing if the trigger is closed meanwhile, or the cause is final. `failure` is a try's already made. */
	private async reopen(failure?: unknown): Promise<Stream | undefined> {
		const { service, state, reporter, clock, signal } = this.options;
		let explained = false;
		for (let error = failure; ;) {
			// Any other error is n8n's, from reading the credential, and may pass.
			const { retry = error instanceof Problem ? 'no' : 'later', retryAfterMs } = factsOf(error);
			const gaps = this.unsearched(state.coverage.current);
			const { lastId } = state.head;
			if (error && retry === 'no') {
				this.stop(words.gaveUp(error, gaps, lastId), gaps);
				return undefined;
			}
			// The report of the disconnect stands for an outage, but not for a cause that the user can mend.
			if (error && !explained && (retry === 'later' || failure)) {
				const cause = error;
				reporter.add('stillClosed', (all) => words.stillClosed(cause, all, lastId), { gaps });
				explained = true;
			}
			const firstMs = Math.max(
				REOPEN.firstMs,
				(clock.now() - this.outageFrom) * WAIT_SHARE_OF_OUTAGE,
			);
			await sleep(clock, backoffMs({ ...REOPEN, firstMs }, 1, retryAfterMs), signal);
			try {
				if (!signal.aborted) await service.rereadCredential();
				return await service.subscribe(this.listener);
			} catch (thrown) {
				if (signal.aborted) return undefined;
				error = thrown;
			}
		}
	}

	/** No stream will follow. What was read still runs, and first. */
	private stop(report: Problem, gaps: Gap[]): void {
		this.options.log(`stopped: ${report.message}`);
		this.afterMatches(() => this.options.reporter.send(report, { gaps }));
	}

	private afterMatches(report: () => void): void {
		const delayed = this.options.pipeline.drain(REPORT_WAIT_MS).then(() => {
			this.delayed.delete(delayed);
			report();
		});
		this.delayed.add(delayed);
	}
}

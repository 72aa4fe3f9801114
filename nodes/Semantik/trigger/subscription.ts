import type { IDataObject } from 'n8n-workflow';
import { childController } from '../api/abort';
import { Client } from '../api/client';
import { sleep, type Clock } from '../api/clock';
import { factsOf } from '../api/errors';
import type { Problem } from '../host/problem';
import { backoffMs, REQUEST_RETRY, type Backoff, type RetryPolicy } from '../api/retry';
import { Stream, type StreamListener } from '../api/stream';
import { Transport } from '../api/transport';
import { CatchUp } from './catchUp';
import { Intake } from './intake';
import type { Memory } from './memory';
import { Reporter } from './reporter';
import * as reports from './reports';
import type { Settings } from './settings';

/** Someone is waiting for the answer, and n8n multiplies these attempts by its own. */
const SETUP_RETRY: RetryPolicy = { ...REQUEST_RETRY, attempts: 3, longestHintMs: 10_000 };
const REOPEN: Backoff = { firstMs: 1000, longestMs: 60_000, longestHintMs: 300_000 };
/** A stream that lasted this long ends the backoff of the outage before it. */
const STABLE_MS = 30_000;
/** A disconnect is reported after the matches before it have run, but no later than this. */
const REPORT_WAIT_MS = 60_000;
/** n8n waits for the close, and allows 30 s for its whole shutdown. */
const CLOSE_GRACE_MS = 5000;
/** After a pause, what is read may be as old as the pause, until this long has passed without one. */
const BEHIND_MS = 30_000;

/** What a subscription needs of n8n. */
export interface Host {
	/** Starts an execution, and settles when it has ended. */
	run(items: IDataObject[]): Promise<void>;
	report(report: Problem): void;
}

/** A trigger's streams, one after another, from activation to close. */
export class Subscription {
	private readonly life = childController();
	private readonly client: Client;
	private readonly reporter: Reporter;
	private readonly intake: Intake;
	private readonly catchUp?: CatchUp;
	private stream?: Stream;
	private matches = 0;
	private lastId?: string;
	private behind = { since: 0, until: 0 };
	private closing?: Promise<void>;

	constructor(
		private readonly settings: Settings,
		memory: Memory,
		host: Host,
		private readonly clock: Clock,
	) {
		const { signal } = this.life;
		const { post } = new Transport(signal, settings.egress);
		const client = (this.client = new Client({ account: settings.account, post, clock, signal }));
		const reporter = (this.reporter = new Reporter(clock, host.report));
		const shared = { settings, client, memory, reporter, clock, signal };
		this.intake = new Intake({ ...shared, run: host.run, setFull: (full) => this.setFull(full) });
		if (settings.catchUpDelayMs !== undefined) {
			this.catchUp = new CatchUp({
				...shared,
				delayMs: settings.catchUpDelayMs,
				room: async () => await this.intake.room(),
				found: (result) => this.intake.fromSearch(result),
			});
		}
	}

	/** Resolves on the `subscribed` frame. `gapFrom` is for one that continues an earlier one. */
	async open(gapFrom?: number): Promise<void> {
		const { client, settings } = this;
		const setUp = async (): Promise<Stream> => {
			if (gapFrom === undefined) await this.catchUp?.markExisting(SETUP_RETRY);
			return await client.retrier.run(SETUP_RETRY, async () => await this.openStream());
		};
		const stream = await setUp().catch(async (error: unknown) => {
			const { handWritten, semql } = settings.query;
			const located = handWritten ? await client.locateFault(error, semql) : error;
			await this.close();
			throw located;
		});
		if (gapFrom !== undefined) this.catchUp?.gap(gapFrom);
		this.watch(stream).catch((error: unknown) => this.stop(reports.gaveUp(error, this.lastId)));
	}

	/** Safe at any moment, and more than once. */
	async close(): Promise<void> {
		this.life.abort();
		await (this.closing ??= this.intake.close(CLOSE_GRACE_MS).then((ids) => {
			this.reporter.flush();
			if (ids.length > 0) this.reporter.send(reports.leftInQueue(ids));
		}));
	}

	private readonly listener: StreamListener = {
		opened: (stream) => {
			this.stream = stream;
			this.matches = 0;
			if (this.intake.full) stream.setPaused(true);
		},
		match: (match) => {
			this.matches++;
			this.lastId = match.message_id;
			this.intake.fromStream(match, this.currentAsOf(this.clock.now()));
		},
		missed: (count) => {
			if (count === 0) return;
			const write = (all: reports.Tally): Problem =>
				reports.missed(all, !!this.catchUp, this.lastId);
			this.reporter.add('missed', write, count ?? 0);
			this.catchUp?.gap(this.currentAsOf(this.clock.now()));
		},
		unreadable: (data) => this.reporter.add('unreadable', (all) => reports.unreadable(all, data)),
	};

	private async openStream(): Promise<Stream> {
		const { target, query, group, egress, silenceLimitMs } = this.settings;
		const include_vector = query.includeVector || undefined;
		const request = { ...target, query: query.semql, group, include_vector };
		const { client, listener, clock } = this;
		const { signal } = this.life;
		return await Stream.open({ client, request, listener, clock, signal, egress, silenceLimitMs });
	}

	/** Follows each stream to its end. Rejects when a new one cannot be had. */
	private async watch(first: Stream): Promise<void> {
		const { clock, settings } = this;
		const { signal } = this.life;
		let failures = 0;
		for (let stream: Stream | undefined = first; stream;) {
			const openedAt = clock.now();
			const reason = await stream.ended;
			if (signal.aborted) return;
			const { matches, lastId } = this;
			const { subscriptionId } = stream;
			const disconnect = { reason, at: clock.now(), subscriptionId, matches, lastId };
			if (!settings.reopen) return await this.stop(reports.disconnected(disconnect));

			const write = (all: reports.Tally): Problem =>
				reports.reopening(disconnect, !!this.catchUp, all);
			void this.intake.drain(REPORT_WAIT_MS).then(() => this.reporter.add('disconnect', write));
			const gapFrom = this.currentAsOf(stream.heardAt);
			if (disconnect.at - openedAt >= STABLE_MS) failures = 0;
			stream = await this.reopen(() => ++failures);
			if (stream) this.catchUp?.gap(gapFrom);
		}
	}

	/** Nothing if the trigger is closed meanwhile. */
	private async reopen(countFailure: () => number): Promise<Stream | undefined> {
		const { signal } = this.life;
		for (let hintMs: number | undefined; ;) {
			await sleep(this.clock, backoffMs(REOPEN, countFailure(), hintMs), signal);
			const outcome = await this.openStream().catch((error: unknown) => error);
			if (signal.aborted) return undefined;
			if (outcome instanceof Stream) return outcome;
			if ((factsOf(outcome).retry ?? 'no') === 'no') throw outcome;
			hintMs = factsOf(outcome).retryAfterMs;
		}
	}

	/** No stream will follow. What was read still runs, and first. */
	private async stop(report: Problem): Promise<void> {
		await this.intake.drain(REPORT_WAIT_MS);
		this.reporter.send(report);
	}

	private setFull(full: boolean): void {
		const now = this.clock.now();
		this.behind = { since: this.currentAsOf(now), until: full ? Infinity : now + BEHIND_MS };
		this.stream?.setPaused(full);
	}

	/** The time up to which the stream had been read when a byte came at `time`. */
	private currentAsOf(time: number): number {
		return time < this.behind.until ? Math.min(time, this.behind.since) : time;
	}
}

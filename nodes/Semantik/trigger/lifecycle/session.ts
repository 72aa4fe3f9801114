import { childController } from '../../api/abort';
import { afterUnlessAborted, type Clock } from '../../api/clock';
import type { EgressFilter } from '../../api/dispatcher';
import type { Rhythm } from '../../api/silence';
import { answerAll } from '../../host/mailbox';
import { inQueueMode, n8nStopping } from '../../host/n8nProcess';
import type { Host } from '../../host/triggerHost';
import type { Message, RetryAnswer } from '../carried';
import { GapSearch } from '../gaps/gapSearch';
import { lookBackId, lookBackOnce } from '../gaps/lookBack';
import { retry } from '../gaps/retry';
import { Pipeline } from '../queue/pipeline';
import type { Status } from '../reports/advice';
import type { Reporter } from '../reports/reporter';
import { Service } from '../service';
import type { Settings } from '../settings';
import type { Recovery } from '../store/entries';
import type { TriggerState } from '../store/state';
import { sendHeartbeats } from '../stream/heartbeat';
import { Subscription } from '../stream/subscription';
import { Handover } from './handover';

/** The state is saved this often, so after a kill the start of the gap is known to within this time. */
const TICK_MS = 5000;
/** In queue mode, a Retry on a worker waits this long to be noticed. */
const MAIL_EVERY_MS = 1000;
/** At a close, matches that are waiting get this long to start. The stream stays open, so it costs no gap. */
const GRACE_MS = 3000;

/** What the trigger's owner lends to each of its sessions. */
export interface Lent {
	state: TriggerState;
	reporter: Reporter;
	host: Host;
	clock: Clock;
	/** While this gives a promise, no execution may start. */
	hold(): Promise<unknown> | undefined;
	/** Closes this session, and opens another. */
	restart(): void;
	/** Takes what a first step on a worker has to tell. */
	receive(message: Message): Promise<RetryAnswer | undefined>;
}

/** A trigger at work with one version of its form and one source, from its start to its close. */
export interface Session {
	/** Resolves when it listens. After a rejection nothing is open. */
	open(): Promise<void>;
	/** Call after `open` has failed with `error`, to go on trying in the background. */
	keepTrying(error: unknown): void;
	status(): Status;
	/** The hash of the Look Back that the session has made, or will make once it listens. */
	lookBackId(): string | undefined;
	retry(recoveries: Recovery[]): Promise<RetryAnswer>;
	/** Matches that have not run stay in the state. */
	close(): Promise<void>;
}

/** Wires the parts of a published trigger. */
export function createSession(lent: Lent, settings: Settings): Session {
	const { state, reporter, host, clock, hold } = lent;
	const { log, run } = host;
	const lifetime = childController();
	const { signal } = lifetime;
	const rhythm: Rhythm = {
		get limitMs() {
			return state.head.silenceLimitMs;
		},
		set limitMs(silenceLimitMs) {
			state.update({ silenceLimitMs });
		},
	};

	const service = new Service(settings, state.time, clock, signal);
	const pipeline = new Pipeline({ settings, service, state, reporter, run, hold, clock, signal });
	const gapSearch = new GapSearch({
		settings,
		service,
		state,
		pipeline,
		reporter,
		log,
		clock,
		signal,
	});
	const handover = new Handover({ settings, service, state, pipeline, reporter, clock });
	const subscription = new Subscription({
		...{ settings, service, state, pipeline, gapSearch, reporter, rhythm, log, clock, signal },
		beforeStream: async (policy) => await handover.prepare(policy),
		onStream(date, setupMs) {
			state.setTime(date, setupMs, handover.beganAfresh);
			const now = state.time.now();
			handover.carryOut(now);
			state.gaps.opened(now);
			lookBackOnce(state, settings, service.source);
		},
		// What was waiting runs while it goes on trying.
		onNoStream: () => service.access && handover.carryOut(),
		onOtherSource: lent.restart,
	});

	function every(ms: number, work: () => unknown): void {
		afterUnlessAborted(clock, ms, signal, () => {
			work();
			every(ms, work);
		});
	}
	every(TICK_MS, () => {
		subscription.markAlive();
		pipeline.checkExecutions();
		state.save();
	});
	if (inQueueMode()) every(MAIL_EVERY_MS, async () => await answerAll(state.owner, lent.receive));
	if (settings.heartbeatUrl) {
		const isWell = (): boolean => subscription.status === 'listening' && pipeline.flows;
		const egress = (): EgressFilter | undefined => service.access.connection.egress;
		void sendHeartbeats({ url: settings.heartbeatUrl, isWell, egress, log, clock, signal });
	}

	return {
		open: async () => await subscription.open(),
		keepTrying: (error) => subscription.keepTrying(error),
		status: () => subscription.status,
		lookBackId: () =>
			service.access ? lookBackId(settings, service.source) : state.head.lookedBack,
		async retry(recoveries) {
			service.access ??= await service.readAccess();
			handover.carryOut();
			return await retry({ state, service, pipeline, gapSearch, subscription, clock }, recoveries);
		},
		async close() {
			if (!n8nStopping().aborted && !pipeline.isFull && handover.isDone)
				await pipeline.startAll(GRACE_MS);
			subscription.markAlive();
			lifetime.abort();
			await subscription.closed();
			reporter.flush();
			state.gaps.closed();
		},
	};
}

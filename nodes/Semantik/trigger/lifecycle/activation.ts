import { childController } from '../../api/abort';
import { afterUnlessAborted, type Clock } from '../../api/clock';
import { n8nStopping } from '../../host/n8nProcess';
import { forgetOwnMessages, hearOwnMessages, publishedInTests } from '../../host/ownMessages';
import type { Host } from '../host';
import { Pipeline } from '../pipeline';
import { CatchUp } from '../recovery/catchUp';
import type { Reporter } from '../reports/reporter';
import { Service } from '../service';
import type { Settings } from '../settings';
import type { Report } from '../state/entries';
import type { TriggerState } from '../state/triggerState';
import { Subscription } from '../subscription';
import { decideFor, join, lookBackId, lookBackOnce } from './join';

/** After a kill, the time without a stream is known to within this. */
const HEARTBEAT_MS = 5000;
/** At a close, matches that are waiting get this long to start. The stream stays open, so it costs no gap. */
const GRACE_MS = 3000;

/** What the trigger's owner lends to each of its starts. */
export interface Lent {
	state: TriggerState;
	reporter: Reporter;
	host: Host;
	clock: Clock;
	/** While there is one, no execution may start. */
	hold(): Promise<unknown> | undefined;
}

/** A trigger at work with one version of its form, from n8n's start of it to its close. */
export class Activation {
	readonly service: Service;
	readonly pipeline: Pipeline;
	readonly catchUp: CatchUp;
	readonly subscription: Subscription;
	private readonly life = childController();
	private readonly parts;
	private readonly startedAt: number;
	/** Set once it has joined the start before it. */
	private joined?: { goesOn: boolean };
	/** The messages that were stored before its first subscription. */
	private before: string[] = [];

	constructor(
		private readonly lent: Lent,
		readonly settings: Settings,
	) {
		const { signal } = this.life;
		const { state, host, clock } = lent;
		const service = (this.service = new Service(settings, clock, signal));
		const parts = (this.parts = { ...lent, settings, service, signal, log: host.log });
		const pipeline = (this.pipeline = new Pipeline({ ...parts, run: host.run }));
		const catchUp = (this.catchUp = new CatchUp({ ...parts, pipeline }));
		this.startedAt = state.time.now();
		this.subscription = new Subscription({
			...parts,
			pipeline,
			catchUp,
			beforeStream: async () => await this.beforeStream(),
			onStream: (date, setupMs) => this.onStream(date, setupMs),
			onNoStream: () => this.onNoStream(),
		});
		this.heartbeat();
	}

	get signal(): AbortSignal {
		return this.life.signal;
	}

	get lookBackId(): string | undefined {
		return this.service.connected ? lookBackId(this.parts) : this.lent.state.head.lookedBack;
	}

	report(report: Report): void {
		this.lent.reporter.send(report);
	}

	/** What it has read and not run stays in the state. */
	async close(): Promise<void> {
		if (!n8nStopping().aborted && !this.pipeline.full && this.joined)
			await this.pipeline.startAll(GRACE_MS);
		this.subscription.markAlive();
		this.life.abort();
		await this.subscription.closed();
	}

	private heartbeat(): void {
		afterUnlessAborted(this.lent.clock, HEARTBEAT_MS, this.signal, () => {
			this.subscription.markAlive();
			this.pipeline.checkExecutions();
			this.lent.state.save();
			this.heartbeat();
		});
	}

	/** Before each try to subscribe, once the credential has been read. */
	private async beforeStream(): Promise<void> {
		const { settings, state } = this.parts;
		if (this.joined) return;
		if (settings.skipOwn) {
			const ids = await publishedInTests(settings.workflowId);
			state.mark(
				ids.filter((id) => state.standing(id) === 'new'),
				'own',
			);
		}
		if (settings.catchUp && !settings.lookBack && decideFor(this.parts).gap !== 'search')
			this.before = await this.catchUp.storedIds();
	}

	private onStream(date: number, setupMs: number): void {
		const { state, service } = this.parts;
		const { time } = state;
		const wasSet = time.isSet;
		const stepMs = time.setBy(date, setupMs);
		// The times so far are wrong if they were this machine's guess, or if the clock now has to go back.
		if (wasSet ? stepMs < 0 : this.joined?.goesOn === false) state.coverage.shift(stepMs);
		if (!wasSet) state.correctStart(stepMs);
		const now = time.now();
		const first = !this.joined;
		// On a later stream, the credential may have brought another target.
		if (first || !service.recognise(state.head.queryId)) this.join(now);
		state.coverage.opened(now);
		lookBackOnce(this.parts, now);
		state.save();
		if (first) this.pipeline.resume();
	}

	/** The first tries have failed, and it goes on trying. What was waiting runs meanwhile. */
	private onNoStream(): void {
		const { state, service } = this.parts;
		if (this.joined || !service.connected) return;
		this.join(this.startedAt);
		state.coverage.closedBy('fault');
		state.save();
		this.pipeline.resume();
	}

	private join(since: number): void {
		const { state, settings, service } = this.parts;
		this.joined = join(this.parts, since);
		state.mark(
			this.before.splice(0).filter((id) => state.standing(id) === 'new'),
			'before',
			since,
		);
		if (!settings.skipOwn) return forgetOwnMessages(state.owner);
		hearOwnMessages(state.owner, {
			workflowId: settings.workflowId,
			namespace: () => service.source.target.namespace,
			published: (id) => state.mark([id], 'own'),
		});
	}
}

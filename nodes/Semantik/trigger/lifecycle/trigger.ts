import type { IDataObject } from 'n8n-workflow';
import { childController } from '../../api/abort';
import { sleep, within, type Clock } from '../../api/clock';
import { inQueueMode, n8nStopping } from '../../host/n8nProcess';
import type { Host } from '../host';
import type { Situation } from '../reports/advice';
import { Outbox } from '../reports/outbox';
import { Reporter } from '../reports/reporter';
import * as words from '../reports/words';
import { FORMAT } from '../state/entries';
import { writeMarker, type Marker } from '../state/marker';
import { restore } from '../state/restore';
import type { TriggerState } from '../state/triggerState';
import { isFinal } from '../subscription';
import type { Activation, Lent } from './activation';
import { leaveCheckpoint, needsCheckpoint, reportWaiting } from './checkpoint';
import { giveUpWaiting, unlisted } from './join';

/** n8n starts its workflows in turn, so it is held up no longer than this by a service that is down. */
const UNATTENDED_WAIT_MS = 3000;
/** At a close, for n8n to take the last reports. Those that it does not are kept. */
const REPORTS_MS = 2000;
/** A close is a deliberate pause if the process lives on this long with no new start. */
const PAUSE_MS = 60_000;
/** The same if the trigger had no stream when it was closed: then the user is mending it. */
const PAUSE_AFTER_FAULT_MS = 3_600_000;
/** Executions wait this long, at most, for n8n's database to learn that the journal has failed. */
const FAULT_NOTED_MS = 5000;

/** One call of the node's `trigger()`. */
export interface Start {
	host: Host;
	clock: Clock;
	node: { id: string; name: string; version: number };
	instance: string;
	staticData: IDataObject;
	marker?: Marker;
	/** n8n says that it is starting, or that this main has become the leader. */
	byN8n: boolean;
	/** Throws for a mistake in the form. It comes from the caller, whose modules may be newer than this one. */
	activate(lent: Lent): Activation;
}

/** What the owner has once it has read the state. */
interface Loaded {
	state: TriggerState;
	reporter: Reporter;
	outbox: Outbox;
}

/** The owner of one trigger's state and life in this process. It takes starts and closes one at a time. */
export class Trigger {
	/** The node that last started it. */
	nodeId = '';
	activation?: Activation;
	private loaded?: Loaded;
	private last?: Start;
	/** `starting` keeps reports back, so that they say how the start went. */
	private phase: 'starting' | 'open' | 'closed' = 'closed';
	private turns: Promise<unknown> = Promise.resolve();
	/** Starts that n8n has asked for and not closed. */
	private readonly wanted = new Set<Start>();
	private pause = childController();
	private closedAt = 0;
	/** The user has been told that there is no journal. */
	private warned = false;
	private notingFault?: Promise<unknown>;
	private lastRefusal?: string;

	constructor(readonly owner: string) {}

	get state(): TriggerState | undefined {
		return this.loaded?.state;
	}

	get inUse(): boolean {
		return this.wanted.size > 0;
	}

	get situation(): Situation {
		const { name, version } = this.last!.node;
		const { activation } = this;
		const status = activation?.subscription.status ?? 'closed';
		return {
			name,
			version,
			status,
			queueMode: inQueueMode(),
			inGroup: !!activation?.settings.group,
		};
	}

	/** Whether it has been closed for `ms`, so that its journal alone may stand for it. */
	idleFor(ms: number): boolean {
		return (
			!this.inUse &&
			(!this.last || this.last.clock.now() - this.closedAt > PAUSE_AFTER_FAULT_MS + ms)
		);
	}

	/** Resolves with the call that closes it. */
	async start(start: Start): Promise<() => Promise<void>> {
		this.nodeId = start.node.id;
		this.wanted.add(start);
		await this.inTurn(async () => await this.begin(start)).catch((error: unknown) => {
			this.wanted.delete(start);
			throw error;
		});
		return async () => {
			this.wanted.delete(start);
			await this.inTurn(async () => (this.last === start ? await this.close() : undefined));
		};
	}

	private async inTurn(work: () => Promise<void>): Promise<void> {
		const turn = this.turns.then(work);
		this.turns = turn.catch(() => {});
		await turn;
	}

	private async begin(start: Start): Promise<void> {
		// If n8n lost track of an earlier start of this node, it must not go on beside this one.
		await this.close();
		if (this.last) this.wanted.delete(this.last);
		this.pause.abort();
		this.last = start;
		this.phase = 'starting';
		// With a higher count, another main has held the trigger since this one did.
		const restarted = !this.state || this.state.head.start < (start.marker?.start ?? 0);
		const hadListened = restarted && (await this.load(start));
		const { state, reporter, outbox } = this.loaded!;
		const meantToListen = hadListened || state.head.life === 'closed';
		// Thrown now, an error would be shown to nobody, and n8n would never try again.
		const unattended = start.byN8n || (restarted && meantToListen);
		const refusal = await this.listen(start, unattended, meantToListen).catch(
			(error: Error) => error,
		);
		if (refusal) {
			await this.activation?.close();
			this.activation = undefined;
			if (meantToListen || unattended) this.reportRefusal(refusal);
		}
		this.lastRefusal = refusal?.message;
		reporter.list(unlisted(state, 'cut'), words.cutShort);
		reporter.list(unlisted(state, 'notRun'), words.givenUpEarlier);
		this.phase = 'open';
		if (refusal && !unattended) {
			await this.close();
			throw refusal;
		}
		writeMarker(start.staticData, this.marker());
		void outbox.send();
	}

	/** Rejects unless the trigger listens, or goes on trying by itself. */
	private async listen(
		{ host, clock, activate }: Start,
		unattended: boolean,
		meantToListen: boolean,
	): Promise<void> {
		const { state, reporter } = this.loaded!;
		this.activation = activate({ state, reporter, host, clock, hold: () => this.notingFault });
		const { subscription } = this.activation;
		const opening = subscription.open().catch((error: unknown) => {
			if (!unattended && (!meantToListen || isFinal(error))) throw error;
			subscription.keepTrying(error);
		});
		await (unattended ? within(clock, UNATTENDED_WAIT_MS, opening) : opening);
	}

	/** Reads what the process before this one left. Returns whether that listened and left no record. */
	private async load({ staticData, marker, clock }: Start): Promise<boolean> {
		const { state, journalLost, unknownSince } = await restore(
			this.owner,
			staticData,
			marker,
			clock,
		).catch((error: unknown) => {
			this.phase = 'closed';
			throw error;
		});
		const reporter = new Reporter(clock, state, () => void outbox.send());
		const outbox = new Outbox(state, clock, () =>
			this.phase === 'starting' || this.state !== state
				? undefined
				: { host: this.last!.host, situation: this.situation },
		);
		this.loaded = { state, reporter, outbox };
		const { fault } = state.journal!;
		const lacksJournal = journalLost || !!fault;
		const isNews = lacksJournal && !marker?.warned;
		this.warned = lacksJournal;
		if (unknownSince) reporter.send(words.unknownGap(unknownSince, isNews));
		else if (isNews) reporter.send(words.noJournal(fault));
		// The journal is in the middle of a write, which a report would enter again.
		state.journal!.onFault = () => {
			this.notingFault = Promise.resolve()
				.then(async () => await this.noteFault())
				.finally(() => (this.notingFault = undefined));
		};
		return unknownSince !== undefined;
	}

	/** If the file cannot be removed either, only a newer marker keeps the next start from trusting it. */
	private async noteFault(): Promise<void> {
		const { state, reporter } = this.loaded!;
		if (!this.warned) reporter.send(words.noJournal(state.journal!.fault));
		this.warned = true;
		if (this.phase === 'open') await this.last!.host.saveMarker(this.marker(), FAULT_NOTED_MS);
	}

	/** n8n tries a start that fails five times, and one report stands for them all. */
	private reportRefusal(error: Error): void {
		const { state, reporter } = this.loaded!;
		state.coverage.closedBy('fault');
		state.save();
		if (error.message !== this.lastRefusal) reporter.send(words.couldNotStart(error, state.lastId));
	}

	private marker(): Marker {
		const { head, time } = this.state!;
		const { start, revision } = head;
		const lookedBack = this.activation?.lookBackId ?? head.lookedBack;
		const { owner, warned } = this;
		return {
			format: FORMAT,
			owner,
			instance: this.last!.instance,
			start,
			revision,
			at: time.now(),
			lookedBack,
			warned,
		};
	}

	/** Only writes down what is so. What it was, the next start decides. */
	private async close(): Promise<void> {
		if (this.phase !== 'open') return;
		const { state, reporter, outbox } = this.loaded!;
		const { host, clock } = this.last!;
		await this.activation?.close();
		reporter.flush();
		state.coverage.closed();
		state.change(state.head.life === 'open' ? { life: 'closed' } : {});
		if (this.activation) host.log(`closed, with ${state.waiting.size} waiting`);
		// The last reports are about the trigger as it was, group and all.
		const sending = outbox.send();
		this.activation = undefined;
		this.phase = 'closed';
		this.closedAt = clock.now();
		await within(clock, REPORTS_MS, sending);
		if (!n8nStopping().aborted) return void this.awaitPause();
		if (!needsCheckpoint(state, this.warned)) return;
		if (!(await leaveCheckpoint(state, host, clock, () => this.marker())))
			reportWaiting(state, host, this.situation);
	}

	private async awaitPause(): Promise<void> {
		const { state, reporter } = this.loaded!;
		const { host, clock } = this.last!;
		if (state.head.life !== 'closed') return;
		const { signal } = (this.pause = childController());
		const waiting = childController(n8nStopping());
		signal.addEventListener('abort', () => waiting.abort());
		const wasListening = state.coverage.current?.cause === 'closed';
		await sleep(clock, wasListening ? PAUSE_MS : PAUSE_AFTER_FAULT_MS, waiting.signal);
		waiting.abort();
		if (signal.aborted) return;
		// If this was an unpublish, no later start will come to run or report what is waiting.
		if (n8nStopping().aborted) return reportWaiting(state, host, this.situation);
		state.change({ life: 'paused' });
		giveUpWaiting({ state, reporter });
	}
}

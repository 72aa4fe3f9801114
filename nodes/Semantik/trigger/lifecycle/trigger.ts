import type { IDataObject } from 'n8n-workflow';
import { childController } from '../../api/abort';
import { sleep, within, type Clock } from '../../api/clock';
import { limitsExecutions, n8nStopping } from '../../host/n8nProcess';
import { errorText } from '../../host/problem';
import type { Host } from '../../host/triggerHost';
import { recoveryAsToday } from '../../saved/triggerState';
import type { Message, RetryAnswer } from '../carried';
import type { Situation } from '../reports/advice';
import { Outbox } from '../reports/outbox';
import { Reporter } from '../reports/reporter';
import * as words from '../reports/words';
import { FORMAT } from '../store/entries';
import { writeMarker, type Marker } from '../store/marker';
import { restore } from '../store/restore';
import type { TriggerState } from '../store/state';
import { isFinal } from '../stream/subscription';
import { leaveCheckpoint, needsCheckpoint, reportWaiting, saveMarker } from './checkpoint';
import { reportDebts } from './handover';
import { isPaused, pauseAfterMs } from './plan';
import type { Lent, Session } from './session';

/** n8n starts its workflows in turn, so it is held up no longer than this by a service that is down. */
const UNATTENDED_WAIT_MS = 3000;
/** At a close, n8n gets this long to store the last reports. Any that it has not stored stay in the state. */
const REPORTS_MS = 2000;
/** Executions wait this long, at most, for n8n's database to learn that the journal has failed. */
const FAULT_RECORDED_MS = 5000;
/**
 * n8n repeats a start that fails four times in 15 s, and after 85 s in all shows only that its deadline
 * has passed. So the repeats of a start that was slow to fail get the same error at once.
 */
const SLOW_REFUSAL = { tookMs: 10_000, repeatedForMs: 20_000 };

/** One call of the node's `trigger()`. */
export interface Start {
	host: Host;
	clock: Clock;
	node: { id: string; name: string };
	instance: string;
	staticData: IDataObject;
	marker?: Marker;
	/** n8n says that it is starting, or that this main has become the leader. */
	byN8n: boolean;
	/** Rejects for a mistake in the form. It comes from the caller, whose modules may be newer than this one. */
	createSession(lent: Lent): Promise<Session>;
}

/** What the owner has once it has read the state. */
interface Loaded {
	state: TriggerState;
	reporter: Reporter;
	outbox: Outbox;
}

/** The owner of one trigger's state in this process. It takes starts and closes one at a time. */
export class Trigger {
	/** The node that last started it. */
	nodeId = '';
	private loaded?: Loaded;
	private last?: Start;
	/** While a start is under way, reports wait, so that they can say how it went. */
	private isStarting = false;
	/** A start has ended, well or badly, and no close has followed. */
	private needsClose = false;
	/** Absent while it is closed, and if its form was refused. */
	private session?: Session;
	private turns: Promise<unknown> = Promise.resolve();
	/** Starts that n8n has asked for and not closed. */
	private readonly wanted = new Set<Start>();
	private pause = childController();
	private closedAt = 0;
	/** The user has been told that there is no journal. */
	private warned = false;
	private recordingFault?: Promise<unknown>;
	private lastRefusal?: { error: Error; repeatUntil: number };
	/** The matches whose executions began before the state was loaded: n8n takes up its own queue before it starts triggers. */
	private begunEarly: string[] = [];

	constructor(readonly owner: string) {}

	get state(): TriggerState | undefined {
		return this.loaded?.state;
	}

	get inUse(): boolean {
		return this.wanted.size > 0;
	}

	get situation(): Situation {
		const status = this.session?.status() ?? 'closed';
		return { name: this.last!.node.name, status, searchMisses: this.state?.searchMisses };
	}

	/** Whether the trigger has been closed for `ms`. It can then be dropped from memory, since its journal has the state. */
	idleFor(ms: number): boolean {
		return !this.inUse && (!this.last || this.last.clock.now() - this.closedAt > ms);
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

	/** Takes what a first step has to tell. A Retry gets no answer unless the trigger is published. */
	async receive(message: Message): Promise<RetryAnswer | undefined> {
		if ('begun' in message) {
			if (this.state) this.state.matches.begun(message.begun);
			else this.begunEarly.push(...message.begun);
			return undefined;
		}
		await this.turns;
		const { session, state } = this;
		if (!session || !state) return undefined;
		const recoveries = message.retry
			? [recoveryAsToday(message.retry, state.head.firstSource)]
			: state.withoutData;
		return await session.retry(recoveries).catch((error: unknown) => ({
			summary: '',
			failure: errorText(error, 'trigger', 'Then press Retry again.'),
		}));
	}

	private async inTurn(work: () => Promise<void>): Promise<void> {
		const turn = this.turns.then(work);
		this.turns = turn.catch(() => {});
		await turn;
	}

	private async begin(start: Start): Promise<void> {
		const { clock } = start;
		const beganAt = clock.now();
		if (beganAt < (this.lastRefusal?.repeatUntil ?? 0)) throw this.lastRefusal!.error;
		// n8n may never have closed the previous start of this node, and two must not listen at once.
		await this.close();
		if (this.last) this.wanted.delete(this.last);
		this.pause.abort();
		this.last = start;
		this.isStarting = true;
		// If the marker counts more starts than the state in memory, another main has held the trigger meanwhile.
		const restarted = !this.state || this.state.head.start < (start.marker?.start ?? 0);
		const hadListened = restarted && (await this.load(start));
		const { state, reporter, outbox } = this.loaded!;
		const { head, gaps, time } = state;
		const meantToListen =
			hadListened || (head.life !== 'new' && !isPaused(head, gaps.current, time.now()));
		// Thrown now, an error would be shown to nobody, and n8n would never try again.
		const unattended = start.byN8n || (restarted && meantToListen);
		const error = await this.listen(unattended, meantToListen).catch((thrown: Error) => thrown);
		if (error) {
			await this.session?.close();
			this.session = undefined;
			if (meantToListen || unattended) this.reportRefusal(error);
		}
		const wasSlow = clock.now() - beganAt >= SLOW_REFUSAL.tookMs;
		this.lastRefusal = error
			? { error, repeatUntil: wasSlow ? clock.now() + SLOW_REFUSAL.repeatedForMs : 0 }
			: undefined;
		reportDebts(reporter);
		[this.isStarting, this.needsClose] = [false, true];
		if (error && !unattended) {
			await this.close();
			throw error;
		}
		writeMarker(start.staticData, this.marker());
		void outbox.send();
	}

	/** Rejects unless the trigger listens, or goes on trying by itself. */
	private async listen(unattended: boolean, meantToListen: boolean): Promise<void> {
		const { state, reporter } = this.loaded!;
		const { host, clock, createSession } = this.last!;
		const session: Session = (this.session = await createSession({
			...{ state, reporter, host, clock },
			hold: () => this.recordingFault,
			restart: () => void this.inTurn(async () => await this.restart(session)).catch(() => {}),
			receive: async (message) => await this.receive(message),
		}));
		const opening = session.open().catch((error: unknown) => {
			if (!unattended && (!meantToListen || isFinal(error))) throw error;
			session.keepTrying(error);
		});
		await (unattended ? within(clock, UNATTENDED_WAIT_MS, opening) : opening);
	}

	/** The credential now names another source. That is an edit, but n8n restarts no trigger for it. */
	private async restart(session: Session): Promise<void> {
		if (this.session !== session) return;
		await session.close();
		this.state!.save({ life: 'closed', closedAt: this.state!.time.now() });
		await this.listen(true, true);
	}

	/** Loads the state that the previous process left. Returns true if that process listened, and its journal is lost. */
	private async load({ staticData, marker, clock }: Start): Promise<boolean> {
		const restoring = restore(this.owner, staticData, marker, clock);
		const { state, journalLost, unknownSince } = await restoring.catch((error: unknown) => {
			this.isStarting = false;
			throw error;
		});
		const reporter = new Reporter(clock, state, () => void outbox.send());
		const outbox = new Outbox(state, clock, () =>
			this.isStarting || this.state !== state
				? undefined
				: { host: this.last!.host, situation: this.situation },
		);
		this.loaded = { state, reporter, outbox };
		state.matches.begun(this.begunEarly.splice(0));
		// An execution that had not begun may still be in n8n's own queue. It gets Stall Time to show up.
		const cut = [...state.matches.at('running')].filter(
			({ begun }) => begun || !limitsExecutions(),
		);
		reporter.giveUpUnreported(cut, 'cut');

		const { fault } = state.journal!;
		const lacksJournal = journalLost || !!fault;
		const isNews = lacksJournal && !marker?.warned;
		this.warned = lacksJournal;
		if (unknownSince) reporter.send(words.unknownGap(unknownSince, isNews));
		else if (isNews) reporter.send(words.noJournal(fault));
		// A report writes to the journal, so it must wait until the write that failed has returned.
		state.journal!.onFault = () => {
			this.recordingFault = Promise.resolve()
				.then(async () => await this.recordFault())
				.finally(() => (this.recordingFault = undefined));
		};
		return unknownSince !== undefined;
	}

	/** A write to the journal has failed. The stale file may still be there, so a newer marker tells the next start not to trust it. */
	private async recordFault(): Promise<void> {
		const { state, reporter } = this.loaded!;
		const { host, clock } = this.last!;
		state.save();
		if (!this.warned) reporter.send(words.noJournal(state.journal!.fault));
		this.warned = true;
		if (this.needsClose) await saveMarker(host, clock, this.marker(), FAULT_RECORDED_MS);
	}

	/** n8n tries a start that fails five times, and one report stands for them all. */
	private reportRefusal(error: Error): void {
		const { state, reporter } = this.loaded!;
		state.gaps.closedBy('refused');
		if (error.message !== this.lastRefusal?.error.message)
			reporter.send(words.couldNotStart(error, state.lastId));
	}

	private marker(): Marker {
		const { head, time } = this.state!;
		return {
			format: FORMAT,
			owner: this.owner,
			instance: this.last!.instance,
			start: head.start,
			revision: head.revision,
			at: time.now(),
			lookedBack: this.session ? this.session.lookBackId() : head.lookedBack,
			warned: this.warned,
		};
	}

	/** Records the close. `planStart` decides at the next start whether it was an edit or an unpublish. */
	private async close(): Promise<void> {
		if (!this.needsClose) return;
		const { state, outbox } = this.loaded!;
		const { host, clock } = this.last!;
		const isStop = n8nStopping().aborted;
		await this.session?.close();
		state.save(
			state.head.life === 'open'
				? { life: isStop ? 'shutDown' : 'closed', closedAt: state.time.now() }
				: {},
		);
		if (this.session) host.log(`closed, with ${state.matches.waitingCount} waiting`);
		// The last reports say how the trigger stood.
		const sending = outbox.send();
		[this.session, this.needsClose, this.closedAt] = [undefined, false, clock.now()];
		await within(clock, REPORTS_MS, sending);
		if (!isStop) {
			void this.reportIfUnpublished();
			return;
		}
		if (!needsCheckpoint(state, this.warned)) return;
		if (!(await leaveCheckpoint(state, host, clock, () => this.marker())))
			reportWaiting(state, host, this.situation);
	}

	/** After an unpublish, no later start may come to run or report what is waiting. */
	private async reportIfUnpublished(): Promise<void> {
		const { state, reporter } = this.loaded!;
		const { host, clock } = this.last!;
		if (state.head.life !== 'closed') return;
		const { signal } = (this.pause = childController());
		const waiting = childController(n8nStopping());
		signal.addEventListener('abort', () => waiting.abort());
		await sleep(clock, pauseAfterMs(state.gaps.current), waiting.signal);
		waiting.abort();
		if (signal.aborted) return;
		if (n8nStopping().aborted) return reportWaiting(state, host, this.situation);
		reporter.giveUp('leftInQueue', state.matches.waiting, 'notRun', words.leftInQueue);
		reporter.flush();
	}
}

import type { CancelTimer, Clock } from '../../api/clock';
import type { Problem } from '../../host/problem';
import type { Gap } from '../state/coverage';
import type { TriggerState } from '../state/triggerState';
import type { Tally } from './words';

const FIRST_QUIET_MS = 60_000;
const LONGEST_QUIET_MS = 3_600_000;
/** A report goes out as soon as it has this many ids, so that none is left unlisted. */
const IDS_A_REPORT = 2000;

type Kind =
	| 'disconnect'
	| 'stillClosed'
	| 'missed'
	| 'unreadable'
	| 'stalled'
	| 'notFinished'
	| 'notJudged'
	| 'withoutContent'
	| 'searchFull'
	| 'searchFailed';

/** What a report accounts for. The state keeps both until n8n has the report, so a kill loses neither. */
export interface Subject {
	ids?: string[];
	gaps?: Gap[];
}

type Write = (tally: Tally) => Problem;
type Held = Required<Subject> & { events: number; amount: number; write: Write };

/**
 * Reports at a bounded rate without losing count. The first event of a kind goes out at once.
 * Those that follow are added up and go out after a minute, then two, and so on up to an hour.
 */
export class Reporter {
	private readonly quiet = new Map<Kind, CancelTimer>();
	private readonly held = new Map<Kind, Held>();
	private readonly sending = new Set<Promise<void>>();
	private flushed = false;

	/** `deliver` resolves when n8n has the report, and never rejects. */
	constructor(
		private readonly clock: Clock,
		private readonly state: TriggerState,
		private readonly deliver: (report: Problem) => Promise<void>,
	) {}

	add(
		kind: Kind,
		write: Write,
		{ ids = [], gaps = [], amount = 1 }: Subject & { amount?: number } = {},
	): void {
		const held = this.held.get(kind) ?? { events: 0, amount: 0, ids: [], gaps: [], write };
		this.held.set(
			kind,
			Object.assign(held, { write, events: held.events + 1, amount: held.amount + amount }),
		);
		held.ids.push(...ids);
		// A gap that was joined to a later one lives on in that.
		if (gaps.length > 0)
			held.gaps = [...held.gaps.filter((gap) => this.state.coverage.gaps.includes(gap)), ...gaps];
		if (this.quiet.has(kind) && held.ids.length < IDS_A_REPORT) return;
		if (!this.flushed && !this.quiet.has(kind)) this.stayQuiet(kind, FIRST_QUIET_MS);
		this.release(kind);
	}

	/** For what happens once in a trigger's life. */
	send(report: Problem, { ids = [], gaps = [] }: Subject = {}): void {
		const { state } = this;
		const sent = this.deliver(report).then(() => {
			this.sending.delete(sent);
			if (ids.length > 0) state.ended(ids);
			for (const gap of gaps) state.coverage.told(gap);
			if (gaps.length > 0) state.save();
		});
		this.sending.add(sent);
	}

	/** Takes matches out of the queue for good, and lists them in as many reports as that needs. */
	giveUp(ids: string[], write: (ids: string[]) => Problem): void {
		for (let first = 0; first < ids.length; first += IDS_A_REPORT) {
			const listed = ids.slice(first, first + IDS_A_REPORT);
			this.state.started(listed);
			this.send(write(listed), { ids: listed });
		}
	}

	/** Sends what is held, and resolves when n8n has it all. Whatever comes later goes out at once. */
	async flush(): Promise<void> {
		this.flushed = true;
		for (const cancel of this.quiet.values()) cancel();
		this.quiet.clear();
		for (const kind of this.held.keys()) this.release(kind);
		await Promise.all(this.sending);
	}

	private release(kind: Kind): void {
		const held = this.held.get(kind)!;
		this.held.delete(kind);
		this.send(held.write(held), held);
	}

	private stayQuiet(kind: Kind, ms: number): void {
		const cancel = this.clock.after(ms, () => {
			this.quiet.delete(kind);
			if (!this.held.has(kind)) return;
			this.stayQuiet(kind, Math.min(ms * 2, LONGEST_QUIET_MS));
			this.release(kind);
		});
		this.quiet.set(kind, cancel);
	}
}

import type { CancelTimer, Clock } from '../../api/clock';
import type { Gap } from '../state/coverage';
import type { Debt, Pending, Report } from '../state/entries';
import type { TriggerState } from '../state/triggerState';
import type { Tally } from './words';

const FIRST_QUIET_MS = 60_000;
const LONGEST_QUIET_MS = 3_600_000;
/** A report goes out as soon as it has this many ids, so that none is left unlisted. */
export const IDS_A_REPORT = 2000;

type Write = (tally: Tally) => Report;
type Held = Tally & { write: Write };

/** What an event is about. The state keeps its matches and gaps until they are in a report. */
export interface Event {
	matches?: Pending[];
	why?: Debt;
	gaps?: Gap[];
	amount?: number;
}

/**
 * Puts reports into the state's outbox at a bounded rate, without losing count. The first event of a kind
 * goes out at once. Those that follow are added up and go out after a minute, then two, and so on up to an hour.
 */
export class Reporter {
	private readonly quiet = new Map<string, CancelTimer>();
	private readonly held = new Map<string, Held>();

	constructor(
		private readonly clock: Clock,
		private readonly state: TriggerState,
		private readonly onReport: () => void,
	) {}

	add(
		kind: string,
		write: Write,
		{ matches = [], why = 'notRun', gaps = [], amount = 1 }: Event = {},
	): void {
		const { state } = this;
		const held = this.held.get(kind) ?? { events: 0, amount: 0, matches: [], gaps: [], write };
		this.held.set(
			kind,
			Object.assign(held, { write, events: held.events + 1, amount: held.amount + amount }),
		);
		// Matches that did run are not worth a report for each 2,000.
		const ran = why === 'noText';
		if (!ran || held.matches.length < IDS_A_REPORT) {
			state.owe(matches, why);
			held.matches.push(...matches);
		}
		// A gap that was joined to a later one lives on in that.
		if (gaps.length > 0)
			held.gaps = [...held.gaps.filter((gap) => state.coverage.gaps.includes(gap)), ...gaps];
		if (this.quiet.has(kind) && (ran || held.matches.length < IDS_A_REPORT)) return;
		if (!this.quiet.has(kind)) this.stayQuiet(kind, FIRST_QUIET_MS);
		this.release(kind);
	}

	/** For what is not repeated. What is held happened before it, and so goes first. */
	send(report: Report, givenUp: Gap[] = []): void {
		for (const kind of this.held.keys()) this.release(kind);
		this.post(report, givenUp);
	}

	/** Lists `matches`, in as many reports as that needs. */
	list(matches: Pending[], write: (matches: Pending[]) => Report): void {
		for (let first = 0; first < matches.length; first += IDS_A_REPORT)
			this.send(write(matches.slice(first, first + IDS_A_REPORT)));
	}

	/** Sends what is held, and ends every wait. */
	flush(): void {
		for (const cancel of this.quiet.values()) cancel();
		this.quiet.clear();
		for (const kind of this.held.keys()) this.release(kind);
	}

	private post(report: Report, givenUp: Gap[]): void {
		this.state.addReport(report, givenUp);
		this.onReport();
	}

	private release(kind: string): void {
		const held = this.held.get(kind)!;
		this.held.delete(kind);
		// A match that has run in the meantime is not listed.
		const matches = held.matches.filter(({ id }) => this.state.owed.has(id));
		if (matches.length > 0 || held.matches.length === 0)
			this.post(held.write({ ...held, matches }), held.gaps);
	}

	private stayQuiet(kind: string, ms: number): void {
		const cancel = this.clock.after(ms, () => {
			this.quiet.delete(kind);
			if (!this.held.has(kind)) return;
			this.stayQuiet(kind, Math.min(ms * 2, LONGEST_QUIET_MS));
			this.release(kind);
		});
		this.quiet.set(kind, cancel);
	}
}

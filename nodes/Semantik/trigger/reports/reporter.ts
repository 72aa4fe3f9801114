import { randomUUID } from 'node:crypto';
import type { CancelTimer, Clock } from '../../api/clock';
import { groupBy } from '../../api/groupBy';
import { idsOf, type Match } from '../queue/table';
import type { DebtSummary, Gap, Report } from '../store/entries';
import type { TriggerState } from '../store/state';
import type { Tally } from './tally';

const FIRST_QUIET_MS = 60_000;
const LONGEST_QUIET_MS = 3_600_000;
/** A report lists this many IDs, so that a chat can take it. Its Retry finds all of them. */
const IDS_LISTED = 50;

interface PendingReport extends Tally {
	/** Nothing if there is no more to report. */
	write(tally: Tally): Report | undefined;
	/** The key of the debt that this report's matches join. */
	key: string;
}

/**
 * Puts reports into the state at a bounded rate, without losing count. The first event of a kind goes
 * out at once. Those that follow are added up and go out after a minute, then two, and so on up to an hour.
 */
export class Reporter {
	private readonly quiet = new Map<string, CancelTimer>();
	private readonly pending = new Map<string, PendingReport>();

	constructor(
		private readonly clock: Clock,
		private readonly state: TriggerState,
		private readonly onReport: () => void,
	) {}

	/** Counts one event of `kind`. The state keeps `gaps` until the report that names them is written. */
	add(
		kind: string,
		write: (tally: Tally) => Report,
		{ gaps = [], amount = 1 }: Partial<Tally> = {},
	): void {
		const pending = this.pendingOf(kind);
		// A gap that has been joined to a later gap is no longer in the state, and the later gap covers it.
		const earlier = pending.gaps.filter(
			(gap) => gaps.length === 0 || this.state.gaps.all.includes(gap),
		);
		Object.assign(pending, {
			write,
			events: pending.events + 1,
			amount: pending.amount + amount,
			gaps: [...earlier, ...gaps],
		});
		this.releaseUnlessQuiet(kind);
	}

	/** Takes `matches` out of the table, and reports them. After a kill, the next start does that. */
	giveUp(
		kind: string,
		matches: Match[],
		mark: 'notRun' | 'cut',
		write: (debt: DebtSummary) => Report,
	): void {
		for (const [source, some] of bySource(matches)) {
			const pending = this.pendingOf(`${kind} ${source}`);
			this.state.matches.giveUp(some, mark, pending.key);
			pending.write = () => {
				const [debt] = this.unreported(pending.key);
				return debt && write(debt);
			};
			this.releaseUnlessQuiet(`${kind} ${source}`);
		}
	}

	/** Takes `matches` out of the table as a debt, which `reportDebts` or another report names later. */
	giveUpUnreported(matches: Match[], mark: 'notRun' | 'cut'): void {
		for (const some of bySource(matches).values())
			this.state.matches.giveUp(some, mark, randomUUID());
	}

	/** The debts that no report has named, or the one with `key`. A match that has run since is in none. */
	unreported(key?: string): Array<DebtSummary & { mark: string }> {
		const pendingKeys = [...this.pending.values()].map((each) => each.key);
		const debts = this.state.matches.debts((debt) =>
			key ? debt.key === key : !debt.reported && !pendingKeys.includes(debt.key),
		);
		return debts.map(({ note: { debt, mark }, ids }) => ({
			key: debt!.key,
			from: debt!.from,
			count: ids.length,
			ids: ids.slice(0, IDS_LISTED),
			mark: mark!,
		}));
	}

	/** Sends a report at once. The pending reports are about earlier events, so they go first. */
	send(report: Report, givenUp: readonly Gap[] = []): void {
		for (const kind of this.pending.keys()) this.release(kind);
		this.post(report, givenUp);
	}

	/** Sends what is pending, and ends every wait. */
	flush(): void {
		for (const cancel of this.quiet.values()) cancel();
		this.quiet.clear();
		for (const kind of this.pending.keys()) this.release(kind);
	}

	private pendingOf(kind: string): PendingReport {
		if (!this.pending.has(kind))
			this.pending.set(kind, {
				events: 0,
				amount: 0,
				gaps: [],
				key: randomUUID(),
				write: () => undefined,
			});
		return this.pending.get(kind)!;
	}

	/** The report goes into the journal before its gaps are closed, so that a kill in between loses neither. */
	private post(report: Report, givenUp: readonly Gap[]): void {
		this.state.addReport({ ...report, source: this.state.source(report.span?.source) });
		if (givenUp.length > 0) this.state.gaps.giveUp(givenUp);
		this.onReport();
	}

	private releaseUnlessQuiet(kind: string): void {
		if (this.quiet.has(kind)) return;
		this.stayQuiet(kind, FIRST_QUIET_MS);
		this.release(kind);
	}

	private release(kind: string): void {
		const pending = this.pending.get(kind)!;
		this.pending.delete(kind);
		const report = pending.write(pending);
		if (report) this.post(report, pending.gaps);
	}

	private stayQuiet(kind: string, ms: number): void {
		const cancel = this.clock.after(ms, () => {
			this.quiet.delete(kind);
			if (!this.pending.has(kind)) return;
			this.stayQuiet(kind, Math.min(ms * 2, LONGEST_QUIET_MS));
			this.release(kind);
		});
		this.quiet.set(kind, cancel);
	}
}

const bySource = (matches: Match[]): Map<string, Match[]> =>
	groupBy(matches, ({ heard }) => heard.source);

/** For matches that stay in the table, and that no Retry can find by a key. */
export const summaryOfWaiting = (matches: Match[]): DebtSummary => ({
	key: '',
	from: matches.reduce((first, { heard }) => Math.min(first, heard.from), Infinity),
	count: matches.length,
	ids: idsOf(matches.slice(0, IDS_LISTED)),
});

import type { SearchResult } from '../../api/client';
import { groupBy } from '../../api/groupBy';
import type { HandBack } from '../../host/triggerHost';
import type { Choice, Scores } from '../../roles/choice';
import type { Debt, Head, Heard, Mark, MatchEntry, Note } from '../store/entries';
import { Seen } from './seen';

/**
 * `lookup`: it waits for its text or its role. `ready`: for its turn. `refused`: for n8n to take its
 * execution after all. `running`: for the end of that.
 */
export type Stage = 'lookup' | 'ready' | 'refused' | 'running';

/** Matches that go into one execution. */
export interface Batch {
	matches: Match[];
	startedAt: number;
}

/** A row of the table. Only `heard` and the stage outlive the process. */
export interface Match {
	heard: Heard;
	stage: Stage;
	/** By the monotonic clock, when it began to wait. */
	since: number;
	/** What a search has given of it. */
	message?: SearchResult;
	/** When the window of the search that found `message` began. */
	foundSince?: number;
	vector?: number[];
	/** By role, as the streams and the searches gave them. */
	scores?: Scores;
	/** The match's role. `by` is the ID of the list of roles that it was chosen from. */
	routed?: { choice: Choice; by: string };
	/** When the next search for it is due, and how many have not found it. */
	search?: { dueAt: number; misses: number; onAllStreams: boolean };
	/** Absent for a running match whose execution an earlier process asked for. */
	batch?: Batch;
	/** The first step of its execution has run. */
	begun?: boolean;
}

export const idsOf = (matches: Match[]): string[] => matches.map(({ heard }) => heard.id);

/**
 * The trigger's only queue: every match from when it is heard until its execution has ended. A match
 * leaves it with a note of what became of it. Each change is an entry of the journal.
 */
export class MatchTable {
	readonly seen = new Seen();
	/** The batches in flight. After an edit, the earlier ones still count towards Executions at Once. */
	readonly inFlight = new Set<Batch>();
	/** Called soon after any change. */
	readonly watchers = new Set<() => void>();
	/** How many matches from the stream are ready or refused. Recovered matches do not count. */
	liveWaiting = 0;
	/** Set by the current session. The execution that hands matches back may have been started by an earlier session. */
	onHandedBack?: (matches: Match[], why: HandBack) => unknown;
	private readonly rows = new Map<string, Match>();
	/** The same rows by stage, each in the order in which they reached it. */
	private readonly stages: Record<Stage, Set<Match>> = {
		lookup: new Set(),
		ready: new Set(),
		refused: new Set(),
		running: new Set(),
	};
	private changePending = false;

	constructor(
		private readonly write: (entry: MatchEntry) => void,
		private readonly head: () => Head,
		private readonly now: () => number,
	) {}

	get(id: string | undefined): Match | undefined {
		return this.rows.get(id!);
	}

	holds(match: Match): boolean {
		return this.rows.get(match.heard.id) === match;
	}

	knows(id: string): boolean {
		return this.rows.has(id) || !!this.seen.noteOf(id);
	}

	at(stage: Stage): ReadonlySet<Match> {
		return this.stages[stage];
	}

	/** The matches that have no execution yet. */
	get waiting(): Match[] {
		return [...this.stages.refused, ...this.stages.ready, ...this.stages.lookup];
	}

	get waitingCount(): number {
		return this.rows.size - this.stages.running.size;
	}

	add(heard: Heard): Match {
		this.record({ heard });
		return this.rows.get(heard.id)!;
	}

	/** These two stages are not written to the journal, since a restart puts every waiting match back to `lookup`. */
	move(match: Match, stage: 'lookup' | 'ready'): void {
		this.place(match, stage);
	}

	advance(matches: Match[], stage: 'running' | 'begun' | 'refused'): void {
		if (matches.length > 0) this.record({ stage, ids: idsOf(matches) });
	}

	/** Their execution has ended without running them, so they wait again. */
	handBack(matches: Match[], why: HandBack): void {
		const again = matches.map(({ heard, message, vector }) =>
			Object.assign(this.add({ ...heard, again: true }), { message, vector }),
		);
		this.onHandedBack?.(again, why);
	}

	/** The first step of an execution has run for `ids`. */
	begun(ids: string[]): void {
		const matches = ids.flatMap((id) => this.rows.get(id) ?? []);
		const isAwaited = ({ stage, batch }: Match): boolean => stage === 'running' && !!batch;
		this.advance(matches.filter(isAwaited), 'begun');
		// n8n kept these executions over a restart. Nobody will hear of their end.
		this.finish(matches.filter((match) => !isAwaited(match)));
		this.ranAfterAll(ids);
	}

	/** Matches among `ids` that were given up as cut have run after all, and so leave their debt. */
	ranAfterAll(ids: string[], mark?: Mark): void {
		for (const id of ids) {
			const note = this.seen.noteOf(id);
			if (note?.mark === 'cut') this.note([id], mark, note.at);
		}
	}

	/** Takes `matches` out of the table. Without a mark, they have run. */
	finish(matches: Match[], mark?: Mark): void {
		const at = matches.reduce((last, { heard }) => Math.max(last, heard.at), 0);
		if (mark !== 'failed') return this.note(idsOf(matches), mark, at);
		// Look Back finds a failure by its time, and then needs to know how far back to search.
		const from = matches.reduce((first, { heard }) => Math.min(first, heard.from), at);
		this.note(idsOf(matches), mark, this.now(), from);
	}

	/** Takes `matches` out of the table as a debt, which a report is to name. They must be of one source. */
	giveUp(matches: Match[], mark: 'notRun' | 'cut', key: string): void {
		if (matches.length === 0) return;
		const heard = matches.map((match) => match.heard);
		const at = heard.reduce((last, each) => Math.max(last, each.at), 0);
		const from = heard.reduce((first, each) => Math.min(first, each.from), Infinity);
		const debt: Debt = { key, from, source: heard[0].source };
		this.record({
			noted: idsOf(matches),
			note: { mark, at, round: this.head().round, debt },
			// Four decimals keep the journal small.
			scores: heard.map(({ score }) =>
				typeof score === 'number' ? Number(score.toFixed(4)) : null,
			),
		});
	}

	note(ids: string[], mark: Mark | undefined, at: number, from?: number): void {
		if (ids.length > 0)
			this.record({ noted: ids, note: { mark, at, from, round: this.head().round } });
	}

	/** The notes of the matches that were given up, one for each debt. */
	debts(holds: (debt: Debt) => boolean): Array<{ note: Note; ids: string[] }> {
		const { seen } = this;
		const byKey = groupBy(
			seen.where(({ debt }) => debt && holds(debt)),
			(id) => seen.noteOf(id)!.debt!.key,
		);
		return [...byKey.values()].map((ids) => ({ note: seen.noteOf(ids[0])!, ids }));
	}

	apply(entry: MatchEntry): void {
		if ('heard' in entry) {
			const { heard } = entry;
			const match: Match = { heard, stage: 'lookup', since: 0 };
			this.remove(heard.id);
			this.seen.delete(heard.id);
			this.rows.set(heard.id, match);
			this.place(match, 'lookup');
		} else if ('stage' in entry) {
			for (const match of entry.ids.flatMap((id) => this.rows.get(id) ?? [])) {
				match.begun = entry.stage === 'begun';
				if (entry.stage === 'refused') match.heard.refused = true;
				this.place(match, entry.stage === 'refused' ? 'refused' : 'running');
			}
		} else if ('noted' in entry) {
			for (const id of entry.noted) this.remove(id);
			this.seen.add(entry.noted, entry.note, entry.scores);
		} else {
			this.seen.forgottenUntil = Math.max(this.seen.forgottenUntil, entry.forgottenUntil);
		}
	}

	/** All that still holds, with no more than the last `mostSeen` of the messages that have left. */
	entries(mostSeen: number): MatchEntry[] {
		const running = [...this.stages.running];
		return [
			...this.seen.entries(mostSeen),
			...[...running, ...this.waiting].map(({ heard }) => ({ heard })),
			{ stage: 'running', ids: idsOf(running) },
			{ stage: 'begun', ids: idsOf(running.filter(({ begun }) => begun)) },
		];
	}

	changed(): void {
		if (this.changePending) return;
		this.changePending = true;
		queueMicrotask(() => {
			this.changePending = false;
			for (const watcher of this.watchers) watcher();
		});
	}

	private record(entry: MatchEntry): void {
		this.apply(entry);
		this.write(entry);
	}

	private remove(id: string): void {
		const match = this.rows.get(id);
		if (!match) return;
		this.place(match, undefined);
		this.rows.delete(id);
	}

	private place(match: Match, stage: Stage | undefined): void {
		const counts = (each?: Stage): number =>
			Number(!match.heard.recovered && (each === 'ready' || each === 'refused'));
		this.liveWaiting += counts(stage) - counts(match.stage);
		this.stages[match.stage].delete(match);
		if (stage) this.stages[(match.stage = stage)].add(match);
		this.changed();
	}
}

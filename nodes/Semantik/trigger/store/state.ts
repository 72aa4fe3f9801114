import { randomUUID } from 'node:crypto';
import type { Clock } from '../../api/clock';
import { Gaps } from '../gaps/gaps';
import { MatchTable } from '../queue/table';
import {
	FORMAT,
	type JournalEntry,
	type Head,
	type Recovery,
	type Report,
	type Source,
} from './entries';
import type { Journal } from './journal';
import { ServiceTime } from './serviceTime';

/** This many are kept of the sources that are no longer in use, and of the reports that n8n stored without their item. */
const KEPT = 20;
/** Once searches have missed a message, a gap is not trusted to them for this long. */
const DISTRUST_MS = 7 * 86_400_000;

/**
 * What one trigger has heard, run and reported. It outlives an edit, and in its journal a process.
 * Every change is an entry that is applied and written, so a later process rebuilds the same.
 */
export class TriggerState {
	readonly time: ServiceTime;
	readonly matches = new MatchTable(
		(entry) => this.writeSoon(entry),
		() => this.head,
		() => this.time.now(),
	);
	readonly gaps = new Gaps((entry) => this.write(entry));
	/** Reports that n8n has not stored yet, oldest first. */
	readonly unsent = new Map<string, Report>();
	head: Readonly<Head> = { start: 0, revision: 0, life: 'new', round: 0 };
	/** What Retry is to do on a report that n8n stored without its data. */
	withoutData: Recovery[] = [];
	private readonly sources = new Map<string, Source>();
	/** The last match of the stream. */
	private latestId?: string;
	private unwritten: JournalEntry[] = [];
	private forgotAtStart = false;

	/** A test run has no owner and no journal. */
	constructor(
		clock: Clock,
		readonly owner = '',
		readonly journal?: Journal,
	) {
		this.time = new ServiceTime(clock);
	}

	/** The last ID that the stream brought, of a message that is not known to be the workflow's own. */
	get lastId(): string | undefined {
		const { latestId } = this;
		const isOwn = latestId && this.matches.seen.noteOf(latestId)?.mark === 'own';
		return (!isOwn && latestId) || this.head.lastId;
	}

	/** Whether live matches have shown that a search does not find every message. */
	get searchMisses(): boolean {
		return this.time.now() - (this.head.searchMissedAt ?? -Infinity) < DISTRUST_MS;
	}

	/** Nothing for a source of an earlier release, until the trigger listens to it again. */
	source(id: string | undefined): Source | undefined {
		return this.sources.get(id!);
	}

	addSource(source: Source, alias?: string): void {
		this.record({ listensTo: source, alias });
	}

	/** From `since` on, the trigger listens to `source`. */
	listenTo(source: Source, since: number): void {
		const earlier = this.source(this.head.source);
		if (earlier && earlier.id !== source.id) this.addSource({ ...earlier, leftAt: since });
		this.addSource(source);
		this.update({ source: source.id });
	}

	/** Nothing is known of what ran before now, so no search may reach back past it. */
	forgetUntilNow(): void {
		this.matches.seen.forgottenUntil = this.time.now();
		this.forgotAtStart = true;
	}

	/** A reply has given Semantik's time. `beganAfresh`: the trigger made a fresh start before any reply had come. */
	setTime(date: number, ageMs: number, beganAfresh: boolean): void {
		const wasSet = this.time.isSet;
		const stepMs = this.time.setBy(date, ageMs);
		if (wasSet && stepMs < 0) this.gaps.shift(stepMs, 'all');
		// Until the first reply, times were this machine's guess.
		if (!wasSet && beganAfresh) this.gaps.shift(stepMs, 'freshStart');
		if (!wasSet && this.forgotAtStart) this.matches.seen.forgottenUntil += stepMs;
	}

	/** Changes the head in memory. The journal gets it with the next `save`. */
	update(changes: Partial<Head>): void {
		this.head = { ...this.head, ...changes };
	}

	/** Writes the head, with `changes`, before it returns. */
	save(changes: Partial<Head> = {}): void {
		this.update({ ...changes, revision: (changes.revision ?? this.head.revision) + 1 });
		this.write({ trigger: { ...this.head, lastId: this.lastId } });
	}

	addReport(report: Report): void {
		this.record({ unsent: report, id: randomUUID() });
		this.save();
	}

	/** `recovery`: the execution does not hold what its Retry needs, so that is kept here. */
	reportStored(id: string, recovery?: Recovery): void {
		if (recovery) this.record({ withoutData: [...this.withoutData, recovery].slice(-KEPT) });
		this.record({ stored: id });
	}

	apply(entry: JournalEntry): void {
		if ('trigger' in entry) {
			[this.head, this.latestId] = [entry.trigger, undefined];
		} else if ('listensTo' in entry) {
			const id = entry.alias ?? entry.listensTo.id;
			this.sources.delete(id);
			this.sources.set(id, entry.listensTo);
		} else if ('gaps' in entry) {
			this.gaps.apply(entry);
		} else if ('unsent' in entry) {
			const { debt } = entry.unsent;
			this.unsent.set(entry.id, entry.unsent);
			if (debt) this.matches.seen.markReported(debt.key);
		} else if ('stored' in entry) {
			this.unsent.delete(entry.stored);
		} else if ('withoutData' in entry) {
			this.withoutData = entry.withoutData;
		} else if (
			'heard' in entry ||
			'stage' in entry ||
			'noted' in entry ||
			'forgottenUntil' in entry
		) {
			this.matches.apply(entry);
			this.keepLatestId(entry);
		}
	}

	/** All that still holds, with no more than the last `mostSeen` of the messages that have left the table. */
	entries(mostSeen = Infinity): JournalEntry[] {
		const inUse = new Set([this.head.firstSource, ...this.gaps.all.map(({ source }) => source)]);
		const sources = [...this.sources].filter(
			([id], index) => inUse.has(id) || index >= this.sources.size - KEPT,
		);
		return [
			{ format: FORMAT, owner: this.owner },
			...sources.map(([id, source]) => ({ listensTo: source, alias: id })),
			...this.matches.entries(mostSeen),
			...[...this.unsent].map(([id, report]) => ({ unsent: report, id })),
			{ withoutData: this.withoutData },
			this.gaps.entry(),
			{ trigger: { ...this.head, lastId: this.lastId } },
		];
	}

	/** Writes what is pending, and `entries` after it, before it returns. */
	write(...entries: JournalEntry[]): void {
		const all = [...this.unwritten, ...entries];
		this.unwritten = [];
		if (all.length > 0) this.journal?.write(all, () => this.entries());
	}

	private keepLatestId(entry: JournalEntry): void {
		if ('heard' in entry && !entry.heard.recovered) this.latestId = entry.heard.id;
	}

	private record(entry: JournalEntry): void {
		this.apply(entry);
		this.writeSoon(entry);
	}

	/** All that one chunk of the stream brings goes out in one write. */
	private writeSoon(entry: JournalEntry): void {
		this.keepLatestId(entry);
		if (this.unwritten.push(entry) === 1) queueMicrotask(() => this.write());
	}
}

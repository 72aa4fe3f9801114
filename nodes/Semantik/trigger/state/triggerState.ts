import { randomUUID } from 'node:crypto';
import type { Clock } from '../../api/clock';
import { Coverage, type Gap } from './coverage';
import {
	FORMAT,
	type Debt,
	type Entry,
	type Head,
	type Mark,
	type Pending,
	type Recovery,
	type Report,
} from './entries';
import type { Journal } from './journal';
import { SeenIds } from './seenIds';
import { ServiceTime } from './serviceTime';

/** In steady traffic, how far the trigger has listened is written this often. */
const HEAD_EVERY_MS = 1000;

export interface Owed {
	match: Pending;
	why: Debt;
	/** A report has its id. */
	listed?: boolean;
}

/** Without the text, the metadata, the vector and the query. */
function bare({ id, from, json, retried, refused }: Pending): Pending {
	const { score, seq, lead, recovered } = json;
	return { id, from, json: { message_id: id, score, seq, lead, recovered }, retried, refused };
}

/**
 * What one trigger has heard, run and reported. It outlives an edit, and in its journal a process.
 * Every change is an entry that is applied and written, so a later process rebuilds the same.
 */
export class TriggerState {
	readonly time: ServiceTime;
	readonly seen = new SeenIds((id) => (this.marks.delete(id), this.owed.delete(id)));
	/** Read, and not yet given to an execution. */
	readonly waiting = new Map<string, Pending>();
	/** Given to an execution that has not ended. */
	readonly running = new Map<string, Pending>();
	/** Given up, until the user asks for them. */
	readonly owed = new Map<string, Owed>();
	/** Reports that n8n has not stored yet, oldest first. */
	readonly outbox = new Map<string, Report>();
	/** Those in flight. After an edit, the earlier ones still count towards Executions at Once. */
	readonly executions = new Map<Promise<void>, { matches: Pending[]; startedAt: number }>();
	private readonly marks = new Map<string, Mark>();
	private now = { head: { start: 0, revision: 0, life: 'new' } as Head, coverage: new Coverage() };
	private unaddressed: Recovery = {};
	/** The last id of the stream, until it is known whether the workflow published it. */
	private latestId?: string;
	private unwritten: Entry[] = [];
	private headWrittenAt = 0;
	private forgotAtStart = false;

	/** A test run has no owner and no journal. */
	constructor(
		clock: Clock,
		readonly owner = '',
		readonly journal?: Journal,
	) {
		this.time = new ServiceTime(clock);
	}

	get head(): Readonly<Head> {
		return this.now.head;
	}

	get coverage(): Coverage {
		return this.now.coverage;
	}

	/** The last id that the stream brought, of a message that is not the workflow's own. */
	get lastId(): string | undefined {
		return this.latestId && !this.isOwn(this.latestId) ? this.latestId : this.head.lastId;
	}

	apply(entry: Entry): void {
		const { seen, marks, waiting, running, owed } = this;
		const move = (id: string, from: Map<string, Pending>): Pending => {
			const match = from.get(id) ?? { id, from: seen.readAt(id) ?? 0, json: { message_id: id } };
			from.delete(id);
			return match;
		};
		if ('read' in entry) {
			const { id, json } = entry.read;
			if (!seen.add(id, entry.at)) [marks, owed].forEach((each) => each.delete(id));
			waiting.set(id, entry.read);
			if (!json.recovered) this.latestId = id;
		} else if ('started' in entry) {
			for (const id of entry.started) running.set(id, move(id, waiting));
		} else if ('refused' in entry) {
			for (const id of entry.refused) {
				waiting.set(id, Object.assign(owed.get(id)?.match ?? move(id, running), { refused: true }));
				owed.delete(id);
			}
		} else if ('ended' in entry) {
			for (const id of entry.ended) {
				if (!running.delete(id) && owed.get(id)?.why === 'cut') owed.delete(id);
				waiting.delete(id);
			}
		} else if ('seen' in entry) {
			for (const id of entry.seen) {
				seen.add(id, entry.at);
				if (entry.mark) marks.set(id, entry.mark);
				else marks.delete(id);
				if (entry.mark) waiting.delete(id);
			}
		} else if ('owed' in entry) {
			for (const match of entry.owed) {
				owed.set(match.id, { match, why: entry.why, listed: entry.listed });
				if (entry.why !== 'noText') [waiting, running].forEach((each) => each.delete(match.id));
			}
		} else if ('report' in entry) {
			this.outbox.set(entry.id, entry.report);
			for (const id of entry.report.ids ?? []) if (owed.has(id)) owed.get(id)!.listed = true;
		} else if ('stored' in entry) {
			this.outbox.delete(entry.stored);
		} else if ('unaddressed' in entry) {
			this.unaddressed = entry.unaddressed;
		} else if ('head' in entry) {
			this.now = { head: entry.head, coverage: new Coverage(entry.coverage) };
			this.latestId = undefined;
			seen.forgottenUntil = Math.max(seen.forgottenUntil, entry.forgottenUntil);
		}
	}

	// The trigger's life. Only lifecycle/ calls these.

	change(changes: Partial<Head>, coverage = this.coverage): void {
		this.now = { head: { ...this.head, ...changes }, coverage };
		this.save();
	}

	/** Nothing is known of what ran before now, so no search may reach back past it. */
	forgetUntilNow(): void {
		this.seen.forgottenUntil = this.time.now();
		this.forgotAtStart = true;
	}

	/** The service's time turns out to be `ms` after this machine's, by which the process started. */
	correctStart(ms: number): void {
		if (this.forgotAtStart) this.seen.forgottenUntil += ms;
	}

	// The way of a match.

	/** Nothing for a message that has run, is on its way, or is owed. */
	standing(id: string): Mark | 'new' | undefined {
		return this.seen.readAt(id) === undefined ? 'new' : this.marks.get(id);
	}

	isOwn(id: string): boolean {
		return this.marks.get(id) === 'own';
	}

	/** The stream brought `id`. It is `settled` once it is known whether the workflow published it. */
	heard(id: string, settled: boolean): void {
		if (this.isOwn(id)) return;
		if (settled) this.now.head.lastId = id;
		else this.latestId = id;
	}

	read(match: Pending): void {
		const at = this.time.now();
		this.apply({ read: match, at });
		this.writeSoon({ read: bare(match), at });
	}

	mark(ids: string[], mark: Mark, at = this.time.now()): void {
		if (ids.length > 0) this.record({ seen: ids, at, mark });
	}

	/** Written before this returns: from here on the ids never run again by themselves. */
	started(ids: string[]): void {
		this.record({ started: ids });
		this.write();
	}

	/** n8n did not take their execution, so they wait again. */
	refused(ids: string[]): void {
		this.record({ refused: ids });
	}

	ended(ids: string[]): void {
		this.record({ ended: ids });
	}

	owe(matches: Pending[], why: Debt): void {
		if (matches.length === 0) return;
		this.apply({ owed: matches.map((match) => ({ ...bare(match), source: match.source })), why });
		this.writeSoon({ owed: matches.map(bare), why });
	}

	// Reports.

	/** The report is written together with the end of the gaps that it gives up. */
	addReport(report: Report, givenUp: Gap[]): void {
		for (const gap of givenUp) this.coverage.giveUp(gap);
		this.record({ report, id: randomUUID() });
		this.save();
	}

	/** `withData`: the execution holds what its Retry needs. If not, that is kept here. */
	reportStored(id: string, withData: boolean): void {
		const { listen, span, ids } = this.outbox.get(id)!;
		const before = this.unaddressed;
		if (!withData && (listen || span || ids)) {
			const earliest = span && before.span && before.span.from < span.from ? before.span : span;
			const stillOwed = [...(before.ids ?? []), ...(ids ?? [])].filter((each) =>
				this.owed.has(each),
			);
			const unaddressed = {
				listen: listen || before.listen,
				span: earliest ?? before.span,
				ids: stillOwed,
			};
			this.record({ unaddressed });
		}
		this.record({ stored: id });
	}

	/** What Retry is to do on a report that n8n stored without its data. */
	get recoveryWithoutData(): Recovery {
		return this.unaddressed;
	}

	// The journal.

	/** Call after a change to the gaps. */
	save(): void {
		this.write(true);
	}

	/** All that still holds, with no more than the last `mostIds` of the seen ids. */
	entries(mostIds = Infinity): Entry[] {
		const { groups, forgottenUntil } = this.seen.saved(mostIds);
		const isKept = (id: string): boolean => this.seen.readAt(id)! >= forgottenUntil;
		const at = this.time.now();
		const entries: Entry[] = [{ format: FORMAT, owner: this.owner }, ...groups];
		for (const match of [...this.waiting.values(), ...this.running.values()])
			entries.push({ read: bare(match), at });
		entries.push({ started: [...this.running.keys()] });
		const marked: Record<Mark, string[]> = { own: [], leftOut: [], before: [] };
		for (const [id, mark] of this.marks) if (isKept(id)) marked[mark].push(id);
		for (const [mark, seen] of Object.entries(marked))
			if (seen.length > 0) entries.push({ seen, at, mark: mark as Mark });
		for (const { match, why, listed } of this.owed.values())
			if (!listed || isKept(match.id)) entries.push({ owed: [bare(match)], why, listed });
		for (const [id, report] of this.outbox) entries.push({ report, id });
		return [...entries, { unaddressed: this.unaddressed }, this.headEntry(forgottenUntil)];
	}

	private headEntry(forgottenUntil = this.seen.forgottenUntil): Entry {
		const head = { ...this.head, lastId: this.lastId };
		return { head, coverage: this.coverage.saved(), forgottenUntil };
	}

	private record(entry: Entry): void {
		this.apply(entry);
		this.writeSoon(entry);
	}

	/** All that one chunk of the stream brings goes out in one write. */
	private writeSoon(entry: Entry): void {
		if (this.unwritten.push(entry) === 1) queueMicrotask(() => this.write());
	}

	private write(withHead = false): void {
		const { journal, unwritten: entries } = this;
		const now = this.time.now();
		this.unwritten = [];
		if (!journal || (entries.length === 0 && !withHead)) return;
		this.now.head.revision++;
		if (withHead || now - this.headWrittenAt >= HEAD_EVERY_MS) {
			entries.push(this.headEntry());
			this.headWrittenAt = now;
		}
		journal.write(entries, () => this.entries());
	}
}

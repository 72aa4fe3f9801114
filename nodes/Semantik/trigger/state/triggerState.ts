import type { IDataObject } from 'n8n-workflow';
import type { Clock } from '../../api/clock';
import { Coverage, type SavedCoverage } from './coverage';
import type { Journal } from './journal';
import { SeenIds } from './seenIds';
import { ServiceTime } from './serviceTime';

/** Of the journal and of what is in static data. 0.1.0 wrote format 1, in static data alone. */
export const FORMAT = 2;
/** In steady traffic, how far the trigger has listened is written this often. */
const HEAD_EVERY_MS = 1000;
/** A journal that could not be written is tried again after this long. */
const RETRY_JOURNAL_MS = 60_000;
const IDS_A_LINE = 100;

/** A match on its way to an execution. */
export interface Pending {
	id: string;
	/** The earliest that the message is likely to have been published. */
	from: number;
	json: IDataObject;
}

export interface Head {
	/** Counts the processes and mains that have held the trigger. A copy with a lower count is stale. */
	start: number;
	/** Stands for the query and target that were listened to. Empty if none was. */
	subject: string;
	catchUp: boolean;
	/** Stands for the Look Back that was made. */
	lookedBack?: string;
	/** What was left out under an earlier number may be asked for again. */
	round: number;
	lastId?: string;
	/** When n8n closed the trigger. Absent while it is open, and so after a kill. */
	closedAt?: number;
}

/** A line of the journal. The state is what these give when they are applied in order. */
export type Entry =
	| { format: number; owner: string }
	| { head: Head; coverage: SavedCoverage; forgottenUntil: number }
	| { seen: string[]; at: number }
	| { read: Pending; at: number }
	| { started: string[] }
	| { ended: string[] };

/** Without the text, the metadata and the vector. */
function bare({ id, from, json: { score, seq, lead, recovered } }: Pending): Pending {
	return { id, from, json: { message_id: id, score, seq, lead, recovered } };
}

/** What one trigger node has heard, seen and run. It outlives an edit, and in its journal a process. */
export class TriggerState {
	head: Head = { start: 0, subject: '', catchUp: false, round: 0 };
	coverage = new Coverage();
	readonly time: ServiceTime;
	readonly seen = new SeenIds();
	/** Read, and not yet started. */
	readonly waiting = new Map<string, Pending>();
	/** Given to an execution, or to a report, which has not ended. */
	readonly running = new Set<string>();
	/** Those in flight. After an edit, the earlier ones still count towards Executions at Once. */
	readonly executions = new Set<Promise<void>>();
	private unwritten: Entry[] = [];
	private headWrittenAt = 0;
	private triedAt = -Infinity;

	/** A test run has no journal. */
	constructor(
		clock: Clock,
		readonly owner = '',
		readonly journal?: Journal,
	) {
		this.time = new ServiceTime(clock);
	}

	apply(entry: Entry): void {
		if ('read' in entry) {
			const { id, json } = entry.read;
			this.seen.add(id, entry.at);
			this.waiting.set(id, entry.read);
			if (!json.recovered) this.head.lastId = id;
		} else if ('started' in entry) {
			for (const id of entry.started) if (this.running.add(id)) this.waiting.delete(id);
		} else if ('ended' in entry) {
			for (const id of entry.ended) if (!this.running.delete(id)) this.waiting.delete(id);
		} else if ('seen' in entry) {
			for (const id of entry.seen) this.seen.add(id, entry.at);
		} else if ('head' in entry) {
			this.head = entry.head;
			this.coverage = new Coverage(entry.coverage);
			this.seen.forgottenUntil = Math.max(this.seen.forgottenUntil, entry.forgottenUntil);
		}
	}

	isNew(id: string): boolean {
		return !this.has(id) && !this.has(`${this.head.round} ${id}`);
	}

	read(match: Pending): void {
		const at = this.time.now();
		this.apply({ read: match, at });
		this.writeSoon({ read: bare(match), at });
	}

	/** It does not run, and no later search may bring it back. A new query or Look Back may. */
	leaveOut(id: string): void {
		this.record({ seen: [`${this.head.round} ${id}`], at: this.time.now() });
	}

	markOwn(id: string): void {
		this.record({ seen: [`own ${id}`], at: this.time.now() });
	}

	isOwn(id: string): boolean {
		return this.has(`own ${id}`);
	}

	/** Written before this returns: from here on the ids never run again. */
	started(ids: string[]): void {
		this.record({ started: ids });
		this.write();
	}

	ended(ids: string[]): void {
		this.record({ ended: ids });
	}

	/** Call after a change to `head` or to the gaps. */
	save(): void {
		this.write(true);
	}

	/** All that still holds, with no more than the last `mostIds` of the seen ids. */
	entries(mostIds = Infinity): Entry[] {
		const all = this.seen.list();
		const first = Math.max(0, all.length - mostIds);
		const entries: Entry[] = [{ format: FORMAT, owner: this.owner }];
		for (let index = first; index < all.length; index += IDS_A_LINE) {
			const line = all.slice(index, index + IDS_A_LINE);
			entries.push({ seen: line.map(([id]) => id), at: line.at(-1)![1] });
		}
		for (const match of this.waiting.values()) {
			entries.push({ read: bare(match), at: this.seen.readAt(match.id) ?? match.from });
		}
		return [...entries, { started: [...this.running] }, this.headEntry(all[first - 1]?.[1])];
	}

	private has(key: string): boolean {
		return this.seen.readAt(key) !== undefined;
	}

	private headEntry(forgotten = 0): Entry {
		const forgottenUntil = Math.max(forgotten, this.seen.forgottenUntil);
		return { head: this.head, coverage: this.coverage.saved(), forgottenUntil };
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
		if (journal.fault && now - this.triedAt < RETRY_JOURNAL_MS) return;
		this.triedAt = now;
		if (withHead || now - this.headWrittenAt >= HEAD_EVERY_MS) {
			entries.push(this.headEntry());
			this.headWrittenAt = now;
		}
		journal.write(entries, () => this.entries());
	}
}

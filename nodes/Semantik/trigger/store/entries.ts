import type { Target } from '../../api/client';

// What a trigger stores. A change here needs a new format number, and a reader for the old in saved/.
// All times are Semantik's, in milliseconds.

export const FORMAT = 6;

/** What the trigger listens to. Each match, gap and report names its own, so an edit cannot change that. */
export interface Source {
	id: string;
	/** A hash of the base URL. */
	server: string;
	target: Target;
	/** One for each stream: the query, or that of each role. */
	queries: string[];
	group?: string;
	/** When the trigger last went over to another source. */
	leftAt?: number;
}

/** What is kept of a match that is on its way. Its text, metadata and vector are looked up again. */
export interface Heard {
	id: string;
	source: string;
	/** When it was heard. */
	at: number;
	/** The earliest that its message is likely to have been published. */
	from: number;
	score?: number;
	seq?: string;
	lead?: number;
	/** A search found it, or the user asked for it. */
	recovered?: boolean;
	/** Look Back found it. If that is stopped first, the message gets back the mark that it had. */
	lookBack?: { markBefore?: Mark };
	/** n8n may have had an execution for it already, and is to start another all the same. */
	again?: boolean;
	/** n8n refused an execution for it, perhaps after it had stored that. */
	refused?: boolean;
}

/**
 * Why a message has not simply run. `failed`: a step of its execution did. `own`: the workflow
 * published it. `leftOut`: by Minimum Score or Metadata Filter. `before`: it was there before the
 * trigger began to listen. `notRun`: it was given up. `cut`: its execution may not have ended.
 */
export type Mark = 'failed' | 'own' | 'leftOut' | 'before' | 'notRun' | 'cut';

/** Matches that were given up together. One report stands for them, and its Retry finds them by `key`. */
export interface Debt extends Pick<Heard, 'source' | 'from'> {
	key: string;
	reported?: boolean;
}

/** A debt as a report holds it. `ids` are the first of its `count` matches. */
export type DebtSummary = { key: string; count: number; ids: string[]; from: number };

/** What became of messages that have left the table. Many share one note. */
export interface Note {
	/** Absent if they ran. */
	mark?: Mark;
	/** When the last of them was heard, or for `failed` when it failed. */
	at: number;
	/** For `failed`: the earliest that one of them is likely to have been published. */
	from?: number;
	/** `Head.round` at the time. */
	round: number;
	debt?: Debt;
}

/** A time in which matches may have been missed. */
export interface Span {
	source: string;
	/** Where a search for it begins. */
	from: number;
	/** When the stream was last known to be open. */
	lostAt: number;
	/** Absent while there is no stream. */
	to?: number;
}

/** Which of the messages that it finds a search runs: those that have not run, the failed too, only the failed, or all. */
export type Runs = 'new' | 'failed' | 'failedOnly' | 'all';

/** A span that has been neither searched to the end nor reported. */
export interface Gap extends Span {
	/**
	 * `fault`: the stream broke or dropped matches. `closed`: n8n closed the trigger, as for an edit. That
	 * may turn out to be a `restart`, a `kill`, an edit that was `refused`, or a `pause`. The user asks
	 * for a `lookBack` and a `retry`.
	 */
	cause: 'fault' | 'closed' | 'restart' | 'kill' | 'refused' | 'pause' | 'lookBack' | 'retry';
	/** `run` what a search finds, `check` whether anything matched and report that, or `report` it unsearched. */
	action: 'run' | 'check' | 'report';
	/** It was reported before its end. */
	reported?: boolean;
	/** Reading was paused or had just been, so the stream held more than was read. */
	unread?: boolean;
	/** What lies before this time has been searched for the last time. */
	searchedTo?: number;
	/**
	 * For a gap that the user asked for. A message that is noted in `round` or later does not run again.
	 * `justSet`: the user has just set this Look Back, and is to be told if its first search runs nothing.
	 * `failedIn`: only the messages that failed in this time, whenever they were published.
	 */
	asked?: {
		round: number;
		runs: Runs;
		until?: number;
		justSet?: boolean;
		failedIn?: [from: number, to: number];
	};
}

/** What Retry on a report is to do. */
export type Recovery = {
	listen?: boolean;
	span?: Span;
	debt?: DebtSummary;
	/** The span's source in full, since the trigger may have forgotten it by the time of the Retry. */
	source?: Source;
	/** The report names a loss, and Retry can do nothing about it. */
	isPowerless?: boolean;
};

/** A report before it is put into words, which happens when n8n takes it. */
export interface Report extends Recovery {
	loss: 'none' | 'notYet' | 'maybe' | 'notRun' | 'cut';
	/** One sentence without its full stop, in the past tense. */
	what: string;
	details: string;
	/** Another search of the span would find no more, so Retry is no way to the rest. */
	beyondRetry?: boolean;
	/** The execution of its matches may not have ended, so Retry must not run them. */
	mayStillRun?: boolean;
}

export interface Head {
	/** Counts the processes and mains that have held the trigger. */
	start: number;
	/** Counts the saves of this head in the current process, including saves that failed. */
	revision: number;
	/** How the trigger was left, for the next start. `closed`: n8n went on running. `shutDown`: n8n stopped. After a kill it is still `open`. */
	life: 'new' | 'open' | 'closed' | 'shutDown';
	closedAt?: number;
	source?: string;
	/** The source of a report that names none. */
	firstSource?: string;
	/** Counts the Retries and Look Backs. */
	round: number;
	/** The `lookBackId` of the Look Back that was made. */
	lookedBack?: string;
	lastId?: string;
	/** The longest silence of a stream that is normal, as its keepalives have shown. */
	silenceLimitMs?: number;
	/** When searches last failed to find a message that the stream had brought. */
	searchMissedAt?: number;
}

export type MatchEntry =
	| { heard: Heard }
	/** `running`: n8n was asked for an execution. `begun`: its first step has run. */
	| { stage: 'running' | 'begun' | 'refused'; ids: string[] }
	| { noted: string[]; note: Note; scores?: Array<number | null> }
	| { forgottenUntil: number };

/** No gap reaches back past `floor`: before it nobody listened, or the user was told. */
export type GapsEntry = { gaps: Gap[]; floor: number };

/** A line of the journal. The state is what these give when they are applied in order. */
export type JournalEntry =
	| { format: number; owner: string }
	| { trigger: Head }
	/** `alias` is the ID that an earlier release gave the source. */
	| { listensTo: Source; alias?: string }
	| MatchEntry
	| GapsEntry
	| { unsent: Report; id: string }
	| { stored: string }
	/** What Retry is to do on the reports that n8n stored without their item. */
	| { withoutData: Recovery[] };

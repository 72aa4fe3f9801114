import type { IDataObject } from 'n8n-workflow';
import type { Target } from '../../api/client';
import type { SavedCoverage, Span } from './coverage';

// What a trigger stores. A change here needs a new format number, and a reader in earlierFormats.ts.

export const FORMAT = 3;

/** What a match was heard with. */
export interface Source {
	target: Target;
	semql: string;
}

/** A match on its way to an execution. */
export interface Pending {
	id: string;
	/** The earliest that the message is likely to have been published. */
	from: number;
	json: IDataObject;
	/** The user pressed Retry for it. */
	retried?: boolean;
	/** n8n refused an execution for it, perhaps after it had stored that. */
	refused?: boolean;
	/** Only in memory, since the query is the user's text. */
	source?: Source;
	/** Only in memory: stands for the roles that gave it its `role`. */
	routedBy?: string;
}

/** Why a seen message has not run. `before`: it is older than the first subscription. */
export type Mark = 'own' | 'leftOut' | 'before';

/** Why a report lists a match. `cut`: its execution may not have ended. `noText`: it ran without. */
export type Debt = 'notRun' | 'cut' | 'noText';

/** What Retry on a report is to do. */
export type Recovery = {
	listen?: boolean;
	span?: Span;
	ids?: string[];
};

/** A report before it is put into words, which happens when n8n takes it. */
export interface Report extends Recovery {
	loss: 'none' | 'notYet' | 'maybe' | Debt;
	/** One sentence without its full stop, in the past tense. */
	what: string;
	details: string;
	/** The earliest time at which the messages of `ids` can have been published. */
	idsFrom?: number;
	/** The trigger is known to have had no Group during `span`. */
	ungrouped?: boolean;
}

export interface Head {
	/** Counts the processes and mains that have held the trigger. */
	start: number;
	/** Counts the times that this head was saved, or should have been, in that process. */
	revision: number;
	/** `paused`: it was closed, and its process lived on with no new start. `open` after a kill. */
	life: 'new' | 'open' | 'closed' | 'paused';
	/** Stands for the query, target and group that were listened to. */
	queryId?: string;
	/** The same without the query. */
	targetId?: string;
	catchUp?: boolean;
	/** Stands for the Look Back that was made. */
	lookedBack?: string;
	lastId?: string;
}

/** A line of the journal. The state is what these give when they are applied in order. */
export type Entry =
	| { format: number; owner: string }
	| { head: Head; coverage: SavedCoverage; forgottenUntil: number }
	| { seen: string[]; at: number; mark?: Mark }
	| { read: Pending; at: number }
	| { started: string[] }
	| { refused: string[] }
	| { ended: string[] }
	| { owed: Pending[]; why: Debt; listed?: boolean }
	| { report: Report; id: string }
	| { stored: string }
	/** Of the reports that n8n stored without their data, all in one. */
	| { unaddressed: Recovery };

import type { Recovery } from './store/entries';
import type { Marker } from './store/marker';

// What the trigger puts into an execution for its first step, which may run in another process.

/** Beside the `json` of the first item of a batch, as `semantik`. */
export type CarriedBatch = {
	owner: string;
	/** `Head.start` of the process that asked for the execution. */
	start: number;
	/** The trigger has checked that the workflow did not publish these matches itself, or is meant to run those too. */
	notOwn: boolean;
};

/** An execution whose one item has one of these fields holds no match. */
export const REPORT_KEY = 'semantik_report';
export const MARKER_KEY = 'semantik_checkpoint';

/** n8n stores this with the failed execution, so a later release must still read it. */
export type CarriedReport = { cause: string; fix: string; owner?: string; recovery?: Recovery };
export type CarriedMarker = { marker: Marker; notAfter: number };

/** What a first step tells the published trigger. `retry` is null if n8n stored the report without its item. */
export type Message = { begun: string[] } | { retry: Recovery | null };

/** What a Retry did, or with `failure` why it did not do all that it was to. */
export type RetryAnswer = { summary: string; failure?: string };

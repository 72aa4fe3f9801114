import { DEADLINES } from './limits';

// What the contract leaves loose, and how much the client allows for each.

/**
 * Semantik counts a search's `WINDOW` back from some moment between the request and its reply. These are
 * how long after the request that moment usually is, and how long it can be.
 */
export const SEARCH_DELAY_MS = { usual: 1000, longest: DEADLINES.connectMs + DEADLINES.replyMs };

/** `WINDOW` counts whole seconds. */
export const WINDOW_STEP_MS = 1000;

/** With the usual delay allowed for, a search may bring a message from this long before its time. */
export const WINDOW_OVERSHOOT_MS = SEARCH_DELAY_MS.usual + WINDOW_STEP_MS;

/** A stream usually brings a match within this time of its publishing. */
export const MATCH_DELAY_MS = 2000;

/** How long Semantik may take to make a message searchable: seconds as a rule, and minutes when it is degraded. */
export const INDEX_WAIT_MS = 900_000;

/** Two searches, or a search and a stream, may give one message scores that differ by this much. */
export const SCORES_DIFFER = 0.012;

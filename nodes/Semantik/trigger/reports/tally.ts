import type { Gap } from '../store/entries';

/** The events of one kind since the last report of that kind. */
export interface Tally {
	events: number;
	amount: number;
	/** The gaps that Catch Up will not search, so that the report must name them. */
	gaps: Gap[];
}

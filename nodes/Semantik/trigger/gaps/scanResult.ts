import type { Shortfall } from '../../api/fullSearch';
import type { Mark } from '../store/entries';

/** Why a gap could not be searched in full. */
export type Incomplete = Shortfall | 'forgotten' | 'rounded';

export interface ScanResult {
	/** How many messages were missed. A check stops at the first. */
	missed: number;
	/** The others, by what had become of them. */
	passedOver: Partial<Record<Mark | 'ran', Set<string>>>;
	incomplete?: Incomplete;
}

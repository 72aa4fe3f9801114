import type { CancelTimer, Clock } from '../api/clock';
import type { Problem } from '../host/problem';
import type { Tally } from './reports';

const FIRST_QUIET_MS = 60_000;
const LONGEST_QUIET_MS = 3_600_000;
const IDS_LISTED = 2000;

type Kind = 'disconnect' | 'missed' | 'unreadable' | 'stalled' | 'notFinished' | CatchUpKind;
type CatchUpKind = 'catchUpFull' | 'catchUpFailed';

interface Quiet {
	cancel: CancelTimer;
	held?: { tally: Tally; write: (tally: Tally) => Problem };
}

/**
 * Reports at a bounded rate without losing count. The first event of a kind goes out at once.
 * Those that follow are added up and go out after a minute, then two, and so on up to an hour.
 */
export class Reporter {
	private readonly quiet = new Map<Kind, Quiet>();
	private flushed = false;

	constructor(
		private readonly clock: Clock,
		readonly send: (report: Problem) => void,
	) {}

	add(kind: Kind, write: (tally: Tally) => Problem, amount = 1, ids: string[] = []): void {
		const quiet = this.quiet.get(kind);
		const tally = quiet?.held?.tally ?? { events: 0, amount: 0, ids: [] };
		tally.events++;
		tally.amount += amount;
		tally.ids.push(...ids.slice(0, IDS_LISTED - tally.ids.length));
		if (quiet) {
			quiet.held = { tally, write };
			return;
		}
		if (!this.flushed) this.stayQuiet(kind, FIRST_QUIET_MS);
		this.send(write(tally));
	}

	/** Sends what is held and stops the timers. Whatever comes later goes out at once. */
	flush(): void {
		this.flushed = true;
		for (const { cancel, held } of this.quiet.values()) {
			cancel();
			if (held) this.send(held.write(held.tally));
		}
		this.quiet.clear();
	}

	private stayQuiet(kind: Kind, ms: number): void {
		const quiet: Quiet = {
			cancel: this.clock.after(ms, () => {
				this.quiet.delete(kind);
				if (!quiet.held) return;
				this.stayQuiet(kind, Math.min(ms * 2, LONGEST_QUIET_MS));
				this.send(quiet.held.write(quiet.held.tally));
			}),
		};
		this.quiet.set(kind, quiet);
	}
}

import { childController } from '../../api/abort';
import { sleep, within, type Clock } from '../../api/clock';
import { backoffMs, type Backoff } from '../../api/retry';
import type { Host } from '../../host/triggerHost';
import { REPORT_KEY } from '../carried';
import type { TriggerState } from '../store/state';
import { carry, inWords, recoveryOf, type Situation } from './advice';

const AGAIN: Backoff = { firstMs: 1000, longestMs: 15_000, longestHintMs: 0 };
/** n8n may never say what became of a report. After this long it is sent again: twice is better than never. */
const UNANSWERED_MS = 300_000;

/** Hands the state's reports to n8n, one at a time and in order, each until n8n has stored it. */
export class Outbox {
	private sending?: Promise<void>;
	private waiting = childController();

	/** `current` is asked before each try. It gives nothing while no report may go. */
	constructor(
		private readonly state: TriggerState,
		private readonly clock: Clock,
		private readonly current: () => { host: Host; situation: Situation } | undefined,
	) {}

	/** Tries at once, and resolves when no report is left or none may go. */
	async send(): Promise<void> {
		this.waiting.abort();
		while (this.state.unsent.size > 0 && this.current())
			await (this.sending ??= this.sendFirst().finally(() => (this.sending = undefined)));
	}

	private async sendFirst(): Promise<void> {
		const { state, clock } = this;
		const [[id, report]] = state.unsent;
		for (let failures = 0; ; failures++) {
			const current = this.current();
			if (!current) return;
			const { host, situation } = current;
			const [problem, recovery] = [inWords(report, situation), recoveryOf(report)];
			const storing = host.report(problem, { [REPORT_KEY]: carry(problem, state.owner, recovery) });
			const stored = await within(clock, UNANSWERED_MS, storing);
			if (stored) return state.reportStored(id, stored === 'withData' ? undefined : recovery);
			this.waiting = childController();
			await sleep(clock, backoffMs(AGAIN, failures + 1), this.waiting.signal);
		}
	}
}

import { afterUnlessAborted, type Clock } from './clock';

const TICK_MS = 1000;
const MISSED_BEATS = 3;
const SHORTEST_LIMIT_MS = 10_000;
const GAPS_KEPT = 9;
const GAPS_NEEDED = 2;
/** Comment lines closer than this are one beat: a banner, or beats that a proxy held back. */
const SAME_BEAT_MS = 200;

/**
 * Notices a stream that has gone silent. It counts its own ticks and not the time that passed, so
 * a stall of n8n's process, in which nothing could be read, is one tick and not a disconnect.
 */
export class SilenceWatch {
	private silentMs = 0;
	private paused = false;
	private lastBeatAt?: number;
	private readonly gaps: number[] = [];

	/** Without `limitMs` there is no limit until keepalives have shown a rhythm. */
	constructor(
		private readonly clock: Clock,
		private readonly limitMs: number | undefined,
	) {}

	get currentLimitMs(): number {
		return this.limitMs ?? this.learnedLimitMs();
	}

	start(signal: AbortSignal, onSilence: (seconds: number) => void): void {
		afterUnlessAborted(this.clock, TICK_MS, signal, () => {
			if (!this.paused) this.silentMs += TICK_MS;
			// The first tick after a byte may come at once, so it does not count.
			const silentMs = this.silentMs - TICK_MS;
			if (silentMs >= this.currentLimitMs) onSilence(silentMs / 1000);
			else this.start(signal, onSilence);
		});
	}

	heard(): void {
		this.silentMs = 0;
	}

	beat(): void {
		const now = this.clock.now();
		const gap = now - (this.lastBeatAt ?? now);
		this.lastBeatAt = now;
		if (gap >= SAME_BEAT_MS && this.gaps.push(gap) > GAPS_KEPT) this.gaps.shift();
	}

	setPaused(paused: boolean): void {
		this.paused = paused;
		this.lastBeatAt = undefined;
	}

	private learnedLimitMs(): number {
		if (this.gaps.length < GAPS_NEEDED) return Infinity;
		const median = this.gaps.toSorted((a, b) => a - b)[this.gaps.length >> 1];
		return Math.max(SHORTEST_LIMIT_MS, (MISSED_BEATS + 0.5) * median);
	}
}

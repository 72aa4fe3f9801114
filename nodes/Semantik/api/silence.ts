import { afterUnlessAborted, type Clock } from './clock';

const TICK_MS = 1000;
/** A stream is dead after three missed keepalives, and half the time to the fourth. */
const MISSED_BEATS = 3.5;
const SHORTEST_LIMIT_MS = 10_000;
/**
 * The silence before a stream's first keepalive, or between a match and a keepalive, may be shorter
 * than the service's interval. So such a silence is trusted less.
 */
const UNSURE_INTERVAL = { shortestMs: 5000, shortestLimitMs: 100_000 };
const INTERVALS_KEPT = 9;
/** Comment lines closer than this are one beat: a banner, or beats that a proxy held back. */
const SAME_BEAT_MS = 200;

/** What the caller remembers of the service's keepalives, from one stream to the next. */
export interface Rhythm {
	/** The longest silence that is normal. Absent until a keepalive has come. */
	limitMs?: number;
}

/**
 * Notices a stream that has gone silent. It counts its own ticks and not the time that passed, so
 * a stall of n8n's process, in which nothing could be read, is one tick and not a disconnect.
 */
export class SilenceWatch {
	private silentMs = 0;
	private paused = false;
	private hasBeaten = false;
	/** The last keepalive, or the start. Absent after a pause, in which keepalives pile up. */
	private lastBeatAt?: number;
	private lastMatchAt = -Infinity;
	/** The longest silence since the last keepalive that a match has ended. */
	private longestWithoutBeatMs = 0;
	private readonly intervals: number[] = [];

	constructor(
		private readonly clock: Clock,
		private readonly rhythm: Rhythm,
	) {}

	start(signal: AbortSignal, onSilence: (seconds: number) => void): void {
		const tick = (): void => {
			if (!this.paused) this.silentMs += TICK_MS;
			// The first tick after a byte may come at once, so it does not count.
			const silentMs = this.silentMs - TICK_MS;
			if (silentMs < (this.rhythm.limitMs ?? Infinity)) {
				afterUnlessAborted(this.clock, TICK_MS, signal, tick);
				return;
			}
			// The service may have slowed its keepalives, and then the old limit would fail every stream.
			if (!this.hasBeaten && this.rhythm.limitMs) this.rhythm.limitMs *= 2;
			onSilence(silentMs / 1000);
		};
		this.lastBeatAt = this.clock.now();
		afterUnlessAborted(this.clock, TICK_MS, signal, tick);
	}

	heard(): void {
		this.silentMs = 0;
	}

	matched(): void {
		const now = this.clock.now();
		this.longestWithoutBeatMs = Math.max(this.longestWithoutBeatMs, this.silenceBefore(now));
		this.lastMatchAt = now;
	}

	beat(): void {
		const { rhythm, intervals, lastBeatAt, longestWithoutBeatMs } = this;
		const now = this.clock.now();
		const silenceMs = this.silenceBefore(now);
		const interval = now - (lastBeatAt ?? now);
		[this.lastBeatAt, this.longestWithoutBeatMs] = [now, 0];
		if (interval < SAME_BEAT_MS) return;
		// Keepalives may come only while nothing matches, and then only the silence since the last byte counts.
		// A keepalive that follows a shorter silence than a match did shows that they come at fixed times.
		const mayWaitForSilence = silenceMs < interval && silenceMs >= longestWithoutBeatMs;
		const isUnsure = !this.hasBeaten || mayWaitForSilence;
		this.hasBeaten = true;
		if (isUnsure) {
			if (silenceMs >= UNSURE_INTERVAL.shortestMs)
				rhythm.limitMs ??= Math.max(UNSURE_INTERVAL.shortestLimitMs, MISSED_BEATS * silenceMs);
			return;
		}
		if (intervals.push(interval) > INTERVALS_KEPT) intervals.shift();
		const median = intervals.toSorted((a, b) => a - b)[intervals.length >> 1];
		rhythm.limitMs = Math.max(SHORTEST_LIMIT_MS, MISSED_BEATS * median);
	}

	setPaused(paused: boolean): void {
		this.paused = paused;
		this.lastBeatAt = undefined;
	}

	/** The time since the last match or keepalive. */
	private silenceBefore(now: number): number {
		return now - Math.max(this.lastBeatAt ?? now, this.lastMatchAt);
	}
}

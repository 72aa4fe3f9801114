import { afterUnlessAborted, type Clock } from './clock';

const TICK_MS = 1000;
/** A stream is dead after three missed keepalives, and half the time to the fourth. */
const MISSED_BEATS = 3.5;
const SHORTEST_LIMIT_MS = 10_000;
/** The wait for a stream's first keepalive may be shorter than the rhythm, so it is trusted less. */
const FIRST_BEAT = { shortestMs: 5000, shortestLimitMs: 100_000 };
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
	private readonly intervals: number[] = [];

	/** `fixedLimitMs` stands in for what `rhythm` has learned. */
	constructor(
		private readonly clock: Clock,
		private readonly rhythm: Rhythm,
		private readonly fixedLimitMs?: number,
	) {}

	start(signal: AbortSignal, onSilence: (seconds: number) => void): void {
		const tick = (): void => {
			if (!this.paused) this.silentMs += TICK_MS;
			// The first tick after a byte may come at once, so it does not count.
			const silentMs = this.silentMs - TICK_MS;
			if (silentMs < (this.fixedLimitMs ?? this.rhythm.limitMs ?? Infinity))
				return void afterUnlessAborted(this.clock, TICK_MS, signal, tick);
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

	beat(): void {
		const { rhythm, intervals } = this;
		const now = this.clock.now();
		const interval = now - (this.lastBeatAt ?? now);
		this.lastBeatAt = now;
		if (interval < SAME_BEAT_MS) return;
		if (!this.hasBeaten) {
			this.hasBeaten = true;
			if (interval >= FIRST_BEAT.shortestMs)
				rhythm.limitMs ??= Math.max(FIRST_BEAT.shortestLimitMs, MISSED_BEATS * interval);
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
}

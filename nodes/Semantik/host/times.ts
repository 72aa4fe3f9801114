import { Problem } from './problem';
import { scalarText, shown } from './values';

const DURATION =
	/^0*([1-9]\d*)\s*(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)$/i;
const UNIT_MS: Record<string, number> = { s: 1e3, m: 6e4, h: 36e5, d: 864e5, w: 6048e5 };
const POINT =
	/^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?))? ?(Z|UTC|[+-]\d\d:?\d\d)?$/i;
/** A time from a report is Semantik's, and this machine's clock may be a little behind that. */
const CLOCKS_DIFFER_MS = 300_000;

/** How far back to look: a length of time, whose `text` is as SemQL writes it, or a point in time. */
export type Reach = { ms: number; text: string } | { since: number };

export const startOf = (reach: Reach, now: number): number =>
	'since' in reach ? reach.since : Math.max(0, now - reach.ms);

function toPoint([text, day, time, zone]: RegExpExecArray, label: string): number {
	const refuse = (cause: string, fix: string): never => {
		throw new Problem(`${label} "${text}" ${cause}`, fix);
	};
	if (!time || !zone) {
		refuse(
			'does not say which time zone it is in',
			`Write it as ${day}T${time ?? '00:00'}Z for UTC, or with an offset such as +01:00 in place of Z.`,
		);
	}
	const since = Date.parse(`${day}T${time}${zone.replace(/^(utc|z)$/i, 'Z')}`);
	// Date.parse takes 30 February for a day in March.
	if (Number.isNaN(since) || !new Date(day).toISOString().startsWith(day))
		refuse('is not a time that exists', 'Write it as year-month-day.');
	if (since > Date.now() + CLOCKS_DIFFER_MS)
		refuse('is in the future', 'Give the time at which to begin. With $now, use minus().');
	return since;
}

/** A length of time or a point in time, as people write them. */
export function toReach(value: unknown, label: string): Reach {
	// As it is copied from a sentence, or written by an expression.
	const text = (scalarText(value) ?? '').trim().replace(/^(since )?["“]?|["”]?[.,]?$/g, '');
	const point = POINT.exec(text);
	if (point) return { since: toPoint(point, label) };
	const [, amount, word] = DURATION.exec(text) ?? [];
	// A capital M is months to some and minutes to others.
	if (!word || word === 'M') {
		throw new Problem(
			`${label} ${shown(value)} is not a length of time that Semantik knows`,
			'Give a whole number and a unit, such as 30s, 15m, 24h, 7d or 4w, or a point in time such as 2026-03-02T09:30:00Z.',
		);
	}
	const unit = word[0].toLowerCase();
	return { text: amount + unit, ms: Number(amount) * UNIT_MS[unit] };
}

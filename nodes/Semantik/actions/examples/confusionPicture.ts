import { excerpt } from '../../api/errors';
import { byLabel, confusedMost, type CheckedRow } from './evaluation';
import type { Minimums } from './vote';

// n8n's editor shows neither SVG nor HTML, and a PNG would need a font for every script. So the picture is
// drawn with characters, and a label is never anything but text. Its lines fit the output panel of a laptop.

/** With more labels than this, the picture shows those that have the most wrong answers. */
const MOST_LABELS = 20;
const WIDTH = { bar: 20, label: 18 };
/** Without this mark, the browser would guess the encoding. */
const BYTE_ORDER_MARK = '\uFEFF';

const short = (label: string): string => excerpt(label, WIDTH.label);

/** A bar for each label, and then the pairs that are confused most. */
export function confusionPicture(rows: CheckedRow[], minimums: Minimums): string {
	const all = byLabel(rows, minimums);
	const shown = all
		.sort((a, b) => b.wrong - a.wrong)
		.slice(0, MOST_LABELS)
		.sort((a, b) => a.label.localeCompare(b.label));

	// Labels end their lines, since their letters may be of any width.
	const bars = shown.map(({ label, rows: total, right, wrong, right_percent }) => {
		const [rightEnd, unsureEnd] = [right, total - wrong].map((part) =>
			Math.floor((WIDTH.bar * part) / total),
		);
		const bar = '█'.repeat(rightEnd).padEnd(unsureEnd, '░').padEnd(WIDTH.bar, 'x');
		return `${bar} ${String(Math.round(right_percent)).padStart(3)}%  ${short(label)}`;
	});
	const pairs = confusedMost(rows, minimums).map(
		({ label, taken_for, rows: count }) =>
			`${String(count).padStart(4)}  ${short(label)} → ${short(taken_for)}`,
	);
	return [
		`${BYTE_ORDER_MARK}█ right   ░ unsure   x wrong`,
		shown.length < all.length
			? `The ${shown.length} of ${all.length} labels that are wrong most:\n`
			: '',
		...bars,
		'',
		pairs.length > 0 ? "Wrong most often (your label → Classify's):" : 'No answer was wrong.',
		...pairs,
		'',
	].join('\n');
}

import { groupBy } from '../../api/groupBy';
import { answerFor, type Judged } from './evaluation';
import type { Minimums } from './vote';

// n8n's editor shows neither SVG nor HTML, and a PNG would need a font for every script. So the picture is
// drawn with characters, and a label is never anything but text.

/** With more labels than this, the picture shows those that have the most wrong answers. */
const MOST_LABELS = 20;
const BAR_WIDTH = 30;
const CELL_WIDTH = 7;
/** For a cell that holds up to a quarter of its row, up to half, and so on. */
const SHADES = ['░', '▒', '▓', '█'];
/** Without this mark, the browser would guess the encoding. */
const BYTE_ORDER_MARK = '\uFEFF';

const cell = (text: string | number): string => String(text).padStart(CELL_WIDTH);

/** A bar for each label, and then a table with a row for each label and a column for each answer. */
export function confusionPicture(rows: Judged[], minimums: Minimums): string {
	const all = [...groupBy(rows, ({ label }) => label)].map(([label, own]) => {
		const byAnswer = groupBy(own, (row) => answerFor(row, minimums));
		const count = (answer?: string): number => byAnswer.get(answer)?.length ?? 0;
		return { label, count, rows: own.length, wrong: own.length - count(label) - count(undefined) };
	});
	const shown = all
		.sort((a, b) => b.wrong - a.wrong)
		.slice(0, MOST_LABELS)
		.sort((a, b) => a.label.localeCompare(b.label));

	// Labels end their lines, since their letters may be of any width.
	const bars = shown.map(({ label, count, rows: total, wrong }) => {
		const [right, notWrong] = [count(label), total - wrong].map((part) =>
			Math.floor((BAR_WIDTH * part) / total),
		);
		return `${'█'.repeat(right).padEnd(notWrong, '░').padEnd(BAR_WIDTH, 'x')}  ${label}`;
	});
	const table = shown.map(({ label, count, rows: total }, index) => {
		const counts = [...shown.map((other) => count(other.label)), count(undefined)];
		const cells = counts.map((each) =>
			cell(each > 0 ? `${each} ${SHADES[Math.ceil((4 * each) / total) - 1]}` : '·'),
		);
		return `${cells.join('')}   ${index + 1}  ${label}`;
	});
	return [
		`${BYTE_ORDER_MARK}█ right   ░ unsure   x wrong`,
		shown.length < all.length
			? `These are the ${shown.length} of ${all.length} labels with the most wrong answers.\n`
			: '',
		...bars,
		'',
		"A row is your label. A column is Classify's answer, by the label's number.",
		'',
		[...shown.map((_, index) => index + 1), 'unsure'].map(cell).join(''),
		...table,
		'',
	].join('\n');
}

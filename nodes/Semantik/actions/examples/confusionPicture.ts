import { excerpt } from '../../api/errors';
import { groupBy } from '../../api/groupBy';
import { answerFor, type Judged } from './evaluation';
import type { Minimums } from './vote';

/** With more labels than this, the picture shows those that have the most wrong answers. */
const MOST_LABELS = 20;
const LABEL_LENGTH = 24;
const [CELL, LEFT, TOP, RIGHT] = [40, 200, 190, 120];
const COLOURS = { right: '#2e8b57', wrong: '#d9412b', unsure: '#7d8590' };

/** A label stays text, whatever it holds. */
const escaped = (text: string): string =>
	text.replace(/[<>&"']/g, (mark) => `&#${mark.charCodeAt(0)};`);

const textAt = (x: number, y: number, text: string, attributes = ''): string =>
	`<text x="${x}" y="${y}" ${attributes}>${escaped(text)}</text>`;

/** An SVG table with a row for each true label, and a column for each answer. */
export function confusionPicture(rows: Judged[], minimums: Minimums): string {
	const answerOf = (row: Judged): string | undefined => answerFor(row, minimums);
	const byLabel = groupBy(rows, ({ label }) => label);
	const wrongIn = (own: Judged[]): number =>
		own.filter((row) => (answerOf(row) ?? row.label) !== row.label).length;
	const labels = [...byLabel]
		.map(([label, own]) => ({ label, wrong: wrongIn(own) }))
		.sort((a, b) => b.wrong - a.wrong)
		.slice(0, MOST_LABELS)
		.map(({ label }) => label)
		.sort((a, b) => a.localeCompare(b));
	const columnOf = (row: Judged): number => {
		const answer = answerOf(row);
		if (answer === undefined) return labels.length;
		return labels.includes(answer) ? labels.indexOf(answer) : labels.length + 1;
	};
	const hasOthers = labels.some((label) =>
		byLabel.get(label)!.some((row) => columnOf(row) > labels.length),
	);
	const columns = [...labels, '(unsure)', ...(hasOthers ? ['(another label)'] : [])];

	const headings = columns.map((name, column) => {
		const [x, y] = [LEFT + (column + 0.5) * CELL, TOP - 8];
		return textAt(x, y, excerpt(name, LABEL_LENGTH), `transform="rotate(-45 ${x} ${y})"`);
	});
	const lines = labels.flatMap((label, line) => {
		const own = byLabel.get(label)!;
		const byColumn = groupBy(own, columnOf);
		const y = TOP + line * CELL;
		const cells = columns.map((_, column) => {
			const [x, count] = [LEFT + column * CELL, byColumn.get(column)?.length ?? 0];
			const colour =
				column === line ? COLOURS.right : column === labels.length ? COLOURS.unsure : COLOURS.wrong;
			const opacity = count > 0 ? (0.2 + (0.5 * count) / own.length).toFixed(2) : 0;
			const square = `<rect x="${x}" y="${y}" width="${CELL}" height="${CELL}" fill="${colour}" fill-opacity="${opacity}" stroke="#ddd"/>`;
			return (
				square +
				(count > 0 ? textAt(x + CELL / 2, y + 25, String(count), 'text-anchor="middle"') : '')
			);
		});
		return [textAt(LEFT - 8, y + 25, excerpt(label, LABEL_LENGTH), 'text-anchor="end"'), ...cells];
	});
	const [width, height] = [LEFT + columns.length * CELL + RIGHT, TOP + labels.length * CELL + 20];
	const which = labels.length < byLabel.size ? ` (the ${labels.length} with most errors)` : '';
	return [
		`<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" font-family="sans-serif" font-size="13">`,
		'<rect width="100%" height="100%" fill="#fff"/>',
		textAt(12, 22, `Rows: your labels${which}`, 'font-weight="bold"'),
		textAt(12, 40, "Columns: Classify's answers", 'font-weight="bold"'),
		...headings,
		...lines,
		'</svg>',
	].join('\n');
}

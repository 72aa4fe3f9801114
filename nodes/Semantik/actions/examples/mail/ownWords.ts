import { hasWords } from '../../../host/values';
import { withoutCourtesies } from './courtesies';
import { pointsBelow, splitHistory } from './history';
import { htmlToText, isHtml } from './html';

// What the sender of a mail has written: no markup, quoted history, greeting, signature or footer.

/** Eight times what a query takes. No more of a text is read, so that a huge one does not stall n8n. */
const MOST_READ = 32_000;
/** A forward of a forward is followed this deep. */
const MOST_FORWARDS = 5;

export interface Words {
	words: string;
	/** The rest of a very long text, if the sender's words may go on there. */
	unread: string;
}

/** The start of a text as it is. */
export const startOf = (text: string): Words => ({
	words: text.slice(0, MOST_READ).toWellFormed().trim(),
	unread: text.slice(MOST_READ),
});

const joined = (lines: string[]): string =>
	lines
		.join('\n')
		.replace(/\n{3,}/g, '\n\n')
		.trim();

function wordsIn(lines: string[], depth = 0): string {
	const { own, earlier } = splitHistory(lines);
	const words = joined(withoutCourtesies(own));
	const isHandedOn = earlier && (earlier.isForward || !hasWords(words) || pointsBelow(words));
	if (!isHandedOn) return words;
	const below = depth < MOST_FORWARDS ? wordsIn(earlier.lines, depth + 1) : joined(earlier.lines);
	return joined([words, '', below]);
}

/** Never throws. If nothing would be left, it gives the whole text. A text that is no mail stays as it is. */
export function ownWords(text: string): Words {
	const converted = isHtml(text) ? htmlToText(text, MOST_READ) : undefined;
	const plain = converted?.text.trim() ? converted : { text, unread: '' };
	const start = startOf(plain.text.trim());
	const whole = { words: start.words, unread: start.unread + plain.unread };
	const lines = whole.words.split(/\r\n?|\n/).map((line) => line.trim());
	if (lines.length === 1) return whole;
	const words = wordsIn(lines);
	if (!hasWords(words) || words === joined(lines)) return whole;
	const reachesEnd = words.endsWith(lines.at(-1)!);
	return { words, unread: reachesEnd ? whole.unread : '' };
}

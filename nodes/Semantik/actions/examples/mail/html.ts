import { compile } from 'html-to-text';

// Turns an HTML mail into the plain text that its mail program would have sent beside it.

/** A mail has such a tag. A text that only speaks of `a < b`, `<3` or `List<String>` has none. */
const DOCUMENT = /<(?:!doctype html|html|body|head)[\s>]/i;
const CLOSING_TAG = /<\/(?:div|p|td|span|blockquote|style)>|<br ?\/?>/i;
/** Markup begins with a tag, after a subject at most. Further in, a tag is something that the sender has pasted. */
const BEFORE_MARKUP = /^(?:[^\n]{0,300}\n\s{0,20})??(?=<(?:[a-z][a-z\d]*[\s>/]|!|\?xml))/i;

/** The start of a part that no reader sees, and may be of any size. */
const HIDDEN = /<!--|<(head|style|script|title)(?=[\s>])/gi;
/**
 * html-to-text recurses for each level of nesting, and takes quadratic time on deep nesting and on long lines.
 * So it gets pieces of so many tags and characters, and only so many pieces that hold text.
 */
const PIECE = { tags: 600, characters: 40_000 };
const MOST_PIECES = 40;

const PLAIN_BLOCK = { format: 'block', options: { leadingLineBreaks: 1, trailingLineBreaks: 1 } };

const toText = compile({
	wordwrap: false,
	whitespaceCharacters: ' \t\r\n\f\u200b\u00a0',
	baseElements: { selectors: [] },
	selectors: [
		{ selector: 'a', options: { ignoreHref: true } },
		{ selector: 'img', format: 'skip' },
		{ selector: 'hr', options: { length: 32 } },
		...['tr', 'td', 'th', 'h1', 'h2', 'h3', 'h4', 'h5', 'h6'].map((selector) => ({
			selector,
			...PLAIN_BLOCK,
		})),
	],
});

export function isHtml(text: string): boolean {
	const start = text.slice(0, 2000);
	return BEFORE_MARKUP.test(start) && (DOCUMENT.test(start) || CLOSING_TAG.test(text));
}

function withoutHidden(html: string): string {
	const shown: string[] = [];
	/** A part that is never closed hides nothing, and each later one like it need not be searched for. */
	const unclosed = new Set<string>();
	let from = 0;
	for (const { 1: name, index } of html.matchAll(HIDDEN)) {
		const closing = name ? `</${name.toLowerCase()}>` : '-->';
		if (index < from || unclosed.has(closing)) continue;
		const end = Object.assign(new RegExp(closing, 'gi'), { lastIndex: index });
		if (!end.test(html)) {
			unclosed.add(closing);
			continue;
		}
		shown.push(html.slice(from, index));
		from = end.lastIndex;
	}
	return shown.join('') + html.slice(from);
}

/** The next piece from `start` on. A tag that is longer than a piece, such as a picture, is left out. */
function pieceAt(html: string, start: number): { piece: string; end: number; hasText: boolean } {
	const limit = Math.min(html.length, start + PIECE.characters);
	let [end, hasText] = [start, false];
	for (let tags = 0; tags < PIECE.tags && end < limit; tags++) {
		const rest = html.slice(end, limit);
		const tagStart = rest.indexOf('<');
		hasText ||= /\S/.test(tagStart < 0 ? rest : rest.slice(0, tagStart));
		const tagEnd = tagStart < 0 ? 0 : html.indexOf('>', end + tagStart) + 1;
		if (tagEnd === 0) return { piece: html.slice(start, limit), end: limit, hasText: true };
		if (tagEnd > limit) return { piece: html.slice(start, end + tagStart), end: tagEnd, hasText };
		end = tagEnd;
	}
	return { piece: html.slice(start, end), end, hasText };
}

/** For a mail that `isHtml`: the text of its start, of about `mostCharacters`, and the markup after that start. */
export function htmlToText(mail: string, mostCharacters: number): { text: string; unread: string } {
	// A subject that stands before the markup keeps its own line.
	const firstTag = BEFORE_MARKUP.exec(mail)![0].length;
	const html = withoutHidden(mail.slice(firstTag));
	let [text, start] = [mail.slice(0, firstTag), 0];
	for (
		let pieces = 0;
		start < html.length && pieces < MOST_PIECES && text.length < mostCharacters;
	) {
		const { piece, end, hasText } = pieceAt(html, start);
		start = end;
		if (!hasText) continue;
		text += `${toText(piece)}\n`;
		pieces++;
	}
	return { text, unread: html.slice(start) };
}

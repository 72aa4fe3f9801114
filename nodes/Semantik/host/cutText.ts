const encoder = new TextEncoder();
const letters = new Intl.Segmenter();
const words = new Intl.Segmenter(undefined, { granularity: 'word' });
const sentences = new Intl.Segmenter(undefined, { granularity: 'sentence' });

/** The longest start of `text` within `bytes` that ends on a whole letter, accents and all. */
export function cutToBytes(text: string, bytes: number): string {
	// No character takes over 3 bytes.
	if (text.length * 3 <= bytes) return text;
	const { read } = encoder.encodeInto(text.slice(0, bytes + 1), new Uint8Array(bytes));
	if (read === text.length) return text;
	const letterStart = letters.segment(text.slice(0, read + 2)).containing(read)?.index;
	// A single letter longer than the limit is cut between its code points.
	return text.slice(0, letterStart || read);
}

/** The segmenter looks this far past a place to tell whether a sentence or a word ends there. */
const LOOK_AHEAD = 20;
/** A part may be this much shorter than its limit in order to end at a line, or at a sentence. */
const SHORTEST_SHARE = { line: 0.75, sentence: 0.25 };

/** The same, but it ends at a paragraph, a sentence or a word if one is near, in any language. */
export function cutAtBreak(text: string, bytes: number): string {
	const start = cutToBytes(text, bytes);
	const { length } = start;
	if (length === text.length) return text;
	const around = text.slice(0, length + LOOK_AHEAD);
	const lastEnd = (segmenter: Intl.Segmenter, share: number): number | undefined => {
		const { index } = segmenter.segment(around).containing(length)!;
		return index > length * share ? index : undefined;
	};
	const lineEnd = ['\n\n', '\n']
		.map((mark) => start.lastIndexOf(mark) + mark.length)
		.find((end) => end > length * SHORTEST_SHARE.line);
	return start.slice(
		0,
		lineEnd ?? lastEnd(sentences, SHORTEST_SHARE.sentence) ?? lastEnd(words, SHORTEST_SHARE.line),
	);
}

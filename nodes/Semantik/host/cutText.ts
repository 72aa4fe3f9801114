const encoder = new TextEncoder();
const letters = new Intl.Segmenter();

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

/** The same, but it ends at a paragraph, a sentence or a word if one is near. */
export function cutAtBreak(text: string, bytes: number): string {
	const start = cutToBytes(text, bytes);
	if (start.length === text.length) return text;
	const ends = ['\n\n', '\n', '. ', ' '].map((mark) => start.lastIndexOf(mark) + mark.length);
	return start.slice(
		0,
		ends.find((end) => end > start.length * 0.75),
	);
}

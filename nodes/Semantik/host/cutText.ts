const encoder = new TextEncoder();
const letters = new Intl.Segmenter();

/** The longest start of `text` within `bytes` that ends on a whole letter, accents and all. */
export function cutToBytes(text: string, bytes: number): string {
	const { read } = encoder.encodeInto(text.slice(0, bytes + 1), new Uint8Array(bytes));
	if (read === text.length) return text;
	const letterStart = letters.segment(text.slice(0, read + 2)).containing(read)?.index;
	// A single letter longer than the limit is cut between its code points.
	return text.slice(0, letterStart || read);
}

/** Parts within `bytes` that join up to `text`. Each ends at a paragraph or a word if it can. */
export function splitToBytes(text: string, bytes: number): string[] {
	const parts: string[] = [];
	for (let start = 0; start < text.length;) {
		let part = cutToBytes(text.slice(start), bytes);
		if (start + part.length < text.length) {
			const ends = ['\n\n', '\n', '. ', ' '].map((mark) => part.lastIndexOf(mark) + mark.length);
			part = part.slice(
				0,
				ends.find((end) => end > part.length * 0.75),
			);
		}
		parts.push(part);
		start += part.length;
	}
	return parts;
}

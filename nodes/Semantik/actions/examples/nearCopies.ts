// Check must classify a row as if it were new. A reply to the same ticket, or the same form with another
// order number, would give the answer away. The rule is on words, so that it holds for any model.

/** A run of letters and digits, or one sign of a script that is written without spaces. */
const WORD =
	/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])[\p{L}\p{M}\p{N}])+/gu;
/** Numbers and IDs, and what a mail program puts before a subject. */
const TELLS_NOTHING = /\p{N}|^(re|aw|fw|fwd|wg)$/u;
/** A copy has this share of the words of both texts. */
const SHARED = 0.8;
/** Or it has all words of a text of at least `least`, and up to `more` others. */
const ADDED = { least: 3, more: 3 };

function wordsOf(text: string): Set<string> {
	const words = text.toLowerCase().match(WORD) ?? [];
	return new Set(words.filter((word) => !TELLS_NOTHING.test(word)));
}

/** Gives a test for the near copies of a text. It keeps each text's words, since all rows meet the same examples. */
export function nearCopyFinder(): (text: string) => (other: string) => boolean {
	const known = new Map<string, Set<string>>();
	function words(text: string): Set<string> {
		if (!known.has(text)) known.set(text, wordsOf(text));
		return known.get(text)!;
	}
	return (text) => (other) => {
		const [fewer, more] = [words(text), words(other)].sort((a, b) => a.size - b.size);
		const shared = [...fewer].filter((word) => more.has(word)).length;
		if (shared >= SHARED * (fewer.size + more.size - shared)) return true;
		return shared === fewer.size && shared >= ADDED.least && more.size - shared <= ADDED.more;
	};
}

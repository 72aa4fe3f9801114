import { isDeviceLine } from './history';

// Leaves the greeting, the signature and the footer out of a mail's lines, in English and German.
// Each rule needs a whole line that is nothing else, since leaving too much out is the worse fault.

const LONGEST_LINE = 80;
/** The greeting is the first line, or the second after a subject. */
const GREETING_AMONG = 2;

const GREETING =
	/^(?:hi|hello|hey|dear|greetings|good (?:morning|afternoon|evening|day)|to whom it may concern|hallo|moin|servus|grüezi|guten (?:tag|morgen|abend)|sehr geehrte[rs]?|liebe[rs]?)(?![\p{L}'’])[ ,]*(.*?)[ ,.:!]*$/iu;
/** The words of a greeting or a name that have no capital. */
const SMALL_WORD =
	/^(there|all|everyone|folks|guys|team|support|customer|service|sir|sirs|madam|or|and|zusammen|liebes|und|von|van|der|de|&|\/)$/;
const SIGN_OFF =
	/^(?:(?:many thanks|thanks|thank you|vielen dank|danke)(?: so much| a lot| again| very much| in advance| for your help| im voraus| schön)?(?:,? (?:and|&|und) )?)?(?:(?:with )?(?:kind|best|warm|warmest) (?:regards|wishes)|regards|(?:yours )?(?:sincerely|faithfully)(?: yours)?|yours truly|all the best|cheers|best|br|(?:mit )?(?:freundliche|beste|viele|liebe|herzliche|schöne)[nm]? gr(?:ü|ue|u)(?:ß|ss)(?:en?)?|gr(?:ü|ue|u)(?:ß|ss)e?|mfg|lg|vg)?(?:[,.!]+ ?(.*))?$/i;
const CONTACT = /^(tel|phone|mobile?|fax|telefon|[tmp])\b\.?:? ?[+(\d]|^\+\d[\d ()/-]{7,}$/i;
const FOOTER =
	/^(confidentiality notice|disclaimer:|(this|the information (contained )?in this) (e-?mail|message|communication)\b.{0,120}\b(confidential|privileged|intended (only|solely))|diese (e-?mail|nachricht)\b.{0,80}\bvertraulich)/i;
/** What a sender adds below the signature. */
const AFTERTHOUGHT =
	/^(p\.? ?s\b|also\b|oh\b|one more|by the way|btw\b|edit:|update:|übrigens|nachtrag|ach\b)/i;
const RULE = /^[-_=*]{2,}$/;

const isFilled = (line: string): boolean => line !== '';

/** Such as "Sam Porter", "Frau Dr. Weber" or "support team". */
function isName(text: string): boolean {
	const words = text.replace(/[,.]$/, '').split(/,? /);
	const fits = (word: string): boolean =>
		/^\p{Lu}[\p{L}.'’-]*$/u.test(word) || SMALL_WORD.test(word);
	return words.length <= 4 && words.every(fits) && !words.includes('I');
}

function isGreeting(line: string): boolean {
	const name = line.length <= LONGEST_LINE ? GREETING.exec(line)?.[1] : undefined;
	return name === '' || (name !== undefined && isName(name));
}

/** `next` are the filled lines below `line`. */
function beginsSignature(line: string, isParagraphStart: boolean, next: string[]): boolean {
	if (isParagraphStart && FOOTER.test([line, ...next].join(' ').slice(0, 300))) return true;
	if (line.length > LONGEST_LINE) return false;
	// A name may have a title behind it: "Sam Porter | Buyer".
	const isNameNext = next.length > 0 && isName(next[0].split(/ [|–-] |, /)[0]);
	if (line === '--') return isNameNext;
	const signOff = /^\p{L}/u.test(line) && SIGN_OFF.exec(line);
	if (signOff && signOff[1]) return isName(signOff[1]);
	if (signOff) {
		const isLoneWordLast = next.length === 1 && /^\p{L}+$/u.test(next[0]);
		return next.length === 0 || isNameNext || isLoneWordLast;
	}
	const isFullName = isParagraphStart && line.includes(' ') && isName(line);
	return isFullName && next.some((each) => CONTACT.test(each));
}

/** The paragraphs below a signature that are the sender's words again. */
const afterthoughtsIn = (lines: string[]): string[] =>
	lines
		.join('\n')
		.split(/\n{2,}|\n(?=p\.? ?s\b)/i)
		.filter((paragraph) => AFTERTHOUGHT.test(paragraph))
		.flatMap((paragraph) => ['', paragraph]);

export function withoutCourtesies(all: string[]): string[] {
	const filled = all.flatMap((line, index) => (isFilled(line) ? index : []));
	const greeting = filled.slice(0, GREETING_AMONG).find((index) => isGreeting(all[index]));
	const places = filled.filter((index) => index !== greeting && !isDeviceLine(all[index]));
	const signature = places.find((index, place) => {
		const next = places.slice(place + 1, place + 5).map((each) => all[each]);
		// A signature comes after the sender's words, and "Thanks, Sam" may be the first of those.
		const isAfterWords = place > 0 && places[place - 1] > (greeting ?? -1);
		const isAllThereIs = SIGN_OFF.test(all[index]) && next.every(isName);
		return (isAfterWords || isAllThereIs) && beginsSignature(all[index], !all[index - 1], next);
	});
	const kept = new Set(places);
	const lines = all.slice(0, signature).filter((line, index) => !line || kept.has(index));
	while (lines.length > 0 && (!lines.at(-1) || RULE.test(lines.at(-1)!))) lines.pop();
	return signature === undefined ? lines : [...lines, ...afterthoughtsIn(all.slice(signature))];
}

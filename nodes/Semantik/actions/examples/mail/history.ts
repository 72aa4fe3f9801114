import EmailReplyParser from 'email-reply-parser';

// Leaves the quoted history out of a mail's lines, and keeps what was forwarded.
//
// email-reply-parser knows the line above a quote in a dozen languages. It is asked about single short
// lines only: on a whole mail it drops too much, and a long line takes it minutes.

const LONGEST_HEADING = 200;
const parser = new EmailReplyParser();

/** What it lacks: Thunderbird's and GMX's German, Apple's Dutch, and the lines of Outlook, Zoho and T-Online. */
const OTHER_HEADINGS =
	/^Am .{6,80} schrieb .{1,100}:$|^.{1,100} (schrieb am|hat am) .{6,80}:$|^Op .{6,150} het volgende geschreven:$|^-{2,} ?(Original[ -](Message|Nachricht)|Ursprüngliche Nachricht|On .{6,150} wrote) ?-{2,}$/i;
/** A heading names a time or an address. "On the form I wrote:" does not. */
const TIME_OR_ADDRESS = /\d:\d\d|\b(19|20)\d\d\b|\d[./]\d\d?[./]\d|@|^--/;
/** The names of a mail's headers, and the marks of a forward, in each language that the manual names. */
const NAMES = {
	senderOrDate:
		'from|von|de|van|da|sent|gesendet|envoyé|enviado( el)?|inviato|verzonden|date|datum|fecha|data',
	recipient: 'to|an|à|para|a|aan|cc|reply-to|antwort an',
	subject: 'subject|betreff|objet|asunto|oggetto|onderwerp',
	forward:
		'forwarded message|weitergeleitete nachricht|message transféré|mensaje reenviado|messaggio inoltrato|doorgestuurd bericht',
	applesForward:
		'begin forwarded message|anfang der weitergeleiteten nachricht|début du message (transféré|réexpédié)|inicio del mensaje reenviado|inizio messaggio inoltrato|begin doorgestuurd bericht',
};
/** French puts a space before the colon. */
const header = (names: string): RegExp => new RegExp(`^\\*?(?:${names})\\s?:\\*?(.*)`, 'i');
const HEADER = header(`${NAMES.senderOrDate}|${NAMES.recipient}|${NAMES.subject}`);
const SENDER_OR_DATE = header(NAMES.senderOrDate);
const SUBJECT = header(NAMES.subject);
const FORWARD_LINE = new RegExp(`^-* ?(${NAMES.forward}|${NAMES.applesForward})\\s?:? ?-*$`, 'i');
const FORWARD_SUBJECT = /^\s*(fwd?|wg|tr|rv|i)\s?:/i;
/** Outlook marks a forward as it does a reply. Only the few words above it can tell. */
const POINTS_BELOW = [
	/\b(fyi|forward(ed|ing)|(see|mail|message|request|the) below|one for you)\b/i,
	/\b(take|handle|check|look (into|at)|(help|deal) with) this( one)?,?( please)?([.?!]|$)/im,
	/\b(z\.? ?k\b|zur (kenntnis|info)|siehe unten|weitergeleitet|anbei)|(übernehmen|kümmern)[.?!]*$/im,
	/\b(pour info|ci-dessous|para (tu|su) información|reenvío|per conoscenza|inoltro|ter info|zie (hier)?onder)/i,
];
const SHORT_NOTE = 120;

const isQuoted = (line: string): boolean => line.startsWith('>');
const unquoted = (line: string): string => line.replace(/^(> ?)+/, '');

function isHeading(line: string): boolean {
	if (line.length > LONGEST_HEADING || !/(:|--)$/.test(line) || !TIME_OR_ADDRESS.test(line))
		return false;
	if (OTHER_HEADINGS.test(line)) return true;
	const fragments = parser.read(`x\n\n${line}\n`).getFragments();
	return !HEADER.test(line) && !isQuoted(line) && fragments.some((each) => each.isQuoted());
}

/** How many lines the heading at `index` takes, since mail programs wrap it. 0 if there is none. */
function headingAt(lines: string[], index: number): number {
	const [line, next] = [unquoted(lines[index]), unquoted(lines[index + 1] ?? '')];
	if (isHeading(line)) return 1;
	return /^(On|Am|Le|El|Il|Op) /.test(line) && next && isHeading(`${line} ${next}`) ? 2 : 0;
}

/** The lines of the header block at `index`: From, Sent, To and Subject. None unless it names an address or a time. */
function headersAt(lines: string[], index: number): string[] {
	if (!SENDER_OR_DATE.test(unquoted(lines[index]))) return [];
	const next = lines.slice(index, index + 8).map(unquoted);
	const end = next.findIndex(
		(line, place) => !HEADER.test(line) && !(line && HEADER.test(next[place + 1] ?? '')),
	);
	const block = end < 0 ? next : next.slice(0, end);
	const isMail = block.length > 1 && block.some((line) => SUBJECT.test(line));
	return isMail && block.some((line) => TIME_OR_ADDRESS.test(line)) ? block : [];
}

/** The lines of an earlier mail without its heading. Its subject is kept. */
function bodyOf(lines: string[]): string[] {
	const all = lines.map(unquoted);
	const start = all.findIndex((line, index) => index > 0 && line && !FORWARD_LINE.test(line));
	const first = headersAt(all, 0).length > 0 ? 0 : Math.max(start, 0);
	const headers = headersAt(all, first);
	if (headers.length === 0) return all.slice(headingAt(all, 0) || 1);
	const subject = headers.flatMap((line) => SUBJECT.exec(line)?.[1].trim() ?? []);
	return [...subject, '', ...all.slice(first + headers.length)];
}

export interface Parts {
	/** What the sender wrote, above the history or between its quotes. */
	own: string[];
	/** The mail that follows, if there is one, and whether it is surely a forward. */
	earlier?: { lines: string[]; isForward: boolean };
}

export function splitHistory(lines: string[]): Parts {
	const start = lines.findIndex(
		(line, index) =>
			FORWARD_LINE.test(unquoted(line)) ||
			headingAt(lines, index) > 0 ||
			headersAt(lines, index).length > 0,
	);
	// Without a heading, a line that starts with ">" may be a pasted error.
	if (start < 0) return { own: lines };
	const own = lines.slice(0, start);
	const history = lines.slice(start);
	const isForward =
		FORWARD_LINE.test(unquoted(history[0])) || FORWARD_SUBJECT.test(own.find(Boolean) ?? '');
	const below = history.slice(headingAt(history, 0) || 1);
	if (!isForward && isQuoted(below.find(Boolean) ?? ''))
		own.push('', ...below.filter((line) => !isQuoted(line)));
	return { own, earlier: { lines: bodyOf(history), isForward } };
}

/** Whether the sender's words only hand the earlier mail on. */
export const pointsBelow = (words: string): boolean =>
	words.length <= SHORT_NOTE && POINTS_BELOW.some((phrase) => phrase.test(words));

/** Such as "Sent from my iPhone", in the library's languages. */
export const isDeviceLine = (line: string): boolean =>
	line.length <= 90 &&
	/\b(iphone|ipad|android|ios|outlook|galaxy|smartphone|mobile|mail|handy)\b/i.test(line) &&
	!/[,?] | (but|and|aber|und) /.test(line) &&
	(/^(Gesendet (mit|von|über)|Diese Nachricht wurde von meinem) /.test(line) ||
		parser
			.read(`x\n${line}`)
			.getFragments()
			.some((each) => each.isSignature()));

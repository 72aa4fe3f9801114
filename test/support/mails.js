// A ticket as the mail programs send it. Each gives the mail for the sender's `words` and an `earlier` question.
const NAME = 'Sam Porter';
const ADDRESS = 'help@example.com';
const FOOTER =
	'Porter Garden Tools Ltd, registered in England. Anyone who gets this by mistake is asked to tell us and to delete every copy.';
const STYLE = `<style>${Array.from({ length: 200 }, (_, i) => `.cell${i} { margin: 0; color: #222; }`).join('\n')}</style>`;

const quoted = (text) => text.replace(/^/gm, '> ');
const escaped = (text) =>
	text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('\n', '<br>');

const MAILS = {
	'a greeting, a signature and a footer': (words) =>
		`Hello team,\n\n${words}\n\nKind regards,\n${NAME}\nHead of Purchasing\nPhone: +44 20 7946 0000\n\n${FOOTER}`,
	'Gmail, plain': (words, earlier) =>
		`Hi,\r\n\r\n${words}\r\n\r\nThanks,\r\nSam\r\n\r\nOn Tue, 3 Mar 2026 at 09:12, Customer Support <\r\n${ADDRESS}> wrote:\r\n\r\n${quoted(earlier)}\r\n>\r\n`,
	'Gmail, HTML': (words, earlier) =>
		`<div dir="ltr"><div>${escaped(words)}</div><div><br></div><span class="gmail_signature_prefix">-- </span><br><div class="gmail_signature"><div>${NAME}</div><div>Buyer</div></div></div><br><div class="gmail_quote"><div class="gmail_attr">On Tue, Mar 3, 2026 at 9:12\u202fAM Support &lt;<a href="mailto:${ADDRESS}">${ADDRESS}</a>&gt; wrote:<br></div><blockquote class="gmail_quote">${escaped(earlier)}</blockquote></div>`,
	'Outlook, plain': (words, earlier) =>
		`${words}\r\n\r\nBest regards\r\n${NAME}\r\n\r\n________________________________\r\nFrom: Support <${ADDRESS}>\r\nSent: Tuesday, March 3, 2026 9:12 AM\r\nTo: ${NAME}\r\nSubject: Your question\r\n\r\n${earlier}`,
	'Outlook, HTML with a long style': (words, earlier) =>
		`<html xmlns:o="urn:schemas-microsoft-com:office:office"><head><meta charset="utf-8">${STYLE}<!--[if gte mso 9]><xml><o:shapedefaults/></xml><![endif]--></head><body><div class="WordSection1"><p class="MsoNormal">Dear Sir or Madam,<o:p></o:p></p><p class="MsoNormal"><o:p>&nbsp;</o:p></p><p class="MsoNormal">${escaped(words)}</p><hr><div id="divRplyFwdMsg"><b>From:</b> Support &lt;${ADDRESS}&gt;<br><b>Sent:</b> 03 March 2026 09:12<br><b>To:</b> ${NAME}<br><b>Subject:</b> Your question</div><p>${escaped(earlier)}</p></div></body></html>`,
	'Outlook in German': (words, earlier) =>
		`Sehr geehrte Damen und Herren,\n\n${words}\n\nMit freundlichen Grüßen\n\nDr. Anke Weber\nTel. +49 30 000000\n\n-----Ursprüngliche Nachricht-----\nVon: Support <${ADDRESS}>\nGesendet: Dienstag, 3. März 2026 09:12\nAn: Anke Weber\nBetreff: Ihre Frage\n\n${earlier}`,
	'Apple Mail on an iPhone': (words, earlier) =>
		`${words}\n\nSent from my iPhone\n\n> On 3 Mar 2026, at 09:12, Support <${ADDRESS}> wrote:\n> \n${quoted(earlier)}`,
	'Thunderbird in German, answering below': (words, earlier) =>
		`Am 03.03.26 um 09:12 schrieb Support:\n${quoted(earlier)}\n\nHallo zusammen,\n\n${words}\n\n-- \nAnke Weber\nWeber Gartenbau GmbH`,
	'Yahoo Mail': (words, earlier) =>
		` ${words}\nSent from Yahoo Mail for iPhone\n\n    On Tuesday, March 3, 2026 at 09:12:44 AM GMT, Support <${ADDRESS}> wrote:  \n \n ${earlier}`,
	'Proton Mail': (words, earlier) =>
		`Good morning,\n${words}\nCheers, Sam\n\nOn Tuesday, March 3rd, 2026 at 09:12, Support <${ADDRESS}> wrote:\n\n${quoted(earlier)}`,
	GMX: (words, earlier) =>
		`<html><head></head><body><div>Guten Tag,</div><div>&nbsp;</div><div>${escaped(words)}</div><div>&nbsp;</div><div name="quote"><div><b>Gesendet:</b>&nbsp;Dienstag, 03. März 2026 um 09:12 Uhr<br/><b>Von:</b>&nbsp;"Support" &lt;${ADDRESS}&gt;<br/><b>An:</b>&nbsp;anke@example.com<br/><b>Betreff:</b>&nbsp;Ihre Frage</div><div name="quoted-content">${escaped(earlier)}</div></div></body></html>`,
};

module.exports = { MAILS };

// A mail counts by what its sender wrote.
const { ownWords } = require('../../../dist/nodes/Semantik/actions/examples/mail/ownWords');
const { MAILS } = require('../../support/mails');
const { seeded, seeds } = require('../../support/random');
const { useScene } = require('../../support/scene');
const { CONTINUE, TABLE, teaching, wordsOf } = require('../../support/teaching');

const scene = useScene();
const { teach, forget, classify, check, getAll, labelsOf, listed, storedTexts, seedUnlisted } =
	teaching(scene);
const wordsIn = (text) => ownWords(text.trim()).words;
const WORDS = 'My parcel is late & a < b.\nWhere is it?';
const EARLIER = 'Why is my invoice wrong?';
const OUTLOOK = MAILS['Outlook, plain'];
const STYLED = MAILS['Outlook, HTML with a long style'];
const HEADERS =
	'From: Kim <kim@example.com>\nDate: Tue, 3 Mar 2026 at 09:12\nSubject: Late\nTo: <sam@example.com>';

describe("the sender's words", () => {
	test.each(Object.entries(MAILS))('of %s', (_, mail) => {
		expect(wordsIn(mail(WORDS, EARLIER))).toBe(WORDS);
		for (const subject of ['Order 7', 'Order <A 7>, 1 < 2']) {
			expect(wordsIn(`${subject}\n\n${mail(WORDS, EARLIER)}`).replace(/\n+/, '\n')).toBe(
				`${subject}\n${WORDS}`,
			);
		}
	});

	test.each([
		'I <3 your shop, but a < b and c > d',
		'List<String> breaks, and <b>this</b> shows as tags',
		'The page shows this:\nsee <div>Error</div> at the top',
		'It prints:\n> Error: card declined\n> at checkout\nWhat now?',
		'First problem\n--\nThe second problem is worse',
		'Hi, my card is lost\nPlease block it',
		'Thanks!\nBut my card is still blocked',
		'My card came.\nThanks!\nError 502 shows when I activate it',
		'On the form I wrote:\nplease cancel',
		'From: London\nTo: Paris\nDate: 3.3.2026\nThe ticket never came',
		'Sent from my account, but it never arrived\nPlease look',
		'Sent from my savings account\nIt never arrived',
		'Best price?\n\n\n\nI saw it cheaper',
		'Hello,\n\nKind regards,\nSam',
		'<html><body><img src="a.png"></body></html>',
	])('%j stays as it is', (text) => {
		expect(wordsIn(text)).toBe(text);
	});

	test.each([
		[
			'Gmail',
			`Can you help her?\n\n---------- Forwarded message ---------\n${HEADERS}\n\nHi,\n${WORDS}\nRegards\nKim`,
			'Can you help her?\n\n',
		],
		[
			'Apple Mail',
			`Begin forwarded message:\n\n${`${HEADERS}\n\n${WORDS}`.replace(/^/gm, '> ')}`,
			'',
		],
		[
			'Outlook, by its subject',
			`FW: Late\n\nShe is angry\n\n${HEADERS}\n\n${WORDS}`,
			'FW: Late\n\nShe is angry\n\n',
		],
		['Outlook, with a note', `FYI\n\nRegards\nSam\n\n${HEADERS}\n\n${WORDS}`, 'FYI\n\n'],
		[
			'Outlook, with a request',
			`Can you take this?\n\n${HEADERS}\n\n${WORDS}`,
			'Can you take this?\n\n',
		],
		[
			'Outlook, with only a signature',
			`Kind regards\nSam Porter\n\n-----Original Message-----\n${HEADERS}\n\n${WORDS}`,
			'',
		],
	])('a forward of %s keeps what was forwarded', (_, mail, note) => {
		expect(wordsIn(mail)).toBe(`${note}Late\n\n${WORDS}`);
	});

	test.each([
		"I can't log in with this code",
		'My balance is below zero, and I look forward to your answer',
		'Is it possible for you to close this one account?',
	])('the reply %j hands nothing on', (words) => {
		for (const mail of Object.values(MAILS)) expect(wordsIn(mail(words, EARLIER))).toBe(words);
	});

	const KIM = 'Kim <kim@example.com>';
	describe.each([
		{
			language: 'French',
			note: 'Pour info, voir ci-dessous',
			headings: [`Le mar. 3 mars 2026 à 09:12, ${KIM} a écrit\u00a0:`],
			headers: `De\u00a0: ${KIM}\nEnvoyé\u00a0: mardi 3 mars 2026 09:12\nÀ\u00a0: Sam\nObjet\u00a0: Late`,
			forwards: ['TR: Late', '------- Message transféré -------', 'Début du message réexpédié :'],
		},
		{
			language: 'Spanish',
			note: 'Te reenvío esto',
			headings: [`El mar, 3 mar 2026 a las 9:12, ${KIM} escribió:`],
			headers: `De: ${KIM}\nEnviado el: martes, 3 de marzo de 2026 9:12\nPara: Sam\nAsunto: Late`,
			forwards: ['RV: Late', '------- Mensaje reenviado -------', 'Inicio del mensaje reenviado:'],
		},
		{
			language: 'Italian',
			note: 'Per conoscenza',
			headings: [`Il giorno mar 3 mar 2026 alle ore 09:12 ${KIM} ha scritto:`],
			headers: `Da: ${KIM}\nInviato: martedì 3 marzo 2026 09:12\nA: Sam\nOggetto: Late`,
			forwards: ['I: Late', '------- Messaggio inoltrato -------', 'Inizio messaggio inoltrato:'],
		},
		{
			language: 'Dutch',
			note: 'Ter info',
			headings: [
				`Op di 3 mrt 2026 om 09:12 schreef ${KIM}:`,
				`Op 3 mrt. 2026 om 09:12 heeft ${KIM} het volgende geschreven:`,
			],
			headers: `Van: ${KIM}\nVerzonden: dinsdag 3 maart 2026 09:12\nAan: Sam\nOnderwerp: Late`,
			forwards: ['FW: Late', '------- Doorgestuurd bericht -------', 'Begin doorgestuurd bericht:'],
		},
	])('in $language', ({ note, headings, headers, forwards }) => {
		test('keep the mail that a short note hands on', () => {
			expect(wordsIn(`${note}\n\n${headers}\n\n${EARLIER}`)).toBe(`${note}\n\nLate\n\n${EARLIER}`);
		});

		test('leave the history out', () => {
			for (const heading of headings)
				expect(wordsIn(`${WORDS}\n\n${heading}\n> ${EARLIER}`)).toBe(WORDS);
			expect(wordsIn(`${WORDS}\n\n${headers}\n\n${EARLIER}`)).toBe(WORDS);
		});

		test('keep what was forwarded, without its headers', () => {
			const [subject, ...lines] = forwards;
			for (const above of [`${subject}\n\n${WORDS}`, ...lines.map((line) => `${WORDS}\n\n${line}`)])
				expect(wordsIn(`${above}\n${headers}\n\n${EARLIER}`).replace(`${subject}\n\n`, '')).toBe(
					`${WORDS}\n\nLate\n\n${EARLIER}`,
				);
		});
	});

	test('answers between quotes, and a postscript, are kept', () => {
		const mail =
			'On 3 Mar 2026 at 09:12, Kim <kim@example.com> wrote:\n> Which card?\nThe blue one\n> When?\nToday\n\nThanks\nSam\n\nPS: it is urgent';
		expect(wordsIn(mail)).toBe('The blue one\nToday\n\nPS: it is urgent');
	});

	test.each([
		['deep nesting', `${'<div>'.repeat(1_000_000)}parcel${'</div>'.repeat(800_000)}`],
		['deep quotes', `<div>parcel</div>${'<blockquote>x'.repeat(700_000)}`],
		['a picture', `<div><img src="data:${'A'.repeat(10_000_000)}">parcel</div>`],
		['a style', `<html><style>${'a{}'.repeat(3_000_000)}</style>parcel</html>`],
		['styles that never end', `<html>parcel${'<style <!-- '.repeat(800_000)}`],
		['a long line', `parcel\nOn ${'a <b> on at '.repeat(900_000)}:`],
		[
			'many headings',
			`parcel\n${'On 1:11 a a a a a a a a a a a a a a a a a a a a a a a:\n'.repeat(200_000)}`,
		],
	])('a mail of 10 MB with %s gives its words', (_, mail) => {
		expect(wordsIn(mail).slice(0, 6)).toBe('parcel');
	});

	test.each(seeds(3))('it never throws, and never gives an empty text (seed %d)', (seed) => {
		const { pick, below } = seeded(seed);
		const pieces = [
			...Object.values(MAILS).flatMap((mail) =>
				mail(WORDS, EARLIER)
					.split(/(?<=\n)|(?=<)/)
					.filter(({ length }) => length < 200),
			),
			...[
				'\n',
				'>',
				'<',
				'<!--',
				'-- \n',
				'😀',
				'\u200b',
				'&#xD800;',
				'&nbsp;',
				'<ol type="i" start="-9">',
				'<li>',
				'<pre>',
				'Begin forwarded message:\n',
			],
		];
		for (let i = 0; i < 1500; i++) {
			const text =
				Array.from({ length: 1 + below(12) }, () => pick(pieces))
					.join('')
					.trim() || 'a';
			const words = wordsIn(text);
			expect([text, words.trim() !== '' && words.isWellFormed()]).toEqual([text, true]);
		}
	});
});

test('all four operations take a mail by its words, and only those are stored', async () => {
	scene.standin.settings.commonPart = 1;
	const rows = TABLE.map(([text, label]) => [STYLED(text, EARLIER), label]);
	await teach(rows);
	expect(storedTexts().sort()).toEqual(TABLE.map(([text]) => text).sort());
	const { output } = await classify([OUTLOOK('my parcel', EARLIER), 'my parcel']);
	expect(output.map(({ label, judged_text }) => [label, judged_text])).toEqual([
		['Delivery', 'my parcel'],
		['Delivery', undefined],
	]);
	expect((await check(rows)).output).toMatchObject([{ right: 4 }]);
	expect((await forget([OUTLOOK(TABLE[0][0], 'other')])).output).toMatchObject([{ forgotten: 1 }]);
});

test('Use Text As It Is keeps all, and so does Publish', async () => {
	const mail = OUTLOOK('my parcel', EARLIER);
	await teach([[mail, 'A']], { options: { rawText: true } });
	await scene.publish({ text: mail });
	expect(storedTexts()).toEqual([mail, mail]);
});

test.each([5000, 50_000])(
	'two texts that are equal in their first %d bytes are two examples',
	async (length) => {
		const [a, b, c] = ['a1', 'b1', 'c1'].map((end) => `${'lorem '.repeat(length / 6)}${end}`);
		expect(
			(
				await teach([
					[a, 'A'],
					[b, 'B'],
				])
			).output,
		).toMatchObject([{ new: 2 }]);
		expect(await labelsOf([a, b, c])).toEqual(['A', 'B', null]);
	},
);

test('a text of over 20 MB is refused', async () => {
	expect(wordsOf(await classify(['a '.repeat(10_500_000)]))).toMatch(
		/^Text is 21 MB; .* up to 20 MB/,
	);
});

describe('examples of 0.5.0', () => {
	const mail = OUTLOOK('kettle broke', EARLIER);
	beforeEach(() => {
		for (const [text, label] of [...TABLE, [mail, 'Returns']]) seedUnlisted(text, label);
	});

	test('enter the catalogue when a Teach meets them, and the others keep voting', async () => {
		expect((await teach(TABLE.slice(0, 3))).output).toMatchObject([{ new: 0, already_known: 3 }]);
		expect([await listed(), (await getAll([{}])).warnings, await labelsOf([TABLE[3][0]])]).toEqual([
			Object.fromEntries(TABLE.slice(0, 3)),
			[expect.stringMatching(/0\.5\.0 taught are not listed/)],
			['Delivery'],
		]);
		await forget([TABLE[3][0]]);
		expect(await labelsOf([TABLE[3][0]])).toEqual([null]);
	});

	test('are superseded, also if the clock of their machine was ahead', async () => {
		seedUnlisted('invoice', 'Delivery', { at: Date.now() + 86_400_000 });
		await teach([['invoice', 'Billing']]);
		expect(await labelsOf(['invoice'])).toEqual(['Billing']);
	});

	test('under Continue, a search that fails costs only its own row', async () => {
		await teach([TABLE[0]]);
		scene.standin.intercept(
			'search',
			(response, serve, { raw }) =>
				/parcel is late/.test(raw) ? response.writeHead(413).end() : serve(),
			Infinity,
		);
		const { output } = await teach(TABLE, {}, CONTINUE);
		expect(output).toMatchObject([
			{ already_known: 3 },
			{ error: expect.stringMatching(/^Row 3 /) },
		]);
	});

	test('a whole mail still gives that mail its label, and is corrected by it', async () => {
		await teach([['kettle broke today', 'Legal']]);
		// Its own words alone are too far from it.
		scene.standin.settings.searchBar = 0.4;
		expect(await labelsOf([mail])).toEqual(['Returns']);
		expect((await teach([[mail, 'Sales']])).output).toMatchObject([{ corrected: 1 }]);
		expect([
			await labelsOf([mail]),
			await labelsOf([mail], { options: { rawText: true } }),
		]).toEqual([['Sales'], [null]]);
	});

	test('a whole mail is forgotten by that mail', async () => {
		expect((await forget([mail])).output).toMatchObject([{ forgotten: 1 }]);
		expect(await labelsOf([mail])).toEqual([null]);
	});

	test('one that is only the style of a mail gives no other mail its label', async () => {
		const { cutAtBreak } = scene.process.require('./host/cutText');
		seedUnlisted(cutAtBreak(STYLED('kettle broke', ''), 4032).trim(), 'Returns');
		expect((await classify([STYLED('parcel is very late', '')])).output).toMatchObject([
			{ best_guess: 'Delivery' },
		]);
	});
});

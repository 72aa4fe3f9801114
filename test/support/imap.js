// As much of an IMAP server, on loopback, as n8n's Email Trigger needs to fetch one HTML mail.
const { once } = require('node:events');
const net = require('node:net');
const { createInterface } = require('node:readline');

const ARRIVES_AFTER_MS = 2000;

const literal = (text) => `{${Buffer.byteLength(text)}}\r\n${text}`;

async function startImap({ subject, html }) {
	const header = `From: Sam <sam@example.com>\r\nTo: help@example.com\r\nSubject: ${subject}\r\nContent-Type: text/html; charset=utf-8\r\nContent-Transfer-Encoding: base64\r\n\r\n`;
	const body = Buffer.from(html).toString('base64').replace(/.{76}/g, '$&\r\n');
	let isUnread = false;

	function fetched(request) {
		const parts = Array.from(
			request.matchAll(/BODY(?:\.PEEK)?\[([^\]]*)\](?:<(\d+)\.\d+>)?/g),
			([, name, start]) => {
				const whole = /HEADER|MIME/.test(name) ? header : name === '' ? header + body : body;
				return `BODY[${name}]${start ? `<${start}>` : ''} ${literal(whole.slice(start))}`;
			},
		);
		const structure = `BODYSTRUCTURE ("text" "html" ("charset" "utf-8") NIL NIL "base64" ${body.length} 1)`;
		const facts = `UID 1 FLAGS () INTERNALDATE "03-Mar-2026 09:12:00 +0000" RFC822.SIZE ${header.length + body.length}`;
		return `* 1 FETCH (${[facts, structure, ...parts].join(' ')})`;
	}

	const ANSWERS = [
		[/^CAPABILITY/, () => ['* CAPABILITY IMAP4rev1']],
		[/^L(IST|SUB) "" ""/, () => ['* LIST (\\Noselect) "/" ""']],
		[/^L(IST|SUB)/, () => ['* LIST () "/" "INBOX"']],
		[
			/^(SELECT|EXAMINE)/,
			() => [
				'* FLAGS (\\Seen)',
				'* 0 EXISTS',
				'* 0 RECENT',
				'* OK [UIDVALIDITY 1] ok',
				'* OK [UIDNEXT 1] ok',
				'* OK [PERMANENTFLAGS (\\Seen)] ok',
			],
		],
		[/^(UID )?SEARCH/, () => [isUnread ? '* SEARCH 1' : '* SEARCH']],
		[/^(UID )?FETCH/, (request) => [fetched(request)]],
		[/^LOGOUT/, () => ['* BYE']],
	];
	const sockets = new Set();
	const server = net.createServer((socket) => {
		sockets.add(socket.on('error', () => {}));
		socket.write('* OK ready\r\n');
		function arrive() {
			isUnread = true;
			socket.write('* 1 EXISTS\r\n');
		}
		createInterface({ input: socket })
			.on('error', () => {})
			.on('line', (line) => {
				const [, tag, request = ''] = /^(\S*) ?(.*)$/.exec(line);
				if (/STORE/.test(request)) isUnread = false;
				// n8n's trigger fetches only what arrives while it listens.
				if (/^(SELECT|EXAMINE)/.test(request)) setTimeout(arrive, ARRIVES_AFTER_MS);
				const lines = ANSWERS.find(([pattern]) => pattern.test(request))?.[1](request) ?? [];
				socket.write([...lines, `${tag} OK done`, ''].join('\r\n'));
			});
	});
	await once(server.listen(0, '127.0.0.1'), 'listening');
	return {
		credential: {
			user: 'help',
			password: 'none',
			host: '127.0.0.1',
			port: server.address().port,
			secure: false,
		},
		stop() {
			server.close();
			for (const socket of sockets) socket.destroy();
		},
	};
}

module.exports = { startImap };

const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');

const REQUEST =
	'req -x509 -newkey rsa:2048 -nodes -days 1 -addext subjectAltName=IP:127.0.0.1,DNS:localhost';

/** A self-signed certificate for loopback, made in `dir` unless it is there. `tls` is for a server. */
function certificate(dir, name) {
	const [key, cert] = ['key', 'crt'].map((ending) => path.join(dir, `${name}.${ending}`));
	const args = [...REQUEST.split(' '), '-subj', `/CN=${name}`, '-keyout', key, '-out', cert];
	if (!fs.existsSync(cert)) execFileSync('openssl', args, { stdio: 'pipe' });
	return { file: cert, tls: { key: fs.readFileSync(key), cert: fs.readFileSync(cert) } };
}

module.exports = { certificate };

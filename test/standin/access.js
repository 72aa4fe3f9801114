// API keys, client keys and the tokens that they are traded for.
const { generateKeyPairSync, randomUUID, verify } = require('node:crypto');
const { check } = require('./refusal');

const TOKEN_MS = 300_000;

class Access {
	apiKeys = new Set();
	clientKeys = new Map();
	tokens = new Map();
	usedJtis = new Set();

	constructor(settings) {
		this.settings = settings;
	}

	addApiKey() {
		const key = `keya_${randomUUID().replaceAll('-', '')}`;
		this.apiKeys.add(key);
		return key;
	}

	/** `type` is `ed25519` or `ec`. Returns what a user types into the credential. */
	addClientKey(type, encoding = 'pkcs8') {
		const { publicKey, privateKey } = generateKeyPairSync(type, { namedCurve: 'P-256' });
		const [agentId, kid] = [`ag_${this.clientKeys.size + 1}`, randomUUID()];
		this.clientKeys.set(kid, { agentId, publicKey, alg: type === 'ec' ? 'ES256' : 'EdDSA' });
		return { agentId, kid, privateKey: privateKey.export({ type: encoding, format: 'pem' }) };
	}

	authorize(header = '') {
		const bearer = /^Bearer (\S+)$/.exec(header)?.[1];
		const known = this.apiKeys.has(bearer) || this.tokens.get(bearer) > this.settings.now();
		check(known, 'invalid credentials', 'unauthorized');
	}

	exchange(form) {
		const { client_assertion: jwt = '', ...fields } = Object.fromEntries(new URLSearchParams(form));
		const parts = jwt.split('.');
		const [header, claims] = parts
			.slice(0, 2)
			.map((part) => JSON.parse(Buffer.from(part, 'base64url')));
		const key = this.clientKeys.get(header.kid);
		const now = this.settings.now();
		const accepted =
			key?.alg === header.alg &&
			verify(
				key.alg === 'ES256' ? 'sha256' : null,
				Buffer.from(`${parts[0]}.${parts[1]}`),
				{ key: key.publicKey, dsaEncoding: 'ieee-p1363' },
				Buffer.from(parts[2], 'base64url'),
			) &&
			[claims.iss, claims.sub, claims.client_id, fields.client_id].every(
				(id) => id === key.agentId,
			) &&
			claims.aud === 'https://access.noetive.io' &&
			fields.resource === 'https://semantik.noetive.io' &&
			// A test may skip the stand-in's time ahead, but not that of the machine, which signs.
			claims.exp * 1000 > Date.now() &&
			claims.exp * 1000 <= Date.now() + TOKEN_MS &&
			claims.jti &&
			!this.usedJtis.has(claims.jti) &&
			fields.grant_type === 'client_credentials' &&
			fields.client_assertion_type === 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer';
		check(accepted, '', 'invalid_client');
		this.usedJtis.add(claims.jti);
		const token = `token_${randomUUID()}`;
		this.tokens.set(token, now + TOKEN_MS);
		return { access_token: token, token_type: 'Bearer', expires_in: TOKEN_MS / 1000 };
	}
}

module.exports = { Access };

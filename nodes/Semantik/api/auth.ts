import { createHash, randomUUID, sign, type KeyObject } from 'node:crypto';
import type { Clock } from './clock';
import { replyError, type SemantikError } from './errors';
import { USER_AGENT, type Post } from './http';
import { parseObject } from './json';
import { processWide } from './processWide';

/** What a client key is traded for. They stay Noetive's own addresses, also behind a gateway. */
const AUDIENCE = 'https://access.noetive.io';
const RESOURCE = 'https://semantik.noetive.io';
const ASSERTION_LIFE_S = 120;
const TOKEN_LIFE_S = 300;
const RENEW_AT_SHARE_OF_LIFE = 0.8;

export interface Auth {
	/** The same for the same secret, and no secret itself. */
	id: string;
	bearer(post: Post, clock: Clock): Promise<string>;
	/** The service refused `bearer`. Returns whether asking again may give a better one. */
	discard(bearer: string): boolean;
}

export const apiKeyAuth = (key: string): Auth => ({
	id: createHash('sha256').update(key).digest('hex'),
	bearer: async () => key,
	discard: () => false,
});

export interface ClientKey {
	agentId: string;
	keyId: string;
	/** Ed25519 or P-256. */
	privateKey: KeyObject;
	tokenUrl: URL;
}

interface Token {
	value: string;
	renewAt: number;
}

function signAssertion(key: ClientKey): string {
	const edwards = key.privateKey.asymmetricKeyType === 'ed25519';
	const header = { alg: edwards ? 'EdDSA' : 'ES256', kid: key.keyId, typ: 'JWT' };
	const claims = {
		iss: key.agentId,
		sub: key.agentId,
		client_id: key.agentId,
		aud: AUDIENCE,
		exp: Math.floor(Date.now() / 1000) + ASSERTION_LIFE_S,
		jti: randomUUID(),
	};
	const signed = [header, claims]
		.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
		.join('.');
	const signature = sign(edwards ? null : 'sha256', Buffer.from(signed), {
		key: key.privateKey,
		dsaEncoding: 'ieee-p1363',
	});
	return `${signed}.${signature.toString('base64url')}`;
}

/** Whatever became of the exchange, the request that needed the token was not sent. */
function exchangeFailed(error: SemantikError): SemantikError {
	const { code, cause, retry, status } = error.facts;
	if (code === 'stopped' || code === 'invalid_client') return error.with({ uncertain: false });
	// OAuth has codes that read like Semantik's and mean something else, such as invalid_request.
	const refused = status !== undefined && retry === 'no';
	return error.with({
		code: refused ? 'unexpected_reply' : code,
		cause: `No token was given for the client key. ${cause}`,
		atToken: true,
		uncertain: false,
	});
}

/** Trades a freshly signed assertion for an access token. */
export async function exchange(key: ClientKey, post: Post, clock: Clock): Promise<Token> {
	const askedAt = clock.now();
	const assertion = signAssertion(key);
	const reply = await post({
		url: key.tokenUrl,
		headers: { 'content-type': 'application/x-www-form-urlencoded', 'user-agent': USER_AGENT },
		body: new URLSearchParams({
			grant_type: 'client_credentials',
			client_id: key.agentId,
			client_assertion_type: 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer',
			client_assertion: assertion,
			resource: RESOURCE,
		}).toString(),
	}).catch((error: SemantikError) => {
		throw exchangeFailed(error);
	});
	const body = parseObject(reply.text);
	if (reply.status !== 200 || typeof body?.access_token !== 'string') {
		throw exchangeFailed(replyError(reply, assertion));
	}
	const lifeS = Math.min(Number(body.expires_in) || TOKEN_LIFE_S, TOKEN_LIFE_S);
	return { value: body.access_token, renewAt: askedAt + lifeS * 1000 * RENEW_AT_SHARE_OF_LIFE };
}

/** One entry a client key, shared by every execution and trigger in this process. */
const tokens = processWide(
	'tokens',
	() => new Map<string, { token?: Token; pending?: Promise<Token> }>(),
);

export function clientKeyAuth(key: ClientKey): Auth {
	const id = createHash('sha256')
		.update(JSON.stringify([key.agentId, key.keyId, key.tokenUrl]))
		.update(key.privateKey.export({ type: 'pkcs8', format: 'der' }))
		.digest('hex');
	const entry = tokens.get(id) ?? {};
	tokens.set(id, entry);

	const bearer: Auth['bearer'] = async (post, clock) => {
		if (entry.token && clock.now() < entry.token.renewAt) return entry.token.value;
		const shared = entry.pending !== undefined;
		entry.pending ??= exchange(key, post, clock)
			.then((token) => (entry.token = token))
			.finally(() => (entry.pending = undefined));
		return await entry.pending.then(
			(token) => token.value,
			async (error: SemantikError) => {
				// The execution whose connection carried the exchange was cancelled; this one was not.
				if (shared && error.facts.code === 'stopped') return await bearer(post, clock);
				throw error;
			},
		);
	};
	return {
		id,
		bearer,
		discard(refused) {
			if (entry.token?.value === refused) entry.token = undefined;
			return true;
		},
	};
}

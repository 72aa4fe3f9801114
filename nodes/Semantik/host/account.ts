import { createPrivateKey, type KeyObject } from 'node:crypto';
import type { ICredentialDataDecryptedObject } from 'n8n-workflow';
import { apiKeyAuth, clientKeyAuth, type ClientKey } from '../api/auth';
import type { Account } from '../api/client';
import { Problem } from './problem';
import { toText, toTrimmed } from './values';

export type CredentialType = 'semantikApi' | 'semantikClientKeyApi';

// No error in this file quotes its value: a secret pasted into the wrong field is still a secret.

export function toApiKey(value: unknown): string {
	const key = toTrimmed(value, 'API Key').replace(/^Bearer\s+/i, '');
	if (key.startsWith('keyu_')) {
		throw new Problem(
			'API Key starts with keyu_, and such keys no longer work',
			'Create a key in the Noetive dashboard. Current keys start with keya_.',
		);
	}
	if (/^[\x21-\x7e]+$/.test(key)) return key;
	throw new Problem(
		'API Key holds a space, a line break or a character that no key has',
		'Copy the key from the Noetive dashboard again, with nothing around it.',
	);
}

function toUrl(value: unknown, label: string): URL {
	const url = URL.parse(toTrimmed(value, label));
	if (url && /^https?:$/.test(url.protocol) && !(url.username || url.password || url.search)) {
		return url;
	}
	throw new Problem(
		`${label} is not a plain web address`,
		'Start it with https://, and leave out any user name, password or "?" part.',
	);
}

/** An address that may have a "?" part, as a monitor's has. */
export function toAddress(value: unknown, label: string): URL {
	const url = URL.parse(toTrimmed(value, label));
	if (url && /^https?:$/.test(url.protocol) && !(url.username || url.password)) return url;
	throw new Problem(
		`${label} is not a web address`,
		'Start it with https://, and leave out any user name or password.',
	);
}

function toBaseUrl(value: unknown): string {
	const { origin, pathname } = toUrl(value, 'Base URL');
	return origin + pathname.replace(/\/+$/, '').replace(/\/v1$/, '');
}

/** Reads the base64 between the markers, so it does not matter what became of the line breaks. */
function parsePem(pem: string): KeyObject | undefined {
	const [, sec1, body = pem] = /BEGIN (EC )?PRIVATE KEY-+([^-]*)/.exec(pem) ?? [];
	const key = Buffer.from(body.replace(/\\[nr]/g, ''), 'base64');
	try {
		return createPrivateKey({ key, format: 'der', type: sec1 ? 'sec1' : 'pkcs8' });
	} catch {
		return undefined;
	}
}

function toPrivateKey(value: unknown): KeyObject {
	const key = parsePem(toText(value, 'Private Key'));
	const curve = key?.asymmetricKeyDetails?.namedCurve;
	if (key && (key.asymmetricKeyType === 'ed25519' || curve === 'prime256v1')) return key;
	throw new Problem(
		key ? 'Private Key is neither Ed25519 nor P-256' : 'Private Key cannot be read',
		'Paste the whole PEM file of the client key, from its BEGIN line to its END line. It must be the private key, without a passphrase.',
	);
}

export const toClientKey = (credential: ICredentialDataDecryptedObject): ClientKey => ({
	agentId: toTrimmed(credential.agentId, 'Agent ID'),
	keyId: toTrimmed(credential.kid, 'Key ID'),
	privateKey: toPrivateKey(credential.privateKey),
	tokenUrl: toUrl(credential.tokenUrl, 'Token URL'),
});

export const toAccount = (
	type: CredentialType,
	credential: ICredentialDataDecryptedObject,
): Account => ({
	baseUrl: toBaseUrl(credential.baseUrl),
	auth:
		type === 'semantikApi'
			? apiKeyAuth(toApiKey(credential.apiKey))
			: clientKeyAuth(toClientKey(credential)),
});

// The account that `npm run test:live` and `npm run demo` take from the environment.
const { env } = process;

function required(...names) {
	const missing = names.filter((name) => !env[name]);
	if (missing.length > 0) throw new Error(`Set ${missing.join(', ')}. See CONTRIBUTING.md.`);
	return names.map((name) => env[name]);
}

/** The fields of a `semantikApi` credential. */
function credentialFromEnv() {
	const [apiKey, namespace, model, dimensions] = required(
		'SEMANTIK_API_KEY',
		'SEMANTIK_NAMESPACE',
		'SEMANTIK_MODEL',
		'SEMANTIK_DIMENSIONS',
	);
	const baseUrl = env.SEMANTIK_BASE_URL ?? 'https://semantik.noetive.io';
	return { apiKey, baseUrl, namespace, model, dimensions: Number(dimensions) };
}

/** The fields of a `semantikClientKeyApi` credential. */
function clientKeyFromEnv() {
	const [agentId, kid, privateKey] = required(
		'SEMANTIK_AGENT_ID',
		'SEMANTIK_KEY_ID',
		'SEMANTIK_PRIVATE_KEY',
	);
	const tokenUrl = env.SEMANTIK_TOKEN_URL ?? 'https://access.noetive.io/oauth2/token';
	return { baseUrl: credentialFromEnv().baseUrl, agentId, kid, privateKey, tokenUrl };
}

module.exports = { clientKeyFromEnv, credentialFromEnv };

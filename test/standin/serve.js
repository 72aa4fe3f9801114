// Runs the stand-in until it is stopped, and prints the shell lines that aim the live tests at it.
const { StandIn } = require('.');
const { meaningFromEnv } = require('./model');

meaningFromEnv().then(async (meaning) => {
	const standin = await StandIn.start({ keepaliveMs: 15_000, indexLagMs: 500, ...meaning });
	const all = { ...standin.credential, ...standin.clientKeyCredential() };
	const variables = {
		BASE_URL: all.baseUrl,
		API_KEY: all.apiKey,
		NAMESPACE: all.namespace,
		MODEL: all.model,
		DIMENSIONS: all.dimensions,
		TOKEN_URL: all.tokenUrl,
		AGENT_ID: all.agentId,
		KEY_ID: all.kid,
		PRIVATE_KEY: all.privateKey,
	};
	for (const [name, value] of Object.entries(variables))
		console.log(`export SEMANTIK_${name}='${value}'`);
});

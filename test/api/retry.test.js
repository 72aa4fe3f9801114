const { clientFor } = require('../../dist/nodes/Semantik/api/accounts');
const { apiKeyAuth } = require('../../dist/nodes/Semantik/api/auth');
const { TARGET } = require('../standin');
const { STATUS } = require('../standin/refusal');
const { useScene } = require('../support/scene');

const scene = useScene();

const RETRIED = [
	'unavailable',
	'namespace_unavailable',
	'metering_unavailable',
	'policy_unavailable',
	'backpressure',
	'too_many_requests',
	'rate_limited',
	'internal_error',
	'embedder_unavailable',
	'index_building',
];
const FINAL = Object.keys(STATUS).filter((code) => !RETRIED.includes(code));

describe.each([false, true])('with the platform error shape: %s', (platform) => {
	test.each(RETRIED)('%s is retried with the same body', async (code) => {
		scene.standin.fail('publish', code, { retryAfterMs: 1, times: 2, platform });
		expect((await scene.publish({ text: 'a' })).error).toBeUndefined();
		const bodies = scene.standin.log.map(({ raw }) => raw);
		expect(bodies).toEqual(Array(3).fill(bodies[0]));
	});

	test.each(FINAL)('%s is not retried, and gives cause, fix and request id', async (code) => {
		scene.standin.fail('publish', code, {
			retryAfterMs: code === 'model_not_provisioned' ? undefined : 1,
			message: 'its own words',
			platform,
		});
		const { error } = await scene.publish({ text: 'a' });
		expect(scene.standin.log).toHaveLength(1);
		expect(error.message).toMatch(/^\w+ .*: its own words$/);
		expect(error.message).not.toMatch(/is not one that Semantik gives/);
		expect(error.description).toMatch(new RegExp(`^\\w.*\\. Code: ${code}\\. Request ID: req_1 `));
		expect(error.httpCode).toBe(String(STATUS[code]));
	});
});

test.each(['unavailable', 'rate_limited'])(
	'%s without end fails after 6 attempts',
	async (code) => {
		scene.standin.fail('search', code, { retryAfterMs: 1, times: Infinity });
		const { error } = await scene.search({ about: 'a' });
		expect(scene.standin.log).toHaveLength(6);
		expect(error.description).toMatch(/Tried 6 times\. Request ID: req_6/);
	},
);

test("a proxy's 502 page is retried, and its 200 page is not taken for a result", async () => {
	scene.standin.intercept('search', (response) => response.writeHead(502).end('<html>'));
	scene.standin.intercept('search', (response) => response.end('<html>Sign in</html>'));
	const { error } = await scene.search({ about: 'a' });
	expect(error.message).toBe("The server's answer (200) is not one that Semantik gives");
});

describe('the wait before the next attempt', () => {
	/** Each wait that a search asks of its clock. None is waited out. */
	async function waits() {
		const asked = [];
		const clock = {
			now: Date.now,
			after: (ms, wake) => (asked.push(ms), scene.clock.after(0, wake)),
		};
		const { signal } = new AbortController();
		const account = { baseUrl: scene.standin.url, auth: apiKeyAuth(scene.standin.apiKey) };
		const client = clientFor({ account, clock, signal });
		await client.search({ ...TARGET, query: 'MATCH DISTANCE("a")', limit: 1 });
		return asked;
	}
	const date = (seconds) => new Date(seconds * 1000).toUTCString();

	test.each([
		['retry_after_ms', { retryAfterMs: 1234 }, 1234],
		['Retry-After in seconds', { headers: { 'retry-after': '7' } }, 7000],
		[
			"Retry-After as a date, by the server's clock",
			{ headers: { date: date(100), 'retry-after': date(109) } },
			9000,
		],
		['a minute at most', { retryAfterMs: 3_600_000 }, 60_000],
	])('is %s, and up to a tenth more', async (_, hint, expected) => {
		scene.standin.fail('search', 'unavailable', hint);
		const [wait, ...more] = await waits();
		expect([wait > expected, wait <= expected * 1.1, more]).toEqual([true, true, []]);
	});

	test('doubles, with jitter, when there is no hint', async () => {
		scene.standin.fail('search', 'unavailable', { times: 5 });
		const shares = (await waits()).map((ms, i) => ms / (250 * 2 ** i));
		expect(new Set(shares).size).toBe(5);
		expect(shares.filter((share) => share < 0.5 || share > 1)).toEqual([]);
	});
});

test('only the node that has Concurrency is told to lower it', async () => {
	for (const path of ['search', 'subscribe'])
		scene.standin.fail(path, 'rate_limited', { retryAfterMs: 1, times: Infinity });
	expect((await scene.search({ about: 'a' })).error.description).toMatch(/^Lower Concurrency/);
	const refusal = await scene.listen().catch((error) => error);
	expect(refusal.message).toMatch(/\. Run fewer workflows on this account at once/);
});

test('model_not_provisioned with a hint is a model that is not ready yet, and is retried', async () => {
	scene.standin.fail('publish', 'model_not_provisioned', { retryAfterMs: 1 });
	expect((await scene.publish({ text: 'a' })).output).toHaveLength(1);
});

test.each([
	'insufficient_scope',
	'approval_required',
	'impersonation_not_supported',
	'a_later_code',
])('%s is explained without blaming Base URL', async (error) => {
	scene.standin.intercept('publish', (r) => r.writeHead(403).end(JSON.stringify({ error })));
	const { message, description } = (await scene.publish({ text: 'a' })).error;
	expect(description).toContain(`Code: ${error}.`);
	expect(message + description).not.toMatch(/Base URL|not one that Semantik gives/);
});

test('a limit that fired is named', async () => {
	const body = { code: 'quota_exceeded', error: 'no', scope: 'agent', limit: 'embedded tokens' };
	scene.standin.intercept('publish', (r) => r.writeHead(429).end(JSON.stringify(body)));
	expect((await scene.publish({ text: 'a' })).error.message).toBe(
		"The account has used up its quota for today (the agent's limit on embedded tokens): no",
	);
});

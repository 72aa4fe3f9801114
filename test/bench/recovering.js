// What the trigger's long runs cost, in n8n's engine on a clock that skips ahead.
const assert = require('node:assert/strict');
const { seeded } = require('../support/random');
const { bestRole, byRole, TEAMS } = require('../support/roles');
const { Published } = require('../support/triggers');
const { delay, until } = require('../support/until');
const { atMost, inTurn } = require('./measure');
const { scenes } = require('./scenes');

const STREAM_MS = 300_000;
const INDEX_LAG_MS = 60_000;
const STREAMS_A_WEEK = (7 * 86_400_000) / STREAM_MS;

const start = ({ standin, process }, parameters, options) =>
	new Published(standin.credential, parameters, { process, typeVersion: 1.2, ...options }).start();

/** Each stream ends after 5 minutes, and a message is published before the next has opened. */
async function week(scene) {
	const { clock, standin } = scene;
	const parameters = { about: 'refund', onDisconnect: 'recover', includeContent: false };
	const trigger = await start(scene, parameters);
	await clock.skip(STREAM_MS);
	const before = standin.log.length;
	const logged = (words) => trigger.logged.filter((line) => line.includes(words)).length;
	const waitFor = (check) => until(check, { everyMs: 1 });
	const ids = [];
	for (let ends = 1; ends <= STREAMS_A_WEEK; ends++) {
		const endsAt = clock.now() + STREAM_MS;
		standin.streams[0].end();
		ids.push(standin.publish('refund'));
		await waitFor(() => logged('lost its stream') === ends);
		// Time is skipped only while no request is under way.
		await clock.skip(1500);
		await waitFor(() => trigger.ran.length === ends);
		await clock.skip(INDEX_LAG_MS + 1000);
		await waitFor(() => logged('searched a gap in full') === ends);
		await clock.skip(endsAt - clock.now());
	}
	await trigger.close();
	assert.deepEqual(trigger.ran, ids);
	return { reports: trigger.reports.length, billedRequests: standin.log.length - before };
}

async function atCap(scene) {
	const { clock, standin } = scene;
	standin.fail('subscribe', 'too_many_requests', { times: Infinity, retryAfterMs: 500 });
	const from = clock.now();
	const starting = Array.from({ length: 400 }, () =>
		start(scene, { about: 'refund' }, { activation: 'init' }),
	);
	await Promise.all(starting);
	await clock.skipSlowly(from + 85_000 - clock.now(), 50);
	return { attempts: standin.requests('subscribe').length };
}

async function roles(scene) {
	const { clock, standin } = scene;
	standin.settings.indexLagMs = 500;
	const ranAt = new Map();
	const step = (items) => items.forEach(({ message_id }) => ranAt.set(message_id, clock.now()));
	const trigger = await start(scene, byRole(TEAMS, { batchSize: 100 }), { step });
	const { pick } = seeded(6);
	const phrase = () => pick(pick(TEAMS).examples.split('\n'));
	const [from, before] = [clock.now(), standin.requests('search').length];
	while (standin.messages.length < 6000) {
		await clock.skip(50);
		while (standin.messages.length < Math.min((clock.now() - from) / 10, 6000))
			standin.publish(`${phrase()} ${phrase()}`);
		await delay(0);
	}
	await until(() => ranAt.size === 6000);
	const seconds = (clock.now() - from) / 1000;
	await trigger.close();
	const outputs = new Map(trigger.outputs);
	assert.equal(trigger.outputs.length, 6000);
	const isRight = ({ id, text }) => TEAMS[outputs.get(id)].name === bestRole(TEAMS, text).role;
	return {
		wrong: standin.messages.filter((message) => !isRight(message)).length,
		longestWaitS: Math.max(...standin.messages.map(({ id, at }) => ranAt.get(id) - at)) / 1000,
		searchesASecond: (standin.requests('search').length - before) / seconds,
		subscriptions: standin.requests('subscribe').length,
	};
}

module.exports = async function recovering(bench) {
	const withScene = scenes(bench);
	const once = (name, work) => inTurn({ [name]: withScene(work) }, 1);
	const [weekly, capped, routed] = [
		await once('week', week),
		await once('triggers', atCap),
		await once('roles', roles),
	];
	return [
		{
			work: `a week of ${STREAMS_A_WEEK} streams of 5 minutes, with Reopen and Report Only Losses`,
			figures: weekly,
			results: [
				atMost('reports', weekly.week.reports.max, 0),
				atMost('billed requests a stream', weekly.week.billedRequests.max / STREAMS_A_WEEK, 3),
			],
		},
		{
			work: '400 triggers that a cap on subscriptions refuses, for 85 s',
			figures: capped,
			results: [atMost('attempts', capped.triggers.attempts.max, 1999)],
		},
		{
			work: 'six roles, 100 matches a second for a minute, batches of 100, an index lag of 500 ms',
			figures: routed,
			results: [
				atMost('sent to a wrong role', routed.roles.wrong.max, 0),
				atMost('longest wait, in s', routed.roles.longestWaitS.max, 3),
				atMost('searches a second', routed.roles.searchesASecond.max, TEAMS.length + 1),
			],
		},
	];
};

// What the trigger's long runs cost, in n8n's engine on a clock that skips ahead.
const assert = require('node:assert/strict');
const { seeded } = require('../support/random');
const { bestRole, byRole, TEAMS } = require('../support/roles');
const { Published } = require('../support/triggers');
const { delay, until } = require('../support/until');
const { atMost, inTurn } = require('./measure');
const { scenes } = require('./scenes');

const STREAM_MS = 300_000;
const STREAMS_A_WEEK = (7 * 86_400_000) / STREAM_MS;

const start = ({ standin, process }, parameters, options) =>
	new Published(standin.credential, parameters, { process, ...options }).start();

/** Each stream ends after 5 minutes, and a message is published before the next has opened. */
async function week(scene) {
	const { clock, standin } = scene;
	const parameters = { about: 'refund', onDisconnect: 'recover', includeContent: false };
	const trigger = await start(scene, parameters);
	const before = standin.log.length;
	const logged = (words) => trigger.logged.filter((line) => line.includes(words)).length;
	const waitFor = (check) => until(check, { everyMs: 1 });
	const ids = [];
	for (let ends = 1; ends <= STREAMS_A_WEEK; ends++) {
		const endsAt = clock.now() + STREAM_MS;
		standin.streams[0].end();
		ids.push(standin.publish('refund'));
		await waitFor(() => logged('lost its stream') === ends);
		await clock.skip(1500);
		await waitFor(() => trigger.ran.length === ends);
		// In steps, so that no request is under way for as long as its deadline.
		while (clock.now() < endsAt) {
			await clock.skip(Math.min(20_000, endsAt - clock.now()));
			await delay(1);
		}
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

const roles = (perSecond, count) => async (scene) => {
	const { clock, standin } = scene;
	standin.settings.indexLagMs = 500;
	const ranAt = new Map();
	const step = (items) => items.forEach(({ message_id }) => ranAt.set(message_id, clock.now()));
	const trigger = await start(scene, byRole(TEAMS, { batchSize: 100 }), { step });
	const { pick } = seeded(6);
	const phrase = () => pick(pick(TEAMS).examples.split('\n'));
	const [from, before] = [clock.now(), standin.requests('search').length];
	while (standin.messages.length < count) {
		await clock.skip(50);
		while (standin.messages.length < Math.min(((clock.now() - from) * perSecond) / 1000, count))
			standin.publish(`${phrase()} ${phrase()}`);
		await delay(0);
	}
	await until(() => ranAt.size === count);
	const seconds = (clock.now() - from) / 1000;
	await trigger.close();
	const given = new Map(trigger.items.map(({ message_id, role }) => [message_id, role]));
	assert.equal(trigger.items.length, count);
	function isRight({ id, text }) {
		const { role, lead } = bestRole(TEAMS, text);
		return given.get(id) === role || lead <= standin.settings.scoreNoise;
	}
	return {
		wrong: standin.messages.filter((message) => !isRight(message)).length,
		longestWaitS: Math.max(...standin.messages.map(({ id, at }) => ranAt.get(id) - at)) / 1000,
		searchesASecond: (standin.requests('search').length - before) / seconds,
		searchesAMessage: (standin.requests('search').length - before) / count,
	};
};

module.exports = async function recovering(bench) {
	const withScene = scenes(bench);
	const once = (name, work) => inTurn({ [name]: withScene(work) }, 1);
	const [weekly, capped, routed, slow] = [
		await once('week', week),
		await once('triggers', atCap),
		await once('roles', roles(100, 6000)),
		await once('roles', roles(0.5, 100)),
	];
	return [
		{
			work: `a week of ${STREAMS_A_WEEK} streams of 5 minutes, with Reopen and Report Only Losses`,
			figures: weekly,
			results: [
				atMost('reports', weekly.week.reports.max, 0),
				atMost('billed requests a stream', weekly.week.billedRequests.max / STREAMS_A_WEEK, 5),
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
				atMost('searches a second', routed.roles.searchesASecond.max, 6.7),
			],
		},
		{
			work: 'the same with a message every 2 s',
			figures: slow,
			results: [
				atMost('sent to a wrong role', slow.roles.wrong.max, 0),
				atMost('searches a message', slow.roles.searchesAMessage.max, 1.5),
			],
		},
	];
};

// What long runs cost in requests: n8n's engine, the stand-in behind TLS, and a clock that skips ahead.
const assert = require('node:assert/strict');
const { runAction } = require('../support/engine');
const { steadyTraffic } = require('../support/traffic');
const { Published } = require('../support/triggers');
const { until } = require('../support/until');
const { atLeast, atMost, inTurn } = require('./measure');
const { scenes } = require('./scenes');

module.exports = async function billing({ tls, scratch }) {
	const withScene = scenes({ tls, scratch });

	async function publish({ clock, standin, process }, parameters, count) {
		const settings = {
			types: process.skippingTypes,
			items: Array(count).fill({}),
			onError: 'continueRegularOutput',
		};
		const from = clock.now();
		let result;
		runAction(standin.credential, { text: 'refund', ...parameters }, settings).then(
			(ended) => (result = ended),
		);
		// Time is skipped only while no request arrives, so work is not charged more than it takes.
		let seen = -1;
		const meanwhile = () => (seen === (seen = standin.log.length) ? clock.skip(50) : undefined);
		await until(() => result, { timeoutMs: 300_000, meanwhile });
		assert.equal(result.output.length, count);
		return { output: result.output, seconds: (clock.now() - from) / 1000 };
	}
	const failing = (fault) =>
		withScene(async (scene) => {
			fault(scene.standin);
			const { output, seconds } = await publish(scene, {}, 5000);
			assert.ok(output.every(({ error }) => error));
			return {
				requests: scene.standin.log.length,
				seconds,
				notSent: output.filter(({ error }) => /not sent/.test(error)).length,
			};
		});

	const content = (perSecond, seconds, { lateOne, options, indexLagMs = 500 } = {}) =>
		withScene(async (scene) => {
			const { clock, standin, process } = scene;
			standin.settings.indexLagMs = indexLagMs;
			const { Stream } = process.require('./api/stream');
			const { setPaused } = Stream.prototype;
			let pauses = 0;
			Stream.prototype.setPaused = function (paused) {
				pauses += paused ? 1 : 0;
				setPaused.call(this, paused);
			};
			const ran = new Map();
			let batches = 0;
			function onEmit(items, done) {
				if (!items[0].json.message_id) return false;
				batches++;
				for (const { json } of items)
					ran.set(json.message_id, { at: clock.now(), text: json.content });
				return !done.resolve();
			}
			const trigger = await new Published(
				standin.credential,
				{ about: 'refund', options },
				{ process, onEmit },
			).start();
			const traffic = steadyTraffic(scene, perSecond);
			await traffic.run(2000);
			if (lateOne) standin.messages.at(-1).indexedAt += 60_000;
			await traffic.run((seconds - 2) * 1000);
			await clock.skipUntil(() => ran.size === traffic.ids.length, 100);
			await trigger.close();
			const searches = standin.requests('search').slice(1);
			const { length } = traffic.ids;
			assert.ok([...ran.values()].every(({ text }) => text));
			return {
				shareWithText: ran.size / length,
				searchesAMatch: searches.length / length,
				searchesASecond: (searches.length - 1) / ((searches.at(-1).at - searches[0].at) / 1000),
				rowsAMatch: searches.reduce((sum, { rows }) => sum + rows, 0) / length,
				longestWaitS:
					standin.messages.reduce(
						(most, { id, at }) => Math.max(most, (ran.get(id)?.at ?? at) - at),
						0,
					) / 1000,
				searchesABatch: searches.length / batches,
				reports: trigger.reports.length,
				pauses,
			};
		});

	const faults = await inTurn({
		'a lasting 503': failing((standin) =>
			standin.fail('publish', 'unavailable', { times: Infinity }),
		),
		'a wrong key': failing((standin) => standin.revokeKey()),
	});
	const rates = await inTurn(
		{
			'1 a second': content(1, 120),
			'5 a second': content(5, 120),
			'50 a second': content(50, 120),
			'100 a second, one indexed 60 s late': content(100, 120, { lateOne: true }),
			'300 a second': content(300, 60),
			'1,000 a second': content(1000, 20),
			'one in 2 s, Batch Wait 30 s': content(0.5, 300, {
				options: { batchSize: 100, batchWait: 30 },
			}),
			'50 a second, index lag 1 s': content(50, 60, { indexLagMs: 1000 }),
			'300 a second, index lag 1 s': content(300, 30, { indexLagMs: 1000 }),
		},
		1,
	);
	const searchable = await inTurn(
		{
			'1,500 equal texts': withScene(async (scene) => {
				const { output } = await publish(scene, { options: { waitUntilSearchable: true } }, 1500);
				const count = (value) => output.filter((item) => item.searchable === value).length;
				return {
					searches: scene.standin.requests('search').length,
					found: count(true),
					unknown: count(null),
					notFound: count(false),
				};
			}),
		},
		1,
	);

	const [one, five, fifty, hundred, busy, flood, batched] = Object.values(rates).map((all) =>
		Object.fromEntries(Object.entries(all).map(([name, { median }]) => [name, median])),
	);
	const equal = searchable['1,500 equal texts'];
	return [
		{
			work: '5,000 items with Continue On Fail',
			figures: faults,
			results: Object.entries(faults).flatMap(([name, { requests, seconds }]) => [
				atMost(`${name}: requests`, requests.max, 199),
				atMost('seconds', seconds.max, 120),
			]),
		},
		{
			work: 'Include Content in steady traffic, with an index lag of 500 ms',
			figures: rates,
			results: [
				atMost('at 1: searches a match', one.searchesAMatch, 1.1),
				atMost('at 1: longest wait, in s', one.longestWaitS, 2),
				atMost(
					'at 5 and 50: searches a second',
					Math.max(five.searchesASecond, fifty.searchesASecond),
					1,
				),
				atMost('at 5 and 50: rows a match', Math.max(five.rowsAMatch, fifty.rowsAMatch), 5),
				atLeast(
					'least share with text',
					Math.min(...[one, five, fifty, hundred, busy, flood].map((each) => each.shareWithText)),
					1,
				),
				atMost('at 1,000: pauses of the stream', flood.pauses, 0),
				atMost('at 1,000: reports', flood.reports, 0),
				atMost('with Batch Wait: searches a batch', batched.searchesABatch, 3),
				atMost('with Batch Wait: longest wait / Batch Wait', batched.longestWaitS / 30, 1.2),
			],
		},
		{
			work: 'Wait Until Searchable',
			figures: searchable,
			results: [
				atMost('searches', equal.searches.max, 5),
				atMost('wrongly not found', equal.notFound.max, 0),
			],
		},
	];
};

// What Classify and realistic roles cost. These figures do not depend on the model.
const { runAction } = require('../../support/engine');
const { stepOf } = require('../../support/teaching');
const { Published } = require('../../support/triggers');
const { atLeast, atMost, inTurn } = require('../measure');
const { scenes } = require('../scenes');
const { rolesOf } = require('./route');

const LATENCY_MS = 50;
const CONCURRENCY = 16;

async function measureCost(bench, { taught, unseen }) {
	const { service } = bench;
	await service.call('reset', {});
	await runAction(service.credential, stepOf('teach'), { items: taught.slice(0, 200) });
	await service.call('configure', { latencyMs: LATENCY_MS });
	async function msFor(items) {
		const { stored } = await runAction(service.credential, stepOf('classify'), { items });
		return JSON.parse(stored).data.resultData.runData.Semantik[0].executionTime;
	}
	const list = unseen.slice(0, 1000);
	const lone = await inTurn(
		{ 'a lone item': async () => ({ ms: await msFor(taught.slice(0, 1)) }) },
		9,
	);
	const figures = await inTurn({
		'a list': async () => ({ perSecond: (1000 * list.length) / (await msFor(list)) }),
		'the trigger, with 200 examples in its roles': scenes(bench)(
			async ({ standin, clock, process }) => {
				const roles = rolesOf(taught.slice(0, 200), 31);
				const trigger = await new Published(
					standin.credential,
					{ event: 'role', roles },
					{ process },
				).start();
				standin.log.length = 0;
				for (const { text } of unseen.slice(0, 20)) {
					standin.publish(text);
					await clock.skipSlowly(10_000);
				}
				await trigger.close();
				return {
					roles: roles.values.length,
					searchesAMatch: standin.log.length / trigger.ran.length,
				};
			},
		),
	});
	return {
		work: `the cost, with ${LATENCY_MS} ms a round trip`,
		figures: { ...lone, ...figures },
		results: [
			atMost(
				'Classify: a lone item, in round trips',
				lone['a lone item'].ms.median / LATENCY_MS,
				1.2,
			),
			atLeast(
				'Classify: a list, as a share of what is possible',
				figures['a list'].perSecond.median / ((1000 * CONCURRENCY) / LATENCY_MS),
				0.85,
			),
		],
	};
}

module.exports = { measureCost };

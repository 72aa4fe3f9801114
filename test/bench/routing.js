// Route, in n8n's engine and in real time, with the stand-in in a process of its own.
const assert = require('node:assert/strict');
const { BASE_TYPES, runAction } = require('../support/engine');
const { seeded } = require('../support/random');
const { TEAMS } = require('../support/roles');
const { atMost, inTurn, stallOf, yardsticks } = require('./measure');

const ACTION = 'n8n-nodes-semantik.semantik';
const ROUTE = { operation: 'route', outputPerRole: true, roles: { values: TEAMS } };

/** The first `unfit` of them fit no role. */
function tickets(count, unfit) {
	const { pick } = seeded(count);
	const phrase = () => pick(pick(TEAMS).examples.split('\n'));
	return Array.from({ length: count }, (_, i) => ({
		text: `${i < unfit ? 'sunny weather' : phrase()} n${i}`,
	}));
}

module.exports = async function routing({ service }) {
	const timed =
		(parameters, count, unfit = 0) =>
		async () => {
			await service.call('reset', { indexLagMs: 500 });
			const { description, execute } = BASE_TYPES[ACTION];
			let figures;
			async function watched() {
				const from = performance.now();
				const { result, stallMs } = await stallOf(() => execute.call(this));
				figures = { ms: Math.round(performance.now() - from), stallMs };
				return result;
			}
			const options = {
				items: tickets(count, unfit),
				types: { [ACTION]: { description, execute: watched } },
			};
			const { outputs, error } = await runAction(
				service.credential,
				{ textSource: 'field', ...parameters },
				options,
			);
			const { stored, searches, publishes } = await service.call('counts');
			assert.deepEqual([error?.message, stored, outputs.flat().length], [undefined, count, count]);
			if (parameters === ROUTE) {
				const roleless = outputs[0].filter(({ role }) => role === null).length;
				assert.ok(roleless <= unfit && roleless >= 0.9 * unfit);
			}
			return { ...figures, searches, requests: searches + publishes };
		};

	const figures = await inTurn({
		'Publish alone, 1,000': timed({}, 1000),
		'1,000': timed(ROUTE, 1000),
		'1,000, of which 100 fit no role': timed(ROUTE, 1000, 100),
		'10,000': timed(ROUTE, 10_000),
		'one item': timed(ROUTE, 1),
	});
	const [alone, thousand, mixed, large, one] = Object.values(figures);
	return [
		{
			work: 'Route with six roles, and an index lag of 500 ms',
			figures,
			results: [
				atMost('1,000: searches', thousand.searches.median, 50),
				yardsticks('1,000: time beyond Publish alone', thousand.ms.median - alone.ms.median, 30),
				atMost('with 100 that fit no role: searches', mixed.searches.median, 150),
				atMost('10,000 / 1,000', large.ms.median / thousand.ms.median, 12),
				yardsticks('10,000: longest stall', large.stallMs.median),
				atMost('one item: requests', one.requests.median, 9),
				atMost('one item: time / index lag', one.ms.median / 500, 3),
			],
		},
	];
};

// Route on real tickets, with default settings.
const { outcomeOf } = require('./shares');
const { fewOfEachTeam } = require('./tickets');

/** A role for each team, with up to `most` of `examples`. */
function rolesOf(examples, most) {
	const teams = [...new Set(examples.map(({ team }) => team))];
	const linesOf = (name) =>
		examples.filter(({ team }) => team === name).map(({ text }) => text.replace(/\s+/g, ' '));
	return {
		values: teams.map((name) => ({ name, examples: linesOf(name).slice(0, most).join('\n') })),
	};
}

async function measureRoute({ standin, run }, { taught, unseen, strays }) {
	async function route(examples, items) {
		standin.messages.length = 0;
		const roles = rolesOf(examples, 31);
		return (await run({ operation: 'route', textSource: 'field', roles }, items)).output;
	}
	const byRoute = (output) => outcomeOf(output, (item) => item.route !== 'Other' && item.route);
	const few = [];
	for (const draw of [0, 1, 2, 3])
		few.push(
			...(await route(fewOfEachTeam(taught, 3, draw), [
				...unseen.slice(400 * draw, 400 * (draw + 1)),
				...strays,
			])),
		);
	return {
		'Route, 3 examples a role': byRoute(few),
		'Route, 200 examples': byRoute(
			await route(taught.slice(0, 200), [...unseen.slice(0, 900), ...strays]),
		),
	};
}

module.exports = { measureRoute, rolesOf };

// Route on real tickets: as a newcomer fills it in, and after each step of the manual's advice.
const { outcomeOf, percent, quantile } = require('./shares');

const EXAMPLES = 200;
/** The manual's advice: the margin that makes this share of a trial close calls, and the score that this share is below. */
const ADVICE = { closeCalls: 0.1, weak: 0.05 };

/** A role for each team, with up to `most` of `examples`. */
function rolesOf(examples, most) {
	const teams = [...new Set(examples.map(({ team }) => team))];
	const linesOf = (name) =>
		examples.filter(({ team }) => team === name).map(({ text }) => text.replace(/\s+/g, ' '));
	return {
		values: teams.map((name) => ({ name, examples: linesOf(name).slice(0, most).join('\n') })),
	};
}

async function measureRoute({ standin, run }, { taught, trial, unseen, strays }) {
	async function route(roles, items, options) {
		standin.messages.length = standin.log.length = 0;
		return (await run({ operation: 'route', textSource: 'field', roles, options }, items)).output;
	}
	const items = [...unseen.slice(0, 900), ...strays.slice(0, 99)];
	const byRoute = (output) => outcomeOf(output, (item) => item.route !== 'Other' && item.route);
	const few = await route(rolesOf(taught, 3), items);
	const roles = rolesOf(taught.slice(0, EXAMPLES), 31);
	const tried = await route(roles, trial);
	const closeCall = quantile(
		tried.map(({ lead }) => lead ?? 1),
		ADVICE.closeCalls,
	);
	const minScore = quantile(
		tried.map(({ score }) => score ?? 0),
		ADVICE.weak,
	);
	const advised = await route(roles, items, { closeCall, minScore });
	const many = await route(roles, items);
	const searches = standin.requests('search').length;
	return {
		figures: {
			'Route, 3 examples a role': byRoute(few),
			'Route, 200 examples': { ...byRoute(many), searchesFor1000: searches },
			'Route, 200 examples, margin and minimum': byRoute(advised),
		},
		items,
		/** The most that Route gets right with under `mostWrong` percent wrong, at the best margin and minimum for these very tickets. */
		bestRight(mostWrong) {
			const tickets = many.filter(({ team }) => team);
			const steps = (field, unset) =>
				Array.from({ length: 40 }, (_, i) =>
					quantile(
						tickets.map((item) => item[field] ?? unset),
						i / 50,
					),
				);
			const rights = steps('lead', 1).flatMap((margin) =>
				steps('score', 0).map((least) => {
					const sent = tickets.filter(
						({ role, lead, score }) => role && (lead ?? 1) >= margin && score >= least,
					);
					const share = (holds) => (percent(sent, holds) * sent.length) / tickets.length;
					return share(({ role, team }) => role !== team) <= mostWrong
						? share(({ role, team }) => role === team)
						: 0;
				}),
			);
			return Math.max(...rights);
		},
	};
}

module.exports = { measureRoute, rolesOf };

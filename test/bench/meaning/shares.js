/** NaN for an empty list. */
const percent = (all, holds) => (100 * all.filter(holds).length) / all.length;

/** Of the values that are numbers. */
function mean(values) {
	const numbers = values.filter(Number.isFinite);
	return numbers.reduce((sum, each) => sum + each, 0) / numbers.length;
}

/** `answerOf(item)` is a team, or nothing for a ticket that is left to a person. An item with no team is a stray. */
function outcomeOf(items, answerOf) {
	const [tickets, strays] = [items.filter(({ team }) => team), items.filter(({ team }) => !team)];
	const right = percent(tickets, (item) => answerOf(item) === item.team);
	const person = percent(tickets, (item) => !answerOf(item));
	return {
		right,
		wrong: 100 - right - person,
		person,
		straysToTeam: percent(strays, answerOf),
	};
}

module.exports = { mean, outcomeOf, percent };

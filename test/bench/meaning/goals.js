// The goals of the figures that this folder measures. None is set for the high bar, but for the conditions.
const { atLeast, atMost } = require('../measure');

const known = (goals) => goals.filter(({ value }) => Number.isFinite(value));
const pointsOff = (a, b, figures = ['right', 'wrong']) =>
	b && Math.max(...figures.map((figure) => Math.abs(a[figure] - b[figure])));
const cleaningChanges = (cleaned, raw) =>
	atMost('points that reading mails changes', pointsOff(cleaned, raw), 1);

function goalsOfConditions(bar, figures) {
	const [worded, plain] = [figures['But Not'], figures['plain AND NOT']];
	if (bar === 'high')
		return [
			atLeast(
				'But Not: kept + removed',
				worded.kept + worded.removed,
				Math.round(plain.kept + plain.removed),
			),
		];
	return [
		atLeast('But Not: kept', worded.kept, 75),
		atLeast('But Not: removed', worded.removed, 65),
	];
}

function goalsOfTeams(figures) {
	const all = figures['1,000 examples'];
	return known([
		atMost('1,000 examples: wrong', all.wrong, 3),
		atLeast('1,000 examples: right', all.right, 84),
		atMost('3 examples a team: wrong', figures['3 examples a team'].wrong, 8),
		atMost('strays that get a team', all.straysToTeam, 25),
		atMost('strays that get one of two teams', figures['two teams'].straysToTeam, 20),
		atLeast('one label is an error', figures['one label'].refused, 1),
		atMost('Route, 3 examples a role: wrong', figures['Route, 3 examples a role'].wrong, 10),
		atLeast(
			'best_guess, less a logistic regression',
			all.bestGuess - figures['logistic regression'].right,
			-2,
		),
		atMost("Check's estimate: points off", pointsOff(all, figures["Check's estimate"]), 3),
		atMost('searches an item', all.searchesAnItem, 1.01),
		cleaningChanges(all, figures['1,000 examples, with Use Text As It Is']),
	]);
}

const goalsOfSmallSet = ({ all, 'all, with Use Text As It Is': raw }) =>
	known([
		atMost('wrong', all.wrong, 7),
		atLeast('right', all.right, 30),
		cleaningChanges(all, raw),
	]);

const goalsOfCopies = (tables) =>
	Object.entries(tables).map(([name, { estimate, truth }]) =>
		atMost(`Check with each ticket again ${name}: points off`, pointsOff(estimate, truth), 8),
	);

function goalsOfMails({ bare, ...mails }) {
	const worst = (figure) =>
		Math.max(...Object.values(mails).map((each) => pointsOff(bare, each, [figure])));
	return [
		atMost('the worst kind of mail: points off in right', worst('right'), 3),
		atMost('the worst kind of mail: points off in wrong', worst('wrong'), 1),
	];
}

module.exports = { goalsOfConditions, goalsOfCopies, goalsOfMails, goalsOfSmallSet, goalsOfTeams };

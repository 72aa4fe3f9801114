// npm run bench -- meaning FOLDER: do the right messages arrive? The nodes run in n8n's engine, against the
// stand-in with each model and each height of the bar. A CSV file in FOLDER has the columns text and team.
const { StandIn } = require('../../standin');
const { Model, MODELS } = require('../../standin/model');
const { BAR_HEIGHTS } = require('../../standin/scoring');
const { runAction } = require('../../support/engine');
const { atLeast, atMost } = require('../measure');
const { measureClassify } = require('./classify');
const { measureConditions } = require('./conditions');
const { measureCost } = require('./cost');
const { regressionAccuracy } = require('./regression');
const { measureRoute } = require('./route');
const { readSets } = require('./tickets');

/** The examples, the trial on which Route's options are set, and the tickets that are reported on. */
function partsOf({ name, tickets, strays }) {
	const taught = Math.min(1000, Math.floor(tickets.length / 2));
	const trial = taught + Math.floor(taught / 5);
	return {
		name,
		strays,
		taught: tickets.slice(0, taught),
		trial: tickets.slice(taught, trial),
		unseen: tickets.slice(trial, trial + 2000),
	};
}

/** As the benchmark prints figures. These have one run, since only the noise of the scores would differ. */
const once = (figures) =>
	Object.fromEntries(
		Object.entries(figures).map(([name, all]) => [
			name,
			Object.fromEntries(
				Object.entries(all)
					.filter(([, value]) => Number.isFinite(value))
					.map(([figure, value]) => [figure, { median: value, min: value, max: value }]),
			),
		]),
	);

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

function goalsOfClassify(figures, regression, route) {
	const [few, all, advised, , estimate] = Object.values(figures);
	return [
		atLeast('Classify: right', all.right, 85),
		atMost('Classify: wrong', all.wrong, 3),
		atLeast('best_guess, less a logistic regression', all.bestGuess - regression, -2),
		atLeast('strays left unsure', all.straysToPerson, 60),
		atLeast("the same with Check's Minimum Score", advised.straysToPerson, 85),
		atLeast(
			'200 examples: right, less Route at its best with no more wrong',
			few.right - route.bestRight(few.wrong),
			0,
		),
		atMost(
			"Check's estimate: points off",
			Math.max(Math.abs(estimate.right - all.right), Math.abs(estimate.wrong - all.wrong)),
			3,
		),
		atMost('searches an item', all.searchesAnItem, 1.01),
	].filter(({ value }) => Number.isFinite(value));
}

async function measureModel(model, sets) {
	const standin = await StandIn.start({ model, indexLagMs: 0, keepBodies: false });
	async function run(parameters, items) {
		const result = await runAction(standin.credential, parameters, { items });
		if (result.error) throw new Error(`${result.error.message}. ${result.error.description}`);
		return result;
	}
	const scene = { standin, run };
	const rows = [];
	try {
		for (const bar of Object.keys(BAR_HEIGHTS)) {
			console.error(`${model.name}, ${bar} bar: conditions`);
			standin.settings.bar = bar;
			const figures = await measureConditions(scene, sets);
			rows.push({
				work: `${model.name}, ${bar} bar: conditions, in percent`,
				figures: once(figures),
				results: goalsOfConditions(bar, figures),
			});
		}
		for (const parts of sets.map(partsOf)) {
			await model.learn(
				[...parts.taught, ...parts.trial, ...parts.unseen, ...parts.strays].map(({ text }) => text),
			);
			const vectorsOf = (tickets) =>
				tickets.map(({ text, team }) => ({ vector: model.vectorOf(text), label: team }));
			const regression = 100 * regressionAccuracy(vectorsOf(parts.taught), vectorsOf(parts.unseen));
			for (const bar of Object.keys(BAR_HEIGHTS)) {
				console.error(`${model.name}, ${bar} bar: ${parts.name}`);
				standin.settings.bar = bar;
				const route = await measureRoute(scene, parts);
				const figures = await measureClassify(scene, parts, route.items);
				rows.push({
					work: `${model.name}, ${bar} bar: ${parts.name}, in percent`,
					figures: once({
						...route.figures,
						...figures,
						'logistic regression': { right: regression },
					}),
					results: bar === 'high' ? [] : goalsOfClassify(figures, regression, route),
				});
			}
		}
	} finally {
		await standin.stop();
	}
	return rows;
}

module.exports = async function meaning(bench) {
	const sets = readSets(bench.folder);
	const rows = [await measureCost(bench, partsOf(sets[0]))];
	for (const name of Object.keys(MODELS)) {
		const model = await Model.load(name, { keepsVectors: true });
		rows.push(...(await measureModel(model, sets).finally(() => model.stop())));
	}
	return rows;
};

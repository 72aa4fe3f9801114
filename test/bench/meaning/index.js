// npm run bench -- meaning FOLDER: do the right messages arrive? The nodes run in n8n's engine, against the
// stand-in with each model and each height of the bar. A CSV file in FOLDER has the columns text and team.
const { StandIn } = require('../../standin');
const { Model, MODELS } = require('../../standin/model');
const { BAR_HEIGHTS } = require('../../standin/scoring');
const { runAction } = require('../../support/engine');
const { measureClassify, measureCopies, measureMails, measureSmallSet } = require('./classify');
const { measureConditions } = require('./conditions');
const { measureCost } = require('./cost');
const goals = require('./goals');
const { regressionAccuracy } = require('./regression');
const { measureRoute } = require('./route');
const { readSets } = require('./tickets');

/** The examples, and the tickets that are reported on. A set without strays takes those of all sets. */
function partsOf({ name, tickets, strays }, sets) {
	const taught = Math.min(1000, Math.floor(tickets.length / 2));
	return {
		name,
		isSmall: tickets.length < 3200,
		strays: strays.length > 0 ? strays : sets.flatMap((set) => set.strays),
		taught: tickets.slice(0, taught),
		rest: tickets.slice(taught),
		unseen: tickets.slice(taught + 200, taught + 2200),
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

async function measureModel(model, sets) {
	const standin = await StandIn.start({ model, indexLagMs: 0, keepBodies: false });
	async function run(parameters, items) {
		const result = await runAction(standin.credential, parameters, { items });
		if (result.error) throw new Error(`${result.error.message}. ${result.error.description}`);
		return result;
	}
	const scene = { standin, run };
	const rows = [];
	function add(work, figures, results) {
		const { bar } = standin.settings;
		rows.push({
			work: `${model.name}, ${bar} bar: ${work}, in percent`,
			figures: once(figures),
			results,
		});
		console.error(rows.at(-1).work);
	}

	async function measureSet(parts, bar) {
		const { name, taught, unseen } = parts;
		// What a mail is cut down to does not depend on the bar.
		const withMails = bar === 'middle';
		const unlessHigh = (results) => (bar === 'high' ? [] : results);
		if (parts.isSmall) {
			const figures = await measureSmallSet(scene, parts, withMails);
			return add(name, figures, unlessHigh(goals.goalsOfSmallSet(figures)));
		}
		const vectorsOf = (tickets) =>
			tickets.map(({ text, team }) => ({ vector: model.vectorOf(text), label: team }));
		parts.regression ??= 100 * regressionAccuracy(vectorsOf(taught), vectorsOf(unseen));
		const figures = {
			...(await measureClassify(scene, parts, withMails)),
			...(await measureRoute(scene, parts)),
			'logistic regression': { right: parts.regression },
		};
		add(name, figures, unlessHigh(goals.goalsOfTeams(figures)));
		if (!withMails) return;
		const copies = await measureCopies(scene, parts);
		const both = Object.entries(copies).flatMap(([table, { estimate, truth }]) => [
			[`${table}: Check's estimate`, estimate],
			[`${table}: new tickets`, truth],
		]);
		add(`${name} with copies`, Object.fromEntries(both), goals.goalsOfCopies(copies));
		const mails = await measureMails(scene, parts);
		add(`${name} as mails`, mails, goals.goalsOfMails(mails));
	}

	try {
		// Without intents, a set has no pairs of topics but its teams' names.
		const withIntents = sets.filter(({ tickets }) => tickets[0].intent);
		for (const bar of Object.keys(BAR_HEIGHTS)) {
			standin.settings.bar = bar;
			const figures = await measureConditions(scene, withIntents.length > 0 ? withIntents : sets);
			add('conditions', figures, goals.goalsOfConditions(bar, figures));
		}
		for (const parts of sets.map((set) => partsOf(set, sets))) {
			const { taught, unseen, rest, strays, isSmall } = parts;
			await model.learn(
				[...taught, ...(isSmall ? rest : unseen), ...strays].map(({ text }) => text),
			);
			for (const bar of Object.keys(BAR_HEIGHTS)) {
				standin.settings.bar = bar;
				await measureSet(parts, bar);
			}
		}
	} finally {
		await standin.stop();
	}
	return rows;
}

module.exports = async function meaning(bench) {
	const sets = readSets(bench.folder);
	const rows = [await measureCost(bench, partsOf(sets[0], sets))];
	for (const name of Object.keys(MODELS)) {
		const model = await Model.load(name, { keepsVectors: true });
		rows.push(...(await measureModel(model, sets).finally(() => model.stop())));
	}
	return rows;
};

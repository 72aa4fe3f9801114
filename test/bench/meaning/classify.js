// Teach, Check and Classify on real tickets, with default settings.
const { MAILS } = require('../../support/mails');
const { stepOf } = require('../../support/teaching');
const { outcomeOf, percent } = require('./shares');
const { fewOfEachTeam, teamsOf } = require('./tickets');

const byLabel = (output) => outcomeOf(output, ({ label }) => label);

function classifier({ standin, run }) {
	return {
		async teach(examples, options) {
			standin.messages.length = 0;
			standin.store.keys.clear();
			await run(stepOf('teach', { options }), examples);
		},
		classify: async (items, options) => (await run(stepOf('classify', { options }), items)).output,
		async check(rows) {
			const [estimate] = (await run(stepOf('check'), rows)).output;
			return { right: estimate.right_percent, wrong: estimate.wrong_percent };
		},
	};
}

/** The outputs of several rounds of `[examples, items]`, as one list. */
async function pooled({ teach, classify }, rounds, options) {
	const outputs = [];
	for (const [examples, items] of rounds) {
		await teach(examples, options);
		outputs.push(await classify(items, options));
	}
	return outputs.flat();
}

/** A set that is too small to spare tickets: each half of it is taught once, and classified once. */
async function measureSmallSet(scene, { taught, rest }, withMails) {
	const rounds = [
		[taught, rest],
		[rest, taught],
	];
	const measure = async (options) => byLabel(await pooled(classifier(scene), rounds, options));
	return {
		all: await measure(),
		...(withMails && { 'all, with Use Text As It Is': await measure({ rawText: true }) }),
	};
}

async function measureOneLabel(scene, { taught, unseen }) {
	const { teach, classify } = classifier(scene);
	const [team] = teamsOf(taught);
	await teach(taught.filter((ticket) => ticket.team === team));
	const others = unseen.filter((ticket) => ticket.team !== team).slice(0, 100);
	return await classify(others).then(
		() => ({ refused: 0 }),
		({ message }) => ({ refused: Number(/Teach texts that are not/.test(message)) }),
	);
}

/** Check's estimate on a table of 200 that has each ticket several times, beside the result on new tickets. */
async function measureCopies(scene, { taught, unseen }) {
	const { teach, classify, check } = classifier(scene);
	const tables = {
		'as a reply': ({ text }) => [text, `Re: ${text}`],
		'with three order numbers': ({ text }, row) =>
			[1, 2, 3].map((i) => `${text} Order number ${row}0${i}`),
	};
	const figures = {};
	for (const [name, copiesOf] of Object.entries(tables)) {
		const copied = (tickets) =>
			tickets.map((ticket, row) =>
				copiesOf(ticket, row).map((text) => ({ text, team: ticket.team })),
			);
		const rows = copied(taught.slice(0, 200)).flat();
		const tickets = copied(unseen.slice(0, 500)).map(([first]) => first);
		await scene.standin.settings.model.learn([...rows, ...tickets].map(({ text }) => text));
		await teach(rows);
		figures[name] = { estimate: await check(rows), truth: byLabel(await classify(tickets)) };
	}
	return figures;
}

/** 200 tickets as each kind of mail, above a question for another team. The 600 examples are bare, or mails too. */
async function measureMails(scene, { taught, unseen }) {
	const { teach, classify } = classifier(scene);
	const [examples, tickets] = [taught.slice(0, 600), unseen.slice(0, 200)];
	const asMails = (all, mailOf) =>
		all.map(({ text, team }, i) => ({
			team,
			text: mailOf(i)(text, taught.slice(i).find((other) => other.team !== team).text),
		}));
	const kinds = Object.values(MAILS);
	await teach(examples);
	const figures = { bare: byLabel(await classify(tickets)) };
	for (const taughtAs of ['bare', 'mails']) {
		if (taughtAs === 'mails') await teach(asMails(examples, (i) => kinds[i % kinds.length]));
		for (const [name, mail] of Object.entries(MAILS))
			figures[`${name}; examples are ${taughtAs}`] = byLabel(
				await classify(asMails(tickets, () => mail)),
			);
	}
	return figures;
}

async function measureClassify(scene, parts, withMails) {
	const { taught, unseen, strays } = parts;
	const own = classifier(scene);
	const [teams, { log }] = [teamsOf(taught), scene.standin];
	const ofPair = (first) =>
		taught.filter(({ team }) => teams.slice(first, first + 2).includes(team));
	const fewRounds = [0, 1, 2, 3].map((draw) => [
		fewOfEachTeam(taught, 3, draw),
		unseen.slice(400 * draw, 400 * (draw + 1)),
	]);
	await own.teach(taught);
	log.length = 0;
	const output = await own.classify(unseen);
	const searchesAnItem = log.length / unseen.length;
	const bestGuess = percent(output, ({ best_guess, team }) => best_guess === team);
	return {
		'1,000 examples': {
			...byLabel([...output, ...(await own.classify(strays))]),
			bestGuess,
			searchesAnItem,
		},
		"Check's estimate": await own.check(taught),
		'200 examples': byLabel(
			await pooled(own, [[taught.slice(0, 200), [...unseen.slice(0, 900), ...strays]]]),
		),
		'3 examples a team': byLabel(await pooled(own, fewRounds)),
		'two teams': byLabel(
			await pooled(
				own,
				[0, 2, 4].map((first) => [ofPair(first), strays]),
			),
		),
		'one label': await measureOneLabel(scene, parts),
		...(withMails && {
			'1,000 examples, with Use Text As It Is': byLabel(
				await pooled(own, [[taught, unseen]], { rawText: true }),
			),
		}),
	};
}

module.exports = { measureClassify, measureCopies, measureMails, measureSmallSet };

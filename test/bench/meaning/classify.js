// Teach, Check and Classify on real tickets, with default settings.
const { outcomeOf, percent } = require('./shares');

const asMail = ({ text, team }) => ({
	team,
	text: `Hello team,\n\n${text}\n\nKind regards,\nSam Porter`,
});

const step = (operation, options) => ({
	resource: operation === 'classify' ? 'message' : 'example',
	operation,
	textSource: 'field',
	label: '={{ $json.team }}',
	examplesNamespace: 'examples',
	options,
});

async function measureClassify({ standin, run }, { taught, unseen, strays }, routedItems) {
	async function teach(examples) {
		standin.messages.length = 0;
		standin.store.keys.clear();
		await run(step('teach'), examples);
	}
	const classify = async (items, options) => (await run(step('classify', options), items)).output;
	const byLabel = (output) => outcomeOf(output, ({ label }) => label);
	const items = [...unseen, ...strays];
	const mails = unseen.slice(0, 500).map(asMail);
	await standin.settings.model.learn(mails.map(({ text }) => text.replace(/\n+/g, ' ')));

	await teach(taught.slice(0, 200));
	const few = await classify(routedItems);
	await teach(taught);
	const [estimate] = (await run(step('check'), taught)).output;
	standin.log.length = 0;
	const output = await classify(items);
	const searchesAnItem = standin.log.length / items.length;
	const bestGuess = percent(
		output.slice(0, unseen.length),
		({ best_guess, team }) => best_guess === team,
	);
	return {
		'Classify, 200 examples': byLabel(few),
		'Classify, 1,000 examples': { ...byLabel(output), bestGuess, searchesAnItem },
		"Classify, with Check's Minimum Score": byLabel(
			await classify(items, { minScore: estimate.suggested_minimum_score }),
		),
		'Classify, with a greeting and a signature': byLabel(await classify(mails)),
		"Check's estimate": {
			right: estimate.right_percent,
			wrong: estimate.wrong_percent,
			person: estimate.unsure_percent,
		},
	};
}

module.exports = { measureClassify, step };

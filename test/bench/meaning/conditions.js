// What each kind of condition keeps of the wanted tickets and removes of the unwanted, through Search.
const { pairsFor } = require('./pairs');
const { mean, percent } = require('./shares');

/** Of each side of a pair, so that one search gives all that match. */
const MOST_TICKETS = 300;

const withCondition = (about, condition) => ({ about, conditions: { values: [condition] } });
const withTopic = (about, rule, topic) => withCondition(about, { rule, topic });

/** Each gives a query, and the tickets that it should keep and remove. `other` is an unrelated pair. */
const CONDITIONS = {
	'But Not': ({ a, b, onlyA, aboutB }) => [withTopic(a, 'none', b), onlyA, aboutB],
	'plain AND NOT': ({ a, b, onlyA, aboutB }) => [
		{ queryMode: 'semql', query: `MATCH DISTANCE("${a}") AND NOT DISTANCE("${b}")` },
		onlyA,
		aboutB,
	],
	'And Also': ({ a, b, onlyA, aboutB }) => [withTopic(a, 'all', b), aboutB, onlyA],
	'Like This, Unlike That': ({ a, onlyA, aboutB }) => [
		withCondition(a, { kind: 'contrast', attract: onlyA.slice(0, 3), repel: aboutB.slice(0, 3) }),
		onlyA.slice(3),
		aboutB.slice(3),
	],
	'plain AND CONTRAST': ({ a, onlyA, aboutB }) => {
		const list = (texts) =>
			JSON.stringify(texts.slice(0, 3).map((text) => text.replace(/["\\\s]+/g, ' ')));
		const query = `MATCH DISTANCE("${a}") AND CONTRAST(ATTRACT ${list(onlyA)}, REPEL ${list(aboutB)})`;
		return [{ queryMode: 'semql', query }, onlyA.slice(3), aboutB.slice(3)];
	},
};

/** `{ condition: { kept, removed, ... } }`, as means over the pairs. Only tickets that About alone matches count. */
async function measureConditions({ standin, run }, sets) {
	const pairs = sets.flatMap(pairsFor).map((pair) => ({
		...pair,
		onlyA: pair.onlyA.slice(0, MOST_TICKETS),
		aboutB: pair.aboutB.slice(0, MOST_TICKETS),
	}));
	async function matchesOf(query) {
		const { output } = await run({ operation: 'search', limit: 1000, ...query });
		return new Set(output.map(({ content }) => content));
	}
	const shareIn = (matches, texts) => percent(texts, (text) => matches.has(text));
	const results = [];
	for (const [index, pair] of pairs.entries()) {
		const other = pairs[(index + 7) % pairs.length];
		const texts = [...new Set([...pair.onlyA, ...pair.aboutB, ...other.onlyA])];
		await standin.settings.model.learn(texts);
		standin.messages.length = 0;
		for (const text of texts) standin.seed(text);
		const alone = await matchesOf({ about: pair.a });
		const inPlay = (all) => all.filter((text) => alone.has(text));
		for (const [name, build] of Object.entries(CONDITIONS)) {
			const [query, wanted, unwanted] = build(pair);
			const matches = await matchesOf(query);
			results.push({
				name,
				relation: pair.relation,
				kept: shareIn(matches, inPlay(wanted)),
				removed: 100 - shareIn(matches, inPlay(unwanted)),
			});
		}
		// An Or should keep what either topic matches alone. It has nothing to remove.
		const otherAlone = await matchesOf({ about: other.a });
		const wanted = [...inPlay(pair.onlyA), ...other.onlyA.filter((text) => otherAlone.has(text))];
		results.push({
			name: 'Or',
			kept: shareIn(await matchesOf(withTopic(pair.a, 'any', other.a)), wanted),
		});
	}
	const meansOf = (holds) =>
		Object.fromEntries(
			['kept', 'removed'].map((figure) => [
				figure,
				mean(results.filter(holds).map((each) => each[figure])),
			]),
		);
	const butNot = (relation) =>
		meansOf((each) => each.name === 'But Not' && each.relation === relation);
	return {
		...Object.fromEntries(
			[...Object.keys(CONDITIONS), 'Or'].map((name) => [
				name,
				meansOf((each) => each.name === name),
			]),
		),
		'But Not, a kind of About': butNot('kind'),
		'But Not, another topic': butNot('topic'),
	};
}

module.exports = { measureConditions };
